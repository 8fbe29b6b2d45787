#include "backend/gpu/kernels/program.h"

#include <algorithm>

#include "backend/cpu/axis_table.h"
#include "backend/gpu/kernels/arithmetic.h"
#include "ir/builder.h"

namespace plait::gpu {
namespace {

using InstructionKind = ir::Instruction::Kind;

template <class Number>
std::string table_pointer(Source& source, DType dtype, const std::vector<Number>& numbers) {
  const Array array = allocate(dtype, {numbers.size()});
  for (size_t i = 0; i < numbers.size(); ++i)
    write_element(dtype, array.data + i * itemsize(dtype), numbers[i]);
  return source.pointer(source.lowering().table(array), Source::Use::read_all);
}

}  // namespace

ProgramInputs::ProgramInputs(Source& source, ir::Tile tile, Regions inputs, size_t first)
    : tile_(std::move(tile)), inputs_(inputs.size()) {
  for (const ir::Instruction& instruction : tile_.program->code) {
    if (!instruction.reads_input() || instruction.input < static_cast<int>(first)) continue;
    Input& input = inputs_[instruction.input];
    if (!input.access.pointer.empty()) continue;
    const Region& given = inputs[instruction.input];
    const Region region = source.lowering().resident(given);
    const bool gathers = instruction.kind == InstructionKind::gather;
    const bool is_weight = source.lowering().is_on_host(given) && !gathers;
    Shape domain = tile_.domain;
    if (gathers) domain.push_back(input.gathered_size = region.shape.back());
    input.access = {source, region, domain, is_weight ? Source::Use::read_all : Source::Use::read};
    if (gathers) input.gathered_stride = input.access.strides.back();
    input.access.strides.resize(tile_.domain.size());
    input.is_empty = is_empty(region);
    if (!input.is_empty) add_maps(source, instruction.input, instruction.dtype, input);
  }
}

void ProgramInputs::add_maps(Source& source, int index, DType dtype, Input& input) const {
  for (size_t axis = 0; axis < tile_.domain.size(); ++axis) {
    std::optional<cpu::AxisTable> table;
    for (const ir::AxisMap& map : tile_.maps) {
      if (map.input == index && map.axis == axis && input.access.strides[axis] != 0)
        table = table ? cpu::compose(*table, cpu::tabulate(map)) : cpu::tabulate(map);
    }
    if (!table) continue;
    const int64_t stride = std::exchange(input.access.strides[axis], 0);
    for (int64_t& position : table->positions) position *= stride;
    input.maps.push_back({axis, table->taps, table_pointer(source, int64, table->positions),
                          table->taps > 1 ? table_pointer(source, dtype, table->weights) : ""});
  }
}

std::string ProgramInputs::read(Points& points, const ir::Instruction& instruction, int point,
                                const std::string& index) const {
  Source& source = points.source();
  const Input& input = inputs_[instruction.input];
  const DType own = input.access.dtype;
  const char* const type = value_type(instruction.dtype);
  // A constant pad of an empty axis reads it, and then masks all that it read.
  if (input.is_empty) return points.let(type, "0");
  if (input.maps.empty() && index.empty())
    return points.let(type,
                      cast_text(source, own, instruction.dtype, points.load(input.access, point)));

  const std::string is_inside = points.is_inside(point);
  std::string further = "0";
  if (!index.empty()) {
    const std::string size = source.number(input.gathered_size);
    further =
        fmt::format("{} * {}", points.let("index", checked_index(source, index, size, is_inside)),
                    source.number(input.gathered_stride));
  }
  std::string loops;
  std::string weights;
  for (const auto& [axis, taps, offsets, weight] : input.maps) {
    std::string entry = points.coordinate(axis, point);
    if (taps > 1) {
      loops +=
          fmt::format("for (index tap{0} = 0; tap{0} < {1}; ++tap{0}) ", axis, source.number(taps));
      entry += fmt::format(" + tap{} * {}", axis, source.number(tile_.domain[axis]));
      weights += fmt::format("{}[{}] * ", weight, entry);
    }
    further += fmt::format(" + (index){}[{}]", offsets, entry);
  }
  const std::string element = loaded(source, own, points.element(input.access, point, further));
  std::string name = source.fresh_name();
  source.line("{0} {1} = 0;\nif ({2}) {3}{1} {4} {5}({0}){6};", type, name, is_inside, loops,
              loops.empty() ? "=" : "+=", weights, element);
  return name;
}

Evaluation::Evaluation(Points& points, const ProgramInputs& inputs)
    : points_(points), inputs_(inputs), code_(inputs.tile().program->code), values_(code_.size()) {}

void Evaluation::give(int id, const std::string& value) { values_[id].fill(value); }

void Evaluation::give_first_input(std::span<const std::string> values) {
  for (size_t id = 0; id < code_.size(); ++id) {
    if (code_[id].reads_input() && code_[id].input == 0)
      std::ranges::copy(values, values_[id].begin());
  }
}

const std::string& Evaluation::value(int id, int point) {
  std::string& name = values_[id][point];
  if (name.empty()) name = compute(code_[id], point);
  return name;
}

std::vector<std::string> Evaluation::values(int id) {
  std::vector<std::string> all;
  for (int point = 0; point < points_.count(); ++point) all.push_back(value(id, point));
  return all;
}

std::string Evaluation::compute(const ir::Instruction& instruction, int point) {
  Source& source = points_.source();
  const DType dtype = instruction.dtype;
  std::array<std::string, 3> operands;
  DType last = dtype;
  for (size_t i = 0; i < operands.size() && instruction.operands[i] >= 0; ++i) {
    operands[i] = value(instruction.operands[i], point);
    last = code_[instruction.operands[i]].dtype;
  }
  const auto& [a, b, c] = operands;
  const auto let = [&](const std::string& text) { return points_.let(value_type(dtype), text); };
  if (instruction.reads_input()) return inputs_.read(points_, instruction, point, a);
  if (instruction.is(Opcode::wrap_index))
    return let(checked_index(source, a, b, points_.is_inside(point)));
  const ir::Tile& tile = inputs_.tile();
  switch (instruction.kind) {
    case InstructionKind::constant:
      return let(constant_text(dtype, read_element(dtype, instruction.bits.data())));
    case InstructionKind::position: return let(points_.coordinate(instruction.input, point));
    case InstructionKind::count: {
      int64_t count = 1;
      for (size_t axis = 0; axis < tile.domain.size(); ++axis)
        count *= detail::has_axis(tile.reduced, axis) ? int64_t{tile.domain[axis]} : 1;
      return let(cast_text(source, int64, dtype, source.number(count)));
    }
    case InstructionKind::cast: return let(cast_text(source, last, dtype, a));
    default:
      return let(rounded(source, dtype, opcode_text(source, instruction.opcode, last, a, b, c)));
  }
}

Ending::Ending(const ir::Summing& op, DType dtype, Regions rest, const Region& output,
               size_t channel_axis)
    : inputs{output}, output(output) {
  ir::Builder builder;
  ir::Expr value = builder.load(0, dtype);
  for (const Region& input : rest) {
    Region spread = input;
    if (op.has_bias && inputs.size() == 1) {
      spread.shape.resize(output.rank() - channel_axis, 1);
      spread.strides.resize(spread.rank(), 0);
      value = value + builder.load(1, dtype);
    }
    inputs.push_back(spread.view(ir::Broadcast{output.shape}));
  }
  if (op.epilogue) {
    const auto read = [&](const ir::Instruction& load) {
      return load.input == 0 ? value : builder.load(load.input + (op.has_bias ? 1 : 0), load.dtype);
    };
    value = builder.append(*op.epilogue, read)[op.epilogue->outputs[0].value];
  }
  program = builder.finish("ending", value);
}

}  // namespace plait::gpu
