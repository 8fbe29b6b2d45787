// Kernels for tile programs: elementwise chains, data movement, and reductions.
#include <algorithm>
#include <bit>

#include "backend/gpu/kernels/arithmetic.h"
#include "backend/gpu/kernels/program.h"
#include "kernels/blocks.h"

namespace plait::gpu {
namespace {

using Use = Source::Use;

void lower_elementwise(Lowering& lowering, const ir::Tile& tile, Regions inputs, Regions outputs) {
  Source source(lowering);
  const ProgramInputs operands(source, tile, inputs);
  const Sweep sweep(source, tile.domain, memory_order(outputs[0].strides), tile.maps.empty());
  Points points(source, tile.domain, {sweep.walk}, sweep.count);
  Evaluation evaluation(points, operands);
  // An output may be an input too, so every load comes before the first store.
  for (const ir::Program::Output& output : tile.program->outputs) evaluation.values(output.value);
  for (size_t i = 0; i < outputs.size(); ++i) {
    points.store({source, outputs[i], tile.domain, Use::write},
                 evaluation.values(tile.program->outputs[i].value));
  }
  source.end_kernel(fmt::format("elementwise, {} a thread", sweep.count), sweep.groups,
                    sweep.threads);
}

int64_t power_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

/// How threads share a reduction. A row is all that one result folds, and its `lanes` threads take
/// turns along it. Long rows that are too few to fill the device are cut into `shares`, and each
/// pass over them is then a kernel.
struct RowPlan {
  RowPlan(const Traits& traits, const ir::Tile& tile, const Region& lead) {
    Ints strides(tile.domain.size(), 0);
    std::ranges::copy(lead.strides, strides.end() - lead.rank());
    for (const int64_t axis : memory_order(strides)) {
      if (tile.domain[axis] == 1) continue;
      lanes_adjoin = detail::has_axis(tile.reduced, axis);
      (lanes_adjoin ? reduced : kept).push_back(axis);
    }
    rows = count_along(tile.domain, kept);
    length = count_along(tile.domain, reduced);
    count =
        lanes_adjoin && length % quad == 0 && length >= 32 * quad && tile.maps.empty() ? quad : 1;

    const int64_t turns = length / count;
    const int64_t crowd = traits.cores * int64_t{4} * group_threads;
    // Neighbouring threads must read at least a sector of memory together.
    const int64_t least_together = 8;
    const int64_t most_lanes =
        lanes_adjoin ? group_threads : group_threads / std::min(power_above(rows), least_together);
    lanes = std::min(power_above(lanes_adjoin ? turns : turns / 2), most_lanes);
    const int64_t least_lanes = !lanes_adjoin ? 1 : turns > 64 ? 32 : least_together;
    while (lanes > least_lanes && rows * lanes > crowd && (!lanes_adjoin || turns / lanes < 8))
      lanes /= 2;
    row_groups = ceil_div(rows, group_threads / lanes);

    const int64_t each = ceil_div(turns, lanes);
    if (each > 48)
      shares =
          std::clamp<int64_t>(4 * traits.cores / std::max<int64_t>(row_groups, 1), 1, each / 8);
    // One thread's sum is not pairwise, so it is kept short.
    shares = std::max(shares, ceil_div(each, 512));
  }

  int64_t rows_in_group() const { return group_threads / lanes; }
  /// From one lane's thread to the next one's.
  int64_t lane_distance() const { return lanes_adjoin ? 1 : rows_in_group(); }

  Ints kept;
  Ints reduced;
  int64_t rows = 1;
  int64_t length = 1;
  bool lanes_adjoin = false;
  int count = 1;
  int64_t lanes = 1;
  int64_t row_groups = 1;
  int64_t shares = 1;
};

/// One kernel of a reduction. A pass folds the reductions that need only those of earlier passes.
class RowKernel {
 public:
  RowKernel(Lowering& lowering, const ir::Tile& tile, const RowPlan& plan, Regions inputs,
            int64_t shares)
      : source_(lowering),
        tile_(tile),
        plan_(plan),
        inputs_(source_, tile, inputs),
        shares_(shares) {
    source_.line("const uindex lane = THREAD / {} % {};", plan.lane_distance(), plan.lanes);
    source_.line("const uindex share = GROUP % {};", source_.number(shares));
    source_.line("const uindex row = (uindex)GROUP / {} * {} + THREAD {};", source_.number(shares),
                 plan.rows_in_group(),
                 plan.lanes_adjoin ? fmt::format("/ {}", plan.lanes)
                                   : fmt::format("% {}", plan.rows_in_group()));
  }

