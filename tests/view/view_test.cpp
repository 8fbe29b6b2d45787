// view.h by itself, against plain loops.
#include <gtest/gtest.h>
#include <plait/view.h>

#include <numeric>
#include <random>
#include <vector>

namespace plait {
namespace {

static_assert(std::forward_iterator<View<float>::Iterator>);
static_assert(std::is_convertible_v<View<float>, View<const float>>);
static_assert(!std::is_convertible_v<View<const float>, View<float>>);
static_assert(std::is_trivially_copyable_v<AnyView> && std::is_standard_layout_v<AnyView>);
// Libraries that were built separately count on this. A new member needs a new version.
static_assert(sizeof(void*) != 8 || sizeof(AnyView) == 720);

std::vector<int> counted(size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <class T>
std::vector<int> listed(const View<T>& view) {
  std::vector<int> all;
  for (const int value : view) all.push_back(value);
  return all;
}

TEST(View, VisitsWhatIndexingGivesAfterAnySlicing) {
  std::vector<int> numbers = counted(360);
  std::mt19937 random(0);
  for (int trial = 0; trial < 2000; ++trial) {
    View<int> view(numbers.data(), {3, 4, 5, 6});
    for (unsigned steps = random() % 4; steps > 0; --steps) {
      const size_t axis = random() % 4;
      const auto below = [&](int end) { return static_cast<int>(random() % end); };
      switch (random() % 3) {
        case 0: view = view.slice(axis, below(4) - 1, below(9), 1 + below(3)); break;
        case 1: view = view.flip(axis); break;
        default: view = view.swapaxes(axis, random() % 4);
      }
    }
    std::vector<int> expected;
    for (int64_t i = 0; i < view.size(); ++i) {
      const Extents step = view.shape().row_major();
      expected.push_back(
          view(i / step[0], i % step[0] / step[1], i % step[1] / step[2], i % step[2]));
    }
    ASSERT_EQ(listed(view), expected);
    std::vector<int> visited;
    view.for_each([&](int value) { visited.push_back(value); });
    ASSERT_EQ(visited, expected);
    const auto gap = std::ranges::adjacent_find(expected, [](int a, int b) { return b != a + 1; });
    ASSERT_EQ(view.span().has_value(), gap == expected.end());
  }
}

TEST(View, SlicesAndSelects) {
  std::vector<int> numbers = counted(12);
  const View<int> view(numbers.data(), {3, 4});
  EXPECT_EQ(listed(view[1]), (std::vector{4, 5, 6, 7}));
  EXPECT_EQ(listed(view.select(1, 2).flip(0)), (std::vector{10, 6, 2}));
  EXPECT_EQ(listed(view.slice(1, 1, 99, 2)), (std::vector{1, 3, 5, 7, 9, 11}));
  EXPECT_EQ(listed(view[2][3]), std::vector{11});
  EXPECT_EQ(view[3].size(), 0);
  EXPECT_EQ(view.slice(2, 0, 1).size(), 0);
}

TEST(View, ChecksOnRequest) {
  std::vector<int> numbers = counted(12);
  const View<int> view(numbers.data(), {3, 4});
  EXPECT_EQ(view.at(2, 3), &numbers[11]);
  EXPECT_EQ(view.at(3, 0), nullptr);
  EXPECT_EQ(view.at(0, -1), nullptr);
  EXPECT_EQ(view.at(0), nullptr);
}

TEST(View, HasSizesOf64Bits) {
  int one = 7;
  const View<const int> view(&one, {int64_t{1} << 40, 2}, {0, 0});
  EXPECT_EQ(view.size(), int64_t{1} << 41);
  EXPECT_EQ(view.at((int64_t{1} << 40) - 1, 1), &one);
}

TEST(AnyView, KeepsTheTypeAndWhetherItIsWritable) {
  std::vector<int> numbers = counted(4);
  EXPECT_EQ(AnyView(numbers).as<int>()->data(), numbers.data());
  EXPECT_FALSE(AnyView(numbers).as<float>());
  EXPECT_EQ(AnyView(numbers).to<std::span<int>>()->data(), numbers.data());
  for (const AnyView& fixed : {AnyView(std::as_const(numbers)), AnyView(numbers).read_only()}) {
    EXPECT_FALSE(fixed.is_writable());
    EXPECT_FALSE(fixed.as<int>());
    EXPECT_FALSE(fixed.to<std::span<int>>());
    EXPECT_TRUE(fixed.to<std::span<const int>>());
  }
  const AnyView far(static_cast<void*>(numbers.data()), int32, 4, 1, Device::cuda);
  EXPECT_FALSE(far.as<int>());
  EXPECT_FALSE(far.copy_to(View(numbers.data(), 4)));
}

struct Picture {
  std::uint8_t pixels[2][3];
};

}  // namespace

template <>
struct Exchange<Picture> {
  static AnyView view(auto& own) {
    AnyView any = View(&own.pixels[0][0], {2, 3});
    any.set_label(0, "y");
    any.set_label(1, "x");
    return any;
  }
};

namespace {

TEST(AnyView, GivesTheProducersOwnObject) {
  Picture picture{};
  const AnyView any = picture;
  EXPECT_EQ(any.as<Picture>(), &picture);
  EXPECT_EQ(any.as<std::vector<int>>(), nullptr);
  EXPECT_EQ(any.read_only().as<Picture>(), nullptr);
  EXPECT_EQ(any.axis("x"), 1U);
  EXPECT_EQ(any.axis("z"), std::nullopt);
}

TEST(AnyView, CopiesEveryLayout) {
  const std::vector<int> values = {1, 2, 3}, offsets = {0, 2, 3}, by_columns = {0, 1, 2, 3};
  const std::vector<int64_t> rows = {0, 0, 1}, columns = {0, 2, 1}, column_rows = {0, 1, 0};
  const auto dense = [](const AnyView& any) {
    std::vector<double> all(any.shape().product(), 9);
    EXPECT_TRUE(any.copy_to(View(all.data(), any.shape())));
    return all;
  };
  using Doubles = std::vector<double>;
  EXPECT_EQ(dense(values), (Doubles{1, 2, 3}));
  EXPECT_EQ(dense(AnyView::coo({rows, columns}, values, {2, 3})), (Doubles{1, 0, 2, 0, 3, 0}));
  EXPECT_EQ(dense(AnyView::coo({rows}, values, 2)), (Doubles{3, 3}));
  EXPECT_EQ(dense(AnyView::csr(offsets, columns, values, {2, 3})), (Doubles{1, 0, 2, 0, 3, 0}));
  EXPECT_EQ(dense(AnyView::csc(by_columns, column_rows, values, {2, 3})),
            (Doubles{1, 0, 3, 0, 2, 0}));
  EXPECT_EQ(dense(AnyView::ragged(values, offsets)), (Doubles{1, 2, 3, 0}));

  const std::uint16_t halves[] = {0x3c00, 0xc500, 0x0001, 0x7c00};
  EXPECT_EQ(dense({static_cast<const void*>(halves), float16, 4, 1}),
            (Doubles{1, -5, 0x1p-24, HUGE_VAL}));
  EXPECT_EQ(dense({static_cast<const void*>(halves), bfloat16, 2, 1}), (Doubles{0x1p-7, -2048}));
}

TEST(AnyView, RefusesWhatItCannotDescribeOrCopy) {
  const std::vector<float> values = {1, 2, 3};
  const std::vector<int> offsets = {0, 2, 3}, falling = {0, 2, 1}, columns = {0, 7, 1};
  EXPECT_FALSE(AnyView::ragged(values, falling).defined());
  EXPECT_FALSE(AnyView::csr(offsets, values, values, {2, 3}).defined());
  EXPECT_FALSE(AnyView::csr(offsets, columns, values, {3, 3}).defined());
  EXPECT_FALSE(AnyView::coo({columns}, values, {3, 3}).defined());
  float six[6];
  int three[3];
  EXPECT_FALSE(AnyView::csr(offsets, columns, values, {2, 3}).copy_to(View(six, {2, 3})));
  EXPECT_FALSE(AnyView(values).copy_to(View(six, 6)));
  EXPECT_FALSE(AnyView(values).copy_to(View(three, 3)));
}

}  // namespace
}  // namespace plait
