#include "backend/cpu/tile_code.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "backend/cpu/tile_patterns.h"
#include "backend/cpu/tile_registers.h"
#include "base/fail.h"
#include "base/memory.h"

namespace plait::cpu {
namespace {

using detail::axis_bit;
using detail::has_axis;
using ir::AxisMask;
using ir::Instruction;
using kernels::register_type;
using Kind = Instruction::Kind;
using Place = TileCode::Place;
using Step = TileCode::Step;

/// A value within the current tile.
struct Item {
  DType dtype = float32;
  Place place;
  AxisMask varies = 0;  ///< the axes of the space along which it changes
};

class Translator {
 public:
  Translator(const ir::Tile& tile, const TileSpace& space, Regions inputs)
      : tile_(tile),
        program_(*tile.program),
        space_(space),
        inputs_(inputs),
        spans_tiles_(space.tile_count(true) > 1),
        items_(program_.code.size()),
        registers_(static_cast<int>(inputs.size() + program_.outputs.size())) {
    for (size_t axis = 0; axis < space.axes.size(); ++axis) {
      if (space.axes[axis].reduced) reduced_axes_ |= axis_bit(axis);
    }
    code_.scratch_bytes = round_up(std::ssize(space.axes) * 8, vector_alignment);
    find_usage();
  }

  TileCode translate() && {
    if (spans_tiles_) add_folding_passes();
    begin_pass();
    for (size_t output = 0; output < program_.outputs.size(); ++output) store(output);
    code_.scratch_bytes = registers_.assign(code_, spans_tiles_, code_.scratch_bytes);
    code_.mapped_scratch = code_.scratch_bytes;
    find_streams();
    for (const MappedLoad& load : code_.mapped_loads) {
      code_.scratch_bytes = std::max(
          code_.scratch_bytes, code_.mapped_scratch + static_cast<int64_t>(load.scratch_bytes()));
    }
    return std::move(code_);
  }

 private:
  bool by_rows(AxisMask varies) const { return has_axis(varies, space_.row_axis()); }
  bool by_columns(AxisMask varies) const { return has_axis(varies, space_.column_axis()); }
  AxisMask tile_axes() const {
    return axis_bit(space_.row_axis()) | axis_bit(space_.column_axis());
  }
  int64_t elements(AxisMask varies) const {
    return (by_rows(varies) ? space_.rows().tile : 1) *
           (by_columns(varies) ? space_.columns().tile : 1);
  }

  bool is_mapped(int input) const {
    return std::ranges::find(tile_.maps, input, &ir::AxisMap::input) != tile_.maps.end();
  }

  void find_usage() {
    usage_.reserve(program_.code.size());
    for (const Instruction& instruction : program_.code) {
      bool is_steady = instruction.kind != Kind::position;
      if (instruction.reads_input()) {
        is_steady =
            space_.columns().strides[instruction.input] == 0 && !is_mapped(instruction.input);
      }
      for (const int id : instruction.operands) {
        if (id < 0) break;
        ++usage_[id].reads;
        is_steady = is_steady && usage_[id].is_steady;
      }
      usage_.push_back(
          {0, is_steady || (instruction.kind == Kind::reduce && space_.columns().reduced)});
    }
    for (const ir::Program::Output& output : program_.outputs) ++usage_[output.value].reads;
  }

  /// A long program leaves the memory idle between its loads, unless it asks for the next tile.
  void find_streams() {
    constexpr int fewest_sweeps = 4;
    constexpr int64_t fewest_bytes = 1 << 20;
    if (spans_tiles_ || code_.sweeps() < fewest_sweeps) return;
    const TileSpace::Axis& rows = space_.rows();
    const TileSpace::Axis& columns = space_.columns();
    for (int base = 0; base < std::ssize(columns.strides); ++base) {
      const int64_t row_bytes = columns.strides[base] * columns.tile;
      const bool follows_on =
          columns.tile < columns.size ? rows.tile == 1 : rows.strides[base] == row_bytes;
      if (follows_on && columns.strides[base] <= 8 &&
          row_bytes * rows.tile * space_.tile_count(false) >= fewest_bytes &&
          (rows.strides[base] != 0 || rows.size == 1))
        code_.streams.push_back({base, row_bytes * rows.tile});
    }
  }

  // Passes

  void begin_pass() {
    code_.passes.emplace_back().folds_end = code_.folds.size();
    // What changes along the reduced axes is gone with its tile, and is computed again.
    for (std::optional<Item>& item : items_) {
      if (item && (item->varies & reduced_axes_) != 0) item.reset();
    }
  }

