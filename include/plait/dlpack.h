// Exchange with other libraries through DLPack, with no copy. The structs are those of
// <dlpack/dlpack.h>, which only the code that looks inside them needs to include.
#pragma once

#include <plait/tensor.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace plait {

/// The consumer must call the result's deleter.
DLManagedTensorVersioned* to_dlpack(const Tensor& x);
/// For consumers older than DLPack 1.0. It has no read-only flag, so such a tensor is refused.
DLManagedTensor* to_legacy_dlpack(const Tensor& x);
/// Plait works on CUDA's legacy default stream. This has another `cudaStream_t` wait for the work
/// so far, as a consumer on that stream needs.
void make_stream_wait(Device device, void* stream);

/// Takes ownership: the deleter is called when the last handle is gone, or at once on an error.
Tensor from_dlpack(DLManagedTensorVersioned* managed);
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace plait
