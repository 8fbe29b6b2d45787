#include "backend/gpu/kernel.h"

#include <mutex>
#include <set>

#include "base/fail.h"
#include "base/thread_pool.h"

namespace plait::gpu {
namespace {

/// A driver and a text. They are never dropped, since queued work may still need their code.
using KernelKey = std::pair<Driver*, std::string>;
struct CompiledKernel {
  std::mutex mutex;
  std::unique_ptr<Code> code;
};
using KernelEntry = std::pair<const KernelKey, CompiledKernel>;

KernelEntry& entry_for(KernelKey key) {
  static auto* const entries = new std::map<KernelKey, CompiledKernel>;
  static auto* const mutex = new std::mutex;
  const std::lock_guard lock(*mutex);
  return *entries->try_emplace(std::move(key)).first;
}

class Chain final : public cpu::Kernel {
 public:
  Chain(Driver& driver, std::vector<Launch> launches)
      : driver_(driver), launches_(std::move(launches)) {}

  void run(int64_t /*task*/, std::byte* const* operands, std::byte* /*scratch*/) const override {
    if (const Replay* replay = replay_for(operands); replay != nullptr && (*replay)(operands))
      return;
    for (const Launch& launch : launches_) {
      driver_.launch(launch, operands);
      operands += launch.operands;
    }
  }
  std::string describe() const override { return fmt::format("{} kernels", launches_.size()); }

 private:
  /// Recording would not pay for a plan that runs once, as each does while a cache grows.
  const Replay* replay_for(std::byte* const* operands) const {
    const std::lock_guard lock(mutex_);
    if (++runs_ == 2 && launches_.size() > 1) replay_ = driver_.record(launches_, operands);
    return replay_ ? &replay_ : nullptr;
  }

  Driver& driver_;
  std::vector<Launch> launches_;
  mutable std::mutex mutex_;
  mutable int64_t runs_ = 0;
  mutable Replay replay_;
};

}  // namespace

std::string Kernel::describe() const {
  if (call_) return call_->description;
  return fmt::format("{}, {} group{} of {}", description_, launch_.groups,
                     launch_.groups == 1 ? "" : "s", launch_.threads);
}

void Kernel::compile_all(std::span<Kernel* const> kernels) {
  std::vector<KernelEntry*> entries;
  for (Kernel* kernel : kernels)
    entries.push_back(&entry_for({&kernel->driver_, std::move(kernel->text_)}));
  const std::set<KernelEntry*> once(entries.begin(), entries.end());
  const std::vector<KernelEntry*> distinct(once.begin(), once.end());
  parallel_for(std::ssize(distinct), [&](int64_t index) {
    auto& [key, compiled] = *distinct[index];
    const auto& [driver, text] = key;
    const std::lock_guard lock(compiled.mutex);
    if (!compiled.code) compiled.code = driver->compile(driver->traits().prelude + text);
  });
  for (size_t i = 0; i < kernels.size(); ++i)
    kernels[i]->launch_.code = entries[i]->second.code.get();
}

std::shared_ptr<const cpu::Kernel> chain(Device device, std::vector<Launch> launches) {
  return std::make_shared<Chain>(driver_of(device), std::move(launches));
}

}  // namespace plait::gpu
