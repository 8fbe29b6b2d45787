#include "ir/routines.h"

namespace plait::ir {

Types Fourier::results(Layouts /*inputs*/) const { return {}; }

}  // namespace plait::ir
