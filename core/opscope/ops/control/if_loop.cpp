#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ops/control/body.h>
#include <opscope/ops/control/groups.h>
#include <opscope/ops/control/parts.h>
#include <opscope/ops/control/trips.h>

namespace opscope::control {
namespace {

void requireSingle(const Type& type, ElementType element, std::string_view what) {
    if (!contradicts(type, Type::unranked(element)) && !(type.dims && provablyDifferent(product(*type.dims), 1)))
        return;
    fail(fmt::format("{} must be a single {}, but is {}", what, toString(element), toString(type)),
         "reduce it to one element of that type");
}

bool isTrue(const Fact& condition) {
    const LazyTensor& known = condition.constant;
    return known && !known.whyUnavailable() && known.load().getInt(0) != 0;
}

BlockId branch(const OpContext& context, bool condition) {
    return context.attribute(condition ? "then_branch" : "else_branch").asBlock();
}

std::vector<Fact> inferBranch(InferContext& context, bool condition) {
    std::vector<Fact> results = context.inferBlock(branch(context, condition), {});
    if (results.size() < context.outputCount()) {
        fail(fmt::format("the {} branch gives {}, but the node has {}", condition ? "then" : "else",
                         countOf(results.size(), "output"), countOf(context.outputCount(), "result")),
             "give each branch one output for each result");
    }
    results.resize(context.outputCount());
    return results;
}

void inferIf(InferContext& context) {
    if (!context.hasInput(0)) fail("the condition is omitted, and If needs it");
    requireSingle(context.type(0), ElementType::Bool, "the condition");
    // Exporters guard with an If what is valid only for some shapes, so a branch that is not taken is left alone.
    if (const Tensor condition = context.constant(0)) {
        context.results() = inferBranch(context, condition.getInt(0) != 0);
        return;
    }
    const std::vector<Fact> yes = inferBranch(context, true);
    const std::vector<Fact> no = inferBranch(context, false);
    for (std::size_t k = 0; k < yes.size(); ++k) {
        const Type& a = yes[k].type;
        const Type& b = no[k].type;
        if (contradicts(Type::unranked(a.element), Type::unranked(b.element))) {
            fail(fmt::format("result {} is {} in the then branch, but {} in the else branch", k, toString(a),
                             toString(b)),
                 "convert one with Cast");
        }
        context.setOutput(k, generalise(a, b));
    }
}

void runIf(KernelContext& context) {
    std::vector<Datum> results = context.callBlock(branch(context, context.input(0).getInt(0) != 0), {}, 0);
    for (std::size_t k = 0; k < results.size(); ++k) context.setOutput(k, std::move(results[k]));
    doubtResults(context, static_cast<bool>(context.datum(0).bound));
}

// A Loop's operands and its body's inputs are a count, a condition, and the carried values. The body's outputs are
// a condition, the carried values, and the scan outputs.
constexpr std::size_t kCount = 0;
constexpr std::size_t kCondition = 1;
constexpr std::size_t kFirstCarried = 2;

std::size_t carriedCount(const OpContext& context) {
    return std::max(context.inputCount(), kFirstCarried) - kFirstCarried;
}

/// Given only a count, the specification has a plain for loop. Given neither operand it has one that never ends,
/// where ONNX Runtime heeds the body's condition, as we do.
bool heedsCondition(const OpContext& context) {
    return context.hasInput(kCondition) || !context.hasInput(kCount);
}

/// `returned` is the body's condition.
Dim inferTripCount(const InferContext& context, const Fact& returned) {
    if (context.constant(kCondition) && !isTrue(context.fact(kCondition))) return 0;
    const std::optional<Dims> count = context.elements(kCount);
    if (!count) return {};
    Dim most = maxDim(count->front(), 0);
    const bool runsOut = !heedsCondition(context) || (isTrue(context.fact(kCondition)) && isTrue(returned));
    return runsOut || most.is(0) ? most : Dim();
}

void inferLoop(InferContext& context) {
    requireSingle(context.type(kCount), ElementType::Int64, "the trip count");
    requireSingle(context.type(kCondition), ElementType::Bool, "the condition");
    const std::size_t carried = carriedCount(context);
    std::vector<Fact> arguments{{Type::tensor(ElementType::Int64, {})}, {Type::unranked(ElementType::Bool)}};
    // A trip begins only while the condition holds.
    if (const auto shape = context.hasInput(kCondition) ? context.type(kCondition).fixedShape() : Shape()) {
        arguments[kCondition] = {Type::fixed(ElementType::Bool, *shape), Tensor::filled(ElementType::Bool, *shape, 1)};
    }
    for (std::size_t k = kFirstCarried; k < context.inputCount(); ++k) {
        if (!context.hasInput(k)) fail(fmt::format("operand {} is omitted, and a carried value needs a start", k));
        arguments.push_back(context.fact(k));
    }
    const std::vector<Fact> results = inferTrips(context, std::move(arguments), {carried, kFirstCarried, 1});
    if (heedsCondition(context)) requireSingle(results[0].type, ElementType::Bool, "the body's condition");
    const Dim trips = inferTripCount(context, results[0]);
    for (std::size_t k = carried; k < context.outputCount(); ++k)
        context.setOutput(k, stackedType(results[1 + k].type, 0, trips));
}

void runLoop(KernelContext& context) {
    const BlockId body = context.attribute("body").asBlock();
    const std::size_t carried = carriedCount(context);
    const std::int64_t most = context.hasInput(kCount) ? context.input(kCount).getInt(0) : INT64_MAX;
    TripCount count;
    if (!heedsCondition(context)) count.reach(most);
    const Tensor holds = Tensor::filled(ElementType::Bool, context.input(kCondition).shape(), 1);
    bool going = !context.hasInput(kCondition) || context.input(kCondition).getInt(0) != 0;
    bool inDoubt = context.datum(kCount).bound || context.datum(kCondition).bound;

    std::vector<Datum> state;
    for (std::size_t k = 0; k < carried; ++k) state.push_back(context.datum(kFirstCarried + k));
    std::vector<std::vector<Datum>> scanned(context.outputCount());
    for (std::int64_t trip = 0; going && trip < most; ++trip) {
        count.reach(trip == kTripOfDoubt && loopConditionIsFixed(context) ? most : trip + 1);
        std::vector<Datum> arguments{Tensor::filled(ElementType::Int64, {}, static_cast<double>(trip)), holds};
        for (Datum& value : state) arguments.push_back(std::move(value));
        std::vector<Datum> results = context.callBlock(body, std::move(arguments), trip);
        if (heedsCondition(context)) {
            requireSingle(typeOf(results[0]), ElementType::Bool, "the body's condition");
            if (!results[0]) fail("the body gives no condition");
            going = results[0].tensor.getInt(0) != 0;
            inDoubt = inDoubt || (results[0].bound && trip + 1 < most);
        }
        for (std::size_t k = 0; k < carried; ++k) state[k] = std::move(results[1 + k]);
        for (std::size_t k = carried; k < scanned.size(); ++k) {
            if (context.wantsOutput(k)) scanned[k].push_back(std::move(results[1 + k]));
        }
    }
    for (std::size_t k = 0; k < carried; ++k) context.setOutput(k, std::move(state[k]));
    for (std::size_t k = carried; k < scanned.size(); ++k) {
        if (!context.wantsOutput(k)) continue;
        context.setOutput(
            k, scanned[k].empty() ? resultOfNoTrips(context, k) : join(scanned[k], 0, true, "the trips' scan outputs"));
    }
    doubtResults(context, inDoubt);
}

}  // namespace

void registerIfAndLoop(OpRegistry& ops) {
    ops.add({.name = "If",
             .category = OpCategory::ControlFlow,
             .outputs = {1, kAnyNumber},
             .infer = inferIf,
             .kernel = runIf});
    ops.add({.name = "Loop",
             .category = OpCategory::ControlFlow,
             .inputs = {0, kAnyNumber},
             .outputs = {1, kAnyNumber},
             .infer = inferLoop,
             .kernel = runLoop});
}

}  // namespace opscope::control
