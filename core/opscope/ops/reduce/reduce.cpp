#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <opscope/base/error.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/reduce/register.h>

namespace opscope {
namespace {

enum class Reduction : std::uint8_t { Sum, Mean, Prod, Max, Min, L1, SumSquare, L2, LogSum, LogSumExp };

constexpr std::array kNames = {"ReduceSum", "ReduceMean",      "ReduceProd", "ReduceMax",    "ReduceMin",
                               "ReduceL1",  "ReduceSumSquare", "ReduceL2",   "ReduceLogSum", "ReduceLogSumExp"};

Reduction reductionOf(const OpContext& context) {
    return static_cast<Reduction>(std::find(kNames.begin(), kNames.end(), context.definition().name) - kNames.begin());
}

bool selects(Reduction reduction) {
    return reduction == Reduction::Max || reduction == Reduction::Min;
}

/// Whether integers are reduced without leaving the integers.
bool staysIntegral(Reduction reduction) {
    return reduction != Reduction::L2 && reduction != Reduction::LogSum && reduction != Reduction::LogSumExp;
}

std::vector<std::size_t> reducedAxes(const OpContext& context, const Tensor& operand, std::size_t rank) {
    const Ints axes = operand ? operand.toInts() : context.intsAttributeOr("axes", {});
    if (!axes.empty()) return checkedAxes(axes, rank);
    const Attribute* noop = context.findAttribute("noop_with_empty_axes");
    return axesFrom(noop != nullptr && noop->asInt() != 0 ? rank : 0, rank);
}

void inferWithUnknownAxes(InferContext& context, bool keep) {
    Dims dims = context.dims(0);
    if (keep) {
        for (Dim& dim : dims) dim = dim.is(1) ? dim : Dim();
    } else {
        const Dim count = product(context.dims(1));
        if (!count.isConstant()) return context.setOutput(0, Type::unranked(context.elementType(0)));
        if (count.value() > std::ssize(dims)) fail("there are more axes to reduce than the input has");
        dims = Dims(dims.size() - count.value());
    }
    context.setOutput(0, context.elementType(0), std::move(dims));
}

/// Follows sizes through a reduction of a shape, which is how exporters count elements.
void trackSizes(InferContext& context, Reduction reduction) {
    if (reduction != Reduction::Prod && reduction != Reduction::Sum && !selects(reduction)) return;
    const std::optional<Dims> sizes = context.elements(0);
    if (!sizes || sizes->empty()) return;
    Dim result = sizes->front();
    for (const Dim& size : std::span(*sizes).subspan(1)) {
        if (reduction == Reduction::Prod) result = result * size;
        if (reduction == Reduction::Sum) result = result + size;
        if (reduction == Reduction::Max) result = maxDim(result, size);
        if (reduction == Reduction::Min) result = minDim(result, size);
    }
    context.setElements(0, {result});
}

void inferReduce(InferContext& context) {
    const Reduction reduction = reductionOf(context);
    const ElementType element = context.elementType(0);
    if (element != ElementType::Bool || !selects(reduction)) context.requireNumber(0);
    const bool keep = context.intAttribute("keepdims") != 0;
    Tensor operand;
    if (context.hasInput(1)) {
        context.requireInteger(1);
        operand = context.constant(1);
        if (!operand && !(context.ranked(1) && product(context.dims(1)).is(0))) {
            return inferWithUnknownAxes(context, keep);
        }
    }
    const Dims& input = context.dims(0);
    const std::vector<std::size_t> axes = reducedAxes(context, operand, input.size());
    Dims dims;
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
        const bool reduced = std::find(axes.begin(), axes.end(), axis) != axes.end();
        if (!reduced || keep) dims.push_back(reduced ? Dim(1) : input[axis]);
    }
    context.setOutput(0, element, std::move(dims));
    if (element == ElementType::Int64 && axes.size() == input.size()) trackSizes(context, reduction);
}

std::vector<double> negated(std::span<const double> values) {
    std::vector<double> result(values.begin(), values.end());
    for (double& value : result) value = -value;
    return result;
}

double reduceReals(Reduction reduction, std::span<const double> values) {
    double result = reduction == Reduction::Prod ? 1 : 0;
    switch (reduction) {
    case Reduction::Sum:
        return sumOf(values);
    case Reduction::Mean:
        return sumOf(values) / static_cast<double>(values.size());
    case Reduction::Prod:
        for (const double value : values) result *= value;
        break;
    case Reduction::Max:
        return maximumOf(values);
    case Reduction::Min:
        return -maximumOf(negated(values));
    case Reduction::L1:
        return lpNormOf(values, 1);
    case Reduction::SumSquare:
        for (const double value : values) result += value * value;
        break;
    case Reduction::L2:
        return lpNormOf(values, 2);
    case Reduction::LogSum:
        return std::log(sumOf(values));
    case Reduction::LogSumExp:
        return logSumExpOf(values);
    }
    return result;
}

/// Sums and products wrap, and a mean rounds towards zero. There must be a value.
std::int64_t reduceIntegers(Reduction reduction, std::span<const std::int64_t> values, bool isSigned) {
    if (selects(reduction)) {
        const auto less = [&](std::int64_t a, std::int64_t b) {
            return isSigned ? a < b : static_cast<std::uint64_t>(a) < static_cast<std::uint64_t>(b);
        };
        return reduction == Reduction::Max ? *std::max_element(values.begin(), values.end(), less)
                                           : *std::min_element(values.begin(), values.end(), less);
    }
    std::uint64_t result = reduction == Reduction::Prod ? 1 : 0;
    for (const std::int64_t value : values) {
        auto term = static_cast<std::uint64_t>(value);
        if (reduction == Reduction::L1 && isSigned && value < 0) term = -term;
        if (reduction == Reduction::SumSquare) term *= term;
        result = reduction == Reduction::Prod ? result * term : result + term;
    }
    if (reduction != Reduction::Mean) return static_cast<std::int64_t>(result);
    return isSigned ? static_cast<std::int64_t>(result) / std::ssize(values)
                    : static_cast<std::int64_t>(result / values.size());
}

void computeReduce(KernelContext& context) {
    const Reduction reduction = reductionOf(context);
    const Tensor& x = context.input(0);
    const Lanes lanes(x.shape(), reducedAxes(context, context.input(1), x.rank()));
    Tensor& y = context.output(0);
    if (!isFloat(x.type()) && staysIntegral(reduction) && lanes.length() > 0) {
        Ints values(lanes.length());
        for (std::size_t lane = 0; lane < lanes.count(); ++lane) {
            lanes.read(x, lane, values);
            y.setInt(lane, reduceIntegers(reduction, values, !isUnsigned(x.type())));
        }
        return;
    }
    const bool logical = x.type() == ElementType::Bool;
    lanes.reduce(x, {}, y, [&](const Terms& terms) {
        const double result = reduceReals(reduction, terms.values);
        return logical ? std::max(result, 0.0) : result;  // The maximum of no bools is false, not -infinity.
    });
}

double productBound(const Terms& terms, double unit) {
    double magnitude = 1;
    double reach = 1;
    double growth = 1;  // What the other factors may make of a partial product that underflowed.
    for (std::size_t i = 0; i < terms.size(); ++i) {
        const double factor = std::abs(terms.values[i]);
        magnitude *= factor;
        reach *= factor + terms.bound(i);
        growth *= std::max(factor, 1.0);
    }
    return reach - magnitude + summationError(unit, reach, static_cast<double>(terms.size()), reach) +
           growth * underflowOf(unit);
}

double sumSquareBound(const Terms& terms, double unit) {
    TrackedSum sum;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        const double value = terms.values[i];
        sum.add(value * value, terms.bound(i) * (2 * std::abs(value) + terms.bound(i)));
    }
    return sum.error(unit);
}

