#include "backend/dispatch.h"

#include "backend/cpu/eager.h"
#include "backend/gpu/eager.h"
#include "backend/gpu/memory.h"
#include "base/fail.h"
#include "ir/builder.h"

namespace plait {
namespace {

Array row_major_copy(const Array& array) {
  Array result = allocate(array.device, array.dtype, array.shape);
  run_now(ir::Tile{ir::copy_program(array.dtype), array.shape}, std::array{&array},
          std::array<const Array*, 1>{&result});
  return result;
}

bool is_one_number(const Array& array) {
  const auto [begin, end] = byte_range(array);
  return array.device.is_cpu() && end - begin <= itemsize(array.dtype);
}

}  // namespace

Array allocate(Device device, DType dtype, const Shape& shape) {
  return device.is_cpu() ? allocate(dtype, shape) : gpu::allocate(device, dtype, shape);
}

Array moved_to(Device device, const Array& array) {
  if (array.device == device) return array;
  if (array.device.is_cpu()) {
    const Array there = gpu::upload(array, device);
    return is_contiguous(there) ? there : row_major_copy(there);
  }
  return moved_to(device,
                  gpu::Download(is_contiguous(array) ? array : row_major_copy(array)).wait());
}

void run_now(const ir::Op& op, std::span<const Array* const> inputs,
             std::span<const Array* const> outputs) {
  const Device device = device_of(outputs);
  if (device.is_cpu() && device_of(inputs).is_cpu()) [[likely]]
    return cpu::run_now(op, inputs, outputs);
  std::vector<Array> numbers;
  numbers.reserve(inputs.size());
  detail::SmallVector<const Array*> there;
  for (const Array* input : inputs) {
    if (input->device != device && !is_one_number(*input)) {
      fail(ErrorKind::value,
           "{}: expected tensors on one device, but got {} and {}; move one with to_device",
           ir::name_of(op), device, input->device);
    }
    there.push_back(input->device == device ? input
                                            : &numbers.emplace_back(gpu::upload(*input, device)));
  }
  gpu::run_now(device, op, there, outputs);
}

}  // namespace plait
