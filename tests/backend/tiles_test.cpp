// Tile programs against plain loops. These also run under the sanitizers and on Arm.
#include <algorithm>
#include <cmath>

#include "support/checks.h"

namespace plait::testing {
namespace {

TEST(Tiles, FunctionsMatchTheStandardLibrary) {
  const Tensor x = concat({noise({1001}) * 9, asarray({0.0F, HUGE_VALF, -HUGE_VALF, NAN})});
  const std::pair<Tensor (*)(const Tensor&, Out), double (*)(double)> functions[] = {
      {exp, std::exp},     {log, std::log},     {tanh, std::tanh},      {erf, std::erf},
      {sin, std::sin},     {cos, std::cos},     {sqrt, std::sqrt},      {floor, std::floor},
      {expm1, std::expm1}, {log1p, std::log1p}, {round, std::nearbyint}};
  for (const auto& [op, oracle] : functions) {
    std::vector<double> expected = values(x);
    std::ranges::transform(expected, expected.begin(), oracle);
    EXPECT_TRUE(is_close(op(x, {}), expected, 1e-6));
  }
}

TEST(Tiles, ReadAnyStrides) {
  const Tensor a = noise({37, 70}, 1);
  const Tensor b = noise({140, 37}, 2);
  std::vector<double> expected;
  for (int row = 0; row < 37; ++row) {
    for (int column = 0; column < 70; ++column) {
      expected.push_back(a.at<double>(36 - row, column) * b.at<double>(2 * column, row) +
                         a.at<double>(0, column));
    }
  }
  EXPECT_TRUE(is_close(flip(a, 0) * matrix_transpose(b(slice(0, {}, 2))) + a(0), expected));
}

TEST(Tiles, ReduceAlongEitherAxis) {
  for (const auto& [rows, columns] : {std::pair{3, 5}, {2, 70001}, {9001, 13}}) {
    const Tensor x = noise({rows, columns}) + 1;
    std::vector<double> of_rows(rows);
    std::vector<double> of_columns(columns);
    std::int64_t cell = 0;
    for (const float value : x.span<float>()) {
      of_rows[cell / columns] += value;
      of_columns[cell++ % columns] += value;
    }
    EXPECT_TRUE(is_close(sum(x, 1), of_rows, 1e-6));
    EXPECT_TRUE(is_close(sum(x, 0), of_columns, 1e-6));
  }
}

TEST(Tiles, MaxSeesANaNAnywhere) {
  for (int position = 0; position < 150; ++position) {
    const Tensor x = noise({150});
    x(position) = NAN;
    ASSERT_TRUE(std::isnan(max(x).item<float>())) << position;
    ASSERT_EQ(argmax(x).item<int>(), position);
  }
}

TEST(Tiles, SoftmaxMatchesALoop) {
  const Tensor x = noise({5000}) * 20;
  std::vector<double> expected = values(x);
  double total = 0;
  for (double& value : expected) total += value = std::exp(value);
  for (double& value : expected) value /= total;
  EXPECT_TRUE(is_close(nn::softmax(x), expected));
}

TEST(Tiles, CastsSaturate) {
  const Tensor x = asarray({-1e20F, -1.5F, NAN, 200.7F, 1e20F});
  EXPECT_TRUE(is_close(astype(x, uint8), {0, 0, 0, 200, 255}, 0));
  EXPECT_TRUE(is_close(astype(x, int32), {INT32_MIN, -1, 0, 200, INT32_MAX}, 0));
  EXPECT_TRUE(is_close(astype(x, float16), {-HUGE_VAL, -1.5, NAN, 200.75, HUGE_VAL}, 0));
}

TEST(Tiles, ResizeBlendsNeighbours) {
  const Tensor ramp = reshape(arange(40.0F), {1, 1, 40});
  std::vector<double> expected(80);
  for (int i = 0; i < 80; ++i) expected[i] = std::clamp((i + 0.5) / 2 - 0.5, 0.0, 39.0);
  EXPECT_TRUE(is_close(nn::interpolate(ramp, {.size = {80}, .mode = nn::Mode::linear}), expected));
}

}  // namespace
}  // namespace plait::testing
