// Kernels on complex numbers. Arithmetic works on vectors of real and of imaginary parts.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/complex.cpp"
#include <hwy/foreach_target.h>

#include <complex>

#include "kernels/block_loop-inl.h"
#include "kernels/complex_math.h"
#include "kernels/families.h"
#include "kernels/float_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

/// The two parts of a vector of complex numbers.
template <class V>
struct Parts {
  V real;
  V imag;
};

/// A vector of `d`'s lanes for a real T, and Parts for a complex one.
template <class T, class D>
HWY_INLINE auto load_elements(D /*d*/, const T* from, bool repeats) {
  if constexpr (Complex<T>) {
    const hn::Rebind<typename T::value_type, D> d;
    Parts<hn::Vec<decltype(d)>> parts;
    if (repeats) {
      parts = {hn::Set(d, from->real()), hn::Set(d, from->imag())};
    } else {
      hn::LoadInterleaved2(d, reinterpret_cast<const typename T::value_type*>(from), parts.real,
                           parts.imag);
    }
    return parts;
  } else {
    const hn::Rebind<T, D> d;
    return repeats ? hn::Set(d, *from) : hn::LoadU(d, from);
  }
}

template <class T, class V>
HWY_INLINE void store_elements(const V& values, T* to) {
  if constexpr (Complex<T>) {
    hn::StoreInterleaved2(values.real, values.imag, hn::DFromV<decltype(values.real)>(),
                          reinterpret_cast<typename T::value_type*>(to));
  } else {
    hn::StoreU(values, hn::DFromV<V>(), to);
  }
}

/// A BlockKernel from `Op::parts(d, operands...)`, where `d` has lanes of the widest part, P.
template <class Op, class P, class Result, class... Operands>
struct MapParts {
  using D = hn::ScalableTag<P>;
  static constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(D()));

  /// The end of a row goes through a copy that fills a whole vector.
  template <class T>
  static HWY_INLINE auto load_last(const Block& block, int64_t row, int64_t column, int64_t count) {
    alignas(T) std::byte spare[lanes * sizeof(T)] = {};
    const bool repeats = block.column_stride == 0;
    std::memcpy(spare, &element<T>(block, row, column), (repeats ? 1 : count) * sizeof(T));
    return load_elements(D(), reinterpret_cast<const T*>(spare), repeats);
  }

  template <size_t... I>
  static HWY_INLINE void run(const Block* blocks, int64_t rows, int64_t columns,
                             std::index_sequence<I...> /*operands*/) {
    const Block operands[] = {blocks[I + 1]...};
    for (int64_t row = 0; row < rows; ++row) {
      Result* const to = &element<Result>(blocks[0], row, 0);
      int64_t done = 0;
      for (; done + lanes <= columns; done += lanes) {
        store_elements(Op::parts(D(), load_elements(D(), &element<Operands>(operands[I], row, done),
                                                    operands[I].column_stride == 0)...),
                       to + done);
      }
      if (done == columns) continue;
      alignas(Result) std::byte spare[lanes * sizeof(Result)];
      store_elements(Op::parts(D(), load_last<Operands>(operands[I], row, done, columns - done)...),
                     reinterpret_cast<Result*>(spare));
      std::memcpy(static_cast<void*>(to + done), spare, (columns - done) * sizeof(Result));
    }
  }

  static void kernel(const Block* blocks, int64_t rows, int64_t columns) {
    run(blocks, rows, columns, std::index_sequence_for<Operands...>());
  }
};

template <class V>
HWY_INLINE Parts<V> pair(V real, V imag) {
  return {real, imag};
}

#define PLAIT_OP(Name, expression, ...)                               \
  struct Name {                                                       \
    template <class D, class V>                                       \
    static HWY_INLINE auto parts([[maybe_unused]] D d, __VA_ARGS__) { \
      return expression;                                              \
    }                                                                 \
  };

template <class V>
HWY_INLINE auto are_equal(const Parts<V>& a, const Parts<V>& b) {
  return hn::And(hn::Eq(a.real, b.real), hn::Eq(a.imag, b.imag));
}

/// Smith's method, which scales by the divisor's larger part so that nothing overflows on the way.
template <class V>
HWY_INLINE Parts<V> quotient(const Parts<V>& a, const Parts<V>& b) {
  const auto swaps = hn::Lt(hn::Abs(b.real), hn::Abs(b.imag));
  const V large = hn::IfThenElse(swaps, b.imag, b.real);
  const V small = hn::IfThenElse(swaps, b.real, b.imag);
  const V first = hn::IfThenElse(swaps, a.imag, a.real);
  const V second = hn::IfThenElse(swaps, a.real, a.imag);
  const V ratio = hn::IfThenZeroElse(hn::Eq(large, splat(large, 0)), hn::Div(small, large));
  const V scale = hn::MulAdd(small, ratio, large);
  const V imag = hn::Div(hn::NegMulAdd(first, ratio, second), scale);
  return {hn::Div(hn::MulAdd(second, ratio, first), scale),
          hn::IfThenElse(swaps, hn::Neg(imag), imag)};
}

