// Convolution and pooling. Their domain is [image, group, filter, pixel..., tap..., channel], where
// a filter and a channel count within their group.
#include <algorithm>

#include "backend/gpu/kernels/arithmetic.h"
#include "backend/gpu/kernels/product.h"

namespace plait::gpu {
namespace {

constexpr int64_t group_axis = 1;
constexpr int64_t filter_axis = 2;
constexpr size_t first_pixel_axis = 3;

Region in_groups(Region region, size_t axis, int64_t groups) {
  const int64_t each = region.shape[axis] / groups;
  region.shape[axis] = each;
  region.shape.insert(axis, groups);
  region.strides.insert(axis, each * region.strides[axis]);
  return region;
}

Ending in_groups(Ending ending, int64_t groups) {
  for (Region& input : ending.inputs) input = in_groups(input, group_axis, groups);
  ending.output = in_groups(ending.output, group_axis, groups);
  return ending;
}

/// A product with no second factor yet.
Product sliding(const Window& window, const Region& input, const Shape& output) {
  const size_t spatial = window.size.size();
  const Region source = in_groups(input, group_axis, output[group_axis]);
  Product product{.domain = output,
                  .batch_axes = {group_axis},
                  .row_axes = {0},
                  .column_axes = {filter_axis},
                  .depth_axes = {},
                  .a = {input, Ints(output.size() + spatial + 1, 0)},
                  .b = {}};
  Product::Factor& a = product.a;
  a.strides[0] = source.strides[0];
  a.strides[group_axis] = source.strides[group_axis];
  for (size_t i = 0; i < spatial; ++i) {
    const size_t pixel = first_pixel_axis + i;
    const Reach reach{pixel,
                      pixel + spatial,
                      window.stride[i],
                      window.dilation[i],
                      window.pad_before[i],
                      source.shape[pixel]};
    product.domain.push_back(window.size[i]);
    product.row_axes.push_back(static_cast<int64_t>(pixel));
    product.depth_axes.push_back(static_cast<int64_t>(reach.tap_axis));
    a.strides[pixel] = reach.stride * source.strides[pixel];
    a.strides[reach.tap_axis] = reach.dilation * source.strides[pixel];
    a.shift -= reach.before * source.strides[pixel];
    const int64_t last = (output[pixel] - 1) * reach.stride + (window.size[i] - 1) * reach.dilation;
    if (reach.before > 0 || last - reach.before >= reach.size) a.reaches.push_back(reach);
  }
  product.depth_axes.push_back(std::ssize(product.domain));
  product.domain.push_back(source.shape[filter_axis]);
  a.strides.back() = source.strides[filter_axis];
  return product;
}

/// A kernel in which each channel keeps to itself.
class ChannelKernel {
 public:
  ChannelKernel(Lowering& lowering, const Product& product, const Ending& ending)
      : source(lowering),
        product_(product),
        ending_(ending),
        sweep_(source, product.domain, memory_order(ending.output.strides),
               ending.output.strides[group_axis] == 1) {}

  /// Opens the loop over the taps, within which the result serves.
  Points start(const Scalar& nothing) {
    const DType dtype = product_.a.region.dtype;
    for (int point = 0; point < sweep_.count; ++point) {
      source.line("{} {} = {};", value_type(dtype), sums.emplace_back(fmt::format("sum{}", point)),
                  constant_text(dtype, nothing));
    }
    const int64_t taps = count_along(product_.domain, product_.depth_axes);
    source.line("#pragma unroll {}", !source.lowering().target().fixes_sizes ? 1
                                     : taps <= 25                            ? 25
                                                                             : 7);
    source.line("for (uindex tap = 0; tap < {}; ++tap) {{", source.number(taps));
    return {source, product_.domain, {{"tap", product_.depth_axes}, sweep_.walk}, sweep_.count};
  }

  void end() {
    source.line("}}");
    const Shape& shape = ending_.output.shape;
    const ProgramInputs inputs(source, {ending_.program, shape}, ending_.inputs, 1);
    Points points(source, shape, {sweep_.walk}, sweep_.count);
    Evaluation evaluation(points, inputs);
    evaluation.give_first_input(sums);
    points.store({source, ending_.output, shape, Source::Use::write},
                 evaluation.values(ending_.program->outputs[0].value));
    source.end_kernel(fmt::format("window of {} taps, {} a thread",
                                  count_along(product_.domain, product_.depth_axes), sweep_.count),
                      sweep_.groups, sweep_.threads);
  }

