// Numbers as the operands of ops.
#pragma once

#include "ops/compose.h"

namespace plait {

/// The type of an op on these. A scalar never widens a tensor of its own kind.
DType common_type(std::span<const Operand> operands);

/// Like `write_element`, but an integer that the type cannot hold is an error.
void store_number(DType dtype, std::byte* element, const Scalar& value);
bool holds_exactly(DType integer_type, const Scalar& value);

/// Zero, or the empty string, as a tensor of no axes.
Tensor zero_of(DType dtype);

/// An operand as a tensor of a type, with no allocation if it is a number or already has that type.
class CastOperand {
 public:
  CastOperand() {}  // NOLINT(modernize-use-equals-default): that would clear every byte
  CastOperand(const char* op, const Operand& operand, DType dtype) { set(op, operand, dtype); }
  CastOperand(const CastOperand&) = delete;
  CastOperand& operator=(const CastOperand&) = delete;
  ~CastOperand() {
    if (tensor_ == &made_) made_.~Tensor();
  }

  /// Call it once, and only on one that has nothing yet.
  const Tensor& set(const char* op, const Operand& operand, DType dtype);
  const Tensor& operator*() const { return *tensor_; }

 private:
  // A number lives here, in storage that nothing keeps: a recording takes a copy.
  alignas(8) std::array<std::byte, widest_element> bits_;
  union {
    detail::Storage storage_;
  };
  union {
    Tensor made_;
  };
  const Tensor* tensor_ = nullptr;
};

}  // namespace plait
