// Ragged tensors. Their shape has the longest row's length, which is no length of any other row, so
// only the ops that are listed here may see it.
#include <plait/creation.h>
#include <plait/operators.h>
#include <plait/products.h>

#include "ops/compose.h"
#include "structured/grouped.h"
#include "structured/positions.h"

namespace plait::structured {
namespace {

Tensor make_ragged(const Tensor& values, const Tensor& offsets);

Tensor rows_in_range(const Tensor& x, int64_t first, int64_t count) {
  const RowRange range(x.offsets(), first, count);
  return make_ragged(range.of(x.values()), range.offsets);
}

Tensor rows_at(const Tensor& x, const Tensor& rows) {
  const Tensor offsets = offsets_of_lengths(take(diff(x.offsets()), rows));
  const auto total = offsets.at<int64_t>(-1);
  const Tensor shifts = take(x.offsets(), rows) - offsets(slice({}, -1));
  const Tensor places = arange(total) + take(shifts, rows_of_values(offsets, total));
  return make_ragged(take(x.values(), places, 0), offsets);
}

Tensor ragged_program(const Tensor& x, const ir::Tile& tile, Inputs inputs) {
  const Size total = x.values().shape(0);
  const bool by_row = (tile.reduced & 3) == 2;
  if (!ignores_positions(tile) || (tile.reduced & 3) == 1 || tile.domain.size() != x.ndim())
    return {};
  // The values stand as that many rows of length 1, so that they keep the domain's axes.
  std::vector<Term> terms;
  for (const Tensor* input : inputs) {
    if (input->is_dense()) {
      const Shape shape = detail::broadcast_shape("an op", input->shape(), Shape(x.ndim(), 1));
      if (shape[1] != 1 || !input->device().is_cpu()) return {};
      terms.push_back({{}, labelled(reshape(*input, shape), {})});
      continue;
    }
    if (input->layout() != LayoutKind::ragged || input->ndim() != x.ndim()) return {};
    if (input->shape(0) != x.shape(0) || !all(input->offsets() == x.offsets()).item<bool>())
      fail(ErrorKind::value, "{}: expected ragged tensors whose rows have the same lengths",
           tile.program->name);
    terms.push_back({expand_dims(input->values(), 1), {}});
  }
  if (tile.domain[0] != x.shape(0)) return {};
  Shape domain = tile.domain;
  domain[0] = total;
  domain[1] = 1;
  const bool shrinks = tile.program->outputs[0].reduced;
  Tensor values;
  if (by_row) {
    Groups groups{rows_of_values(x.offsets(), total),
                  along_axis(astype(diff(x.offsets()), int64), x.ndim() - 1),
                  {},
                  {}};
    groups.size = groups.stored;
    for (size_t axis = 2; axis < x.ndim(); ++axis) {
      if (!detail::has_axis(tile.reduced, axis)) continue;
      groups.inner_axes.push_back(static_cast<int64_t>(axis));
      groups.size = groups.size * domain[axis];
    }
    for (Term& term : terms) {
      if (term.by_value.defined()) term.by_value = broadcast_to(term.by_value, domain);
    }
    const Term result = evaluate(*tile.program, terms, groups);
    if (shrinks)
      return copy(
          broadcast_to(result.by_group, detail::reduced_shape(tile.domain, tile.reduced, true)));
    values = copy(broadcast_to(result.by_value, domain));
  } else {
    std::vector<Tensor> operands;
    for (const Term& term : terms) {
      const bool differs_by_row = term.by_group.defined() && term.by_group.shape(0) != 1;
      operands.push_back(differs_by_row ? take(term.by_group, rows_of_values(x.offsets(), total), 0)
                         : term.by_value.defined() ? term.by_value
                                                   : term.by_group);
    }
    values = apply(ir::Tile{tile.program, domain, tile.reduced}, pointers_to(operands));
    if (shrinks && (tile.reduced & 3) != 0) return values;
  }
  return make_ragged(squeeze(values, 1), copy(x.offsets()));
}

Tensor ragged_view(const Tensor& x, const ir::Op& op) {
  Tensor values = expand_dims(x.values(), 1);
  if (const auto* narrow = std::get_if<ir::Narrow>(&op)) {
    const auto [first, count, step] = narrow->stretch;
    if (narrow->axis == 0)
      return step == 1 ? rows_in_range(x, first, count) : rows_at(x, arange(count) * step + first);
    values = narrow->axis > 1 ? apply_view(*narrow, values) : Tensor();
  } else if (const auto* permute = std::get_if<ir::Permute>(&op)) {
    values = permute->order.part(0, 2) == Ints{0, 1} ? apply_view(*permute, values) : Tensor();
  } else if (const auto* reshape = std::get_if<ir::Reshape>(&op)) {
    Shape shape = reshape->shape;
    if (shape.size() < 2 || shape.part(0, 2) != x.shape().part(0, 2)) return {};
    shape[0] = values.shape(0);
    shape[1] = 1;
    values = plait::reshape(values, shape);
  } else {
    return {};
  }
  return values.defined() ? make_ragged(squeeze(values, 1), x.offsets()) : Tensor();
}

struct RaggedStructure final : Structure {
  Tensor apply(const Tensor& x, const ir::Op& op, Inputs inputs) const override {
    const auto* tile = std::get_if<ir::Tile>(&op);
    return tile != nullptr ? ragged_program(x, *tile, inputs) : ragged_view(x, op);
  }

