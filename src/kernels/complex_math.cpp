#include "kernels/complex_math.h"

#include <complex>
#include <cstring>
#include <numbers>

#include "kernels/families.h"

namespace plait::kernels {
namespace {

using Wide = std::complex<double>;

Wide complex_expm1(Wide z) {
  if (!(std::abs(z.real()) < 1 && std::isfinite(z.imag()))) return std::exp(z) - 1.0;
  const double half_sine = std::sin(z.imag() / 2);
  return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine + 0.0,
          std::exp(z.real()) * std::sin(z.imag())};
}

Wide complex_log1p(Wide z) {
  if (!(std::norm(z) < 0.25)) return std::log(z + 1.0);
  return {std::log1p(z.real() * (2 + z.real()) + z.imag() * z.imag()) / 2,
          std::atan2(z.imag(), 1 + z.real())};
}

/// Small whole powers are products, which are exact where a logarithm is not.
Wide complex_power(Wide base, Wide exponent) {
  const double count = std::abs(exponent.real());
  if (exponent.imag() != 0 || !(count <= 100) || count != std::floor(count)) {
    return base == 0.0 && exponent.real() > 0 ? 0 : std::exp(exponent * std::log(base));
  }
  Wide result = 1;
  for (auto rest = static_cast<int>(count); rest != 0; rest /= 2, base *= base) {
    if (rest % 2 != 0) result *= base;
  }
  return exponent.real() < 0 ? 1.0 / result : result;
}

Wide evaluate(Opcode opcode, Wide a, Wide b) {
  using enum Opcode;
  switch (opcode) {
    case sqrt: return std::sqrt(a);
    case exp: return std::exp(a);
    case expm1: return complex_expm1(a);
    case log: return std::log(a);
    case log1p: return complex_log1p(a);
    case log2: return std::log(a) * std::numbers::log2e;
    case log10: return std::log(a) * std::numbers::log10e;
    case sin: return std::sin(a);
    case cos: return std::cos(a);
    case tan: return std::tan(a);
    case asin: return std::asin(a);
    case acos: return std::acos(a);
    case atan: return std::atan(a);
    case sinh: return std::sinh(a);
    case cosh: return std::cosh(a);
    case tanh: return std::tanh(a);
    case asinh: return std::asinh(a);
    case acosh: return std::acosh(a);
    case atanh: return std::atanh(a);
    default: return complex_power(a, b);
  }
}

template <Opcode opcode, class T>
void map_function(const Block* blocks, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    T* const results = &element<T>(blocks[0], row, 0);
    for (int64_t column = 0; column < columns; ++column) {
      results[column] = T(evaluate(opcode, element<T>(blocks[1], row, column),
                                   element<T>(blocks[info(opcode).operands], row, column)));
    }
  }
}

template <Opcode opcode>
BlockKernel kernel_of(DType dtype) {
  if constexpr (is_among(complex64, info(opcode).accepts) && info(opcode).cost > 3) {
    return dtype == complex64 ? map_function<opcode, std::complex<float>>
                              : map_function<opcode, Wide>;
  }
  return nullptr;
}

template <class T>
void multiply_rows(const Block* blocks, int64_t rows, int64_t columns) {
  const BlockKernel multiply = elementwise_kernel(Opcode::multiply, dtype_of<T>);
  const Block result{blocks[0].data, 0, sizeof(T)};
  Block row{blocks[1].data, 0, sizeof(T)};
  std::memmove(result.data, row.data, columns * sizeof(T));
  while (--rows > 0) {
    row.data += blocks[1].row_stride;
    multiply(std::array{result, result, row}.data(), 1, columns);
  }
}

/// A long row is first folded as the rows of a narrow block.
template <class T>
void multiply_columns(const Block* blocks, int64_t rows, int64_t columns) {
  constexpr int64_t width = 32;
  const int64_t whole = columns >= 2 * width ? columns / width : 0;
  std::array<T, width> partial;
  for (int64_t row = 0; row < rows; ++row) {
    T* const line = &element<T>(blocks[1], row, 0);
    T product = 1;
    if (whole > 0) {
      const Block narrow[] = {{reinterpret_cast<std::byte*>(partial.data()), 0, sizeof(T)},
                              {reinterpret_cast<std::byte*>(line), sizeof partial, sizeof(T)}};
      multiply_rows<T>(narrow, whole, width);
      for (const T& factor : partial) product *= factor;
    }
    for (int64_t i = whole * width; i < columns; ++i) product *= line[i];
    element<T>(blocks[0], row, 0) = product;
  }
}

}  // namespace

BlockKernel complex_function_kernel(Opcode opcode, DType dtype) {
#define PLAIT_ENTRY(name, ...) kernel_of<Opcode::name>,
  constexpr BlockKernel (*finders[])(DType) = {PLAIT_OPCODES(PLAIT_ENTRY)};
  return finders[static_cast<size_t>(opcode)](dtype);
}

BlockKernel complex_product_kernel(DType dtype, bool fold_columns) {
  using Single = std::complex<float>;
  if (dtype == complex64) return fold_columns ? multiply_columns<Single> : multiply_rows<Single>;
  return fold_columns ? multiply_columns<Wide> : multiply_rows<Wide>;
}

}  // namespace plait::kernels
