// Elementwise ops that ONNX has too, though not always with the same meaning.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/stablehlo/tensor_ops.h>

namespace opscope::hlo_tensor {
namespace {

struct Counterpart {
    std::string_view name;
    const char* onnx;
    int operands = 1;
    const char* onBools = nullptr;
    bool commutative = false;
    OpCategory category = OpCategory::Elementwise;
};

constexpr std::array kCounterparts{
    Counterpart{"add", "Add", 2, "Or", true},
    Counterpart{"multiply", "Mul", 2, "And", true},
    Counterpart{"maximum", "Max", 2, "Or", true},
    Counterpart{"minimum", "Min", 2, "And", true},
    Counterpart{"and", "BitwiseAnd", 2, "And", true},
    Counterpart{"or", "BitwiseOr", 2, "Or", true},
    Counterpart{"xor", "BitwiseXor", 2, "Xor", true},
    Counterpart{"not", "BitwiseNot", 1, "Not"},
    Counterpart{"subtract", "Sub", 2},
    Counterpart{"power", "Pow", 2},
    Counterpart{"abs", "Abs"},
    Counterpart{"negate", "Neg"},
    Counterpart{"sign", "Sign"},
    Counterpart{"floor", "Floor"},
    Counterpart{"ceil", "Ceil"},
    Counterpart{"round_nearest_even", "Round"},
    Counterpart{"sqrt", "Sqrt"},
    Counterpart{"exponential", "Exp"},
    Counterpart{"log", "Log"},
    Counterpart{"sine", "Sin"},
    Counterpart{"cosine", "Cos"},
    Counterpart{"tan", "Tan"},
    Counterpart{.name = "tanh", .onnx = "Tanh", .category = OpCategory::Activation},
    Counterpart{.name = "logistic", .onnx = "Sigmoid", .category = OpCategory::Activation},
    Counterpart{"chlo.erf", "Erf"},
    Counterpart{"chlo.tan", "Tan"},
    Counterpart{"chlo.asin", "Asin"},
    Counterpart{"chlo.acos", "Acos"},
    Counterpart{"chlo.atan", "Atan"},
    Counterpart{"chlo.sinh", "Sinh"},
    Counterpart{"chlo.cosh", "Cosh"},
    Counterpart{"chlo.asinh", "Asinh"},
    Counterpart{"chlo.acosh", "Acosh"},
    Counterpart{"chlo.atanh", "Atanh"},
    Counterpart{"chlo.is_inf", "IsInf"},
};

/// The element type of operands that must be alike.
ElementType commonType(const Expander& e) {
    for (std::size_t k = 1; k < e.inputCount(); ++k) requireAlike(e.fact(e.input(0)).type, e.fact(e.input(k)).type);
    return e.elementType(e.input(0));
}

void expandCounterpart(Expander& e) {
    const std::string& name = e.definition().name;
    const Counterpart& op = *std::find_if(kCounterparts.begin(), kCounterparts.end(), [&](const Counterpart& row) {
        return row.name.substr(row.name.find('.') + 1) == name;
    });
    const bool logical = commonType(e) == ElementType::Bool && op.onBools != nullptr;
    std::vector<ValueId> operands{e.input(0)};
    if (op.operands == 2) operands.push_back(e.input(1));
    finish(e, e.emit(logical ? op.onBools : op.onnx, std::move(operands)));
}

ValueId integer(Expander& e, ElementType type, std::int64_t value) {
    return e.constant(Tensor::fromInts(type, {}, Ints{value}));
}

// As in XLA, an integer divided by zero has all bits set, and leaves itself as the remainder.
void expandDivision(Expander& e) {
    const ElementType type = commonType(e);
    const bool remainder = e.definition().name == "remainder";
    const auto divide = [&](ValueId divisor) {
        return remainder ? e.emit("Mod", {e.input(0), divisor}, {{"fmod", 1}}) : e.emit("Div", {e.input(0), divisor});
    };
    if (!isInteger(type)) return finish(e, divide(e.input(1)));
    const ValueId byZero = e.emit("Equal", {e.input(1), integer(e, type, 0)});
    const ValueId defined = divide(e.emit("Where", {byZero, integer(e, type, 1), e.input(1)}));
    finish(e, e.emit("Where", {byZero, remainder ? e.input(0) : integer(e, type, -1), defined}));
}

/// The same bits as an integer, with or without a sign.
ValueId asInteger(Expander& e, ValueId value, bool hasSign) {
    const ElementType from = e.elementType(value);
    const auto to = elementTypeNamed(fmt::format("{}int{}", hasSign ? "" : "u", bitWidth(from)));
    if (!to) fail(fmt::format("no integer type is as wide as {}", toString(from)));
    return *to == from ? value : e.emit("BitCast", {value}, {{"to", static_cast<int>(*to)}});
}

// The op decides whether the top bit spreads, whatever the type's signedness.
void expandShift(Expander& e) {
    const ElementType type = commonType(e);
    if (!isInteger(type)) fail(fmt::format("a shift needs integers, but the operands are {}", toString(type)));
    const std::string& name = e.definition().name;
    const bool hasSign = name == "shift_right_arithmetic";
    const ValueId shifted = e.emit("BitShift", {asInteger(e, e.input(0), hasSign), asInteger(e, e.input(1), hasSign)},
                                   {{"direction", name == "shift_left" ? "LEFT" : "RIGHT"}});
    finish(e, asInteger(e, shifted, !isUnsigned(type)));
}

/// Integers that are ordered as -NaN < -inf < -0 < +0 < +inf < +NaN.
ValueId totalOrderKey(Expander& e, ValueId x) {
    if (bitWidth(e.elementType(x)) < 16) x = converted(e, x, ElementType::Float32);
    const ValueId bits = asInteger(e, x, true);
    const ElementType type = e.elementType(bits);
    const auto magnitudeBits = static_cast<std::int64_t>((std::uint64_t{1} << (bitWidth(type) - 1)) - 1);
    const ValueId mirrored = e.emit("BitwiseXor", {bits, integer(e, type, magnitudeBits)});
    return e.emit("Where", {e.emit("Less", {bits, integer(e, type, 0)}), mirrored, bits});
}

void expandCompare(Expander& e) {
    static constexpr std::array<std::pair<std::string_view, const char*>, 6> kDirections{{{"EQ", "Equal"},
                                                                                          {"NE", "Equal"},
                                                                                          {"LT", "Less"},
                                                                                          {"LE", "LessOrEqual"},
                                                                                          {"GT", "Greater"},
                                                                                          {"GE", "GreaterOrEqual"}}};
    const ElementType type = commonType(e);
    const std::string& direction = e.stringAttribute("comparison_direction");
    const auto* found =
        std::find_if(kDirections.begin(), kDirections.end(), [&](const auto& row) { return row.first == direction; });
    if (found == kDirections.end()) {
        fail(fmt::format("comparison_direction is {}", quote(direction)), "use EQ, NE, LT, LE, GT or GE");
    }
    const std::string& order = e.stringAttribute("compare_type");
    const char* natural = "FLOAT";
    if (isInteger(type) || type == ElementType::Bool)
        natural = isInteger(type) && !isUnsigned(type) ? "SIGNED" : "UNSIGNED";
    const bool total = order == "TOTALORDER" && isFloat(type);
    if (!total && order != "NOTYPE" && order != natural) {
        fail(fmt::format("compare_type {} does not suit {}", quote(order), toString(type)),
             fmt::format("use {}", natural));
    }
    const auto key = [&](ValueId x) {
        if (total) return totalOrderKey(e, x);
        return type == ElementType::Bool ? converted(e, x, ElementType::UInt8) : x;
    };
    const ValueId holds = e.emit(found->second, {key(e.input(0)), key(e.input(1))});
    finish(e, direction == "NE" ? e.emit("Not", {holds}) : holds);
}

void requireScalarOrShapeOf(const Expander& e, ValueId value, ValueId other, std::string_view what) {
    const Dims& dims = e.dims(value);
    if (dims.empty() || !contradicts(Type::tensor(e.elementType(other), dims), e.fact(other).type)) return;
    fail(fmt::format("{} has the shape {}", what, toString(dims)),
         fmt::format("pass a scalar, or the shape {}", toString(e.dims(other))));
}

void expandSelect(Expander& e) {
    requireAlike(e.fact(e.input(1)).type, e.fact(e.input(2)).type);
    requireScalarOrShapeOf(e, e.input(0), e.input(1), "the predicate");
    finish(e, e.emit("Where", {e.input(0), e.input(1), e.input(2)}));
}

void expandClamp(Expander& e) {
    const ValueId x = e.input(1);
    requireScalarOrShapeOf(e, e.input(0), x, "the minimum");
    requireScalarOrShapeOf(e, e.input(2), x, "the maximum");
    const bool logical = e.elementType(x) == ElementType::Bool;
    finish(e, e.emit(logical ? "And" : "Min", {e.emit(logical ? "Or" : "Max", {x, e.input(0)}), e.input(2)}));
}

void expandConvert(Expander& e) {
    finish(e, converted(e, e.input(0), resultType(e).element));
}

void expandRsqrt(Expander& e) {
    const ElementType type = commonType(e);
    // A narrow type would round the root too coarsely.
    const ElementType wide = isFloat(type) && bitWidth(type) < 32 ? ElementType::Float32 : type;
    finish(e, converted(e, e.emit("Reciprocal", {e.emit("Sqrt", {converted(e, e.input(0), wide)})}), type));
}

void expandIsFinite(Expander& e) {
    finish(e, e.emit("Not", {e.emit("Or", {e.emit("IsNaN", {e.input(0)}), e.emit("IsInf", {e.input(0)})})}));
}

void expandIsSignedInfinity(Expander& e) {
    const char* ignored = e.definition().name == "is_pos_inf" ? "detect_negative" : "detect_positive";
    finish(e, e.emit("IsInf", {e.input(0)}, {{ignored, 0}}));
}

void expandSquare(Expander& e) {
    finish(e, e.emit("Mul", {e.input(0), e.input(0)}));
}

void expandBatchNormInference(Expander& e) {
    const Shape shape = shapeOf(e, e.input(0));
    const std::int64_t axis = e.intAttribute("feature_index");
    requireAxes({axis}, shape.size(), "feature_index");
    const auto count = [&](auto first, auto last) { return static_cast<std::int64_t>(elementCount({first, last})); };
    const auto feature = shape.begin() + axis;
    const ValueId x =
        reshaped(e, e.input(0), {count(shape.begin(), feature), *feature, count(feature + 1, shape.end())});
    const ValueId y = e.emit("BatchNormalization", {x, e.input(1), e.input(2), e.input(3), e.input(4)},
                             {{"epsilon", e.floatAttribute("epsilon")}});
    finish(e, reshaped(e, y, shape));
}

}  // namespace

void registerElementwise(OpRegistry& ops) {
    for (const Counterpart& op : kCounterparts) {
        define(ops, {.name = std::string(op.name),
                     .category = op.category,
                     .inputs = op.operands,
                     .expand = expandCounterpart,
                     .commutative = op.commutative});
    }
    const auto add = [&](const char* name, int operands, void (*expand)(Expander&), Attributes defaults = {}) {
        define(ops, {.name = name,
                     .category = OpCategory::Elementwise,
                     .inputs = operands,
                     .defaults = std::move(defaults),
                     .expand = expand});
    };
    for (const char* name : {"divide", "remainder"}) add(name, 2, expandDivision);
    for (const char* name : {"shift_left", "shift_right_logical", "shift_right_arithmetic"}) add(name, 2, expandShift);
    for (const char* name : {"chlo.is_pos_inf", "chlo.is_neg_inf"}) add(name, 1, expandIsSignedInfinity);
    add("compare", 2, expandCompare, {{"compare_type", "NOTYPE"}});
    add("select", 3, expandSelect);
    add("clamp", 3, expandClamp);
    add("convert", 1, expandConvert);
    add("rsqrt", 1, expandRsqrt);
    add("is_finite", 1, expandIsFinite);
    add("chlo.square", 1, expandSquare);
    define(ops, {.name = "batch_norm_inference",
                 .category = OpCategory::Normalisation,
                 .inputs = 5,
                 .expand = expandBatchNormInference});
}

}  // namespace opscope::hlo_tensor
