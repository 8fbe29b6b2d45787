#include "backend/gpu/lowering.h"

#include <algorithm>
#include <cstring>

#include "backend/gpu/memory.h"
#include "base/fail.h"
#include "ir/builder.h"

namespace plait::gpu {

namespace {

/// The least position at which the extreme stands. A NaN is the extreme of any line that has one.
ir::Tile extreme_as_tile(const ir::Extreme& op, const Region& input) {
  const size_t last = input.rank() - 1;
  ir::Builder builder;
  const ir::Expr x = builder.load(0, input.dtype);
  const ir::Expr is_it =
      equal(x, reduce(op.largest ? Opcode::maximum : Opcode::minimum, x)) | is_nan(x);
  const ir::Expr first =
      reduce(Opcode::minimum, where(is_it, builder.position(last), builder.count(int64)));
  return {builder.finish(ir::Extreme::name, {{first, true}}), input.shape, detail::axis_bit(last)};
}

}  // namespace

Ints memory_order(const Ints& strides) {
  Ints order = row_major_order(strides.size());
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    return strides[axis] == 0 ? INT64_MAX : std::abs(strides[axis]);
  });
  return order;
}

Lowering::Lowering(cpu::Schedule& schedule, const Target& target, cpu::PackedConstants& uploads)
    : schedule_(schedule),
      target_(target),
      driver_(driver_of(target.device)),
      uploads_(uploads.copies) {
  if (traits().is_emulated) target_.fixes_sizes = false;
}

bool Lowering::has_kernel(const ir::Op& op, Regions inputs) const {
  const auto has_type = [&](DType dtype) {
    return is_among(dtype, truths_and_reals) && (dtype != float64 || traits().has_float64);
  };
  const auto* tile = std::get_if<ir::Tile>(&op);
  const ir::Summing* summing = ir::summing(op);
  const ir::Program* program = tile != nullptr      ? tile->program.get()
                               : summing != nullptr ? summing->epilogue.get()
                                                    : nullptr;
  // A gather from nothing is an error or has no work, and the CPU knows which.
  const auto can_run = [&](const ir::Instruction& instruction) {
    return has_type(instruction.dtype) && (instruction.kind != ir::Instruction::Kind::gather ||
                                           !is_empty(inputs[instruction.input]));
  };
  return !std::holds_alternative<ir::Routine>(op) && (summing == nullptr || summing->is_plain()) &&
         std::ranges::all_of(inputs, has_type, &Region::dtype) &&
         (program == nullptr || std::ranges::all_of(program->code, can_run));
}

void Lowering::lower(const ir::Op& op, Regions inputs, Regions outputs) {
  if (const auto* extreme = std::get_if<ir::Extreme>(std::get_if<ir::Routine>(&op)))
    return lower(extreme_as_tile(*extreme, inputs[0]), inputs, outputs);
  std::vector<Region> operands(inputs.begin(), inputs.end());
  operands.insert(operands.end(), outputs.begin(), outputs.end());
  if (std::ranges::count(operands, string, &Region::dtype) > 0)
    fail(ErrorKind::type, "{}: strings live only on the CPU", ir::name_of(op));
  if (!has_kernel(op, inputs))
    return schedule_.add(host_step(*this, op, inputs, outputs), operands);
  if (std::ranges::all_of(outputs, is_empty)) return;
  const Region& output = outputs[0];
  std::visit(
      ir::Overloaded{
          [&](const ir::Tile& tile) { lower_tile(*this, tile, inputs, outputs); },
          [&](const ir::MatMul& matmul) { lower_matmul(*this, matmul, inputs, output); },
          [&](const ir::Conv& conv) { lower_conv(*this, conv, inputs, output); },
          [&](const ir::Attention& own) { lower_attention(*this, own, inputs, output); },
          [&](const ir::Pool& pool) { lower_pool(*this, pool, inputs[0], output); },
          [&](const ir::Concat& concat) {
            Size first = 0;
            for (const Region& input : inputs) {
              copy(input, output.view(ir::Narrow{concat.axis, {first, input.shape[concat.axis]}}));
              first += input.shape[concat.axis];
            }
          },
          [&](const ir::SizeValues& sizes) {
            const Array values = plait::allocate(int64, sizes.type.shape);
            std::ranges::copy(sizes.elements, reinterpret_cast<int64_t*>(values.data));
            copy(table(values), output);
          },
          [&](const auto&) { fail(ErrorKind::unsupported, "{} has no kernel", ir::name_of(op)); },
      },
      op);
}

void Lowering::copy(const Region& from, const Region& to) {
  lower(ir::Tile{ir::cast_program(from.dtype, to.dtype), to.shape}, {&from, 1}, {&to, 1});
}

void Lowering::finish() {
  if (fault_record_) schedule_.add(fault_check(target_.device), {&*fault_record_, 1});
  Kernel::compile_all(kernels_);
}

void Lowering::add(std::string description, std::string text, Launch launch, Regions operands) {
  auto kernel =
      std::make_shared<Kernel>(driver_, std::move(description), std::move(text), std::move(launch));
  kernels_.push_back(kernel.get());
  schedule_.add(std::move(kernel), operands);
}

void Lowering::add(std::shared_ptr<const LibraryCall> call, const std::array<Region, 3>& operands) {
  const std::array all = {operands[0], operands[1], operands[2],
                          temporary(dense_layout(uint8, {call->scratch_bytes}))};
  schedule_.add(std::make_shared<Kernel>(driver_, std::move(call), all.size()), all);
}

Region Lowering::lasting(const Array& on_device) {
  Region region = schedule_.constant(on_device);
  constants_on_device_.insert(region.buffer);
  return region;
}

Region Lowering::table(const Array& array) { return lasting(upload(array, target_.device)); }

bool Lowering::is_on_host(const Region& region) const {
  return schedule_.buffers[region.buffer].kind == cpu::Schedule::Buffer::Kind::constant &&
         !constants_on_device_.contains(region.buffer);
}

Region Lowering::uploaded(const Region& region, const Ints& order) {
  const Region ordered = region.view(ir::Permute{order});
  std::byte* const data = schedule_.buffers[region.buffer].data + region.offset;
  std::vector<int64_t> key = {reinterpret_cast<std::intptr_t>(data),
                              static_cast<int64_t>(region.dtype)};
  key.insert(key.end(), ordered.shape.begin(), ordered.shape.end());
  key.insert(key.end(), ordered.strides.begin(), ordered.strides.end());
  auto found = uploads_.find(key);
  if (found == uploads_.end())
    found = uploads_.emplace(std::move(key), upload({ordered, {}, data}, target_.device)).first;
  Ints back = order;
  for (size_t i = 0; i < order.size(); ++i) back[order[i]] = static_cast<int64_t>(i);
  return lasting(found->second).view(ir::Permute{back});
}

Region Lowering::resident(const Region& region) {
  return is_on_host(region) ? uploaded(region, memory_order(region.strides)) : region;
}

Region Lowering::in_order(const Region& region, const Ints& order) {
  if (is_on_host(region)) return uploaded(region, order);
  if (is_dense_in_order(region, order)) return region;
  Region result = temporary(dense_layout(region.dtype, region.shape, order));
  copy(region, result);
  return result;
}

Region Lowering::fault_record() {
  if (!fault_record_) {
    fault_record_ = temporary(dense_layout(int64, {3}));
    ir::Builder builder;
    lower(ir::Tile{builder.finish("clear", builder.constant(int64, 0)), {3}}, {},
          {&*fault_record_, 1});
  }
  return *fault_record_;
}

}  // namespace plait::gpu
