// Pooling and LRN: the layers that slide a window with no weights.
#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/layers/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::layers {
namespace {

bool roundsUp(const Expander& e) {
    const std::string& mode = e.stringAttribute("round_mode");
    if (mode != "CEIL" && mode != "FLOOR") fail(fmt::format("round_mode is {}", quote(mode)), "use CEIL or FLOOR");
    return mode == "CEIL";
}

/// Rounding up with no padding and a stride longer than the kernel, the last window may start past the input. ONNX
/// drops it, but here it stays, with the maximum or the mean of nothing.
ValueId appendEmptyWindows(Expander& e, ValueId y, const Ints& kernel, const Ints& strides, bool maximum) {
    const Dims& dims = bottomDims(e);
    for (std::size_t i = 0; i < kernel.size(); ++i) {
        if (strides[i] <= kernel[i]) continue;
        const std::int64_t size = steps::fixedSize(dims[i + 2]);
        const std::int64_t start = (size - kernel[i] + strides[i] - 1) / strides[i] * strides[i];
        if (start < size) continue;
        const bool dividesByZero = !isGxm(e) && start == size;
        const double mean = dividesByZero ? std::numeric_limits<double>::quiet_NaN() : 0;
        Ints pads(2 * dims.size(), 0);
        pads[dims.size() + i + 2] = 1;
        const ElementType type = e.elementType(y);
        y = e.emit("Pad", {y, e.ints(pads), e.scalar(type, maximum ? lowestValue(type) : mean)});
    }
    return y;
}

ValueId pool(Expander& e, ValueId x, bool maximum) {
    bottomDims(e, 3);
    const bool hasKernel = e.hasAttribute("kernel_size");
    // GxM ignores global_pooling, and goes by the kernel.
    if (isSet(e, "global_pooling") && !(isGxm(e) && hasKernel))
        return e.emit(maximum ? "GlobalMaxPool" : "GlobalAveragePool", {x});
    if (!hasKernel) fail("the pooling has no kernel", "set kernel_size, or kernel_h and kernel_w");
    const Ints kernel = spatialList(e, "kernel_size", 1);
    const Ints strides = spatialList(e, "stride", 1);
    const Ints pads = spatialList(e, "pad", 0);
    // ONNX's ceil_mode leaves the overhang out of a mean's divisor, as Caffe does. To GxM it is more padding.
    const bool up = roundsUp(e);
    const bool padsOverhang = up && !maximum && isGxm(e);
    Ints ends = pads;
    for (std::size_t i = 0; i < pads.size(); ++i) {
        if (pads[i] >= kernel[i]) {
            fail(fmt::format("pad is {}, but the kernel is only {}", toString(pads), toString(kernel)),
                 "make the padding smaller than the kernel");
        }
        if (padsOverhang) ends[i] = std::min(pads[i] + strides[i], kernel[i]) - 1;
    }
    Attributes window{{"kernel_shape", kernel},
                      {"strides", strides},
                      {"pads", steps::joined(pads, ends)},
                      {"ceil_mode", up && !padsOverhang ? 1 : 0}};
    if (!maximum) window.set("count_include_pad", 1);
    const ValueId y = e.emit(maximum ? "MaxPool" : "AveragePool", {x}, std::move(window));
    return up && pads == Ints(pads.size(), 0) ? appendEmptyWindows(e, y, kernel, strides, maximum) : y;
}

void expandPooling(Expander& e) {
    const std::string& method = e.stringAttribute("pool");
    if (method == "MAX" || method == "AVE") return e.setOutput(0, pool(e, operand(e, 0), method == "MAX"));
    if (method != "STOCHASTIC") fail(fmt::format("pool is {}", quote(method)), "use MAX, AVE or STOCHASTIC");
    // Training draws each element with a chance in proportion to it. This is the expected value, as used in testing.
    const ValueId x = steps::widened(e, operand(e, 0));
    const ValueId least = e.scalar(e.elementType(x), smallestNormal(ElementType::Float32));
    const ValueId total = e.emit("Add", {pool(e, x, false), least});
    e.setOutput(0, steps::castTo(e, e.emit("Div", {pool(e, e.emit("Mul", {x, x}), false), total}), resultType(e)));
}

void expandLocalResponse(Expander& e) {
    const std::int64_t size = e.intAttribute("local_size");
    if (size < 1 || size % 2 == 0) fail(fmt::format("local_size is {}", size), "use a positive odd number");
    const std::string& region = e.stringAttribute("norm_region");
    const double alpha = e.floatAttribute("alpha");
    const double beta = e.floatAttribute("beta");
    if (region == "ACROSS_CHANNELS") {
        return e.setOutput(0,
                           e.emit("LRN", {operand(e, 0)},
                                  {{"size", size}, {"alpha", alpha}, {"beta", beta}, {"bias", e.floatAttribute("k")}}));
    }
    if (region != "WITHIN_CHANNEL")
        fail(fmt::format("norm_region is {}", quote(region)), "use ACROSS_CHANNELS or WITHIN_CHANNEL");
    const std::size_t axes = bottomDims(e, 3).size() - 2;
    const ValueId x = steps::widened(e, operand(e, 0));
    const auto number = [&](double value) { return e.scalar(e.elementType(x), value); };
    const ValueId means =
        e.emit("AveragePool", {e.emit("Mul", {x, x})},
               {{"kernel_shape", Ints(axes, size)}, {"pads", Ints(2 * axes, size / 2)}, {"count_include_pad", 1}});
    const ValueId base = e.emit("Add", {e.emit("Mul", {means, number(alpha)}), number(1)});
    e.setOutput(0, steps::castTo(e, e.emit("Div", {x, e.emit("Pow", {base, number(beta)})}), resultType(e)));
}

}  // namespace

void registerPooling(OpRegistry& ops) {
    using enum Dialect;
    define(ops, Caffe, "Pooling", OpCategory::Pooling, 1, 1, expandPooling, {{"pool", "MAX"}, {"round_mode", "CEIL"}});
    define(ops, Gxm, "Pooling", OpCategory::Pooling, 1, 1, expandPooling, {{"pool", "MAX"}, {"round_mode", "FLOOR"}});
    define(ops, Both, "LRN", OpCategory::Normalisation, 1, 1, expandLocalResponse,
           {{"local_size", 5}, {"alpha", 1.0F}, {"beta", 0.75F}, {"k", 1.0F}, {"norm_region", "ACROSS_CHANNELS"}});
}

}  // namespace opscope::layers
