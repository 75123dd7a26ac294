// Convolutions, inner products and batch normalisation, and GxM's fusions of them.
#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/layers/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::layers {
namespace {

/// GxM's default, which its training kernel uses whatever the node says.
constexpr float kGxmEpsilon = 1e-7F;

ValueId withOutputCount(const Expander& e, ValueId y) {
    const Dim& made = e.dims(y)[1];
    if (e.hasAttribute("num_output") && provablyDifferent(made, e.intAttribute("num_output"))) {
        fail(fmt::format("num_output is {}, but the weights make {}", e.intAttribute("num_output"), toString(made)),
             "give weights of the layer's shape");
    }
    return y;
}

ValueId convolve(Expander& e, ValueId weights, ValueId bias, std::string_view stride, std::string_view pad) {
    if (e.hasAttribute("axis") && axisOf(e) != 1) fail("the channels are not on axis 1", "reshape the bottom first");
    const Ints pads = spatialList(e, pad, 0);
    Attributes window{{"strides", spatialList(e, stride, 1)},
                      {"pads", steps::joined(pads, pads)},
                      {"group", e.intAttribute("group")}};
    if (e.hasAttribute("kernel_size")) window.set("kernel_shape", spatialList(e, "kernel_size", 1));
    if (!isGxm(e)) window.set("dilations", spatialList(e, "dilation", 1));  // GxM reads the field and ignores it.
    std::vector<ValueId> operands{operand(e, 0), weights};
    if (bias) operands.push_back(bias);
    const char* op = e.definition().name == "Deconvolution" ? "ConvTranspose" : "Conv";
    return withOutputCount(e, e.emit(op, std::move(operands), std::move(window)));
}

void expandConvolution(Expander& e) {
    const ValueId weights = operand(e, 1);
    const ValueId y = convolve(e, weights, operand(e, 2), "stride", "pad");
    e.setOutput(0, isSet(e, "fusedReLU") ? e.emit("Relu", {y}) : y);
}

void expandInnerProduct(Expander& e) {
    const std::int64_t axis = axisOf(e);
    ValueId x = operand(e, 0);
    if (axis != 1 || bottomDims(e).size() != 2) x = e.emit("Flatten", {x}, {{"axis", axis}});
    std::vector<ValueId> operands{x, operand(e, 1)};
    if (e.hasInput(2)) operands.push_back(operand(e, 2));
    ValueId y = withOutputCount(e, e.emit("Gemm", std::move(operands), {{"transB", isSet(e, "transpose") ? 0 : 1}}));
    if (isGxm(e)) {
        y = e.emit("Reshape", {y, e.ints({0, 0, 1, 1})});
    } else if (axis != 1) {
        const ValueId outer = e.emit("Shape", {e.input(0)}, {{"end", axis}});
        y = e.emit("Reshape", {y, e.emit("Concat", {outer, steps::sizeOfAxis(e, y, 1)}, {{"axis", 0}})});
    }
    e.setOutput(0, y);
}

ValueId perChannel(Expander& e, ValueId x, double value) {
    const Dims& dims = e.dims(x);
    return e.emit("Expand",
                  {e.scalar(e.elementType(x), value), e.ints({dims.size() > 1 ? steps::fixedSize(dims[1]) : 1})});
}

/// The stored mean and variance are the operands from `statistics` on. Without them, the batch's own are used.
ValueId normalise(Expander& e, ValueId x, ValueId gamma, ValueId beta, std::size_t statistics) {
    const double epsilon = e.floatAttribute("eps");
    if (!(epsilon >= 0)) fail(fmt::format("eps is {}", epsilon), "use a small positive number");
    if (!e.hasInput(statistics) && !e.hasInput(statistics + 1)) {
        // Only the result is narrow. Narrow steps would cancel where a channel's mean is large, and widen the bound.
        const ValueId wide = steps::widened(e, x);
        const ValueId y = e.emit(
            "BatchNormalization",
            {wide, steps::widened(e, gamma), steps::widened(e, beta), perChannel(e, wide, 0), perChannel(e, wide, 1)},
            {{"epsilon", isGxm(e) ? kGxmEpsilon : epsilon}, {"training_mode", 1}});
        return steps::castTo(e, y, e.elementType(x));
    }
    return e.emit("BatchNormalization",
                  {x, gamma, beta, neededOperand(e, statistics, "the mean that goes with its variance"),
                   neededOperand(e, statistics + 1, "the variance that goes with its mean")},
                  {{"epsilon", epsilon}});
}

void expandBatchNorm(Expander& e) {
    const ValueId x = operand(e, 0);
    const ValueId gamma = perChannel(e, x, 1);
    e.setOutput(0, normalise(e, x, gamma, perChannel(e, x, 0), 1));
}

/// Keeps the first of each whole group of `stride` rows, and of columns.
ValueId subsample(Expander& e, ValueId x, std::string_view attribute) {
    if (e.dims(x).size() < 3) return x;
    const Ints strides = spatialList(e, attribute, 1);
    Ints ends;
    Ints axes;
    Ints steps;
    for (std::size_t i = 0; i < strides.size(); ++i) {
        if (strides[i] == 1) continue;
        if (const Dim& size = e.dims(x)[i + 2]; size.isConstant() && size.value() < strides[i]) {
            fail(fmt::format("a {} of {} leaves nothing of a size of {}", attribute, strides[i], size.value()),
                 "use a larger input or a smaller stride");
        }
        ends.push_back(1 - strides[i]);
        axes.push_back(static_cast<std::int64_t>(i) + 2);
        steps.push_back(strides[i]);
    }
    if (axes.empty()) return x;
    return e.emit("Slice", {x, e.ints(Ints(axes.size(), 0)), e.ints(ends), e.ints(axes), e.ints(steps)});
}

/// What GxM's fused nodes share. Gamma, beta, mean and variance are the operands from `first` on.
void finishFused(Expander& e, ValueId x, std::size_t first, std::string_view relu, std::string_view stride) {
    const ValueId gamma = neededOperand(e, first, "gamma");
    ValueId y = normalise(e, x, gamma, neededOperand(e, first + 1, "beta"), first + 2);
    if (isSet(e, "eltwise")) {
        if (!e.hasInput(1)) fail("eltwise is true, but there is no second bottom", "add one, or set eltwise to false");
        requireSameShape(e.dims(y), e.dims(e.input(1)), "the result before its stride and the second bottom");
        y = e.emit("Add", {y, operand(e, 1)});
    }
    if (isSet(e, relu)) y = e.emit("Relu", {y});
    e.setOutput(0, subsample(e, y, stride));
}

void expandFusedBatchNorm(Expander& e) {
    finishFused(e, operand(e, 0), 2, "relu", "stride");
}

void expandFusedConvBn(Expander& e) {
    finishFused(e, convolve(e, neededOperand(e, 2, "its weights"), {}, "c_stride", "ipad"), 3, "relu_fwd", "bn_stride");
}

void expandScale(Expander& e) {
    const ValueId x = operand(e, 0);
    const ValueId gamma = operand(e, 1);
    const ValueId beta = operand(e, 2);
    const Dims& dims = bottomDims(e);
    const Dims& factors = e.dims(gamma);
    const std::int64_t first = factors.empty() ? 0 : axisOf(e);
    const std::int64_t last = std::min(first + std::ssize(factors), std::ssize(dims));
    requireSameShape(Dims(dims.begin() + first, dims.begin() + last), factors, "the scaled axes and the scale");
    if (beta) requireSameShape(factors, e.dims(beta), "the scale and the bias");
    if (first == 1 && last == 2 && dims[1].isConstant()) {  // In this form every backend folds it into a convolution.
        return e.setOutput(
            0, e.emit("BatchNormalization",
                      {x, gamma, beta ? beta : perChannel(e, x, 0), perChannel(e, x, 0), perChannel(e, x, 1)},
                      {{"epsilon", 0.0}}));
    }
    const auto aligned = [&](ValueId value) {
        return replaceAxes(e, value, last - first, last - first, Ints(dims.size() - static_cast<std::size_t>(last), 1));
    };
    const ValueId y = e.emit("Mul", {x, aligned(gamma)});
    e.setOutput(0, beta ? e.emit("Add", {y, aligned(beta)}) : y);
}

}  // namespace

