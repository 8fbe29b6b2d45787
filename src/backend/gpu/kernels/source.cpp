#include "backend/gpu/kernels/source.h"

#include <algorithm>

namespace plait::gpu {

const char* stored_type(DType dtype) {
  constexpr const char* names[] = {"u8",  "i8",  "i16", "i32", "i64",   "u8",    "u16",
                                   "u32", "u64", "u16", "u16", "float", "double"};
  static_assert(std::size(names) == static_cast<size_t>(float64) + 1);
  return names[static_cast<size_t>(dtype)];
}

const char* value_type(DType dtype) {
  return stored_type(dtype == float16 || dtype == bfloat16 ? float32 : dtype);
}

std::string pack_type(Source& source, DType dtype, int count) {
  std::string name = fmt::format("{}_x{}", stored_type(dtype), count);
  source.define(fmt::format("typedef struct ALIGNED({}) {{ {} e[{}]; }} {};",
                            std::min(itemsize(dtype) * count, widest_access), stored_type(dtype),
                            count, name));
  return name;
}

std::string Source::pointer(const Region& region, Use use) {
  const auto [begin, end] = byte_range(region);
  largest_ = std::max(largest_, (end - begin) / itemsize(region.dtype));
  operands_.push_back(region);
  uses_.push_back(use);
  return fmt::format("p{}", operands_.size() - 1);
}

std::string Source::number(int64_t value) {
  largest_ = std::max(largest_, std::abs(value));
  if (lowering_.target().fixes_sizes || value == 0 || value == 1)
    return fmt::format("(index){}", value);
  const auto place = static_cast<size_t>(std::ranges::find(numbers_, value) - numbers_.begin());
  if (place == numbers_.size()) numbers_.push_back(value);
  return fmt::format("n{}", place);
}

const std::string& Source::fault_record() {
  if (fault_record_.empty()) fault_record_ = pointer(lowering_.fault_record(), Use::write);
  return fault_record_;
}

void Source::define(const std::string& text) {
  if (!definitions_.contains(text)) definitions_ += text + "\n";
}

void Source::end_function(std::string_view signature) {
  definitions_ += fmt::format("INLINE {} {{\n{}}}\n", signature, std::exchange(lines_, {}));
}

std::string Source::prefetches(int64_t threads) {
  constexpr int64_t line_bytes = 128;
  constexpr int64_t most_bytes = 16 << 20;
  std::string text;
  for (size_t i = 0; i < operands_.size() && lowering_.target().fixes_sizes; ++i) {
    const auto [begin, end] = byte_range(operands_[i]);
    if (uses_[i] != Use::read_all || begin < 0 || end > most_bytes) continue;
    text += fmt::format(
        "_Pragma(\"unroll 1\")\n"
        "for (u32 at = (GROUP * THREADS + THREAD) * {0}; at < {1}; at += {2})\n"
        "  PREFETCH(ADDRESS(p{3}) + at);\n",
        line_bytes, end, std::min(threads * line_bytes, most_bytes), i);
  }
  return text;
}

void Source::end_kernel(std::string description, int64_t groups, int threads,
                        int groups_on_a_core) {
  if (groups > INT32_MAX)
    fail(ErrorKind::unsupported, "a kernel may have at most {} groups of threads", INT32_MAX);
  std::vector<std::string> declared;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  std::string openings;
  for (size_t i = 0; i < operands_.size(); ++i) {
    const std::string type = fmt::format("GLOBAL {}*", stored_type(operands_[i].dtype));
    const std::string& name = arguments.emplace_back(fmt::format("p{}", i));
    declared.push_back(fmt::format("OPERAND({})", name));
    parameters.push_back(
        fmt::format("{} {}{}", type, uses_[i] == Use::write_apart ? "RESTRICT " : "", name));
    openings += fmt::format("{} = ({})ADDRESS({});\n", parameters.back(), type, name);
  }
  for (size_t i = 0; i < numbers_.size(); ++i) {
    const std::string& name = arguments.emplace_back(fmt::format("n{}", i));
    declared.push_back(fmt::format("i64 {}_wide", name));
    parameters.push_back("const index " + name);
    openings += fmt::format("{} = (index){}_wide;\n", parameters.back(), name);
  }
  // Half the range leaves room for indices that run past the end.
  const int bits = std::max(largest_, groups * threads) < (1 << 30) ? 32 : 64;
  std::string text = fmt::format(
      "typedef i{0} index;\ntypedef u{0} uindex;\n#define THREADS {1}\n"
      "#define PARAMETERS {2}\n#define ARGUMENTS {3}\n{4}"
      "KERNEL(THREADS, {5}) {6}({7}) {{\n{8}{9}AWAIT_EARLIER_KERNELS;\n{10}}}\n",
      bits, threads, join(parameters, std::identity()), join(arguments, std::identity()),
      definitions_, groups_on_a_core, kernel_name, join(declared, std::identity()), openings,
      prefetches(groups * threads), lines_);
  lowering_.add(std::move(description), std::move(text),
                {nullptr, groups, threads, operands_.size(), numbers_}, operands_);
}

}  // namespace plait::gpu
