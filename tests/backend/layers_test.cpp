// The register-tile kernels against plain loops. These also run under the sanitizers and on Arm.
#include <cmath>
#include <random>

#include "support/checks.h"

namespace plait::testing {
namespace {

/// Checks `op` eagerly and compiled, which packs the weights that it captures.
void check_both_ways(const Tensor& x, const std::function<Tensor(const Tensor&)>& op,
                     const std::vector<double>& expected) {
  EXPECT_TRUE(is_close(op(x), expected));
  EXPECT_TRUE(is_close(compile(op, Spec{x.dtype(), x.shape()})(x), expected));
}

TEST(Product, MatchesALoop) {
  for (const auto& [m, k, n] : {std::array{1, 1, 2},
                                {1, 300, 70},
                                {5, 3, 17},
                                {7, 33, 64},
                                {13, 800, 9},
                                {50, 20, 131},
                                {3, 0, 3}}) {
    const Tensor a = noise({m, k}, 1);
    const Tensor b = noise({n, k}, 2);
    const Tensor bias = noise({n}, 3);
    const std::span left = a.span<float>();
    const std::span right = b.span<float>();
    std::vector<double> expected;
    for (int cell = 0; cell < m * n; ++cell) {
      double total = bias.at<double>(cell % n);
      for (int i = 0; i < k; ++i) total += double{left[cell / n * k + i]} * right[cell % n * k + i];
      expected.push_back(std::max(total, 0.0));
    }
    check_both_ways(a, [&](const Tensor& x) { return nn::relu(nn::linear(x, b, bias)); }, expected);
  }
}

struct Sliding {
  int size;
  int stride;
  int padding;
  int dilation;

  int outputs(int input) const {
    return (input + 2 * padding - (size - 1) * dilation - 1) / stride + 1;
  }

  /// Calls `visit(tap, element)` for each tap of the window at `pixel` that is inside the plane.
  template <class Visit>
  void for_each_tap(const float* plane, int height, int width, int pixel, Visit visit) const {
    for (int tap = 0; tap < size * size; ++tap) {
      const int y = pixel / outputs(width) * stride - padding + tap / size * dilation;
      const int x = pixel % outputs(width) * stride - padding + tap % size * dilation;
      if (y >= 0 && y < height && x >= 0 && x < width) visit(tap, double{plane[y * width + x]});
    }
  }
};

TEST(Convolution, MatchesALoop) {
  std::mt19937 engine(2);
  const auto from = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(engine);
  };
  for (int trial = 0; trial < 30; ++trial) {
    const bool depthwise = trial % 3 == 0;
    const int groups = depthwise ? from(1, 70) : from(1, 2);
    const int inputs = depthwise ? 1 : from(1, 9);
    const int outputs = depthwise ? 1 : from(1, 35);
    const Sliding window{from(1, 3), from(1, 2), from(0, 2), from(1, 2)};
    const int height = from(5, 9);
    const int width = from(5, 12);
    const Tensor image = noise({groups * inputs, height, width}, trial);
    const Tensor weight = noise({groups * outputs, inputs, window.size, window.size}, 99);
    const int pixels = window.outputs(height) * window.outputs(width);
    std::vector<double> expected(static_cast<std::size_t>(groups) * outputs * pixels);
    for (int cell = 0; cell < std::ssize(expected); ++cell) {
      for (int input = 0; input < inputs; ++input) {
        const float* taps = weight(cell / pixels, input).data<float>();
        window.for_each_tap(image(cell / pixels / outputs * inputs + input).data<float>(), height,
                            width, cell % pixels,
                            [&](int tap, double value) { expected[cell] += value * taps[tap]; });
      }
    }
    const auto layer = [&](const Tensor& x) {
      return nn::conv2d(x, weight, {}, window.stride, window.padding, window.dilation, groups);
    };
    check_both_ways(image, layer, expected);
  }
}

TEST(Pooling, MatchesALoop) {
  const Tensor image = noise({19, 7, 10}) - 2;
  const Sliding window{3, 2, 1, 1};
  std::vector<double> largest;
  std::vector<double> average;
  for (int cell = 0; cell < 19 * 4 * 5; ++cell) {
    largest.push_back(-HUGE_VAL);
    average.push_back(0);
    window.for_each_tap(image(cell / 20).data<float>(), 7, 10, cell % 20, [&](int, double value) {
      largest.back() = std::max(largest.back(), value);
      average.back() += value / 9;
    });
  }
  check_both_ways(image, [](const Tensor& x) { return nn::max_pool2d(x, 3, 2, 1); }, largest);
  check_both_ways(image, [](const Tensor& x) { return nn::avg_pool2d(x, 3, 2, 1); }, average);
}

/// Checks that the plan has this kind of kernel, and that it gives what the eager ops do.
void check_fused(const char* kernel, const Tensor& x,
                 const std::function<Tensor(const Tensor&)>& layers) {
  const Model model = compile(layers, Spec{x.dtype(), x.shape()});
  EXPECT_TRUE(model.explain().contains(kernel)) << model.explain();
  EXPECT_TRUE(is_close(model(x), values(layers(x))));
}

TEST(Winograd, MatchesTheDirectSums) {
  for (const auto& [inputs, outputs, kernel] :
       {std::tuple{35, 21, "transformed weights"}, {131, 70, "plain weights"}}) {
    const Tensor weight = noise({outputs, inputs, 3, 3}, 1);
    const Tensor bias = noise({outputs}, 2);
    check_fused(kernel, noise({2, inputs, 11, 15}),
                [&](const Tensor& x) { return nn::silu(nn::conv2d(x, weight, bias, 1, 1)); });
  }
}

TEST(ConvolutionPair, MatchesTheTwo) {
  for (const auto& [size, stride] : {std::pair{3, 1}, {3, 2}, {5, 2}, {7, 1}}) {
    const Tensor expand = noise({133, 5, 1, 1}, 1);
    const Tensor window = noise({133, 1, size, size}, 2);
    check_fused("lines at a time", noise({2, 5, 23, 45}), [&](const Tensor& x) {
      return nn::conv2d(nn::silu(nn::conv2d(x, expand)), window, {}, stride, size / 2, 1, 133);
    });
  }
}

TEST(Attention, MatchesTheOpsWhereRowsAreSkipped) {
  const Tensor weight = noise({21, 21}, 1) / 4;
  for (const int length : {2, 9, 70}) {
    check_fused("live keys only", noise({3, length, 21}), [&](const Tensor& x) {
      const Tensor is_real = x(slice(), slice(), slice(0, 1)) > -0.2;
      const Tensor y = matmul(x, weight);
      const Tensor mixed =
          nn::scaled_dot_product_attention(y, y, y, {.attn_mask = matrix_transpose(is_real)});
      return sum(matmul(mixed, weight) * astype(is_real, float32), 1);
    });
  }
}

}  // namespace
}  // namespace plait::testing
