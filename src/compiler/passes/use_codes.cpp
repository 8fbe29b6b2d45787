// Records the graph again, with each dequantised value as a quantised tensor. Its readers then take
// the codes if they can, as they do in eager calls, and otherwise dequantise it each for itself.
#include <plait/operators.h>

#include <map>

#include "compiler/inline.h"
#include "compiler/passes/passes.h"
#include "ir/quantization.h"
#include "ops/quantize.h"
#include "tensor/recording.h"

namespace plait::compiler {
namespace {

bool dequantizes(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const ir::Node& node) {
    if (const auto* loop = std::get_if<ir::Loop>(&node.op)) return dequantizes(*loop->body);
    if (const auto* cond = std::get_if<ir::Cond>(&node.op))
      return dequantizes(*cond->branches[0]) || dequantizes(*cond->branches[1]);
    return ir::is_dequantize(node.op) ||
           std::get_if<ir::Decode>(std::get_if<ir::Routine>(&node.op)) != nullptr;
  });
}

/// The scale and the zero point of uint8 codes, where those are two known numbers.
using Grid = std::optional<std::pair<float, float>>;

Grid grid_of(const Tensor& scale, const Tensor& zero) {
  const auto is_number = [](const Tensor& x) { return !x.is_recorded() && x.ndim() == 0; };
  if (!is_number(scale) || !is_number(zero) || !std::isnormal(scale.item<float>()) ||
      scale.item<float>() < 0)
    return {};
  return std::pair(scale.item<float>(), zero.item<float>());
}

Grid grid_of(const Tensor& x) {
  if (!x.is_quantized() || !parts_of(x).has_one_scale() || parts_of(x).codes.dtype() != uint8)
    return {};
  return grid_of(parts_of(x).scales, parts_of(x).zeros);
}

/// How a recorded tensor was made, if by a view that keeps each element once.
const detail::Recorded::Origin* rearranged(const Tensor& x) {
  if (!x.is_recorded() || !x.recorded()->origin) return nullptr;
  const detail::Recorded::Origin& origin = *x.recorded()->origin;
  const bool keeps_all = std::holds_alternative<ir::Reshape>(origin.view) ||
                         std::holds_alternative<ir::Permute>(origin.view);
  return keeps_all && origin.base.is_recorded() ? &origin : nullptr;
}

class CodeUser {
 public:
  Tensor rewrite(const ir::Op& op, std::vector<Tensor>& inputs) {
    if (ir::is_quantize(op)) return quantize(std::get<ir::Tile>(op), inputs);
    if (ir::is_dequantize(op)) {
      if (const auto twin = unsigned_twins_.find(inputs[0].recorded());
          twin != unsigned_twins_.end())
        inputs = {twin->second.second, inputs[1], inputs[2] + 128};
    }
    if (Tensor lazy = as_quantized(op, pointers_to(inputs)); lazy.defined())
      return parts_of(lazy).coding && parts_of(lazy).is_recorded() ? Tensor() : lazy;
    if (ir::is_view(op) || std::ranges::none_of(inputs, &Tensor::is_quantized)) return {};
    // Between two activations, as in attention, floats have the quicker kernels.
    const auto is_constant = [](const Tensor& x) {
      return x.is_quantized() && !parts_of(x).is_recorded();
    };
    if (std::ranges::any_of(inputs, is_constant)) {
      if (Tensor product = product_of_codes(op, pointers_to(inputs)); product.defined())
        return product;
    }
    if (Tensor moved = moved_codes(op, inputs); moved.defined()) return moved;
    for (Tensor& input : inputs) input = floats_of(input);
    return {};
  }

