// Include this first in a file of Highway kernels. It limits the compiled targets to those that
// differ, and chooses among them without Highway's run-time library.
#pragma once

#define HWY_HEADER_ONLY
#define HWY_DISABLE_PCLMUL_AES
// The kernels need at least four lanes, which rules out Highway's one-lane fallback.
#define HWY_BROKEN_EMU128 0
#ifdef __x86_64__
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
#else
#define HWY_COMPILE_ONLY_STATIC
#endif

#include <array>
#include <cstddef>

#include "base/isa.h"

/// The version of `function` for the active instruction set.
#define PLAIT_DISPATCH(function)                                        \
  ::plait::kernels::dispatch<decltype(&HWY_STATIC_DISPATCH(function))>( \
      {&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function)})

namespace plait::kernels {

template <class Function>
Function dispatch(const std::array<Function, 3>& versions) {
  const Function chosen = versions[static_cast<std::size_t>(active_isa())];
  return chosen != nullptr ? chosen : versions[0];  // null where the baseline is already better
}

}  // namespace plait::kernels
