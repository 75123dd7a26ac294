#pragma once

#include <cstdint>

#include <opscope/tensor/tensor.h>

namespace opscope {

/// A summary of a tensor. The minimum, maximum, mean and deviation are of its finite elements, and 0 if it has none.
struct Statistics {
    double minimum = 0;
    double maximum = 0;
    double mean = 0;
    double deviation = 0;
    std::uint64_t zeros = 0;
    std::uint64_t nans = 0;
    std::uint64_t positiveInfinities = 0;
    std::uint64_t negativeInfinities = 0;
};

/// All zeros for strings and complex numbers.
Statistics computeStatistics(const Tensor& tensor);

}  // namespace opscope
