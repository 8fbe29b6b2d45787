#include <dlpack/dlpack.h>
#include <plait/creation.h>
#include <plait/dlpack.h>

#include "backend/gpu/driver.h"
#include "base/array.h"
#include "base/fail.h"

static_assert(DLPACK_MAJOR_VERSION == 1, "Plait needs DLPack 1");
#include "tensor/quantized.h"

namespace plait {
namespace {

constexpr std::uint8_t code_of(DType dtype) {
  if (dtype == bool_) return kDLBool;
  if (dtype == bfloat16) return kDLBfloat;
  if (is_complex(dtype)) return kDLComplex;
  return is_unsigned(dtype) ? kDLUInt : is_integer(dtype) ? kDLInt : kDLFloat;
}

DLDataType describe(DType dtype) {
  if (dtype == string) fail(ErrorKind::type, "DLPack has no strings");
  if (is_storage(dtype)) fail(ErrorKind::type, "{} does not cross DLPack; cast it first", dtype);
  return {code_of(dtype), static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

DType recognise(DLDataType type) {
  // By code and by bytes. A string stands for no type.
  static constexpr auto known = [] {
    std::array<std::array<DType, 32>, kDLBool + 1> table;
    for (auto& row : table) row.fill(string);
    for (const DType dtype : all_dtypes) {
      if (dtype != string) table[code_of(dtype)][itemsize(dtype)] = dtype;
    }
    return table;
  }();
  if (type.code < known.size() && type.bits % 8 == 0 && type.lanes == 1 &&
      known[type.code][type.bits / 8] != string)
    return known[type.code][type.bits / 8];
  fail(ErrorKind::type, "from_dlpack: no element type has DLPack code {}, {} bits and {} lanes",
       type.code, type.bits, type.lanes);
}

/// Keeps the memory, the sizes and the strides alive for the consumer.
template <class Managed>
struct Export {
  Array array;
  Ints sizes;
  gpu::Driver* lender;  ///< null unless the consumer has a stream of its own
  Managed managed{};    // NOLINT(bugprone-invalid-enum-default-initialization): filled in at once
};

template <class Managed>
Managed* export_tensor(const Array& array, void* stream) {
  if (array.device.kind == Device::Kind::opencl)
    fail(ErrorKind::unsupported, "to_dlpack: OpenCL's memory cannot be shared; move it to the CPU");
  const DLDataType type = describe(array.dtype);
  gpu::Driver* const lender =
      stream != nullptr && !array.device.is_cpu() ? &gpu::driver_of(array.device) : nullptr;
  if (lender != nullptr) lender->hand_over(stream);
  auto* owner = new Export<Managed>{array, array.shape, lender};
  owner->managed.manager_ctx = owner;
  owner->managed.deleter = [](Managed* self) {
    const std::unique_ptr<Export<Managed>> own(static_cast<Export<Managed>*>(self->manager_ctx));
    if (own->lender != nullptr) own->lender->take_back();
  };
  owner->managed.dl_tensor = {array.data,
                              {array.device.is_cpu() ? kDLCPU : kDLCUDA, array.device.index},
                              static_cast<std::int32_t>(array.rank()),
                              type,
                              owner->sizes.data(),
                              owner->array.strides.data(),
                              0};
  return &owner->managed;
}

template <class Managed>
void call_deleter(Managed* managed) {
  if (managed->deleter != nullptr) managed->deleter(managed);
}

template <class Managed>
using Owner = std::unique_ptr<Managed, void (*)(Managed*)>;

template <class Managed>
Owner<Managed> take_ownership(Managed* managed) {
  if (managed == nullptr) fail(ErrorKind::value, "from_dlpack: the pointer is null");
  return {managed, call_deleter<Managed>};
}

template <class Managed>
Tensor import_tensor(Owner<Managed> owner, bool read_only) {
  const DLTensor& tensor = owner->dl_tensor;
  const DLDeviceType device = tensor.device.device_type;
  const bool is_cuda = device == kDLCUDA && tensor.device.device_id >> 8 == 0;
  if (!is_cuda && device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    fail(ErrorKind::unsupported,
         "from_dlpack: expected memory on the CPU or on CUDA, but got device type {}",
         static_cast<int>(device));
  }
  const auto rank = static_cast<size_t>(tensor.ndim);
  if (rank > max_rank) detail::fail_rank("from_dlpack", rank);
  return wrap(
      {.data = tensor.data == nullptr ? nullptr
                                      : static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
       .dtype = recognise(tensor.dtype),
       .shape = Shape(tensor.shape, tensor.shape + rank),
       .strides = tensor.strides == nullptr ? Ints() : Ints(tensor.strides, tensor.strides + rank),
       .read_only = read_only,
       .release = [managed = owner.release()] { call_deleter(managed); },
       .device =
           is_cuda ? Device{Device::Kind::cuda, static_cast<std::uint8_t>(tensor.device.device_id)}
                   : Device::cpu});
}

}  // namespace

DLManagedTensorVersioned* to_dlpack(const Tensor& x, void* stream) {
  auto* managed =
      export_tensor<DLManagedTensorVersioned>(dequantized(x).elements("to_dlpack"), stream);
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed->flags = x.is_read_only() ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return managed;
}

DLManagedTensor* to_legacy_dlpack(const Tensor& x, void* stream) {
  if (x.is_read_only())
    fail(ErrorKind::value, "to_dlpack: a read-only tensor needs DLPack 1.0 or later");
  return export_tensor<DLManagedTensor>(x.elements("to_dlpack"), stream);
}

Tensor from_dlpack(DLManagedTensorVersioned* managed) {
  auto owner = take_ownership(managed);
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    fail(ErrorKind::unsupported, "from_dlpack: expected DLPack 1, but got {}",
         managed->version.major);
  }
  return import_tensor(std::move(owner), (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
}

Tensor from_dlpack(DLManagedTensor* managed) {
  return import_tensor(take_ownership(managed), false);
}

}  // namespace plait
