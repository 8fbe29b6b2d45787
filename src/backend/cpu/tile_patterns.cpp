#include "backend/cpu/tile_patterns.h"

#include <algorithm>

#include "base/array.h"

namespace plait::cpu {
namespace {

class PatternMatcher {
 public:
  PatternMatcher(const kernels::Pattern& pattern, const ir::Program& program,
                 std::span<const Usage> usage)
      : pattern_(pattern), code_(program.code), usage_(usage) {
    binding_.fill(-1);
  }

  std::optional<Binding> match(int root) {
    const auto is_private = [&](int id) {
      if (std::ranges::find(binding_, id) != binding_.end()) return false;
      // Taking a difference again costs no more than reading it back.
      if (id == root || code_[id].is(Opcode::subtract)) return true;
      std::ptrdiff_t reads = 0;
      for (const int reader : inner_) reads += std::ranges::count(code_[reader].operands, id);
      return reads == usage_[id].reads;
    };
    if (!bind(0, root) || !std::ranges::all_of(inner_, is_private)) return {};
    return binding_;
  }

 private:
  bool bind(int at, int id) {
    const auto [operand, opcode, size] = pattern_.nodes[at];
    if (operand >= 0) {
      if (binding_[operand] < 0) binding_[operand] = id;
      return binding_[operand] == id &&
             (usage_[id].is_steady || (pattern_.steady >> operand & 1) == 0);
    }
    if (!code_[id].is(opcode)) return false;
    // A choice may be made by comparing numbers of another type.
    if (opcode == Opcode::where) {
      const int compared = code_[code_[id].operands[0]].operands[0];
      if (compared < 0 || code_[compared].dtype != code_[id].dtype) return false;
    }
    if (std::ranges::find(inner_, id) == inner_.end()) inner_.push_back(id);
    const Binding before = binding_;
    const size_t inner_before = inner_.size();
    if (bind_children(at, id, 0)) return true;
    binding_ = before;
    inner_.resize(inner_before);
    return (opcode == Opcode::add || opcode == Opcode::multiply) && bind_children(at, id, 1);
  }

  bool bind_children(int at, int id, int swap) {
    for (int side = 0; side < info(code_[id].opcode).operands; ++side) {
      if (!bind(pattern_.child(at, side), code_[id].operands[side ^ swap])) return false;
    }
    return true;
  }

  const kernels::Pattern& pattern_;
  std::span<const ir::Instruction> code_;
  std::span<const Usage> usage_;
  Binding binding_;
  detail::SmallVector<int, 16> inner_;
};

}  // namespace

std::optional<Binding> match_pattern(const kernels::Pattern& pattern, const ir::Program& program,
                                     std::span<const Usage> usage, int root) {
  if (!program.code[root].is(pattern.nodes[0].opcode)) return {};
  return PatternMatcher(pattern, program, usage).match(root);
}

}  // namespace plait::cpu
