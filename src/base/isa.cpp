#include "base/isa.h"

#include <plait/runtime.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/system.h"

namespace plait {
namespace {

#ifdef __ARM_NEON
constexpr const char* baseline_name = "neon";
#else
constexpr const char* baseline_name = "portable";
#endif

Isa best_isa() {
#ifdef __x86_64__
  // These also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2"))) {
    return Isa::baseline;
  }
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd");
  return avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

Isa highest_allowed_isa() {
  const std::string cap = environment_variable("PLAIT_ISA");
  if (cap.empty() || cap == "avx512") return Isa::avx512;
  if (cap == "avx2") return Isa::avx2;
  if (cap == "portable" || cap == "neon") return Isa::baseline;
  fail(ErrorKind::value, "PLAIT_ISA must be avx512, avx2, neon or portable, but is {}", quote(cap));
}

}  // namespace

Isa active_isa() {
  static const Isa isa = std::min(best_isa(), highest_allowed_isa());
  return isa;
}

#ifdef __x86_64__
bool has_byte_dots() {
  if (active_isa() == Isa::avx512) return __builtin_cpu_supports("avx512vnni");
  return active_isa() < highest_allowed_isa() && __builtin_cpu_supports("avxvnni");
}

bool has_bfloat16_dots() {
  return active_isa() == Isa::avx512 && __builtin_cpu_supports("avx512bf16");
}
#else
bool has_byte_dots() { return false; }
bool has_bfloat16_dots() { return false; }
#endif

std::string instruction_set() {
  return std::array{baseline_name, "avx2", "avx512"}[static_cast<std::size_t>(active_isa())];
}

}  // namespace plait
