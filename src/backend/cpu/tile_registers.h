// Scratch for the values inside a tile. Reusing it keeps a long program in the first-level cache.
#pragma once

#include <vector>

#include "backend/cpu/tile_code.h"

namespace plait::cpu {

/// While code is being written, a register is a base past the operands'.
class TileRegisters {
 public:
  explicit TileRegisters(int operand_count) : first_(operand_count) {}

  /// A new register's base.
  int add(int64_t bytes);
  bool is_register(int base) const { return base >= first_; }

  /// Moves every register into the scratch from `start` on, and returns where they end. With
  /// `keep_once`, what the passes compute once lives to the end.
  int64_t assign(TileCode& code, bool keep_once, int64_t start);

 private:
  struct Register {
    int64_t bytes = 0;
    int reads_left = 0;
    int64_t offset = 0;
  };

  void assign_step(TileCode::Step& step, bool keep_result);

  int first_;
  std::vector<Register> registers_;
  std::vector<Register> free_;
  int64_t end_ = 0;
};

}  // namespace plait::cpu
