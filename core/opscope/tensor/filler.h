#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/tensor/lazy_tensor.h>

namespace opscope {

/// How Caffe and GxM describe the elements of a tensor that no file holds.
struct Filler {
    /// constant, uniform, rand or random01, gaussian, caffe, xavier, msra, positive_unitball or bilinear, in any case.
    std::string type = "constant";
    double value = 0;
    double min = 0;
    double max = 1;
    double mean = 0;
    double deviation = 1;
    std::int64_t sparse = -1;             ///< Of gaussian: the mean number of non-zeros along axis 0, or -1 for all.
    std::string varianceNorm = "FAN_IN";  ///< Or FAN_OUT or AVERAGE. The shape is read as [out, in, kernel...].
    std::int64_t group = 1;               ///< Divides the fan-out, as GxM does for a grouped convolution.
};

bool isKnownFiller(std::string_view type);

/// Nothing is computed until it is loaded, and the elements are the same on every machine. Throws for a bad filler.
/// In an integer type, uniform and rand draw whole numbers, both ends included, and the others round to nearest.
LazyTensor generatedTensor(const Filler& filler, ElementType type, Shape shape, std::uint64_t seed);

/// What the dims of GxM's DummyData mean.
struct DummyDataShape {
    Shape data;                ///< Always of rank 4, with the batch first.
    std::int64_t samples = 0;  ///< In an epoch, or 0 if the dims do not say.
};

/// Five dims, or two of which the second exceeds 3, start with the number of samples. Throws unless there are 1, 2, 4
/// or 5, all positive.
DummyDataShape dummyDataShape(const std::vector<std::int64_t>& dims);

/// DummyData's `label`: int32[batch] of numbers from 0 to 999.
LazyTensor dummyLabels(std::int64_t batch, std::uint64_t seed);

}  // namespace opscope
