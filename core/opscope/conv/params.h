#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <opscope/tensor/element_type.h>
#include <opscope/tensor/shape.h>

// docs/convolution.md defines what these mean. Tensors are row-major in the internal layouts:
// activations and output [G][N][field...][C], weights [G][kernel...][Co][Ci].
namespace opscope::conv {

/// What happens to one field dimension of the input or the kernel, in this order.
struct OperandTransform {
    std::int64_t truncationLower = 0;
    std::int64_t truncationUpper = 0;
    std::int64_t dilation = 1;
    std::int64_t paddingLower = 0;
    std::int64_t paddingUpper = 0;
    bool flip = false;

    bool operator==(const OperandTransform&) const = default;
};

/// Likewise for the output.
struct OutputTransform {
    std::int64_t truncationLower = 0;
    std::int64_t truncationUpper = 0;
    std::int64_t stride = 1;
    std::int64_t paddingLower = 0;
    std::int64_t paddingUpper = 0;

    bool operator==(const OutputTransform&) const = default;
};

/// One spatial dimension. The sizes are the stored ones.
struct FieldDim {
    std::int64_t inputSize = 1;
    std::int64_t kernelSize = 1;
    OperandTransform input;
    OperandTransform kernel;
    OutputTransform output;

    std::int64_t transformedInputSize() const;
    std::int64_t transformedKernelSize() const;
    std::int64_t outputSize() const;

    std::int64_t keptInputSize() const;       ///< After truncation alone.
    std::int64_t keptKernelSize() const;      ///< Likewise.
    std::int64_t rawOutputSize() const;       ///< Before the output's transform.
    std::int64_t unpaddedOutputSize() const;  ///< After its truncation and stride.

    bool operator==(const FieldDim&) const = default;
};

struct ConvParams {
    ElementType inputType = ElementType::Float32;
    ElementType outputType = ElementType::Float32;
    std::int64_t batchSize = 1;
    std::int64_t inputChannelsPerConvGroup = 1;
    std::int64_t outputChannelsPerConvGroup = 1;
    std::int64_t numConvGroups = 1;
    std::vector<FieldDim> dims;

    Shape activationShape() const;
    Shape weightShape() const;
    Shape outputShape() const;

    bool operator==(const ConvParams&) const = default;
};

/// Throws, naming the field and the dimension, unless the parameters describe a convolution.
void validate(const ConvParams& params);

/// The same convolution, with all that cannot reach the output truncated.
ConvParams canonicalise(ConvParams params);

/// Whether the result of canonical parameters is all zeros, whatever the operands.
bool isZero(const ConvParams& params);

/// The multiplications of an operand's element by another's, with no padding or dilation zero in them.
double usefulMultiplications(const ConvParams& params);

/// One line: "1x64x56x56 * 3x3 -> 128, stride 2, pad 1".
std::string toString(const ConvParams& params);

}  // namespace opscope::conv
