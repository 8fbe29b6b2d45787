#include <plait/runtime.h>

namespace plait {

std::string version() { return PLAIT_VERSION; }

}  // namespace plait
