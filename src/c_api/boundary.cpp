#include "c_api/boundary.h"

#include <plait/runtime.h>

#include <span>

#include "base/memory.h"

namespace plait::c_api {
namespace {

struct LastError {
  std::string message;
};
/// Its own variable, so that a failure can be reported when there is no memory left.
thread_local constinit const char* last_error_text = "";

plait_status failed(plait_status status, const char* message) noexcept {
  try {
    last_error_text = per_thread<LastError>().message.assign(message).c_str();
  } catch (const std::exception&) {
    last_error_text = "out of memory";
  }
  return status;
}

plait_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::value: return PLAIT_ERROR_VALUE;
    case ErrorKind::index: return PLAIT_ERROR_INDEX;
    case ErrorKind::type: return PLAIT_ERROR_TYPE;
    case ErrorKind::memory: return PLAIT_ERROR_MEMORY;
    case ErrorKind::io: return PLAIT_ERROR_IO;
    case ErrorKind::not_found: return PLAIT_ERROR_NOT_FOUND;
    case ErrorKind::unsupported: return PLAIT_ERROR_UNSUPPORTED;
    case ErrorKind::cancelled: return PLAIT_ERROR_CANCELLED;
  }
  return PLAIT_ERROR_INTERNAL;
}

}  // namespace

plait_status current_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return failed(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return failed(PLAIT_ERROR_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(PLAIT_ERROR_INTERNAL, error.what());
  } catch (...) {
    return failed(PLAIT_ERROR_INTERNAL, "an exception of an unknown type");
  }
}

void require_struct_size(size_t size) {
  constexpr size_t largest = 4096;  // more is surely a field that was never set
  if (size < sizeof size || size > largest || size % alignof(size_t) != 0)
    fail(ErrorKind::value, "struct_size must be the size of the struct, but is {}", size);
}

void require_no_newer_fields(const void* options, size_t size, size_t known_size) {
  const auto newer =
      std::span(static_cast<const char*>(options), size).subspan(std::min(size, known_size));
  if (std::ranges::any_of(newer, std::identity())) {
    fail(ErrorKind::unsupported,
         "the options set a field that is newer than version {} of the C interface",
         PLAIT_C_API_VERSION);
  }
}

}  // namespace plait::c_api

int32_t plait_c_api_version() { return PLAIT_C_API_VERSION; }

const char* plait_last_error() { return plait::c_api::last_error_text; }

plait_status plait_set_threads(int32_t count) {
  return plait::c_api::guarded([&] { plait::set_threads(count); });
}

int32_t plait_get_threads() {
  int32_t count = 0;
  plait::c_api::guarded([&] { count = plait::get_threads(); });
  return count;
}