PLAIT_OP(Real, a.real, const Parts<V>& a)
PLAIT_OP(Imag, a.imag, const Parts<V>& a)
PLAIT_OP(Join, pair(real, imag), V real, V imag)
PLAIT_OP(FromReal, pair(real, hn::Zero(d)), V real)
PLAIT_OP(Widen, pair(hn::PromoteTo(d, a.real), hn::PromoteTo(d, a.imag)), const Parts<V>& a)
PLAIT_OP(Narrow,
         pair(hn::DemoteTo(hn::Rebind<float, D>(), a.real),
              hn::DemoteTo(hn::Rebind<float, D>(), a.imag)),
         const Parts<V>& a)
PLAIT_OP(IsNonzero, to_bools(d, hn::Not(are_equal(a, pair(hn::Zero(d), hn::Zero(d))))),
         const Parts<V>& a)
PLAIT_OP(Negative, pair(hn::Neg(a.real), hn::Neg(a.imag)), const Parts<V>& a)
#define PLAIT_BINARY(Name, expression) \
  PLAIT_OP(Name, expression, const Parts<V>& a, const Parts<V>& b)
PLAIT_BINARY(Add, pair(hn::Add(a.real, b.real), hn::Add(a.imag, b.imag)))
PLAIT_BINARY(Subtract, pair(hn::Sub(a.real, b.real), hn::Sub(a.imag, b.imag)))
PLAIT_BINARY(Multiply, pair(hn::MulSub(a.real, b.real, hn::Mul(a.imag, b.imag)),
                            hn::MulAdd(a.real, b.imag, hn::Mul(a.imag, b.real))))
PLAIT_BINARY(Divide, quotient(a, b))
PLAIT_BINARY(Equal, to_bools(d, are_equal(a, b)))
PLAIT_BINARY(NotEqual, to_bools(d, hn::Not(are_equal(a, b))))

struct Where {
  template <class D, class Bools, class V>
  static HWY_INLINE Parts<V> parts(D d, Bools condition, const Parts<V>& a, const Parts<V>& b) {
    const auto mask = to_mask(d, condition);
    return {hn::IfThenElse(mask, a.real, b.real), hn::IfThenElse(mask, a.imag, b.imag)};
  }
};

template <class P>
BlockKernel kernel_of(Opcode opcode) {
  using enum Opcode;
  using C = std::complex<P>;
  switch (opcode) {
    case real: return MapParts<Real, P, P, C>::kernel;
    case imag: return MapParts<Imag, P, P, C>::kernel;
    case complex: return MapParts<Join, P, C, P, P>::kernel;
    case negative: return MapParts<Negative, P, C, C>::kernel;
    case add: return MapParts<Add, P, C, C, C>::kernel;
    case subtract: return MapParts<Subtract, P, C, C, C>::kernel;
    case multiply: return MapParts<Multiply, P, C, C, C>::kernel;
    case divide: return MapParts<Divide, P, C, C, C>::kernel;
    case equal: return MapParts<Equal, P, Bool, C, C>::kernel;
    case not_equal: return MapParts<NotEqual, P, Bool, C, C>::kernel;
    case where: return MapParts<Where, P, C, Bool, C, C>::kernel;
    default: return complex_function_kernel(opcode, dtype_of<C>);
  }
}

BlockKernel find_complex(Opcode opcode, DType dtype) {
  if (opcode == Opcode::complex ? register_type(dtype) != dtype : !is_complex(dtype))
    return nullptr;
  return real_type(dtype) == float32 ? kernel_of<float>(opcode) : kernel_of<double>(opcode);
}

template <class P>
BlockKernel cast_of(DType from, DType to) {
  using C = std::complex<P>;
  if (from == dtype_of<P> && to == dtype_of<C>) return MapParts<FromReal, P, C, P>::kernel;
  if (from == dtype_of<C> && to == dtype_of<P>) return MapParts<Real, P, P, C>::kernel;
  return from == dtype_of<C> && to == bool_ ? MapParts<IsNonzero, P, Bool, C>::kernel : nullptr;
}

BlockKernel find_complex_cast(DType from, DType to) {
  using Single = std::complex<float>;
  using Double = std::complex<double>;
  if (from == complex64 && to == complex128) return MapParts<Widen, double, Double, Single>::kernel;
  if (from == complex128 && to == complex64)
    return MapParts<Narrow, double, Single, Double>::kernel;
  const BlockKernel single = cast_of<float>(from, to);
  return single != nullptr ? single : cast_of<double>(from, to);
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

BlockKernel complex_kernel(Opcode opcode, DType dtype) {
  return PLAIT_DISPATCH(find_complex)(opcode, dtype);
}

BlockKernel complex_cast_kernel(DType from, DType to) {
  return PLAIT_DISPATCH(find_complex_cast)(from, to);
}

}  // namespace plait::kernels
#endif
