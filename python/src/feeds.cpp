#include "feeds.h"

#include <algorithm>

namespace plait::python {
namespace {

std::string item_name(const Spec& sequence, size_t index) {
  return sequence.name + "[" + std::to_string(index) + "]";
}

}  // namespace

bool are_tensors(const std::vector<Spec>& specs) {
  return std::ranges::none_of(specs, [](const Spec& spec) {
    return spec.is_sequence || spec.is_optional || spec.any_shape;
  });
}

NamedTensors to_feed(const Model& model, nb::handle feed) {
  if (are_tensors(model.inputs()) || !nb::hasattr(feed, "keys"))
    return from_python<NamedTensors>(feed);
  NamedTensors tensors;
  for (const nb::handle key : feed.attr("keys")()) {
    const auto name = from_python<std::string>(key);
    const nb::object value = feed[key];
    const auto spec = std::ranges::find(model.inputs(), name, &Spec::name);
    const bool is_known = spec != model.inputs().end();
    if (is_known && spec->is_optional && value.is_none()) continue;
    if (!is_known || !spec->is_sequence) {
      tensors.add(name, to_tensor(value));
      continue;
    }
    if (!is_list(value)) fail_argument("a list of tensors for a sequence", value);
    size_t index = 0;
    for (const nb::handle item : value) tensors.add(item_name(*spec, index++), to_tensor(item));
  }
  return tensors;
}

nb::object from_outputs(const Model& model, const NamedTensors& outputs) {
  if (are_tensors(model.outputs())) return to_python(outputs);
  nb::dict dict;
  for (const Spec& spec : model.outputs()) {
    nb::list items;
    while (const Tensor* item = outputs.find(item_name(spec, items.size())))
      items.append(to_python(*item));
    if (const Tensor* tensor = outputs.find(spec.name)) {
      dict[to_python(spec.name)] = to_python(*tensor);
    } else if (spec.is_optional && items.empty()) {
      dict[to_python(spec.name)] = nb::none();
    } else {
      dict[to_python(spec.name)] = items;
    }
  }
  return dict;
}

nb::list spec_list(const std::vector<Spec>& specs) {
  nb::list list;
  for (const Spec& spec : specs) list.append(nb::cast(spec, nb::rv_policy::copy));
  return list;
}

}  // namespace plait::python
