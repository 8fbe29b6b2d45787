// The values that a running loop carries and stacks.
#pragma once

#include "ir/graph.h"

namespace plait::compiler {

/// Whether the body gets one row on each trip of this input, which has this shape.
inline bool is_fed_by_rows(const ir::Loop& loop, size_t input, const Shape& shape) {
  return shape.size() > loop.body->shape(loop.body->inputs[input]).size();
}

class LoopRun {
 public:
  void start(const ir::Loop& loop, std::span<const Array* const> inputs, const Bindings& sizes);

  bool goes_on() const { return goes_on_ && trip_ < trips_; }
  /// The body's inputs for the next trip.
  std::span<const Array* const> arguments() const { return arguments_; }
  void bind_carried_sizes(Bindings& sizes) const;
  /// Whether the next trip's arguments lie in memory as the last trip's did.
  bool repeats_layouts() const { return trip_ > 1 && loop_->open_sizes.empty(); }
  /// Takes the body's outputs. If `repeats_layouts` then holds, it leaves memory for the next ones.
  void finish_trip(std::span<Array> given);
  std::vector<Array> finish();

 private:
  /// An input of which the body gets one row on each trip.
  struct Fed {
    size_t input;
    Array row;
    int64_t step;  ///< in bytes
  };

  void add_row(size_t result, const Array& row);

  const ir::Loop* loop_ = nullptr;
  std::vector<const Array*> arguments_;
  std::vector<Fed> fed_;
  /// A stack may have room for more rows than there have been trips.
  std::vector<Array> results_;
  Array trip_number_;
  int64_t trip_ = 0;
  int64_t trips_ = 0;
  bool goes_on_ = false;
};

}  // namespace plait::compiler
