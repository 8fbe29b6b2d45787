#include "model/signature.h"

#include <algorithm>

#include "base/fail.h"

namespace plait {
namespace {

std::string describe(const std::vector<Spec>& specs) {
  return specs.empty() ? "none" : join(specs, [](const Spec& spec) { return to_string(spec); });
}

void bind_input(const Spec& spec, const Tensor& input, Bindings& sizes) {
  if (!input.defined()) fail(ErrorKind::value, "input {} is an empty handle", quote(spec.name));
  if (input.dtype() != spec.dtype) {
    fail(ErrorKind::type, "input {} must be {}, but is {}", quote(spec.name), spec.dtype,
         input.dtype());
  }
  const auto refuse = [&](const std::string& because) {
    fail(ErrorKind::value, "input {} must have shape {}, but has shape {}{}", quote(spec.name),
         spec.shape, input.shape(), because);
  };
  if (input.ndim() != spec.shape.size()) refuse("");
  for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
    const Size declared = spec.shape[axis];
    const Size given = input.shape()[axis];
    const Size* wanted = declared.is_number() ? &declared : sizes.find(declared);
    if (wanted == nullptr) {
      sizes.bind(declared, given);
    } else if (!wanted->is_number() || !given.is_number()) {
      detail::require_equal(
          *wanted, given, {"a model's input", "the size that the model declares", &input.shape()});
    } else if (*wanted != given) {
      refuse(declared.is_number() ? "" : fmt::format(", and {} is already {}", declared, *wanted));
    }
  }
}

}  // namespace

std::string to_string(const Spec& spec) {
  return fmt::format("{}{}{}", spec.name.empty() ? "" : quote(spec.name) + ": ", spec.dtype,
                     spec.shape);
}

void order_by_name(const char* role, const std::vector<Spec>& specs, const NamedTensors& given,
                   std::vector<const Tensor*>& ordered) {
  ordered.assign(specs.size(), nullptr);
  size_t index = 0;
  for (const auto& [name, tensor] : given) {
    // Callers mostly keep the model's own order.
    if (index >= specs.size() || specs[index].name != name) {
      index = static_cast<size_t>(std::ranges::find(specs, name, &Spec::name) - specs.begin());
    }
    if (index == specs.size()) {
      fail(ErrorKind::value, "the model has no {} named {}. Its {}s are {}", role, quote(name),
           role, describe(specs));
    }
    if (ordered[index] != nullptr)
      fail(ErrorKind::value, "{} {} is given twice", role, quote(name));
    ordered[index++] = &tensor;
  }
  for (size_t i = 0; i < specs.size(); ++i) {
    if (ordered[i] != nullptr) continue;
    fail(ErrorKind::value, "{} {} is missing. The model's {}s are {}", role, quote(specs[i].name),
         role, describe(specs));
  }
}

Bindings bind_inputs(const std::vector<Spec>& specs, std::span<const Tensor* const> inputs) {
  if (inputs.size() != specs.size()) {
    fail(ErrorKind::value, "the model takes {} input{}, but got {}. Its inputs are {}",
         specs.size(), specs.size() == 1 ? "" : "s", inputs.size(), describe(specs));
  }
  Bindings sizes;
  for (size_t i = 0; i < specs.size(); ++i) bind_input(specs[i], *inputs[i], sizes);
  return sizes;
}

}  // namespace plait
