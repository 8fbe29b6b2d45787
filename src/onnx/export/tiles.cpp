// A tile program as ONNX nodes, one instruction after another.
#include <plait/creation.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/fail.h"
#include "ir/quantization.h"
#include "onnx/export/nodes.h"
#include "shape/symbols.h"

namespace plait::onnx::writing {
namespace {

using detail::axis_bit;
using detail::has_axis;
using ir::AxisMask;
using ir::Instruction;

With resize_attributes(const Sampling& sampling) {
  static constexpr std::array filters = {"nearest", "linear", "cubic"};
  static constexpr std::array coordinates = {
      "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"};
  static constexpr std::array roundings = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                           "ceil"};
  return With()
      .text("mode", filters[static_cast<size_t>(sampling.filter)])
      .text("coordinate_transformation_mode",
            coordinates[static_cast<size_t>(sampling.coordinates)])
      .text("nearest_mode", roundings[static_cast<size_t>(sampling.rounding)])
      .real("cubic_coeff_a", sampling.cubic_coefficient)
      .integer("exclude_outside", sampling.exclude_outside)
      .integer("antialias", sampling.antialias);
}

class TileWriter {
 public:
  TileWriter(Writer& writer, const ir::Tile& tile, NodeInputs inputs)
      : writer_(writer), tile_(tile), inputs_(inputs), rank_(tile.domain.size()) {
    for (size_t axis = 0; axis < rank_; ++axis) {
      if (has_axis(tile.reduced, axis)) reduced_.push_back(static_cast<int64_t>(axis));
    }
  }

  Terms write() {
    if (const std::optional<Term> codes = write_linear_codes(writer_, tile_, inputs_))
      return {*codes};
    if (const std::optional<Term> whole = as_one_op()) return {*whole};
    for (const Instruction& instruction : tile_.program->code)
      items_.push_back(evaluate(instruction));
    Terms results;
    for (const auto [value, reduced] : tile_.program->outputs) {
      const Item& item = items_[value];
      const AxisMask kept = reduced ? tile_.reduced : 0;
      const Term real = spread(item, item.real, kept);
      results.push_back(item.imag ? from_parts(real, spread(item, *item.imag, kept)) : real);
    }
    return results;
  }

 private:
  /// What broadcasts to the domain.
  struct Item {
    Term real;
    std::optional<Term> imag = {};
    AxisMask spans = 0;   ///< the axes along which it surely has the domain's size
    AxisMask varies = 0;  ///< those along which its size may not be 1
    size_t rank = 0;
  };

  /// The ops that other runtimes have quicker kernels for.
  std::optional<Term> as_one_op() const {
    const std::string& name = tile_.program->name;
    if (inputs_.empty() || (inputs_[0].dtype != float32 && name != "pad")) return {};
    if ((name == "softmax" || name == "log_softmax") && inputs_.size() == 1 && reduced_.size() == 1)
      return call(name == "softmax" ? "Softmax" : "LogSoftmax", {inputs_[0].term()},
                  With().integer("axis", reduced_[0]));
    if (tile_.program == ir::scale_program() && !reduced_.empty()) {
      const Term scale =
          call("ReduceMax", {call("Abs", {inputs_[0].term()}), writer_.sizes(reduced_)}) / 127;
      return call("Clip", {scale, scale.like(ir::least_scale), scale.like(ir::greatest_scale)});
    }
    if (name == "layer_norm" && !reduced_.empty() && inputs_[3].constant.defined() &&
        std::max(inputs_[1].shape.size(), inputs_[2].shape.size()) <= reduced_.size()) {
      const Shape row = tile_.domain.part(reduced_[0], rank_);
      const auto parameter = [&](const Input& x) {
        return same(x.shape, row) ? x.term() : expanded(x.term(), row);
      };
      return call(
          "LayerNormalization", {inputs_[0].term(), parameter(inputs_[1]), parameter(inputs_[2])},
          With().integer("axis", reduced_[0]).real("epsilon", inputs_[3].constant.item<double>()));
    }
    if (name != "pad" || inputs_.size() < 2 || is_complex(inputs_[0].dtype)) return {};
    Shape before(rank_, 0);
    Shape after(rank_, 0);
    for (const ir::AxisMap& map : tile_.maps) {
      before[map.axis] = std::get<ir::AxisMap::Pad>(map.rule).before;
      after[map.axis] = map.to - map.from - before[map.axis];
      if (!provably_at_least(smaller(before[map.axis], after[map.axis]), 0)) return {};
    }
    return padded(inputs_[0].term(), before, after, inputs_[1].term());
  }

