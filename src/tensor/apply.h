// The one door through which every op goes: it runs a primitive now, or records it.
#pragma once

#include <plait/tensor.h>

#include <initializer_list>
#include <span>
#include <vector>

#include "ir/views.h"

namespace plait {

using Inputs = std::span<const Tensor* const>;

/// Runs the op if its inputs have elements and its sizes are numbers, even while recording: that is
/// how constants fold. Otherwise it adds a node to the current recording.
std::vector<Tensor> apply_all(const ir::Op& op, Inputs inputs);

/// For an op with one result. It is an object, so that calls never find `std::apply`.
inline constexpr struct Apply {
  Tensor operator()(const ir::Op& op, Inputs inputs) const;
  Tensor operator()(const ir::Op& op, std::initializer_list<const Tensor*> inputs) const {
    return (*this)(op, Inputs(inputs));
  }
} apply;

/// The same for a Tile with no reduction and no maps, which is quicker on small tensors.
Tensor apply_tile(const ir::ProgramRef& program, const Shape& domain, Inputs inputs);

/// The same for a view, which allocates nothing when it runs now.
template <ir::View View>
Tensor apply_view(const View& view, const Tensor& x);

/// The same for a Host, whose open sizes get their symbols here.
std::vector<Tensor> apply_host(ir::Host op, std::span<const Tensor> inputs);

/// The same elements in a tensor that shares no writes with any other. It copies only if it must.
Tensor detached(Tensor x);

/// `from` is cast and broadcast. The two must not overlap.
void copy_elements(const Array& from, const Array& to);
Array dense_copy(const Array& array);

/// An error that names `op` if `x` is no tensor.
void require_defined(const char* op, const Tensor& x);
/// The same if its elements are on another device.
void require_on_cpu(const char* op, const Tensor& x);

/// What an op makes for its own use, such as a range of indices, on the device of its operand `x`.
inline Tensor beside(const Tensor& x, const Tensor& made) {
  return x.device().is_cpu() || made.is_recorded() ? made : to_device(made, x.device());
}

std::vector<const Tensor*> pointers_to(std::span<const Tensor> tensors);

}  // namespace plait
