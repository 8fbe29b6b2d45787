// For random operands, each rule gives the type and the shape that the op gives at run time, and
// refuses what the op refuses.
#include <plait/typed.h>

#include <random>

#include "support/checks.h"

namespace plait {
namespace {

namespace rules = detail::rules;
using detail::AxisIds;
using detail::Deduction;
using detail::Form;
using rules::Gives;

/// A tensor, and a form that hides some of its sizes.
struct Sample {
  Tensor tensor;
  Form form;
};

class TypedRules : public ::testing::Test {
 protected:
  int64_t pick(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }
  Ints picks(int64_t count, int64_t low, int64_t high) {
    Ints all;
    while (std::ssize(all) < count) all.push_back(pick(low, high));
    return all;
  }
  Sample sample(const Shape& shape, DType dtype = float32) {
    Sample made{zeros(shape, dtype), {dtype}};
    for (const Size size : shape)
      made.form.axes.push_back(hides_ && pick(0, 2) == 0 ? dynamic : Axis(int64_t{size}));
    return made;
  }
  Sample sample(int64_t fewest_axes = 0, int64_t largest = 3) {
    return sample(picks(pick(fewest_axes, 4), 1, largest));
  }
  /// Mostly with the same sizes.
  Sample like(const Sample& other, DType dtype = float32) {
    Shape shape = other.tensor.shape();
    if (!shape.empty() && pick(0, 1) == 0) shape[pick(0, std::ssize(shape) - 1)] = pick(1, 3);
    if (pick(0, 9) == 0) shape.insert(0, pick(1, 2));
    return sample(shape, dtype);
  }
  /// Now and then it is out of range.
  int64_t axis_of(const Sample& x) {
    return pick(-std::ssize(x.form.axes), std::ssize(x.form.axes));
  }
  static AxisIds ids(const Ints& axes) { return {axes.begin(), axes.end()}; }

  /// A rule that sees every size must agree with the op in all. Any other may know less.
  void agree(const Deduction& deduced, const std::function<Tensor()>& op) {
    const std::string error(deduced.error.data(), deduced.error.size());
    Tensor result;
    try {
      result = op();
    } catch (const Error& thrown) {
      EXPECT_TRUE(hides_ || !error.empty()) << thrown.what();
      return;
    }
    ++results_;
    ASSERT_EQ(error, "");
    ASSERT_EQ(result.dtype(), deduced.form.dtype);
    EXPECT_NO_THROW(detail::require_form(result, deduced.form));
    for (const Axis& axis : deduced.form.axes) EXPECT_TRUE(hides_ || axis.has_size());
  }

  void repeat(const std::function<void()>& trial) {
    results_ = 0;
    for (int seed = 0; seed < 600 && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      random_.seed(seed);
      hides_ = seed % 2 == 1;
      trial();
    }
    EXPECT_GT(results_, 50);
  }

