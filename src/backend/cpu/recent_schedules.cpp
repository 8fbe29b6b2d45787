#include "backend/cpu/recent_schedules.h"

#include <bit>
#include <cstring>

#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::cpu {
namespace {

using Arrays = std::span<const Array* const>;

/// Every number on which a lowering depends.
class Key {
 public:
  Key(const ir::Op& op, Arrays inputs, Arrays outputs) {
    add(op.index(), available_threads());
    for (const Arrays& arrays : {inputs, outputs}) {
      for (const Array* array : arrays) {
        add(array->rank() << 8 | static_cast<size_t>(array->dtype));
        for (size_t axis = 0; axis < array->rank(); ++axis) {
          add(array->shape[axis], array->strides[axis]);
          longest_axis_ = std::max<int64_t>(longest_axis_, array->shape[axis]);
        }
      }
    }
    std::visit([this](const auto& own) { add_attributes(own); }, op);
  }

  bool is_usable() const { return count_ <= numbers_.size(); }
  std::span<const int64_t> numbers() const { return {numbers_.data(), count_}; }
  std::uint64_t hash() const { return hash_ * 0x9e3779b97f4a7c15; }

 private:
  template <class... Numbers>
  void add(Numbers... numbers) {
    (push(static_cast<int64_t>(numbers)), ...);
  }
  void push(int64_t number) {
    if (count_ < numbers_.size()) numbers_[count_] = number;
    ++count_;
    hash_ = std::rotl(hash_, 7) + static_cast<std::uint64_t>(number);
  }
  template <class List>
  void add_list(const List& list) {
    add(list.size());
    for (const auto number : list) add(number);
  }
  void refuse() { count_ += numbers_.size(); }
  /// For ops that keep a table with an entry for each position along an axis.
  void refuse_long_axes() {
    if (longest_axis_ > 4096) refuse();
  }

  void add_attributes(const ir::Tile& tile) {
    add(reinterpret_cast<std::intptr_t>(tile.program.get()), tile.reduced);
    add_list(tile.domain);
    for (const ir::AxisMap& map : tile.maps) {
      refuse_long_axes();
      add(map.input, map.axis, map.from, map.to, map.rule.index());
      if (const auto* pad = std::get_if<ir::AxisMap::Pad>(&map.rule)) {
        add(pad->before, pad->mode);
        continue;
      }
      const auto& [sampling, scale] = std::get<ir::AxisMap::Resize>(map.rule);
      const auto& [filter, coordinates, rounding, coefficient, excludes, antialias, start, end] =
          sampling;
      add(filter, coordinates, rounding, excludes, antialias);
      for (const double number : {coefficient, scale, start, end})
        add(std::bit_cast<int64_t>(number));
    }
  }
  void add_attributes(const Window& window) {
    refuse_long_axes();
    for (size_t i = 0; i < window.size.size(); ++i) {
      add(window.size[i], window.stride[i], window.dilation[i], window.pad_before[i],
          window.pad_after[i]);
    }
  }
  void add_attributes(const ir::MatMul& op) { op.epilogue ? refuse() : add(op.has_bias); }
  void add_attributes(const ir::Conv& op) {
    op.epilogue ? refuse() : add(op.has_bias, op.groups);
    add_attributes(op.window);
  }
  void add_attributes(const ir::Pool& op) {
    add(op.kind);
    add_attributes(op.window);
  }
  void add_attributes(const ir::Concat& op) { add(op.axis); }
  void add_attributes(const ir::Routine& routine) {
    if (std::holds_alternative<ir::Fourier>(routine)) refuse_long_axes();
    add(routine.index());
    std::visit([this](const auto& own) { add_list(own.key()); }, routine);
  }
  template <class Other>
  void add_attributes(const Other& /*op*/) {
    refuse();
  }

  std::array<int64_t, 128> numbers_;
  size_t count_ = 0;
  std::uint64_t hash_ = 0;
  int64_t longest_axis_ = 0;
};

Schedule lowered(const ir::Op& op, Arrays inputs, Arrays outputs) {
  Schedule schedule;
  std::vector<Region> regions;
  regions.reserve(inputs.size() + outputs.size());
  schedule.buffers.reserve(regions.capacity());
  for (const Arrays& arrays : {inputs, outputs}) {
    for (const Array* array : arrays) regions.push_back(schedule.external(*array));
  }
  lower(schedule, op, Regions(regions).first(inputs.size()), Regions(regions).last(outputs.size()));
  return schedule;
}

struct Entry {
  std::vector<int64_t> key;
  ir::ProgramRef program;  ///< kept so that no other program takes its address
  Schedule schedule;
};

/// Two places for each hash, the more recent first, so that ops in one loop seldom evict each
/// other.
constexpr int hash_bits = 7;
using Entries = std::array<std::array<std::unique_ptr<Entry>, 2>, 1 << hash_bits>;

}  // namespace

const Schedule& schedule_for(const ir::Op& op, Arrays inputs, Arrays outputs,
                             std::optional<Schedule>& spare) {
  const Key key(op, inputs, outputs);
  if (!key.is_usable()) return spare.emplace(lowered(op, inputs, outputs));
  const auto matches = [&](const std::unique_ptr<Entry>& entry) {
    return entry && std::ranges::equal(entry->key, key.numbers());
  };
  auto& [newer, older] = per_thread<Entries>()[key.hash() >> (64 - hash_bits)];
  if (matches(newer)) return newer->schedule;
  if (!matches(older)) {
    const auto* tile = std::get_if<ir::Tile>(&op);
    older = std::make_unique<Entry>(Entry{{key.numbers().begin(), key.numbers().end()},
                                          tile != nullptr ? tile->program : nullptr,
                                          lowered(op, inputs, outputs)});
  }
  std::swap(newer, older);
  return newer->schedule;
}

}  // namespace plait::cpu
