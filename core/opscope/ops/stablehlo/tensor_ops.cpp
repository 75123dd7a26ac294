#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/ops/families.h>
#include <opscope/ops/stablehlo/tensor_ops.h>
#include <opscope/ops/steps.h>

namespace opscope {

void registerHloTensorOps(OpRegistry& ops) {
    hlo_tensor::registerElementwise(ops);
    hlo_tensor::registerSpecialFunctions(ops);
    hlo_tensor::registerBitOps(ops);
    hlo_tensor::registerMovement(ops);
    hlo_tensor::registerDot(ops);
    hlo_tensor::registerConvolution(ops);
}

namespace hlo_tensor {

void define(OpRegistry& ops, OpDef op) {
    constexpr std::string_view kChlo = "chlo.";
    op.domain = op.name.starts_with(kChlo) ? "chlo" : "stablehlo";
    if (op.name.starts_with(kChlo)) op.name.erase(0, kChlo.size());
    ops.add(std::move(op));
}

const Type& resultType(const OpContext& context, std::size_t position) {
    const std::vector<Attribute>& types = context.attribute("result_types").asList();
    if (position >= types.size()) fail(fmt::format("result {} has no declared type", position));
    return types[position].asType();
}

Shape resultShape(const OpContext& context) {
    const std::optional<Shape> shape = resultType(context).fixedShape();
    if (!shape) {
        fail(fmt::format("the result is declared as {}, but {} needs fixed sizes", toString(resultType(context)),
                         context.definition().name));
    }
    return *shape;
}

void checkResult(const OpContext& context, const Type& computed, std::size_t position) {
    if (!context.hasAttribute("result_types") || !contradicts(computed, resultType(context, position))) return;
    fail(fmt::format("the result is declared as {}, but the operands give {}", toString(resultType(context, position)),
                     toString(computed)),
         "correct the result's type, or the node's attributes");
}

void requireAlike(const Type& a, const Type& b) {
    if (!contradicts(a, b)) return;
    fail(fmt::format("the operands must have one type, but are {} and {}", toString(a), toString(b)),
         "use broadcast_in_dim or convert first");
}

void finish(Expander& e, ValueId value, std::size_t position) {
    checkResult(e, e.fact(value).type, position);
    // A result needs a producer of its own.
    for (std::size_t k = 0; k < e.inputCount(); ++k) {
        if (value == e.input(k)) value = e.emit("Identity", {value});
    }
    e.setOutput(position, value);
}

Shape shapeOf(const Expander& e, ValueId value) {
    const std::optional<Shape> shape = toShape(e.dims(value));
    if (!shape) throw RankUnknown();
    return *shape;
}

Ints listPerAxis(const OpContext& context, std::string_view name, std::size_t count, std::int64_t least,
                 std::optional<std::int64_t> fallback) {
    Ints list = fallback || count == 0 ? context.intsAttributeOr(name, {}) : context.intsAttribute(name);
    if (fallback && list.empty()) return Ints(count, *fallback);
    if (list.size() != count)
        fail(fmt::format("{} is {}, but needs {}", name, toString(list), countOf(count, "value")));
    for (const std::int64_t entry : list) {
        if (entry < least || entry > limits::kElements) {
            fail(fmt::format("{} holds {}", name, entry), fmt::format("use {} to {}", least, limits::kElements));
        }
    }
    return list;
}

void requireAxes(const Ints& axes, std::size_t rank, std::string_view what) {
    std::vector<bool> seen(rank);
    for (const std::int64_t axis : axes) {
        if (axis < 0 || axis >= std::ssize(seen)) {
            fail(fmt::format("axis {} in {} does not exist at rank {}", axis, what, rank));
        }
        if (seen[axis]) fail(fmt::format("axis {} appears twice in {}", axis, what));
        seen[axis] = true;
    }
}

Ints listField(const Attributes& fields, std::string_view name) {
    const Attribute* field = fields.find(name);
    return field != nullptr ? field->asInts() : Ints();
}

ElementType accumulatorType(ElementType lhs, ElementType rhs, ElementType result) {
    if (isComplex(lhs) || isComplex(rhs) || isComplex(result)) fail("products of complex numbers are not supported");
    // Integer sums wrap alike whether they are narrowed before or after.
    if (!isFloat(lhs) && !isFloat(rhs) && !isFloat(result)) return isInteger(result) ? result : ElementType::Int64;
    if (lhs == result && rhs == result && bitWidth(result) >= 16) return result;
    const bool wide = std::max({bitWidth(lhs), bitWidth(rhs), bitWidth(result)}) > 32;
    return wide ? ElementType::Float64 : ElementType::Float32;
}

ValueId converted(Expander& e, ValueId value, ElementType type) {
    if (e.elementType(value) == type) return value;
    return e.emit("Cast", {value}, {{"to", static_cast<int>(type)}, {"saturate", 0}, {"round_mode", "nearest"}});
}

ValueId reshaped(Expander& e, ValueId value, const Shape& shape) {
    if (e.fact(value).type.fixedShape() == shape) return value;
    return e.emit("Reshape", {value, e.ints(shape)}, {{"allowzero", 1}});
}

ValueId reversed(Expander& e, ValueId value, const Ints& axes) {
    if (axes.empty()) return value;
    const ValueId backwards = e.ints(Ints(axes.size(), -1));
    const ValueId ends = e.ints(Ints(axes.size(), std::numeric_limits<std::int64_t>::min()));
    return e.emit("Slice", {value, backwards, ends, e.ints(axes), backwards});
}

ValueId padded(Expander& e, ValueId value, ValueId fill, const Ints& low, const Ints& high, const Ints& interior) {
    Ints edges = steps::joined(low, high);
    for (std::size_t axis = 0; axis < interior.size(); ++axis) {
        if (interior[axis] == 0) continue;
        Shape shape = shapeOf(e, value);
        if (shape[axis] <= 1) continue;
        // Each element is followed by its gap, on an axis of its own. The last gap is cropped with the edges.
        const auto size = static_cast<std::int64_t>(elementCount(Shape{shape[axis], interior[axis] + 1}));
        const ValueId gapAxis = e.ints({static_cast<std::int64_t>(axis) + 1});
        value = e.emit("Unsqueeze", {value, gapAxis});
        value = e.emit("Pad", {value, e.ints({0, interior[axis]}), fill, gapAxis});
        shape[axis] = size;
        value = reshaped(e, value, shape);
        edges[low.size() + axis] -= interior[axis];
    }
    if (edges == Ints(edges.size())) return value;
    return e.emit("Pad", {value, e.ints(edges), fill});
}

ValueId zeros(Expander& e, ElementType type, const Shape& shape) {
    return e.emit("ConstantOfShape", {e.ints(shape)}, {{"value", Tensor(type, {1})}});
}

}  // namespace hlo_tensor
}  // namespace opscope
