// Products of tensors.
#include "function.h"

namespace plait::python {

void bind_products(const Scope& scope) { scope.def("matmul(x1, x2, /, out=None)", matmul); }

}  // namespace plait::python
