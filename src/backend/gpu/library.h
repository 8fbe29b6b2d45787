// The drivers' libraries are loaded when they are first needed, so that one build runs everywhere.
#pragma once

#include "base/fail.h"
#include "base/system.h"

namespace plait::gpu {

class Library {
 public:
  /// `what` says what is missing if the file is.
  Library(const char* what, std::string file) : file_(std::move(file)) {
    std::string reason;
    handle_ = open_library(file_.c_str(), reason);
    if (handle_ == nullptr) fail(ErrorKind::unsupported, "{} is not installed: {}", what, reason);
  }

  template <class Function>
  Function find(const char* name) const {
    void* const function = library_function(handle_, name);
    if (function == nullptr)
      fail(ErrorKind::unsupported, "{} is too old: it lacks {}", file_, name);
    return reinterpret_cast<Function>(function);
  }

 private:
  std::string file_;
  void* handle_;
};

#define PLAIT_QUOTED(name) #name
/// A member with the name and the type of a function of `library`. A name that the header defines
/// as a macro becomes that of the version which the header declares.
#define PLAIT_IMPORT(name) \
  decltype(&::name) name = library.find<decltype(&::name)>(PLAIT_QUOTED(name))

}  // namespace plait::gpu
