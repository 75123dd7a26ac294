// Pooling, and the reductions that are pooling with one window.
#include <algorithm>
#include <cmath>
#include <limits>

#include "rules.h"

namespace opscope::onednn {
namespace {

/// oneDNN sums a window in one float32, whose error passes a part in 100,000 on windows much longer than this.
constexpr std::int64_t kLongestAverage = 1 << 14;

/// The maximum over one window, with NaN and -Inf kept. `corner` is the window's number, in row-major order.
float exactMaximum(const float* image, const View& x, const View& y, const Window& window, std::int64_t corner) {
    float best = -std::numeric_limits<float>::infinity();
    for (std::int64_t tap = elementCount(window.kernel); tap-- > 0;) {
        std::int64_t offset = 0;
        bool inside = true;
        std::int64_t position = corner;
        std::int64_t rest = tap;
        for (std::size_t axis = window.kernel.size(); axis-- > 0;) {
            const std::int64_t at = position % y.dims[axis + 2] * window.strides[axis] - window.before[axis] +
                                    rest % window.kernel[axis] * window.dilations[axis];
            inside = inside && at >= 0 && at < x.dims[axis + 2];
            offset += at * x.strides[axis + 2];
            position /= y.dims[axis + 2];
            rest /= window.kernel[axis];
        }
        if (inside && (image[offset] > best || std::isnan(image[offset]))) best = image[offset];
    }
    return best;
}

/// Both views are channels-last.
Operation poolOperation(Algorithm algorithm, const View& x, const View& y, const Window& window) {
    Operation fast = primitiveOperation(describePooling(algorithm, layoutOf(x), layoutOf(y), window),
                                        {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
    if (algorithm != Algorithm::pooling_max) return fast;
    const auto exact = [=](Frame& frame) {
        const std::int64_t channels = y.dims[1];
        const std::int64_t windows = product(y.dims, 2, y.rank());
        const std::int64_t count = y.count();
#pragma omp parallel for if (count > kParallelGrain)
        for (std::int64_t i = 0; i < count; ++i) {
            const float* image = frame.at(x) + i / (channels * windows) * x.strides[0] + i % channels;
            frame.at(y)[i] = exactMaximum(image, x, y, window, i / channels % windows);
        }
    };
    return guardedOperation(fast, {{.run = exact}});
}

bool acceptsPool(const Node& node) {
    const auto window = windowOf(node);
    if (!window || (node.op() == "AveragePool" && elementCount(window->kernel) > kLongestAverage)) return false;
    const Dims image = dimsOf(node.input(0));
    const Dims positions = dimsOf(node.output());
    for (std::size_t axis = 0; axis < window->kernel.size(); ++axis) {
        // oneDNN refuses taps further apart than the image is long, and a window that holds only padding.
        if (window->dilations[axis] > image[axis + 2]) return false;
        for (std::int64_t position = 0; position < positions[axis + 2]; ++position) {
            if (tapsWithin(*window, axis, position, 0, image[axis + 2]) == 0) return false;
        }
    }
    return true;
}

/// For each window, its share of real elements among those and the declared padding.
View paddingFactors(Lowering& lowering, const View& x, const View& y, const Window& window) {
    std::vector<double> factors{1};
    for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
        const std::int64_t size = x.dims[axis + 2];
        std::vector<double> longer;
        for (const double factor : factors) {
            for (std::int64_t position = 0; position < y.dims[axis + 2]; ++position) {
                const auto real = tapsWithin(window, axis, position, 0, size);
                const auto padded =
                    tapsWithin(window, axis, position, -window.before[axis], size + window.declaredAfter[axis]);
                longer.push_back(factor * static_cast<double>(real) / static_cast<double>(padded));
            }
        }
        factors = std::move(longer);
    }
    return lowering.keep(std::vector<float>(factors.begin(), factors.end()), Dims(y.dims.begin() + 2, y.dims.end()));
}

void lowerPool(Lowering& lowering, const Node& node) {
    const Window window = *windowOf(node);
    const Order order = channelsLast(node.output().rank());
    const View x = lowering.operand(node.input(0), order);
    const View y = lowering.temporary(dimsOf(node.output()), order);
    if (node.op() == "MaxPool") {
        return lowering.emit("max_pool", {&node}, {poolOperation(Algorithm::pooling_max, x, y, window)}, y);
    }

    // What ceil_mode adds beyond the declared padding never counts, and oneDNN knows only one kind of padding.
    const bool countsPadding = node.attribute("count_include_pad").intOr(0) != 0;
    const bool overhangs =
        !std::equal(window.after.begin(), window.after.end(), window.declaredAfter.begin(), std::less_equal<>());
    const Algorithm algorithm =
        countsPadding && !overhangs ? Algorithm::pooling_avg_include_padding : Algorithm::pooling_avg_exclude_padding;
    std::vector<Operation> operations{poolOperation(algorithm, x, y, window)};
    if (countsPadding && overhangs) {
        operations.push_back(loopOperation(y, y, paddingFactors(lowering, x, y, window), rowOf(std::multiplies<>())));
    }
    lowering.emit("average_pool", {&node}, std::move(operations), y);
}

bool takesMaximum(const Node& node) {
    return node.op() == "GlobalMaxPool" || node.op() == "ReduceMax";
}

bool acceptsReduction(const Node& node) {
    const std::int64_t length = elementCount(node.input(0).shape()) / elementCount(node.output().shape());
    return reducedAxes(node) && (takesMaximum(node) || length <= kLongestAverage);
}

void lowerReduction(Lowering& lowering, const Node& node) {
    const std::vector<bool> reduced = *reducedAxes(node);
    const Dims dims = dimsOf(node.input(0));

    // The reduced axes are gathered where the outermost lies, which moves nothing if they are adjacent in memory.
    Order order = orderOf(lowering.operand(node.input(0)));
    const auto shrinks = [&](std::size_t axis) { return reduced[axis] && dims[axis] > 1; };
    const auto first = std::find_if(order.begin(), order.end(), shrinks);
    const auto last = std::stable_partition(first, order.end(), shrinks);
    const View x = lowering.operand(node.input(0), order);
    const auto start = static_cast<std::size_t>(first - order.begin());
    const auto end = static_cast<std::size_t>(last - order.begin());
    const Dims physical = permuted(x, order).dims;
    const std::int64_t outer = product(physical, 0, start);
    const std::int64_t length = product(physical, start, end);
    const std::int64_t inner = product(physical, end, physical.size());

    Dims kept = dims;
    for (auto axis = first; axis != last; ++axis) kept[*axis] = 1;
    const View y = lowering.temporary(kept, order);

    // A tall window, because oneDNN unrolls the width.
    const Operation pool = poolOperation(
        takesMaximum(node) ? Algorithm::pooling_max : Algorithm::pooling_avg_exclude_padding,
        denseView(x.buffer, {outer, inner, length, 1}, channelsLast(4)),
        denseView(y.buffer, {outer, inner, 1, 1}, channelsLast(4)), {{length, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}});
    lowering.emit(takesMaximum(node) ? "max_pool" : "average_pool", {&node}, {pool},
                  *reshaped(y, dimsOf(node.output())));
}

}  // namespace

void addPoolingRules(Rules& rules) {
    rules["MaxPool"] = rules["AveragePool"] = {lowerPool, acceptsPool};
    for (const char* op : {"GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax"}) {
        rules[op] = {lowerReduction, acceptsReduction, 1};
    }
}

}  // namespace opscope::onednn