 private:
  std::mt19937 random_;  // NOLINT(bugprone-random-generator-seed): each trial seeds it
  bool hides_ = false;
  int results_ = 0;
};

TEST_F(TypedRules, Broadcasting) {
  repeat([&] {
    const Sample a = sample();
    const Sample b = sample(0, 2);
    const Sample c = like(a, bool_);
    agree(rules::elementwise("add", detail::numbers, Gives::same, a.form, b.form),
          [&] { return a.tensor + b.tensor; });
    agree(rules::update("add", detail::numbers, a.form, b.form),
          [&] { return a.tensor += b.tensor; });
    agree(rules::where(c.form, a.form, b.form),
          [&] { return where(c.tensor, a.tensor, b.tensor); });
  });
}

TEST_F(TypedRules, ElementTypesOfEveryElementwiseFunction) {
  using namespace detail;
  for (const DType dtype : all_dtypes) {
    SCOPED_TRACE(dtype);
    const Sample a = sample({}, dtype);
#define UNARY(name, accepts, gives) \
  agree(rules::elementwise(#name, accepts, Gives::gives, a.form), [&] { return name(a.tensor); });
    PLAIT_TYPED_UNARY_FUNCTIONS(UNARY)
    using namespace nn;
#define ACTIVATION(name, accepts) UNARY(name, accepts, same)
    PLAIT_TYPED_ACTIVATIONS(ACTIVATION)
    for (const DType other : all_dtypes) {
      SCOPED_TRACE(other);
      const Sample b = sample({}, other);
#define BINARY(name, accepts, gives)                                      \
  agree(rules::elementwise(#name, accepts, Gives::gives, a.form, b.form), \
        [&] { return name(a.tensor, b.tensor); });
      PLAIT_TYPED_BINARY_FUNCTIONS(BINARY)
      agree(rules::update("add", arithmetic, a.form, b.form), [&] { return a.tensor += b.tensor; });
      if (dtype != string)
        agree(rules::astype(a.form, other), [&] { return astype(a.tensor, other); });
    }
    const auto with_number = [&]<class T>(T number) {
      agree(rules::elementwise("add", arithmetic, Gives::same, a.form, operand_form<T>),
            [&] { return a.tensor + number; });
    };
    with_number(true);
    with_number(2);
    with_number(2.5);
    with_number(std::complex(1.0, 2.0));
  }
}

TEST_F(TypedRules, Products) {
  repeat([&] {
    const Sample a = sample(0, 2);
    const Sample b = sample(0, 2);
    const Sample weight = sample(picks(2, 1, 2));
    const Sample bias = sample(picks(1, 1, 2));
    agree(rules::matmul(a.form, b.form), [&] { return matmul(a.tensor, b.tensor); });
    agree(rules::linear(a.form, weight.form, bias.form),
          [&] { return nn::linear(a.tensor, weight.tensor, bias.tensor); });
  });
}

TEST_F(TypedRules, Reductions) {
  repeat([&] {
    const Sample x = sample(picks(pick(1, 4), 1, 3), all_dtypes[pick(0, 14)]);
    const Ints axes = pick(0, 1) == 0 ? Ints{axis_of(x)} : Ints{axis_of(x), axis_of(x)};
    const bool keeps = pick(0, 1) == 0;
    const auto rule = [&](Gives gives) {
      return rules::reduce("", gives, x.form, ids(axes), keeps);
    };
    agree(rule(Gives::total), [&] { return sum(x.tensor, axes, keeps); });
    agree(rule(Gives::floats), [&] { return mean(x.tensor, axes, keeps); });
    agree(rule(Gives::truth), [&] { return any(x.tensor, axes, keeps); });
    agree(rule(Gives::real_floats), [&] { return var(x.tensor, axes, {.keepdims = keeps}); });
    agree(rules::reduce("", Gives::total, x.form, {}, keeps),
          [&] { return prod(x.tensor, {}, keeps); });
    if (is_complex(x.form.dtype)) return;
    agree(rule(Gives::same), [&] { return max(x.tensor, axes, keeps); });
    agree(rules::reduce("", Gives::position, x.form, {axes[0]}, keeps),
          [&] { return argmax(x.tensor, axes[0], keeps); });
    agree(rules::along("", x.form, axes[0]), [&] { return nn::softmax(x.tensor, axes[0]); });
  });
}

TEST_F(TypedRules, Joining) {
  repeat([&] {
    const Sample a = sample();
    const Sample b = like(a, float64);
    const Sample c = like(a, int32);
    const int64_t axis = axis_of(a);
    agree(rules::concat(axis, a.form, b.form, c.form),
          [&] { return concat({a.tensor, b.tensor, c.tensor}, axis); });
    agree(rules::stack(axis, dynamic, a.form, b.form, c.form),
          [&] { return stack({a.tensor, b.tensor, c.tensor}, axis); });
  });
}

TEST_F(TypedRules, Reshaping) {
  repeat([&] {
    const Sample x = sample();
    const int64_t first = axis_of(x);
    const int64_t last = axis_of(x);
    const Ints target = picks(pick(0, 3), -1, 4);
    agree(rules::flatten(x.form, first, last), [&] { return flatten(x.tensor, first, last); });
    agree(rules::reshape(x.form, {float32, {target.begin(), target.end()}}),
          [&] { return reshape(x.tensor, target); });
    agree(rules::squeeze(x.form, {first}), [&] { return squeeze(x.tensor, first); });
    agree(rules::expand_dims(x.form, first, dynamic), [&] { return expand_dims(x.tensor, first); });
    agree(rules::tile(x.form, target), [&] { return tile(x.tensor, target); });
    agree(rules::swapaxes("", x.form, first, last),
          [&] { return swapaxes(x.tensor, first, last); });
    Ints order;
    while (order.size() < x.form.rank() || pick(0, 9) == 0) order.push_back(axis_of(x));
    agree(rules::permute_dims(x.form, ids(order)), [&] { return permute_dims(x.tensor, order); });
    const int64_t cut = pick(0, std::ssize(x.form.axes));
    agree(rules::flatten_at(x.form, cut),
          [&] { return reshape(x.tensor, {element_count(x.tensor.shape().part(0, cut)), -1}); });
  });
}

TEST_F(TypedRules, Selecting) {
  repeat([&] {
    const Sample x = sample(1, 6);
    const int64_t axis = pick(0, std::ssize(x.form.axes) - 1);
    const Sample indices = like(x, int64);
    agree(rules::take(x.form, indices.form, axis),
          [&] { return take(x.tensor, indices.tensor, axis); });
    agree(rules::gather(x.form, indices.form, axis),
          [&] { return gather(x.tensor, axis, indices.tensor); });

    std::vector<PadWidth> widths(x.form.rank());
    widths[axis] = {pick(-2, 2), pick(-2, 2)};
    agree(rules::pad(x.form, {axis}, {widths[axis].before}, {widths[axis].after}),
          [&] { return pad(x.tensor, widths); });

    std::vector<Index> entries(axis + 1, slice());
    const Slice range{pick(-4, 4), pick(0, 3) == 0 ? std::optional<Size>() : pick(-4, 4),
                      pick(-2, 3)};
    entries[axis] = range;
    agree(rules::slice(x.form, axis, range), [&] {
      detail::require_within(range, x.tensor.shape(), axis);
      return index(x.tensor, entries);
    });
  });
}

TEST_F(TypedRules, Windows) {
  repeat([&] {
    const int64_t groups = pick(1, 2);
    const Shape image = {pick(1, 2), 2, pick(1, 9), pick(1, 9)};
    const Sample x = sample(image.part(pick(0, 3) == 0 ? 1 : 0, 4));
    const nn::Steps size{pick(1, 3), pick(1, 4)};
    const nn::Steps stride{pick(1, 3), pick(0, 9) == 0 ? 0 : pick(1, 2)};
    const nn::Steps dilation{pick(1, 2), 1};
    const bool flag = pick(0, 2) == 0;
    const nn::Steps padding = pick(0, 1);
    const Sample weight =
        sample({4, pick(0, 5) == 0 ? 3 : 2 / groups, size.values[0], size.values[1]});
    const Sample bias = sample({pick(0, 5) == 0 ? 3 : 4});
    agree(rules::conv("", 2, {stride, flag ? 0 : padding, dilation, groups, flag}, x.form,
                      weight.form, bias.form),
          [&] {
            return nn::conv2d(x.tensor, weight.tensor, bias.tensor, stride.listed(),
                              flag ? nn::Padding::same() : nn::Padding(padding.listed()),
                              dilation.listed(), groups);
          });
    agree(rules::pool("", 2, false, size, {stride, padding, dilation, flag}, x.form), [&] {
      return nn::max_pool2d(x.tensor, size.listed(), stride.listed(), padding.listed(),
                            dilation.listed(), flag);
    });
    agree(rules::pool("", 2, true, size, {.padding = padding, .ceil_mode = flag}, x.form),
          [&] { return nn::avg_pool2d(x.tensor, size.listed(), {}, padding.listed(), flag); });
  });
}

}  // namespace
}  // namespace plait
