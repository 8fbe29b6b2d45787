// What lowering a node gives: prepared kernels, and the buffers that they work on. An eager op runs
// its schedule at once; a plan keeps one for each set of sizes.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/cpu/own_weights.h"
#include "base/array.h"
#include "ir/views.h"

namespace plait::cpu {

struct Strip;
struct Strips;

/// A count of tasks that may run in any order, on any threads. It holds sizes and strides, but no
/// addresses, so that any number of runs can share it.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  /// `operands` has the first element of each region that the kernel was scheduled with.
  /// `scratch` is the thread's own.
  virtual void run(int64_t task, std::byte* const* operands, std::byte* scratch) const = 0;
  virtual std::string describe() const = 0;

  /// Null unless the kernel can also `run_strip`.
  virtual const Strips* strips() const { return nullptr; }
  virtual void run_strip(const Strip& /*strip*/, std::byte* const* /*operands*/,
                         std::byte* /*scratch*/) const {}

  /// Runs one task on this thread.
  void run_one(int64_t task, std::byte* const* operands) const;
  /// Runs every task, on the pool.
  void run_all(std::byte* const* operands) const;
  int64_t tasks() const { return tasks_; }
  size_t scratch_bytes() const { return scratch_bytes_; }

 protected:
  int64_t tasks_ = 1;
  size_t scratch_bytes_ = 0;
};

/// A kernel from a function with the parameters of `run`. `description` must outlive it.
template <class Task>
std::shared_ptr<const Kernel> make_kernel(const char* description, int64_t tasks,
                                          int64_t scratch_bytes, Task task) {
  struct Made final : Kernel {
    Made(const char* text, int64_t count, int64_t bytes, Task&& body)
        : text(text), body(std::move(body)) {
      tasks_ = count;
      scratch_bytes_ = static_cast<size_t>(bytes);
    }
    void run(int64_t index, std::byte* const* operands, std::byte* scratch) const override {
      body(index, operands, scratch);
    }
    std::string describe() const override { return text; }

    const char* text;
    Task body;
  };
  return std::make_shared<Made>(description, tasks, scratch_bytes, std::move(task));
}

/// Items of like cost, cut into tasks.
struct Shares {
  Shares(int64_t items, double nanoseconds_each);

  int64_t first(int64_t task) const { return task * each; }
  int64_t end(int64_t task) const { return std::min(first(task) + each, items); }

  int64_t items;
  int64_t each;
  int64_t tasks;
};

/// How many tasks to make of work that would take one core this long.
int64_t task_count(double nanoseconds);

/// A tensor's place within one of a schedule's buffers.
struct Region : Layout {
  int buffer = -1;
  int64_t offset = 0;  ///< in bytes

  /// For a view that the strides are known to allow.
  template <ir::View View>
  Region view(const View& op) const {
    Region result = *this;
    ir::take_view(op, result, result.offset);
    return result;
  }
};

/// Constants rearranged for a kernel, shared by the schedules of one model.
struct PackedConstants {
  using Copies = std::map<std::vector<int64_t>, Array>;

  Copies copies;
  OwnWeights own;
};

class Schedule {
 public:
  struct Address {
    int buffer;
    int64_t offset;
  };
  struct Buffer {
    enum class Kind : std::uint8_t { temporary, constant, external };
    Kind kind = Kind::temporary;
    int64_t bytes = 0;          ///< of a temporary
    std::byte* data = nullptr;  ///< of a constant
    detail::StorageRef keep_alive = {};
    // Of a packed constant.
    const std::vector<int64_t>* key = nullptr;
    Address source = {};
  };
  struct Step {
    std::shared_ptr<const Kernel> kernel;
    std::vector<Address> operands;
  };

  /// With `packed`, work on constants is done once and kept there.
  explicit Schedule(PackedConstants* packed = nullptr) : packed_(packed) {}

  /// `layout` has no gaps.
  Region temporary(const Layout& layout);
  Region constant(const Array& array);
  /// One that will outlive the schedule and its steps.
  Region lasting_constant(const Array& array);
  Region external(const Layout& layout);

  void add(std::shared_ptr<const Kernel> kernel, std::span<const Region> operands);

  /// Schedules the writing of `to` from `from`.
  using Packer = std::function<void(Schedule&, const Region& from, const Region& to)>;
  /// A row-major region of this shape, which `packer` fills from `source`. The shape must
  /// determine the packing. If the source `is_kept`, it is packed now, and only once.
  Region pack(const Region& source, const Shape& shape, const Packer& packer);
  /// A packing that only copies `view`. A weight that is the model's own is rewritten in place.
  Region reorder(const Region& view);
  bool is_kept(const Region& source) const;
  /// The constant at `source`, if it has been packed in the same way as the buffer `other`.
  std::optional<int> find_packed_like(int other, Address source);
  /// After the last step is added: points the steps that read a constant unpacked at its plain
  /// elements.
  void settle_constants();

  /// Allocates the temporaries, and runs every step. `externals` has the memory of the first
  /// buffers, which must be all the external ones.
  void run_now(std::span<std::byte* const> externals) const;
  /// The same in this memory for the temporaries.
  void run_now(std::span<std::byte* const> externals, std::byte* temporaries) const;
  int64_t temporary_bytes() const;

  /// Whether kernels may do other arithmetic than the op's own, for nearly the same result.
  bool optimizes = false;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;

 private:
  std::vector<int64_t> key_of(const Region& source, const Shape& shape) const;
  std::byte* elements_of(const Buffer& constant) const;
  Region add_packed(const PackedConstants::Copies::value_type& entry, Address source);
  Region add_buffer(const Layout& layout, Buffer buffer);

  PackedConstants* packed_;
  Array spare_;
};

/// Writes `to` from `from` now.
void run_packer(const Schedule::Packer& packer, const Layout& from, std::byte* source,
                const Layout& to, std::byte* target);

}  // namespace plait::cpu
