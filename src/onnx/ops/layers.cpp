// Products, convolution and pooling.
#include <plait/linalg.h>
#include <plait/sorting.h>

#include <algorithm>

#include "onnx/node.h"
#include "shape/symbols.h"

namespace plait::onnx {
namespace {

Tensor gemm(Node& node) {
  detail::require(
      node[0].ndim() >= 1 && node[1].ndim() == 2,
      {"gemm", "one or more vectors, and a matrix", &node[0].shape(), &node[1].shape()});
  const auto operand = [&](size_t index, const char* flag) {
    return node.flag(flag) && node[index].ndim() > 1 ? matrix_transpose(node[index]) : node[index];
  };
  const auto scaled = [](const Tensor& x, double factor) {
    return factor == 1 ? x : astype(x * factor, x.dtype());
  };
  const Tensor product =
      scaled(matmul(operand(0, "transA"), operand(1, "transB")), node.real("alpha", 1));
  const double beta = node.real("beta", 1);
  return node.has_input(2) && beta != 0 ? product + scaled(node[2], beta) : product;
}

Tensor conv(Node& node) {
  const Window window = read_window(node, node[1]);
  // The layer takes no window whose size is a name.
  Shape shape = node[1].shape().part(0, 2);
  shape.append(Shape(window.size));
  return nn::conv(node[0], is_static(node[1].shape()) ? node[1] : reshape(node[1], shape),
                  node.optional(2), window, node.integer("group", 1));
}

Tensor conv_transpose(Node& node) {
  const Tensor& x = node[0];
  Window window = read_window(node, node[1]);
  const size_t axes = window.size.size();
  const Ints extra = node.integers("output_padding", Ints(axes, 0));
  const std::string automatic = node.text("auto_pad", "");
  const Ints asked = node.integers("output_shape", Ints());
  detail::require(
      axes >= 1 && axes <= 3 && extra.size() == axes && (asked.empty() || asked.size() >= axes),
      {"conv_transpose", "one to three spatial axes, and a size for each", &x.shape()});
  // The layer cuts what both ends have in common, and `pad` does the rest.
  Ints common(axes, 0);
  std::vector<PadWidth> rest(x.ndim());
  bool grows = false;
  for (size_t i = 0; i < axes; ++i) {
    Size& before = window.pad_before[i];
    Size& after = window.pad_after[i];
    if (!asked.empty() || automatic.starts_with("SAME")) {
      const Size input = x.shape()[i + 2];
      const Size full =
          (input - 1) * window.stride[i] + extra[i] + (window.size[i] - 1) * window.dilation[i] + 1;
      const Size total =
          full - (asked.empty() ? input * window.stride[i] : Size(asked[asked.size() - axes + i]));
      before = larger(automatic == "SAME_UPPER" ? total / 2 : total - total / 2, 0);
      after = total - before;
    }
    const bool only_cuts = before.is_number() && after.is_number() && after >= 0;
    if (only_cuts) common[i] = smaller(before, after);
    grows = grows || !only_cuts;
    rest[i + 2] = {common[i] - before, common[i] - after};
  }
  Shape shape = node[1].shape().part(0, 2);
  shape.append(Shape(window.size));
  const Tensor& bias = node.optional(2);
  const auto layer =
      std::array{nn::conv_transpose1d, nn::conv_transpose2d, nn::conv_transpose3d}[axes - 1];
  Tensor y = layer(x, reshape(node[1], shape), grows ? Tensor() : bias, window.stride, common,
                   extra, node.integer("group", 1), window.dilation);
  if (std::ranges::all_of(
          rest, [](const PadWidth& width) { return width.before.is(0) && width.after.is(0); }))
    return y;
  const Tensor padded = pad(y, rest);
  return grows && bias.defined() ? swapaxes(swapaxes(padded, 1, -1) + bias, 1, -1) : padded;
}

/// ONNX Runtime rounds the count of steps toward zero, so an input that falls short of the window
/// by less than a stride still gets one window. Models run on small images rely on that.
void pad_short_input(const Shape& input, Window& window) {
  const Shape window_size = window.size;
  for (size_t i = 0; i < window.size.size(); ++i) {
    const Size reach = (Size(window.size[i]) - 1) * window.dilation[i] + 1;
    const Size needed = reach - window.pad_before[i] - window.pad_after[i];
    if (!needed.is_number() || needed <= 1 || window.stride[i] <= 1 || window.pad_after[i] < 0)
      continue;
    detail::require_at_least(
        input[i + 2], larger(needed - window.stride[i], 0) + 1,
        {"pool", "an input that is not empty, and less than a stride short of the window", &input,
         &window_size});
    window.pad_after[i] += larger(needed - input[i + 2], 0);
  }
}

Results max_pool(Node& node) {
  const Tensor& x = node[0];
  const bool is_column_major = node.flag("storage_order");
  if (!node.wants_output(1)) return nn::max_pool(x, pool_window(node));
  auto [values, places] = nn::max_pool_with_indices(x, pool_window(node));
  const Shape plane = x.shape().part(2, x.ndim());
  if (is_column_major) {
    const Ints reversed = column_major_order(plane.size());
    places =
        take(permute_dims(reshape(arange(element_count(plane)), detail::permuted(plane, reversed)),
                          reversed),
             places);
  }
  Shape planes = x.shape().part(0, 2);
  planes.resize(x.ndim(), 1);
  return std::vector{
      values, places + reshape(arange(element_count(planes)), planes) * element_count(plane)};
}

Tensor lp_pool(Node& node) {
  const auto p = static_cast<double>(node.integer("p", 2));
  const Tensor powers = pow(abs(widened(node[0])), p);
  // With the overhang as padding, each mean is over the whole window.
  Window window = pool_window(node);
  const Shape shape = detail::windowed_shape("lp_pool", powers.shape(), window);
  for (size_t i = 0; i < window.size.size(); ++i) {
    const Size reach =
        (shape[i + 2] - 1) * window.stride[i] + (window.size[i] - 1) * window.dilation[i] + 1;
    window.pad_after[i] = larger(reach - window.pad_before[i] - powers.shape()[i + 2], 0);
  }
  window.ceil_mode = false;
  return astype(pow(nn::avg_pool(powers, window) * element_count(window.size), 1 / p),
                node[0].dtype());
}

Tensor max_unpool(Node& node) {
  const Tensor& x = node[0];
  const Window window = read_window(node, node.integers("kernel_shape"));
  Shape shape = x.shape();
  for (size_t i = 0; i < window.size.size(); ++i)
    shape[i + 2] = (shape[i + 2] - 1) * window.stride[i] + window.size[i] - window.pad_before[i] -
                   window.pad_after[i];
  if (node.has_input(2)) shape = node.sizes(2);
  return reshape(scatter(zeros({element_count(shape)}, x.dtype()), 0, flatten(node[1]), flatten(x)),
                 shape);
}

/// Each group multiplies only the rows that chose it.
Tensor grouped_matmul(Node& node) {
  const Tensor weights = node.flag("transB") ? matrix_transpose(node[1]) : node[1];
  const Tensor groups = flatten(node[2]);
  const Size choices = node[2].shape(1);
  std::vector<Tensor> places = {zeros({0}, int64)};
  std::vector<Tensor> products = {zeros({0, weights.shape(2)}, weights.dtype())};
  for (int64_t group = 0, count = node.known(weights.shape(0), "count of groups"); group < count;
       ++group) {
    places.push_back(nonzero(groups == group)[0]);
    const Tensor rows = take(node[0], floor_divide(places.back(), choices), 0);
    products.push_back(nn::linear(rows, matrix_transpose(weights(group)),
                                  node.has_input(3) ? node[3](group) : Tensor()));
  }
  node.optional(3);
  return reshape(take(concat(products), argsort(concat(places)), 0),
                 {node[2].shape(0), choices, weights.shape(2)});
}

}  // namespace

Window read_window(Node& node, const Ints& size) {
  enum Padding { given, valid, same_upper, same_lower };
  const size_t axes = size.size();
  const Shape pads = node.integers("pads", Ints(2 * axes, 0));
  Window window{size, node.integers("strides", Ints(axes, 1)),
                node.integers("dilations", Ints(axes, 1)), Shape(axes, 0), Shape(axes, 0)};
  detail::require(
      node[0].ndim() == axes + 2 && pads.size() == 2 * axes && window.stride.size() == axes &&
          window.dilation.size() == axes,
      {"window", "a size, strides, dilations and pads for each spatial axis", &node[0].shape()});
  const size_t padding = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  for (size_t i = 0; i < axes && padding != valid; ++i) {
    window.pad_before[i] = pads[i];
    window.pad_after[i] = pads[axes + i];
    if (padding == given) continue;
    const Size input = node[0].shape()[i + 2];
    const Size last_start = (input - 1) / window.stride[i] * window.stride[i];
    const Size total = larger(last_start + (Size(size[i]) - 1) * window.dilation[i] + 1 - input, 0);
    window.pad_before[i] = padding == same_upper ? total / 2 : total - total / 2;
    window.pad_after[i] = total - window.pad_before[i];
  }
  return window;
}

Window read_window(Node& node, const Tensor& weight) {
  Ints size;
  for (size_t axis = 2; axis < weight.ndim(); ++axis)
    size.push_back(node.known(weight.shape()[axis], "window"));
  return read_window(node, node.integers("kernel_shape", size));
}

Window pool_window(Node& node) {
  Window window = read_window(node, node.integers("kernel_shape"));
  window.ceil_mode = node.flag("ceil_mode");
  if (!window.ceil_mode) pad_short_input(node[0].shape(), window);
  return window;
}

void add_layer_ops(OpTable& table) {
  table["MatMul"] = [](Node& node) { return matmul(node[0], node[1]); };
  table["Gemm"] = gemm;
  table["Conv"] = conv;
  table["MaxPool"] = max_pool;
  table["AveragePool"] = [](Node& node) {
    return nn::avg_pool(node[0], pool_window(node), node.flag("count_include_pad"));
  };
  table["ConvTranspose"] = conv_transpose;
  table["LpPool"] = lp_pool;
  table["MaxUnpool"] = max_unpool;
  table["GroupedMatMul"] = grouped_matmul;
  table["Einsum"] = [](Node& node) { return einsum(node.text("equation"), node.inputs()); };
  table["Det"] = [](Node& node) { return linalg::det(node[0]); };
}

}  // namespace plait::onnx
