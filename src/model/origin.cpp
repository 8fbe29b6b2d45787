#include "model/origin.h"

#include <algorithm>

#include "onnx/import.h"

namespace plait {
namespace {

/// The file's tensors, unless another model can reach them too.
std::span<onnx::TensorProto> own_initializers(const Origin& origin) {
  if (origin.import.use_count() != 1 || origin.import->source().use_count() != 1) return {};
  // A source is const so that models can share it, which this one does not.
  return const_cast<onnx::Source&>(*origin.import->source()).proto.graph.initializers;  // NOLINT
}

bool feeds_only_products(const ir::Graph& graph, const ir::Uses& uses, size_t id) {
  return std::ranges::all_of(uses.readers[id], [&](int reader) {
    return reader < uses.end && (ir::summing(graph.nodes[reader].op) != nullptr ||
                                 std::holds_alternative<ir::ConvPair>(graph.nodes[reader].op));
  });
}

}  // namespace

void adopt_weights(const Origin& origin, const ir::Graph& planned, cpu::OwnWeights& weights) {
  // Any holder that is not counted here, such as a user or a branch, leaves a reference over.
  std::map<const detail::Storage*, int64_t> holders;
  for (const onnx::TensorProto& tensor : own_initializers(origin))
    ++holders[tensor.value.array().storage.get()];
  for (const ir::Value& value : origin.graph.values) ++holders[value.constant.storage.get()];
  const ir::Uses uses(planned);
  for (size_t id = 0; id < planned.values.size(); ++id) {
    const Array& constant = planned.values[id].constant;
    if (constant.storage && constant.data == constant.storage->start &&
        feeds_only_products(planned, uses, id) &&
        ++holders[constant.storage.get()] == constant.storage->references)
      weights.adopt(constant.storage);
  }
}

void make_plain(Origin& origin, cpu::OwnWeights& weights) {
  for (ir::Value& value : origin.graph.values) weights.make_plain(value.constant);
  for (onnx::TensorProto& tensor : own_initializers(origin)) {
    Array array = tensor.value.array();
    weights.make_plain(array);
    tensor.value = Tensor(std::move(array));
  }
}

}  // namespace plait
