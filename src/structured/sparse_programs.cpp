// Elementwise ops and reductions of sparse tensors. A program runs once on the stored values and
// once on zero, for all the rest; the result is sparse if that gives zero again.
#include <plait/creation.h>
#include <plait/operators.h>

#include "ops/compose.h"
#include "structured/grouped.h"
#include "structured/sparse.h"

namespace plait::structured {
namespace {

/// The sparse inputs at the positions that any of them stores. Dense ones get no tensor.
Entries align(const Tensor& x, Inputs inputs, std::vector<Tensor>& values) {
  std::vector<Entries> lists;
  for (const Tensor* input : inputs) {
    if (!input->is_dense()) lists.push_back(canonical(entries_of(*input), x.layout()));
  }
  const auto is_like_first = [&](const Entries& own) {
    return std::ranges::equal(own.positions, lists[0].positions,
                              [](const Tensor& a, const Tensor& b) {
                                return a.size() == b.size() && all(a == b).item<bool>();
                              });
  };
  if (!std::all_of(lists.begin() + 1, lists.end(), is_like_first)) {
    Entries all{x.shape(), {}, {}};
    const auto joined = [&](const auto& part_of) {
      std::vector<Tensor> parts;
      for (const Entries& own : lists) parts.push_back(part_of(own));
      return concat(parts);
    };
    for (size_t axis = 0; axis < x.ndim(); ++axis)
      all.positions.push_back(joined([&](const Entries& own) { return own.positions[axis]; }));
    const Merger merger(all.positions, x.layout());
    std::vector<Entries> widened;
    for (const Entries& list : lists) {
      const Tensor padded = joined([&](const Entries& own) {
        return &own == &list ? own.values : zeros(own.values.shape(), list.values.dtype());
      });
      widened.push_back({x.shape(), merger.positions, merger.merged(padded)});
    }
    lists = std::move(widened);
  }
  auto next = lists.begin();
  for (const Tensor* input : inputs)
    values.push_back(input->is_dense() ? Tensor() : next++->values);
  return lists[0];
}

/// A dense operand with as many axes as the domain.
Tensor with_rank(const Tensor& dense, size_t rank) {
  return labelled(reshape(dense, detail::broadcast_shape("index", dense.shape(), Shape(rank, 1))),
                  {});
}

Tensor at_entries(const Tensor& dense, const Entries& entries) {
  if (dense.size() == 1) return reshape(dense, {});
  const Tensor whole = with_rank(dense, entries.shape.size());
  std::vector<Index> places;
  for (size_t axis = 0; axis < whole.ndim(); ++axis)
    places.push_back(whole.shape()[axis] == 1 ? Index(0) : Index(entries.positions[axis]));
  return index(whole, places);
}

Tensor sparse_if_zero(const Tensor& rest, Entries entries, const Tensor& values,
                      LayoutKind layout) {
  if (rest.defined() && any(astype(rest, bool_)).item<bool>()) return {};
  entries.values = labelled(values, {});
  return from_entries(entries, layout);
}

Tensor pointwise(const Tensor& x, const ir::Tile& tile, Inputs inputs) {
  const ir::ProgramRef& program = tile.program;
  std::vector<Tensor> values;
  const Entries entries = align(x, inputs, values);
  std::vector<Tensor> at_zero;
  for (size_t i = 0; i < inputs.size(); ++i) {
    at_zero.push_back(values[i].defined() ? zeros({}, values[i].dtype()) : *inputs[i]);
    if (!values[i].defined()) values[i] = at_entries(*inputs[i], entries);
  }
  // As in a matrix product, what is not stored times anything is zero.
  const Tensor rest = program->name == "multiply"
                          ? Tensor()
                          : apply_program("an op", program, pointers_to(at_zero));
  return sparse_if_zero(
      rest, entries, apply_tile(program, entries.values.shape(), pointers_to(values)), x.layout());
}

Tensor reducing(const Tensor& x, const ir::Tile& tile, Inputs inputs) {
  const Shape kept = detail::reduced_shape(x.shape(), tile.reduced, true);
  std::vector<Tensor> values;
  const Entries entries = align(x, inputs, values);
  std::vector<Term> terms;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = *inputs[i];
    if (!input.is_dense()) {
      terms.push_back({values[i], zeros({}, input.dtype())});
      continue;
    }
    if (detail::broadcast_shape("reduction", input.shape(), kept) != kept) return {};
    terms.push_back({{}, flatten(input.size() == 1 ? input : broadcast_to(input, kept))});
  }
  Groups groups;
  groups.of_values = flat_positions(entries, kept);
  groups.stored = index_add(zeros({element_count(kept)}, int64), 0, groups.of_values,
                            broadcast_to(asarray(1), groups.of_values.shape()));
  // It may be beyond 64 bits, and is exact as far as a count of stored entries can tell.
  double size = 1;
  for (size_t axis = 0; axis < x.ndim(); ++axis) {
    if (detail::has_axis(tile.reduced, axis)) size *= static_cast<double>(int64_t{x.shape()[axis]});
  }
  groups.size = asarray(size, float64);
  groups.absent = groups.size - astype(groups.stored, float64);
  const Term result = evaluate(*tile.program, terms, groups);
  if (tile.program->outputs[0].reduced)
    return reshape(copy(broadcast_to(result.by_group, groups.stored.shape())), kept);
  return sparse_if_zero(astype(result.by_group, bool_) & (groups.absent > 0), entries,
                        copy(broadcast_to(result.by_value, entries.values.shape())), x.layout());
}

}  // namespace

Tensor sparse_program(const Tensor& x, const ir::Tile& tile, Inputs inputs) {
  const auto fits = [&](const Tensor* input) {
    if (input->is_dense()) return input->device().is_cpu() && input->dtype() != string;
    return input->layout() != LayoutKind::ragged && same(input->shape(), tile.domain);
  };
  if (!ignores_positions(tile) || !std::ranges::all_of(inputs, fits)) return {};
  const bool reduces = tile.reduced != 0 || tile.program->has(ir::Instruction::Kind::reduce);
  return reduces ? reducing(x, tile, inputs) : pointwise(x, tile, inputs);
}

}  // namespace plait::structured
