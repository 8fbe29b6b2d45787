#include "ir/routines.h"

namespace plait::ir {

Types Decompose::results(Layouts /*inputs*/) const { return {}; }

}  // namespace plait::ir
