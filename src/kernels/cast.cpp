// Conversions between element types.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cast.cpp"
#include <hwy/foreach_target.h>

#include "kernels/block_loop-inl.h"
#include "kernels/families.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

using hwy::bfloat16_t;
using hwy::float16_t;
using std::int32_t;

struct ToBool {
  template <class D, class V>
  static HWY_INLINE auto vector(D /*d*/, V x) {
    const hn::DFromV<V> from;
    return to_bools(from, hn::Not(hn::Eq(x, hn::Zero(from))));
  }
};

struct FromBool {
  static constexpr bool is_cheap = true;

  template <class D, class V>
  static HWY_INLINE auto vector(D d, V x) {
    return hn::IfThenElseZero(to_mask(d, x), hn::Set(d, 1));
  }
};

struct Convert {
  static constexpr bool is_cheap = true;

  template <class D, class V>
  static HWY_INLINE auto vector(D d, V x) {
    using To = hn::TFromD<D>;
    using From = hn::TFromV<V>;
    if constexpr (hwy::IsFloat<From>() && hwy::IsInteger<To>()) {
      x = hn::IfThenZeroElse(hn::IsNaN(x), x);  // Highway saturates, but leaves NaN open
    }
    if constexpr (hwy::IsInteger<From>() && hwy::IsInteger<To>()) {
      const hn::RebindToUnsigned<D> bits;
      if constexpr (sizeof(To) < sizeof(From)) {
        const hn::RebindToUnsigned<hn::DFromV<V>> wide_bits;
        return hn::BitCast(d, hn::TruncateTo(bits, hn::BitCast(wide_bits, x)));
      } else if constexpr (sizeof(To) == sizeof(From)) {
        return hn::BitCast(d, x);
      } else if constexpr (std::is_signed_v<From>) {
        return hn::BitCast(d, hn::PromoteTo(hn::RebindToSigned<D>(), x));
      } else {
        return hn::BitCast(d, hn::PromoteTo(bits, x));
      }
    } else if constexpr (sizeof(To) < sizeof(From)) {
      return hn::DemoteTo(d, x);
    } else if constexpr (sizeof(To) == sizeof(From)) {
      return hn::ConvertTo(d, x);
    } else {
      return hn::PromoteTo(d, x);
    }
  }
};

struct ByteToFloat {
  template <class D, class V>
  static HWY_INLINE auto vector(D d, V x) {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), x));
  }
};

struct FloatToByte {
  template <class D, class V>
  static HWY_INLINE auto vector(D d, V x) {
    return hn::DemoteTo(d, Convert::vector(hn::Rebind<int32_t, D>(), x));
  }
};

/// The 16-bit floats travel as their bits, since not every target can load them as floats.
template <class Half>
struct FromHalf {
  template <class D, class V>
  static HWY_INLINE auto vector(D d, V bits) {
    const auto wide = hn::PromoteTo(d, hn::BitCast(hn::Rebind<Half, D>(), bits));
    if constexpr (std::is_same_v<Half, bfloat16_t> || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2))
      return wide;
    // Without F16C, Highway reads the all-ones exponent as a large number.
    const hn::RebindToUnsigned<D> du;
    const auto exponent = hn::Set(du, 0x7c00);
    const auto special = hn::Eq(hn::And(hn::PromoteTo(du, bits), exponent), exponent);
    return hn::IfThenElse(hn::RebindMask(d, special), hn::Or(wide, hn::Inf(d)), wide);
  }
};

template <class Half>
struct ToHalf {
  template <class D, class V>
  static HWY_INLINE auto vector(D d, V x) {
    return hn::BitCast(d, hn::DemoteTo(hn::Rebind<Half, D>(), x));
  }
};

/// First rounds to the odd neighbour among numbers of 13 bits. A float holds those exactly, as far
/// as they matter, so that only the last rounding counts.
template <class Half>
struct DoubleToHalf {
  template <class D, class V>
  static HWY_INLINE auto vector(D d, V x) {
    const hn::Rebind<std::uint64_t, D> du;
    const auto bits = hn::BitCast(du, x);
    const auto cut = hn::Set(du, (std::uint64_t{1} << 40) - 1);
    const auto odd = hn::AndNot(cut, hn::Or(bits, hn::Add(hn::And(bits, cut), cut)));
    return ToHalf<Half>::vector(
        d, hn::DemoteTo(hn::Rebind<float, D>(), hn::BitCast(hn::DFromV<V>(), odd)));
  }
};

