// Philox4x32-10, the counter-based generator of Salmon and others (2011).
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/random.cpp"
#include <hwy/foreach_target.h>

#include "kernels/block_loop-inl.h"
#include "kernels/families.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

using std::uint64_t;

/// Each 32-bit word stands in the low half of a lane, whose high half is ignored.
struct Philox {
  /// The counter is the position and then the stream. The result is the first two words.
  template <class D, class V>
  static HWY_INLINE V vector(D d, V key, V stream, V position) {
    const hn::Repartition<std::uint32_t, D> words;
    const auto times = [&](V word, std::uint32_t factor) HWY_ATTR {
      return hn::MulEven(hn::BitCast(words, word), hn::Set(words, factor));
    };
    V counter[] = {position, hn::ShiftRight<32>(position), stream, hn::ShiftRight<32>(stream)};
    V keys[] = {key, hn::ShiftRight<32>(key)};
    HWY_UNROLL(10)
    for (int round = 0; round < 10; ++round) {
      const V first = times(counter[0], 0xd2511f53);
      const V second = times(counter[2], 0xcd9e8d57);
      counter[0] = hn::Xor3(hn::ShiftRight<32>(second), counter[1], keys[0]);
      counter[1] = second;
      counter[2] = hn::Xor3(hn::ShiftRight<32>(first), counter[3], keys[1]);
      counter[3] = first;
      keys[0] = hn::Add(keys[0], hn::Set(d, 0x9e3779b9));
      keys[1] = hn::Add(keys[1], hn::Set(d, 0xbb67ae85));
    }
    return hn::OrAnd(hn::ShiftLeft<32>(counter[1]), counter[0], hn::Set(d, UINT32_MAX));
  }
};

BlockKernel find_random() { return map_vectors<Philox, uint64_t, uint64_t, uint64_t, uint64_t>; }

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

BlockKernel random_kernel(Opcode opcode, DType dtype) {
  return opcode == Opcode::random_bits && dtype == uint64 ? PLAIT_DISPATCH(find_random)() : nullptr;
}

}  // namespace plait::kernels
#endif
