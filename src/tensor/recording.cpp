#include "tensor/recording.h"

#include <algorithm>
#include <atomic>

#include "backend/dispatch.h"
#include "base/fail.h"
#include "base/file.h"
#include "tensor/quantized.h"

namespace plait {
namespace {

std::atomic<std::uint64_t> recordings_made = 0;

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const Size size : shape) {
    if (!size.is(1)) rest.push_back(size);
  }
  return rest;
}

}  // namespace

thread_local constinit Recording* Recording::current_ = nullptr;

Recording::Recording(Kind kind)
    : previous_(current_),
      outer_(kind == Kind::nested ? previous_ : nullptr),
      serial_(++recordings_made),
      guards_(graph_.guards) {
  // The passes and the executor recurse, and would risk the stack.
  constexpr int deepest_nesting = 64;
  int depth = 0;
  for (const Recording* around = outer_; around != nullptr; around = around->outer_) ++depth;
  if (depth > deepest_nesting)
    fail(ErrorKind::unsupported, "branches and loops nest more than {} deep", deepest_nesting);
  current_ = this;
}

Recording::~Recording() { current_ = previous_; }

Tensor Recording::tensor_for(detail::Recorded recorded, bool read_only) const {
  const ir::TensorType& type = graph_.values[recorded.value].type;
  return Tensor(Array{{type.dtype, type.shape, {}}, {}, nullptr, Device::cpu, read_only},
                std::make_shared<detail::Recorded>(std::move(recorded)));
}

Tensor Recording::view_of(const Tensor& base, ir::ValueId base_value, const ir::Op& view,
                          ir::ValueId value) const {
  const bool reshapes = std::holds_alternative<ir::Reshape>(view);
  const bool is_dense = reshapes && base.is_recorded() && base.recorded()->is_dense;
  const bool surely_shares =
      !reshapes || is_dense || same(without_ones(base.shape()), without_ones(graph_.shape(value)));
  return tensor_for(
      {serial_, value, {}, false, is_dense, {{base, view, surely_shares, base_value, writes_}}},
      (base.is_read_only() && surely_shares) || ir::is_read_only(view));
}

Tensor Recording::add_input(const ir::TensorType& type) {
  graph_.inputs.push_back(graph_.add_value(type));
  return tensor_for(
      {.recording = serial_, .value = graph_.inputs.back(), .is_input = true, .is_dense = false});
}

std::vector<Tensor> Recording::add_node(const ir::Op& op, Inputs inputs,
                                        const std::vector<ir::TensorType>& types,
                                        const std::optional<Shape>& elements) {
  ir::Node node{op, {}, {}};
  for (const Tensor* input : inputs) node.inputs.push_back(value_of(*input));
  std::vector<Tensor> results;
  for (const ir::TensorType& type : types) {
    node.outputs.push_back(graph_.add_value(type));
    results.push_back(ir::is_view(op) ? view_of(*inputs[0], node.inputs[0], op, node.outputs[0])
                                      : tensor_for({serial_, node.outputs.back(), elements},
                                                   elements.has_value()));
  }
  graph_.nodes.push_back(std::move(node));
  return results;
}

Tensor Recording::detached(const Tensor& x) {
  return x.is_recorded() && x.recorded()->elements ? x : tensor_for({serial_, value_of(x)});
}

Tensor Recording::perhaps_copied(const Tensor& x) {
  if (x.recorded()->is_dense) return x;
  const ir::ValueId value = value_of(x);
  return tensor_for(
      {serial_, value, {}, false, true, {{x, ir::Reshape{x.shape()}, false, value, writes_}}});
}

void Recording::require_writable(const char* op, const Tensor& target) const {
  for (const Tensor* tensor = &target;; tensor = &tensor->recorded()->origin->base) {
    const detail::Recorded* recorded = tensor->recorded();
    const char* reason = nullptr;
    if (recorded == nullptr) {
      reason =
          "a plain tensor, which no run can change; start from zeros_like or copy of a recorded "
          "one";
    } else if (recorded->recording != serial_ || recorded->is_input) {
      reason = "an input, which belongs to the caller; write to a copy of it";
    } else if (!recorded->origin) {
      return;
    } else if (!recorded->origin->surely_shares) {
      reason = "a reshaped view, which may or may not be a copy; write to a copy of it";
    }
    if (reason != nullptr)
      fail(ErrorKind::unsupported, "{}: a recorded function cannot write in place to {}", op,
           reason);
  }
}