  /// With the domain's size along all axes but `except`, where it has 1.
  Term spread(const Item& item, const Term& term, AxisMask except = 0) const {
    bool is_whole = item.rank == rank_;
    for (size_t axis = 0; axis < rank_; ++axis)
      is_whole = is_whole && (has_axis(item.spans | except, axis) || tile_.domain[axis].is(1));
    return is_whole ? term : expanded(term, detail::reduced_shape(tile_.domain, except, true));
  }

  Item item_of(const Term& term, DType dtype, const Shape& shape) const {
    Item item = is_complex(dtype) ? Item{part_of(term, 0), part_of(term, 1)} : Item{term};
    item.rank = shape.size();
    for (size_t own = 0, axis = rank_ - shape.size(); own < shape.size(); ++own, ++axis) {
      if (same(shape[own], tile_.domain[axis])) item.spans |= axis_bit(axis);
      if (!shape[own].is(1)) item.varies |= axis_bit(axis);
    }
    return item;
  }

  Term read_padded(Term x, size_t axis, size_t rank, const ir::AxisMap& map) const {
    const auto& [before, mode] = std::get<ir::AxisMap::Pad>(map.rule);
    Term place = positions(writer_, map.to) - writer_.scalar(before);
    const Size size = larger(map.from, 1);
    if (mode == PadMode::wrap) place = call("Mod", {place, writer_.scalar(size)});
    if (mode == PadMode::reflect) {
      const Term period = writer_.scalar(larger(2 * size - 2, 1));
      place = call("Mod", {place, period});
      place = call("Min", {place, period - place});
    }
    if (mode == PadMode::constant && !provably_at_least(map.from, 1)) {
      Shape after(rank, 0);
      after[axis] = 1;  // something to read, where the axis is empty
      x = padded(x, Shape(rank, 0), after, x.like(0));
    }
    return gathered(x, call("Clip", {place, place.like(0), writer_.scalar(size - 1)}), axis);
  }

  /// All the maps of a resize have one sampling, and all have scales or none has.
  Term read_resized(const Term& x, const Shape& shape, bool has_parts) const {
    const Sampling& sampling = std::get<ir::AxisMap::Resize>(tile_.maps[0].rule).sampling;
    const size_t rank = shape.size() + (has_parts ? 1 : 0);
    std::vector<float> scales(rank, 1);
    std::vector<float> region(rank, 0);
    region.resize(2 * rank, 1);
    bool by_scales = false;
    for (const ir::AxisMap& map : tile_.maps) {
      const double scale = std::get<ir::AxisMap::Resize>(map.rule).scale;
      by_scales = by_scales || scale > 0;
      scales[map.axis] = static_cast<float>(scale);

      if (scale > 0 && map.from.is_number() && map.to.is_number() &&
          std::floor(scales[map.axis] * static_cast<float>(map.from)) != static_cast<float>(map.to))
        refuse("a resize whose sizes do not follow from its scales");
      region[map.axis] = static_cast<float>(sampling.crop_start);
      region[rank + map.axis] = static_cast<float>(sampling.crop_end);
    }
    Shape sizes = shape;
    if (has_parts) sizes.push_back(2);
    const bool crops = sampling.coordinates == Sampling::Coordinates::tf_crop_and_resize;
    Terms inputs = {x, crops ? writer_.constant(asarray(region)) : Term(),
                    by_scales ? writer_.constant(asarray(scales)) : Term()};
    if (!by_scales) inputs.push_back(writer_.sizes(sizes));
    return call("Resize", inputs, resize_attributes(sampling));
  }

