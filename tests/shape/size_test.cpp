#include <array>
#include <random>

#include "shape/symbols.h"
#include "support/checks.h"

namespace plait::testing {
namespace {

static_assert(same(detail::matmul_shape({5, 1, 2, 3}, {4, 3, 7}), {5, 4, 2, 7}));
static_assert(same(detail::reshaped({4, 6}, {-1, 3}), {8, 3}));
static_assert(Size(-7) / 2 == -4 && Size(-7) % 2 == 1);

TEST(Size, EqualExpressionsAreTheSame) {
  const Size n = "n";
  const Size m = "m";
  EXPECT_TRUE(same((n + m) * (n - m), n * n - m * m));
  EXPECT_TRUE(same(6 * n * m / (2 * m), 3 * n));
  EXPECT_TRUE(same(larger(n, 0), n));
  EXPECT_TRUE((n - n).is(0));
  EXPECT_TRUE(n + 1 > n);
}

TEST(Size, IsNeverGuessed) {
  const Size n = "n";
  EXPECT_TRUE(fails(ErrorKind::value, "n", [&] { return std::int64_t{n}; }));
  EXPECT_TRUE(fails(ErrorKind::value, "n", [&] { return n > 3; }));
}

TEST(Size, OverflowIsAnError) { EXPECT_THROW(Size(INT64_MAX) * 2, Error); }

/// Simplifying an expression must not change its value for any sizes.
TEST(Size, RandomExpressionsKeepTheirValues) {
  std::mt19937 engine(1);
  const auto below = [&](std::size_t end) { return static_cast<int>(engine() % end); };
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<Size> expressions = {"a", "b", below(9) - 3, below(4) + 1};
    std::vector<Size> numbers = {below(12), below(12), expressions[2], expressions[3]};
    for (int step = 0; step < 6; ++step) {
      const auto operation = static_cast<Size::Operation>(below(6));
      const int left = below(numbers.size());
      const int right = below(numbers.size());
      if (operation == Size::Operation::divide && numbers[right] == 0) continue;
      expressions.push_back(Size::combine(operation, expressions[left], expressions[right]));
      numbers.push_back(Size::combine(operation, numbers[left], numbers[right]));
    }
    Bindings sizes;
    sizes.bind("a", numbers[0]);
    sizes.bind("b", numbers[1]);
    ASSERT_EQ(sizes(expressions.back()), numbers.back()) << expressions.back();
  }
}

}  // namespace
}  // namespace plait::testing
