#include "ir/op.h"

#include "base/fail.h"
#include "ir/views.h"

namespace plait::ir {

const Summing* summing(const Op& op) {
  if (const auto* product = std::get_if<MatMul>(&op)) return product;
  return std::get_if<Conv>(&op);
}

Summing* summing(Op& op) { return const_cast<Summing*>(summing(std::as_const(op))); }

const Control* control(const Op& op) {
  if (const auto* cond = std::get_if<Cond>(&op)) return cond;
  if (const auto* loop = std::get_if<Loop>(&op)) return loop;
  return std::get_if<Host>(&op);
}

std::vector<TensorType> result_types(const Op& op, std::span<const Layout* const> inputs) {
  const auto one = [&](const Shape& shape) { return Types{{inputs[0]->dtype, shape}}; };
  const auto summed = [&](const Summing& sums, const Shape& shape, DType operand) {
    const Program* const last = sums.epilogue.get();
    return Types{{last ? last->code[last->outputs[0].value].dtype : sums.sum_type(operand), shape}};
  };
  return std::visit(
      Overloaded{
          [&](const Tile& tile) {
            Types types;
            for (const Program::Output& output : tile.program->outputs) {
              types.push_back(
                  {tile.program->code[output.value].dtype,
                   detail::reduced_shape(tile.domain, output.reduced ? tile.reduced : 0, true)});
            }
            return types;
          },
          [&](const Concat& concat) {
            Shape shape = inputs[0]->shape;
            for (const Layout* next : inputs.subspan(1)) {
              shape = detail::concat_shape(shape, next->shape, concat.axis);
            }
            return one(shape);
          },
          [&](const MatMul& matmul) {
            const Shape& a = inputs[0]->shape;
            const Shape& b = inputs[1]->shape;
            const bool is_coded = matmul.terms == Summing::Terms::coded;
            return summed(matmul, detail::matmul_shape(a, is_coded ? Shape{a.back(), b[0]} : b),
                          inputs[0]->dtype);
          },
          [&](const Conv& conv) {
            return summed(
                conv,
                detail::conv_shape(inputs[0]->shape, inputs[1]->shape, conv.window, conv.groups),
                inputs[0]->dtype);
          },
          [&](const Pool& pool) {
            const char* name = pool.kind == Pool::Kind::maximum ? "max_pool" : "avg_pool";
            return one(detail::windowed_shape(name, inputs[0]->shape, pool.window));
          },
          [&](const ConvPair& pair) {
            return summed(pair.second,
                          detail::conv_shape(pair.between(inputs[0]->shape, inputs[1]->shape),
                                             inputs[pair.first_inputs]->shape, pair.second.window,
                                             pair.second.groups),
                          float32);
          },
          [&](const Attention&) {
            return one(detail::matmul_shape(
                detail::matmul_shape(inputs[0]->shape, inputs[1]->shape), inputs[2]->shape));
          },
          [](const SizeValues& values) { return Types{values.type}; },
          [](const ReadSizes&) { return Types(); },
          [](const Control& own) { return own.results; },
          [&](const Routine& routine) {
            return std::visit([&](const auto& own) { return own.results(inputs); }, routine);
          },
          [&](const Parts& parts) {
            return Types{{real_type(inputs[0]->dtype), view_shape(parts, inputs[0]->shape)}};
          },
          [&](const Reinterpret& view) { return Types{{view.dtype, inputs[0]->shape}}; },
          [&](const View auto& view) { return one(view_shape(view, inputs[0]->shape)); },
      },
      op);
}

void for_each_size(Op& op, const std::function<void(Size&)>& visit) {
  const auto each = [&](Shape& shape) {
    for (Size& size : shape) visit(size);
  };
  const auto padding = [&](Window& window) {
    each(window.pad_before);
    each(window.pad_after);
  };
  std::visit(Overloaded{
                 [&](Tile& tile) {
                   each(tile.domain);
                   for (AxisMap& map : tile.maps) {
                     visit(map.from);
                     visit(map.to);
                     if (auto* pad = std::get_if<AxisMap::Pad>(&map.rule)) visit(pad->before);
                   }
                 },
                 [&](Reshape& reshape) { each(reshape.shape); },
                 [&](Broadcast& broadcast) { each(broadcast.shape); },
                 [&](Narrow& narrow) {
                   visit(narrow.stretch.first);
                   visit(narrow.stretch.count);
                 },
                 [&](Restride& restride) { each(restride.shape); },
                 [&](Routine& routine) {
                   std::visit(
                       [&](auto& own) {
                         if constexpr (requires { own.count; }) visit(own.count);
                       },
                       routine);
                 },
                 [&](Loop& loop) { visit(loop.trips); },
                 [&](Conv& conv) { padding(conv.window); },
                 [&](ConvPair& pair) {
                   padding(pair.first.window);
                   padding(pair.second.window);
                 },
                 [&](Pool& pool) { padding(pool.window); },
                 [&](SizeValues& values) { each(values.elements); },
                 [](auto& /*no sizes*/) {},
             },
             op);
}

std::string name_of(const Op& op) {
  std::string name = std::visit<std::string>(
      Overloaded{
          [](const Tile& tile) { return tile.program->name; },
          [](const Permute&) { return "permute_dims"; },
          [](const Reshape&) { return "reshape"; },
          [](const Broadcast&) { return "broadcast_to"; },
          [](const Narrow&) { return "slice"; },
          [](const Restride&) { return "restride"; },
          [](const Parts&) { return "parts"; },
          [](const Reinterpret&) { return "bitcast"; },
          [](const Routine& routine) {
            return std::visit([](const auto& own) { return own.name; }, routine);
          },
          [](const Loop&) { return "loop"; },
          [](const Host& host) { return host.op_type; },
          [](const Concat&) { return "concat"; },
          [](const MatMul&) { return "matmul"; },
          [](const Conv&) { return "conv"; },
          [](const ConvPair& pair) { return name_of(pair.first) + "+" + name_of(pair.second); },
          [](const Attention&) { return "attention"; },
          [](const Pool& pool) {
            return pool.kind == Pool::Kind::maximum ? "max_pool" : "avg_pool";
          },
          [](const SizeValues&) { return "from_sizes"; },
          [](const ReadSizes&) { return "to_sizes"; },
          [](const Cond&) { return "cond"; },
      },
      op);
  if (const Summing* sums = summing(op)) {
    if (sums->has_bias) name += "+bias";
    if (sums->epilogue) name += "+" + sums->epilogue->name;
  }
  return name;
}

}  // namespace plait::ir
