#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/conv/from_onnx.h>
#include <opscope/conv/operands.h>

namespace opscope::conv {
namespace {

using Numbers = std::vector<std::int64_t>;

/// An attribute's values. One that is left out is all `least`.
Numbers checkedList(const Numbers& values, const char* name, std::size_t count, std::int64_t least) {
    if (!values.empty() && values.size() != count) {
        fail(fmt::format("{} has {}, and this convolution needs {}", name, countOf(values.size(), "value"), count));
    }
    for (const std::int64_t value : values) {
        if (value < least || value > limits::kElements) {
            fail(fmt::format("{} holds {}", name, value), fmt::format("use values from {} to 2^40", least));
        }
    }
    Numbers result = values;
    result.resize(count, least);
    return result;
}

void setChannels(ConvParams& params, const OnnxConv& conv) {
    if (conv.input.size() < 3 || conv.weights.size() != conv.input.size()) {
        fail(fmt::format("the input has shape {} and the weights {}", opscope::toString(conv.input),
                         opscope::toString(conv.weights)),
             "give both the same rank, of 3 or more");
    }
    elementCount(conv.input);
    elementCount(conv.weights);
    if (conv.group < 1 || conv.input[1] % conv.group != 0 || conv.weights[0] % conv.group != 0) {
        fail(fmt::format("group is {}", conv.group),
             fmt::format("use a divisor of the input's {} channels and of the weights' first size, {}", conv.input[1],
                         conv.weights[0]));
    }
    const std::int64_t leading = conv.weights[0] / conv.group;
    params.batchSize = conv.input[0];
    params.numConvGroups = conv.group;
    params.inputChannelsPerConvGroup = conv.transposed ? leading : conv.weights[1];
    params.outputChannelsPerConvGroup = conv.transposed ? conv.weights[1] : leading;
    if (conv.input[1] / conv.group != params.inputChannelsPerConvGroup) {
        fail(fmt::format("the input has {} channels a group, but weights of shape {} take {}",
                         conv.input[1] / conv.group, opscope::toString(conv.weights),
                         params.inputChannelsPerConvGroup));
    }
}

struct Ends {
    std::int64_t begin = 0;
    std::int64_t end = 0;
};

Ends splitPadding(std::int64_t total, const std::string& autoPad) {
    const std::int64_t begin = autoPad == "SAME_UPPER" ? total / 2 : total - total / 2;
    return {begin, total - begin};
}

std::int64_t samePadding(const FieldDim& dim) {
    const std::int64_t stride = dim.output.stride;
    const std::int64_t outputs = (dim.inputSize + stride - 1) / stride;
    return std::max<std::int64_t>(0, (outputs - 1) * stride + dim.transformedKernelSize() - dim.inputSize);
}

/// What a transposed convolution must crop to give `wanted` outputs.
std::int64_t cropping(const FieldDim& dim, std::int64_t wanted, std::size_t d) {
    const std::int64_t whole = dim.rawOutputSize();
    if (wanted > whole) {
        fail(fmt::format("an output size of {} in field dimension {} needs negative padding, which is not supported",
                         wanted, d),
             fmt::format("ask for at most {}, or raise output_padding", whole));
    }
    return whole - wanted;
}

/// An order of axes: `before`, then the field's, which start at `firstField`, then `after`.
std::vector<std::size_t> aroundField(std::vector<std::size_t> before, std::size_t firstField, std::size_t dims,
                                     const std::vector<std::size_t>& after) {
    for (std::size_t d = 0; d < dims; ++d) before.push_back(firstField + d);
    for (const std::size_t axis : after) before.push_back(axis);
    return before;
}

Shape withField(Shape shape, const ConvParams& params, std::int64_t FieldDim::* size) {
    for (const FieldDim& dim : params.dims) shape.push_back(dim.*size);
    return shape;
}

}  // namespace

ConvParams paramsOf(const OnnxConv& conv, ElementType type) {
    ConvParams params;
    params.inputType = params.outputType = type;
    setChannels(params, conv);
    const bool same = conv.autoPad == "SAME_UPPER" || conv.autoPad == "SAME_LOWER";
    const bool padsApply = conv.autoPad == "NOTSET" || conv.autoPad.empty();
    if (!same && !padsApply && conv.autoPad != "VALID") {
        fail(fmt::format("auto_pad is {}", quote(conv.autoPad)), "use NOTSET, VALID, SAME_UPPER or SAME_LOWER");
    }
    const std::size_t rank = conv.input.size() - 2;
    const Numbers strides = checkedList(conv.strides, "strides", rank, 1);
    const Numbers dilations = checkedList(conv.dilations, "dilations", rank, 1);
    const Numbers pads = checkedList(padsApply ? conv.pads : Numbers{}, "pads", 2 * rank, 0);
    const Numbers outputPadding = checkedList(conv.outputPadding, "output_padding", rank, 0);
    // Some exporters put the batch and the channels in output_shape too.
    const std::ptrdiff_t skipped = conv.outputShape.size() == rank + 2 ? 2 : 0;
    const Numbers wanted =
        checkedList(Numbers(conv.outputShape.begin() + skipped, conv.outputShape.end()), "output_shape", rank, 0);

    params.dims.resize(rank);
    for (std::size_t d = 0; d < rank; ++d) {
        FieldDim& dim = params.dims[d];
        dim.inputSize = conv.input[d + 2];
        dim.kernelSize = conv.weights[d + 2];
        if (dim.kernelSize == 0) fail(fmt::format("the kernel is empty in field dimension {}", d));
        dim.kernel.dilation = dilations[d];
        Ends ends{pads[d], pads[d + rank]};
        if (!conv.transposed) {
            dim.output.stride = strides[d];
            if (same) ends = splitPadding(samePadding(dim), conv.autoPad);
            dim.input.paddingLower = ends.begin;
            dim.input.paddingUpper = ends.end;
            continue;
        }
        const std::int64_t reach = dim.transformedKernelSize() - 1;
        dim.input = {.dilation = strides[d], .paddingLower = reach, .paddingUpper = reach + outputPadding[d]};
        dim.kernel.flip = true;
        if (same || !conv.outputShape.empty()) {
            dim.transformedInputSize();  // Throws where the product below would overflow.
            const std::int64_t size = conv.outputShape.empty() ? dim.inputSize * strides[d] : wanted[d];
            ends = splitPadding(cropping(dim, size, d), conv.autoPad);
        }
        dim.output.truncationLower = ends.begin;
        dim.output.truncationUpper = ends.end;
    }
    validate(params);
    return params;
}

Tensor internalActivations(const ConvParams& params, const Tensor& input) {
    const std::int64_t groups = params.numConvGroups;
    const std::int64_t channels = params.inputChannelsPerConvGroup;
    requireOperandShape(input, withField({params.batchSize, groups * channels}, params, &FieldDim::inputSize),
                        "an input");
    return withAxesInOrder(
        input.reshaped(withField({params.batchSize, groups, channels}, params, &FieldDim::inputSize)),
        aroundField({1, 0}, 3, params.dims.size(), {2}));
}

Tensor internalWeights(const ConvParams& params, const Tensor& weights, bool transposed) {
    const std::int64_t groups = params.numConvGroups;
    const std::int64_t rows = transposed ? params.inputChannelsPerConvGroup : params.outputChannelsPerConvGroup;
    const std::int64_t columns = transposed ? params.outputChannelsPerConvGroup : params.inputChannelsPerConvGroup;
    requireOperandShape(weights, withField({groups * rows, columns}, params, &FieldDim::kernelSize), "weights");
    const std::size_t outAxis = transposed ? 2 : 1;
    return withAxesInOrder(weights.reshaped(withField({groups, rows, columns}, params, &FieldDim::kernelSize)),
                           aroundField({0}, 3, params.dims.size(), {outAxis, 3 - outAxis}));
}

Tensor externalOutput(const ConvParams& params, const Tensor& output) {
    requireOperandShape(output, params.outputShape(), "an output");
    const std::size_t dims = params.dims.size();
    Shape shape{params.batchSize, params.numConvGroups * params.outputChannelsPerConvGroup};
    for (const FieldDim& dim : params.dims) shape.push_back(dim.outputSize());
    return withAxesInOrder(output, aroundField({1, 0, dims + 2}, 2, dims, {})).reshaped(shape);
}

}  // namespace opscope::conv
