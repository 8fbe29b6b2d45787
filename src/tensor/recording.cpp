#include "tensor/recording.h"

#include <algorithm>
#include <atomic>

#include "base/fail.h"
#include "base/file.h"

namespace plait {
namespace {

std::atomic<std::uint64_t> recordings_made = 0;

}  // namespace

thread_local constinit Recording* Recording::current_ = nullptr;

Recording::Recording(Kind kind)
    : previous_(std::exchange(current_, this)),
      outer_(kind == Kind::nested ? previous_ : nullptr),
      serial_(++recordings_made),
      guards_(graph_.guards) {}

Recording::~Recording() { current_ = previous_; }

Tensor Recording::tensor_for(ir::ValueId id, const std::optional<Shape>& elements) const {
  const ir::TensorType& type = graph_.values[id].type;
  return Tensor(Array{{type.dtype, type.shape, {}}, {}},
                std::make_shared<detail::Recorded>(detail::Recorded{serial_, id, elements}));
}

Tensor Recording::add_input(const ir::TensorType& type) {
  graph_.inputs.push_back(graph_.add_value(type));
  return tensor_for(graph_.inputs.back());
}

std::vector<Tensor> Recording::add_node(const ir::Op& op, Inputs inputs,
                                        const std::vector<ir::TensorType>& types,
                                        const std::optional<Shape>& elements) {
  ir::Node node{op, {}, {}};
  for (const Tensor* input : inputs) node.inputs.push_back(value_of(*input));
  std::vector<Tensor> results;
  for (const ir::TensorType& type : types) {
    node.outputs.push_back(graph_.add_value(type));
    results.push_back(tensor_for(node.outputs.back(), elements));
  }
  graph_.nodes.push_back(std::move(node));
  return results;
}

std::string Recording::fresh_name() {
  if (outer_ != nullptr) return outer_->fresh_name();
  std::string name;
  const auto has_name = [&](ir::ValueId input) { return contains(graph_.shape(input), name); };
  do name = fmt::format("#{}", ++names_made_);
  while (std::ranges::any_of(graph_.inputs, has_name));
  return name;
}

ir::Graph Recording::finish(const std::vector<Tensor>& outputs) {
  for (const Tensor& output : outputs) {
    require_defined("a recorded function's result", output);
    graph_.outputs.push_back(value_of(output));
  }
  return std::move(graph_);
}

ir::ValueId Recording::value_of(const Tensor& tensor) {
  const detail::Recorded* recorded = tensor.recorded();
  if (recorded == nullptr) return graph_.add_constant(snapshot(tensor.array()));
  return recorded->recording == serial_ ? recorded->value : capture(tensor);
}

ir::ValueId Recording::capture(const Tensor& tensor) {
  const detail::Recorded& wanted = *tensor.recorded();
  const Recording* owner = outer_;
  while (owner != nullptr && owner->serial_ != wanted.recording) owner = owner->outer_;
  if (owner == nullptr) {
    fail(ErrorKind::value, "a recorded tensor was used outside the function that recorded it");
  }
  const auto known = std::ranges::find(captured_, &wanted, &Tensor::recorded);
  if (known != captured_.end()) return graph_.inputs[known - captured_.begin()];
  captured_.push_back(tensor);
  return add_input({tensor.dtype(), tensor.shape()}).recorded()->value;
}

/// The elements as they are now. A tensor that is read many times is kept once, unless it changed.
Array Recording::snapshot(const Array& array) {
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