 private:
  /// Activations are kept as uint8, which is what the kernels read.
  Tensor quantize(const ir::Tile& tile, const std::vector<Tensor>& inputs) {
    if (!inputs[0].is_recorded() && !grid_of(inputs[0])) return {};
    const bool is_signed = tile.program == ir::quantize_program(int8);
    const Tensor zeros = is_signed ? inputs[2] + 128 : inputs[2];
    const Grid grid = grid_of(inputs[1], zeros);
    Tensor codes = grid && grid == grid_of(inputs[0])
                       ? parts_of(inputs[0]).codes
                       : codes_of(floats_of(inputs[0]), inputs[1], zeros);
    if (!is_signed) return codes;
    Tensor twin = astype(astype(codes, int32) - 128, int8);
    if (twin.is_recorded()) unsigned_twins_[twin.recorded()] = {twin, codes};
    return twin;
  }

  // These two convert before any reshape or transpose, once for all its readers. They then stand
  // next to the layer that made the value, and can fuse with it.
  Tensor codes_of(const Tensor& x, const Tensor& scales, const Tensor& zeros) {
    const Grid grid = grid_of(scales, zeros);
    if (!grid || !x.is_recorded()) return to_codes(x, scales, zeros, uint8);
    return before_views(x, *grid,
                        [&](const Tensor& base) { return to_codes(base, scales, zeros, uint8); });
  }

  Tensor floats_of(const Tensor& x) {
    const Grid grid = grid_of(x);
    if (!grid || rearranged(parts_of(x).codes) == nullptr) return dequantized(x);
    return before_views(parts_of(x).codes, *grid, [&](const Tensor& base) {
      return from_plain_codes(base, parts_of(x).scales, parts_of(x).zeros);
    });
  }

  template <class Convert>
  Tensor before_views(const Tensor& x, std::pair<float, float> grid, const Convert& convert) {
    const auto* origin = rearranged(x);
    const auto key = std::tuple(x.recorded(), Recording::current()->serial(), grid);
    if (const auto known = converted_.find(key); known != converted_.end())
      return known->second.second;
    const Tensor base = origin != nullptr ? before_views(origin->base, grid, convert) : convert(x);
    return (converted_[key] = {x, origin != nullptr ? apply(origin->view, {&base}) : base}).second;
  }

  /// For the ops that only pick among their inputs.
  static Tensor moved_codes(const ir::Op& op, const std::vector<Tensor>& inputs) {
    const auto* pool = std::get_if<ir::Pool>(&op);
    const Grid grid = grid_of(inputs[0]);
    if (!grid || !(pool != nullptr ? pool->kind == ir::Pool::Kind::maximum
                                   : std::holds_alternative<ir::Concat>(op)))
      return {};
    std::vector<Tensor> codes;
    for (const Tensor& input : inputs) {
      if (grid_of(input) != grid) return {};
      codes.push_back(parts_of(input).codes);
    }
    Quantized parts = parts_of(inputs[0]);
    parts.codes = apply(op, pointers_to(codes));
    return make_quantized(parts, parts.codes.shape());
  }

  /// By an int8 tensor: itself, so that its address lasts, and the same codes plus 128.
  std::map<const detail::Recorded*, std::pair<Tensor, Tensor>> unsigned_twins_;
  /// Likewise a tensor and what it became, in each recording and for each grid.
  std::map<std::tuple<const detail::Recorded*, std::uint64_t, std::pair<float, float>>,
           std::pair<Tensor, Tensor>>
      converted_;
};

}  // namespace

void use_codes(ir::Graph& graph, Device device) {
  if (!dequantizes(graph)) return;
  Recording recording(Recording::Kind::function);
  std::vector<Tensor> inputs;
  for (const ir::ValueId id : graph.inputs)
    inputs.push_back(recording.add_input(graph.values[id].type));
  CodeUser user;
  const auto rewrite = [&](const ir::Graph&, const ir::Node&, const ir::Op& op,
                           std::vector<Tensor>& operands) {
    if (device.is_cpu()) return user.rewrite(op, operands);
    std::ranges::transform(operands, operands.begin(), dequantized);
    return Tensor();
  };
  graph = recording.finish(inline_graph(graph, inputs, {}, rewrite));
}

}  // namespace plait::compiler
