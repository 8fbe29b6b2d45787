#include "backend/cpu/schedule.h"

#include <algorithm>

#include "backend/cpu/lower.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::cpu {

void Kernel::run_one(int64_t task, std::byte* const* operands) const {
  // Untouched pages cost nothing, and starting large spares a warm run from growing it.
  constexpr size_t least = size_t{1} << 20;
  constexpr size_t most_kept = size_t{16} << 20;
  if (scratch_bytes_ > most_kept) return run(task, operands, Scratch().reserve(scratch_bytes_));
  run(task, operands, per_thread<Scratch>().reserve(std::max(scratch_bytes_, least)));
}

void Kernel::run_all(std::byte* const* operands) const {
  parallel_for(tasks_, [&](int64_t task) { run_one(task, operands); });
}

Shares::Shares(int64_t items, double nanoseconds_each)
    : items(items),
      each(std::max<int64_t>(
          ceil_div(items, task_count(static_cast<double>(items) * nanoseconds_each)), 1)),
      tasks(ceil_div(items, each)) {}

int64_t task_count(double nanoseconds) {
  constexpr double shortest = 1500;  // less than this is not worth handing to another core
  constexpr double usual = 50'000;
  constexpr double tasks_per_thread = 4;  // so that the threads finish together
  const double count = std::max(nanoseconds / usual, tasks_per_thread * available_threads());
  return static_cast<int64_t>(std::clamp(std::min(count, nanoseconds / shortest), 1.0, 1e9));
}

Region Schedule::add_buffer(const Layout& layout, Buffer buffer) {
  buffers.push_back(std::move(buffer));
  return {layout, static_cast<int>(buffers.size() - 1)};
}

Region Schedule::temporary(const Layout& layout) {
  return add_buffer(layout, {Buffer::Kind::temporary, byte_count(layout.dtype, layout.shape)});
}

Region Schedule::constant(const Array& array) {
  return add_buffer(array, {Buffer::Kind::constant, 0, array.data, array.storage});
}

Region Schedule::lasting_constant(const Array& array) {
  return add_buffer(array, {Buffer::Kind::constant, 0, array.data});
}

Region Schedule::external(const Layout& layout) {
  return add_buffer(layout, {Buffer::Kind::external});
}

void Schedule::add(std::shared_ptr<const Kernel> kernel, std::span<const Region> operands) {
  Step& step = steps.emplace_back(Step{std::move(kernel), {}});
  step.operands.reserve(operands.size());
  for (const Region& region : operands) step.operands.push_back({region.buffer, region.offset});
}

bool Schedule::is_kept(const Region& source) const {
  return packed_ != nullptr && buffers[source.buffer].kind == Buffer::Kind::constant;
}

Region Schedule::pack(const Region& source, const Shape& shape, const Packer& packer) {
  if (!is_kept(source)) {
    Region result = temporary(dense_layout(source.dtype, shape));
    packer(*this, source, result);
    return result;
  }
  std::vector<int64_t> key = key_of(source, shape);
  auto found = packed_->copies.find(key);
  if (found == packed_->copies.end()) {
    const Array result = allocate(source.dtype, shape);
    run_packer(packer, source, elements_of(buffers[source.buffer]) + source.offset, result,
               result.data);
    found = packed_->copies.emplace(std::move(key), result).first;
  }
  return add_packed(*found, {source.buffer, source.offset});
}

Region Schedule::reorder(const Region& view) {
  if (is_kept(view) && view.offset == 0) {
    if (const auto result = packed_->own.reorder(buffers[view.buffer].data, view, spare_))
      packed_->copies.emplace(key_of(view, view.shape), *result);
  }
  return pack(view, view.shape, schedule_copy);
}

std::vector<int64_t> Schedule::key_of(const Region& source, const Shape& shape) const {
  std::vector<int64_t> key = {
      reinterpret_cast<std::intptr_t>(buffers[source.buffer].data + source.offset),
      static_cast<int64_t>(source.rank())};
  key.insert(key.end(), source.shape.begin(), source.shape.end());
  key.insert(key.end(), source.strides.begin(), source.strides.end());
  key.insert(key.end(), shape.begin(), shape.end());
  return key;
}

std::byte* Schedule::elements_of(const Buffer& constant) const {
  return constant.key != nullptr ? constant.data : packed_->own.plain(constant.data);
}

void Schedule::settle_constants() {
  for (const Step& step : steps) {
    for (const Address& operand : step.operands) {
      Buffer& buffer = buffers[operand.buffer];
      if (buffer.kind == Buffer::Kind::constant) buffer.data = elements_of(buffer);
    }
  }
}

std::optional<int> Schedule::find_packed_like(int other, Address source) {
  std::vector<int64_t> key = *buffers[other].key;
  key[0] = reinterpret_cast<std::intptr_t>(buffers[source.buffer].data + source.offset);
  const auto found = packed_->copies.find(key);
  if (found == packed_->copies.end()) return std::nullopt;
  return add_packed(*found, source).buffer;
}

Region Schedule::add_packed(const PackedConstants::Copies::value_type& entry, Address source) {
  const auto& [key, array] = entry;
  return add_buffer(array, {Buffer::Kind::constant, 0, array.data, array.storage, &key, source});
}

int64_t Schedule::temporary_bytes() const {
  int64_t bytes = 0;
  for (const Buffer& buffer : buffers) bytes += round_up(buffer.bytes, vector_alignment);
  return bytes;
}

void Schedule::run_now(std::span<std::byte* const> externals) const {
  const int64_t bytes = temporary_bytes();
  Scratch temporaries;
  run_now(externals, bytes > 0 ? temporaries.reserve(static_cast<size_t>(bytes)) : nullptr);
}

void Schedule::run_now(std::span<std::byte* const> externals, std::byte* temporaries) const {
  std::byte* next = temporaries;
  detail::SmallVector<std::byte*> bases(externals);
  for (const Buffer& buffer : std::span(buffers).subspan(externals.size())) {
    bases.push_back(buffer.kind == Buffer::Kind::constant ? buffer.data : next);
    next += round_up(buffer.bytes, vector_alignment);
  }
  for (const Step& step : steps) {
    detail::SmallVector<std::byte*> operands;
    for (const auto [buffer, offset] : step.operands) operands.push_back(bases[buffer] + offset);
    step.kernel->run_all(operands.data());
  }
}

void run_packer(const Schedule::Packer& packer, const Layout& from, std::byte* source,
                const Layout& to, std::byte* target) {
  Schedule once;
  const Region region = once.external(from);
  packer(once, region, once.external(to));
  once.run_now(std::array{source, target});
}

}  // namespace plait::cpu
