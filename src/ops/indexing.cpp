// Index expressions, as in NumPy.
#include <plait/creation.h>
#include <plait/operators.h>
#include <plait/sorting.h>

#include <algorithm>

#include "base/fail.h"
#include "ops/indexed.h"
#include "ops/operands.h"
#include "ops/writing.h"
#include "tensor/extras.h"
#include "tensor/recording.h"

namespace plait {
namespace {

using detail::normalize_axis;
using EntryKind = Index::Kind;
using Entries = std::span<const Index>;

/// A position from the start or the end, as one from the start.
Size resolve_position(const char* op, Size position, const Shape& shape, size_t axis) {
  const Size size = shape[axis];
  if (position.is_number() && size.is_number()) {
    if (position < -size || position >= size) {
      fail(ErrorKind::index, "{}: index {} is out of range for axis {} of shape {}", op, position,
           axis, shape);
    }
    return position < 0 ? position + size : position;
  }
  const Size resolved = position + detail::is_negative(position) * size;
  detail::require_at_least(smaller(resolved, size - 1 - resolved), 0,
                           {op, "an index within the axis", &shape});
  return resolved;
}

/// Takes one view after another. A plain tensor's are worked out on one handle.
class Viewer {
 public:
  explicit Viewer(Tensor& view)
      : view_(view),
        is_plain_(view.has_elements() && !view.has_labels() && Recording::current() == nullptr) {}

  void narrow(size_t axis, const detail::Stretch& stretch) {
    if (!stretch.first.is(0) || !same(stretch.count, view_.shape()[axis]) || stretch.step != 1)
      take(ir::Narrow{axis, stretch});
  }
  void drop(size_t axis) {
    if (!is_plain_) return void(view_ = squeeze(view_, axis));
    view_.own_array().shape.erase(axis);
    view_.own_array().strides.erase(axis);
  }
  void add(size_t axis) { view_ = expand_dims(view_, axis); }

 private:
  void take(const ir::Narrow& narrow) {
    if (!is_plain_) return void(view_ = apply_view(narrow, view_));
    int64_t offset = 0;
    ir::take_view(narrow, view_.own_array(), offset);
    view_.own_array().data += offset;
  }

  Tensor& view_;
  bool is_plain_;
};

bool is_mask(const Index& entry) { return entry.array != nullptr && entry.array->dtype() == bool_; }

/// How many of the tensor's axes the entry stands for, unless it is the ellipsis.
size_t axes_of(const Index& entry) {
  if (entry.kind == EntryKind::new_axis || entry.kind == EntryKind::ellipsis) return 0;
  return is_mask(entry) ? entry.array->ndim() : 1;
}

/// Applies all but the arrays, which keep their axes. `visit` is given each array and each
/// position, with the axis of the view at which it stands.
template <class Visit>
Tensor basic_view(const Tensor& x, Entries entries, Visit visit) {
  require_defined("index", x);
  size_t indexed = 0;
  size_t ellipses = 0;
  for (const Index& entry : entries) {
    indexed += axes_of(entry);
    ellipses += entry.kind == EntryKind::ellipsis ? 1 : 0;
  }
  if (indexed > x.ndim())
    fail(ErrorKind::index, "index: {} indices are too many for shape {}", indexed, x.shape());
  if (ellipses > 1) fail(ErrorKind::index, "index: expected at most one ellipsis");

  Tensor view = x;
  Viewer viewer(view);
  size_t source_axis = 0;
  size_t axis = 0;
  for (const Index& entry : entries) {
    const size_t covered = entry.kind == EntryKind::ellipsis ? x.ndim() - indexed : axes_of(entry);
    if (entry.kind == EntryKind::position || entry.kind == EntryKind::array) visit(entry, axis);
    if (entry.kind == EntryKind::position) {
      viewer.narrow(axis, {resolve_position("index", entry.position, x.shape(), source_axis), 1});
      viewer.drop(axis);
    } else if (entry.kind == EntryKind::slice) {
      viewer.narrow(axis++, detail::resolve_slice(entry.slice, x.shape()[source_axis]));
    } else if (covered == 0 && entry.kind != EntryKind::ellipsis) {
      viewer.add(axis++);  // for a mask of no axes too
    } else {
      axis += covered;
    }
    source_axis += covered;
  }
  return view;
}

/// An index expression with arrays, as a view and what is left to do to it.
struct Advanced {
  Advanced(const Tensor& x, Entries entries) {
    const Index* last = nullptr;
    view = basic_view(x, entries, [&](const Index& entry, size_t axis) {
      // The result's new axes go where the arrays and positions stand, if those stand together.
      place = last == nullptr ? axis : last + 1 == &entry ? place : 0;
      last = &entry;
      if (entry.array != nullptr) arrays.push_back({&entry, axis});
    });
    for (const auto [entry, axis] : arrays) {
      if (!is_among(entry->array->dtype(), bitwise)) {
        fail(ErrorKind::index, "index: expected integers or bools, but got {}",
             entry->array->dtype());
      }
      if (!is_mask(*entry)) continue;
      const Shape& shape = entry->array->shape();
      // A mask's axis of size 0 matches any, and selects nothing.
      for (size_t i = 0; i < shape.size(); ++i) {
        if (shape[i].is(0)) view = apply_view(ir::Narrow{axis + i, {0, 0}}, view);
      }
      const Shape covered = view.shape().part(axis, axis + shape.size());
      if (is_static(shape) && is_static(covered) && shape != covered) {
        fail(ErrorKind::index, "index: a mask of shape {} does not match axes of sizes {}", shape,
             covered);
      }
      detail::require_equal(shape, covered,
                            {"index", "a mask with the sizes of its axes", &shape, &covered});
    }
  }

