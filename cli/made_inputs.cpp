// Inputs for when no file gives them.
#include <plait/creation.h>
#include <plait/elementwise.h>
#include <plait/random.h>

#include <algorithm>
#include <charconv>

#include "inputs.h"
#include "text.h"

namespace plait::cli {
namespace {

/// A one is a valid token, index and mask for nearly any model.
Tensor made_up(DType dtype, const Shape& shape, const random::Generator& generator) {
  if (dtype == string) return empty(shape, dtype);
  return astype(
      is_floating(dtype) ? random::uniform(shape, 0, 1, {.generator = generator}) : ones(shape),
      dtype);
}

}  // namespace

Model::NamedSizes parse_sizes(const std::vector<std::string>& arguments) {
  Model::NamedSizes sizes;
  for (const std::string& argument : arguments) {
    const std::size_t sign = argument.rfind('=');
    const char* const end = argument.data() + argument.size();
    std::int64_t value = -1;
    if (sign == std::string::npos || std::from_chars(&argument[sign + 1], end, value).ptr != end ||
        value < 0)
      fail("--size: expected a name and a number, as in batch=4, but got {}", quote(argument));
    sizes.emplace_back(argument.substr(0, sign), value);
  }
  return sizes;
}

Inputs read_or_make_inputs(const InputArguments& arguments,
                           const std::vector<std::string>& given_sizes,
                           const std::vector<Spec>& specs) {
  Inputs inputs = read_inputs(arguments, specs);
  Model::NamedSizes sizes = parse_sizes(given_sizes);
  for (const auto& entry : sizes) {
    const auto has_it = [&](const Spec& spec) {
      return std::ranges::any_of(spec.shape, [&](Size size) {
        return !size.is_number() && to_string(size) == entry.first;
      });
    };
    if (std::ranges::none_of(specs, has_it))
      fail("--size: no input has a size named {}", quote(entry.first));
  }
  std::ranges::copy(named_sizes(inputs.feed, specs), std::back_inserter(sizes));
  const random::Generator generator(0);
  for (const Spec& spec : specs) {
    if (inputs.feed.find(spec.name) != nullptr || spec.is_optional || spec.is_sequence) continue;
    if (spec.any_shape)
      fail("input {} has no declared shape, so a file must give it", quote(spec.name));
    Shape shape = spec.shape;
    for (Size& size : shape) {
      if (size.is_number()) continue;
      const auto found =
          std::ranges::find(sizes, to_string(size), &Model::NamedSizes::value_type::first);
      size = found != sizes.end() ? found->second : 1;
    }
    inputs.feed.add(spec.name, made_up(spec.dtype, shape, generator));
    inputs.notes.push_back("made up the input " + to_string(Spec{spec.dtype, shape, spec.name}));
  }
  return inputs;
}

}  // namespace plait::cli