void Recording::overwrite(const Tensor& target, const Tensor& value) {
  target.recorded()->value = value_of(value);
  ++writes_;
}

/// Takes the view again if what it views has been written to.
void Recording::refresh(const detail::Recorded& view) {
  const auto& [base, op, surely_shares, base_value, writes_seen] = *view.origin;
  if (writes_seen == writes_ || !base.is_recorded()) return;
  if (const ir::ValueId now = value_of(base); now != base_value) {
    if (!surely_shares) {
      fail(ErrorKind::unsupported,
           "a recorded function read a reshaped view, which may or may not be a copy, after a "
           "write to its source; copy it first");
    }
    view.value = graph_.add_value(ir::TensorType(graph_.values[view.value].type));
    graph_.nodes.push_back({op, {now}, {view.value}});
    base_value = now;
  }
  writes_seen = writes_;
}

std::string Recording::fresh_name() {
  if (outer_ != nullptr) return outer_->fresh_name();
  std::string name;
  const auto has_name = [&](ir::ValueId input) { return contains(graph_.shape(input), name); };
  do name = fmt::format("#{}", ++names_made_);
  while (std::ranges::any_of(graph_.inputs, has_name));
  return name;
}

void Recording::label(const Tensor& x, std::string_view name) {
  if (!x.is_recorded() || x.recorded()->recording != serial_) return;
  std::string& own = graph_.values[x.recorded()->value].label;
  if (own.empty()) own = name;
}

ir::Graph Recording::finish(const std::vector<Tensor>& outputs) {
  for (const Tensor& output : outputs) {
    require_defined("a recorded function's result", output);
    graph_.outputs.push_back(value_of(output));
  }
  return std::move(graph_);
}

ir::ValueId Recording::value_of(const Tensor& tensor) {
  if (tensor.is_quantized()) return value_of(recorded_dequantized(tensor));
  const detail::Recorded* recorded = tensor.recorded();
  if (recorded == nullptr) return graph_.add_constant(snapshot(tensor.array()));
  if (recorded->recording != serial_) return capture(tensor);
  if (recorded->origin) refresh(*recorded);
  return recorded->value;
}

ir::ValueId Recording::capture(const Tensor& tensor) {
  const detail::Recorded& wanted = *tensor.recorded();
  const Recording* owner = outer_;
  while (owner != nullptr && owner->serial_ != wanted.recording) owner = owner->outer_;
  if (owner == nullptr) {
    fail(ErrorKind::value, "a recorded tensor was used outside the function that recorded it");
  }
  const auto known = std::ranges::find(captured_, &wanted, &Tensor::recorded);
  if (known != captured_.end()) return graph_.inputs.end()[known - captured_.end()];
  captured_.push_back(tensor);
  return add_input({tensor.dtype(), tensor.shape()}).recorded()->value;
}

/// The elements as they are now. A tensor that is read many times is kept once, unless it changed.
Array Recording::snapshot(const Array& array) {
  if (!array.device.is_cpu()) return frozen(on_cpu(array));
  if (array.storage->frozen) return array;
  Array distinct = array;
  for (size_t axis = 0; axis < array.rank(); ++axis) {
    if (array.strides[axis] == 0) distinct.shape[axis] = smaller(array.shape[axis], 1);
  }
  Array copy = frozen(dense_copy(distinct));
  Array& last = snapshots_[array.data];
  if (!last.storage || last.dtype != copy.dtype || last.shape != copy.shape ||
      bytes_of(last) != bytes_of(copy)) {
    last = copy;
  }
  copy = last;
  int64_t offset = 0;
  ir::take_view(ir::Broadcast{array.shape}, copy, offset);
  return copy;
}

}  // namespace plait
