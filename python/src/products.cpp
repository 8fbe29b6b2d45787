// Products of tensors.
#include "function.h"

namespace plait::python {

PLAIT_CHOICES(Overlap, "full", "same", "valid")
PLAIT_CHOICES(Boundary, "fill", "wrap", "symm")
PLAIT_ANNOTATION(PairedAxes, "int | Sequence[Axes]", "Any")

template <>
PairedAxes from_python<PairedAxes>(nb::handle value) {
  if (!is_list(value)) return from_python<std::int64_t>(value);
  const auto lists = list_from_python<std::vector<Ints>>(value);
  if (lists.size() != 2) fail_argument("a count of axes, or two lists of them", value);
  return {lists[0], lists[1]};
}

void bind_products(const Scope& scope) {
  scope.def("matmul(x1, x2, /, out=None)", matmul);
  scope.def("vecdot(x1, x2, /, *, axis=-1, out=None)", vecdot);
  scope.def("dot(a, b, out=None)", dot);
  scope.def("outer(x1, x2, /, out=None)", outer);
  scope.def("tensordot(x1, x2, /, axes=2)", tensordot);
  scope.def("einsum(subscripts, /, *operands, out=None)", einsum);

  scope.def("addmm(input, mat1, mat2, *, beta=1, alpha=1, out=None)", addmm);
  scope.def("addmv(input, mat, vec, *, beta=1, alpha=1, out=None)", addmv);
  scope.def("addr(input, vec1, vec2, *, beta=1, alpha=1, out=None)", addr);
  scope.def("baddbmm(input, batch1, batch2, *, beta=1, alpha=1, out=None)", baddbmm);

  scope.def("convolve2d(in1, in2, mode='full', boundary='fill', fillvalue=0)", convolve2d);
  scope.def("correlate2d(in1, in2, mode='full', boundary='fill', fillvalue=0)", correlate2d);
}

}  // namespace plait::python
