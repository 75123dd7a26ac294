// The layers that end a classifier: probabilities, loss and accuracy.
#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/layers/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::layers {
namespace {

using namespace steps;

ValueId probabilities(Expander& e) {
    return e.emit("Softmax", {operand(e, 0)}, {{"axis", axisOf(e)}});
}

void expandSoftmax(Expander& e) {
    e.setOutput(0, probabilities(e));
}

/// GxM's top is not the loss but the probabilities, without the 1 x 1 image of a FullyConnected.
void expandGxmLoss(Expander& e) {
    const Dims& dims = bottomDims(e);
    const std::int64_t after = axisOf(e) + 1;
    const bool drops = after < std::ssize(dims) && product(std::span(dims).subspan(after)).is(1);
    const ValueId y = probabilities(e);
    e.setOutput(0, drops ? replaceAxes(e, y, after, std::ssize(dims), {}) : y);
}

/// A layer's two bottoms, around the axis of the classes.
struct Predictions {
    std::int64_t classes = 0;
    ValueId scores;   ///< [outer, classes, inner].
    ValueId labels;   ///< int64[outer, inner].
    ValueId counted;  ///< bool[outer, inner]: the label is not ignore_label.
};

Predictions predictionsOf(Expander& e) {
    const std::span<const Dim> dims = bottomDims(e);
    const std::int64_t axis = axisOf(e);
    const Dim wanted = product(dims.first(axis)) * product(dims.subspan(axis + 1));
    if (const Dim given = product(e.dims(e.input(1))); provablyDifferent(wanted, given)) {
        fail(fmt::format("scores of shape {} need {} labels, but there are {}", printable(toString(dims)),
                         printable(toString(wanted)), printable(toString(given))),
             "give the scores as the first bottom, and the labels as the second");
    }
    const std::int64_t inner = steps::fixedSize(product(dims.subspan(axis + 1)));
    Predictions made{.classes = steps::fixedSize(dims[axis])};
    made.scores = e.emit("Reshape", {widened(e, operand(e, 0)), e.ints({-1, made.classes, inner})});
    made.labels = e.emit("Reshape", {castTo(e, e.input(1), ElementType::Int64), e.ints({-1, inner})});
    made.counted = e.hasAttribute("ignore_label")
                       ? e.emit("Not", {e.emit("Equal", {made.labels, e.ints({e.intAttribute("ignore_label")})})})
                       : e.emit("Expand", {e.scalar(ElementType::Bool, 1), e.emit("Shape", {made.labels})});
    return made;
}

/// An int64 scalar.
ValueId countTrue(Expander& e, ValueId flags) {
    return e.emit("ReduceSum", {castTo(e, flags, ElementType::Int64)}, {{"keepdims", 0}});
}

/// Sets the top to `total / count`. With nothing to count, the total is 0, and so is the top.
void setMean(Expander& e, ValueId total, ValueId count) {
    const ValueId divisor = e.emit("Max", {count, e.scalar(ElementType::Int64, 1)});
    e.setOutput(0, castTo(e, e.emit("Div", {total, castTo(e, divisor, e.elementType(total))}), resultType(e)));
}

ValueId normaliserOf(Expander& e, const Predictions& predictions) {
    const std::string& mode = e.stringAttribute("normalization");
    if (mode == "VALID") return countTrue(e, predictions.counted);
    if (mode == "FULL") return e.emit("Size", {predictions.labels});
    if (mode == "BATCH_SIZE") return e.emit("Squeeze", {sizeOfAxis(e, predictions.labels, 0)});
    if (mode == "NONE") return e.scalar(ElementType::Int64, 1);
    fail(fmt::format("normalization is {}", quote(mode)), "use FULL, VALID, BATCH_SIZE or NONE");
}

void expandCaffeLoss(Expander& e) {
    const Predictions predictions = predictionsOf(e);
    Attributes attributes{{"reduction", "sum"}};
    if (e.hasAttribute("ignore_label")) attributes.set("ignore_index", e.intAttribute("ignore_label"));
    const ValueId total =
        e.emit("SoftmaxCrossEntropyLoss", {predictions.scores, predictions.labels}, std::move(attributes));
    setMean(e, total, normaliserOf(e, predictions));
    if (e.wantsOutput(1)) e.setOutput(1, probabilities(e));
}

/// A prediction is right if fewer than top_k other classes score as high as the label's. A label that is no class,
/// as DummyData's may be, is never right.
void expandAccuracy(Expander& e) {
    const Predictions p = predictionsOf(e);
    const std::int64_t top = e.intAttribute("top_k");
    if (top < 1 || top > p.classes)
        fail(fmt::format("top_k is {}", top), fmt::format("use a number from 1 to the {} classes", p.classes));
    const auto integer = [&](std::int64_t value) { return e.scalar(ElementType::Int64, static_cast<double>(value)); };
    const ValueId nearest = e.emit("Clip", {p.labels, integer(0), integer(p.classes - 1)});
    const ValueId index = unsqueezed(e, nearest, {1});
    const ValueId own = e.emit("GatherElements", {p.scores, index}, {{"axis", 1}});
    const ValueId classes = unsqueezed(e, e.emit("Range", {integer(0), integer(p.classes), integer(1)}), {1});
    const ValueId harmless = e.emit("Or", {e.emit("Less", {p.scores, own}), e.emit("Equal", {classes, index})});
    const ValueId beaten =
        e.emit("ReduceSum", {castTo(e, harmless, ElementType::Int64), e.ints({1})}, {{"keepdims", 0}});
    const ValueId eligible = e.emit("And", {p.counted, e.emit("Equal", {nearest, p.labels})});
    const ValueId right = e.emit("And", {eligible, e.emit("Greater", {beaten, integer(p.classes - top)})});
    setMean(e, castTo(e, countTrue(e, right), e.elementType(p.scores)), countTrue(e, p.counted));
}

}  // namespace

void registerScores(OpRegistry& ops) {
    using enum Dialect;
    using enum OpCategory;
    define(ops, Caffe, "Softmax", Activation, 1, 1, expandSoftmax, {{"axis", 1}});
    define(ops, Gxm, "SoftmaxWithLoss", Activation, {1, 2}, 1, expandGxmLoss, {{"axis", 1}});
    define(ops, Caffe, "SoftmaxWithLoss", Reduction, 2, {0, 2}, expandCaffeLoss,
           {{"axis", 1}, {"normalization", "VALID"}});
    define(ops, Both, "Accuracy", Reduction, 2, {0, 1}, expandAccuracy, {{"axis", 1}, {"top_k", 1}});
}

}  // namespace opscope::layers
