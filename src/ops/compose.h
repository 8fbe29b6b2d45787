// Writing an op as one tile program.
#pragma once

#include <atomic>

#include "ir/builder.h"
#include "kernels/blocks.h"
#include "tensor/apply.h"

namespace plait {

/// Builds a program the first time that `key`, which is below `Keys`, is asked for. Each lambda has
/// its own cache, which is never destroyed.
template <size_t Keys = all_dtypes.size(), class Build>
const ir::ProgramRef& cached_program(size_t key, const Build& build) {
  static constinit std::array<std::atomic<const ir::ProgramRef*>, Keys> programs{};
  const ir::ProgramRef* program = programs[key].load(std::memory_order_acquire);
  if (program != nullptr) [[likely]]
    return *program;
  ir::Builder builder;
  auto fresh = std::make_unique<const ir::ProgramRef>(build(builder));
  return programs[key].compare_exchange_strong(program, fresh.get()) ? *fresh.release() : *program;
}

template <class Build>
const ir::ProgramRef& cached_program(DType key, const Build& build) {
  return cached_program(static_cast<size_t>(key), build);
}

/// Applies a program over the shape to which its inputs broadcast.
Tensor apply_program(const char* op, const ir::ProgramRef& program,
                     std::initializer_list<const Tensor*> inputs, ir::AxisMask reduced = 0);

/// The operand as a tensor of this type. An integer that the type cannot hold is an error.
Tensor as_tensor(const char* op, const Operand& operand, DType dtype);

/// The type itself for floats, else the default float.
constexpr DType floating(DType dtype) { return is_floating(dtype) ? dtype : float32; }

struct Composition {
  const char* name;
  ir::AxisMask reduced = 0;
  /// Whether the result has size 1 on the reduced axes.
  bool shrinks = false;
};

/// Defines a float op by its formula: `body(x, parameters...)` over Exprs. The result has `x`'s
/// type; 16-bit floats are computed in float32, and rounded once. `body` must capture nothing.
template <class Body, class... Parameters>
Tensor compose(const Composition& op, Body body, const Tensor& x, const Parameters&... parameters) {
  static_assert(std::is_empty_v<Body>);
  const DType result = floating(x.dtype());
  const DType wide = kernels::register_type(result);
  const ir::ProgramRef& program = cached_program(x.dtype(), [&](ir::Builder& builder) {
    const ir::Expr value = [&]<size_t... I>(std::index_sequence<I...>) {
      return body(cast(builder.load(0, x.dtype()), wide), builder.load(I + 1, wide)...);
    }(std::index_sequence_for<Parameters...>());
    return builder.finish(op.name, {{cast(value, result), op.shrinks}});
  });
  [[maybe_unused]] const auto address = [](const Tensor& tensor) { return &tensor; };
  return apply_program(op.name, program, {&x, address(as_tensor(op.name, parameters, wide))...},
                       op.reduced);
}

/// A view of a vector as [size, 1, 1, ...], to broadcast along the axis that has `trailing` more.
Tensor along_axis(const Tensor& vector, size_t trailing);

void require_rank(const char* op, const char* argument, const Tensor& x, size_t least,
                  size_t most = max_rank);

}  // namespace plait
