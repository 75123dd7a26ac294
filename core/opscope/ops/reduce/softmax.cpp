#include <algorithm>
#include <cmath>

#include <opscope/ops/bound_context.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/reduce/register.h>

namespace opscope {
namespace {

// Before this version the input is read as a matrix, and every axis from `axis` on is normalised together.
constexpr int kSingleAxisSince = 13;

Lanes lanesOf(const OpContext& context, const Tensor& x) {
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), x.rank());
    return {x.shape(), axesFrom(axis, context.version() < kSingleAxisSince ? x.rank() : axis + 1)};
}

void inferSoftmax(InferContext& context) {
    context.requireFloat(0);
    checkedAxis(context.intAttribute("axis"), context.rank(0));
    context.setOutput(0, context.type(0));
}

void softmax(const Terms& x, std::span<double> y) {
    // Shifting by the maximum leaves the result unchanged and keeps exp() finite.
    const double peak = maximumOf(x.values);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = std::exp(x.values[i] - peak);
    const double sum = sumOf(y);
    for (double& value : y) value /= sum;
}

void logSoftmax(const Terms& x, std::span<double> y) {
    const double peak = maximumOf(x.values);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = x.values[i] - peak;
    const double logSum = logSumExpOf(y);
    for (double& value : y) value -= logSum;
}

void hardmax(const Terms& x, std::span<double> y) {
    std::fill(y.begin(), y.end(), 0);
    y[positionOfMaximum(x.values)] = 1;
}

/// An element is largest when its own exponential is at its highest and all others at their lowest, and the reverse.
/// Each term thus counts by its weight in the row, so that a masked one counts for nothing.
void softmaxBound(const Terms& x, double unit, std::span<double> bound) {
    const double peak = maximumOf(x.values);
    std::vector<double> terms(x.size());
    std::vector<Interval> ranges(x.size());
    TrackedSum sum;
    Interval total;
    for (std::size_t i = 0; i < x.size(); ++i) {
        terms[i] = std::exp(x.values[i] - peak);
        ranges[i] = exponentialRange(x, i, peak, unit);
        sum.add(terms[i]);
        total.low += ranges[i].low;
        total.high += ranges[i].high;
    }
    const double relative = sum.error(unit) / sum.value();
    const double flushed = 4 * underflowOf(unit);
    for (std::size_t i = 0; i < x.size(); ++i) {
        const auto [low, high] = ranges[i];
        const double y = terms[i] / sum.value();
        const double most = high / (high + (total.low - low));
        const double least = low / (low + (total.high - high));
        bound[i] = std::max(most - y, y - least) + relative * most + flushed;
    }
}

void logSoftmaxBound(const Terms& x, double unit, std::span<double> bound) {
    const double peak = maximumOf(x.values);
    const double shared = logSumExpBound(x, unit);
    for (std::size_t i = 0; i < x.size(); ++i) {
        bound[i] = shared + x.bound(i) + (std::isinf(x.values[i]) ? 0 : 4 * unit * (peak - x.values[i]));
    }
}

void hardmaxBound(const Terms& x, double /*unit*/, std::span<double> bound) {
    const std::size_t best = positionOfMaximum(x.values);
    std::fill(bound.begin(), bound.end(), 0);
    for (std::size_t i = 0; i < x.size(); ++i) {
        if (i != best && mayBeMaximum(x, i, best)) bound[i] = bound[best] = 1;
    }
}

template <void (*transform)(const Terms&, std::span<double>)>
void computeLanes(KernelContext& context) {
    const Tensor& x = context.input(0);
    lanesOf(context, x).map(x, {}, context.output(0), [](const Terms& in, std::span<double> out) {
        transform(in, out);
    });
}

template <void (*laneBound)(const Terms&, double, std::span<double>), bool rounded = true>
void boundLanes(BoundContext& context) {
    const Tensor& x = context.input(0);
    Tensor bound = Tensor::uninitialised(ElementType::Float64, x.shape());
    lanesOf(context, x).map(x, context.inputBound(0), bound, [&](const Terms& in, std::span<double> out) {
        laneBound(in, context.unit(), out);
    });
    if (rounded) return context.setBound(0, std::move(bound));
    context.setUnroundedBound(0, std::move(bound));
}

/// A maximum, a subtraction, an exponential, a sum and a division for each element.
double softmaxFlops(const CostContext& context) {
    return 5 * static_cast<double>(elementCount(context.inputShape(0)));
}

void addBothMeanings(OpRegistry& registry, OpDef op) {
    op.category = OpCategory::Activation;
    op.infer = inferSoftmax;
    op.defaults = {{"axis", 1}};
    registry.add(op);
    op.since = kSingleAxisSince;
    op.defaults = {{"axis", -1}};
    registry.add(std::move(op));
}

}  // namespace

void registerSoftmaxes(OpRegistry& registry) {
    addBothMeanings(
        registry,
        {.name = "Softmax", .kernel = computeLanes<softmax>, .bound = boundLanes<softmaxBound>, .flops = softmaxFlops});
    addBothMeanings(registry, {.name = "LogSoftmax",
                               .kernel = computeLanes<logSoftmax>,
                               .bound = boundLanes<logSoftmaxBound>,
                               .flops = softmaxFlops});
    addBothMeanings(registry,
                    {.name = "Hardmax", .kernel = computeLanes<hardmax>, .bound = boundLanes<hardmaxBound, false>});
}

}  // namespace opscope
