// Exchange with other libraries through DLPack, with no copy. The structs are those of
// <dlpack/dlpack.h>, which only the code that looks inside them needs to include.
#pragma once

#include <plait/tensor.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace plait {

/// The consumer must call the result's deleter. Plait works on CUDA's legacy default stream. A
/// consumer that works on another `cudaStream_t` gives it: that stream then waits for the elements,
/// and Plait waits for the consumer's work before it uses the memory again.
DLManagedTensorVersioned* to_dlpack(const Tensor& x, void* stream = nullptr);
/// For consumers older than DLPack 1.0. It has no read-only flag, so such a tensor is refused.
DLManagedTensor* to_legacy_dlpack(const Tensor& x, void* stream = nullptr);

/// Takes ownership: the deleter is called when the last handle is gone, or at once on an error.
Tensor from_dlpack(DLManagedTensorVersioned* managed);
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace plait
