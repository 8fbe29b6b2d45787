#pragma once

#include <stdexcept>
#include <string>

namespace plait {

enum class ErrorKind {
  value,        ///< a shape, an option or a file's contents are wrong
  index,        ///< an index or an axis is out of range
  type,         ///< an element type is wrong
  memory,       ///< an allocation is too large
  io,           ///< a file cannot be read or written
  not_found,    ///< a file does not exist
  unsupported,  ///< the request is valid, but Plait cannot do it
  cancelled,    ///< a Runner was told to stop
};

/// What every function of Plait throws. The message names the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace plait
