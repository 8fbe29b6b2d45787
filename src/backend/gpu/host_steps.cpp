// The steps of a device's schedule that run on the CPU. Each waits for the queue.
#include <list>

#include "backend/cpu/eager.h"
#include "backend/gpu/lowering.h"
#include "backend/gpu/memory.h"
#include "base/fail.h"

namespace plait::gpu {
namespace {

class HostStep final : public cpu::Kernel {
 public:
  HostStep(const Lowering& lowering, ir::Op op, Regions inputs, Regions outputs)
      : device_(lowering.target().device), op_(std::move(op)), input_count_(inputs.size()) {
    for (const Region& input : inputs) operands_.push_back({input, !lowering.is_on_host(input)});
    const auto* routine = std::get_if<ir::Routine>(&op_);
    const auto* scatter = routine != nullptr ? std::get_if<ir::Scatter>(routine) : nullptr;
    // All the bytes that an output spans go back, so those that the op leaves must come first.
    for (const Region& output : outputs) {
      operands_.push_back(
          {output, (scatter != nullptr && scatter->in_place) || !is_contiguous(output)});
    }
  }

  void run(int64_t /*task*/, std::byte* const* addresses, std::byte* /*scratch*/) const override {
    std::list<Download> downloads;
    std::vector<Array> arrays;
    for (const auto& [layout, is_fetched] : operands_) {
      const Array own{layout, {}, addresses[arrays.size()], is_fetched ? device_ : Device::cpu};
      arrays.push_back(is_fetched                     ? downloads.emplace_back(own).result
                       : arrays.size() < input_count_ ? own
                                                      : plait::allocate(own.dtype, own.shape));
    }
    for (const Download& download : downloads) download.wait();
    std::vector<const Array*> pointers;
    for (const Array& array : arrays) pointers.push_back(&array);
    cpu::run_now(op_, std::span(pointers).first(input_count_),
                 std::span(pointers).subspan(input_count_));
    for (size_t i = input_count_; i < arrays.size(); ++i) {
      if (const auto [begin, end] = byte_range(arrays[i]); begin < end)
        driver_of(device_).upload(addresses[i] + begin, arrays[i].data + begin, end - begin);
    }
  }

  std::string describe() const override {
    std::array<int64_t, 2> bytes = {};
    for (size_t i = 0; i < operands_.size(); ++i) {
      const auto [begin, end] = byte_range(operands_[i].layout);
      if (operands_[i].is_fetched) bytes[0] += end - begin;
      if (i >= input_count_) bytes[1] += end - begin;
    }
    return fmt::format("on the CPU, with {} bytes from {} and {} back", bytes[0], device_,
                       bytes[1]);
  }

 private:
  struct Operand {
    Layout layout;
    bool is_fetched;
  };

  Device device_;
  ir::Op op_;
  size_t input_count_;
  std::vector<Operand> operands_;
};

}  // namespace

std::shared_ptr<const cpu::Kernel> host_step(const Lowering& lowering, const ir::Op& op,
                                             Regions inputs, Regions outputs) {
  return std::make_shared<HostStep>(lowering, op, inputs, outputs);
}

std::shared_ptr<const cpu::Kernel> fault_check(Device device) {
  const auto check = [device](int64_t, std::byte* const* operands, std::byte*) {
    std::array<int64_t, 3> record = {};
    driver_of(device)
        .download(reinterpret_cast<std::byte*>(record.data()), operands[0], sizeof(record))
        ->wait();
    if (record[0] != 0)
      fail(ErrorKind::index, "index {} is out of range for an axis of size {}", record[1],
           record[2]);
  };
  return cpu::make_kernel("a wait to learn whether the indices were in range", 1, 0, check);
}

}  // namespace plait::gpu
