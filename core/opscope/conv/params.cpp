#include <algorithm>
#include <string_view>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/conv/params.h>

namespace opscope::conv {
namespace {

// The canonical form takes time in proportion to the least of a dimension's three sizes.
constexpr std::int64_t kLeastSizeLimit = std::int64_t{1} << 24;

std::int64_t transformedSize(std::int64_t kept, const OperandTransform& transform, std::string_view operand) {
    std::int64_t size = 0;
    const bool overflows = (kept > 0 && __builtin_mul_overflow(kept - 1, transform.dilation, &size)) ||
                           __builtin_add_overflow(size, kept > 0 ? 1 : 0, &size) ||
                           __builtin_add_overflow(size, transform.paddingLower, &size) ||
                           __builtin_add_overflow(size, transform.paddingUpper, &size);
    if (overflows || size > limits::kElements) {
        fail(fmt::format("the dilated and padded {} is past the limit of 2^40 elements", operand),
             "use less dilation or padding");
    }
    return size;
}

void checkRange(std::string_view owner, std::string_view field, std::int64_t value, std::int64_t least = 0) {
    if (value < least) fail(fmt::format("{}{} is {}", owner, field, value), fmt::format("use {} or more", least));
    if (value > limits::kElements) fail(fmt::format("{}{} is {}, past the limit of 2^40", owner, field, value));
}

template <class Transform>
void checkEnds(std::string_view owner, const Transform& transform, std::int64_t size) {
    checkRange(owner, "truncationLower", transform.truncationLower);
    checkRange(owner, "truncationUpper", transform.truncationUpper);
    checkRange(owner, "paddingLower", transform.paddingLower);
    checkRange(owner, "paddingUpper", transform.paddingUpper);
    if (transform.truncationLower + transform.truncationUpper > size) {
        fail(fmt::format("{}truncationLower and truncationUpper remove {} + {} elements of {}", owner,
                         transform.truncationLower, transform.truncationUpper, size),
             "truncate less");
    }
}

void checkDim(const FieldDim& dim) {
    checkRange("", "inputFieldShape", dim.inputSize);
    checkRange("", "kernelShape", dim.kernelSize);
    checkRange("inputTransform.", "dilation", dim.input.dilation, 1);
    checkRange("kernelTransform.", "dilation", dim.kernel.dilation, 1);
    checkRange("outputTransform.", "stride", dim.output.stride, 1);
    checkEnds("inputTransform.", dim.input, dim.inputSize);
    checkEnds("kernelTransform.", dim.kernel, dim.kernelSize);
    const std::int64_t input = dim.transformedInputSize();
    const std::int64_t kernel = dim.transformedKernelSize();
    if (kernel == 0) fail("the transformed kernel is empty", "enlarge kernelShape, or truncate the kernel less");
    if (input < kernel) {
        fail(fmt::format("the transformed kernel, of size {}, is larger than the transformed input, of size {}", kernel,
                         input),
             "pad the input, or use a smaller kernel");
    }
    checkEnds("outputTransform.", dim.output, dim.rawOutputSize());
    if (std::min({dim.keptInputSize(), dim.keptKernelSize(), dim.unpaddedOutputSize()}) > kLeastSizeLimit) {
        fail("the input, the kernel and the output are all longer than the limit of 2^24", "use a smaller kernel");
    }
}

void checkSize(const Shape& shape, const char* tensor) {
    try {
        elementCount(shape);
    } catch (const Error&) {
        rethrowAt(fmt::format("the convolution's {}", tensor));
    }
}

using Words = std::vector<std::string>;

std::string joined(const Words& words) {
    std::string text;
    for (const std::string& word : words) text += (text.empty() ? "" : "x") + word;
    return text;
}

/// Appends ", label 2", or ", label 2x1" where the dimensions differ. Nothing if all have the identity.
template <class Describe>
void mention(std::string& text, const ConvParams& params, const std::string& label, Describe describe) {
    Words words;
    words.reserve(params.dims.size());
    for (const FieldDim& dim : params.dims) words.push_back(describe(dim));
    if (std::count(words.begin(), words.end(), describe(FieldDim{})) == std::ssize(words)) return;
    if (std::count(words.begin(), words.end(), words[0]) == std::ssize(words)) words.resize(1);
    text += fmt::format(", {} {}", label, joined(words));
}

std::string bothEnds(std::int64_t lower, std::int64_t upper) {
    return lower == upper ? std::to_string(lower) : fmt::format("({},{})", lower, upper);
}

template <class Transform>
void mentionEnds(std::string& text, const ConvParams& params, const std::string& owner, Transform FieldDim::* part) {
    mention(text, params, owner + "pad",
            [&](const FieldDim& dim) { return bothEnds((dim.*part).paddingLower, (dim.*part).paddingUpper); });
    mention(text, params, owner + "truncate",
            [&](const FieldDim& dim) { return bothEnds((dim.*part).truncationLower, (dim.*part).truncationUpper); });
}

void mentionOperand(std::string& text, const ConvParams& params, const std::string& name,
                    OperandTransform FieldDim::* part) {
    mention(text, params, name + " dilation",
            [&](const FieldDim& dim) { return std::to_string((dim.*part).dilation); });
    std::string flipped;
    std::size_t count = 0;
    for (std::size_t d = 0; d < params.dims.size(); ++d) {
        if ((params.dims[d].*part).flip) flipped += fmt::format("{}{}", count++ == 0 ? " in dim " : " and ", d);
    }
    if (count > 0) text += fmt::format(", {} flipped{}", name, count == params.dims.size() ? "" : flipped);
}

Shape fieldShape(const ConvParams& params, std::int64_t channels, bool output) {
    Shape shape{params.numConvGroups, params.batchSize};
    for (const FieldDim& dim : params.dims) shape.push_back(output ? dim.outputSize() : dim.inputSize);
    shape.push_back(channels);
    return shape;
}

}  // namespace

std::int64_t FieldDim::keptInputSize() const {
    return inputSize - input.truncationLower - input.truncationUpper;
}

std::int64_t FieldDim::keptKernelSize() const {
    return kernelSize - kernel.truncationLower - kernel.truncationUpper;
}

std::int64_t FieldDim::transformedInputSize() const {
    return transformedSize(keptInputSize(), input, "input");
}

std::int64_t FieldDim::transformedKernelSize() const {
    return transformedSize(keptKernelSize(), kernel, "kernel");
}

std::int64_t FieldDim::rawOutputSize() const {
    return transformedInputSize() - transformedKernelSize() + 1;
}

std::int64_t FieldDim::unpaddedOutputSize() const {
    checkRange("outputTransform.", "stride", output.stride, 1);
    const std::int64_t kept = rawOutputSize() - output.truncationLower - output.truncationUpper;
    return kept <= 0 ? 0 : (kept - 1) / output.stride + 1;
}

std::int64_t FieldDim::outputSize() const {
    return output.paddingLower + unpaddedOutputSize() + output.paddingUpper;
}

Shape ConvParams::activationShape() const {
    return fieldShape(*this, inputChannelsPerConvGroup, false);
}

Shape ConvParams::outputShape() const {
    return fieldShape(*this, outputChannelsPerConvGroup, true);
}

Shape ConvParams::weightShape() const {
    Shape shape{numConvGroups};
    for (const FieldDim& dim : dims) shape.push_back(dim.kernelSize);
    shape.push_back(outputChannelsPerConvGroup);
    shape.push_back(inputChannelsPerConvGroup);
    return shape;
}

void validate(const ConvParams& params) {
    for (const auto& [name, type] : {std::pair{"inputType", params.inputType}, {"outputType", params.outputType}}) {
        if (!isFloat(type) && !isInteger(type)) {
            fail(fmt::format("{} is {}", name, opscope::toString(type)), "use a floating-point or integer type");
        }
    }
    checkRange("", "batchSize", params.batchSize);
    checkRange("", "inputChannelsPerConvGroup", params.inputChannelsPerConvGroup);
    checkRange("", "outputChannelsPerConvGroup", params.outputChannelsPerConvGroup);
    checkRange("", "numConvGroups", params.numConvGroups);
    for (std::size_t d = 0; d < params.dims.size(); ++d) {
        try {
            checkDim(params.dims[d]);
        } catch (const Error& error) {
            // The dimension goes in the cause, which leaves the place to a caller that knows the node.
            fail(fmt::format("{} in field dimension {}", error.diagnostic().cause, d), error.diagnostic().remedy);
        }
    }
    checkSize(params.activationShape(), "activations");
    checkSize(params.weightShape(), "weights");
    checkSize(params.outputShape(), "output");
}

std::string toString(const ConvParams& params) {
    const std::int64_t groups = params.numConvGroups;
    const auto total = [&](std::int64_t channels) {
        return static_cast<double>(groups) * static_cast<double>(channels);
    };
    std::string text = fmt::format("{}x{:.0f}", params.batchSize, total(params.inputChannelsPerConvGroup));
    Words kernel;
    kernel.reserve(params.dims.size());
    for (const FieldDim& dim : params.dims) {
        text += fmt::format("x{}", dim.inputSize);
        kernel.push_back(std::to_string(dim.kernelSize));
    }
    if (!kernel.empty()) text += " * " + joined(kernel);
    text += fmt::format(" -> {:.0f}", total(params.outputChannelsPerConvGroup));
    if (groups != 1) text += fmt::format(", {} groups", groups);
    mention(text, params, "stride", [](const FieldDim& dim) { return std::to_string(dim.output.stride); });
    mentionEnds(text, params, "", &FieldDim::input);
    mentionOperand(text, params, "input", &FieldDim::input);
    mentionOperand(text, params, "kernel", &FieldDim::kernel);
    mentionEnds(text, params, "kernel ", &FieldDim::kernel);
    mentionEnds(text, params, "output ", &FieldDim::output);
    return text;
}

}  // namespace opscope::conv
