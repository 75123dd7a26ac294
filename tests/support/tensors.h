#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <opscope/base/error.h>
#include <opscope/base/function_ref.h>
#include <opscope/tensor/tensor.h>

namespace opscope::test {

Tensor tensorOf(ElementType type, Shape shape, const std::vector<double>& values);
Tensor f32(Shape shape, const std::vector<double>& values);
Tensor i64(Shape shape, const std::vector<std::int64_t>& values);
Tensor i64(const std::vector<std::int64_t>& values);  ///< A vector.

/// 0, 1, 2, ... in row-major order.
Tensor iota(Shape shape, ElementType type = ElementType::Float32);

/// Uniform in [-1, 1).
Tensor randomTensor(Shape shape, std::uint64_t seed, ElementType type = ElementType::Float32);

/// Equal types and shapes, and every element within `tolerance`. NaN equals NaN.
::testing::AssertionResult same(const Tensor& actual, const Tensor& expected, double tolerance = 0);

/// The corpus's rule: within 1e-5 of the largest magnitude for float32, 4e-3 for float16, and exact for integers.
::testing::AssertionResult matches(const Tensor& actual, const Tensor& expected);

::testing::AssertionResult contains(const std::string& text, const std::string& part);

/// What `work` throws. The test fails if it throws no Error.
Diagnostic errorOf(FunctionRef<void()> work);

}  // namespace opscope::test
