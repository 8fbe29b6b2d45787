#include "model/signature.h"

#include <algorithm>

#include "base/fail.h"

namespace plait {
namespace {

std::string describe(const std::vector<Spec>& specs) {
  return specs.empty() ? "none" : join(specs, [](const Spec& spec) { return to_string(spec); });
}

}  // namespace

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
  if (spec.any_shape) return;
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

std::string to_string(const Spec& spec) {
  return fmt::format("{}{}{}{}{}", spec.name.empty() ? "" : quote(spec.name) + ": ",
                     spec.is_optional ? "optional " : "", spec.is_sequence ? "sequence of " : "",
                     spec.dtype, spec.any_shape ? "[...]" : to_string(spec.shape));
}

void order_by_name(const char* role, const std::vector<Spec>& specs, const NamedTensors& given,
                   std::vector<const Tensor*>& ordered) {
  ordered.assign(specs.size(), nullptr);
  size_t index = 0;
  for (const auto& [name, tensor] : given) {
    // Callers mostly keep the model's own order.
    if (index >= specs.size() || specs[index].name != name) index = position_of(role, specs, name);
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

void require_sizes_of(const std::vector<Spec>& specs, const Model::NamedSizes& values) {
  const Shape symbols = named_sizes(specs);
  for (const auto& [name, value] : values) {
    if (!contains(symbols, name)) {
      fail(ErrorKind::value, "the model has no size named {}. Its named sizes are {}", quote(name),
           symbols);
    }
    if (value < 0)
      fail(ErrorKind::value, "the size {} must not be negative, but is {}", quote(name), value);
  }
}

Shape named_sizes(const std::vector<Spec>& specs) {
  Shape symbols;
  for (const Spec& spec : specs) {
    for (const Size size : spec.shape) collect_symbols(size, symbols);
  }
  return symbols;
}

size_t position_of(const char* role, const std::vector<Spec>& specs, std::string_view name) {
  const auto found = std::ranges::find(specs, name, &Spec::name);
  if (found == specs.end()) {
    fail(ErrorKind::value, "the model has no {} named {}. Its {}s are {}", role, quote(name), role,
         describe(specs));
  }
  return static_cast<size_t>(found - specs.begin());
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
