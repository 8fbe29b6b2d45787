#include "ops/loop.h"

#include <plait/control.h>
#include <plait/creation.h>
#include <plait/operators.h>

#include <algorithm>

#include "base/fail.h"
#include "tensor/recording.h"

namespace plait {
namespace {

Tensor as_predicate(const char* op, const Tensor& x) {
  require_defined(op, x);
  detail::require_equal(x.size(), 1, {op, "a condition with one element", &x.shape()});
  return astype(x, bool_);
}

void require_same_type(const char* op, const Tensor& before, const Tensor& after,
                       Carried rule = Carried::keep_shapes) {
  require_defined(op, after);
  if (before.dtype() != after.dtype()) {
    fail(ErrorKind::type, "{}: a tensor must keep its type from trip to trip, but {} became {}", op,
         before.dtype(), after.dtype());
  }
  const detail::Why why{op, "a tensor to keep its shape from trip to trip", &before.shape(),
                        &after.shape()};
  detail::require(before.ndim() == after.ndim(), why);
  if (rule == Carried::keep_shapes) detail::require_equal(before.shape(), after.shape(), why);
}

std::vector<Tensor> run_trip(const char* op, const LoopBody& body,
                             const std::vector<Tensor>& arguments,
                             Carried rule = Carried::keep_shapes) {
  std::vector<Tensor> given = body(arguments);
  if (given.size() < arguments.size()) {
    fail(ErrorKind::value, "{}: expected {} carried tensors back, but got {}", op,
         arguments.size() - 1, given.size() - 1);
  }
  for (size_t i = 1; i < arguments.size(); ++i) require_same_type(op, arguments[i], given[i], rule);
  return given;
}

void open_size(ir::Loop& node, size_t result, size_t axis) {
  node.results[result].shape[axis] = Recording::current()->fresh_name();
  node.open_sizes.push_back({result, axis});
}

/// Opens each carried size that a trip changes, and says whether there was any.
bool open_changed_sizes(ir::Loop& node, std::span<const Tensor> after) {
  const Shape open = ir::bound_symbols({node, {}, {}});
  for (size_t i = 0; i < node.carried; ++i) {
    for (size_t axis = 0; axis < after[i].ndim(); ++axis) {
      const Size before = node.results[i].shape[axis];
      const auto is_here = [&](ir::Control::OpenSize at) {
        return at.result == i && at.axis == axis;
      };
      if (!same(before, after[i].shape()[axis]) && std::ranges::none_of(node.open_sizes, is_here))
        open_size(node, i, axis);
    }
  }
  return node.open_sizes.size() > open.size();
}

/// A stack's size is open if it has a symbol that only the body knows.
void add_stacks(ir::Loop& node, std::span<const Tensor> rows, bool makes_every_trip) {
  Shape inner = ir::bound_symbols({node, {}, {}});
  for (const ir::Node& step : node.body->nodes) inner.append(ir::bound_symbols(step));
  for (const Tensor& row : rows) {
    const size_t result = node.results.size();
    node.results.push_back({row.dtype(), row.shape()});
    node.results[result].shape.insert(0, node.trips);
    if (!makes_every_trip) open_size(node, result, 0);
    for (size_t axis = 0; axis < row.ndim(); ++axis) {
      Shape symbols;
      collect_symbols(row.shape()[axis], symbols);
      if (std::ranges::any_of(symbols, [&](Size symbol) { return contains(inner, symbol); }))
        open_size(node, result, axis + 1);
    }
  }
}

std::vector<Tensor> record_loop(const char* op, const Tensor& starts, Size trips,
                                std::span<const Tensor> carried, const LoopBody& body,
                                Carried rule) {
  ir::Loop node{{}, nullptr, carried.size(), trips};
  std::vector<Tensor> inputs = {starts};
  inputs.insert(inputs.end(), carried.begin(), carried.end());
  for (const Tensor& x : carried) node.results.push_back({x.dtype(), x.shape()});
  while (!node.body) {
    Recording recording(Recording::Kind::nested);
    std::vector<Tensor> arguments = {recording.add_input({int64, {}})};
    for (const ir::TensorType& type : node.results) arguments.push_back(recording.add_input(type));
    const std::vector<Tensor> given = run_trip(op, body, arguments, rule);
    if (rule == Carried::may_change_sizes && open_changed_sizes(node, std::span(given).subspan(1)))
      continue;
    node.body = std::make_shared<const ir::Graph>(recording.finish(given));
    const auto is_true = [](const Tensor& x) { return !x.is_recorded() && x.item<bool>(); };
    add_stacks(node, std::span(given).subspan(arguments.size()),
               is_true(starts) && is_true(given[0]));
    inputs.insert(inputs.end(), recording.captured().begin(), recording.captured().end());
  }
  return Recording::current()->add_node(node, pointers_to(inputs), node.results);
}

std::vector<Tensor> run(const char* op, const Tensor& starts, int64_t trips,
                        std::span<const Tensor> carried, const LoopBody& body) {
  std::vector<Tensor> arguments = {Tensor()};
  arguments.insert(arguments.end(), carried.begin(), carried.end());
  std::vector<Tensor> stacks;
  bool goes_on = starts.item<bool>();
  for (int64_t trip = 0; goes_on && trip < trips; ++trip) {
    arguments[0] = asarray(trip);
    const std::vector<Tensor> given = run_trip(op, body, arguments);
    const std::span rows = std::span(given).subspan(arguments.size());
    detail::require(trip == 0 || rows.size() == stacks.size(),
                    {op, "as many results on every trip"});
    for (size_t i = 0; i < rows.size(); ++i) {
      Shape shape = rows[i].shape();
      shape.insert(0, trips);
      if (trip == 0) stacks.push_back(beside(rows[i], empty(shape, rows[i].dtype())));
      require_same_type(op, stacks[i](trip), rows[i]);
      stacks[i](trip) = rows[i];
    }
    goes_on = given[0].item<bool>();
    std::copy_n(given.begin(), arguments.size(), arguments.begin());
  }
  std::vector<Tensor> results;
  for (Tensor& x : std::span(arguments).subspan(1)) results.push_back(detached(std::move(x)));
  results.insert(results.end(), stacks.begin(), stacks.end());
  return results;
}

}  // namespace

std::vector<Tensor> loop(const char* op, const Tensor& starts, Size trips,
                         std::span<const Tensor> carried, const LoopBody& body, Carried rule) {
  for (const Tensor& x : carried) require_defined(op, x);
  return Recording::current() != nullptr ? record_loop(op, starts, trips, carried, body, rule)
                                         : run(op, starts, trips, carried, body);
}

std::vector<Tensor> while_loop(const TensorFunction& condition, const TensorFunction& body,
                               const std::vector<Tensor>& carried) {
  const char* op = "while_loop";
  return loop(op, as_predicate(op, condition(carried)), INT64_MAX, carried,
              [&](std::vector<Tensor> arguments) {
                arguments.erase(arguments.begin());
                std::vector<Tensor> given = body(arguments).tensors();
                if (given.size() != carried.size()) {
                  fail(ErrorKind::value, "{}: expected {} carried tensors back, but got {}", op,
                       carried.size(), given.size());
                }
                given.insert(given.begin(), as_predicate(op, condition(given)));
                return given;
              });
}

std::vector<Tensor> scan(const TensorFunction& function, const std::vector<Tensor>& init,
                         const std::vector<Tensor>& xs, const ScanOptions& options) {
  const char* op = "scan";
  detail::require(options.length || !xs.empty(), {op, "a length, or something to scan"});
  const Shape length = {options.length ? *options.length : xs[0].shape(0)};
  detail::require_valid(op, length);
  for (const Tensor& x : xs)
    detail::require_equal(x.shape(0), length[0],
                          {op, "one length for all that it scans", &x.shape(), &length});
  // With no rows, one trip on rows of zeros tells the types of the empty stacks.
  const bool is_probe = length[0].is(0) && Recording::current() == nullptr;
  std::vector<Tensor> rows;
  for (const Tensor& x : xs) rows.push_back(options.reverse ? flip(x, 0) : x);
  std::vector<Tensor> results = loop(
      op, asarray(true), is_probe ? Size(1) : length[0], init, [&](std::vector<Tensor> arguments) {
        const Tensor trip = arguments[0];
        arguments.erase(arguments.begin());
        for (const Tensor& x : rows)
          arguments.push_back(is_probe ? beside(x, zeros(x.shape().part(1, x.ndim()), x.dtype()))
                                       : select(x, 0, trip));
        std::vector<Tensor> given = function(arguments).tensors();
        given.insert(given.begin(), asarray(true));
        return given;
      });
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_probe) results[i] = i < init.size() ? copy(init[i]) : narrow(results[i], 0, 0, 0);
    if (options.reverse && i >= init.size()) results[i] = flip(results[i], 0);
  }
  return results;
}

}  // namespace plait
