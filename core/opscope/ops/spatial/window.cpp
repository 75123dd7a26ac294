#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/spatial/window.h>

namespace opscope {
namespace {

// Keeps the product of any two entries within 64 bits.
constexpr std::int64_t kLargestEntry = (std::int64_t{1} << 31) - 1;

Shape sizesOf(const Dims& dims) {
    std::optional<Shape> shape = toShape(dims);
    if (!shape) fail("the result's size overflows", "check strides, dilations and pads");
    return std::move(*shape);
}

}  // namespace

IndexRange stepsInside(std::int64_t start, std::int64_t step, std::int64_t count, std::int64_t limit) {
    const std::int64_t first = start >= 0 ? 0 : (step - 1 - start) / step;
    const std::int64_t last = start >= limit ? 0 : std::min(count, (limit - start + step - 1) / step);
    return {first, std::max(first, last)};
}

Ints windowList(const OpContext& context, std::string_view name, std::size_t count, std::int64_t least) {
    Ints list = context.intsAttributeOr(name, {});
    if (list.empty()) list.assign(count, least);
    if (list.size() != count) {
        fail(fmt::format("{} is {}, but the input's spatial axes need {}", name, toString(std::span(list)),
                         countOf(count, "number")));
    }
    for (const std::int64_t entry : list) {
        if (entry >= least && entry <= kLargestEntry) continue;
        fail(fmt::format("{} is {}", name, toString(std::span(list))),
             fmt::format("use numbers from {} to {}", least, kLargestEntry));
    }
    return list;
}

WindowAttributes::WindowAttributes(const OpContext& context, std::size_t rank)
    : rank_(rank),
      strides_(windowList(context, "strides", rank, 1)),
      dilations_(windowList(context, "dilations", rank, 1)),
      pads_(windowList(context, "pads", 2 * rank, 0)),
      outputPadding_(windowList(context, "output_padding", rank, 0)),
      outputShape_(context.intsAttributeOr("output_shape", {})),
      roundUp_(context.hasAttribute("ceil_mode") && context.intAttribute("ceil_mode") != 0) {
    const std::string& mode = context.stringAttribute("auto_pad");
    if (mode == "VALID") {
        padding_ = Padding::Valid;
    } else if (mode == "SAME_UPPER") {
        padding_ = Padding::SameUpper;
    } else if (mode == "SAME_LOWER") {
        padding_ = Padding::SameLower;
    } else if (mode != "NOTSET" && !mode.empty()) {
        fail(fmt::format("auto_pad is {}", quote(mode)), "use NOTSET, VALID, SAME_UPPER or SAME_LOWER");
    }
    if (padding_ != Padding::Explicit) {
        pads_.assign(2 * rank, 0);
        roundUp_ = false;
    }
    if (outputShape_.size() == rank + 2) {  // Some exporters include the batch and the channels.
        outputShape_.erase(outputShape_.begin(), outputShape_.begin() + 2);
    } else if (!outputShape_.empty()) {
        outputShape_ = windowList(context, "output_shape", rank, 0);
    }
}

Dim WindowAttributes::extent(std::size_t axis, const Dim& kernel) const {
    if (kernel.isConstant() && (kernel.value() < 1 || kernel.value() > kLargestEntry)) {
        fail(fmt::format("the kernel has size {} on spatial axis {}", kernel.value(), axis),
             fmt::format("use a size from 1 to {}", kLargestEntry));
    }
    return (kernel - 1) * dilations_[axis] + 1;
}

Dims WindowAttributes::outputDims(std::span<const Dim> input, std::span<const Dim> kernel) const {
    Dims dims;
    for (std::size_t axis = 0; axis < rank_; ++axis) {
        const std::int64_t stride = strides_[axis];
        const Dim span = extent(axis, kernel[axis]);
        const Dim reach = input[axis] + pads_[axis];
        const Dim overhang = Dim(pads_[rank_ + axis]) - span;
        Dim size;
        if (same()) {
            size = ceilDiv(input[axis], stride);
        } else if (roundUp_) {  // Capped so that no window starts in the end padding.
            size = ceilDiv(reach + minDim(overhang + stride, 0), stride);
        } else {
            size = floorDiv(reach + overhang + stride, stride);
        }
        if (size.isConstant() && size.value() < 1 && !input[axis].is(0)) {
            fail(fmt::format("the window spans {} on spatial axis {}, but the padded input has only {}", toString(span),
                             axis, toString(reach + pads_[rank_ + axis])),
                 "use a larger input, more padding or a smaller kernel");
        }
        dims.push_back(size.isConstant() ? maxDim(size, 0) : size);
    }
    return dims;
}

WindowAxis WindowAttributes::slide(std::size_t axis, std::int64_t input, std::int64_t positions,
                                   std::int64_t kernel) const {
    WindowAxis result{input, positions, kernel, strides_[axis], dilations_[axis], pads_[axis], pads_[rank_ + axis]};
    if (same() || !outputShape_.empty()) {
        const std::int64_t covered =
            (positions - 1) * result.stride + extent(axis, kernel).value() + outputPadding_[axis];
        const std::int64_t total = std::max<std::int64_t>(covered - input, 0);
        result.padBefore = padding_ == Padding::SameUpper ? total / 2 : total - total / 2;
        result.padAfter = total - result.padBefore;
    }
    return result;
}

Window WindowAttributes::window(std::span<const std::int64_t> input, std::span<const std::int64_t> kernel) const {
    const Shape output = sizesOf(outputDims(toDims(input), toDims(kernel)));
    Window result;
    for (std::size_t axis = 0; axis < rank_; ++axis)
        result.push_back(slide(axis, input[axis], output[axis], kernel[axis]));
    return result;
}

Dims WindowAttributes::transposedOutputDims(std::span<const Dim> input, std::span<const Dim> kernel) const {
    Dims dims;
    for (std::size_t axis = 0; axis < rank_; ++axis) {
        Dim size = (input[axis] - 1) * strides_[axis] + extent(axis, kernel[axis]) +
                   (outputPadding_[axis] - pads_[axis] - pads_[rank_ + axis]);
        if (same()) size = input[axis] * strides_[axis];
        if (!outputShape_.empty()) size = outputShape_[axis];
        if (size.isConstant() && size.value() < 0) {
            fail(fmt::format("the result would have size {} on spatial axis {}", size.value(), axis),
                 "use smaller pads");
        }
        dims.push_back(size);
    }
    return dims;
}

Window WindowAttributes::transposedWindow(std::span<const std::int64_t> input,
                                          std::span<const std::int64_t> kernel) const {
    const Shape output = sizesOf(transposedOutputDims(toDims(input), toDims(kernel)));
    Window result;
    for (std::size_t axis = 0; axis < rank_; ++axis)
        result.push_back(slide(axis, output[axis], input[axis], kernel[axis]));
    for (std::size_t axis = 0; axis < rank_ && same() && outputShape_.empty(); ++axis) {
        // A kernel shorter than the stride needs negative padding, which the specification splits like any other.
        WindowAxis& sliding = result[axis];
        const std::int64_t total = extent(axis, kernel[axis]).value() + outputPadding_[axis] - sliding.stride;
        const std::int64_t half = floorDiv(total, 2).value();
        sliding.padBefore = padding_ == Padding::SameUpper ? half : total - half;
        sliding.padAfter = total - sliding.padBefore;
    }
    return result;
}

}  // namespace opscope
