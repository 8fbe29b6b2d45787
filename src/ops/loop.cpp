#include "ops/loop.h"

#include <plait/control.h>
#include <plait/creation.h>
#include <plait/operators.h>

#include "base/fail.h"
#include "tensor/recording.h"

namespace plait {
namespace {

Tensor as_predicate(const char* op, const Tensor& x) {
  require_defined(op, x);
  detail::require_equal(x.size(), 1, {op, "a condition with one element", &x.shape()});
  return astype(x, bool_);
}

void require_same_type(const char* op, const Tensor& before, const Tensor& after) {
  require_defined(op, after);
  if (before.dtype() != after.dtype()) {
    fail(ErrorKind::type, "{}: a tensor must keep its type from trip to trip, but {} became {}", op,
         before.dtype(), after.dtype());
  }
  detail::require_equal(
      before.shape(), after.shape(),
      {op, "a tensor to keep its shape from trip to trip", &before.shape(), &after.shape()});
}

std::vector<Tensor> run_trip(const char* op, const LoopBody& body,
                             const std::vector<Tensor>& arguments) {
  std::vector<Tensor> given = body(arguments);
  if (given.size() < arguments.size()) {
    fail(ErrorKind::value, "{}: expected {} carried tensors back, but got {}", op,
         arguments.size() - 1, given.size() - 1);
  }
  for (size_t i = 1; i < arguments.size(); ++i) require_same_type(op, arguments[i], given[i]);
  return given;
}

std::vector<Tensor> record(const char* op, const Tensor& starts, Size trips,
                           std::span<const Tensor> carried, const LoopBody& body) {
  ir::Loop node{nullptr, carried.size(), trips, {}};
  std::vector<Tensor> inputs = {starts};
  inputs.insert(inputs.end(), carried.begin(), carried.end());
  {
    Recording recording(Recording::Kind::nested);
    std::vector<Tensor> arguments = {recording.add_input({int64, {}})};
    for (const Tensor& x : carried)
      arguments.push_back(recording.add_input({x.dtype(), x.shape()}));
    const std::vector<Tensor> given = run_trip(op, body, arguments);
    for (size_t i = 1; i < given.size(); ++i) {
      const bool is_carried = i < arguments.size();
      node.results.push_back({given[i].dtype(), (is_carried ? arguments : given)[i].shape()});
      if (!is_carried) node.results.back().shape.insert(0, trips);
    }
    node.body = std::make_shared<const ir::Graph>(recording.finish(given));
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
      if (trip == 0) stacks.push_back(empty(shape, rows[i].dtype()));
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
                         std::span<const Tensor> carried, const LoopBody& body) {
  for (const Tensor& x : carried) require_defined(op, x);
  return Recording::current() != nullptr ? record(op, starts, trips, carried, body)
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
  std::vector<Tensor> results = loop(
      op, asarray(true), is_probe ? Size(1) : length[0], init, [&](std::vector<Tensor> arguments) {
        const Tensor row = options.reverse ? length[0] - 1 - arguments[0] : arguments[0];
        arguments.erase(arguments.begin());
        for (const Tensor& x : xs)
          arguments.push_back(is_probe ? zeros(x.shape().part(1, x.ndim()), x.dtype())
                                       : select(x, 0, row));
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
