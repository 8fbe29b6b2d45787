// What every function of the C interface does at its border: checks, and errors as statuses.
#pragma once

#include <plait/c_api.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"

namespace plait::c_api {

/// Keeps the message of the exception that is being handled, and gives its status.
plait_status current_failure() noexcept;

template <class Work>
plait_status guarded(Work work) noexcept {
  try {
    work();
    return PLAIT_OK;
  } catch (...) {
    return current_failure();
  }
}

template <class T>
T* required(const char* name, T* pointer) {
  if (pointer == nullptr) fail(ErrorKind::value, "the argument {} is null", name);
  return pointer;
}

/// Refuses a struct that is too small to be any version's.
void require_struct_size(size_t size);
/// Refuses a newer caller's struct if it sets a field that this library lacks.
void require_no_newer_fields(const void* options, size_t size, size_t known_size);

/// The caller's options, with zeros for the fields that its header lacks.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  require_struct_size(given->struct_size);
  require_no_newer_fields(given, given->struct_size, sizeof options);
  std::memcpy(&options, given, std::min(given->struct_size, sizeof options));
  return options;
}

/// Fills in the fields that both the caller and this library know.
template <class Struct>
void write_struct(Struct value, Struct* target) {
  require_struct_size(target->struct_size);
  value.struct_size = target->struct_size;
  std::memcpy(target, &value, std::min(value.struct_size, sizeof value));
}

}  // namespace plait::c_api