void registerWeighted(OpRegistry& ops) {
    using enum Dialect;
    using enum OpCategory;
    define(ops, Both, "Convolution", Convolution, {2, 3}, 1, expandConvolution, {{"group", 1}});
    define(ops, Caffe, "Deconvolution", Convolution, {2, 3}, 1, expandConvolution, {{"group", 1}});
    define(ops, Caffe, "InnerProduct", MatrixProduct, {2, 3}, 1, expandInnerProduct, {{"axis", 1}});
    define(ops, Gxm, "FullyConnected", MatrixProduct, {2, 3}, 1, expandInnerProduct, {{"axis", 1}});
    define(ops, Caffe, "BatchNorm", Normalisation, {1, 3}, 1, expandBatchNorm, {{"eps", 1e-5F}});
    define(ops, Caffe, "Scale", Elementwise, {2, 3}, 1, expandScale, {{"axis", 1}});
    define(ops, Gxm, "FusedBatchNorm", Normalisation, {1, 6}, 1, expandFusedBatchNorm,
           {{"eps", kGxmEpsilon}, {"relu", true}});
    define(ops, Gxm, "FusedConvBN", Convolution, {1, 7}, 1, expandFusedConvBn,
           {{"eps", kGxmEpsilon}, {"relu_fwd", true}, {"group", 1}});
}

}  // namespace opscope::layers
