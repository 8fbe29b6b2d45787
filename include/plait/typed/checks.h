// What Typed tensors and models ask of the library at run time.
#pragma once

#include <plait/detail/tensor_function.h>
#include <plait/typed/axis.h>

namespace plait {

class Model;
struct ModelOptions;

namespace detail {

/// An error unless the tensor has this form.
void require_form(const Tensor& x, const Form& form);
/// The same, and axes with one name must have one size. It gives a second handle, which spares each
/// caller the code for a copy.
Tensor checked(const Tensor& x, const Form& form);

struct TypedSignature {
  std::vector<const Form*> inputs;
  std::vector<const Form*> outputs;
};

/// An error unless the model's inputs and outputs can have these forms.
void require_signature(const Model& model, const TypedSignature& signature);
/// With no outputs in the signature, nothing is said of them.
Model compile(const TensorFunction& function, const TypedSignature& signature,
              const ModelOptions& options);

}  // namespace detail
}  // namespace plait
