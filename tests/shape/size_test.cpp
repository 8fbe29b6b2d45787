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

TEST(Size, ChainsOfSlicesStayFlat) {
  const Size n = "n";
  Size tail = n;
  Size middle = n;
  for (int i = 0; i < 100; ++i) {
    tail = detail::resolve_slice({1, {}}, tail).count;
    middle = detail::resolve_slice({1, -1}, middle).count;
  }
  EXPECT_EQ(to_string(tail), "max(n - 100, 0)");
  EXPECT_EQ(to_string(middle), "max(n - 200, 0)");
}

TEST(Size, AChainOfStridesDoesNotOverflow) {
  Size size = "n";
  for (int i = 0; i < 200; ++i) size = (size + 1) / 2;
  Bindings sizes;
  sizes.bind("n", 1000);
  EXPECT_EQ(sizes(size), 1);
}

/// Each level mentions the one before several times.
TEST(Size, DeepExpressionsAreBoundAndPrinted) {
  constexpr int levels = 20'000;
  Size size = "n";
  for (int i = 0; i < levels; ++i) {
    size = detail::broadcast_symbolic(size - 1, detail::resolve_slice({1 - size, {}}, size).count);
  }
  Shape symbols;
  collect_symbols(size, symbols);
  EXPECT_TRUE(same(symbols, {"n"}));
  EXPECT_TRUE(to_string(size).ends_with(" of n>"));
  EXPECT_NE(to_string(size), to_string(size + 1));
  Bindings sizes;
  sizes.bind("n", levels + 7);
  EXPECT_EQ(sizes(size), 7);
}

TEST(Size, RepeatedSquaringIsRefused) {
  EXPECT_TRUE(fails(ErrorKind::unsupported, "more than 1000", [] {
    Size size = "n";
    for (int i = 0; i < 64; ++i) size *= size;
  }));
}

TEST(Size, ALaterBindingCounts) {
  const Size size = larger(Size("n") - Size("m"), 0);
  Bindings sizes;
  sizes.bind("n", 5);
  EXPECT_FALSE(sizes(size).is_number());
  sizes.bind("m", 2);
  EXPECT_EQ(sizes(size), 3);
}

TEST(Size, RandomChainsOfClampsKeepTheirValues) {
  std::mt19937 engine(2);
  const auto below = [&](int end) { return static_cast<int>(engine() % end); };
  for (int trial = 0; trial < 2000; ++trial) {
    std::array<Size, 2> both = {"n", below(30)};
    Bindings sizes;
    sizes.bind(both[0], both[1]);
    for (int step = 0; step < 6; ++step) {
      const int form = below(5);
      const int k = below(13) - 6;
      const int j = below(13) - 6;
      const int stride = std::array{1, 1, 2, 3, -1, -2}[below(6)];
      for (Size& size : both) {
        if (form == 0) size = smaller(size + k, j + 12);
        if (form == 1) size = larger(size + k, j) / stride;
        if (form == 2) size = size + larger(k - size, 0);
        if (form >= 3) size = detail::resolve_slice({k, j * 5, stride}, larger(size, 0)).count;
      }
      ASSERT_EQ(sizes(both[0]), both[1]) << both[0];
    }
  }
}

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
