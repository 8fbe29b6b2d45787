// A dense or grouped Conv node as a tiled product.
#include "backend/cpu/product.h"

namespace plait::cpu {

TiledProduct conv_product(Schedule& schedule, const ir::Conv& op, Regions inputs,
                          const Region& output, std::vector<Region>& operands) {
  const WindowGeometry geometry(op.window, inputs[0].shape, output.shape);
  const int64_t outputs = output.shape[1];
  const int64_t group_inputs = inputs[1].shape[1];
  const int64_t group_outputs = outputs / op.groups;

  // [outputs, inputs, window...] becomes [groups, window..., inputs, outputs].
  Shape grouped = inputs[1].shape;
  grouped[0] = group_outputs;
  grouped.insert(0, op.groups);
  Ints order = {0};
  order.append(row_major_order(grouped.size()).part(3, grouped.size()));
  order.append(Ints{2, 1});
  const Region weights =
      pack_panels(schedule, inputs[1].view(ir::Reshape{grouped}).view(ir::Permute{order}), 1);

  Product product;
  product.dtype = output.dtype;
  product.batches = {{.size = op.groups,
                      .a = group_inputs,
                      .b = weights.strides[0],
                      .result = group_outputs,
                      .channels = group_outputs}};
  product.rows = geometry.pixels();
  product.columns = group_outputs;
  product.depth = geometry.taps() * group_inputs;
  product.a_stride = pixel_stride_of(inputs[0]);
  product.result_stride = pixel_stride_of(output);
  const bool is_matrix = std::ranges::all_of(geometry.axes, [](const WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.input == axis.output;
  });
  if (!is_matrix && product.depth > 0) product.window = geometry;
  if (product.window && op.groups > 1 && product.depth <= cached_depth && weights.shape[1] == 1) {
    product.groups = op.groups;
    product.batches.clear();
  }

  operands = {inputs[0], weights};
  Epilogue epilogue(schedule, op, inputs.subspan(2), output, channels_last_order(output.rank()),
                    operands);
  return {std::move(product), std::move(epilogue)};
}

void lower_conv(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output) {
  if (op.epilogue && inputs[0].dtype != float32) return lower_apart(schedule, op, inputs, output);
  if (op.groups > 1 && lower_by_lines(schedule, op, inputs, output)) return;
  if (schedule.optimizes && lower_as_winograd(schedule, op, inputs, output)) return;
  std::vector<Region> operands;
  TiledProduct product = conv_product(schedule, op, inputs, output, operands);
  schedule_product(schedule, std::move(product), operands);
}

}  // namespace plait::cpu
