#include <plait/arrow.h>

#include <Eigen/Core>
#include <thread>

#include "support/checks.h"

namespace plait::testing {
namespace {

using Doubles = std::vector<double>;

TEST(Ownership, ATensorIsAView) {
  const Tensor x = with_labels(noise({3, 4}), {"y", "x"}).matrix_transpose();
  const AnyView any = x;
  EXPECT_EQ(any.as<Tensor>(), &x);
  EXPECT_EQ(any.axis("y"), 1U);
  EXPECT_EQ(any.as<float>()->data(), x.raw_data());
  EXPECT_EQ(x.view<float>()(3, 1), x.at<float>(3, 1));
  EXPECT_EQ(borrow(any.read_only()).labels(), x.labels());
  EXPECT_TRUE(borrow(any.read_only()).is_read_only());
  EXPECT_EQ(allocations([&] { AnyView(x).as<float>()->slice(0, 1, 3)[0].flip(0); }), 0);

  const Tensor fixed = broadcast_to(x, {2, 4, 3});
  EXPECT_FALSE(AnyView(fixed).is_writable());
  EXPECT_TRUE(fails(ErrorKind::value, "read-only", [&] { fixed.view<float>(); }));
  EXPECT_TRUE(fails(ErrorKind::unsupported, "16 axes", [] { zeros(Shape(17, 1)).view<float>(); }));
}

TEST(Ownership, BorrowSharesAndCopyOfDoesNot) {
  std::vector<float> numbers = {1, 2};
  const Tensor borrowed = borrow(numbers);
  const Tensor copied = copy_of(numbers);
  numbers[0] = 5;
  EXPECT_EQ(values(borrowed), (Doubles{5, 2}));
  EXPECT_EQ(values(copied), (Doubles{1, 2}));
  EXPECT_TRUE(borrow(std::as_const(numbers))(slice(1)).is_read_only());
  EXPECT_TRUE(fails(ErrorKind::value, "none", [] { borrow(AnyView()); }));
}

TEST(Ownership, AnAdoptedObjectLivesOnAndIsFound) {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Identity(3, 2);
  const float* const data = matrix.data();
  const Tensor row = adopt(std::move(matrix))(1);
  EXPECT_EQ(row.raw_data(), data + 1);
  EXPECT_EQ(values(row), (Doubles{0, 1}));
  EXPECT_EQ(row.owner<Eigen::MatrixXf>()->data(), data);
  EXPECT_EQ(row.owner<Eigen::MatrixXd>(), nullptr);
  EXPECT_EQ(row.copy().owner<Eigen::MatrixXf>(), nullptr);
}

TEST(Ownership, ADeleterRunsOnceAfterTheLastHandleOrAtAnError) {
  float numbers[6] = {};
  int deletions = 0;
  const auto count = [&](float* /*data*/) { ++deletions; };
  Tensor last = adopt(numbers, {2, 3}, count)(1);
  EXPECT_EQ(deletions, 0);
  last = {};
  EXPECT_EQ(deletions, 1);
  EXPECT_THROW(adopt(numbers, {-1}, count), Error);
  EXPECT_EQ(deletions, 2);
}

TEST(Ownership, EveryLayoutCrossesAsAView) {
  const Tensor dense = asarray({{1.F, 0.F, 2.F}, {0.F, 3.F, 0.F}});
  for (const LayoutKind layout : {LayoutKind::coo, LayoutKind::csr, LayoutKind::csc}) {
    const Tensor x = dense.to_layout(layout);
    const Tensor back = borrow(AnyView(x).read_only());
    EXPECT_EQ(back.layout(), layout);
    EXPECT_EQ(back.values().raw_data(), x.values().raw_data());
    EXPECT_TRUE(back.is_read_only());
    EXPECT_EQ(back.at<float>(0, 2), 2);
    EXPECT_EQ(values(matmul(back, ones({3, 9}))), values(matmul(dense, ones({3, 9}))));
    EXPECT_TRUE(fails(ErrorKind::unsupported, "to_dense", [&] { x(0, 0) = 1; }));
  }
  const Tensor rows = ragged::from_rows({asarray({1, 2}), asarray({3})});
  EXPECT_EQ(values(sum(borrow(AnyView(rows).read_only()), 1)), (Doubles{3, 3}));
}

TEST(Ownership, ArrowOutlivesTheTensor) {
  ArrowSchema schema;
  ArrowArray array;
  to_arrow(ragged::from_rows({ones({2, 2}), zeros({1, 2})}), &schema, &array);
  const void* const offsets = array.buffers[1];
  const Tensor back = from_arrow(&schema, &array);
  EXPECT_EQ(array.release, nullptr);
  EXPECT_EQ(schema.release, nullptr);
  EXPECT_EQ(back.offsets().raw_data(), offsets);
  EXPECT_EQ(values(back.values()), (Doubles{1, 1, 1, 1, 0, 0}));
  EXPECT_TRUE(fails(ErrorKind::value, "released", [&] { from_arrow(&schema, &array); }));
}

TEST(Memory, ComesFromTheCallersResource) {
  alignas(64) std::byte room[256];
  std::pmr::monotonic_buffer_resource resource(room, sizeof(room),
                                               std::pmr::null_memory_resource());
  const Tensor x = empty_in(resource, {2, 3});
  add(ones({2, 3}), 1, x);
  EXPECT_EQ(x.raw_data(), room);
  EXPECT_EQ(values(x), Doubles(6, 2));
}

TEST(Memory, AnArenaIsUsedAgainAndNothingInItDangles) {
  const Tensor x = ones({100});
  std::vector<Tensor> kept;
  {
    const Arena arena(4096);
    const void* const first = (x + 1).raw_data();
    EXPECT_EQ((x * 2).raw_data(), first);
    EXPECT_TRUE(arena.holds(x + 1));
    EXPECT_FALSE(arena.holds(x));
    EXPECT_FALSE(arena.holds(ones({2000})));
    std::thread([&] { EXPECT_FALSE(arena.holds(x + 1)); }).join();
    {
      const Arena inner(4096);
      EXPECT_TRUE(inner.holds(x + 1));
    }
    for (int i = 0; i < 50; ++i) kept.push_back(x * i);
    EXPECT_TRUE(arena.holds(kept.back()));
  }
  for (int i = 0; i < 50; ++i) EXPECT_EQ(values(kept[i]), Doubles(100, i));
}

}  // namespace
}  // namespace plait::testing
