#pragma once

#include <string>
#include <vector>

#include <opscope/conv/params.h>
#include <opscope/tensor/tensor.h>

namespace opscope::conv {

/// The operands' shapes and the attributes of a Conv or ConvTranspose. A list that the node leaves out is empty.
struct OnnxConv {
    bool transposed = false;
    Shape input;
    Shape weights;
    std::int64_t group = 1;
    std::string autoPad = "NOTSET";
    std::vector<std::int64_t> strides;
    std::vector<std::int64_t> dilations;
    std::vector<std::int64_t> pads;
    std::vector<std::int64_t> outputPadding;
    std::vector<std::int64_t> outputShape;
};

/// Throws for a bad node, and for an output_shape that needs negative padding.
ConvParams paramsOf(const OnnxConv& conv, ElementType type = ElementType::Float32);

/// Between ONNX's layouts and the internal ones.
Tensor internalActivations(const ConvParams& params, const Tensor& input);
Tensor internalWeights(const ConvParams& params, const Tensor& weights, bool transposed);
Tensor externalOutput(const ConvParams& params, const Tensor& output);

}  // namespace opscope::conv
