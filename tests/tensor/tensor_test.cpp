#include <sys/mman.h>

#include "support/checks.h"

namespace plait::testing {
namespace {

using Values = std::vector<double>;

Tensor two_by_three() { return reshape(arange(6.0F), {2, 3}); }

TEST(Tensor, ACopyOfTheHandleSharesItsElements) {
  const Tensor a = two_by_three();
  const Tensor handle = a;  // NOLINT(performance-unnecessary-copy-initialization)
  const Tensor separate = a.copy();
  a(slice(), slice(0, 3, 2)) = 0;
  EXPECT_EQ(values(handle), (Values{0, 1, 0, 0, 4, 0}));
  EXPECT_EQ(values(separate), (Values{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(separate.reshape({3, 2}).sum(0).at<float>(0), 6);
}

TEST(Tensor, Indexes) {
  const Tensor a = two_by_three();
  EXPECT_EQ(values(a(-1)), (Values{3, 4, 5}));
  EXPECT_EQ(values(a(ellipsis, slice({}, {}, -2))), (Values{2, 0, 5, 3}));
  EXPECT_EQ(a(newaxis, slice(3, 0)).shape(), (Shape{1, 0, 3}));
  EXPECT_TRUE(fails(ErrorKind::index, "index 2", [&] { a(2); }));
}

TEST(Tensor, WrapsTheCallersMemory) {
  std::vector<int> numbers = {1, 2, 3, 4, 5, 6};
  const Tensor columns = wrap(numbers, {2, 3}, {1, 2});
  columns(1) += 10;
  EXPECT_EQ(numbers, (std::vector{1, 12, 3, 14, 5, 16}));
  EXPECT_TRUE(fails(ErrorKind::value, "there are 6", [&] { wrap(numbers, {7}); }));
  const Tensor fixed = wrap(std::as_const(numbers), {6});
  EXPECT_TRUE(fails(ErrorKind::value, "read-only", [&] { fixed(0) = 1; }));
}

TEST(Tensor, AccessChecksTypeAndLayout) {
  const Tensor a = two_by_three();
  EXPECT_TRUE(fails(ErrorKind::type, "holds float32", [&] { a.data<int>(); }));
  EXPECT_TRUE(
      fails(ErrorKind::value, "not contiguous", [&] { matrix_transpose(a).span<float>(); }));
  EXPECT_TRUE(fails(ErrorKind::value, "empty handle", [] { exp(Tensor()); }));
}

TEST(Tensor, AnUpdateMayOverlapItsOperand) {
  const Tensor a = asarray({{0, 1}, {2, 3}});
  a += matrix_transpose(a);
  EXPECT_EQ(values(a), (Values{0, 3, 3, 6}));
}

TEST(Tensor, AViewAllocatesNothing) {
  const Tensor a = zeros({4, 5, 6});
  EXPECT_EQ(allocations([&] {
              broadcast_to(permute_dims(a, {2, 0, 1})(slice(1, 4), 2, newaxis), {3, 7, 5});
              expand_dims(a.reshape({20, 6}), 0);
            }),
            0);
}

TEST(Tensor, TooLargeIsAnError) {
  EXPECT_TRUE(fails(ErrorKind::memory, "too large", [] { empty({1L << 40, 1L << 40}); }));
}

TEST(Tensor, ReachesBeyondTwoToThe31) {
  constexpr std::int64_t rows = 5;
  constexpr std::int64_t columns = std::int64_t{1} << 30;
  void* memory = mmap(nullptr, rows * columns, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  auto* const bytes = static_cast<std::uint8_t*>(memory);
  const Tensor huge = wrap(bytes, {rows, columns});
  huge(slice(), -1) = arange(1, 6);
  EXPECT_EQ(bytes[rows * columns - 1], 5);
  EXPECT_EQ(sum(huge(slice(), -1)).item<int>(), 15);
  EXPECT_EQ(take(flatten(huge), asarray(3 * columns - 1)).item<int>(), 3);
  munmap(memory, rows * columns);
}

TEST(Tensor, Prints) { EXPECT_EQ(to_string(two_by_three()), "[[0. 1. 2.]\n [3. 4. 5.]]"); }

}  // namespace
}  // namespace plait::testing
