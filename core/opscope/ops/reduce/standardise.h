#pragma once

#include <cstddef>
#include <vector>

#include <opscope/tensor/tensor.h>

/// The arithmetic that all normalisations share: y = (x - mean) / sqrt(variance + epsilon) * scale + bias.
namespace opscope {

/// A number, and how far from it a correct implementation's may lie.
struct Estimate {
    double value = 0;
    double bound = 0;
};

/// The elements of a tensor with their bounds, which may be no tensor.
std::vector<Estimate> estimatesOf(const Tensor& values, const Tensor& bounds);

struct Moments {
    Estimate mean;
    Estimate variance;
};

/// 1 / sqrt(variance + epsilon).
Estimate inverseDeviation(const Estimate& variance, double epsilon, double unit);

/// A scale or bias whose entries each serve `repeat` elements in a row, over and over.
struct Coefficients {
    std::vector<Estimate> entries;
    std::size_t repeat = 1;
};

/// One normalisation of `x`, which is read as [outer, groups, inner] with one set of moments for each group.
struct Standardisation {
    Tensor x;
    Tensor xBound;
    std::size_t outer = 1;
    std::size_t groups = 1;
    std::size_t inner = 1;
    double epsilon = 0;
    double unit = 0;  ///< Of the arithmetic. Zero when only values are wanted.
    Coefficients scale;
    Coefficients bias;
    std::vector<Moments> moments;

    /// Takes the moments from `x`. Unless `centred`, the mean is zero and the variance is the mean square.
    void measure(bool centred);

    void writeValues(Tensor& y) const;
    Tensor bounds() const;
};

}  // namespace opscope
