// Building a graph from the ops that a function calls.
#pragma once

#include <map>
#include <optional>

#include "ir/graph.h"
#include "tensor/apply.h"

namespace plait {

/// What a recorded Tensor points at. A write gives it a new value, and its views follow.
struct detail::Recorded {
  /// How a view was made. Whether a reshape copies can depend on strides that are not known yet.
  struct Origin {
    Tensor base;
    ir::Op view;
    bool surely_shares = true;
    mutable ir::ValueId base_value = 0;  ///< of which `value` is the view
    mutable std::uint64_t writes_seen = 0;
  };

  std::uint64_t recording;
  mutable ir::ValueId value;
  /// For a small integer tensor made from sizes: its elements, in row-major order.
  std::optional<Shape> elements = {};
  bool is_input = false;
  /// Whether it would be row-major if its op had run at once.
  bool is_dense = true;
  std::optional<Origin> origin = {};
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

  /// No other recording has it.
  std::uint64_t serial() const { return serial_; }

  Tensor add_input(const ir::TensorType& type);
  std::vector<Tensor> add_node(const ir::Op& op, Inputs inputs,
                               const std::vector<ir::TensorType>& types,
                               const std::optional<Shape>& elements = {});
  /// The same value in a recorded tensor that shares no writes with `x`.
  Tensor detached(const Tensor& x);
  /// The same value in a tensor that, run at once, might be `x` or a copy of it.
  Tensor perhaps_copied(const Tensor& x);
  /// An error that names `op` unless a write to `target` would do here what it does at once.
  void require_writable(const char* op, const Tensor& target) const;
  /// Gives `target`, which is no view, the elements of `value`, which has its type and shape.
  void overwrite(const Tensor& target, const Tensor& value);

  /// A name that no other size in the outermost function has.
  std::string fresh_name();

  /// Notes what a model's file calls the value, unless it has a label already.
  void label(const Tensor& x, std::string_view name);

  /// Ends the graph with these outputs.
  ir::Graph finish(const std::vector<Tensor>& outputs);
  /// The outer tensors that a nested graph read: one for each input after its own.
  const std::vector<Tensor>& captured() const { return captured_; }

 private:
  ir::ValueId value_of(const Tensor& tensor);
  ir::ValueId capture(const Tensor& tensor);
  Array snapshot(const Array& array);
  Tensor tensor_for(detail::Recorded recorded, bool read_only = false) const;
  Tensor view_of(const Tensor& base, ir::ValueId base_value, const ir::Op& view,
                 ir::ValueId value) const;
  void refresh(const detail::Recorded& view);

  static thread_local constinit Recording* current_;

  Recording* previous_;
  Recording* outer_;  ///< null unless nested
  std::uint64_t serial_;
  ir::Graph graph_;
  GuardCollector guards_;
  std::vector<Tensor> captured_;
  std::map<const std::byte*, Array> snapshots_;
  int names_made_ = 0;
  std::uint64_t writes_ = 0;
};

}  // namespace plait
