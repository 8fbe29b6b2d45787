// What the C++ tests share.
#pragma once

#include <gtest/gtest.h>
#include <plait/plait.h>

#include <functional>
#include <vector>

namespace plait::testing {

/// Seeded values from -1 to 1.
Tensor noise(const Shape& shape, unsigned seed = 0);

/// The elements in row-major order.
std::vector<double> values(const Tensor& x);

/// Whether no element is further from its expected value than `tolerance` of the largest.
::testing::AssertionResult is_close(const Tensor& x, const std::vector<double>& expected,
                                    double tolerance = 1e-5);

/// Whether `work` throws an Error of this kind whose message holds `text`.
::testing::AssertionResult fails(ErrorKind kind, const char* text,
                                 const std::function<void()>& work);

/// How often `work` calls operator new, on any thread.
long allocations(const std::function<void()>& work);

}  // namespace plait::testing
