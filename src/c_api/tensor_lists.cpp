#include "c_api/tensor_lists.h"

#include <plait/creation.h>
#include <plait/dlpack.h>

#include "c_api/boundary.h"

namespace plait::c_api {
namespace {

struct CallDeleter {
  void operator()(DLManagedTensorVersioned* managed) const { managed->deleter(managed); }
};
using Exported = std::unique_ptr<DLManagedTensorVersioned, CallDeleter>;

void require_list_length(const char* role, const std::vector<Spec>& specs, size_t count) {
  if (count != specs.size())
    fail(ErrorKind::value, "the list of {} must have {} places, but has {}", role, specs.size(),
         count);
}

}  // namespace

Tensor borrow_dlpack(const DLTensor& tensor, Access access) {
  if (tensor.ndim > 0) required("shape", tensor.shape);
  return from_dlpack(new DLManagedTensorVersioned{
      .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
      .manager_ctx = nullptr,
      .deleter = [](DLManagedTensorVersioned* self) { delete self; },
      .flags = access == Access::read ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
      .dl_tensor = tensor});
}

NamedTensors borrow_list(const std::vector<Spec>& specs, const DLTensor* const* tensors,
                         size_t count, Access access) {
  const char* const role = access == Access::read ? "inputs" : "outputs";
  require_list_length(role, specs, count);
  if (count > 0) required(role, tensors);
  NamedTensors named;
  for (size_t i = 0; i < count; ++i) {
    try {
      if (tensors[i] != nullptr) named.add(specs[i].name, borrow_dlpack(*tensors[i], access));
    } catch (const Error& error) {
      fail(error.kind(), "{}[{}], {}: {}", role, i, quote(specs[i].name), error.what());
    }
  }
  return named;
}

OutputList::OutputList(DLManagedTensorVersioned** places, size_t count)
    : places_(count > 0 ? required("outputs", places) : places, count) {
  std::ranges::fill(places_, nullptr);
}

void OutputList::require_places_for(const Model& model) const {
  require_list_length("outputs", model.outputs(), places_.size());
}

void OutputList::fill(const Model& model, const NamedTensors& results) const {
  std::vector<Exported> exported(places_.size());
  for (size_t i = 0; i < places_.size(); ++i) {
    const Tensor* result = results.find(model.outputs()[i].name);
    if (result != nullptr && result->defined()) exported[i].reset(to_dlpack(*result));
  }
  std::ranges::transform(exported, places_.begin(), &Exported::release);
}

DLDataType dlpack_type_of(DType dtype) {
  return Exported(to_dlpack(empty({0}, dtype)))->dl_tensor.dtype;
}

}  // namespace plait::c_api
