#include <atomic>
#include <thread>

#include "support/checks.h"

namespace plait::testing {
namespace {

Model small_network() {
  const Tensor kernel = noise({24, 3, 3, 3}, 1);
  const Tensor weight = noise({10, 24}, 2);
  return compile(
      [&](const Tensor& image) {
        const Tensor features = nn::gelu(nn::conv2d(image, kernel, {}, 2, 1));
        return nn::linear(mean(features, {2, 3}), weight);
      },
      Spec{float32, {"batch", 3, 32, 32}});
}

TEST(Model, IsInlinedInsideCompile) {
  const Model net = small_network();
  const auto classify = [&](const Tensor& frames) {
    Tensor x = astype(permute_dims(frames, {0, 3, 1, 2}), float32) / 255;
    x = nn::interpolate(x, {.size = {32, 32}, .mode = nn::Mode::bilinear});
    const Tensor scores = net(x);
    return std::tuple(scores, argmax(scores, -1));
  };
  const Model app = compile(classify, Spec{uint8, {"n", 45, 80, 3}},
                            ModelOptions{.outputs = {"scores", "label"}});
  for (const int batch : {1, 3}) {
    const Tensor frames = astype(noise({batch, 45, 80, 3}) * 128 + 128, uint8);
    const auto [scores, label] = app(frames).unpack<2>();
    EXPECT_TRUE(is_close(scores, values(std::get<0>(classify(frames))), 1e-4));
    EXPECT_EQ(values(app(frames)["label"]), values(argmax(scores, 1)));
  }
}

TEST(Model, TakesEitherBranch) {
  const Model model = compile(
      [](const Tensor& x) {
        return cond(
            sum(x) > 0, [](const Tensor& y) { return y * 2; },
            [](const Tensor& y) { return concat({y, y}); }, x);
      },
      Spec{float32, {"n"}});
  EXPECT_TRUE(is_close(model(asarray({1.0F, 2.0F})), {2, 4}));
  EXPECT_TRUE(is_close(model(asarray({-1.0F})), {-1, -1}));
}

TEST(Model, NamesAWrongInput) {
  const Model net = small_network();
  const Tensor image = zeros({1, 3, 32, 32});
  EXPECT_TRUE(fails(ErrorKind::value, "no input named", [&] { net.run({{"image", image}}); }));
  EXPECT_TRUE(fails(ErrorKind::type, "is float64", [&] { net(astype(image, float64)); }));
  EXPECT_TRUE(fails(ErrorKind::value, "[3, 32, 32]", [&] { net(image(0)); }));
}

TEST(Model, AWarmRunIntoOutAllocatesNothing) {
  const Model net = small_network();
  const NamedTensors feed = {{"input", noise({4, 3, 32, 32})}};
  const NamedTensors out = {{"output", empty({4, 10})}};
  net.run(feed, out);
  EXPECT_EQ(allocations([&] { net.run(feed, out); }), 0);
  EXPECT_EQ(values(out), values(net.run(feed)));
}

TEST(Model, ServesManyThreadsAtOnce) {
  const Model net = small_network();
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> callers;
    for (const int batch : {1, 2, 3, 1}) {
      const Tensor images = noise({batch, 3, 32, 32}, callers.size());
      callers.emplace_back([&, images, expected = values(small_network()(images))] {
        for (int run = 0; run < 20; ++run) wrong += values(net(images)) == expected ? 0 : 1;
      });
    }
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace plait::testing