  Tensor index(const Tensor& x, std::span<const Index> entries) const override {
    if (entries.empty()) return x;
    const Index& first = entries[0];
    const auto rest = entries.subspan(1);
    const bool holds_number =
        first.array != nullptr && first.array->ndim() == 0 && is_integer(first.array->dtype());
    if (first.kind == Index::Kind::position || holds_number) {
      const int64_t rows = x.shape(0);
      const int64_t row = holds_number ? first.array->item<int64_t>() : int64_t{first.position};
      if (row < -rows || row >= rows)
        fail(ErrorKind::index, "index: row {} is out of range for {} rows", row, rows);
      // The position stays an entry, since it decides where the axes of later arrays go.
      std::vector<Index> within(entries.begin(), entries.end());
      within[0] = 0;
      const RowRange range(offsets, row < 0 ? row + rows : row, 1);
      return plait::index(expand_dims(range.of(values), 0), within);
    }
    if (std::ranges::any_of(rest, &Index::array) || first.kind == Index::Kind::new_axis ||
        (first.array != nullptr && first.array->ndim() != 1))
      fail_layout("this index", x);
    if (first.kind == Index::Kind::ellipsis) {
      const auto taken = std::ranges::count_if(
          rest, [](const Index& own) { return own.kind <= Index::Kind::slice; });
      if (taken + 2 > std::ssize(x.shape())) fail_layout("an index along the rows", x);
      return make_ragged(plait::index(values, entries), offsets);
    }
    Tensor rows;
    if (first.array != nullptr) {
      rows = rows_at(x, plait::index(arange(x.shape(0)), entries.first(1)));
    } else {
      rows = ragged_view(x, ir::Narrow{0, detail::resolve_slice(first.slice, x.shape(0))});
    }
    if (rest.empty()) return rows;
    if (rest[0].kind == Index::Kind::ellipsis) return plait::index(rows, rest);
    const Slice& along = rest[0].slice;
    if (rest[0].kind != Index::Kind::slice || along.start || along.stop || along.step != 1)
      fail_layout("an index along the rows", x);
    return make_ragged(plait::index(rows.values(), rest), rows.offsets());
  }

  Tensor multiply(const Tensor& x, const Tensor& other, bool is_first) const override {
    if (!is_first || x.ndim() < 3 || other.ndim() > 2) fail_layout("matmul", x);
    return make_ragged(labelled(matmul(values, other), {}), copy(offsets));
  }

  Tensor positions(const Tensor& x, size_t /*axis*/) const override { fail_layout("indices", x); }
};

Tensor make_ragged(const Tensor& values, const Tensor& offsets) {
  auto own = std::make_shared<RaggedStructure>();
  own->values = values;
  own->offsets = offsets;
  Shape shape = values.shape();
  shape[0] = offsets.size() > 1 ? max(diff(offsets)).item<int64_t>() : 0;
  shape.insert(0, offsets.size() - 1);
  return assemble(LayoutKind::ragged, shape, std::move(own));
}

}  // namespace
}  // namespace plait::structured

namespace plait {

Tensor ragged::from_offsets(const Tensor& values, const Tensor& offsets) {
  const char* op = "ragged.from_offsets";
  structured::require_plain(op, "values", values);
  require_rank(op, "the values", values, 1, max_rank - 1);
  return structured::make_ragged(labelled(values, {}),
                                 structured::as_offsets(op, "offsets", offsets, values.shape(0)));
}

Tensor ragged::from_rows(const std::vector<Tensor>& rows) {
  std::vector<int64_t> lengths;
  std::vector<Tensor> filled;
  for (const Tensor& row : rows) {
    require_rank("ragged.from_rows", "each row", row, 1);
    lengths.push_back(row.shape(0));
    // An empty list has no type, and no further axes, of its own.
    if (row.size() > 0 || row.ndim() > 1) filled.push_back(row);
  }
  const Tensor values =
      !filled.empty() ? concat(filled) : zeros({0}, rows.empty() ? float32 : rows[0].dtype());
  return from_offsets(values, structured::offsets_of_lengths(asarray(lengths)));
}

ragged::Padded ragged::to_padded(const Tensor& x, const Scalar& fill,
                                 std::optional<int64_t> length) {
  if (x.layout() != LayoutKind::ragged)
    fail(ErrorKind::value, "to_padded: expected a ragged tensor, but this one is {}", x.layout());
  Shape shape = x.shape();
  shape[1] = length.value_or(x.shape(1));
  if (shape[1] < x.shape(1)) {
    fail(ErrorKind::value,
         "to_padded: expected a length of at least the longest row's, {}, but got {}", x.shape(1),
         shape[1]);
  }
  const Padded padded{x.dtype() == string ? zeros(shape, string) : full(shape, fill, x.dtype()),
                      arange(shape[1]) < expand_dims(diff(x.offsets()), 1)};
  padded.values(padded.mask) = x.values();
  return padded;
}

}  // namespace plait