  Item load(const Instruction& instruction) const {
    const Input& input = inputs_[instruction.input];
    const bool has_parts = is_complex(input.dtype);
    Term x = has_parts ? input.term() : plain_cast(input.term(), instruction.dtype);
    Shape shape = input.shape;
    bool resizes = false;
    for (const ir::AxisMap& map : tile_.maps) {
      if (map.input != instruction.input) continue;
      shape[map.axis] = map.to;
      resizes = std::holds_alternative<ir::AxisMap::Resize>(map.rule);
      if (!resizes) x = read_padded(x, map.axis, rank_ + (has_parts ? 1 : 0), map);
    }
    return item_of(resizes ? read_resized(x, shape, has_parts) : x, input.dtype, shape);
  }

  /// Where the source and the index vary along different axes, this is one Gather.
  Item gather(const Instruction& instruction) const {
    const Input& source = inputs_[instruction.input];
    const Item& index = items_[instruction.operands[0]];
    const size_t own_rank = source.shape.size() - 1;
    Shape outer(rank_ - own_rank, 1);
    outer.append(source.shape.part(0, own_rank));
    Shape tail;
    if (is_complex(source.dtype)) tail.push_back(2);
    const size_t first =
        index.varies == 0 ? 0 : static_cast<size_t>(std::countr_zero(index.varies));
    const size_t end = static_cast<size_t>(std::bit_width(index.varies));
    Shape result = outer;
    Term picked;
    if (std::ranges::all_of(outer.part(first, end), [](Size size) { return size.is(1); })) {
      // The gathered axis moves to the index's place.
      const size_t place = std::max(first + own_rank, rank_) - rank_;
      Ints order = row_major_order(own_rank + 1 + tail.size());
      std::rotate(order.begin() + place, order.begin() + own_rank, order.begin() + own_rank + 1);
      const Term table = source.constant.defined()
                             ? writer_.constant(moveaxis(source.constant, -1, place))
                             : permuted(source.term(), order);
      std::copy(tile_.domain.begin() + first, tile_.domain.begin() + end, result.begin() + first);
      const Shape wanted =
          detail::reduced_shape(tile_.domain, ~(axis_bit(end) - axis_bit(first)), true);
      picked =
          gathered(table, reshaped(expanded(index.real, wanted), {element_count(wanted)}), place);
    } else {
      // Looking the index up checks its range, and counts a negative one from the end.
      const Size count = source.shape.back();
      const Term starts =
          reshaped(positions(writer_, element_count(outer)) * writer_.scalar(count), outer);
      Shape flat = {element_count(source.shape)};
      flat.append(tail);
      picked = gathered(
          reshaped(source.term(), flat),
          expanded(starts + gathered(positions(writer_, count), index.real, 0), tile_.domain), 0);
      result = tile_.domain;
    }
    Shape whole = result;
    whole.append(tail);
    return item_of(reshaped(picked, whole), source.dtype, result);
  }

  static std::pair<Term, std::optional<Term>> compute_complex(Opcode opcode, const Item& a,
                                                              const Item& b, const Item& c) {
    switch (opcode) {
      case Opcode::real: return {a.real, {}};
      case Opcode::imag: return {*a.imag, {}};
      case Opcode::complex: return {a.real, b.real};
      case Opcode::negative: return {call("Neg", {a.real}), call("Neg", {*a.imag})};
      case Opcode::add: return {a.real + b.real, *a.imag + *b.imag};
      case Opcode::subtract: return {a.real - b.real, *a.imag - *b.imag};
      case Opcode::multiply:
        return {a.real * b.real - *a.imag * *b.imag, a.real * *b.imag + *a.imag * b.real};
      case Opcode::where: return {choose(a.real, b.real, c.real), choose(a.real, *b.imag, *c.imag)};
      default: refuse(fmt::format("{} of complex numbers", info(opcode).name));
    }
  }

