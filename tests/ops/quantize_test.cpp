// The kernels for fewer bits, against plain loops. These also run on NEON, where Python's tests do
// not.
#include <gtest/gtest.h>
#include <plait/plait.h>

#include <numeric>
#include <random>

namespace plait {
namespace {

Tensor random_codes(const Shape& shape, DType dtype) {
  std::mt19937 random(static_cast<unsigned>(element_count(shape)));
  std::vector<std::int32_t> numbers(static_cast<std::size_t>(element_count(shape)));
  for (std::int32_t& number : numbers) number = static_cast<std::int32_t>(random() % 256);
  return reshape(astype(asarray(numbers), dtype), shape);
}

/// a times the transpose of b, in double.
std::vector<double> looped_product(const Tensor& a, const Tensor& b) {
  const std::vector<double> x = a.to_vector<double>();
  const std::vector<double> w = b.to_vector<double>();
  const auto depth = static_cast<std::size_t>(a.shape(1));
  std::vector<double> sums;
  for (std::size_t row = 0; row < x.size(); row += depth) {
    for (std::size_t column = 0; column < w.size(); column += depth)
      sums.push_back(std::inner_product(&x[row], &x[row] + depth, &w[column], 0.0));
  }
  return sums;
}

constexpr std::array<std::array<int, 3>, 4> product_sizes = {
    {{1, 3, 2}, {5, 70, 33}, {13, 300, 70}, {2, 129, 9}}};

TEST(Quantize, IntegerSumsAreExact) {
  for (const auto [rows, depth, columns] : product_sizes) {
    const Tensor a = from_codes(random_codes({rows, depth}, uint8), asarray(1.0F), asarray(3.0F));
    const Tensor b = from_codes(random_codes({columns, depth}, int8), asarray(1.0F));
    EXPECT_EQ(nn::linear(a, b).to_vector<double>(), looped_product(a, b));
  }
}

TEST(Quantize, CodedAndRoundedWeightsSumInFloat32) {
  for (const auto [rows, depth, columns] : product_sizes) {
    const Tensor x = astype(random_codes({rows, depth}, int8), float32) / 128;
    const Tensor w = astype(random_codes({columns, depth}, int8), float32) / 128;
    const auto expect_near = [&](const Tensor& result, const Tensor& weights) {
      EXPECT_LT(max(abs(flatten(result) - asarray(looped_product(x, weights)))).item<double>(),
                1e-4);
    };
    for (const Tensor& codes : {quantize(w, int8, {.axis = 0}), quantize(w, int4)})
      expect_near(nn::linear(x, codes), codes);
    const auto layer = [&](const Tensor& input) { return nn::linear(input, w); };
    expect_near(
        compile(layer, Spec{float32, x.shape()}, ModelOptions{.precision = Precision::bfloat16})(x),
        w);
  }
}

// Each scale is a power of two, so floats are exact too.
TEST(Quantize, APlanRequantizesAsFloatsWould) {
  const Tensor pixels = astype(random_codes({1, 8, 9, 10}, uint8), float32);
  const auto weights = [](const Shape& shape) {
    Tensor codes = maximum(random_codes(shape, int8), -127);
    codes(slice(), 0, 0, 0) = 127;
    return astype(codes, float32) / 1024;
  };
  const Tensor wide = weights({20, 8, 3, 3});
  const Tensor deep = weights({20, 1, 3, 3});
  const auto layers = [&](const Tensor& x, const auto& snap) {
    const Tensor between = clip(nn::conv2d(x, wide, {}, 1, 1), 0, 255.0 / 8);
    return nn::conv2d(snap(between), deep, {}, 1, 1, 1, 20);
  };
  const Model model = compile([&](const Tensor& x) { return layers(x, std::identity()); },
                              Spec{float32, pixels.shape()});
  const Model small = quantize(model, int8, {.calibration = {{{{"input", pixels}}}}});
  const Tensor expected = layers(pixels, [](const Tensor& x) { return round(x * 8) / 8; });
  // Calibration has moved each channel's mean error into the bias.
  const Tensor difference = small(pixels) - expected;
  EXPECT_LT(max(abs(difference - mean(difference, {2, 3}, true))).item<double>(), 1e-4);
  EXPECT_NE(small.explain().find("int8 product"), std::string::npos);
}

}  // namespace
}  // namespace plait
