// A dense or grouped Conv node as a tiled product.
#include "backend/cpu/product.h"
#include "backend/cpu/words.h"

namespace plait::cpu {

namespace {

/// Each group's channels are whole words.
Region input_in_words(Schedule& schedule, const Region& input, const ir::Conv& op) {
  const int64_t groups = op.groups;
  Shape shape = input.shape;
  shape[1] = shape[1] / groups;
  shape.insert(1, groups);
  Ints order = row_major_order(shape.size());
  std::rotate(order.begin() + 1, order.begin() + 3, order.end());
  const Region words = in_words(schedule, input.view(ir::Reshape{shape}), 2, order,
                                !is_channels_last(input, is_pixelwise(op.window)));
  shape = input.shape;
  shape[1] = groups * words.shape[2];
  return words.view(ir::Reshape{shape});
}

}  // namespace

TiledProduct conv_product(Schedule& schedule, const ir::Conv& op, Regions inputs,
                          const Region& output, std::vector<Region>& operands) {
  const Region input = takes_words(op) ? input_in_words(schedule, inputs[0], op) : inputs[0];
  const WindowGeometry geometry(op.window, input.shape, output.shape);
  const int64_t outputs = output.shape[1];
  const int64_t group_inputs = input.shape[1] / op.groups;
  const int64_t group_outputs = outputs / op.groups;

  // [outputs, inputs, window...] becomes [groups, window..., inputs, outputs].
  Shape grouped = inputs[1].shape;
  grouped[0] = group_outputs;
  grouped.insert(0, op.groups);
  Ints order = {0};
  order.append(row_major_order(grouped.size()).part(3, grouped.size()));
  order.append(Ints{2, 1});
  const Region weights = (takes_words(op) ? pack_words : pack_panels)(
      schedule, inputs[1].view(ir::Reshape{grouped}).view(ir::Permute{order}), 1);

  Product product;
  product.dtype = input.dtype;
  if (takes_words(op)) product.terms = terms_for(inputs[0].dtype);
  product.fill = op.fill * (product.terms == int16 ? 0x10001U : 0x1010101U);
  product.batches = {{.size = op.groups,
                      .a = group_inputs,
                      .b = weights.strides[0],
                      .result = group_outputs,
                      .channels = group_outputs}};
  product.rows = geometry.pixels();
  product.columns = group_outputs;
  product.depth = geometry.taps() * group_inputs;
  product.a_stride = pixel_stride_of(input);
  product.result_stride = pixel_stride_of(output);
  const bool is_matrix = std::ranges::all_of(geometry.axes, [](const WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.input == axis.output;
  });
  if (!is_matrix && product.depth > 0) product.window = geometry;
  if (product.window && op.groups > 1 && op.is_plain() && product.depth <= cached_depth &&
      weights.shape[1] == 1) {
    product.groups = op.groups;
    product.batches.clear();
  }

  operands = {input, weights};
  Epilogue epilogue(schedule, op, inputs.subspan(2), output, channels_last_order(output.rank()),
                    operands);
  return {std::move(product), std::move(epilogue)};
}

void lower_conv(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output) {
  if (op.epilogue && inputs[0].dtype == float64) return lower_apart(schedule, op, inputs, output);
  if (op.groups > 1 && !takes_words(op) && lower_by_lines(schedule, op, inputs, output)) return;
  if (schedule.optimizes && op.is_plain() && lower_as_winograd(schedule, op, inputs, output))
    return;
  std::vector<Region> operands;
  TiledProduct product = conv_product(schedule, op, inputs, output, operands);
  schedule_product(schedule, std::move(product), operands);
}

}  // namespace plait::cpu
