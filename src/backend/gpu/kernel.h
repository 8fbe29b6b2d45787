// A generated kernel as a step of a schedule. Running a step only queues it.
#pragma once

#include "backend/cpu/schedule.h"
#include "backend/gpu/driver.h"

namespace plait::gpu {

class Kernel final : public cpu::Kernel {
 public:
  /// `text` lacks the prelude, and `launch` the code.
  Kernel(Driver& driver, std::string description, std::string text, Launch launch)
      : driver_(driver),
        description_(std::move(description)),
        text_(std::move(text)),
        launch_(std::move(launch)) {}
  Kernel(Driver& driver, std::shared_ptr<const LibraryCall> call, size_t operands)
      : driver_(driver),
        call_(std::move(call)),
        launch_{.code = call_.get(), .operands = operands} {}

  void run(int64_t /*task*/, std::byte* const* operands, std::byte* /*scratch*/) const override {
    driver_.launch(launch_, operands);
  }
  std::string describe() const override;
  const Launch& launch() const { return launch_; }

  /// On the pool's threads. A process compiles each text once.
  static void compile_all(std::span<Kernel* const> kernels);

 private:
  Driver& driver_;
  std::string description_;
  std::string text_;                         ///< until it is compiled
  std::shared_ptr<const LibraryCall> call_;  ///< in place of a text
  Launch launch_;
};

/// One step for kernels whose operands follow one another. From its second run on it is one call
/// to the driver, if the driver can do that.
std::shared_ptr<const cpu::Kernel> chain(Device device, std::vector<Launch> launches);

}  // namespace plait::gpu
