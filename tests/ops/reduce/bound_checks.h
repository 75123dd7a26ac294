#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {

/// Whether another implementation's values all lie within the reference's bounds.
inline ::testing::AssertionResult admits(const Datum& reference, const std::vector<float>& values) {
    if (values.size() != reference.tensor.size()) return ::testing::AssertionFailure() << "the sizes differ";
    for (std::size_t i = 0; i < values.size(); ++i) {
        const double bound = reference.bound ? reference.bound.get(i) : 0;
        if (std::abs(values[i] - reference.tensor.get(i)) <= bound) continue;
        return ::testing::AssertionFailure() << "element " << i << " is " << values[i] << ", not within " << bound
                                             << " of " << reference.tensor.get(i);
    }
    return ::testing::AssertionSuccess();
}

/// Whether the bounds admit `values`, and refuse a fault of 1e-4 of the largest magnitude planted in any one of them.
inline ::testing::AssertionResult separates(const Datum& reference, const std::vector<float>& values) {
    if (auto result = admits(reference, values); !result) return result;
    double fault = 0;
    for (const float value : values) fault = std::max(fault, 1e-4 * std::abs(value));
    for (std::size_t i = 0; reference.bound && i < values.size(); ++i) {
        if (fault - std::abs(values[i] - reference.tensor.get(i)) > reference.bound.get(i)) continue;
        return ::testing::AssertionFailure()
               << "the bound " << reference.bound.get(i) << " of element " << i << " hides a fault of " << fault;
    }
    return ::testing::AssertionSuccess();
}

inline Datum within(const Tensor& values, const std::vector<double>& bounds) {
    Datum datum(values);
    datum.bound = tensorOf(ElementType::Float64, values.shape(), bounds);
    return datum;
}

/// Uniform within 1 of `centre`.
inline Tensor randomAround(double centre, const Shape& shape, std::uint64_t seed) {
    std::vector<double> values = randomTensor(shape, seed).toDoubles();
    for (double& value : values) value += centre;
    return f32(shape, values);
}

inline std::string rejection(const Op& op, const std::vector<Fact>& operands) {
    return errorOf([&] { op.infer(operands); }).cause;
}

}  // namespace opscope::test