  void add_folding_passes() {
    std::vector<int> stages;  // how many reductions, one after another, lead to each value
    for (const Instruction& instruction : program_.code) {
      int stage = 0;
      for (const int id : instruction.operands) stage = std::max(stage, id >= 0 ? stages[id] : 0);
      stages.push_back(stage + (instruction.kind == Kind::reduce ? 1 : 0));
    }
    for (int stage = 1; stage <= std::ranges::max(stages); ++stage) {
      begin_pass();
      for (int id = 0; id < std::ssize(stages); ++id) {
        if (stages[id] == stage && program_.code[id].kind == Kind::reduce) item(id);
      }
      code_.passes.back().folds_end = code_.folds.size();
    }
  }

  std::vector<Step>& steps_for(AxisMask varies) {
    TileCode::Pass& pass = code_.passes.back();
    return spans_tiles_ && (varies & reduced_axes_) == 0 ? pass.once : pass.each_tile;
  }

  // Steps

  Item dense_item(DType dtype, AxisMask varies, int base, int64_t offset = 0) const {
    const int64_t width = itemsize(dtype);
    const int64_t row = by_columns(varies) ? space_.columns().tile * width : width;
    return {
        dtype, {base, offset, by_rows(varies) ? row : 0, by_columns(varies) ? width : 0}, varies};
  }

  Item new_register(DType dtype, AxisMask varies) {
    return dense_item(dtype, varies, registers_.add(elements(varies) * itemsize(dtype)));
  }

  /// Adds a step that covers as much of the tile as `covers` varies over.
  Step& add_step(std::vector<Step>& steps, AxisMask covers, kernels::BlockKernel kernel,
                 std::span<const Item> items, int cost) {
    Step& step = steps.emplace_back();
    step.by_rows = by_rows(covers);
    step.by_columns = by_columns(covers);
    step.kernel = kernel;
    for (const Item& item : items) step.places[step.place_count++] = item.place;
    constexpr double call = 5;
    constexpr double per_byte = 0.008;
    code_.nanoseconds +=
        call +
        per_byte * cost *
            static_cast<double>(elements(covers) * std::max<int64_t>(4, itemsize(items[0].dtype)));
    return step;
  }

  /// The same for a kernel that treats every element alike, and so may see the tile as one row.
  void add_elementwise_step(std::vector<Step>& steps, kernels::BlockKernel kernel,
                            std::span<const Item> items, int cost) {
    Step& step = add_step(steps, items[0].varies, kernel, items, cost);
    step.flat = std::ranges::all_of(items, [&](const Item& item) {
      const auto [base, offset, row, column] = item.place;
      if (step.by_columns) return row == column * space_.columns().tile;
      return row == 0 || row == itemsize(item.dtype);
    });
    if (step.by_columns || !step.flat) return;
    for (Place& place : step.places) place.column_stride = place.row_stride;
  }

  void copy(std::vector<Step>& steps, const Item& to, const Item& from) {
    const int cost = is_adjacent(to) && is_adjacent(from) ? 1 : 6;
    add_elementwise_step(steps, kernels::move_kernels(itemsize(to.dtype)).copy,
                         std::array{to, from}, cost);
  }

  /// Whether block kernels can read it where it lies.
  static bool is_adjacent(const Item& item) {
    return item.place.column_stride == 0 || item.place.column_stride == itemsize(item.dtype);
  }

  Item copied(const Item& item, AxisMask varies) {
    const Item result = new_register(item.dtype, varies);
    copy(steps_for(varies), result, item);
    return result;
  }

  Item adjacent(const Item& item) { return is_adjacent(item) ? item : copied(item, item.varies); }

  Item call(kernels::BlockKernel kernel, DType dtype, std::span<const Item> operands, int cost,
            bool takes_strides = false) {
    std::array<Item, 1 + kernels::most_operands> items;
    AxisMask varies = 0;
    for (size_t i = 0; i < operands.size(); ++i) {
      items[i + 1] = takes_strides ? operands[i] : adjacent(operands[i]);
      varies |= operands[i].varies;
    }
    items[0] = new_register(dtype, varies);
    add_elementwise_step(steps_for(varies), kernel, std::span(items).first(operands.size() + 1),
                         cost);
    return items[0];
  }

  // Values