  Item compute(const Instruction& instruction) const {
    const auto count = static_cast<size_t>(info(instruction.opcode).operands);
    const auto operand = [&](size_t i) -> const Item& {
      return items_[instruction.operands[std::min(i, count - 1)]];
    };
    Item result;
    Terms terms;
    for (size_t i = 0; i < count; ++i) {
      terms.push_back(operand(i).real);
      result.spans |= operand(i).spans;
      result.varies |= operand(i).varies;
      result.rank = std::max(result.rank, operand(i).rank);
    }
    if (!operand(count).imag && !is_complex(instruction.dtype)) {
      result.real = computed(instruction.opcode, terms);
      return result;
    }
    std::tie(result.real, result.imag) =
        compute_complex(instruction.opcode, operand(0), operand(1), operand(2));
    if (instruction.is(Opcode::complex)) {
      const Term both = writer_.node("Shape", {result.real + *result.imag}, int64);
      result = {call("Expand", {result.real, both}), call("Expand", {*result.imag, both}),
                result.spans, result.varies, result.rank};
    }
    return result;
  }

  Item cast(Item item, DType dtype) const {
    if (item.imag && !is_complex(dtype)) {
      item.real = !(equals(item.real, 0) & equals(*std::exchange(item.imag, {}), 0));
    } else if (is_complex(dtype) && item.real.dtype == string) {
      refuse("strings as complex numbers");
    }
    item.real = converted(item.real, real_type(dtype));
    if (!is_complex(dtype)) return item;
    item.imag =
        item.imag ? converted(*item.imag, item.real.dtype)
                  : call("Expand", {item.real.like(0), writer_.node("Shape", {item.real}, int64)});
    return item;
  }

  Item evaluate(const Instruction& instruction) const {
    const DType dtype = instruction.dtype;
    switch (instruction.kind) {
      case Instruction::Kind::load: return load(instruction);
      case Instruction::Kind::gather: return gather(instruction);
      case Instruction::Kind::compute: return compute(instruction);
      case Instruction::Kind::cast: return cast(items_[instruction.operands[0]], dtype);
      case Instruction::Kind::constant: {
        const Tensor value = dtype == string
                                 ? asarray("")
                                 : asarray(read_element(dtype, instruction.bits.data()), dtype);
        return item_of(writer_.constant(value), dtype, {});
      }
      case Instruction::Kind::position: {
        const auto axis = static_cast<size_t>(instruction.input);
        return {positions(writer_, tile_.domain[axis], rank_ - 1 - axis),
                {},
                axis_bit(axis),
                axis_bit(axis),
                rank_ - axis};
      }
      case Instruction::Kind::count:
        return cast({writer_.scalar(
                        element_count(detail::reduced_shape(tile_.domain, ~tile_.reduced, false)))},
                    dtype);
      case Instruction::Kind::reduce: break;
    }
    const Item& terms = items_[instruction.operands[0]];
    if (terms.imag) refuse("prod of complex numbers");
    return item_of(folded(instruction.opcode, spread(terms, terms.real), reduced_), dtype,
                   detail::reduced_shape(tile_.domain, tile_.reduced, true));
  }

  Writer& writer_;
  const ir::Tile& tile_;
  NodeInputs inputs_;
  size_t rank_;
  Ints reduced_;
  std::vector<Item> items_;
};

}  // namespace

Terms write_tile(Writer& writer, const ir::Tile& tile, NodeInputs inputs) {
  return TileWriter(writer, tile, inputs).write();
}

}  // namespace plait::onnx::writing
