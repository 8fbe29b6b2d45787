// The C interface's lists of DLPack tensors, to and from tensors by name.
#pragma once

#include <dlpack/dlpack.h>
#include <plait/model.h>

namespace plait::c_api {

enum class Access : std::uint8_t { read, write };

/// A view of the caller's elements. The struct itself need not outlive the call.
Tensor borrow_dlpack(const DLTensor& tensor, Access access);

/// Views of the tensors that are not null, under the names of their places.
NamedTensors borrow_list(const std::vector<Spec>& specs, const DLTensor* const* tensors,
                         size_t count, Access access);

/// The places that the caller has for results. They are null until all can be filled.
class OutputList {
 public:
  OutputList(DLManagedTensorVersioned** places, size_t count);

  /// To be called before the run, so that a wrong count changes no state.
  void require_places_for(const Model& model) const;
  void fill(const Model& model, const NamedTensors& results) const;

 private:
  std::span<DLManagedTensorVersioned*> places_;
};

DLDataType dlpack_type_of(DType dtype);

}  // namespace plait::c_api