  Item constant_bits(DType dtype, const std::byte* bits) {
    const int64_t offset = std::ssize(code_.constants) * 8;
    code_.constants.resize(code_.constants.size() + ceil_div(itemsize(dtype), 8));
    std::memcpy(&code_.constants[offset / 8], bits, static_cast<size_t>(itemsize(dtype)));
    return dense_item(dtype, 0, Place::constants, offset);
  }

  Item constant(DType dtype, const Scalar& value) {
    std::array<std::byte, widest_element> bits{};
    write_element(dtype, bits.data(), value);
    return constant_bits(dtype, bits.data());
  }

  Item operand(int base, DType dtype) const {
    Item item{dtype, {base, 0, space_.rows().strides[base], space_.columns().strides[base]}};
    for (size_t axis = 0; axis < space_.axes.size(); ++axis) {
      if (space_.axes[axis].strides[base] != 0) item.varies |= axis_bit(axis);
    }
    return item;
  }

  Item load(int input, DType dtype) {
    const Item source = operand(input, inputs_[input].dtype);
    code_.nanoseconds += 0.02 * static_cast<double>(elements(source.varies) * itemsize(dtype));
    if (!is_mapped(input)) return source;
    MappedLoad mapped(tile_, space_, input, inputs_[input], dtype);
    if (mapped.axes() == 0) return cast(source, dtype);
    const Item result = new_register(dtype, source.varies | mapped.axes());
    Step& step =
        add_step(steps_for(result.varies), result.varies, nullptr, std::array{result, source}, 12);
    step.kind = Step::Kind::mapped;
    step.detail = static_cast<int>(code_.mapped_loads.size());
    code_.mapped_loads.push_back(std::move(mapped));
    return result;
  }

  Item gather(int input, const Item& index) {
    const Region& region = inputs_[input];
    const int64_t width = itemsize(region.dtype);
    const Item source = operand(input, region.dtype);
    const Item result = new_register(region.dtype, source.varies | index.varies);
    Step& step = add_step(steps_for(result.varies), result.varies, nullptr,
                          std::array{result, source, index}, by_columns(index.varies) ? 30 : 6);
    step.kind = Step::Kind::gather;
    step.detail = static_cast<int>(code_.gathers.size());
    code_.gathers.push_back(
        {&kernels::move_kernels(width), region.shape.back(), region.strides.back() * width});
    return result;
  }

  /// The tile's own position, from the scratch, plus a ramp if the tile spans the axis.
  Item position(size_t domain_axis) {
    const int axis = space_.find(domain_axis);
    if (axis < 0) return constant(int64, 0);
    const AxisMask varies = axis_bit(static_cast<size_t>(axis));
    const Item corner{int64, {Place::scratch, int64_t{axis} * 8}, varies};
    if ((varies & tile_axes()) == 0) return corner;
    const Item ramp = dense_item(int64, varies, Place::constants, std::ssize(code_.constants) * 8);
    for (int64_t i = 0; i < space_.axes[axis].tile; ++i) code_.constants.push_back(i);
    return compute(Opcode::add, std::array{ramp, corner});
  }

  Item cast(Item item, DType dtype) {
    const bool saturates = is_among(item.dtype, inexact) && is_integer(dtype);
    while (item.dtype != dtype) {
      if (saturates && item.dtype == register_type(dtype)) {
        item =
            compute(Opcode::maximum, std::array{item, constant(item.dtype, lowest_value(dtype))});
        item =
            compute(Opcode::minimum, std::array{item, constant(item.dtype, highest_value(dtype))});
      }
      const DType next = kernels::next_cast(item.dtype, dtype);
      item = call(kernels::cast_kernel(item.dtype, next), next, std::array{item},
                  cost_of(Opcode::add, item.dtype));
    }
    return item;
  }

  /// A narrow type with no kernel of its own is widened for the op, and its result narrowed again.
  Item compute(Opcode opcode, std::span<const Item> operands) {
    const DType dtype = operands.back().dtype;
    const auto skips = [&](const Item& item) {
      return item.place.column_stride == 2 * itemsize(dtype);
    };
    if (std::ranges::all_of(operands, skips)) {
      if (const kernels::BlockKernel kernel = kernels::every_other_kernel(opcode, dtype))
        return call(kernel, dtype, operands, 4, true);
    }
    if (const kernels::BlockKernel kernel = kernels::elementwise_kernel(opcode, dtype)) {
      return call(kernel, result_of(opcode, dtype), operands, cost_of(opcode, dtype));
    }
    if (register_type(dtype) == dtype)
      fail(ErrorKind::type, "{} has no kernel for {}", info(opcode).name, dtype);
    std::array<Item, 3> wide;
    for (size_t i = 0; i < operands.size(); ++i) {
      wide[i] = cast(operands[i], register_type(operands[i].dtype));
    }
    return cast(compute(opcode, std::span(wide).first(operands.size())), result_of(opcode, dtype));
  }

