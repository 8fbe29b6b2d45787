// Quantised tensors and models.
#include "feeds.h"
#include "function.h"

namespace plait::python {

PLAIT_ANNOTATION(std::vector<QuantizedLayer>, "Any", "list[QuantizedLayer]")

template <>
nb::object result_to_python(const std::vector<QuantizedLayer>& result) {
  const nb::object record = nb::module_::import_("plait._results").attr("QuantizedLayer");
  nb::list layers;
  for (const auto& [name, op, form, error] : result)
    layers.append(record(to_python(name), to_python(op), to_python(form), error));
  return layers;
}

namespace {

Model quantize_model(const Model& model, DType dtype, nb::handle calibration,
                     std::optional<double> tolerance) {
  QuantizeModelOptions options{.tolerance = tolerance};
  if (!calibration.is_none()) {
    if (PyDict_Check(calibration.ptr()) || !nb::isinstance<nb::iterable>(calibration))
      fail_argument("calibration as a list of feeds", calibration);
    options.calibration.emplace();
    for (const nb::handle feed : calibration) {
      if (!nb::hasattr(feed, "items"))
        fail_argument("each calibration feed as a dict of tensors by name", feed);
      // A generator may fill the same arrays again.
      NamedTensors& own = options.calibration->emplace_back();
      for (const auto& [name, x] : to_feed(model, feed))
        own.add(name, PyList_Check(calibration.ptr()) ? x : copy(x));
    }
  }
  return unlocked([&] { return quantize(model, dtype, options); });
}

nb::object quantize_either(nb::handle x, DType dtype, nb::handle calibration,
                           std::optional<double> tolerance, std::optional<std::int64_t> axis,
                           std::optional<std::int64_t> block) {
  if (nb::isinstance<Model>(x)) {
    if (axis || block)
      throw Error(ErrorKind::value, "quantize: axis and block are for a tensor, not a model");
    return nb::cast(quantize_model(nb::cast<Model>(x), dtype, calibration, tolerance));
  }
  if (!calibration.is_none() || tolerance)
    throw Error(ErrorKind::value,
                "quantize: calibration and tolerance are for a model, not a tensor");
  if (block && dtype == int8)
    throw Error(ErrorKind::value, "quantize: block is for int4, not int8");
  return to_python(
      quantize(to_tensor(x), dtype, {axis, block.value_or(QuantizeTensorOptions().block)}));
}

}  // namespace

void bind_quantization(const Scope& scope) {
  scope.def(
      "quantize(x, /, dtype='int8', calibration=None, *, tolerance=None, axis=None, block=None)",
      quantize_either,
      "A tensor or a Model with codes of 'int8' or 'int4'. For a model, `calibration` is a list of "
      "typical feeds, and a layer whose relative error is above `tolerance` stays in float32. For "
      "a tensor, each slice along `axis` has a scale in int8, and int4 has blocks along it.");
  scope.def("dequantize(x, /)", dequantize);
  scope.def("from_codes(codes, scales, zero_points=None, axis=-1, block=0)",
            [](const Tensor& codes, const Tensor& scales, const std::optional<Tensor>& zero_points,
               std::int64_t axis, std::int64_t block) {
              return from_codes(codes, scales, zero_points.value_or(Tensor()), {axis, block});
            });
  scope.def("quantization_report(model)", quantization_report);
}

}  // namespace plait::python