  Source source;
  /// What each point gives to the ending.
  std::vector<std::string> sums;

 private:
  const Product& product_;
  const Ending& ending_;
  Sweep sweep_;
};

void lower_channelwise(Lowering& lowering, const Product& product, const Ending& ending) {
  ChannelKernel kernel(lowering, product, ending);
  const Access input = product.a.access(kernel.source);
  const Access weights = product.b.access(kernel.source);
  Points points = kernel.start(0);
  for (int point = 0; point < points.count(); ++point) {
    const std::string value = points.load(input, point);
    kernel.source.line("{} += {} * {};", kernel.sums[point], value, points.load(weights, point));
  }
  kernel.end();
}

}  // namespace

void lower_conv(Lowering& lowering, const ir::Conv& op, Regions inputs, const Region& output) {
  if (lower_by_library(lowering, op, inputs, output)) return;
  const size_t rank = output.rank();
  const Ending ending = in_groups({op, inputs[0].dtype, inputs.subspan(2), output, 1}, op.groups);
  const bool is_channelwise = inputs[1].shape[1] == 1 && inputs[1].shape[0] == op.groups;
  // A few channels, such as an image's colours, are read where they lie.
  const bool rearranges = !is_channelwise && inputs[0].shape[1] >= 16 && inputs[0].strides[1] != 1;
  const Region input = rearranges ? lowering.in_order(inputs[0], channels_last_order(rank))
                                  : lowering.resident(inputs[0]);
  Product product = sliding(op.window, input, ending.output.shape);

  // From [filter, channel, tap...] to [tap..., channel, filter].
  Ints order = row_major_order(rank);
  std::rotate(order.begin(), order.begin() + 2, order.end());
  std::swap(order[rank - 2], order[rank - 1]);
  const Region weights = in_groups(lowering.in_order(inputs[1], order), 0, op.groups);
  Ints strides(product.domain.size(), 0);
  std::copy_n(weights.strides.begin(), 2, strides.begin() + group_axis);
  std::copy_n(weights.strides.begin() + 3, rank - 2, strides.begin() + rank + 1);
  strides.back() = weights.strides[2];
  product.b = {weights, strides, lowering.is_on_host(inputs[1])};
  (is_channelwise ? lower_channelwise : lower_product)(lowering, product, ending);
}

void lower_pool(Lowering& lowering, const ir::Pool& op, const Region& input, const Region& output) {
  const Ending ending = in_groups({{}, input.dtype, {}, output, 1}, output.shape[1]);
  const Product product = sliding(op.window, lowering.resident(input), ending.output.shape);
  ChannelKernel kernel(lowering, product, ending);
  Source& source = kernel.source;
  const Access access = product.a.access(source);
  const bool averages = op.kind != ir::Pool::Kind::maximum;
  // The overhang of ceil mode never counts.
  std::vector<Reach> counted = access.reaches;
  if (op.kind == ir::Pool::Kind::average_with_padding) {
    for (Reach& reach : counted) {
      reach.size += std::exchange(reach.before, 0) +
                    op.window.pad_after[reach.output_axis - first_pixel_axis];
    }
  }
  source.line("index counts[{}] = {{0}};", quad);
  Points points = kernel.start(averages ? Scalar(0) : lowest_value(input.dtype));
  for (int point = 0; point < points.count(); ++point) {
    std::string& sum = kernel.sums[point];
    const std::string value = points.load(access, point);
    const std::string counts = points.is_within(counted, point);
    source.line(
        "{0} = {1} ? {2} : {0};\ncounts[{3}] += {1};", sum, counts,
        opcode_text(source, averages ? Opcode::add : Opcode::maximum, input.dtype, sum, value),
        point);
    if (averages) sum = fmt::format("({} / counts[{}])", sum, point);
  }
  kernel.end();
}

}  // namespace plait::gpu