  static Scalar identity(Opcode opcode, DType dtype) {
    if (opcode == Opcode::maximum) return lowest_value(dtype);
    if (opcode == Opcode::minimum) return highest_value(dtype);
    return opcode == Opcode::multiply ? 1 : 0;
  }

  Item reduce(const Instruction& instruction) {
    if (space_.reduced_count == 0) {
      return constant(instruction.dtype, identity(instruction.opcode, instruction.dtype));
    }
    if (space_.reduced_count == 1) return item(instruction.operands[0]);
    const bool fold_columns = space_.columns().reduced;
    if (instruction.opcode == Opcode::add) {
      if (const auto fused = find_fusion(kernels::sum_fusions(instruction.dtype, fold_columns),
                                         instruction.operands[0], true))
        return fold(Opcode::add, fused->kernel, fused->operands());
    }
    const bool has_kernel =
        kernels::reduce_kernel(instruction.opcode, instruction.dtype, fold_columns) != nullptr;
    const DType dtype = has_kernel ? instruction.dtype : register_type(instruction.dtype);
    Item terms = adjacent(cast(item(instruction.operands[0]), dtype));
    if (fold_columns && terms.place.column_stride == 0)
      terms = copied(terms, terms.varies | reduced_axes_);
    return fold(instruction.opcode, kernels::reduce_kernel(instruction.opcode, dtype, fold_columns),
                std::array{terms});
  }

  Item fold(Opcode opcode, kernels::BlockKernel kernel, std::span<const Item> operands) {
    const DType dtype = operands[0].dtype;
    std::array<Item, 1 + kernels::most_operands> items;
    AxisMask covers = reduced_axes_;
    for (size_t i = 0; i < operands.size(); ++i) {
      items[i + 1] = adjacent(operands[i]);
      covers |= operands[i].varies;
    }
    const AxisMask varies = covers & ~reduced_axes_;
    const Item result = spans_tiles_
                            ? dense_item(dtype, varies, Place::scratch, code_.scratch_bytes)
                            : new_register(dtype, varies);
    items[0] = result;
    Step& step =
        add_step(steps_for(covers), covers, kernel, std::span(items).first(operands.size() + 1), 1);
    if (spans_tiles_) {
      step.kind = Step::Kind::fold;
      step.detail = static_cast<int>(code_.folds.size());
      const int64_t level_bytes =
          round_up(elements(tile_axes() & ~reduced_axes_) * itemsize(dtype), vector_alignment);
      code_.folds.push_back({kernels::elementwise_kernel(opcode, dtype), code_.scratch_bytes,
                             level_bytes, code_.partial_bytes, itemsize(dtype),
                             elements(varies) > 1});
      code_.partial_bytes += level_bytes;
      const auto levels = std::bit_width(static_cast<std::uint64_t>(space_.tile_count(true))) + 1;
      code_.scratch_bytes += level_bytes * static_cast<int64_t>(levels);
    }
    return result;
  }

  struct Fused {
    std::span<const Item> operands() const { return std::span(items).first(pattern->operands); }

    const kernels::Pattern* pattern;
    kernels::BlockKernel kernel;
    std::array<Item, kernels::most_operands> items = {};
  };

  /// The first kernel that gives the instruction `root`, or its sum, and its operands translated.
  std::optional<Fused> find_fusion(std::span<const kernels::Fusion> fusions, int root, bool sums) {
    // What is needed anyway is not computed twice.
    if (sums && usage_[root].reads > 1) return {};
    for (const auto [pattern, kernel] : fusions) {
      const std::optional<Binding> ids = match_pattern(*pattern, program_, usage_, root);
      if (!ids) continue;
      Fused fused{pattern, kernel};
      AxisMask steady = 0;
      AxisMask any = 0;
      AxisMask all = ~AxisMask{0};
      for (int i = 0; i < pattern->operands; ++i) {
        const AxisMask varies = (fused.items[i] = item((*ids)[i])).varies;
        any |= varies;
        (pattern->steady >> i & 1) != 0 ? steady |= varies : all &= varies;
      }
      // A step that has one column runs down it as if that were a row.
      if (sums ? by_columns(all) : by_columns(any) || !by_rows(steady)) return fused;
    }
    return {};
  }

