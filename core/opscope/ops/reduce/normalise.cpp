#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/register.h>
#include <opscope/ops/reduce/spread.h>
#include <opscope/ops/reduce/standardise.h>

namespace opscope {
namespace {

constexpr int kTrainingModeSince = 14;
constexpr int kPerChannelGroupScaleSince = 21;

/// A node's operands, as its kernel and its bound both read them.
struct Call {
    explicit Call(const KernelContext& context) : node(context) {
        for (std::size_t i = 0; i < context.inputCount(); ++i) values.push_back(context.input(i));
        bounds.resize(values.size());
    }
    explicit Call(const BoundContext& context) : node(context), unit(context.unit()) {
        for (std::size_t i = 0; i < context.inputCount(); ++i) {
            values.push_back(context.input(i));
            bounds.push_back(context.inputBound(i));
        }
        // The moments are taken in the stash type, even where the operands are wider.
        if (node.hasAttribute("stash_type"))
            unit = std::max(unit, unitRoundoff(node.elementTypeAttribute("stash_type")));
    }

    const Shape& shape() const { return values[0].shape(); }
    std::size_t sizeFrom(std::size_t axis) const {
        return elementCount(std::span(shape()).subspan(std::min(axis, shape().size())));
    }
    std::vector<Estimate> estimates(std::size_t position) const {
        return estimatesOf(values[position], bounds[position]);
    }

    /// With operands 1 and 2 as the scale and bias, each entry serving `repeat` elements.
    Standardisation standardisation(std::size_t outer, std::size_t groups, std::size_t inner,
                                    std::size_t repeat) const {
        return {.x = values[0],
                .xBound = bounds[0],
                .outer = outer,
                .groups = groups,
                .inner = inner,
                .epsilon = node.floatAttribute("epsilon"),
                .unit = unit,
                .scale = {estimates(1), repeat},
                .bias = {node.hasInput(2) ? estimates(2) : std::vector<Estimate>(1), repeat}};
    }

