// The text of one kernel, in the C that CUDA and OpenCL share. The driver's prelude supplies what
// they do not. Nothing that a user named goes into it.
#pragma once

#include "backend/gpu/lowering.h"
#include "base/fail.h"

namespace plait::gpu {

class Source {
 public:
  enum class Use : std::uint8_t {
    read,
    /// Weights, which are fetched into the cache while the kernel before this one still runs.
    read_all,
    write,
    /// It overlaps no other operand, so loads may pass its stores.
    write_apart,
  };

  explicit Source(Lowering& lowering) : lowering_(lowering) {}
  Lowering& lowering() const { return lowering_; }

  /// Adds an operand that is on the device, and gives the name of its first element's address.
  std::string pointer(const Region& region, Use use);
  /// A size or a stride, of the type `index`: itself, or the name of a parameter.
  std::string number(int64_t value);
  std::string fresh_name() { return fmt::format("v{}", names_++); }
  /// The name of `Lowering::fault_record`.
  const std::string& fault_record();

  /// Puts a definition before the kernel, unless it is there.
  void define(const std::string& text);

  template <class... Arguments>
  void line(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    lines_ += fmt::vformat(format, fmt::make_format_args(arguments...)) + "\n";
  }
  /// Makes the lines so far the body of a function. Its first parameter is `PARAMETERS`, for which
  /// a caller passes `ARGUMENTS`.
  void end_function(std::string_view signature);
  /// Makes the lines so far the kernel's body, and schedules it.
  void end_kernel(std::string description, int64_t groups, int threads = group_threads,
                  int groups_on_a_core = 1);

 private:
  std::string prefetches(int64_t threads);

  Lowering& lowering_;
  std::vector<Region> operands_;
  std::vector<Use> uses_;
  std::vector<int64_t> numbers_;
  int64_t largest_ = 0;
  int names_ = 0;
  std::string fault_record_;
  std::string definitions_;
  std::string lines_;
};

/// The C type of an element in memory.
const char* stored_type(DType dtype);
/// The C type of an element in a variable, where a 16-bit float is a float.
const char* value_type(DType dtype);
/// The name of a struct of `count` stored elements, `e`, which is loaded and stored at once.
std::string pack_type(Source& source, DType dtype, int count);

}  // namespace plait::gpu
