// What cuBLASLt and cuDNN have in common. Both are optional: without them, Plait's own kernels run.
#pragma once

#include <algorithm>
#include <map>
#include <mutex>

#include "backend/gpu/cuda/api.h"

namespace plait::gpu {

class CudaLibraryCall : public LibraryCall {
 public:
  /// Within the context. The stream may be one that is being captured for a graph.
  virtual void enqueue(std::byte* const* operands, CUstream stream) const = 0;

 protected:
  void need_workspace(size_t bytes) { scratch_bytes = static_cast<int64_t>(bytes + alignment); }
  static std::byte* workspace(std::byte* const* operands) {
    return operands[3] + -reinterpret_cast<std::uintptr_t>(operands[3]) % alignment;
  }

 private:
  static constexpr size_t alignment = 256;
};

/// Each is null if the library is missing, or has no method for these operands.
std::shared_ptr<const LibraryCall> cublas_product(CUcontext context,
                                                  const LibraryCall::Operands& operands);
std::shared_ptr<const LibraryCall> cudnn_conv(CUcontext context, const Window& window,
                                              const LibraryCall::Operands& operands);

template <class Api>
const Api* if_installed() {
  static const Api* const api = []() -> const Api* {
    try {
      return new Api;
    } catch (const Error&) {
      return nullptr;
    }
  }();
  return api;
}

template <class Handle>
struct LibraryHandle {
  Handle handle = nullptr;
  std::mutex mutex;  ///< for a library that lets only one thread use it at a time
};

/// One for each context, which lasts as long as the process. Null if the library cannot work there,
/// as when it was built for another CUDA.
template <class Handle, class Status>
LibraryHandle<Handle>* handle_for(CUcontext context, Status (*create)(Handle*)) {
  static auto* const handles = new std::map<CUcontext, std::unique_ptr<LibraryHandle<Handle>>>;
  static auto* const mutex = new std::mutex;
  const std::lock_guard lock(*mutex);
  const auto [entry, is_new] =
      handles->try_emplace(context, std::make_unique<LibraryHandle<Handle>>());
  if (is_new && create(&entry->second->handle) != Status()) entry->second = nullptr;
  return entry->second.get();
}

/// A library's object, with the function that destroys it.
template <class Handle, class Status>
class Owned {
 public:
  explicit Owned(Status (*destroy)(Handle)) : destroy_(destroy) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != nullptr) destroy_(handle_);
  }

  Handle* out() { return &handle_; }
  Handle get() const { return handle_; }

 private:
  Status (*destroy_)(Handle);
  Handle handle_ = nullptr;
};

}  // namespace plait::gpu
