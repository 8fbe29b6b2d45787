// Casts between float32 and the types that are only for storage.
#include <utility>

#include "base/storage_types.h"
#include "kernels/families.h"

namespace plait::kernels {
namespace {

template <DType dtype>
void decode(const Block* blocks, int64_t rows, int64_t columns) {
  static const auto values = [] {
    std::array<float, 256> table;
    for (size_t code = 0; code < table.size(); ++code)
      table[code] = decode_stored(dtype, static_cast<std::uint8_t>(code));
    return table;
  }();
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      element<float>(blocks[0], row, column) =
          values[element<std::uint8_t>(blocks[1], row, column)];
  }
}

template <DType dtype>
void encode(const Block* blocks, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      element<std::uint8_t>(blocks[0], row, column) =
          encode_stored(dtype, element<float>(blocks[1], row, column));
    }
  }
}

}  // namespace

BlockKernel storage_cast_kernel(DType from, DType to) {
  if (from != float32 && to != float32) return nullptr;
  const size_t index = static_cast<size_t>(from == float32 ? to : from) - all_dtypes.size();
  return [&]<size_t... I>(std::index_sequence<I...>) {
    return std::array{
        (from == float32 ? encode<storage_dtypes[I]> : decode<storage_dtypes[I]>)...}[index];
  }(std::make_index_sequence<storage_dtypes.size()>());
}

}  // namespace plait::kernels
