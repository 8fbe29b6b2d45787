#pragma once

#include <bit>

#include "base/thread_pool.h"
#include "ir/op.h"

namespace plait::cpu {

/// Every number on which a lowering depends.
class LoweringKey {
 public:
  /// The operands are ranges of pointers to layouts. A program counts by its address.
  template <class Operands>
  LoweringKey(const ir::Op& op, const Operands& inputs, const Operands& outputs) {
    add(op.index(), available_threads());
    for (const Operands* arrays : {&inputs, &outputs}) {
      for (const Layout* array : *arrays) {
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

  template <class... Numbers>
  void add(Numbers... numbers) {
    (push(static_cast<int64_t>(numbers)), ...);
  }

 private:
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
  static std::intptr_t address(const ir::ProgramRef& program) {
    return reinterpret_cast<std::intptr_t>(program.get());
  }
  void refuse() { count_ += numbers_.size(); }
  /// For ops that keep a table with an entry for each position along an axis.
  void refuse_long_axes() {
    if (longest_axis_ > 4096) refuse();
  }

  void add_attributes(const ir::Tile& tile) {
    add(address(tile.program), tile.reduced);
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
  void add_attributes(const ir::MatMul& op) {
    add(address(op.epilogue), op.has_bias, op.has_live_rows, op.terms, op.coding.bits,
        op.coding.block);
  }
  void add_attributes(const ir::Conv& op) {
    add(address(op.epilogue), op.has_bias, op.groups, op.terms, op.fill);
    add_attributes(op.window);
  }
  void add_attributes(const ir::ConvPair& op) {
    add(op.first_inputs);
    add_attributes(op.first);
    add_attributes(op.second);
  }
  void add_attributes(const ir::Attention& op) {
    add(std::bit_cast<std::int32_t>(op.scale), op.empty_rows, op.has_mask, op.has_live_queries,
        op.has_live_keys);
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

}  // namespace plait::cpu
