#include "backend/cpu/words.h"

#include "backend/cpu/panels.h"

namespace plait::cpu {
namespace {

constexpr int64_t word_bytes = 4;

DType word_type(DType terms) { return terms == bfloat16 ? float32 : int32; }

}  // namespace

Region in_words(Schedule& schedule, const Region& region, size_t axis, const Ints& order,
                bool must_copy) {
  const DType terms = terms_for(region.dtype);
  const int64_t each = word_bytes / itemsize(terms);
  const int64_t size = region.shape[axis];
  bool fits = !must_copy && region.dtype == terms && size % each == 0 && region.strides[axis] == 1;
  for (size_t other = 0; other < region.rank(); ++other)
    fits = fits && (other == axis || region.shape[other] == 1 || region.strides[other] % each == 0);

  Region words = region;
  if (!fits) {
    Shape shape = region.shape;
    shape[axis] = round_up(size, each);
    words = schedule.temporary(dense_layout(terms, shape, order));
    if (size % each != 0) schedule_zeros(schedule, words);
    schedule_copy(schedule, region, words.view(ir::Narrow{axis, {0, size}}));
  }
  words.dtype = word_type(terms);
  words.shape[axis] = ceil_div(size, each);
  for (int64_t& stride : words.strides) stride /= each;
  words.strides[axis] = 1;
  return words;
}

Region pack_words(Schedule& schedule, const Region& b, size_t leading_axes) {
  const DType terms = terms_for(b.dtype);
  const size_t depth = b.rank() - 2;
  const Panels panels(word_type(terms), b.shape.back());
  Shape shape = b.shape;
  shape[depth] = ceil_div(shape[depth], word_bytes / itemsize(terms));
  shape.back() = panels.width;
  shape.insert(leading_axes, panels.count);
  const auto as_words = [&, layout = dense_layout(word_type(terms), shape)](const Region& packed) {
    return Region{layout, packed.buffer, packed.offset};
  };
  shape.push_back(word_bytes / itemsize(b.dtype));
  return as_words(
      schedule.pack(b, shape, [&](Schedule& into, const Region& from, const Region& to) {
        Ints order = row_major_order(b.rank());
        std::rotate(order.begin() + leading_axes, order.end() - 1, order.end());
        copy_to_panels(into, in_words(into, from, depth, order), as_words(to), leading_axes);
      }));
}

}  // namespace plait::cpu
