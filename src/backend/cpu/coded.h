// Weights that are read as codes, where they lie.
#pragma once

#include "backend/cpu/lower.h"

namespace plait::cpu {

/// A matrix whose rows are coded.
class CodedMatrix {
 public:
  /// `parts` are the inputs of a Decode, which are added to `operands`.
  CodedMatrix(Schedule& schedule, kernels::Coding coding, int64_t length, Regions parts,
              std::vector<Region>& operands);

  kernels::CodedRows rows(std::byte* const* operands) const;
  const kernels::CodeKernels& kernels() const { return *kernels_; }

 private:
  kernels::CodedRows rows_;
  const kernels::CodeKernels* kernels_;
  size_t first_operand_;
};

/// For a MatMul with coded terms: false, with nothing scheduled, unless it has only a few rows.
bool lower_as_coded_dots(Schedule& schedule, const ir::MatMul& op, Regions inputs,
                         const Region& output);

}  // namespace plait::cpu
