// Every block type is runs of 16 small integers, each run with a scale and an offset. The types
// differ only in where they keep those bits.
#include "io/gguf_types.h"

#include <hwy/base.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"

namespace plait::io {
namespace {

constexpr int run_length = 16;
using Packed = const std::uint8_t*;

float half_at(Packed bytes) {
  hwy::float16_t value;
  hwy::CopyBytes<sizeof value>(bytes, &value);
  return hwy::F32FromF16(value);
}

/// Fields of `bits` bits, in groups of `width` bytes. A group holds its first `width` fields in the
/// bytes' lowest bits, the next `width` just above those, and so on.
template <int bits, int width>
class Fields {
 public:
  /// From the field `first` to the end of its layer.
  Fields(Packed bytes, int first)
      : bytes_(bytes + first / (width * layers) * width + first % width),
        shift_(first / width % layers * bits) {}
  int operator[](int index) const { return bytes_[index] >> shift_ & ((1 << bits) - 1); }

 private:
  static constexpr int layers = 8 / bits;
  Packed bytes_;
  int shift_;
};

template <class Integer>
void scale_run(float* __restrict run, float scale, float offset, Integer integer) {
  for (int i = 0; i < run_length; ++i) run[i] = scale * static_cast<float>(integer(i)) + offset;
}

// Each of these decodes the run that starts at element `first` of a block.

/// Q4_1, Q5_0 and Q5_1: a scale, perhaps a minimum, perhaps the fifth bits, and nibbles.
template <int bits, bool has_minimum>
void small_block_run(Packed block, int first, float* run) {
  const Packed rest = block + (has_minimum ? 4 : 2);
  std::uint16_t fifth_bits = 0;
  if (bits == 5) std::memcpy(&fifth_bits, rest + first / 8, sizeof fifth_bits);
  const Fields<4, 16> low(rest + (bits == 5 ? 4 : 0), first);
  constexpr int zero = has_minimum ? 0 : 1 << (bits - 1);
  scale_run(run, half_at(block), has_minimum ? half_at(block + 2) : 0,
            [&](int i) { return (low[i] | (fifth_bits >> i & 1) << 4) - zero; });
}

void q2_k_run(Packed block, int first, float* run) {
  const int factors = block[first / run_length];
  const Fields<2, 32> integers(block + 16, first);
  scale_run(run, half_at(block + 80) * (factors & 15), -half_at(block + 82) * (factors >> 4),
            [&](int i) { return integers[i]; });
}

void q3_k_run(Packed block, int first, float* run) {
  const int index = first / run_length;
  const int factor = Fields<4, 8>(block + 96, index)[0] | Fields<2, 4>(block + 104, index)[0] << 4;
  const Fields<1, 32> high(block, first);
  const Fields<2, 32> low(block + 32, first);
  scale_run(run, half_at(block + 108) * (factor - 32), 0,
            [&](int i) { return (low[i] | high[i] << 2) - 4; });
}

/// Q4_K and Q5_K: two runs share a factor of six bits for the scale, and one for the minimum.
template <int bits>
void q4_or_q5_k_run(Packed block, int first, float* run) {
  const int pair = first / (2 * run_length);
  const Packed column = block + 4 + pair % 4;
  const auto factor = [&](int which) {
    const int own = column[4 * which];
    return pair < 4 ? own & 63 : (column[8] >> 4 * which & 15) | own >> 6 << 4;
  };
  const Fields<1, 32> high(block + 16, first);
  const Fields<4, 32> low(block + (bits == 5 ? 48 : 16), first);
  scale_run(run, half_at(block) * factor(0), -half_at(block + 2) * factor(1),
            [&](int i) { return low[i] | (bits == 5 ? high[i] << 4 : 0); });
}

void q6_k_run(Packed block, int first, float* run) {
  const auto factor = static_cast<std::int8_t>(block[192 + first / run_length]);
  const Fields<4, 64> low(block, first);
  const Fields<2, 32> high(block + 128, first);
  scale_run(run, half_at(block + 208) * factor, 0,
            [&](int i) { return (low[i] | high[i] << 4) - 32; });
}

template <int elements, int bytes, auto decode_run>
constexpr GgufType block_type(std::uint32_t code, std::string_view name) {
  const auto decode = [](Packed blocks, int64_t count, float* result) {
    for (int64_t block = 0; block < count; ++block, blocks += bytes, result += elements) {
      for (int first = 0; first < elements; first += run_length)
        decode_run(blocks, first, result + first);
    }
  };
  return {code, name, float32, elements, bytes, decode};
}

/// Q4_0 and Q8_0: a scale and 32 codes. Plait keeps neighbouring codes in one byte.
template <int bits>
constexpr GgufType coded_type(std::uint32_t code, std::string_view name) {
  constexpr int bytes = 32 * bits / 8;
  const auto split = [](Packed blocks, int64_t count, std::uint8_t* codes, float* scales) {
    for (int64_t block = 0; block < count; ++block, blocks += 2 + bytes, codes += bytes) {
      scales[block] = half_at(blocks);
      if constexpr (bits == 8) {
        std::memcpy(codes, blocks + 2, bytes);
      } else {
        for (int i = 0; i < bytes / 2; ++i) {
          const int even = blocks[2 + 2 * i];
          const int odd = blocks[3 + 2 * i];
          codes[i] = (even & 15) | (odd & 15) << 4;
          codes[bytes / 2 + i] = even >> 4 | (odd & 0xf0);
        }
      }
    }
  };
  return {code, name, float32, 32, 2 + bytes, nullptr, split};
}

constexpr auto gguf_types = std::to_array<GgufType>({
    {0, "F32", float32},
    {1, "F16", float16},
    {24, "I8", int8},
    {25, "I16", int16},
    {26, "I32", int32},
    {27, "I64", int64},
    {28, "F64", float64},
    {30, "BF16", bfloat16},
    coded_type<4>(2, "Q4_0"),
    block_type<32, 20, small_block_run<4, true>>(3, "Q4_1"),
    block_type<32, 22, small_block_run<5, false>>(6, "Q5_0"),
    block_type<32, 24, small_block_run<5, true>>(7, "Q5_1"),
    coded_type<8>(8, "Q8_0"),
    block_type<256, 84, q2_k_run>(10, "Q2_K"),
    block_type<256, 110, q3_k_run>(11, "Q3_K"),
    block_type<256, 144, q4_or_q5_k_run<4>>(12, "Q4_K"),
    block_type<256, 176, q4_or_q5_k_run<5>>(13, "Q5_K"),
    block_type<256, 210, q6_k_run>(14, "Q6_K"),
});

using CodeName = std::pair<std::uint32_t, std::string_view>;
constexpr auto unread_gguf_types = std::to_array<CodeName>({{9, "Q8_1"},
                                                            {15, "Q8_K"},
                                                            {16, "IQ2_XXS"},
                                                            {17, "IQ2_XS"},
                                                            {18, "IQ3_XXS"},
                                                            {19, "IQ1_S"},
                                                            {20, "IQ4_NL"},
                                                            {21, "IQ3_S"},
                                                            {22, "IQ2_S"},
                                                            {23, "IQ4_XS"},
                                                            {29, "IQ1_M"},
                                                            {34, "TQ1_0"},
                                                            {35, "TQ2_0"},
                                                            {39, "MXFP4"},
                                                            {40, "NVFP4"},
                                                            {41, "Q1_0"}});

}  // namespace

const GgufType& gguf_type(std::uint32_t code) {
  const auto type = std::ranges::find(gguf_types, code, &GgufType::code);
  if (type != gguf_types.end()) return *type;
  const auto unread = std::ranges::find(unread_gguf_types, code, &CodeName::first);
  fail(ErrorKind::type, "it has the type {}, which Plait does not read",
       unread != unread_gguf_types.end() ? std::string(unread->second) : std::to_string(code));
}

}  // namespace plait::io