    const OpContext& node;
    std::vector<Tensor> values;
    std::vector<Tensor> bounds;
    double unit = 0;
};

/// How to make the first result, and the elements of the others.
struct Plan {
    Standardisation y;
    std::vector<std::vector<Estimate>> statistics;
};

void requireFloats(const InferContext& context) {
    for (std::size_t i = 0; i < context.inputCount(); ++i) {
        if (context.hasInput(i)) context.requireFloat(i);
    }
    if (context.hasAttribute("stash_type") && !isFloat(context.elementTypeAttribute("stash_type"))) {
        fail("stash_type is not a float type", "use 1, for float32");
    }
}

/// Checks that every operand after the first has the `expected` sizes, and returns the best known of them.
Dims unifyParameters(InferContext& context, Dims expected, std::string_view what) {
    for (std::size_t i = 1; i < context.inputCount(); ++i) {
        if (!context.ranked(i)) continue;
        context.requireRank(i, expected.size(), expected.size());
        for (std::size_t axis = 0; axis < expected.size(); ++axis) {
            expected[axis] = context.unify(expected[axis], context.dims(i)[axis], what);
        }
    }
    return expected;
}

// BatchNormalization

bool wantsStatistics(const OpContext& context) {
    for (std::size_t i = 1; i < context.outputCount(); ++i) {
        if (context.wantsOutput(i)) return true;
    }
    return false;
}

bool trains(const OpContext& context) {
    return context.version() < kTrainingModeSince ? wantsStatistics(context)
                                                  : context.intAttribute("training_mode") != 0;
}

/// Before version 9, `spatial` = 0 asks for moments at each position of each channel.
bool perPosition(const OpContext& context) {
    return context.version() < 9 && context.hasAttribute("spatial") && context.intAttribute("spatial") == 0;
}

void inferBatchNorm(InferContext& context) {
    requireFloats(context);
    if (wantsStatistics(context) && !trains(context)) {
        fail("the running mean and variance are results only in training mode", "set training_mode to 1, or drop them");
    }
    const ElementType statistic = context.commonElementType({3, 4});
    for (std::size_t i = 1; i < context.outputCount(); ++i) context.setOutput(i, Type::unranked(statistic));
    context.requireRank(0, 1, limits::kRank);
    const Dims& dims = context.dims(0);
    Dims channels{1};
    if (dims.size() > 1) channels.assign(dims.begin() + 1, perPosition(context) ? dims.end() : dims.begin() + 2);
    channels = unifyParameters(context, std::move(channels), "channel counts");
    context.setOutput(0, context.type(0));
    for (std::size_t i = 1; i < context.outputCount(); ++i) context.setOutput(i, statistic, channels);
}

Estimate movingAverage(const Estimate& old, const Estimate& current, double momentum, double unit) {
    const double kept = old.value * momentum;
    const double added = current.value * (1 - momentum);
    return {kept + added, old.bound * std::abs(momentum) + current.bound * std::abs(1 - momentum) +
                              4 * unit * (std::abs(kept) + std::abs(added))};
}

Plan planBatchNorm(const Call& call) {
    const std::size_t channels = call.values[1].size();
    const std::size_t inner = perPosition(call.node) ? 1 : call.sizeFrom(2);
    Plan plan{call.standardisation(call.shape()[0], channels, inner, inner)};
    const std::vector<Estimate> mean = call.estimates(3);
    const std::vector<Estimate> variance = call.estimates(4);
    if (!trains(call.node)) {
        for (std::size_t c = 0; c < channels; ++c) plan.y.moments.push_back({mean[c], variance[c]});
        return plan;
    }
    plan.y.measure(true);
    plan.statistics.resize(4);
    const double momentum = call.node.floatAttribute("momentum");
    for (std::size_t c = 0; c < channels; ++c) {
        const Moments& batch = plan.y.moments[c];
        plan.statistics[0].push_back(movingAverage(mean[c], batch.mean, momentum, call.unit));
        plan.statistics[1].push_back(movingAverage(variance[c], batch.variance, momentum, call.unit));
        plan.statistics[2].push_back(batch.mean);
        // The old saved_var is loosely defined, and some runtimes put the inverse deviation there.
        plan.statistics[3].push_back({batch.variance.value, std::numeric_limits<double>::infinity()});
    }
    return plan;
}

// InstanceNormalization and GroupNormalization

void inferInstanceNorm(InferContext& context) {
    requireFloats(context);
    context.commonElementType(Operands::all());
    context.requireRank(0, 2, limits::kRank);
    unifyParameters(context, {context.dims(0)[1]}, "channel counts");
    context.setOutput(0, context.type(0));
}

Plan planInstanceNorm(const Call& call) {
    Plan plan{call.standardisation(1, call.shape()[0] * call.shape()[1], call.sizeFrom(2), call.sizeFrom(2))};
    plan.y.measure(true);
    return plan;
}

void inferGroupNorm(InferContext& context) {
    requireFloats(context);
    context.commonElementType(Operands::all());
    context.requireRank(0, 2, limits::kRank);
    const std::int64_t groups = context.intAttribute("num_groups");
    const Dim& channels = context.dims(0)[1];
    if (groups < 1 || (channels.isConstant() && channels.value() % groups != 0)) {
        fail(fmt::format("{} channels do not split into {} groups", toString(channels), groups),
             "set num_groups to a divisor of the channel count");
    }
    const bool perGroup = context.version() < kPerChannelGroupScaleSince;
    unifyParameters(context, {perGroup ? Dim(groups) : channels}, perGroup ? "group counts" : "channel counts");
    context.setOutput(0, context.type(0));
}

Plan planGroupNorm(const Call& call) {
    const std::int64_t groups = call.node.intAttribute("num_groups");
    const std::size_t inner = call.sizeFrom(1) / groups;
    const bool perGroup = call.node.version() < kPerChannelGroupScaleSince;
    Plan plan{
        call.standardisation(1, inner == 0 ? 0 : call.shape()[0] * groups, inner, perGroup ? inner : call.sizeFrom(2))};
    plan.y.measure(true);
    return plan;
}

// LayerNormalization and RMSNormalization

/// Checks the operands, and returns the shape of the moments.
Dims inferTrailingAxes(InferContext& context) {
    Dims dims = context.dims(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), dims.size());
    requireSpreadsOver(context, 1, dims, "the scale");
    requireSpreadsOver(context, 2, dims, "the bias");
    std::fill(dims.begin() + static_cast<std::ptrdiff_t>(axis), dims.end(), Dim(1));
    return dims;
}

void inferLayerNorm(InferContext& context) {
    requireFloats(context);
    context.commonElementType(Operands::all());
    const ElementType stash = context.elementTypeAttribute("stash_type");
    for (const std::size_t i : {1U, 2U}) context.setOutput(i, Type::unranked(stash));
    const Dims moments = inferTrailingAxes(context);
    context.setOutput(0, context.type(0));
    for (const std::size_t i : {1U, 2U}) context.setOutput(i, stash, moments);
}

void inferRmsNorm(InferContext& context) {
    requireFloats(context);
    context.setOutput(0, Type::unranked(context.elementType(1)));
    inferTrailingAxes(context);
    context.setOutput(0, context.elementType(1), context.dims(0));
}

/// Repeats the entries along the axes where they broadcast, from the first on which they differ.
void spread(Coefficients& coefficients, std::span<const std::int64_t> from, std::span<const std::int64_t> over) {
    while (!from.empty() && from.front() == 1) from = from.subspan(1);
    std::vector<Estimate> entries;
    for (const std::size_t i : spreadPositions(from, over.last(from.size())))
        entries.push_back(coefficients.entries[i]);
    coefficients.entries = std::move(entries);
}

Standardisation overTrailingAxes(const Call& call, bool centred) {
    const std::size_t axis = checkedAxis(call.node.intAttribute("axis"), call.shape().size());
    Standardisation y =
        call.standardisation(1, elementCount(std::span(call.shape()).first(axis)), call.sizeFrom(axis), 1);
    spread(y.scale, call.values[1].shape(), call.shape());
    if (call.node.hasInput(2)) spread(y.bias, call.values[2].shape(), call.shape());
    y.measure(centred);
    return y;
}

Plan planLayerNorm(const Call& call) {
    Plan plan{overTrailingAxes(call, true)};
    plan.statistics.resize(2);
    for (const Moments& moments : plan.y.moments) {
        plan.statistics[0].push_back(moments.mean);
        plan.statistics[1].push_back(inverseDeviation(moments.variance, plan.y.epsilon, call.unit));
    }
    return plan;
}

Plan planRmsNorm(const Call& call) {
    return {overTrailingAxes(call, false)};
}

// What they share

template <Plan (*makePlan)(const Call&)>
void compute(KernelContext& context) {
    const Plan plan = makePlan(Call(context));
    if (context.wantsOutput(0)) plan.y.writeValues(context.output(0));
    for (std::size_t result = 1; result < context.outputCount(); ++result) {
        if (!context.wantsOutput(result)) continue;
        Tensor& out = context.output(result);
        for (std::size_t i = 0; i < out.size(); ++i) out.set(i, plan.statistics[result - 1][i].value);
    }
}

template <Plan (*makePlan)(const Call&)>
void bound(BoundContext& context) {
    const Plan plan = makePlan(Call(context));
    if (context.output(0)) context.setBound(0, plan.y.bounds());
    for (std::size_t result = 1; result < context.outputCount(); ++result) {
        if (!context.wantsOutput(result)) continue;
        Tensor out(ElementType::Float64, context.output(result).shape());
        for (std::size_t i = 0; i < out.size(); ++i) out.set(i, plan.statistics[result - 1][i].bound);
        context.setBound(result, std::move(out));
    }
}

/// Given moments fold into a multiply and an add. Taking them costs four more operations an element, and centring one.
double normalisationFlops(const CostContext& context) {
    const std::string& name = context.definition().name;
    const bool folded = name == "BatchNormalization" && !trains(context);
    const double perElement = name == "RMSNormalization" ? 4 : 7;
    return (folded ? 2 : perElement) * static_cast<double>(elementCount(context.inputShape(0)));
}

template <Plan (*makePlan)(const Call&)>
void add(OpRegistry& registry, OpDef op) {
    op.category = OpCategory::Normalisation;
    op.defaults.set("epsilon", 1e-5F);
    op.kernel = compute<makePlan>;
    op.bound = bound<makePlan>;
    op.flops = normalisationFlops;
    registry.add(std::move(op));
}

}  // namespace

