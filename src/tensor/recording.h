// Building a graph from the ops that a function calls.
#pragma once

#include <map>
#include <optional>

#include "ir/graph.h"
#include "tensor/apply.h"

namespace plait {

/// What a recorded Tensor points at.
struct detail::Recorded {
  std::uint64_t recording;
  ir::ValueId value;
  /// For a small integer tensor made from sizes: its elements, in row-major order.
  std::optional<Shape> elements;
};

/// While it lives, it receives the ops that this thread cannot run at once.
class Recording {
 public:
  enum class Kind : std::uint8_t {
    function,
    /// A graph inside a node of the current recording, whose values it may read.
    nested,
  };

  explicit Recording(Kind kind);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// Null outside any recording.
  static Recording* current() { return current_; }

  Tensor add_input(const ir::TensorType& type);
  std::vector<Tensor> add_node(const ir::Op& op, Inputs inputs,
                               const std::vector<ir::TensorType>& types,
                               const std::optional<Shape>& elements = {});
  /// A name that no other size in the outermost function has.
  std::string fresh_name();

  /// Ends the graph with these outputs.
  ir::Graph finish(const std::vector<Tensor>& outputs);
  /// The outer tensors that a nested graph read: one for each of its inputs.
  const std::vector<Tensor>& captured() const { return captured_; }

 private:
  ir::ValueId value_of(const Tensor& tensor);
  ir::ValueId capture(const Tensor& tensor);
  Array snapshot(const Array& array);
  Tensor tensor_for(ir::ValueId id, const std::optional<Shape>& elements = {}) const;

  static thread_local constinit Recording* current_;

  Recording* previous_;
  Recording* outer_;  ///< null unless nested
  std::uint64_t serial_;
  ir::Graph graph_;
  GuardCollector guards_;
  std::vector<Tensor> captured_;
  std::map<const std::byte*, Array> snapshots_;
  int names_made_ = 0;
};

}  // namespace plait
