#include "backend/cpu/lower.h"
#include "base/fail.h"

namespace plait::cpu {

void lower_routine(Schedule&, const ir::Fourier& op, Regions, Regions) {
  fail(ErrorKind::unsupported, "{} has no kernel", op.name);
}

}  // namespace plait::cpu
