// The ops that ONNX Runtime's quantisers write.
#include <algorithm>
#include <numeric>

#include <opscope/ops/microsoft/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::microsoft {
namespace {

/// The real values of the operand at `position`, which its scale and zero point follow.
ValueId dequantised(Expander& e, std::size_t position) {
    return e.emit("DequantizeLinear", {requiredOperand(e, position, "a quantised tensor"),
                                       requiredOperand(e, position + 1, "a scale"), e.input(position + 2)});
}

/// Sets the result from real values, by the scale at `position` and the zero point after it. Without a zero point
/// the result has operand 0's type.
void setQuantised(Expander& e, ValueId real, std::size_t position) {
    const ValueId zero = e.hasInput(position + 1) ? e.input(position + 1) : e.scalar(e.elementType(e.input(0)), 0);
    e.setOutput(0, e.emit("QuantizeLinear", {real, requiredOperand(e, position, "the result's scale"), zero}));
}

/// The standard op that a QLinear one wraps.
std::string_view wrappedOp(const Expander& e) {
    return std::string_view(e.definition().name).substr(std::string_view("QLinear").size());
}

void expandConversion(Expander& e) {
    e.setOutput(0, e.emit(e.definition().name, {e.input(0), e.input(1), e.input(2)}, checkAttributes(e, {"axis"})));
}

void expandBinary(Expander& e) {
    checkAttributes(e);
    setQuantised(e, e.emit(wrappedOp(e), {dequantised(e, 0), dequantised(e, 3)}), 6);
}

void expandSigmoid(Expander& e) {
    checkAttributes(e);
    setQuantised(e, e.emit("Sigmoid", {dequantised(e, 0)}), 3);
}

void expandLeakyRelu(Expander& e) {
    checkAttributes(e);
    setQuantised(e, e.emit("LeakyRelu", {dequantised(e, 0)}, {{"alpha", e.attribute("alpha")}}), 3);
}

void expandPool(Expander& e) {
    Attributes window =
        wrappedOp(e) == "AveragePool"
            ? checkAttributes(e, {"auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"})
            : checkAttributes(e);
    Ints toFirst(e.dims(e.input(0)).size());
    std::iota(toFirst.begin(), toFirst.end(), 0);
    Ints toLast = toFirst;
    if (e.intAttribute("channels_last") != 0 && toFirst.size() > 2) {
        std::rotate(toFirst.begin() + 1, toFirst.end() - 1, toFirst.end());
        std::rotate(toLast.begin() + 1, toLast.begin() + 2, toLast.end());
    }
    const ValueId pooled = e.emit(wrappedOp(e), {steps::transposed(e, dequantised(e, 0), toFirst)}, std::move(window));
    setQuantised(e, steps::transposed(e, pooled, toLast), 3);
}

void expandConcat(Expander& e) {
    checkAttributes(e, {"axis"});
    std::vector<ValueId> parts;
    for (std::size_t position = 2; position < e.inputCount(); position += 3) parts.push_back(dequantised(e, position));
    setQuantised(e, e.emit("Concat", std::move(parts), {{"axis", e.attribute("axis")}}), 0);
}

void expandSoftmax(Expander& e) {
    checkAttributes(e, {"opset"});
    const Attributes axis{{"axis", e.attribute("axis")}};
    const ValueId x = dequantised(e, 0);
    if (e.intAttribute("opset") >= 13) return setQuantised(e, e.emit("Softmax", {x}, axis), 3);
    // The older Softmax spans every axis from `axis` on.
    const ValueId rows = e.emit("Softmax", {e.emit("Flatten", {x}, axis)});
    setQuantised(e, e.emit("Reshape", {rows, e.emit("Shape", {x})}, {{"allowzero", 1}}), 3);
}

void expandWhere(Expander& e) {
    checkAttributes(e);
    setQuantised(e, e.emit("Where", {e.input(0), dequantised(e, 1), dequantised(e, 4)}), 7);
}

void expandGemm(Expander& e) {
    checkAttributes(e);
    const auto matrix = [&](std::size_t position, std::string_view name, std::string_view flag) {
        dimsOfRank(e, e.input(position), 2, name);
        return e.intAttribute(flag) != 0 ? steps::transposed(e, e.input(position), {1, 0}) : e.input(position);
    };
    const ValueId products =
        e.emit("MatMulInteger", {matrix(0, "A", "transA"), matrix(3, "B", "transB"), e.input(2), e.input(5)});
    const ValueId y =
        times(e, scaledSums(e, plus(e, products, e.input(6)), e.input(1), e.input(4)), e.floatAttribute("alpha"));
    if (e.hasInput(7) || e.hasInput(8)) return setQuantised(e, y, 7);
    e.setOutput(0, y);
}

void expandIntegerToFloat(Expander& e) {
    checkAttributes(e);
    const ValueId sums = e.emit("MatMulInteger", {e.input(0), e.input(1), e.input(4), e.input(5)});
    const ValueId y =
        plus(e, scaledSums(e, sums, e.input(2), e.input(3)), steps::castTo(e, e.input(6), ElementType::Float32));
    e.setOutput(0, steps::castTo(e, y, e.elementType(e.input(2))));
}

void expandDynamicMatMul(Expander& e) {
    checkAttributes(e);
    const std::vector<ValueId> a = e.emitMany("DynamicQuantizeLinear", {e.input(0)}, {}, 3);
    const ValueId sums = e.emit("MatMulInteger", {a[0], e.input(1), a[2], e.input(3)});
    e.setOutput(0, plus(e, scaledSums(e, sums, a[1], e.input(2)), e.input(4)));
}

}  // namespace

void registerQuantised(OpRegistry& ops) {
    using enum OpCategory;
    define(ops, "QuantizeLinear", Quantisation, {2, 3}, 1, expandConversion);
    define(ops, "DequantizeLinear", Quantisation, {2, 3}, 1, expandConversion);
    define(ops, "QLinearAdd", Elementwise, {2, 8}, 1, expandBinary);
    define(ops, "QLinearMul", Elementwise, {2, 8}, 1, expandBinary);
    define(ops, "QLinearWhere", Elementwise, 9, 1, expandWhere);
    define(ops, "QLinearSigmoid", Activation, {2, 5}, 1, expandSigmoid);
    define(ops, "QLinearLeakyRelu", Activation, {2, 5}, 1, expandLeakyRelu, {{"alpha", 0.01F}});
    define(ops, "QLinearSoftmax", Activation, {2, 5}, 1, expandSoftmax, {{"axis", -1}});
    define(ops, "QLinearAveragePool", Pooling, {2, 5}, 1, expandPool, {{"channels_last", 0}});
    define(ops, "QLinearGlobalAveragePool", Pooling, 5, 1, expandPool, {{"channels_last", 0}});
    define(ops, "QLinearConcat", Quantisation, {5, kAnyNumber}, 1, expandConcat);
    define(ops, "QGemm", MatrixProduct, {6, 9}, 1, expandGemm, {{"alpha", 1.0F}, {"transA", 0}, {"transB", 0}});
    define(ops, "MatMulIntegerToFloat", MatrixProduct, {4, 7}, 1, expandIntegerToFloat);
    define(ops, "DynamicQuantizeMatMul", MatrixProduct, {3, 5}, 1, expandDynamicMatMul);
}

}  // namespace opscope::microsoft
