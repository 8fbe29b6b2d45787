// Running a plan whose steps queue work on a device.
#include <thread>

#include "compiler/plan.h"

namespace plait::compiler {

void Plan::chain_launches() {
  for (auto step = steps_.begin(); step != steps_.end();) {
    chained_steps_.push_back(*step);
    std::vector<gpu::Launch> launches;
    for (; step != steps_.end(); ++step) {
      const auto* kernel = dynamic_cast<const gpu::Kernel*>(step->kernel.get());
      if (kernel == nullptr) break;
      launches.push_back(kernel->launch());
    }
    if (launches.empty()) {
      ++step;
    } else {
      chained_steps_.back().kernel = gpu::chain(device_, std::move(launches));
    }
  }
}

bool Plan::resume_on_device(Workspace& workspace, Pace* pace) const {
  const bool is_timed = pace != nullptr && pace->observer;
  const std::vector<Step>& steps = is_timed ? steps_ : chained_steps_;
  while (true) {
    // A step that runs on the CPU would block, past any deadline, on the work before it.
    for (; workspace.queued && !workspace.queued->is_done(); std::this_thread::yield()) {
      if (pace->must_stop()) return false;
    }
    if (workspace.step == steps.size()) return true;
    const Step& step = steps[workspace.step++];
    const Clock::time_point began = is_timed ? Clock::now() : Clock::time_point();
    step.kernel->run(0, workspace.operands.data() + step.first_operand, nullptr);
    if (is_timed) {
      synchronize(device_);
      report(step, *pace, began);
    } else if (pace != nullptr && pace->deadline != Clock::time_point::max()) {
      workspace.queued = gpu::driver_of(device_).mark();
    }
  }
}

}  // namespace plait::compiler