void registerNormalisations(OpRegistry& registry) {
    add<planBatchNorm>(registry, {.name = "BatchNormalization",
                                  .inputs = 5,
                                  .outputs = {1, 5},
                                  .defaults = {{"momentum", 0.9F}},
                                  .infer = inferBatchNorm});
    add<planBatchNorm>(registry, {.name = "BatchNormalization",
                                  .since = kTrainingModeSince,
                                  .inputs = 5,
                                  .outputs = {1, 3},
                                  .defaults = {{"momentum", 0.9F}, {"training_mode", 0}},
                                  .infer = inferBatchNorm});
    add<planInstanceNorm>(registry, {.name = "InstanceNormalization", .inputs = 3, .infer = inferInstanceNorm});
    add<planGroupNorm>(registry, {.name = "GroupNormalization", .since = 18, .inputs = 3, .infer = inferGroupNorm});
    add<planGroupNorm>(registry, {.name = "GroupNormalization",
                                  .since = kPerChannelGroupScaleSince,
                                  .inputs = 3,
                                  .defaults = {{"stash_type", 1}},
                                  .infer = inferGroupNorm});
    // ONNX Runtime's optimiser writes this op into models of every opset, though the standard has it only from 17.
    add<planLayerNorm>(registry, {.name = "LayerNormalization",
                                  .inputs = {2, 3},
                                  .outputs = {1, 3},
                                  .defaults = {{"axis", -1}, {"stash_type", 1}},
                                  .infer = inferLayerNorm});
    add<planRmsNorm>(registry, {.name = "RMSNormalization",
                                .since = 23,
                                .inputs = 2,
                                .defaults = {{"axis", -1}, {"stash_type", 1}},
                                .infer = inferRmsNorm});
}

}  // namespace opscope
