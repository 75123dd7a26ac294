// Elementwise ops that were not fused into a convolution or a product. Each keeps its operand's layout.
#include <algorithm>
#include <cmath>

#include "activation.h"
#include "rules.h"

namespace opscope::onednn {
namespace {

struct Function {
    const char* name;
    Row row;
    std::optional<Algorithm> binary;  ///< Serves operands of one layout. oneDNN's broadcasts are often scalar code.
    bool mayLeaveRange = false;       ///< Whether ordinary operands can give a NaN or an infinity.
};

/// oneDNN has no Erf, and its exp, log, max and min lose NaNs or digits.
const std::map<std::string_view, Function>& functions() {
    static const std::map<std::string_view, Function> all{
        {"Add", {"add", rowOf(std::plus<>()), Algorithm::binary_add}},
        {"Sub", {"sub", rowOf(std::minus<>()), Algorithm::binary_sub}},
        {"Mul", {"mul", rowOf(std::multiplies<>()), Algorithm::binary_mul}},
        {"Div", {"div", rowOf(std::divides<>()), Algorithm::binary_div, true}},
        {"Max", {"max", rowOf([](float a, float b) { return a > b || std::isnan(a) ? a : b; })}},
        {"Min", {"min", rowOf([](float a, float b) { return a < b || std::isnan(a) ? a : b; })}},
        {"PRelu", {"prelu", rowOf([](float a, float b) { return a < 0 ? a * b : a; })}},
        {"Pow", {"pow", rowOf([](float a, float b) { return b == 2 ? a * a : std::pow(a, b); }), {}, true}},
        {"Neg", {"neg", rowOf([](float a, float) { return -a; })}},
        {"Erf", {"erf", rowOf([](float a, float) { return std::erf(a); })}},
        {"Exp", {"exp", rowOf([](float a, float) { return std::exp(a); }), {}, true}},
        {"Log", {"log", rowOf([](float a, float) { return std::log(a); }), {}, true}},
        {"Sqrt", {"sqrt", rowOf([](float a, float) { return std::sqrt(a); }), {}, true}},
        {"Reciprocal", {"reciprocal", rowOf([](float a, float) { return 1 / a; }), {}, true}},
    };
    return all;
}

void emitActivation(Lowering& lowering, const Value& operand, const Activation& activation) {
    const View x = lowering.operand(operand);
    const View y = lowering.temporary(x.dims, orderOf(x));
    std::vector<Operation> operations;
    if (activation.function) {
        operations.push_back(primitiveOperation(describeEltwise(*activation.function, plainLayout({x.count()})),
                                                {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}}));
    }
    if (activation.clamp) {
        operations.push_back(activation.clamp->exactly(activation.function ? y : x, y));
    } else if (activation.needsFiniteValues()) {
        operations.back() = guardedOperation(operations.back(), {activation.lastStepExactly(x, y)});
    }
    lowering.emit(activation.name, activation.nodes, std::move(operations), y);
}

/// Emits the activation of several nodes that starts with this one, if there is one.
bool emitSpelledActivation(Lowering& lowering, const Node& node) {
    const Value x = node.input(node.inputCount() == 2 && node.input(0).isConstant() ? 1 : 0);
    const auto activation = spelledActivation(lowering, x);
    if (!activation || std::count(activation->nodes.begin(), activation->nodes.end(), &node) == 0) return false;
    emitActivation(lowering, x, *activation);
    return true;
}

void lowerActivation(Lowering& lowering, const Node& node) {
    if (!emitSpelledActivation(lowering, node)) emitActivation(lowering, node.input(0), *activationOf(node));
}

bool acceptsFunction(const Node& node) {
    if (node.inputCount() == 1) return node.op() != "Max" && node.op() != "Min";
    // Before opset 7, operands were aligned by an attribute and not from the right.
    return node.inputCount() == 2 && (node.version() >= 7 || dimsOf(node.input(0)) == dimsOf(node.input(1)));
}

void lowerFunction(Lowering& lowering, const Node& node) {
    if (emitSpelledActivation(lowering, node)) return;
    const Function& function = functions().at(node.op());
    const Dims dims = dimsOf(node.output());
    const View a = lowering.operand(node.input(0));
    const View b = lowering.operand(node.input(node.inputCount() - 1));
    const View& model = a.dims == dims && !(b.dims == dims && node.input(0).isConstant()) ? a : b;
    const View y = lowering.temporary(dims, model.dims == dims ? orderOf(model) : plainOrder(dims.size()));

    const Operation operation = function.binary && sameLayout(a, y) && sameLayout(b, y)
                                    ? primitiveOperation(describeBinary(*function.binary, plainLayout({y.count()})),
                                                         {{DNNL_ARG_SRC_0, a}, {DNNL_ARG_SRC_1, b}, {DNNL_ARG_DST, y}})
                                    : loopOperation(y, a, b, function.row);
    lowering.emit(function.name, {&node}, {operation}, y);
    if (function.mayLeaveRange) lowering.plan().addFiniteCheck(y);
}

}  // namespace

void addElementwiseRules(Rules& rules) {
    for (const auto& [op, function] : functions()) rules[op] = {lowerFunction, acceptsFunction};
    for (const char* op : {"Relu", "Clip", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "Gelu", "Abs"}) {
        rules[op] = {lowerActivation, [](const Node& node) { return activationOf(node).has_value(); }};
    }
}

}  // namespace opscope::onednn
