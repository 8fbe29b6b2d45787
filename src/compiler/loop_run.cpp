#include "compiler/loop_run.h"

#include <cstring>

#include "backend/dispatch.h"
#include "tensor/apply.h"

namespace plait::compiler {
namespace {

Array rows_of(Array stack, int64_t first, int64_t count) {
  int64_t offset = 0;
  ir::take_view(ir::Narrow{0, {first, count}}, stack, offset);
  stack.data += offset;
  return stack;
}

}  // namespace

void LoopRun::start(const ir::Loop& loop, std::span<const Array* const> inputs,
                    const Bindings& sizes) {
  loop_ = &loop;
  trip_ = 0;
  trips_ = sizes(loop.trips);
  goes_on_ = Tensor(*inputs[0]).item<bool>();
  trip_number_ = allocate(int64, {});
  write_element(int64, trip_number_.data, 0);

  std::vector<ir::TensorType> types = loop.results;
  for (const auto [result, axis] : loop.open_sizes) types[result].shape[axis] = 0;
  results_.clear();
  for (const auto& [dtype, shape] : types) {
    const size_t index = results_.size();
    results_.push_back(index < loop.carried ? *inputs[1 + index] : allocate(dtype, sizes(shape)));
  }
  arguments_.assign(inputs.begin(), inputs.end());
  arguments_[0] = &trip_number_;
  for (size_t i = 0; i < loop.carried; ++i) arguments_[1 + i] = &results_[i];

  fed_.clear();
  for (size_t i = 1 + loop.carried; i < inputs.size(); ++i) {
    if (!is_fed_by_rows(loop, i, inputs[i]->shape)) continue;
    Array row = *inputs[i];
    row.shape.erase(0);
    row.strides.erase(0);
    fed_.push_back({i, std::move(row), inputs[i]->strides[0] * itemsize(inputs[i]->dtype)});
  }
  for (const Fed& fed : fed_) arguments_[fed.input] = &fed.row;
}

void LoopRun::bind_carried_sizes(Bindings& sizes) const {
  for (const ir::Control::OpenSize open : loop_->open_sizes) {
    if (open.result < loop_->carried)
      sizes.bind(loop_->symbol(open), results_[open.result].shape[open.axis]);
  }
}

void LoopRun::add_row(size_t result, const Array& row) {
  Array& stack = results_[result];
  const Shape row_shape = stack.shape.part(1, stack.rank());
  if (trip_ > 0) {
    detail::require_equal(row_shape, row.shape,
                          {"loop", "what it stacks to keep its shape", &row_shape, &row.shape});
  }
  if (trip_ == stack.shape[0] || !same(row_shape, row.shape) || stack.device != row.device) {
    Shape shape = row.shape;
    shape.insert(0, std::max<int64_t>(stack.shape[0], std::min(2 * trip_ + 1, trips_)));
    const Array longer = allocate(row.device, stack.dtype, shape);
    if (trip_ > 0) copy_elements(stack, rows_of(longer, 0, trip_));
    stack = longer;
  }
  if (row.dtype == string || !row.device.is_cpu())
    return copy_elements(row, rows_of(stack, trip_, 1));
  const int64_t bytes = byte_count(row.dtype, row.shape);
  std::memcpy(stack.data + trip_ * bytes, row.data, static_cast<size_t>(bytes));
}

void LoopRun::finish_trip(std::span<Array> given) {
  goes_on_ = Tensor(given[0]).item<bool>();
  for (size_t i = 0; i < results_.size(); ++i) {
    if (i < loop_->carried) {
      std::swap(results_[i], given[1 + i]);
    } else {
      add_row(i, given[1 + i]);
    }
  }
  for (Fed& fed : fed_) fed.row.data += fed.step;
  write_element(int64, trip_number_.data, ++trip_);
}

std::vector<Array> LoopRun::finish() {
  for (Array& stack : std::span(results_).subspan(loop_->carried)) stack.shape[0] = trip_;
  return std::move(results_);
}

}  // namespace plait::compiler
