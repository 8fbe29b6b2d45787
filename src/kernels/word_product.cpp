// Products of int8 and of bfloat16.
//
// The instructions that some processors have for these are written as assembly, since a target of
// Highway's for each would compile every other kernel again.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/word_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

template <class T>
struct WordTerms {
  using Sum = T;
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;

  /// A word may lie at any address.
  static HWY_INLINE V spread(const void* a) {
    T word;
    hwy::CopyBytes<sizeof word>(static_cast<const std::byte*>(a), &word);
    return hn::Set(D(), word);
  }
  template <class Term>
  static HWY_INLINE auto terms(V words) {
    return hn::BitCast(hn::Repartition<Term, D>(), words);
  }
};

struct Shorts : WordTerms<std::int32_t> {
  static HWY_INLINE V add(V a, V b, V sums) {
    const V pairs = hn::WidenMulPairwiseAdd(D(), terms<std::int16_t>(a), terms<std::int16_t>(b));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    // Left to itself, the compiler moves the sums from register to register.
    asm("vpaddd %1, %0, %0" : "+v"(sums.raw) : "v"(pairs.raw));
    return sums;
#else
    return hn::Add(sums, pairs);
#endif
  }
};

/// The high term goes first, as in the instruction. Each product is exact.
struct Halves : WordTerms<float> {
  static HWY_INLINE V high(V words) {
    const auto bits = terms<std::uint32_t>(words);
    return hn::BitCast(D(), hn::And(bits, hn::Set(hn::DFromV<decltype(bits)>(), 0xffff0000)));
  }
  static HWY_INLINE V low(V words) {
    return hn::BitCast(D(), hn::ShiftLeft<16>(terms<std::uint32_t>(words)));
  }
  static HWY_INLINE V add(V a, V b, V sums) {
    return hn::MulAdd(low(a), low(b), hn::MulAdd(high(a), high(b), sums));
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
struct ByteDots : WordTerms<std::int32_t> {
  static HWY_INLINE V add(V a, V b, V sums) {
    if constexpr (HWY_TARGET == HWY_AVX2) {
      asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.raw) : "x"(a.raw), "x"(b.raw));
    } else {
      asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    }
    return sums;
  }
};
#else
using ByteDots = Shorts;  // and never asked for
#endif

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
struct HalfDots : WordTerms<float> {
  static HWY_INLINE V add(V a, V b, V sums) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
};
#else
using HalfDots = Halves;
#endif

template <class Terms>
constexpr ProductKernels kernels_of = all_kernels<Terms>();

const ProductKernels& find_words(DType terms) {
  if (terms == int16) return kernels_of<Shorts>;
  if (terms != bfloat16) return kernels_of<ByteDots>;
  if (has_bfloat16_dots()) return kernels_of<HalfDots>;
  return kernels_of<Halves>;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const ProductKernels& word_kernels(DType terms) { return PLAIT_DISPATCH(find_words)(terms); }

}  // namespace plait::kernels
#endif