  void fold_pass(std::span<const int> ids) {
    for (const int id : ids) start(id);
    along_row([&](Points& points, Evaluation& evaluation) {
      for (const int id : ids) {
        for (int point = 0; point < points.count(); ++point)
          fold(id, evaluation.value(code(id).operands[0], point), points.is_inside(point));
      }
    });
    for (const int id : ids) finish(id);
  }

  /// `partials` has a row for each row, and a column for each share.
  void store_share(int id, const Region& partials) {
    source_.line("if (lane == 0 && row < {}) {}[row * {} + share] = sum{};",
                 source_.number(plan_.rows), source_.pointer(partials, Use::write),
                 source_.number(plan_.shares), id);
  }
  void fold_shares(int id, const Region& partials) {
    start(id);
    source_.line(
        "for (uindex i = lane; i < {0} && row < {1}; i += {2}) {{\n"
        "const {3} part = {4}[row * {0} + i];",
        source_.number(plan_.shares), source_.number(plan_.rows), plan_.lanes,
        value_type(code(id).dtype), source_.pointer(partials, Use::read));
    fold(id, "part", "true");
    source_.line("}}");
    finish(id);
  }

  void store(Regions outputs) {
    const auto store_each = [&](bool reduced, Points& points, Evaluation& evaluation) {
      for (size_t i = 0; i < outputs.size(); ++i) {
        const ir::Program::Output& output = tile_.program->outputs[i];
        if (output.reduced != reduced) continue;
        points.store({source_, outputs[i], tile_.domain, Use::write_apart},
                     evaluation.values(output.value), reduced ? "(lane + share == 0)" : "true");
      }
    };
    if (!std::ranges::all_of(tile_.program->outputs, &ir::Program::Output::reduced))
      along_row(
          [&](Points& points, Evaluation& evaluation) { store_each(false, points, evaluation); });
    Points points(source_, tile_.domain, {row_walk()}, 1);
    Evaluation evaluation = evaluation_at(points);
    store_each(true, points, evaluation);
  }

  void end() {
    source_.end_kernel(fmt::format("rows of {} on {} lanes{}", plan_.length, plan_.lanes,
                                   shares_ > 1 ? fmt::format(" in {} shares", shares_) : ""),
                       plan_.row_groups * shares_);
  }

 private:
  const ir::Instruction& code(int id) const { return tile_.program->code[id]; }
  Walk row_walk() const { return {"row", plan_.kept, plan_.rows % plan_.rows_in_group() != 0}; }

  Evaluation evaluation_at(Points& points) const {
    Evaluation evaluation(points, inputs_);
    for (const int id : finished_) evaluation.give(id, fmt::format("result{}", id));
    return evaluation;
  }

  template <class Body>
  void along_row(Body body) {
    const int64_t stride = shares_ * plan_.lanes * plan_.count;
    const int64_t turns = ceil_div(plan_.length, stride);
    const bool is_fixed = source_.lowering().target().fixes_sizes;
    source_.line("#pragma unroll {}", !is_fixed ? 1 : turns <= 16 ? 16 : 8);
    source_.line("for (index turn = 0; turn < {}; ++turn) {{", source_.number(turns));
    source_.line("const uindex at = turn * {} + (share * {} + lane) * {};", source_.number(stride),
                 plan_.lanes, plan_.count);
    Points points(source_, tile_.domain,
                  {row_walk(), {"at", plan_.reduced, plan_.length % stride != 0}}, plan_.count);
    Evaluation evaluation = evaluation_at(points);
    body(points, evaluation);
    source_.line("}}");
  }

  void start(int id) {
    const auto [opcode, dtype] = std::pair(code(id).opcode, code(id).dtype);
    const Scalar nothing = opcode == Opcode::maximum   ? lowest_value(dtype)
                           : opcode == Opcode::minimum ? highest_value(dtype)
                                                       : Scalar(opcode == Opcode::multiply ? 1 : 0);
    source_.line("{} sum{} = {};", value_type(dtype), id, constant_text(dtype, nothing));
  }

  void fold(int id, const std::string& value, const std::string& condition) {
    const std::string sum = fmt::format("sum{}", id);
    source_.line("{0} = {1} ? {2} : {0};", sum, condition,
                 opcode_text(source_, code(id).opcode, code(id).dtype, sum, value));
  }

