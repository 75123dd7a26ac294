#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/ops/families.h>
#include <opscope/ops/registry.h>
#include <opscope/ops/steps.h>

namespace opscope {
namespace {

using namespace steps;

enum Operand : unsigned { kScores, kLabels, kWeights };

/// A negative label would otherwise count from the last class, as an index does.
void checkLabels(const InferContext& context, const Dim& classes) {
    const std::optional<Ints> labels = classes.isConstant() ? context.ints(kLabels) : std::nullopt;
    for (const std::int64_t label : labels.value_or(Ints())) {
        if (label >= 0 && label < classes.value()) continue;
        if (context.hasAttribute("ignore_index") && label == context.intAttribute("ignore_index")) continue;
        fail(fmt::format("the label {} is not one of the {} classes", label, classes.value()),
             "number the classes from 0, and name a label that marks padding in ignore_index");
    }
}

void inferLoss(InferContext& context) {
    const ElementType element = context.commonElementType({kScores, kWeights});
    context.requireFloat(kScores);
    context.requireInteger(kLabels);
    context.requireRank(kScores, 2, limits::kRank);
    context.requireRank(kWeights, 1, 1);
    const std::string& reduction = context.stringAttribute("reduction");
    if (reduction != "none" && reduction != "sum" && reduction != "mean") {
        fail(fmt::format("there is no reduction {}", quote(reduction)), "use none, sum or mean");
    }
    if (reduction != "none") context.setOutput(0, element, {});
    context.setOutput(1, context.type(kScores));

    Dims samples = context.dims(kScores);
    const Dim classes = samples[1];
    samples.erase(samples.begin() + 1);
    context.requireRank(kLabels, samples.size(), samples.size());
    for (std::size_t axis = 0; context.ranked(kLabels) && axis < samples.size(); ++axis) {
        samples[axis] = context.unify(samples[axis], context.dims(kLabels)[axis], "sizes of the scores and labels");
    }
    if (context.ranked(kWeights)) context.unify(classes, context.dims(kWeights)[0], "numbers of classes and weights");
    checkLabels(context, classes);
    if (reduction == "none") context.setOutput(0, element, std::move(samples));
}

void emitLoss(Expander& e, ValueId logProbabilities) {
    const ElementType type = e.elementType(logProbabilities);
    ValueId labels = castTo(e, e.input(kLabels), ElementType::Int64);
    ValueId ignored;
    if (e.hasAttribute("ignore_index")) ignored = e.emit("Equal", {labels, e.ints({e.intAttribute("ignore_index")})});
    const auto zeroIfIgnored = [&](ValueId value) {
        return ignored ? e.emit("Where", {ignored, e.scalar(e.elementType(value), 0), value}) : value;
    };
    labels = zeroIfIgnored(labels);
    const ValueId picked = e.emit("GatherElements", {logProbabilities, unsqueezed(e, labels, {1})}, {{"axis", 1}});
    const ValueId weights = e.hasInput(kWeights) ? e.emit("Gather", {widened(e, e.input(kWeights)), labels})
                                                 : e.emit("Expand", {e.scalar(type, 1), e.emit("Shape", {labels})});
    ValueId loss = zeroIfIgnored(e.emit("Mul", {e.emit("Neg", {e.emit("Squeeze", {picked, e.ints({1})})}), weights}));

    const auto total = [&](ValueId value) { return e.emit("ReduceSum", {value}, {{"keepdims", 0}}); };
    const std::string& reduction = e.stringAttribute("reduction");
    if (reduction != "none") loss = total(loss);
    if (reduction == "mean") loss = e.emit("Div", {loss, total(zeroIfIgnored(weights))});
    setNarrowed(e, 0, loss);
}

void expandLikelihood(Expander& e) {
    emitLoss(e, widened(e, e.input(kScores)));
}

void expandCrossEntropy(Expander& e) {
    const ValueId logProbabilities = e.emit("LogSoftmax", {widened(e, e.input(kScores))}, {{"axis", 1}});
    emitLoss(e, logProbabilities);
    setNarrowed(e, 1, logProbabilities);
}

OpDef lossOp(const char* name, Arity outputs, void (*expand)(Expander&)) {
    return {.name = name,
            .since = 12,
            .category = OpCategory::Reduction,
            .inputs = {2, 3},
            .outputs = outputs,
            .defaults = {{"reduction", "mean"}},
            .infer = inferLoss,
            .expand = expand};
}

}  // namespace

void registerLossOps(OpRegistry& ops) {
    ops.add(lossOp("NegativeLogLikelihoodLoss", 1, expandLikelihood));
    ops.add(lossOp("SoftmaxCrossEntropyLoss", {1, 2}, expandCrossEntropy));
}

}  // namespace opscope
