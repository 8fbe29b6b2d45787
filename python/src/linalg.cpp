// plait.linalg, and dist.
#include "function.h"

namespace plait::python {

PLAIT_CHOICES(linalg::QrMode, "reduced", "complete")
PLAIT_RESULT(linalg::Eig, EigResult, eigenvalues, eigenvectors)
PLAIT_RESULT(linalg::Qr, QRResult, q, r)
PLAIT_RESULT(linalg::Slogdet, SlogdetResult, sign, logabsdet)
PLAIT_RESULT(linalg::Svd, SVDResult, u, s, vh)

PLAIT_ANNOTATION(linalg::NormOrder, "float | Literal['fro', 'nuc']", "float | str")
template <>
linalg::NormOrder from_python<linalg::NormOrder>(nb::handle value) {
  if (PyUnicode_Check(value.ptr())) return from_python<std::string>(value).c_str();
  return from_python<double>(value);
}

void bind_linalg(const Scope& parent) {
  parent.def("dist(input, other, p=2)", dist);

  const Scope scope = parent.submodule("linalg", "Linear algebra.");
  for (const char* name :
       {"diagonal", "matmul", "matrix_transpose", "outer", "tensordot", "vecdot"})
    scope.object().attr(name) = parent.object().attr(name);
  scope.def("cross(x1, x2, /, *, axis=-1)", linalg::cross);
  scope.def("matrix_power(x, n, /)", linalg::matrix_power);
  scope.def("trace(x, /, *, offset=0, dtype=None)", linalg::trace);
  scope.def("solve(x1, x2, /)", linalg::solve);
  scope.def("inv(x, /)", linalg::inv);
  scope.def("pinv(x, /, *, rtol=None)", linalg::pinv);
  scope.def("matrix_rank(x, /, *, rtol=None)", linalg::matrix_rank);
  scope.def("det(x, /)", linalg::det);
  scope.def("slogdet(x, /)", linalg::slogdet);
  scope.def("cholesky(x, /, *, upper=False)", linalg::cholesky);
  scope.def("qr(x, /, mode='reduced')", linalg::qr);
  scope.def("svd(x, /, full_matrices=True)", linalg::svd);
  scope.def("svdvals(x, /)", linalg::svdvals);
  scope.def("eig(x, /)", linalg::eig);
  scope.def("eigvals(x, /)", linalg::eigvals);
  scope.def("eigh(x, /)", linalg::eigh);
  scope.def("eigvalsh(x, /)", linalg::eigvalsh);
  scope.def("vector_norm(x, /, *, axis=None, keepdims=False, ord=2)", linalg::vector_norm);
  scope.def("matrix_norm(x, /, *, keepdims=False, ord='fro')", linalg::matrix_norm);
}

}  // namespace plait::python
