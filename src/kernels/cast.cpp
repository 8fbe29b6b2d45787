// Conversions between element types.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cast.cpp"
#include <hwy/foreach_target.h>

#include <cmath>
#include <limits>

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
  template <class D, class V>
  static HWY_INLINE auto vector(D d, V x) {
    return hn::IfThenElseZero(to_mask(d, x), hn::Set(d, 1));
  }
};

struct Convert {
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

struct PixelToFloat {
  template <class D, class V>
  static HWY_INLINE auto vector(D d, V x) {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), x));
  }
};

/// The 16-bit floats travel as their bits, since not every target can load them as floats.
template <class Half>
struct FromHalf {
  template <class D, class V>
  static HWY_INLINE auto vector(D d, V bits) {
    const auto wide = hn::PromoteTo(d, hn::BitCast(hn::Rebind<Half, D>(), bits));
    if constexpr (std::is_same_v<Half, bfloat16_t>) return wide;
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

/// Rounds an inexact result to the odd neighbour, so that a second rounding, to 16 bits, is right.
struct RoundToOdd {
  static HWY_INLINE float scalar(double x) {
    const auto nearest = static_cast<float>(x);
    if (nearest == x || !std::isfinite(nearest)) return nearest;
    const auto bits = hwy::BitCastScalar<std::uint32_t>(nearest);
    return hwy::BitCastScalar<float>((bits - (std::abs(nearest) > std::abs(x) ? 1 : 0)) | 1);
  }
};

template <class Half>
struct DoubleToHalf {
  static HWY_INLINE std::uint16_t scalar(double x) {
    const hn::CappedTag<float, 1> d;
    return hn::GetLane(ToHalf<Half>::vector(hn::Rebind<std::uint16_t, decltype(d)>(),
                                            hn::Set(d, RoundToOdd::scalar(x))));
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

BlockKernel find_cast(DType from, DType to) {
  if (from == uint8 && to == float32) return map_vectors<PixelToFloat, float, std::uint8_t>;
  if (from == float64 && to == float16) {
    return map_scalars<DoubleToHalf<float16_t>, std::uint16_t, double, 1>;
  }
  if (from == float64 && to == bfloat16) {
    return map_scalars<DoubleToHalf<bfloat16_t>, std::uint16_t, double, 1>;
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
