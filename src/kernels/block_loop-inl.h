// The loop over a block that all elementwise kernels share.
// Highway includes this once for each target, so the guard toggles.
#if defined(PLAIT_BLOCK_LOOP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PLAIT_BLOCK_LOOP_INL_H
#undef PLAIT_BLOCK_LOOP_INL_H
#else
#define PLAIT_BLOCK_LOOP_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels/blocks.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A bool is stored as a byte. Kernels write 0 or 1, and read anything but 0 as true.
using Bool = std::uint8_t;

/// Stores fewer lanes than there are. AVX2's masked store takes as long as twenty plain ones on
/// AMD's processors.
template <class D>
HWY_INLINE void store_first([[maybe_unused]] hn::Vec<D> values, [[maybe_unused]] D d,
                            [[maybe_unused]] hn::TFromD<D>* to, [[maybe_unused]] size_t count) {
  if constexpr (HWY_TARGET != HWY_AVX2) {
    hn::StoreN(values, d, to, count);
  } else if constexpr (constexpr size_t lanes = hn::MaxLanes(D()) / 2; lanes > 0) {
    const hn::Half<D> half;
    auto part = hn::LowerHalf(half, values);
    if ((count & lanes) != 0) {
      hn::StoreU(part, half, std::exchange(to, to + lanes));
      part = hn::UpperHalf(half, values);
    }
    store_first(part, half, to, count);
  }
}

/// Steps along one row of an operand. A repeated element is read from a vector of copies, so one
/// loop serves every mix of vector and scalar operands.
template <class D>
class RowReader {
  using T = hn::TFromD<D>;

 public:
  HWY_INLINE RowReader(const Block& block, int64_t row, T* copies)
      : next_(reinterpret_cast<const T*>(block.data + row * block.row_stride)) {
    if (block.column_stride == 0) {
      hn::StoreU(hn::Set(D(), *next_), D(), copies);
      next_ = copies;
      step_ = 0;
    }
  }
  HWY_INLINE hn::Vec<D> next() { return hn::LoadU(D(), std::exchange(next_, next_ + step_)); }
  /// The spare lanes repeat a real element, so that they never send an op down its slow path.
  HWY_INLINE hn::Vec<D> last(size_t count) const {
    return hn::LoadNOr(hn::Set(D(), *next_), D(), next_, count);
  }

 private:
  const T* next_;
  size_t step_ = hn::MaxLanes(D());
};

/// The same for an operand that is known to be repeated.
template <class D>
class SteadyReader {
  using T = hn::TFromD<D>;

 public:
  HWY_INLINE SteadyReader(const Block& block, int64_t row, T* /*copies*/)
      : copies_(hn::Set(D(), element<T>(block, row, 0))) {}
  HWY_INLINE hn::Vec<D> next() const { return copies_; }
  HWY_INLINE hn::Vec<D> last(size_t /*count*/) const { return copies_; }

 private:
  hn::Vec<D> copies_;
};

/// `Op::steady`, if there is one, has a bit for each operand that is always repeated.
template <class Op, size_t operand, class D>
using ReaderFor = std::conditional_t<requires { requires(Op::steady >> operand & 1) != 0; },
                                     SteadyReader<D>, RowReader<D>>;

/// As many lanes of T as fit a vector of the widest type among `All`.
template <class T, class... All>
using LanesBeside = hn::CappedTag<T, HWY_MAX_BYTES / std::max({sizeof(All)...})>;

template <class Op, class D, class... Readers>
HWY_INLINE void map_row(D d, hn::TFromD<D>* result, size_t count, Readers... readers) {
  constexpr size_t lanes = hn::MaxLanes(D());
  size_t done = 0;
  // The loop's own instructions outnumber those of one cheap op. Narrow types, whose vectors hold
  // many elements, do without the code.
  if constexpr (requires { Op::is_cheap; } && lanes * sizeof(float) <= HWY_MAX_BYTES) {
    for (; done + 4 * lanes <= count; done += 4 * lanes) {
      // The loads go first, since one would wait for a store at the same place in another page.
      hn::Vec<D> parts[4];
      HWY_UNROLL(4)
      for (auto& part : parts) part = Op::vector(d, readers.next()...);
      HWY_UNROLL(4)
      for (size_t i = 0; i < 4; ++i) hn::StoreU(parts[i], d, result + done + i * lanes);
    }
  }
  for (; done + lanes <= count; done += lanes) {
    hn::StoreU(Op::vector(d, readers.next()...), d, result + done);
  }
  if (done < count) {
    store_first(Op::vector(d, readers.last(count - done)...), d, result + done, count - done);
  }
}