  /// Leaves the whole row's result with each of its lanes.
  void finish(int id) {
    const DType dtype = code(id).dtype;
    const char* const type = value_type(dtype);
    const int64_t end = plan_.lanes * plan_.lane_distance();
    int64_t distance = plan_.lane_distance();
    for (; distance < std::min<int64_t>(end, source_.lowering().traits().warp); distance *= 2) {
      source_.line("{{ const {} other = SHUFFLE(sum{}, {});", type, id, distance);
      fold(id, "other", "true");
      source_.line("}}");
    }
    for (int64_t ways = 1; distance < end; distance *= ways) {
      ways = std::min<int64_t>(end / distance, 16);
      const std::string shared = fmt::format("exchanged_{}", type);
      source_.line("{};", exchanges_.insert(shared).second
                              ? fmt::format("SHARED {} {}[THREADS]", type, shared)
                              : "BARRIER");
      source_.line("{}[THREAD] = sum{};\nBARRIER;", shared, id);
      const std::string first = fmt::format("THREAD - THREAD / {0} % {1} * {0}", distance, ways);
      source_.line("sum{} = {}[{}];", id, shared, first);
      source_.line("for (int i = 1; i < {}; ++i) {{ const {} other = {}[{} + i * {}];", ways, type,
                   shared, first, distance);
      fold(id, "other", "true");
      source_.line("}}");
    }
    source_.line("const {} result{} = {};", type, id,
                 rounded(source_, dtype, fmt::format("sum{}", id)));
    finished_.push_back(id);
  }

  Source source_;
  const ir::Tile& tile_;
  const RowPlan& plan_;
  ProgramInputs inputs_;
  int64_t shares_;
  std::vector<int> finished_;
  std::set<std::string> exchanges_;
};

/// The reductions of each pass.
std::vector<std::vector<int>> passes_of(const ir::Program& program) {
  std::vector<std::vector<int>> passes;
  std::vector<size_t> passes_before;
  for (const ir::Instruction& instruction : program.code) {
    size_t before = 0;
    for (const int operand : instruction.operands)
      before = std::max(before, operand >= 0 ? passes_before[operand] : 0);
    if (instruction.kind == ir::Instruction::Kind::reduce) {
      passes.resize(std::max(passes.size(), ++before));
      passes[before - 1].push_back(static_cast<int>(passes_before.size()));
    }
    passes_before.push_back(before);
  }
  return passes;
}

void lower_reduction(Lowering& lowering, const ir::Tile& tile, Regions inputs, Regions outputs) {
  const Region* lead = &outputs[0];
  const auto extent = [](const Region& region) {
    return byte_range(region).end - byte_range(region).begin;
  };
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!tile.program->gathers_from(i) && extent(inputs[i]) > extent(*lead)) lead = &inputs[i];
  }
  const RowPlan plan(lowering.traits(), tile, *lead);
  const std::vector<std::vector<int>> passes = passes_of(*tile.program);
  if (plan.shares == 1) {
    RowKernel kernel(lowering, tile, plan, inputs, 1);
    for (const std::vector<int>& pass : passes) kernel.fold_pass(pass);
    kernel.store(outputs);
    return kernel.end();
  }
  std::vector<std::pair<int, Region>> partials;
  for (size_t pass = 0; pass <= passes.size(); ++pass) {
    const bool is_last = pass == passes.size();
    const bool only_folds =
        is_last && std::ranges::all_of(tile.program->outputs, &ir::Program::Output::reduced);
    RowKernel kernel(lowering, tile, plan, inputs, only_folds ? 1 : plan.shares);
    for (const auto& [id, region] : partials) kernel.fold_shares(id, region);
    if (is_last) {
      kernel.store(outputs);
    } else {
      kernel.fold_pass(passes[pass]);
      for (const int id : passes[pass]) {
        const DType dtype = tile.program->code[id].dtype;
        const DType held = is_floating(dtype) ? kernels::register_type(dtype) : dtype;
        partials.emplace_back(id, lowering.temporary(dense_layout(held, {plan.rows, plan.shares})));
        kernel.store_share(id, partials.back().second);
      }
    }
    kernel.end();
  }
}

}  // namespace

void lower_tile(Lowering& lowering, const ir::Tile& tile, Regions inputs, Regions outputs) {
  const bool reduces = tile.reduced != 0 || tile.program->has(ir::Instruction::Kind::reduce);
  (reduces ? lower_reduction : lower_elementwise)(lowering, tile, inputs, outputs);
}

}  // namespace plait::gpu
