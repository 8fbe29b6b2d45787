#include "backend/cpu/tile_registers.h"

#include <algorithm>

#include "base/memory.h"

namespace plait::cpu {

using Place = TileCode::Place;
using Step = TileCode::Step;

int TileRegisters::add(int64_t bytes) {
  registers_.push_back({round_up(bytes, vector_alignment)});
  return first_ + static_cast<int>(registers_.size()) - 1;
}

int64_t TileRegisters::assign(TileCode& code, bool keep_once, int64_t start) {
  const auto each_step = [&](const auto& visit) {
    for (TileCode::Pass& pass : code.passes) {
      for (Step& step : pass.once) visit(step, keep_once);
      for (Step& step : pass.each_tile) visit(step, false);
    }
    for (Step& step : code.reduced_stores) visit(step, false);
  };
  each_step([&](const Step& step, bool /*keep*/) {
    for (int i = 1; i < step.place_count; ++i) {
      if (is_register(step.places[i].base)) ++registers_[step.places[i].base - first_].reads_left;
    }
  });
  end_ = start;
  each_step([&](Step& step, bool keep) { assign_step(step, keep); });
  return end_;
}

void TileRegisters::assign_step(Step& step, bool keep_result) {
  Place& result = step.places[0];
  const auto resolve = [](Place& place, const Register& where) {
    place.base = Place::scratch;
    place.offset = where.offset;
  };
  // An operand that dies here and has the result's very layout can be overwritten as it is read.
  // The others are free only after the step.
  detail::SmallVector<Register, 3> free_after;
  for (int i = 1; i < step.place_count; ++i) {
    Place& place = step.places[i];
    if (!is_register(place.base)) continue;
    Register& operand = registers_[place.base - first_];
    resolve(place, operand);
    if (--operand.reads_left > 0) continue;
    const bool alike =
        place.row_stride == result.row_stride && place.column_stride == result.column_stride;
    if (step.kind == Step::Kind::block && alike && place.column_stride != 0) {
      free_.push_back(operand);
    } else {
      free_after.push_back(operand);
    }
  }
  if (is_register(result.base)) {
    Register& fresh = registers_[result.base - first_];
    const auto reused = std::find_if(free_.rbegin(), free_.rend(),
                                     [&](const Register& old) { return old.bytes == fresh.bytes; });
    if (reused != free_.rend()) {
      fresh.offset = reused->offset;
      free_.erase(std::next(reused).base());
    } else {
      fresh.offset = std::exchange(end_, end_ + fresh.bytes);
    }
    if (keep_result) ++fresh.reads_left;
    resolve(result, fresh);
  }
  free_.insert(free_.end(), free_after.begin(), free_after.end());
}

}  // namespace plait::cpu
