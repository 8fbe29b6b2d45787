// plait.linalg
#include "function.h"

namespace plait::python {

void bind_linalg(const Scope& parent) { parent.submodule("linalg", "Linear algebra."); }

}  // namespace plait::python
