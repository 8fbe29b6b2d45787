// Arrow's PyCapsule interface, both ways.
#include <plait/arrow.h>

#include "exchange.h"

namespace plait::python {
namespace {

template <class Struct>
Struct* in_capsule(nb::handle capsule, const char* name) {
  void* const pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw nb::python_error();
  return static_cast<Struct*>(pointer);
}

/// With a struct that is not filled in yet.
template <class Struct>
nb::object arrow_capsule(const char* name) {
  return nb::capsule(new Struct{}, name, [](void* pointer) noexcept {
    auto* const own = static_cast<Struct*>(pointer);
    if (own->release != nullptr) own->release(own);
    delete own;
  });
}

/// `x` with the numbers and the offsets of this type, unless its integers might not fit.
Tensor as_requested(const Tensor& x, const ArrowSchema& requested) {
  ArrowSchema schema = requested;
  schema.release = [](ArrowSchema* own) { own->release = nullptr; };
  ArrowArray no_rows{};
  no_rows.n_children = schema.n_children;
  no_rows.release = [](ArrowArray* own) { own->release = nullptr; };
  const Tensor like = from_arrow(&schema, &no_rows);
  const bool converts =
      can_cast(x.dtype(), like.dtype()) || (is_floating(x.dtype()) && is_floating(like.dtype()));
  const Tensor values = converts ? astype(x.values(), like.dtype()) : x.values();
  if (x.layout() != LayoutKind::ragged) return x.is_dense() ? values : x;
  const bool fits = !like.is_dense() && values.shape(0) <= INT32_MAX;
  return ragged::from_offsets(values,
                              fits ? astype(x.offsets(), like.offsets().dtype()) : x.offsets());
}

}  // namespace

Tensor tensor_from_arrow(nb::handle value, std::optional<bool> copies) {
  Tensor tensor;
  if (nb::hasattr(value, "__arrow_c_array__")) {
    const nb::object pair = value.attr("__arrow_c_array__")();
    tensor = from_arrow(in_capsule<ArrowSchema>(pair[0], "arrow_schema"),
                        in_capsule<ArrowArray>(pair[1], "arrow_array"), copies != false);
  } else if (nb::hasattr(value, "__arrow_c_stream__")) {
    const nb::object stream = value.attr("__arrow_c_stream__")();
    tensor =
        from_arrow(in_capsule<ArrowArrayStream>(stream, "arrow_array_stream"), copies != false);
  } else {
    fail_argument("an object with __arrow_c_array__ or __arrow_c_stream__", value);
  }
  return copies == true ? copy(tensor) : tensor;
}

nb::object to_arrow_capsules(const Tensor& x, nb::handle requested_schema) {
  const nb::object schema = arrow_capsule<ArrowSchema>("arrow_schema");
  const nb::object array = arrow_capsule<ArrowArray>("arrow_array");
  const Tensor own =
      requested_schema.is_none()
          ? x
          : as_requested(x, *in_capsule<ArrowSchema>(requested_schema, "arrow_schema"));
  to_arrow(own, in_capsule<ArrowSchema>(schema, "arrow_schema"),
           in_capsule<ArrowArray>(array, "arrow_array"));
  return nb::make_tuple(schema, array);
}

}  // namespace plait::python
