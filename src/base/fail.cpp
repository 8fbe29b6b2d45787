#include "base/fail.h"

#include <fmt/format.h>

namespace plait {

void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments));
}

std::string quote(std::string_view text) { return fmt::format("{:?}", text); }

}  // namespace plait
