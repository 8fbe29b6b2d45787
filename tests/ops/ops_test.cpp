// What only C++ has: selections, callbacks and typed access. The sanitizers and Arm run these too.
#include <algorithm>
#include <numeric>
#include <random>

#include "support/checks.h"

namespace plait::testing {
namespace {

using Values = std::vector<double>;
using Texts = std::vector<std::string>;

TEST(Selection, WritesThroughMasksAndIndices) {
  const Tensor x = reshape(arange(6), {2, 3});
  const Tensor columns = asarray({2, 0});
  EXPECT_EQ(values(x(slice(), columns)), (Values{2, 0, 5, 3}));
  x(x > 3) = -1;
  x[0, columns] += 10;
  x[1, columns] = x[0, slice(0, 2)];
  EXPECT_EQ(values(x), (Values{10, 1, 12, 1, -1, 10}));
  EXPECT_TRUE(fails(ErrorKind::index, "index 2", [&] { x(columns) = 0; }));
}

TEST(Selection, WritesWhileRecording) {
  const auto function = [](const Tensor& x) {
    const Tensor y = x * 2;
    y(slice(0, {}, 2)) += 1;
    y(y > 4) = 0;
    return y;
  };
  EXPECT_TRUE(is_close(compile(function, Spec{int64, {"n"}})(arange(4)), {1, 2, 0, 0}));
}

TEST(Elementwise, WritesToOut) {
  const Tensor x = arange(4.0);
  add(x, flip(x), x);
  EXPECT_EQ(values(x), (Values{3, 3, 3, 3}));
  EXPECT_EQ(allocations([&] { x *= 2; }), 0);
}

TEST(Elementwise, DividesAsPythonDoes) {
  for (const DType dtype : {int8, int32, int64, float32, float64}) {
    const Tensor a = astype(arange(-60, 60), dtype);
    Values quotients;
    for (int i = -60; i < 60; ++i) quotients.push_back(std::floor(i / -7.0));
    EXPECT_TRUE(is_close(floor_divide(a, -7), quotients, 0));
    EXPECT_TRUE(is_close(floor_divide(a, -7) * -7 + a % -7, values(a), 0));
  }
}

TEST(Complex, MatchesTheStandardLibrary) {
  using Number = std::complex<float>;
  const Tensor a = complex(noise({37}, 1), noise({37}, 2));
  const Tensor result = (a * Number(1, 2) - conj(a)) / exp(a);
  for (int i = 0; i < 37; ++i) {
    const Number z = a.span<Number>()[i];
    EXPECT_LT(std::abs(result.at<Number>(i) - (z * Number(1, 2) - std::conj(z)) / std::exp(z)),
              1e-5);
  }
  EXPECT_TRUE(fails(ErrorKind::type, "imaginary", [&] { astype(a, float32); }));
}

TEST(Strings, OutliveTheirSource) {
  const Model model =
      compile([](const Tensor& x) { return concat({flip(x), astype(arange(x.size()), string)}); },
              Spec{string, {"n"}});
  const Tensor x = sort(model(asarray({"pear", "fig"})));
  x(asarray({0})) = x(-1);
  EXPECT_EQ(x.to_vector<std::string>(), (Texts{"pear", "1", "fig", "pear"}));
}

TEST(Sorting, MatchesTheStandardLibrary) {
  for (const DType dtype : {int16, int64, float32, float64}) {
    for (const int length : {1, 7, 100, 3001}) {
      const Tensor x = astype(round(noise({length}) * 300), dtype);
      const Values numbers = values(x);
      Values order(length);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, std::greater(),
                               [&](double i) { return numbers[static_cast<int>(i)]; });
      EXPECT_EQ(values(argsort(x, 0, {.descending = true})), order);
      EXPECT_EQ(values(sort(x, 0, {.descending = true})), values(x(astype(asarray(order), int64))));
      order.resize(std::min(length, 5));
      EXPECT_EQ(values(topk(x, order.size()).indices), order);
    }
  }
}

TEST(Routines, MatchLoops) {
  const Tensor x = noise({70, 300});
  Values positive;
  Values running = values(x);
  std::ranges::copy_if(running, std::back_inserter(positive),
                       [](double value) { return value > 0; });
  for (std::size_t i = 300; i < running.size(); ++i) running[i] += running[i - 300];
  EXPECT_EQ(values(x(x > 0)), positive);
  EXPECT_TRUE(is_close(cumulative_sum(x, 0), running));
  EXPECT_TRUE(is_close(matrix_transpose(cumulative_sum(matrix_transpose(x), 1)), running));
  EXPECT_TRUE(is_close(index_add(zeros({1, 300}), 0, zeros({70}, int64), x), values(sum(x, 0))));
}

TEST(Callbacks, TakeTheirTypesFromTheLambda) {
  const Tensor grid = fromfunction([](int row, int column) { return 10 * row + column; }, {2, 3});
  EXPECT_EQ(grid.dtype(), int32);
  EXPECT_EQ(values(grid), (Values{0, 1, 2, 10, 11, 12}));
  EXPECT_EQ(values(map([](double a, int b) { return a / b; }, grid, asarray({1, 2, 4}))),
            (Values{0, 0.5, 0.5, 10, 5.5, 3}));
  EXPECT_EQ(values(fold([](int total, int next) { return total - next; }, grid, 1)),
            (Values{-3, -13}));
  const Tensor joined = fold(
      [](const std::string& text, const std::string& next) { return text + next; }, grid, 0, "#");
  EXPECT_EQ(joined.to_vector<std::string>(), (Texts{"#010", "#111", "#212"}));
}

TEST(Loops, RunNowOrRecorded) {
  const auto function = [](const Tensor& x) {
    const auto [total, before] =
        scan([](const Tensor& sum, const Tensor& row) { return std::tuple(sum + row, sum); },
             asarray(0), x)
            .unpack<2>();
    const Tensor halved = while_loop([](const Tensor& y) { return y % 2 == 0; },
                                     [](const Tensor& y) { return floor_divide(y, 2); }, total);
    return concat({before, expand_dims(halved)});
  };
  const Tensor x = asarray<std::int64_t>({5, 3, 4});
  EXPECT_TRUE(is_close(function(x), {0, 5, 8, 3}));
  EXPECT_TRUE(is_close(compile(function, Spec{int64, {"n"}})(x), {0, 5, 8, 3}));
}

TEST(Random, IsPhilox) {
  // The first two words that its authors publish for a key and a counter of zero.
  EXPECT_EQ(random::Generator(0)(), 0xe169c58d'6627e8d5);
  const auto die = [](random::Generator& generator) {
    return std::uniform_int_distribution(1, 6)(generator);
  };
  const Tensor throws = random::fill({600}, die, {.generator = random::Generator(1)});
  EXPECT_EQ(values(unique_values(throws)), (Values{1, 2, 3, 4, 5, 6}));
}

}  // namespace
}  // namespace plait::testing
