// Kernels that read strings. Their order is that of their bytes, which for UTF-8 is by code point.
#include "base/text.h"

#include <functional>

#include "kernels/families.h"

namespace plait::kernels {
namespace {

template <class Compare>
void compare_texts(const Block* blocks, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      (&element<bool>(blocks[0], row, 0))[column] =
          Compare()(element<Text>(blocks[1], row, column), element<Text>(blocks[2], row, column));
    }
  }
}

template <DType dtype>
void parse_texts(const Block* blocks, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      write_element(dtype, &element<std::byte>(blocks[0], row, 0) + column * itemsize(dtype),
                    parse_number(element<Text>(blocks[1], row, column).view(), dtype));
    }
  }
}

}  // namespace

BlockKernel text_kernel(Opcode opcode, DType dtype) {
  switch (dtype == string ? opcode : Opcode::where) {
    case Opcode::equal: return compare_texts<std::equal_to<>>;
    case Opcode::not_equal: return compare_texts<std::not_equal_to<>>;
    case Opcode::less: return compare_texts<std::less<>>;
    case Opcode::less_equal: return compare_texts<std::less_equal<>>;
    default: return nullptr;
  }
}

BlockKernel parse_kernel(DType to) {
  return [&]<size_t... I>(std::index_sequence<I...>) {
    return std::array<BlockKernel, all_dtypes.size()>{
        parse_texts<all_dtypes[I]>...}[static_cast<size_t>(to)];
  }(std::make_index_sequence<static_cast<size_t>(string)>());
}

}  // namespace plait::kernels
