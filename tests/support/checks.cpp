#include "support/checks.h"

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <random>

namespace {
std::atomic<long> new_calls = 0;
}

void* operator new(std::size_t size) {
  ++new_calls;
  if (void* memory = std::malloc(std::max<std::size_t>(size, 1))) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*unused*/) noexcept {
  ++new_calls;
  return std::malloc(std::max<std::size_t>(size, 1));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace plait::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

Tensor noise(const Shape& shape, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  Tensor x = empty(shape);
  for (float& value : x.span<float>()) value = uniform(engine);
  return x;
}

std::vector<double> values(const Tensor& x) { return x.to_vector<double>(); }

AssertionResult is_close(const Tensor& x, const std::vector<double>& expected, double tolerance) {
  const std::vector<double> got = values(x);
  if (got.size() != expected.size()) {
    return AssertionFailure() << "expected " << expected.size() << " elements in " << x.shape();
  }
  double largest = 0;
  for (const double value : expected) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == expected[i] || (std::isnan(got[i]) && std::isnan(expected[i]))) continue;
    if (std::abs(got[i] - expected[i]) <= tolerance * largest) continue;
    return AssertionFailure() << "element " << i << " of " << x.shape() << " is " << got[i]
                              << ", not " << expected[i];
  }
  return AssertionSuccess();
}

AssertionResult fails(ErrorKind kind, const char* text, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.kind() == kind && message.contains(text)) {
      return AssertionSuccess();
    }
    return AssertionFailure() << "kind " << static_cast<int>(error.kind()) << ": " << message;
  }
  return AssertionFailure() << "nothing was thrown";
}

long allocations(const std::function<void()>& work) {
  const long before = new_calls;
  work();
  return new_calls - before;
}

}  // namespace plait::testing
