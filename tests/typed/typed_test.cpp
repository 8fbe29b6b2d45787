// Typed tensors at run time: their values, their checks, and models.
#include <plait/typed.h>
#include <unistd.h>

#include <filesystem>

#include "support/checks.h"

namespace plait::testing {
namespace {

using Rows = Typed<float, "batch", 3>;

template <class Expected, class X>
constexpr bool has_type(const X& /*x*/) {
  return std::is_same_v<X, Expected>;
}

TEST(Typed, ItIsCheckedOnceAndSharesTheTensor) {
  const Tensor plain = noise({2, 3});
  const Rows x(plain);
  EXPECT_EQ(x->raw_data(), plain.raw_data());
  EXPECT_EQ(&static_cast<const Tensor&>(x), &x.tensor());
  static_assert(sizeof x == sizeof plain);
  const Tensor& outlives_its_type = -x;
  EXPECT_EQ(values(outlives_its_type), values(-plain));
  EXPECT_EQ(values(x[1]), values(plain[1]));
  EXPECT_EQ(x.shape<"batch">(), 2);
  EXPECT_EQ(x.at(1, 2), plain.at<float>(1, 2));

  EXPECT_TRUE(fails(ErrorKind::value, "expected float32[batch, 3], but got float32[3, 2]",
                    [&] { Rows{matrix_transpose(plain)}; }));
  EXPECT_TRUE(fails(ErrorKind::value, "but got float32[3]", [] { Rows{noise({3})}; }));
  EXPECT_TRUE(fails(ErrorKind::type, "but got int64[2, 3]", [] { Rows{zeros({2, 3}, int64)}; }));
  EXPECT_TRUE(fails(ErrorKind::value, "an empty handle", [] { Rows{Tensor()}; }));
  EXPECT_TRUE(fails(ErrorKind::value, "float32[n, n]", [&] { Typed<float, "n", "n">{plain}; }));
  EXPECT_TRUE(fails(ErrorKind::value, "labels", [&] { Rows{with_labels(plain, {"time", ""})}; }));
}

TEST(Typed, AConversionIsImplicitOnlyWhereNothingCanFail) {
  using Fixed = Typed<float, 2, 3>;
  static_assert(std::is_convertible_v<Fixed, Rows>);
  static_assert(!std::is_convertible_v<Rows, Fixed>);
  static_assert(!std::is_convertible_v<Rows, Typed<float, "time", 3>>);
  static_assert(!std::is_convertible_v<Tensor, Rows>);
  Rows rows(noise({1, 3}));
  rows = Fixed(noise({2, 3}));
  EXPECT_EQ(rows.shape<0>(), 2);
  EXPECT_EQ(Fixed(Rows(noise({2, 3}))).shape<0>(), 2);
  EXPECT_TRUE(fails(ErrorKind::value, "but got float32[4, 3]", [] { Fixed{Rows(noise({4, 3}))}; }));
}

TEST(Typed, SizesKnownAtRunTimeGetTheUsualErrors) {
  const Rows two(noise({2, 3}));
  const Rows four(noise({4, 3}));
  EXPECT_TRUE(fails(ErrorKind::value,
                    "add: expected shapes that broadcast together, but got [2, 3] and [4, 3]",
                    [&] { two + four; }));
  EXPECT_TRUE(fails(ErrorKind::value, "matmul: expected equal inner sizes",
                    [&] { matmul(matrix_transpose(two), four); }));
  EXPECT_TRUE(
      fails(ErrorKind::value, "concat: expected equal sizes", [&] { concat<1>(two, four); }));
  EXPECT_TRUE(
      fails(ErrorKind::value, "reshape: expected the same number", [&] { reshape<12>(two); }));
  EXPECT_TRUE(fails(ErrorKind::value, "slice: expected a start and a stop within",
                    [&] { slice<"batch", 1, 3>(two); }));
  EXPECT_TRUE(
      fails(ErrorKind::value, "squeeze: expected a size of 1", [&] { squeeze<"batch">(two); }));
}

TEST(Typed, EachOpPassesItsArgumentsOn) {
  const Tensor p = noise({2, 4, 6, 5});
  const Typed<float, "batch", Axis{"channel", 4}, Axis{"height", 6}, "width"> x(p);
  const auto equals = [](const auto& typed, const Tensor& expected) {
    detail::require_form(typed, typed.form);
    return same(typed.shape(), expected.shape()) && values(typed) == values(expected);
  };
  EXPECT_TRUE(equals(2 - x / x.shape<"batch">(), 2 - p / 2));
  EXPECT_TRUE(equals(where(x > 0, -x, 1), where(p > 0, -p, 1)));
  EXPECT_TRUE(equals(astype<float16>(clip(x, 0, 0.5)), astype(clip(p, 0, 0.5), float16)));
  EXPECT_TRUE(equals(sum<"width", 1>(x), sum(p, {1, 3})));
  EXPECT_TRUE(equals(var<"height">(x, keepdims), var(p, 2, {.keepdims = true})));
  EXPECT_TRUE(equals(argmax<"channel">(x), argmax(p, 1)));
  EXPECT_TRUE(equals(concat<"height">(x, -x, x), concat({p, -p, p}, 2)));
  EXPECT_TRUE(equals(stack<-2, "pair">(x, -x), stack({p, -p}, -2)));
  EXPECT_TRUE(equals(reshape<"width", "batch", 3, -1>(x), reshape(p, {5, 2, 3, 8})));
  EXPECT_TRUE(equals(flatten<"channel", "height">(x), flatten(p, 1, 2)));
  EXPECT_TRUE(equals(flatten_at<"height">(x), reshape(p, {8, 30})));
  EXPECT_TRUE(equals(permute_dims<0, "height", -1, "channel">(x), permute_dims(p, {0, 2, 3, 1})));
  EXPECT_TRUE(equals(swapaxes<"batch", "height">(x), swapaxes(p, 0, 2)));
  EXPECT_TRUE(equals(squeeze(expand_dims<2>(x)), p));
  EXPECT_TRUE(equals(tile<2, 3>(x), tile(p, {2, 3})));
  EXPECT_TRUE(equals(pad<Border{"width", 1, 2}, Border{1, 0, -1}>(x, PadMode::edge),
                     pad(p, {{}, {0, -1}, {}, {1, 2}}, PadMode::edge)));
  EXPECT_TRUE(equals(slice<"width", -1, to_end, -2>(x), p(ellipsis, slice(-1, {}, -2))));
  EXPECT_TRUE(equals(nn::softmax<"channel">(x), nn::softmax(p, 1)));
  EXPECT_TRUE(equals(nn::leaky_relu(x, 0.3), nn::leaky_relu(p, 0.3)));
  const Typed<int64_t, 2> picks(asarray({3, 1}, int64));
  EXPECT_TRUE(equals(take<"height">(x, picks), take(p, picks, 2)));
  EXPECT_TRUE(equals(gather<"width">(x, reshape<1, 1, 1, 2>(picks)),
                     gather(p, 3, reshape(picks, {1, 1, 1, 2}))));
  const Typed<float, 6, 2, 3, 2> weight(noise({6, 2, 3, 2}));
  EXPECT_TRUE(equals(
      nn::conv2d<{.stride = {2, 1}, .padding = 1, .dilation = {1, 2}, .groups = 2}>(x, weight),
      nn::conv2d(p, weight, {}, {2, 1}, 1, {1, 2}, 2)));
  EXPECT_TRUE(equals(nn::max_pool2d<3, {.stride = 2, .ceil_mode = true}>(x),
                     nn::max_pool2d(p, 3, 2, 0, 1, true)));
  EXPECT_TRUE(equals(nn::avg_pool2d<{2, 3}, {.padding = 1, .count_include_pad = false}>(x),
                     nn::avg_pool2d(p, {2, 3}, {}, 1, false, false)));
  const Typed<float, "width"> scale(noise({5}));
  EXPECT_TRUE(equals(nn::layer_norm(x, scale, -scale), nn::layer_norm(p, {5}, scale, -scale)));
  EXPECT_TRUE(equals(nn::layer_norm(x, scale), nn::layer_norm(p, {5}, scale)));
  EXPECT_TRUE(equals(clip(x, std::nullopt, scale), minimum(p, scale)));
  EXPECT_TRUE(equals(var<0>(x, {.correction = 1}), var(p, 0, {.correction = 1})));
  EXPECT_TRUE(equals(argmin(x), argmin(p)));
  EXPECT_TRUE(
      equals(rename<0, "step">(Rows(with_labels(noise({2, 3}), {"batch", ""}))), noise({2, 3})));
  EXPECT_EQ(values(var(x, {0})), values(var(p, 0)));
  EXPECT_TRUE(equals(copy(x) *= scale, p * scale));
}

TEST(Typed, NamesAndSizesFollowTheOps) {
  const Typed<uint8_t, Meaning{"image"}, "batch", Axis{"height", 4}, Axis{"channel", 3}> x(
      zeros({2, 4, 3}, uint8));
  EXPECT_TRUE(
      (has_type<Typed<float, Meaning{"image"}, "batch", Axis{"height", 4}, Axis{"channel", 3}>>(
          x / 255)));
  EXPECT_TRUE((has_type<Typed<uint64_t, "batch", Axis{"height", 1}, Axis{"channel", 3}>>(
      sum<1>(x, keepdims))));
  EXPECT_TRUE(
      (has_type<Typed<uint8_t, "batch", Axis{"feature", 12}>>(reshape<"batch", "feature">(x))));
  EXPECT_TRUE((has_type<Typed<uint8_t, dynamic, Axis{"channel", 3}>>(flatten_at<2>(x))));
  const Rows rows(noise({5, 3}));
  EXPECT_TRUE((has_type<Typed<float, Axis{"batch", 2}, 3>>(slice<0, -2>(rows))));
  EXPECT_TRUE((has_type<Typed<float, "batch", "key">>(
      matmul(rows, matrix_transpose(rename<"batch", "key">(rows))))));
  EXPECT_TRUE((has_type<Typed<Of<bfloat16>, "batch", 3>>(astype<bfloat16>(rows))));
  EXPECT_TRUE(has_type<Tensor>(rows + rows.tensor()));
}

TEST(Typed, SparseTensorsTakeTheSameTypes) {
  const Tensor dense = nn::relu(noise({4, 3}));
  const Rows matrix(sparse::from_dense(dense, LayoutKind::csr));
  const Typed<float, 3, 2> weight(noise({3, 2}));
  EXPECT_EQ((matrix * 2)->layout(), LayoutKind::csr);
  const Typed<float, "batch", 2> product = matmul(matrix * 2, weight);
  EXPECT_TRUE(is_close(product, values(matmul(dense * 2, weight.tensor()))));
}

TEST(Typed, AFunctionCompilesWithNoSpec) {
  const Typed<float, 3, 2> weight(noise({3, 2}));
  const auto function = [&](const Rows& x, const Typed<float, dynamic>& shift) {
    return std::tuple{matmul(x, weight) + sum(shift), argmax<"batch">(slice<0, 1>(x))};
  };
  const auto model = compile(function, {.outputs = {"scores", "best"}});
  EXPECT_EQ(to_string(model.inputs()[0]), "\"input_0\": float32[batch, 3]");
  const Rows x(noise({5, 3}));
  const Typed<float, 4> shift(noise({4}));
  const auto [scores, best] = model(x, shift);
  EXPECT_TRUE(is_close(scores, values(std::get<0>(function(x, shift)))));
  EXPECT_EQ(values(best), values(std::get<1>(function(x, shift))));
  EXPECT_TRUE(
      fails(ErrorKind::value, "slice: expected", [&] { model(Rows(zeros({0, 3})), shift); }));
  EXPECT_TRUE(has_type<Model>(compile([](const Rows& rows) { return rows.tensor(); })));
}

TEST(Typed, AResultMayHaveOneNameOnAxesOfTwoSizes) {
  using Steps = Typed<float, "time", 3>;
  using Past = Typed<float, "past", 3>;
  const TypedModel<Typed<float, "time", "time">(const Steps&, const Past&)> scores =
      compile([](const Steps& now, const Past& past) {
        return matmul(now, matrix_transpose(concat<0>(rename<0, "time">(past), now)));
      });
  EXPECT_EQ(to_string(scores(Steps(noise({2, 3})), Past(noise({5, 3}))).shape()), "[2, 7]");
}

TEST(Typed, ALoadedModelIsCheckedAgainstItsSignature) {
  using Images = Typed<float, Meaning{"image"}, "batch", Axis{"channel", 3}, Axis{"height", 3}>;
  using Means = Typed<float, "batch", Axis{"channel", 3}>;
  const std::filesystem::path path = ::testing::TempDir() + std::to_string(getpid()) + ".onnx";
  compile([](const Images& x) { return mean<"height">(x); }).save(path);
  const Model loaded = load_model(path);
  std::filesystem::remove(path);
  EXPECT_EQ(loaded.inputs()[0].denotation, "IMAGE");

  const Images x(noise({2, 3, 3}));
  EXPECT_TRUE(is_close(TypedModel<Means(Images)>(loaded)(x), values(mean<2>(x))));
  const auto refuses = [&]<class Signature>(std::type_identity<Signature>, const char* text,
                                            ErrorKind kind = ErrorKind::value) {
    return fails(kind, text, [&] { TypedModel<Signature>{loaded}; });
  };
  using std::type_identity;
  EXPECT_TRUE(refuses(type_identity<Means(Typed<float, "batch", "height", "channel">)>(),
                      "an axis's denotation"));
  EXPECT_TRUE(refuses(type_identity<Typed<float, "batch", "time">(Images)>(), "model's output"));
  EXPECT_TRUE(
      refuses(type_identity<Means(Typed<float, Meaning{"audio"}, 1, 3, 3>)>(), "the meaning"));
  EXPECT_TRUE(refuses(type_identity<Means(Typed<float, 1, 3, 4>)>(), "a size differs"));
  EXPECT_TRUE(
      refuses(type_identity<Typed<float, 2, 3>(Typed<float, 1, 3, 3>)>(), "a size differs"));
  EXPECT_TRUE(refuses(type_identity<Means(Rows)>(), "the count of axes"));
  EXPECT_TRUE(refuses(type_identity<Means(Images, Images)>(), "has 2 inputs"));
  EXPECT_TRUE(
      refuses(type_identity<Means(Typed<double, 1, 3, 3>)>(), "the element type", ErrorKind::type));

  const Model named =
      compile([](const Tensor& ids) { return ids; }, Spec{float32, {"rows", "tokens"}});
  using Swapped = Typed<float, "tokens", "rows">;
  EXPECT_TRUE(
      fails(ErrorKind::value, "the place of a name", [&] { TypedModel<Swapped(Swapped)>{named}; }));
  using Pair = Typed<float, 2, dynamic>;
  const TypedModel<Pair(Typed<float, dynamic, dynamic>)> open(named);
  EXPECT_TRUE(fails(ErrorKind::value, "but got float32[5, 3]", [&] { open(Rows(noise({5, 3}))); }));
}

}  // namespace
}  // namespace plait::testing
