// Choosing and generating a device's kernels for one node after another.
#pragma once

#include <optional>
#include <set>

#include "backend/cpu/lower.h"
#include "backend/gpu/kernel.h"

namespace plait::gpu {

using cpu::Region;
using cpu::Regions;

struct Target {
  Device device;
  /// Whether float32 products round their operands to bfloat16.
  bool uses_bfloat16 = false;
  /// Whether sizes are written into the kernels, which are then quicker but serve no other size.
  bool fixes_sizes = false;
};

/// The schedule's constants may be on the CPU. Its other buffers are on the device, and start at
/// multiples of `widest_access`.
class Lowering {
 public:
  /// `uploads` keeps the device's copy of each constant.
  Lowering(cpu::Schedule& schedule, const Target& target, cpu::PackedConstants& uploads);

  /// As `cpu::lower`.
  void lower(const ir::Op& op, Regions inputs, Regions outputs);
  void copy(const Region& from, const Region& to);
  /// Adds the last steps, and compiles the kernels.
  void finish();

  // For the generators.
  const Target& target() const { return target_; }
  const Traits& traits() const { return driver_.traits(); }
  void add(std::string description, std::string text, Launch launch, Regions operands);
  Driver& driver() const { return driver_; }
  bool optimizes() const { return schedule_.optimizes; }
  /// It supplies the scratch memory.
  void add(std::shared_ptr<const LibraryCall> call, const std::array<Region, 3>& operands);

  Region temporary(const Layout& layout) { return schedule_.temporary(layout); }
  /// The device's copy of an array of the CPU.
  Region table(const Array& array);
  bool is_on_host(const Region& region) const;
  /// The region itself, or the device's copy of it.
  Region resident(const Region& region);
  /// The same, without gaps and in this order of axes.
  Region in_order(const Region& region, const Ints& order);
  /// Three int64s, to which a kernel writes 1, an index that is out of range, and the size.
  Region fault_record();

 private:
  bool has_kernel(const ir::Op& op, Regions inputs) const;
  Region uploaded(const Region& region, const Ints& order);
  Region lasting(const Array& on_device);

  cpu::Schedule& schedule_;
  Target target_;
  Driver& driver_;
  cpu::PackedConstants::Copies& uploads_;
  std::set<int> constants_on_device_;
  std::optional<Region> fault_record_;
  std::vector<Kernel*> kernels_;
};

/// The axes from the longest stride to the shortest.
Ints memory_order(const Ints& strides);

// The parts of `Lowering::lower`, which has dealt with empty results.
void lower_tile(Lowering& lowering, const ir::Tile& tile, Regions inputs, Regions outputs);
void lower_matmul(Lowering& lowering, const ir::MatMul& op, Regions inputs, const Region& output);
void lower_conv(Lowering& lowering, const ir::Conv& op, Regions inputs, const Region& output);
void lower_attention(Lowering& lowering, const ir::Attention& op, Regions inputs,
                     const Region& output);
void lower_pool(Lowering& lowering, const ir::Pool& op, const Region& input, const Region& output);

/// A step that fetches its operands, runs the op on the CPU, and sends the results back.
std::shared_ptr<const cpu::Kernel> host_step(const Lowering& lowering, const ir::Op& op,
                                             Regions inputs, Regions outputs);
/// A step that waits for the fault record, and throws if it has a fault.
std::shared_ptr<const cpu::Kernel> fault_check(Device device);

}  // namespace plait::gpu
