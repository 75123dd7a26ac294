#pragma once

#include <vector>

#include <opscope/ops/op_context.h>

namespace opscope::hlo_tensor {

/// One spatial dimension. The input is dilated and then padded, and negative padding crops it.
struct ConvAxis {
    std::int64_t input = 1;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    std::int64_t low = 0;
    std::int64_t high = 0;
    std::int64_t inputDilation = 1;
    std::int64_t kernelDilation = 1;
    bool reversed = false;

    std::int64_t window() const;  ///< The kernel's dilated size.
    std::int64_t output() const;
};

/// A convolution node, checked against its operands' shapes.
struct Convolution {
    Convolution(const OpContext& context, const Shape& lhs, const Shape& rhs);

    Ints inputOrder;   ///< The axes of the batch, the features and each spatial dimension.
    Ints kernelOrder;  ///< Of the output features, the input features and each spatial dimension.
    Ints outputOrder;
    std::int64_t groups = 1;
    bool groupsSplitBatch = false;
    std::int64_t batch = 0;           ///< Of the result.
    std::int64_t inputFeatures = 0;   ///< Of one group.
    std::int64_t outputFeatures = 0;  ///< Of one group.
    std::vector<ConvAxis> axes;
};

}  // namespace opscope::hlo_tensor
