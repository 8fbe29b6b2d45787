#include <cstdlib>

#include "support/checks.h"

namespace plait::testing {
namespace {

TEST(InstructionSet, IsTheBestThatIsAllowed) {
  const char* variable = std::getenv("PLAIT_ISA");  // NOLINT(concurrency-mt-unsafe)
  const std::string cap = variable != nullptr ? variable : "avx512";
  std::string expected = "portable";
#if defined(__x86_64__)
  if (cap != "portable" && __builtin_cpu_supports("avx2")) expected = "avx2";
  if (cap == "avx512" && __builtin_cpu_supports("avx512bw")) expected = "avx512";
#elif defined(__aarch64__)
  expected = "neon";
#endif
  EXPECT_EQ(instruction_set(), expected);
}

}  // namespace
}  // namespace plait::testing
