// plait.sparse and plait.ragged, and exchange with SciPy.
#include "function.h"

namespace plait::python {

PLAIT_CHOICES(LayoutKind, "dense", "coo", "csr", "csc", "ragged")
PLAIT_RESULT(ragged::Padded, Padded, values, mask)

namespace {

Tensor make_coo(nb::handle indices, const Tensor& values, const Shape& shape) {
  if (is_array(indices)) return sparse::coo(to_tensor(indices), values, shape);
  return sparse::coo(from_python<std::vector<Tensor>>(indices), values, shape);
}

Tensor from_scipy(nb::handle matrix) {
  const auto format = from_python<std::string>(nb::getattr(matrix, "format", nb::str()));
  if (format != "coo" && format != "csr" && format != "csc")
    fail_argument("a SciPy array or matrix in the format coo, csr or csc", matrix);
  const auto part = [&](const char* name) { return to_tensor(matrix.attr(name)); };
  const auto shape = from_python<Shape>(matrix.attr("shape"));
  if (format == "coo") return make_coo(matrix.attr("coords"), part("data"), shape);
  // SciPy may keep spare room after the entries.
  const Slice used = slice({}, part("indptr").at<std::int64_t>(-1));
  if (shape.size() == 1)
    return sparse::coo(std::vector<Tensor>{part("indices")(used)}, part("data")(used), shape);
  return (format == "csr" ? sparse::csr : sparse::csc)(part("indptr"), part("indices")(used),
                                                       part("data")(used), shape);
}

nb::object to_scipy(const Tensor& x) {
  x.nnz();
  const auto array = [](const Tensor& part) -> nb::object {
    return to_python(part).attr("numpy")();
  };
  nb::list coords;
  for (std::int64_t axis = 0; x.layout() == LayoutKind::coo && axis < std::ssize(x.shape()); ++axis)
    coords.append(array(x.indices(axis)));
  const nb::tuple parts =
      x.layout() == LayoutKind::coo
          ? nb::make_tuple(array(x.values()), nb::tuple(coords))
          : nb::make_tuple(array(x.values()), array(x.indices()), array(x.offsets()));
  nb::object shared = nb::module_::import_("scipy.sparse")
                          .attr((to_string(x.layout()) + "_array").c_str())(
                              parts, nb::arg("shape") = to_python(x.shape()));
  // Even to read such a matrix, SciPy may merge its entries in place.
  if (x.layout() == LayoutKind::coo || from_python<bool>(shared.attr("has_canonical_format")))
    return shared;
  return shared.attr("copy")();
}

}  // namespace

void bind_layouts(const Scope& scope) {
  scope.def("to_dense(x, /)", to_dense);
  scope.def("to_layout(x, /, layout)", to_layout);
  const Scope sparse_module = scope.submodule("sparse", "Sparse tensors: COO, CSR and CSC.");
  sparse_module.def("coo(indices, values, shape)", make_coo);
  sparse_module.def("csr(indptr, indices, values, shape)", sparse::csr);
  sparse_module.def("csc(indptr, indices, values, shape)", sparse::csc);
  sparse_module.def("from_dense(x, /, layout='coo')", sparse::from_dense);
  sparse_module.def("from_scipy(matrix, /)", from_scipy,
                    "A sparse tensor over a SciPy array's buffers.");
  sparse_module.def("to_scipy(x, /)", to_scipy,
                    "A SciPy array over a sparse tensor's buffers; or a copy, for CSR or CSC that "
                    "is out of order.");
  const Scope ragged_module = scope.submodule("ragged", "Tensors whose rows differ in length.");
  ragged_module.def("from_offsets(values, offsets)", ragged::from_offsets);
  ragged_module.def("from_rows(rows)", ragged::from_rows);
  ragged_module.def("to_padded(x, /, fill=0, length=None)", ragged::to_padded);
}

}  // namespace plait::python
