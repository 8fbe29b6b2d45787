// Loops whose steps must come in order, and so gain nothing from vectors.
#include <complex>
#include <functional>

#include "kernels/lines.h"

namespace plait::kernels {
namespace {

using std::uint64_t;

/// Several rows at once, so that one's next step need not wait for its last.
template <class T, class Wide, class Combine, int Rows>
void accumulate_rows(Block result, Block source, int64_t row, int64_t columns) {
  std::array<Wide, Rows> running;
#pragma GCC unroll 4
  for (int r = 0; r < Rows; ++r)
    running[r] = element<T>(result, row + r, 0) = element<T>(source, row + r, 0);
  for (int64_t column = 1; column < columns; ++column) {
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) {
      running[r] = Combine()(running[r], Wide(element<T>(source, row + r, column)));
      element<T>(result, row + r, column) = T(running[r]);
    }
  }
}

template <class T, class Wide, class Combine>
void accumulate(const Block* blocks, int64_t rows, int64_t columns) {
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4)
    accumulate_rows<T, Wide, Combine, 4>(blocks[0], blocks[1], row, columns);
  for (; row < rows; ++row)
    accumulate_rows<T, Wide, Combine, 1>(blocks[0], blocks[1], row, columns);
}

template <class Combine>
BlockKernel accumulate_for(DType dtype) {
  switch (dtype) {
    case float32: return accumulate<float, double, Combine>;
    case float64: return accumulate<double, double, Combine>;
    case complex64: return accumulate<std::complex<float>, std::complex<double>, Combine>;
    case complex128: return accumulate<std::complex<double>, std::complex<double>, Combine>;
    default: return accumulate<uint64_t, uint64_t, Combine>;
  }
}

template <class T, auto combine>
void scatter(std::byte* target, const int64_t* offsets, const std::byte* updates, int64_t stride,
             int64_t count) {
  for (int64_t i = 0; i < count; ++i, updates += stride) {
    T& place = *reinterpret_cast<T*>(target + offsets[i]);
    place = combine(place, *reinterpret_cast<const T*>(updates));
  }
}

ScatterKernel overwrite_kernel(int64_t width) {
  constexpr auto second = [](auto /*old*/, auto update) { return update; };
  switch (width) {
    case 1: return scatter<std::uint8_t, second>;
    case 2: return scatter<std::uint16_t, second>;
    case 4: return scatter<std::uint32_t, second>;
    case 8: return scatter<uint64_t, second>;
    default: return scatter<std::complex<double>, second>;
  }
}

/// `Wrapping` is T, but unsigned for integers.
template <class T, class Wrapping = T>
ScatterKernel combine_kernel(Opcode opcode) {
  if constexpr (!Complex<T>) {
    constexpr auto greatest = [](T a, T b) { return a > b || a != a ? a : b; };
    constexpr auto least = [](T a, T b) { return a < b || a != a ? a : b; };
    if (opcode == Opcode::maximum) return scatter<T, greatest>;
    if (opcode == Opcode::minimum) return scatter<T, least>;
  }
  return opcode == Opcode::add ? scatter<Wrapping, std::plus<>{}>
                               : scatter<Wrapping, std::multiplies<>{}>;
}

}  // namespace

BlockKernel accumulate_kernel(Opcode opcode, DType dtype) {
  return opcode == Opcode::add ? accumulate_for<std::plus<>>(dtype)
                               : accumulate_for<std::multiplies<>>(dtype);
}

ScatterKernel scatter_kernel(DType dtype, std::optional<Opcode> combines) {
  if (!combines) return overwrite_kernel(itemsize(dtype));
  switch (dtype) {
    case int32: return combine_kernel<std::int32_t, std::uint32_t>(*combines);
    case int64: return combine_kernel<int64_t, uint64_t>(*combines);
    case uint64: return combine_kernel<uint64_t>(*combines);
    case float32: return combine_kernel<float>(*combines);
    case float64: return combine_kernel<double>(*combines);
    case complex64: return combine_kernel<std::complex<float>>(*combines);
    default: return combine_kernel<std::complex<double>>(*combines);
  }
}

}  // namespace plait::kernels
