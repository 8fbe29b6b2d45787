// The array functions.
#include "exchange.h"

namespace plait::python {
namespace {

using namespace nb::literals;

Tensor as_array(nb::handle value, std::optional<DType> dtype, std::optional<bool> copies) {
  const Tensor tensor = to_tensor(value, dtype);
  const bool converts = dtype && *dtype != tensor.dtype();
  if (copies == false && (converts || !is_array(value))) {
    throw Error(ErrorKind::value, "asarray: the result would be a copy, but copy is False");
  }
  return converts ? astype(tensor, *dtype) : copies == true ? copy(tensor) : tensor;
}

Tensor as_type(const Tensor& x, DType dtype, bool copies) {
  return copies && dtype == x.dtype() ? copy(x) : astype(x, dtype);
}

Tensor range(const Scalar& start, std::optional<Scalar> stop, const Scalar& step,
             std::optional<DType> dtype) {
  return stop ? arange(start, *stop, step, dtype) : arange(0, start, step, dtype);
}

template <auto make>
Tensor filled(const Shape& shape, std::optional<DType> dtype) {
  return make(shape, dtype.value_or(float32));
}

/// NumPy's widths: one number, one pair, or a pair for each axis.
Tensor pad_as_numpy(const Tensor& x, nb::handle pad_width, PadMode mode, const Operand& value) {
  const auto pair = [](nb::handle widths) {
    const auto sizes = from_python<Shape>(widths);
    if (sizes.empty() || sizes.size() > 2)
      throw Error(ErrorKind::value, "pad: expected widths in pairs");
    return PadWidth{sizes[0], sizes.back()};
  };
  std::vector<PadWidth> widths;
  if (is_list(pad_width) && (nb::len(pad_width) == 0 || is_list(pad_width[0]))) {
    for (const nb::handle entry : pad_width) widths.push_back(pair(entry));
  } else {
    widths = {pair(pad_width)};
  }
  if (widths.size() == 1) widths.resize(x.ndim(), PadWidth(widths[0]));
  return pad(x, widths, mode, value);
}

nb::object conditional(nb::handle predicate, nb::handle if_true, nb::handle if_false,
                       const nb::args& operands) {
  const NamedTensors results =
      cond(to_tensor(predicate), to_function(if_true), to_function(if_false),
           from_python<std::vector<Tensor>>(operands));
  return results.size() > 0 && !results.begin()->first.empty() ? to_python(results)
                                                               : unpacked(results);
}

}  // namespace

void bind_ops(nb::module_& module, nb::class_<Tensor>& tensor) {
  const auto function = [&](const char* name, auto op, const auto&... arguments) {
    module.def(name, wrapped(op), arguments...);
  };
  const auto function_and_method = [&](const char* name, auto op, const auto&... arguments) {
    function(name, op, "x"_a, arguments...);
    tensor.def(name, wrapped(op), arguments...);
  };
  const auto dtype = "dtype"_a = nb::none();
  const auto all_axes = "axis"_a = nb::none();
  const auto keepdims = "keepdims"_a = false;

  function("asarray", as_array, "obj"_a, dtype, "copy"_a = nb::none());
  function("from_dlpack", tensor_from_dlpack, "x"_a, "copy"_a = nb::none());
  function("empty", filled<empty>, "shape"_a, dtype);
  function("zeros", filled<zeros>, "shape"_a, dtype);
  function("ones", filled<ones>, "shape"_a, dtype);
  function("full", full, "shape"_a, "fill_value"_a, dtype);
  function("zeros_like", zeros_like, "x"_a, dtype);
  function("ones_like", ones_like, "x"_a, dtype);
  function("arange", range, "start"_a, "stop"_a = nb::none(), "step"_a = 1, dtype);

#define PLAIT_BIND(name) function(#name, static_cast<Tensor (*)(const Tensor&)>(name), "x"_a);
  PLAIT_UNARY_OPS(PLAIT_BIND)
#undef PLAIT_BIND
#define PLAIT_BIND(name) \
  function(#name, static_cast<Tensor (*)(const Operand&, const Operand&)>(name), "x1"_a, "x2"_a);
  PLAIT_BINARY_OPS(PLAIT_BIND)
#undef PLAIT_BIND
  function("where", where, "condition"_a, "x1"_a, "x2"_a);
  function("clip", clip, "x"_a, "min"_a = nb::none(), "max"_a = nb::none());
  function("matmul", matmul, "x1"_a, "x2"_a);

#define PLAIT_BIND(name) function_and_method(#name, name, all_axes, keepdims);
  PLAIT_REDUCTIONS(PLAIT_BIND)
  PLAIT_BIND(argmax)
  PLAIT_BIND(argmin)
#undef PLAIT_BIND

  function_and_method("astype", as_type, "dtype"_a, "copy"_a = true);
  function_and_method("copy", copy);
  function_and_method("flatten", flatten, "start"_a = 0, "end"_a = -1);
  function_and_method("expand_dims", expand_dims, "axis"_a = 0);
  function_and_method("squeeze", squeeze, all_axes);
  function_and_method("permute_dims", permute_dims, "axes"_a);
  function_and_method("broadcast_to", broadcast_to, "shape"_a);
  function("reshape", reshape, "x"_a, "shape"_a);
  tensor.def("reshape", [](const Tensor& x, const nb::args& shape) {
    return reshape(
        x, from_python<Shape>(shape.size() == 1 ? nb::handle(shape[0]) : nb::handle(shape)));
  });
  function("ascontiguousarray", ascontiguousarray, "x"_a);
  function("swapaxes", swapaxes, "x"_a, "axis1"_a, "axis2"_a);
  function("matrix_transpose", matrix_transpose, "x"_a);
  function("flip", flip, "x"_a, all_axes);
  function("concat", concat, "arrays"_a, "axis"_a = 0);
  function("stack", stack, "arrays"_a, "axis"_a = 0);
  function("split_sizes", split_sizes, "x"_a, "lengths"_a, "axis"_a = 0);
  function("tile", tile, "x"_a, "repetitions"_a);
  function("pad", pad_as_numpy, "x"_a, "pad_width"_a, "mode"_a = "constant",
           "constant_values"_a = 0);

  function("select", static_cast<Tensor (*)(const Tensor&, std::int64_t, Size)>(select), "x"_a,
           "axis"_a, "index"_a);
  function("narrow", narrow, "x"_a, "axis"_a, "start"_a, "length"_a);
  function("take", take, "x"_a, "indices"_a, all_axes);
  function("take_along_axis", take_along_axis, "x"_a, "indices"_a, "axis"_a = -1);
  function("tril", tril, "x"_a, "k"_a = 0);
  function("triu", triu, "x"_a, "k"_a = 0);
  function("may_share_memory", may_share_memory, "a"_a, "b"_a);
  module.def("cond", conditional, "predicate"_a, "if_true"_a, "if_false"_a, "operands"_a);
}

}  // namespace plait::python
