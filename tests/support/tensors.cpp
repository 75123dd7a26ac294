#include "support/tensors.h"

#include <algorithm>
#include <cmath>

#include <opscope/base/random.h>

namespace opscope::test {

Tensor tensorOf(ElementType type, Shape shape, const std::vector<double>& values) {
    return Tensor::fromDoubles(type, std::move(shape), values);
}

Tensor f32(Shape shape, const std::vector<double>& values) {
    return tensorOf(ElementType::Float32, std::move(shape), values);
}

Tensor i64(Shape shape, const std::vector<std::int64_t>& values) {
    return Tensor::fromInts(ElementType::Int64, std::move(shape), values);
}

Tensor i64(const std::vector<std::int64_t>& values) {
    return i64({std::ssize(values)}, values);
}

Tensor iota(Shape shape, ElementType type) {
    Tensor tensor(type, std::move(shape));
    for (std::size_t i = 0; i < tensor.size(); ++i) tensor.set(i, static_cast<double>(i));
    return tensor;
}

Tensor randomTensor(Shape shape, std::uint64_t seed, ElementType type) {
    Tensor tensor(type, std::move(shape));
    Random random(seed);
    for (std::size_t i = 0; i < tensor.size(); ++i) tensor.set(i, random.uniform(-1, 1));
    return tensor;
}

::testing::AssertionResult same(const Tensor& actual, const Tensor& expected, double tolerance) {
    if (actual.type() != expected.type() || actual.shape() != expected.shape()) {
        return ::testing::AssertionFailure() << "got " << describe(actual) << ", expected " << describe(expected);
    }
    const bool real = actual.type() != ElementType::String && !isComplex(actual.type());
    for (std::size_t i = 0; i < actual.size(); ++i) {
        bool equal = false;
        if (!real) {
            equal = formatElement(actual, i) == formatElement(expected, i);
        } else if (!isFloat(actual.type()) && tolerance == 0) {
            equal = actual.getInt(i) == expected.getInt(i);
        } else {
            const double a = actual.get(i);
            const double b = expected.get(i);
            equal = a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance;
        }
        if (equal) continue;
        return ::testing::AssertionFailure()
               << "element " << toString(coordinatesOf(i, actual.shape())) << " is " << formatElement(actual, i)
               << ", expected " << formatElement(expected, i) << "; got " << previewElements(actual, 24);
    }
    return ::testing::AssertionSuccess();
}

::testing::AssertionResult matches(const Tensor& actual, const Tensor& expected) {
    if (!isFloat(expected.type())) return same(actual, expected);
    double largest = 0;
    for (const double value : expected.toDoubles())
        largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
    return same(actual, expected, largest * (expected.type() == ElementType::Float16 ? 4e-3 : 1e-5));
}

::testing::AssertionResult contains(const std::string& text, const std::string& part) {
    if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text;
}

Diagnostic errorOf(FunctionRef<void()> work) {
    try {
        work();
    } catch (const Error& error) {
        return error.diagnostic();
    }
    ADD_FAILURE() << "no Error was thrown";
    return {};
}

}  // namespace opscope::test
