// Non-maximum suppression. Each box is tested against those of its group that were kept.
#include "backend/cpu/lower.h"

namespace plait::cpu {
namespace {

/// Boxes by coordinate. The fixed length lets the compiler test them in vectors.
template <class T>
struct BoxBlock {
  static constexpr int capacity = 16;
  /// x1, y1, x2, y2 and the area.
  using Box = std::array<T, 5>;

  /// A free place has an area of NaN, and so overlaps nothing.
  BoxBlock() { parts[4].fill(std::numeric_limits<T>::quiet_NaN()); }

  bool overlaps(const Box& box, T threshold) const {
    const auto low = [](T a, T b) { return a < b ? a : b; };
    const auto high = [](T a, T b) { return a > b ? a : b; };
    const auto [x1, y1, x2, y2, area] = box;
    std::array<T, capacity> widths;
    std::array<T, capacity> heights;
    for (int i = 0; i < capacity; ++i) {
      widths[i] = high(low(parts[2][i], x2) - high(parts[0][i], x1), 0);
      heights[i] = high(low(parts[3][i], y2) - high(parts[1][i], y1), 0);
    }
    int count = 0;
    for (int i = 0; i < capacity; ++i) {
      const T shared = widths[i] * heights[i];
      count += shared / (parts[4][i] + area - shared) > threshold ? 1 : 0;
    }
    return count > 0;
  }

  std::array<std::array<T, capacity>, 5> parts = {};
};

template <class T>
void suppress(std::byte* const* operands, int64_t count, int64_t most) {
  using Block = BoxBlock<T>;
  const auto* const boxes = reinterpret_cast<const T*>(operands[0]);
  const auto* const groups = reinterpret_cast<const int64_t*>(operands[1]);
  const T threshold = *reinterpret_cast<const T*>(operands[2]);
  const std::span keeps(reinterpret_cast<bool*>(operands[3]), static_cast<size_t>(count));

  std::vector<std::pair<int64_t, int64_t>> order(keeps.size());
  for (int64_t i = 0; i < count; ++i) order[i] = {groups[i], i};
  if (!std::is_sorted(groups, groups + count)) std::sort(order.begin(), order.end());

  std::vector<Block> blocks;
  int64_t kept = 0;
  int64_t last_group = 0;
  for (const auto& [group, index] : order) {
    if (group != std::exchange(last_group, group)) {
      blocks.clear();
      kept = 0;
    }
    const T* const at = boxes + 4 * index;
    const typename Block::Box box = {at[0], at[1], at[2], at[3], (at[2] - at[0]) * (at[3] - at[1])};
    keeps[index] = kept < most &&
                   std::ranges::none_of(
                       blocks, [&](const Block& block) { return block.overlaps(box, threshold); });
    if (!keeps[index]) continue;
    const int64_t place = kept++ % Block::capacity;
    if (place == 0) blocks.emplace_back();
    for (size_t part = 0; part < box.size(); ++part) blocks.back().parts[part][place] = box[part];
  }
  // The limit is on all the groups together.
  for (bool& keep : keeps) keep = keep && most-- > 0;
}

}  // namespace

void lower_routine(Schedule& schedule, const ir::Suppress& op, Regions inputs, Regions outputs) {
  const auto task = [run = inputs[0].dtype == float64 ? suppress<double> : suppress<float>,
                     count = int64_t{inputs[0].shape[0]},
                     most = int64_t{op.count}](int64_t, std::byte* const* operands, std::byte*) {
    run(operands, count, most);
  };
  schedule.add(make_kernel("suppression", 1, 0, task),
               std::array{inputs[0], inputs[1], inputs[2], outputs[0]});
}

}  // namespace plait::cpu