  /// The arithmetic hides behind the loads, but for the dearest opcode.
  static int cost_of_pattern(const kernels::Pattern& pattern) {
    int dearest = 0;
    for (const auto& node : std::span(pattern.nodes).first(pattern.nodes[0].size))
      dearest = std::max(dearest, info(node.opcode).cost);
    return dearest + pattern.operands / 2;
  }

  Item evaluate(int id) {
    const Instruction& instruction = program_.code[id];
    const auto operand_item = [&](int i) { return item(instruction.operands[i]); };
    switch (instruction.kind) {
      case Kind::load: return load(instruction.input, instruction.dtype);
      case Kind::gather: return gather(instruction.input, operand_item(0));
      case Kind::constant: return constant_bits(instruction.dtype, instruction.bits.data());
      case Kind::position: return position(static_cast<size_t>(instruction.input));
      case Kind::count: return constant(instruction.dtype, space_.reduced_count);
      case Kind::cast: return cast(operand_item(0), instruction.dtype);
      case Kind::reduce: return reduce(instruction);
      case Kind::compute: break;
    }
    const int count = info(instruction.opcode).operands;
    const DType dtype = program_.code[instruction.operands[count - 1]].dtype;
    if (const auto fused = find_fusion(kernels::elementwise_fusions(dtype), id, false)) {
      return call(fused->kernel, instruction.dtype, fused->operands(),
                  cost_of_pattern(*fused->pattern));
    }
    std::array<Item, 3> operands;
    for (int i = 0; i < count; ++i) operands[i] = operand_item(i);
    return compute(instruction.opcode, std::span(operands).first(count));
  }

  /// Translates an instruction when it is first needed. A reduction stays in its register type
  /// until it is read, since one that spans tiles is complete only in the next pass.
  Item item(int id) {
    const Instruction& instruction = program_.code[id];
    const bool is_new = !items_[id];
    if (is_new) items_[id] = evaluate(id);
    if (!is_new || !spans_tiles_) items_[id] = cast(*items_[id], instruction.dtype);
    return *items_[id];
  }

  void store(size_t index) {
    const ir::Program::Output output = program_.outputs[index];
    if (space_.reduced_count == 0 && !output.reduced) return;
    const Item value = item(output.value);
    const Item target = operand(static_cast<int>(inputs_.size() + index), value.dtype);
    code_.nanoseconds +=
        0.02 * static_cast<double>(elements(target.varies) * itemsize(value.dtype));
    if (spans_tiles_ && output.reduced) return copy(code_.reduced_stores, target, value);

    // The step that made the value can write it in place, if nothing has read it yet.
    std::vector<Step>& steps = code_.passes.back().each_tile;
    const bool is_fresh = !steps.empty() && registers_.is_register(value.place.base) &&
                          steps.back().places[0].base == value.place.base;
    const bool same_extent = ((value.varies ^ target.varies) & tile_axes()) == 0;
    if (!is_fresh || !same_extent || !is_adjacent(target)) return copy(steps, target, value);
    Step& step = steps.back();
    if (!step.by_columns && target.place.row_stride != value.place.row_stride)
      return copy(steps, target, value);
    step.flat = step.flat && (!step.by_rows || target.place.row_stride == value.place.row_stride);
    step.places[0].base = target.place.base;
    step.places[0].row_stride = target.place.row_stride;
    for (std::optional<Item>& other : items_) {
      if (other && other->place.base == value.place.base) other->place = target.place;
    }
  }

  const ir::Tile& tile_;
  const ir::Program& program_;
  const TileSpace& space_;
  Regions inputs_;
  bool spans_tiles_;
  AxisMask reduced_axes_ = 0;
  std::vector<std::optional<Item>> items_;
  std::vector<Usage> usage_;
  TileRegisters registers_;
  TileCode code_;
};

}  // namespace

int64_t TileCode::sweeps() const {
  int64_t count = 0;
  for (const Pass& pass : passes) count += std::ranges::count_if(pass.each_tile, &Step::by_columns);
  return count;
}

TileCode translate(const ir::Tile& tile, const TileSpace& space, Regions inputs) {
  return Translator(tile, space, inputs).translate();
}

}  // namespace plait::cpu
