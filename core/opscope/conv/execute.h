#pragma once

#include <span>
#include <vector>

#include <opscope/conv/steps.h>
#include <opscope/tensor/tensor.h>

namespace opscope::conv {

/// The new tensor of a map, in any element type.
Tensor apply(const ElementMap& map, const Tensor& old);

/// A stretch of a new tensor: `count` consecutive elements from position `from` of the old one, or zeros if that is -1.
struct CopyRun {
    std::int64_t from = -1;
    std::int64_t count = 0;
};

/// The whole new tensor in order, as the fewest runs. For a backend that copies on every inference.
std::vector<CopyRun> copyRuns(const ElementMap& map);

/// By the definition, accumulated in double. The result is float64.
Tensor convolve(const ConvParams& params, const Tensor& activations, const Tensor& weights);

/// The tensors after a step. There is no output before the convolution.
struct ConvState {
    Tensor activations;
    Tensor weights;
    Tensor output;
};

ConvState applyStep(const ConvStep& step, const ConvState& state);

}  // namespace opscope::conv
