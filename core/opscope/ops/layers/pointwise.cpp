// Layers in which each element of the top depends only on those at its place in the bottoms.
#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/layers/parts.h>

namespace opscope::layers {
namespace {

void expandRelu(Expander& e) {
    const double slope = e.floatAttribute("negative_slope");
    const ValueId x = operand(e, 0);
    e.setOutput(0, slope == 0 ? e.emit("Relu", {x}) : e.emit("LeakyRelu", {x}, {{"alpha", slope}}));
}

void expandSquashing(Expander& e) {
    e.setOutput(0, e.emit(e.definition().name == "TanH" ? "Tanh" : "Sigmoid", {operand(e, 0)}));
}

void expandParametricRelu(Expander& e) {
    Ints alongChannels(bottomDims(e, 2).size() - 1, 1);
    alongChannels.front() = -1;
    e.setOutput(0, e.emit("PRelu", {operand(e, 0), e.emit("Reshape", {operand(e, 1), e.ints(alongChannels)})}));
}

/// The ONNX op that combines two bottoms.
std::string_view combinerOf(const Expander& e) {
    const char* field = isGxm(e) ? "op" : "operation";
    const std::string& name = e.stringAttribute(field);
    if (name == "SUM" || name == "ELSUM") return "Add";
    if (name == "PROD" || name == "ELPROD") return "Mul";
    if (name == "MAX" || name == "ELMAX") return "Max";
    fail(fmt::format("{} is {}", field, quote(name)), isGxm(e) ? "use ELSUM, ELPROD or ELMAX" : "use SUM, PROD or MAX");
}

Floats coefficientsOf(const Expander& e) {
    const Attribute* given = e.findAttribute("coeff");
    if (given == nullptr) return {};
    return given->kind() == AttributeKind::Float ? Floats{given->asFloat()} : e.floatsAttribute("coeff");
}

void expandEltwise(Expander& e) {
    const std::string_view combiner = combinerOf(e);
    Floats coefficients = coefficientsOf(e);
    if (!coefficients.empty() && combiner != "Add") fail("coeff applies only to a sum", "remove it");
    if (isGxm(e) && coefficients.size() == 1) coefficients = Floats(e.inputCount(), coefficients.front());
    if (!coefficients.empty() && coefficients.size() != e.inputCount()) {
        fail(fmt::format("coeff has {} for {}", countOf(coefficients.size(), "value"),
                         countOf(e.inputCount(), "bottom")),
             "give one for each bottom, or none");
    }
    ValueId result;
    for (std::size_t i = 0; i < e.inputCount(); ++i) {
        ValueId term = neededOperand(e, i, "a bottom");
        requireSameShape(bottomDims(e), e.dims(term), "the bottoms");
        if (!coefficients.empty() && coefficients[i] != 1)
            term = e.emit("Mul", {term, e.scalar(e.elementType(term), coefficients[i])});
        result = result ? e.emit(combiner, {result, term}) : term;
    }
    e.setOutput(0, result);
}

void expandDropout(Expander& e) {
    const double ratio = e.floatAttribute("dropout_ratio");
    if (!(ratio >= 0 && ratio < 1)) fail(fmt::format("dropout_ratio is {}", ratio), "use a number from 0 to below 1");
    const ValueId x = operand(e, 0);
    if (e.stringAttribute("phase") != "TRAIN") return e.setOutput(0, e.emit("Identity", {x}));
    e.setOutput(0, e.emit("Dropout", {x, e.scalar(ElementType::Float32, ratio), e.scalar(ElementType::Bool, 1)}));
}

}  // namespace

void registerPointwise(OpRegistry& ops) {
    using enum Dialect;
    using enum OpCategory;
    define(ops, Both, "ReLU", Activation, 1, 1, expandRelu, {{"negative_slope", 0.0F}});
    define(ops, Caffe, "Sigmoid", Activation, 1, 1, expandSquashing);
    define(ops, Caffe, "TanH", Activation, 1, 1, expandSquashing);
    define(ops, Caffe, "PReLU", Activation, 2, 1, expandParametricRelu);
    define(ops, Caffe, "Eltwise", Elementwise, {2, kAnyNumber}, 1, expandEltwise, {{"operation", "SUM"}});
    define(ops, Gxm, "Eltwise", Elementwise, {1, kAnyNumber}, 1, expandEltwise, {{"op", "ELSUM"}});
    define(ops, Both, "Dropout", Elementwise, 1, 1, expandDropout, {{"dropout_ratio", 0.5F}, {"phase", "TEST"}});
}

}  // namespace opscope::layers
