#include "backend/cpu/epilogue_chain.h"

namespace plait::cpu {

int only_reader(const ir::Program& program, int value) {
  int reader = -1;
  int64_t reads = program.outputs[0].value == value ? 2 : 0;
  for (int id = value + 1; id < std::ssize(program.code); ++id) {
    const auto count = std::ranges::count(program.code[id].operands, value);
    reads += count;
    if (count > 0) reader = id;
  }
  return reads == 1 ? reader : -1;
}

bool has_strides(const Region& input, const Region& output, const Ints& strides) {
  const Region spread = input.view(ir::Broadcast{output.shape});
  for (size_t axis = 0; axis < output.rank(); ++axis) {
    if (output.shape[axis] != 1 && spread.strides[axis] != strides[axis]) return false;
  }
  return true;
}

}  // namespace plait::cpu
