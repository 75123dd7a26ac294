// The operands are permuted to ONNX's layouts, for one Conv, ConvTranspose or ConvInteger.
#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/ops/stablehlo/convolution.h>
#include <opscope/ops/stablehlo/tensor_ops.h>
#include <opscope/ops/steps.h>

namespace opscope::hlo_tensor {
namespace {

std::int64_t dilated(std::int64_t size, std::int64_t dilation) {
    return size == 0 ? 0 : static_cast<std::int64_t>(elementCount(Shape{size - 1, dilation})) + 1;
}

Ints orderOf(const Attributes& numbers, std::string_view tensor, std::string_view first, std::string_view second,
             std::size_t rank) {
    const auto axis = [&](std::string_view role) {
        const Attribute* field = numbers.find(fmt::format("{}_{}_dimension", tensor, role));
        return field != nullptr ? field->asInt() : 0;
    };
    Ints order =
        steps::joined({axis(first), axis(second)}, listField(numbers, fmt::format("{}_spatial_dimensions", tensor)));
    if (order.size() != rank) {
        fail(fmt::format("dimension_numbers gives the {} {} axes, but the rank is {}", tensor, order.size(), rank));
    }
    requireAxes(order, rank, fmt::format("the {}'s dimension numbers", tensor));
    return order;
}

template <class Field>
Ints each(const Convolution& conv, Field field) {
    Ints values;
    values.reserve(conv.axes.size());
    for (const ConvAxis& axis : conv.axes) values.push_back(std::invoke(field, axis));
    return values;
}

Shape outputShape(const Convolution& conv) {
    return steps::joined({conv.batch, conv.groups * conv.outputFeatures}, each(conv, &ConvAxis::output));
}

/// [A·B, C, spatial...] as [B, A·C, spatial...], or with `outer` as [A·C, B, spatial...].
ValueId regrouped(Expander& e, ValueId x, std::int64_t groups, bool outer) {
    Shape shape = shapeOf(e, x);
    const auto field = static_cast<std::int64_t>(elementCount(std::span(shape).subspan(2)));
    const std::int64_t members = shape[0] / groups;
    x = steps::transposed(e, reshaped(e, x, {groups, members, shape[1], field}),
                          outer ? Ints{0, 2, 1, 3} : Ints{1, 0, 2, 3});
    shape[0] = groups * shape[1];
    shape[1] = members;
    if (!outer) std::swap(shape[0], shape[1]);
    return reshaped(e, x, shape);
}

ValueId flipped(Expander& e, ValueId w, const Convolution& conv, bool whereReversed) {
    Ints axes;
    for (std::int64_t k = 0; k < std::ssize(conv.axes); ++k) {
        if (conv.axes[k].reversed == whereReversed && conv.axes[k].kernel > 1) axes.push_back(k + 2);
    }
    return reversed(e, w, axes);
}

/// Whether ConvTranspose can do it, and so skip the zeros of the input's dilation.
bool isTransposed(const Convolution& conv) {
    const auto fits = [](const ConvAxis& a) {
        return a.stride == 1 && a.low < a.window() && a.high < a.window() + a.inputDilation - 1;
    };
    return each(conv, &ConvAxis::inputDilation) != Ints(conv.axes.size(), 1) &&
           std::all_of(conv.axes.begin(), conv.axes.end(), fits);
}

ValueId convolveTransposed(Expander& e, const Convolution& conv, ValueId x, ValueId w) {
    const Ints before = each(conv, [](const ConvAxis& a) { return a.window() - 1 - a.low; });
    const Ints after = each(conv, [](const ConvAxis& a) { return std::max<std::int64_t>(a.window() - 1 - a.high, 0); });
    const Ints extra = each(conv, [](const ConvAxis& a) { return std::max<std::int64_t>(a.high + 1 - a.window(), 0); });
    return e.emit("ConvTranspose", {x, regrouped(e, flipped(e, w, conv, false), conv.groups, true)},
                  {{"group", conv.groups},
                   {"strides", each(conv, &ConvAxis::inputDilation)},
                   {"dilations", each(conv, &ConvAxis::kernelDilation)},
                   {"pads", steps::joined(before, after)},
                   {"output_padding", extra}});
}

/// ONNX has no convolution of wide integers, so this sums an exact MatMul for each kernel position. `x` is padded.
ValueId convolveByPositions(Expander& e, const Convolution& conv, ValueId x, ValueId w) {
    constexpr std::size_t kMostPositions = 4096;
    const Shape kernel = each(conv, &ConvAxis::kernel);
    if (elementCount(kernel) > kMostPositions) {
        fail(fmt::format("an integer kernel of more than {} positions is not supported", kMostPositions),
             "convert the operands to floats or to 8 bits");
    }
    const auto field = static_cast<std::int64_t>(elementCount(each(conv, &ConvAxis::output)));
    Ints at(kernel.size());
    ValueId sum;
    do {
        Ints axes = at;
        Ints starts = at;
        Ints ends = at;
        Ints next = at;
        for (std::int64_t k = 0; k < std::ssize(at); ++k) {
            axes[k] = k + 2;
            starts[k] *= conv.axes[k].kernelDilation;
            ends[k] = starts[k] + (conv.axes[k].output() - 1) * conv.axes[k].stride + 1;
            ++next[k];
        }
        const ValueId taps = e.emit("Slice", {w, e.ints(at), e.ints(next), e.ints(axes)});
        const ValueId seen =
            e.emit("Slice", {x, e.ints(starts), e.ints(ends), e.ints(axes), e.ints(each(conv, &ConvAxis::stride))});
        const ValueId term =
            e.emit("MatMul", {reshaped(e, taps, {conv.groups, conv.outputFeatures, conv.inputFeatures}),
                              reshaped(e, seen, {conv.batch, conv.groups, conv.inputFeatures, field})});
        sum = sum ? e.emit("Add", {sum, term}) : term;
    } while (nextIndex(at, kernel));
    return sum;
}

/// Takes and gives ONNX's layouts, with at least one spatial dimension.
ValueId convolve(Expander& e, const Convolution& conv, ValueId x, ValueId w) {
    const ElementType sums = accumulatorType(e.elementType(x), e.elementType(w), resultType(e).element);
    const auto isByte = [&](ValueId v) { return isInteger(e.elementType(v)) && bitWidth(e.elementType(v)) == 8; };
    const bool bytes = isInteger(sums) && bitWidth(sums) <= 32 && isByte(x) && isByte(w);
    if (!bytes) {
        x = converted(e, x, sums);
        w = converted(e, w, sums);
    }
    if (isFloat(sums) && isTransposed(conv)) return convolveTransposed(e, conv, x, w);

    w = flipped(e, w, conv, true);
    const bool byPositions = !bytes && !isFloat(sums);
    const Ints low = each(conv, &ConvAxis::low);
    const Ints high = each(conv, &ConvAxis::high);
    const Ints gaps = each(conv, [](const ConvAxis& a) { return a.inputDilation - 1; });
    Ints pads = steps::joined(low, high);
    if (byPositions || gaps != Ints(gaps.size()) || *std::min_element(pads.begin(), pads.end()) < 0) {
        x = padded(e, x, e.scalar(e.elementType(x), 0), steps::joined({0, 0}, low), steps::joined({0, 0}, high),
                   steps::joined({0, 0}, gaps));
        pads = Ints(pads.size());
    }
    if (byPositions) return convolveByPositions(e, conv, x, w);
    return e.emit(bytes ? "ConvInteger" : "Conv", {x, w},
                  {{"group", conv.groups},
                   {"strides", each(conv, &ConvAxis::stride)},
                   {"dilations", each(conv, &ConvAxis::kernelDilation)},
                   {"pads", pads}});
}

void expandConvolution(Expander& e) {
    const Shape lhs = shapeOf(e, e.input(0));
    const Shape rhs = shapeOf(e, e.input(1));
    Convolution conv(e, lhs, rhs);
    const Shape shape = outputShape(conv);
    const ElementType result = resultType(e).element;
    Ints toResult(shape.size());
    for (std::int64_t k = 0; k < std::ssize(shape); ++k) toResult[conv.outputOrder[k]] = k;
    if (elementCount(shape) == 0 || elementCount(lhs) == 0 || elementCount(rhs) == 0) {
        return finish(e, steps::transposed(e, zeros(e, result, shape), toResult));
    }

    ValueId x = steps::transposed(e, e.input(0), conv.inputOrder);
    ValueId w = steps::transposed(e, e.input(1), conv.kernelOrder);
    if (conv.axes.empty()) {
        conv.axes.emplace_back();
        x = reshaped(e, x, steps::joined(shapeOf(e, x), {1}));
        w = reshaped(e, w, steps::joined(shapeOf(e, w), {1}));
    }
    if (conv.groupsSplitBatch) x = regrouped(e, x, conv.groups, false);
    finish(e, converted(e, steps::transposed(e, reshaped(e, convolve(e, conv, x, w), shape), toResult), result));
}

}  // namespace

std::int64_t ConvAxis::window() const {
    return dilated(kernel, kernelDilation);
}

std::int64_t ConvAxis::output() const {
    const std::int64_t size = dilated(input, inputDilation) + low + high;
    return size <= 0 || size < window() ? 0 : (size - window()) / stride + 1;
}

Convolution::Convolution(const OpContext& context, const Shape& lhs, const Shape& rhs) {
    if (lhs.size() != rhs.size()) {
        fail(fmt::format("the input {} and the kernel {} differ in rank", toString(lhs), toString(rhs)));
    }
    const Attributes& numbers = context.attribute("dimension_numbers").asDictionary();
    inputOrder = orderOf(numbers, "input", "batch", "feature", lhs.size());
    kernelOrder = orderOf(numbers, "kernel", "output_feature", "input_feature", lhs.size());
    outputOrder = orderOf(numbers, "output", "batch", "feature", lhs.size());

    const std::int64_t featureGroups = context.intAttribute("feature_group_count");
    const std::int64_t batchGroups = context.intAttribute("batch_group_count");
    if (std::min(featureGroups, batchGroups) != 1) {
        fail(fmt::format("feature_group_count is {} and batch_group_count is {}", featureGroups, batchGroups),
             "both must be positive, and at most one above 1");
    }
    groups = std::max(featureGroups, batchGroups);
    groupsSplitBatch = batchGroups > 1;
    const auto share = [](std::int64_t size, std::int64_t parts, const char* what) {
        if (size % parts != 0) fail(fmt::format("{} {} do not split into {} groups", size, what, parts));
        return size / parts;
    };
    batch = share(lhs[inputOrder[0]], batchGroups, "batch entries");
    inputFeatures = share(lhs[inputOrder[1]], featureGroups, "input features");
    outputFeatures = share(rhs[kernelOrder[0]], groups, "output features");
    if (inputFeatures != rhs[kernelOrder[1]]) {
        fail(fmt::format("the input has {} features in a group, but the kernel takes {}", inputFeatures,
                         rhs[kernelOrder[1]]),
             "check dimension_numbers and feature_group_count");
    }

    const std::size_t count = lhs.size() - 2;
    const Ints strides = listPerAxis(context, "window_strides", count, 1, 1);
    const Ints padding = listPerAxis(context, "padding", 2 * count, -limits::kElements, 0);
    const Ints inputDilations = listPerAxis(context, "lhs_dilation", count, 1, 1);
    const Ints kernelDilations = listPerAxis(context, "rhs_dilation", count, 1, 1);
    const Ints reversal = listPerAxis(context, "window_reversal", count, 0, 0);
    for (std::size_t k = 0; k < count; ++k) {
        axes.push_back({.input = lhs[inputOrder[k + 2]],
                        .kernel = rhs[kernelOrder[k + 2]],
                        .stride = strides[k],
                        .low = padding[2 * k],
                        .high = padding[2 * k + 1],
                        .inputDilation = inputDilations[k],
                        .kernelDilation = kernelDilations[k],
                        .reversed = reversal[k] != 0});
    }
}

void registerConvolution(OpRegistry& ops) {
    define(ops, {.name = "convolution",
                 .category = OpCategory::Convolution,
                 .inputs = 2,
                 .defaults = {{"feature_group_count", 1}, {"batch_group_count", 1}},
                 .expand = expandConvolution});
}

}  // namespace opscope::hlo_tensor
