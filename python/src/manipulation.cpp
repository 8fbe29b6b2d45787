// Changing a tensor's shape or type.
#include "function.h"

namespace plait::python {
namespace {

Tensor reshaped(const Tensor& x, const Shape& shape, std::optional<bool> copies) {
  Tensor result = reshape(copies == true ? copy(x) : x, shape);
  if (copies == false && !x.is_recorded() &&
      result.values().array().storage.get() != x.values().array().storage.get()) {
    throw Error(ErrorKind::value, "reshape: these strides need a copy, but copy is False");
  }
  return result;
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

}  // namespace

void bind_manipulation(const Scope& scope) {
  scope.def("astype(x, dtype, /, *, copy=True, device=None)",
            [](const Tensor& x, DType dtype, bool copies) {
              return copies && dtype == x.dtype() ? copy(x) : astype(x, dtype);
            });
  scope.def("bitcast(x, dtype, /)", bitcast);
  scope.def("copy(x, /, order='C')", copy);
  scope.def("ascontiguousarray(x, /)", ascontiguousarray);
  scope.def("real(x, /)", real);
  scope.def("imag(x, /)", imag);
  scope.def("reshape(x, /, shape, *, copy=None)", reshaped);
  scope.def("ravel(x, /)", ravel);
  scope.def("flatten(x, /, start=0, end=-1)", flatten);
  scope.def("expand_dims(x, /, axis=0)", expand_dims);
  scope.def("with_labels(x, /, labels)", with_labels);
  scope.def("squeeze(x, /, axis=None)", squeeze);
  scope.def("atleast_1d(x, /)", atleast_1d);
  scope.def("atleast_2d(x, /)", atleast_2d);
  scope.def("atleast_3d(x, /)", atleast_3d);
  scope.def("resize(x, /, shape)", resize);
  scope.def("permute_dims(x, /, axes)", permute_dims);
  scope.def("swapaxes(x, /, axis1, axis2)", swapaxes);
  scope.def("moveaxis(x, /, source, destination)", moveaxis);
  scope.def("matrix_transpose(x, /)", matrix_transpose);
  scope.def("flip(x, /, axis=None)", flip);
  scope.def("fliplr(x, /)", fliplr);
  scope.def("flipud(x, /)", flipud);
  scope.def("broadcast_to(x, /, shape)", broadcast_to);
  scope.def("broadcast_arrays(*arrays)", broadcast_arrays);
  scope.def("broadcast_shapes(*shapes)", [](nb::handle shapes) {
    return broadcast_shapes(list_from_python<std::vector<Shape>>(shapes));
  });
  scope.def("unfold(x, /, axis, size, step)", unfold);
  scope.def("diagonal(x, /, offset=0)", diagonal);
  scope.def("as_strided(x, /, shape, strides, storage_offset=None)", as_strided);
  scope.def("concat(arrays, /, axis=0, out=None)", concat);
  scope.def("stack(arrays, /, axis=0, out=None)", stack);
  scope.def("unstack(x, /, axis=0)", unstack);
  scope.def("split(x, /, indices_or_sections, axis=0)", split);
  scope.def("split_sizes(x, /, lengths, axis=0)", split_sizes);
  scope.def("tile(x, /, repetitions)", tile);
  scope.def("repeat(x, /, repeats, axis=None)", repeat);
  scope.def("roll(x, /, shift, axis=None)", roll);
  scope.def("pad(x, /, pad_width, mode='constant', constant_values=0)", pad_as_numpy);
}

}  // namespace plait::python
