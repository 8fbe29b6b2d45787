// The table of elementwise kernels, by opcode and type.
#include "kernels/families.h"

namespace plait::kernels {

BlockKernel elementwise_kernel(Opcode opcode, DType dtype) {
  static const auto table = [] {
    std::array<std::array<BlockKernel, dtype_count>, opcode_table.size()> kernels{};
    for (size_t row = 0; row < kernels.size(); ++row) {
      for (const DType type : all_dtypes) {
        BlockKernel& kernel = kernels[row][static_cast<size_t>(type)];
        for (const auto family : {arithmetic_kernel, division_kernel, function_kernel,
                                  complex_kernel, text_kernel, random_kernel}) {
          if (kernel == nullptr && is_among(type, opcode_table[row].accepts))
            kernel = family(static_cast<Opcode>(row), type);
        }
      }
    }
    return kernels;
  }();
  return table[static_cast<size_t>(opcode)][static_cast<size_t>(dtype)];
}

}  // namespace plait::kernels
