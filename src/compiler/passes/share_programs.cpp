#include <algorithm>
#include <map>

#include "compiler/passes/passes.h"

namespace plait::compiler {

void share_programs(ir::Graph& graph) {
  // By name and constants, in which nearly all programs that differ do so.
  std::multimap<std::string, ir::ProgramRef> known;
  for (ir::Node& node : graph.nodes) {
    auto* const tile = std::get_if<ir::Tile>(&node.op);
    ir::Summing* const summing = ir::summing(node.op);
    if (tile == nullptr && (summing == nullptr || !summing->epilogue)) continue;
    ir::ProgramRef& program = tile != nullptr ? tile->program : summing->epilogue;
    std::string key = program->name;
    for (const ir::Instruction& instruction : program->code)
      key.append(reinterpret_cast<const char*>(instruction.bits.data()), instruction.bits.size());
    const auto [first, end] = known.equal_range(key);
    const auto same =
        std::find_if(first, end, [&](const auto& entry) { return *entry.second == *program; });
    program = (same != end ? same : known.emplace(key, program))->second;
  }
}

}  // namespace plait::compiler
