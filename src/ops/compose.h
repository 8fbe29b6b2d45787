// Writing an op as one tile program.
#pragma once

#include <atomic>

#include <plait/detail/composed_shapes.h>

#include "ir/builder.h"
#include "kernels/blocks.h"
#include "tensor/apply.h"

namespace plait {

using ProgramSlot = std::atomic<const ir::ProgramRef*>;

/// Keeps the program in the slot for ever, unless another thread has just filled it.
const ir::ProgramRef& fill_slot(ProgramSlot& slot, const ir::ProgramRef& program);

template <class Build>
const ir::ProgramRef& cached_program(ProgramSlot& slot, const Build& build) {
  if (const ir::ProgramRef* program = slot.load(std::memory_order_acquire)) return *program;
  ir::Builder builder;
  return fill_slot(slot, build(builder));
}

/// Builds a program the first time that `key`, which is below `Keys`, is asked for. Each lambda has
/// its own cache.
template <size_t Keys = dtype_count, class Build>
const ir::ProgramRef& cached_program(size_t key, const Build& build) {
  static constinit std::array<ProgramSlot, Keys> slots{};
  return cached_program(slots[key], build);
}

template <class Build>
const ir::ProgramRef& cached_program(DType key, const Build& build) {
  return cached_program(static_cast<size_t>(key), build);
}

/// Applies a program over the shape to which its inputs broadcast.
Tensor apply_program(const char* op, const ir::ProgramRef& program, Inputs inputs,
                     ir::AxisMask reduced = 0);
inline Tensor apply_program(const char* op, const ir::ProgramRef& program,
                            std::initializer_list<const Tensor*> inputs, ir::AxisMask reduced = 0) {
  return apply_program(op, program, Inputs(inputs), reduced);
}

/// The operand as a tensor of this type. An integer that the type cannot hold is an error.
Tensor as_tensor(const char* op, const Operand& operand, DType dtype);

/// The same in the operand's own type, or the default one for its kind.
Tensor as_tensor(const char* op, const Operand& operand);

struct Composition {
  const char* name;
  ir::AxisMask reduced = 0;
  /// Whether the result has size 1 on the reduced axes.
  bool shrinks = false;
  Kinds accepts = truths_and_reals;
};

/// Defines a float op by its formula: `body(x, parameters...)` over Exprs. The result has `x`'s
/// type; 16-bit floats are computed in float32, and rounded once. `body` must capture nothing.
template <class Body, class... Parameters>
Tensor compose(const Composition& op, Body body, const Tensor& x, const Parameters&... parameters) {
  static_assert(std::is_empty_v<Body>);
  require_kind(op.name, x.dtype(), op.accepts);
  const DType result = floating(x.dtype());
  const DType wide = kernels::register_type(result);
  const ir::ProgramRef& program = cached_program(x.dtype(), [&](ir::Builder& builder) {
    const ir::Expr value = [&]<size_t... I>(std::index_sequence<I...>) {
      return body(cast(builder.load(0, x.dtype()), wide), builder.load(I + 1, wide)...);
    }(std::index_sequence_for<Parameters...>());
    return builder.finish(op.name,
                          {{value.dtype() == wide ? cast(value, result) : value, op.shrinks}});
  });
  [[maybe_unused]] const auto address = [](const Tensor& tensor) { return &tensor; };
  return apply_program(op.name, program, {&x, address(as_tensor(op.name, parameters, wide))...},
                       op.reduced);
}

/// A reduction's result, without the reduced axes unless `keepdims`.
Tensor shrunk(Tensor kept, ir::AxisMask axes, bool keepdims);

/// A view of a vector as [size, 1, 1, ...], to broadcast along the axis that has `trailing` more.
Tensor along_axis(const Tensor& vector, size_t trailing);

void require_rank(const char* op, const char* argument, const Tensor& x, size_t least,
                  size_t most = max_rank);

}  // namespace plait