template <class Op, class Result, class... Operands, size_t... I>
HWY_INLINE void map_rows(const Block* blocks, int64_t rows, int64_t columns,
                         std::index_sequence<I...> /*operands*/) {
  HWY_ALIGN std::byte copies[sizeof...(I)][HWY_MAX_BYTES];
  const Block result = blocks[0];
  const Block operands[] = {blocks[I + 1]...};
  for (int64_t row = 0; row < rows; ++row) {
    map_row<Op>(LanesBeside<Result, Result, Operands...>(),
                reinterpret_cast<Result*>(result.data + row * result.row_stride),
                static_cast<size_t>(columns),
                ReaderFor<Op, I, LanesBeside<Operands, Result, Operands...>>(
                    operands[I], row, reinterpret_cast<Operands*>(copies[I]))...);
  }
}

/// A BlockKernel from `Op::vector(result tag, operand vectors...)`.
template <class Op, class Result, class... Operands>
void map_vectors(const Block* blocks, int64_t rows, int64_t columns) {
  map_rows<Op, Result, Operands...>(blocks, rows, columns, std::index_sequence_for<Operands...>());
}

/// A BlockKernel from `Op::scalar(operands...)`, for what has no vector form.
template <class Op, class Result, class Operand, int Count>
void map_scalars(const Block* blocks, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    auto* result = &element<Result>(blocks[0], row, 0);
    for (int64_t column = 0; column < columns; ++column) {
      const Operand first = element<Operand>(blocks[1], row, column);
      if constexpr (Count == 1) {
        result[column] = Op::scalar(first);
      } else {
        result[column] = Op::scalar(first, element<Operand>(blocks[2], row, column));
      }
    }
  }
}

template <class Op, class T, size_t... I>
HWY_NOINLINE void mend_lanes(T* lanes, size_t count, std::index_sequence<I...> /*operands*/) {
  for (size_t i = 0; i < count; ++i) {
    if (lanes[i] != lanes[i]) lanes[i] = Op::scalar(lanes[(I + 1) * count + i]...);
  }
}

/// For a float op whose vector form gives NaN wherever it is not sure. Those lanes, which hold rare
/// arguments such as huge ones, get the scalar form's answer.
template <class Op>
struct Mended {
  template <class D, class... V>
  static HWY_INLINE hn::Vec<D> vector(D d, V... operands) {
    const hn::Vec<D> result = Op::vector(d, operands...);
    if (HWY_LIKELY(hn::AllFalse(d, hn::IsNaN(result)))) return result;
    constexpr size_t count = hn::MaxLanes(D());
    HWY_ALIGN hn::TFromD<D> lanes[(sizeof...(V) + 1) * count];
    size_t at = 0;
    hn::StoreU(result, d, lanes);
    (hn::StoreU(operands, d, lanes + (at += count)), ...);
    mend_lanes<Op>(lanes, count, std::index_sequence_for<V...>());
    return hn::LoadU(d, lanes);
  }
};

/// Bools as a mask for the lanes of `d`.
template <class D, class V>
HWY_INLINE hn::Mask<D> to_mask(D d, V bools) {
  const hn::RebindToUnsigned<D> wide;
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    return hn::RebindMask(d, hn::Ne(bools, hn::Zero(wide)));
  } else {
    return hn::RebindMask(d, hn::Ne(hn::PromoteTo(wide, bools), hn::Zero(wide)));
  }
}

/// A mask over the lanes of `d` as bools.
template <class D>
HWY_INLINE auto to_bools([[maybe_unused]] D d, hn::Mask<D> mask) {
  const hn::Rebind<Bool, D> bytes;
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    return hn::IfThenElseZero(hn::RebindMask(bytes, mask), hn::Set(bytes, 1));
  } else if constexpr (HWY_TARGET == HWY_AVX2 && sizeof(hn::TFromD<D>) == 8) {
    // Spreading the mask's four bits takes fewer steps than narrowing its lanes.
    std::uint8_t bits[8];
    hn::StoreMaskBits(d, mask, bits);
    const hn::FixedTag<std::uint32_t, 1> word;
    return hn::ResizeBitCast(bytes, hn::Set(word, bits[0] * 0x00204081U & 0x01010101U));
  } else {
    const hn::RebindToUnsigned<D> wide;
    return hn::IfThenElseZero(hn::DemoteMaskTo(bytes, wide, hn::RebindMask(wide, mask)),
                              hn::Set(bytes, 1));
  }
}

/// Calls `Pick::template kernel<T>(arguments...)` with the C++ type of a real register type.
template <class Pick, class... Arguments>
BlockKernel for_register_type(DType dtype, Arguments... arguments) {
  switch (dtype) {
    case bool_: return Pick::template kernel<Bool>(arguments...);
    case int32: return Pick::template kernel<std::int32_t>(arguments...);
    case int64: return Pick::template kernel<std::int64_t>(arguments...);
    case uint64: return Pick::template kernel<std::uint64_t>(arguments...);
    case float32: return Pick::template kernel<float>(arguments...);
    case float64: return Pick::template kernel<double>(arguments...);
    default: return nullptr;
  }
}

}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
