#include <dlpack/dlpack.h>

#include "support/checks.h"

namespace plait::testing {
namespace {

TEST(DLPack, AViewComesBackWithoutACopy) {
  const Tensor view = flip(matrix_transpose(noise({3, 4})), 0);
  for (const Tensor& back : {from_dlpack(to_dlpack(view)), from_dlpack(to_legacy_dlpack(view))}) {
    EXPECT_EQ(back.raw_data(), view.raw_data());
    EXPECT_EQ(values(back), values(view));
  }
}

TEST(DLPack, ReadOnlyStaysReadOnly) {
  const Tensor fixed = broadcast_to(ones({2}), {3, 2});
  EXPECT_TRUE(from_dlpack(to_dlpack(fixed)).is_read_only());
  EXPECT_TRUE(fails(ErrorKind::value, "read-only", [&] { to_legacy_dlpack(fixed); }));
}

struct Producer {
  std::array<float, 5> numbers = {9, 1, 2, 3, 4};
  std::array<std::int64_t, 2> shape = {2, 2};
  int deletions = 0;
  DLManagedTensor managed = {
      {numbers.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, sizeof(float)},
      this,
      [](DLManagedTensor* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; }};
};

TEST(DLPack, TakesNullStridesAndAnOffset) {
  Producer producer;
  {
    const Tensor column = from_dlpack(&producer.managed)(slice(), 1);
    EXPECT_TRUE(is_close(column, {2, 4}));
    EXPECT_EQ(producer.deletions, 0);
  }
  EXPECT_EQ(producer.deletions, 1);
}

TEST(DLPack, TakesANullDeleter) {
  Producer producer;
  producer.managed.deleter = nullptr;
  EXPECT_TRUE(is_close(from_dlpack(&producer.managed), {1, 2, 3, 4}));
}

TEST(DLPack, ReleasesWhatItRefuses) {
  Producer producer;
  producer.managed.dl_tensor.dtype.lanes = 4;
  EXPECT_TRUE(fails(ErrorKind::type, "4 lanes", [&] { from_dlpack(&producer.managed); }));
  EXPECT_EQ(producer.deletions, 1);
}

}  // namespace
}  // namespace plait::testing