template <class From>
struct PickTarget {
  template <class To>
  static BlockKernel kernel() {
    if constexpr (std::is_same_v<From, To>) {
      return nullptr;
    } else if constexpr (std::is_same_v<To, Bool>) {
      return map_vectors<ToBool, To, From>;
    } else if constexpr (std::is_same_v<From, Bool>) {
      return map_vectors<FromBool, To, From>;
    } else {
      return map_vectors<Convert, To, From>;
    }
  }
};

struct PickSource {
  template <class From>
  static BlockKernel kernel(DType to) {
    return for_register_type<PickTarget<From>>(to);
  }
};

template <class Narrow, class Register>
BlockKernel integer_kernel(bool widen) {
  return widen ? map_vectors<Convert, Register, Narrow> : map_vectors<Convert, Narrow, Register>;
}

template <class Half>
BlockKernel half_kernel(bool widen) {
  return widen ? map_vectors<FromHalf<Half>, float, std::uint16_t>
               : map_vectors<ToHalf<Half>, std::uint16_t, float>;
}

/// Among bools and the integers of 8 and 16 bits. A result's sign does not matter.
BlockKernel narrow_kernel(DType from, DType to) {
  using std::uint16_t;
  using std::uint8_t;
  const bool is_wide = itemsize(from) == 2;
  const bool grows = itemsize(to) > itemsize(from);
  if (to == bool_ || (from == bool_ && !grows))
    return is_wide ? map_vectors<ToBool, Bool, uint16_t> : map_vectors<ToBool, Bool, uint8_t>;
  if (itemsize(to) == itemsize(from)) return move_kernels(itemsize(to)).copy;
  if (!grows) return map_vectors<Convert, uint8_t, uint16_t>;
  return from == bool_  ? map_vectors<FromBool, uint16_t, Bool>
         : from == int8 ? map_vectors<Convert, uint16_t, std::int8_t>
                        : map_vectors<Convert, uint16_t, uint8_t>;
}

BlockKernel find_cast(DType from, DType to) {
  const auto is_narrow = [](DType dtype) {
    return is_among(dtype, bitwise) && itemsize(dtype) < 4;
  };
  if (from != to && is_narrow(from) && is_narrow(to)) return narrow_kernel(from, to);
  if (from == uint8 && to == float32) return map_vectors<ByteToFloat, float, std::uint8_t>;
  if (from == int8 && to == float32) return map_vectors<ByteToFloat, float, std::int8_t>;
  if (from == float32 && to == uint8) return map_vectors<FloatToByte, std::uint8_t, float>;
  if (from == float32 && to == int8) return map_vectors<FloatToByte, std::int8_t, float>;
  if (from == float64 && to == float16) {
    return map_vectors<DoubleToHalf<float16_t>, std::uint16_t, double>;
  }
  if (from == float64 && to == bfloat16) {
    return map_vectors<DoubleToHalf<bfloat16_t>, std::uint16_t, double>;
  }
  const bool widen = register_type(from) == to;
  if (!widen && register_type(to) != from) return for_register_type<PickSource>(from, to);
  switch (widen ? from : to) {
    case int8: return integer_kernel<std::int8_t, int32_t>(widen);
    case int16: return integer_kernel<std::int16_t, int32_t>(widen);
    case uint8: return integer_kernel<std::uint8_t, int32_t>(widen);
    case uint16: return integer_kernel<std::uint16_t, int32_t>(widen);
    case uint32: return integer_kernel<std::uint32_t, int64_t>(widen);
    case float16: return half_kernel<float16_t>(widen);
    case bfloat16: return half_kernel<bfloat16_t>(widen);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

BlockKernel cast_kernel(DType from, DType to) {
  if (is_storage(from) || is_storage(to)) return storage_cast_kernel(from, to);
  if (from == string) return parse_kernel(to);
  if (is_complex(from) || is_complex(to)) return complex_cast_kernel(from, to);
  return PLAIT_DISPATCH(find_cast)(from, to);
}

}  // namespace plait::kernels
#endif
