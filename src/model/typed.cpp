// What Typed tensors and models check at run time.
#include <plait/typed/checks.h>
#include <plait/typed/deduction.h>

#include <algorithm>

#include "base/fail.h"
#include "model/state.h"
#include "shape/symbols.h"
#include "tensor/extras.h"

namespace plait::detail {
namespace {

std::string form_text(const Form& form) {
  Message text;
  text.add(form);
  return {text.data(), text.size()};
}

std::string in_capitals(std::string text) {
  for (char& letter : text)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return text;
}

/// What ONNX calls an axis of this name, if it has a word for it.
std::string denotation_of(const Axis& axis) {
  for (const char* name : {"batch", "channel", "time", "feature"}) {
    if (axis.is_named(name)) return "DATA_" + in_capitals(name);
  }
  return axis.is_named("height") || axis.is_named("width") || axis.is_named("depth")
             ? "DATA_FEATURE"
             : "";
}

void denote(Spec& spec, const Form& form) {
  spec.denotation = in_capitals(form.meaning.name);
  spec.axis_denotations.clear();
  for (const Axis& axis : form.axes) spec.axis_denotations.push_back(denotation_of(axis));
}

/// Null if the file's words for the tensor and its axes agree with the form's.
const char* clash_of_names(const Spec& spec, const Form& form) {
  if (form.meaning.has_name() && !spec.denotation.empty() && spec.denotation != "TENSOR" &&
      in_capitals(spec.denotation) != in_capitals(form.meaning.name))
    return "the meaning";
  for (size_t i = 0; i < form.rank() && !spec.any_shape; ++i) {
    const Axis& axis = form.axes[i];
    const std::string own = denotation_of(axis);
    if (i < spec.axis_denotations.size() && spec.axis_denotations[i].starts_with("DATA_") &&
        !own.empty() && spec.axis_denotations[i] != own)
      return "an axis's denotation";
  }
  return nullptr;
}

/// Exporters name sizes as they please, so only a name that the two have on different axes clashes.
bool misplaces_a_name(const Spec& spec, const Form& form) {
  for (size_t i = 0; i < spec.shape.size(); ++i) {
    if (spec.shape[i].is_number()) continue;
    const auto has_name = [name = to_string(spec.shape[i])](const Axis& axis) {
      return axis.is_named(name);
    };
    if (!has_name(form.axes[i]) && std::ranges::any_of(form.axes, has_name)) return true;
  }
  return false;
}

/// `sizes` has the numbers that the forms so far give to the model's named sizes.
void require_declared(const char* role, const Spec& spec, const Form& form, Bindings& sizes) {
  const auto refuse = [&](ErrorKind kind, const char* what) {
    const bool has_axes = std::ranges::any_of(spec.axis_denotations,
                                              [](const std::string& own) { return !own.empty(); });
    fail(kind, "TypedModel: {} differs between the type {} and the model's {} {}{}{}", what,
         form_text(form), role, to_string(spec),
         spec.denotation.empty() ? "" : ", which denotes " + quote(spec.denotation),
         has_axes ? fmt::format(", whose axes denote [{}]", join(spec.axis_denotations, quote))
                  : "");
  };
  if (spec.dtype != form.dtype || spec.is_sequence) refuse(ErrorKind::type, "the element type");
  if (!spec.any_shape && spec.shape.size() != form.rank())
    refuse(ErrorKind::value, "the count of axes");
  for (size_t i = 0; i < form.rank() && !spec.any_shape; ++i) {
    if (!form.axes[i].has_size()) continue;
    const Size declared = sizes(spec.shape[i]);
    if (is_symbol(declared)) sizes.bind(declared, form.axes[i].size);
    if (declared.is_number() && declared != form.axes[i].size) refuse(ErrorKind::value, "a size");
  }
  if (const char* clash = clash_of_names(spec, form)) refuse(ErrorKind::value, clash);
  // An output's sizes are named after the inputs' from which they come.
  if (role == std::string_view("input") && misplaces_a_name(spec, form))
    refuse(ErrorKind::value, "the place of a name");
}

[[noreturn]] void refuse_tensor(const Tensor& x, const Form& form, ErrorKind kind,
                                const std::string& more = {}) {
  fail(kind, "Typed: expected {}, but got {}{}{}", form_text(form), x.dtype(), x.shape(), more);
}

void require_size(const Tensor& x, const Form& form, size_t axis, Size wanted) {
  const Size size = x.shape()[axis];
  if (same(size, wanted)) return;
  if (size.is_number() && wanted.is_number()) refuse_tensor(x, form, ErrorKind::value);
  require_equal(size, wanted, {"Typed", "the sizes that the type says", &x.shape()});
}

}  // namespace

void require_form(const Tensor& x, const Form& form) {
  if (!x.defined())
    fail(ErrorKind::value, "Typed: expected {}, but got an empty handle", form_text(form));
  if (x.dtype() != form.dtype) refuse_tensor(x, form, ErrorKind::type);
  if (x.ndim() != form.rank()) refuse_tensor(x, form, ErrorKind::value);
  for (size_t i = 0; i < form.rank(); ++i) {
    const Axis& axis = form.axes[i];
    if (axis.has_size()) require_size(x, form, i, axis.size);
    const char* const label = label_text(x, i);
    if (label != nullptr && *label != 0 && axis.has_name() && !axis.is_named(label))
      refuse_tensor(x, form, ErrorKind::value,
                    fmt::format(" with the labels [{}]", join(x.labels(), quote)));
  }
}

Tensor checked(const Tensor& x, const Form& form) {
  require_form(x, form);
  for (size_t i = 0; i < form.rank(); ++i) {
    for (size_t before = 0; before < i && form.axes[i].has_name(); ++before) {
      if (form.axes[before] == form.axes[i]) require_size(x, form, i, x.shape()[before]);
    }
  }
  return x;
}

void require_signature(const Model& model, const TypedSignature& signature) {
  Bindings sizes;
  const auto require_all = [&](const char* role, const std::vector<Spec>& specs,
                               const std::vector<const Form*>& forms) {
    if (specs.size() != forms.size()) {
      fail(ErrorKind::value, "TypedModel: the signature has {} {}{}, but the model has [{}]",
           forms.size(), role, forms.size() == 1 ? "" : "s",
           join(specs, [](const Spec& spec) { return to_string(spec); }));
    }
    for (size_t i = 0; i < specs.size(); ++i) require_declared(role, specs[i], *forms[i], sizes);
  };
  require_all("input", model.inputs(), signature.inputs);
  require_all("output", model.outputs(), signature.outputs);
}

Model compile(const TensorFunction& function, const TypedSignature& signature,
              const ModelOptions& options) {
  std::vector<Spec> specs;
  for (const Form* form : signature.inputs) {
    Spec& spec = specs.emplace_back(form->dtype);
    denote(spec, *form);
    for (const Axis& axis : form->axes) {
      spec.shape.push_back(axis.has_size()   ? Size(axis.size)
                           : axis.has_name() ? Size(axis.name)
                                             : Size(fmt::format("input_{}.{}", specs.size() - 1,
                                                                spec.shape.size())));
    }
  }
  Model model = plait::compile(function, specs, options);
  for (size_t i = 0; i < signature.outputs.size(); ++i)
    denote(model.state().outputs[i], *signature.outputs[i]);
  return model;
}

}  // namespace plait::detail