  /// The one array, if it is a mask with axes that stands where its result does.
  const Tensor* only_mask() const {
    const auto [entry, axis] = arrays[0];
    return arrays.size() == 1 && is_mask(*entry) && entry->array->ndim() > 0 && axis == place
               ? entry->array
               : nullptr;
  }

  IndexLists lists() const {
    IndexLists all;
    for (auto [entry, axis] : arrays) {
      for (const Tensor& list :
           is_mask(*entry) ? nonzero(atleast_1d(*entry->array)) : std::vector{*entry->array})
        all.add("index", axis++, list);
    }
    return all;
  }

  struct Placed {
    const Index* entry;
    size_t axis;
  };
  Tensor view;
  detail::SmallVector<Placed, 4> arrays;
  size_t place = 0;
};

bool is_basic(Entries entries) { return std::ranges::none_of(entries, &Index::array); }

/// A number, or a plain tensor that holds one; nothing for a recorded tensor.
std::optional<Size> known_position(const char* op, const Operand& position) {
  const Tensor* tensor = position.tensor();
  require_kind(op, tensor != nullptr ? tensor->dtype() : position.scalar().dtype(), integers);
  if (tensor != nullptr && tensor->is_recorded()) return {};
  const Scalar number = tensor != nullptr ? tensor->item() : position.scalar();
  return number.dtype() == uint64
             ? Size(std::min<std::uint64_t>(number.as<std::uint64_t>(), INT64_MAX))
             : number.size();
}

}  // namespace

Tensor index_by_views(const Tensor& x, Entries entries) {
  return basic_view(x, entries, [](const Index&, size_t) {});
}

Tensor index(const Tensor& x, Entries entries) {
  if (!x.is_dense()) [[unlikely]]
    return structure_of(x).index(x, entries);
  if (is_basic(entries)) return index_by_views(x, entries);
  const Advanced parts(x, entries);
  const Tensor* mask = parts.only_mask();
  if (mask == nullptr) return gather_at(parts.view, parts.lists(), parts.place);
  if (mask->ndim() == parts.view.ndim()) return masked_select(parts.view, *mask);
  return take(flatten(parts.view, parts.place, parts.place + mask->ndim() - 1),
              true_positions(*mask), parts.place);
}

void assign(const Tensor& x, Entries entries, const Operand& value) {
  const char* op = "assignment";
  if (x.is_read_only() || (!x.is_dense() && x.layout() != LayoutKind::ragged))
    writable_elements(op, x);
  if (is_basic(entries)) return index(x, entries).copy_from(value);
  const Advanced parts(x, entries);
  const Tensor source = as_tensor(op, value, x.dtype());
  if (const Tensor* mask = parts.only_mask(); mask != nullptr && source.ndim() == 0) {
    Shape spread = mask->shape();
    spread.resize(parts.view.ndim() - parts.place, 1);
    return void(where(reshape(*mask, spread), source, parts.view, parts.view));
  }
  const IndexLists lists = parts.lists();
  const Shape shape = lists.shape(op);
  Shape selected = lists.others(parts.view);
  Ints new_axes;
  for (const Size size : shape) {
    new_axes.push_back(static_cast<int64_t>(parts.place + new_axes.size()));
    selected.insert(new_axes.back(), size);
  }
  const bool overlaps =
      !x.is_recorded() && !source.is_recorded() && may_overlap(x.array(), source.array());
  const Tensor spread = spread_over(op, overlaps ? copy(source) : source, selected);
  scatter_into(op, parts.view, lists, moveaxis(spread, new_axes, row_major_order(shape.size())));
}

struct Selection::Source {
  Tensor x;
  std::vector<Index> entries;
  std::vector<Tensor> arrays;
};

void Selection::remember(const Tensor& x, Entries entries) {
  auto source = std::make_shared<Source>(Source{x, {entries.begin(), entries.end()}, {}});
  source->arrays.reserve(entries.size());
  for (Index& entry : source->entries) {
    if (entry.array != nullptr) entry.array = &source->arrays.emplace_back(*entry.array);
  }
  source_ = std::move(source);
}

void Selection::write(const Operand& source) const {
  source_ ? assign(source_->x, source_->entries, source) : copy_from(source);
}

Tensor select(const Tensor& x, int64_t axis, const Operand& index) {
  const size_t own = normalize_axis("select", axis, x.ndim());
  const std::optional<Size> position = known_position("select", index);
  if (!position) return take(x, reshape(*index.tensor(), {}), own);
  if (!x.is_dense()) {
    std::vector<Index> entries(own, slice());
    entries.emplace_back(*position);
    return plait::index(x, entries);
  }
  Tensor view = x;
  Viewer(view).narrow(own, {resolve_position("select", *position, x.shape(), own), 1});
  Viewer(view).drop(own);
  return view;
}

Tensor narrow(const Tensor& x, int64_t axis, const Operand& start, Size length) {
  const size_t own = normalize_axis("narrow", axis, x.ndim());
  const Size size = x.shape()[own];
  const std::optional<Size> known = known_position("narrow", start);
  const Shape asked = {known.value_or(0), length};
  const Size first = asked[0] + detail::is_negative(asked[0]) * size;
  const detail::Why why{"narrow", "a start and a length within the axis", &asked, &x.shape()};
  detail::require_at_least(smaller(first, length), 0, why);
  detail::require_at_least(size, first + length, why);
  if (!known) {
    // A start that is still negative must not count from the end again.
    const Tensor given = astype(reshape(*start.tensor(), {}), int64);
    return take(x,
                where(given < -size, size, where(given < 0, given + size, given)) +
                    beside(x, arange(length)),
                own);
  }
  Tensor view = x;
  Viewer(view).narrow(own, {first, length});
  return view;
}

}  // namespace plait
