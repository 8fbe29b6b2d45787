#include <plait/control.h>

#include "base/fail.h"
#include "tensor/recording.h"

namespace plait {
namespace {

void merge_result_types(ir::Cond& op) {
  const ir::Graph& first = *op.branches[0];
  const ir::Graph& second = *op.branches[1];
  if (first.outputs.size() != second.outputs.size()) {
    fail(ErrorKind::value, "cond: the branches give {} and {} tensors", first.outputs.size(),
         second.outputs.size());
  }
  for (size_t i = 0; i < first.outputs.size(); ++i) {
    ir::TensorType type = first.values[first.outputs[i]].type;
    const ir::TensorType& other = second.values[second.outputs[i]].type;
    if (type.dtype != other.dtype || type.shape.size() != other.shape.size()) {
      fail(type.dtype != other.dtype ? ErrorKind::type : ErrorKind::value,
           "cond: result {} must have one type and rank, but the branches give {} {} and {} {}", i,
           type.dtype, type.shape, other.dtype, other.shape);
    }
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      if (same(type.shape[axis], other.shape[axis])) continue;
      type.shape[axis] = Recording::current()->fresh_name();
      op.open_sizes.push_back({i, axis});
    }
    op.results.push_back(type);
  }
}

}  // namespace

NamedTensors cond(const Tensor& predicate, const TensorFunction& if_true,
                  const TensorFunction& if_false, const std::vector<Tensor>& operands) {
  require_defined("cond", predicate);
  detail::require_equal(predicate.size(), 1,
                        {"cond", "a predicate with one element", &predicate.shape()});
  if (!predicate.is_recorded() || Recording::current() == nullptr) {
    // A recorded branch gives new tensors, so this does too.
    std::vector<NamedTensors::Entry> results;
    for (const auto& entry : (predicate.item<bool>() ? if_true : if_false)(operands))
      results.push_back(entry);
    for (auto& [name, result] : results) result = detached(std::move(result));
    return NamedTensors(std::move(results));
  }

  ir::Cond op;
  std::vector<Tensor> inputs = {astype(predicate, bool_)};
  NamedTensors named;
  for (const size_t branch : {0, 1}) {
    Recording recording(Recording::Kind::nested);
    named = (branch == 0 ? if_true : if_false)(operands);
    op.branches[branch] = std::make_shared<const ir::Graph>(recording.finish(named.tensors()));
    inputs.insert(inputs.end(), recording.captured().begin(), recording.captured().end());
  }
  merge_result_types(op);
  const std::vector<Tensor> outputs =
      Recording::current()->add_node(op, pointers_to(inputs), op.results);
  NamedTensors results;
  for (const auto& entry : named) results.add(entry.first, outputs[results.size()]);
  return results;
}

}  // namespace plait