double logSumBound(const Terms& terms, double unit) {
    const double sum = sumOf(terms.values);
    const double error = sumBound(terms, unit);
    if (!(error < std::abs(sum))) return std::numeric_limits<double>::infinity();
    return -std::log1p(-error / std::abs(sum)) + 8 * unit * std::abs(std::log(std::abs(sum)));
}

double reductionBound(Reduction reduction, const Terms& terms, double unit) {
    switch (reduction) {
    case Reduction::Sum:
        return sumBound(terms, unit);
    case Reduction::Mean:
        return sumBound(terms, unit) / static_cast<double>(terms.size());
    case Reduction::Prod:
        return productBound(terms, unit);
    case Reduction::Max:
        return maximumBound(terms);
    case Reduction::Min:
        return maximumBound({negated(terms.values), terms.bounds});
    case Reduction::L1:
        return lpNormBound(terms, 1, unit);
    case Reduction::SumSquare:
        return sumSquareBound(terms, unit);
    case Reduction::L2:
        return lpNormBound(terms, 2, unit);
    case Reduction::LogSum:
        return logSumBound(terms, unit);
    case Reduction::LogSumExp:
        break;
    }
    return logSumExpBound(terms, unit);
}

void boundReduce(BoundContext& context) {
    if (!context.exact({1})) return context.setUnbounded();
    const Reduction reduction = reductionOf(context);
    const Tensor& x = context.input(0);
    const bool real = isFloat(x.type());
    if (x.size() == 0 && reduction == Reduction::Mean)
        return context.setUnbounded();  // The specification leaves it undefined.
    if (x.size() == 0 || (!real && staysIntegral(reduction) && context.exact())) return;
    Tensor bound(ElementType::Float64, context.output(0).shape());
    const Lanes lanes(x.shape(), reducedAxes(context, context.input(1), x.rank()));
    lanes.reduce(x, context.inputBound(0), bound, [&](const Terms& terms) {
        const double error = reductionBound(reduction, terms, context.unit());
        return real ? error : std::ceil(error);
    });
    if (selects(reduction)) return context.setUnroundedBound(0, std::move(bound));
    context.setBound(0, std::move(bound));
}

}  // namespace

void registerReductions(OpRegistry& registry) {
    for (const std::string_view name : kNames) {
        OpDef op{.name = std::string(name),
                 .category = OpCategory::Reduction,
                 .defaults = {{"keepdims", 1}},
                 .infer = inferReduce,
                 .kernel = computeReduce,
                 .bound = boundReduce};
        registry.add(op);
        op.since = name == "ReduceSum" ? 13 : 18;  // The axes became an operand.
        op.inputs = {1, 2};
        op.defaults.set("noop_with_empty_axes", 0);
        registry.add(std::move(op));
    }
}

}  // namespace opscope
