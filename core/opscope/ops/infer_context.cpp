#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ops/infer_context.h>

namespace opscope {
namespace {

void requireKind(const InferContext& context, std::size_t position, bool fits, std::string_view expected) {
    if (fits || context.elementType(position) == ElementType::Undefined) return;
    fail(fmt::format("operand {} must be {}, but is {}", position, expected, toString(context.type(position))),
         "convert it with Cast");
}

}  // namespace

InferContext::InferContext(const OpContext& context, std::span<const Fact* const> inputs)
    : OpContext(context), inputs_(inputs), outputs_(context.outputCount()) {}

InferContext::~InferContext() = default;

const Fact& InferContext::fact(std::size_t position) const {
    static const Fact omitted;
    return position < inputs_.size() && inputs_[position] != nullptr ? *inputs_[position] : omitted;
}

ElementType InferContext::elementType(std::size_t position) const {
    const Type& operand = type(position);
    if (!operand.isTensor() && operand.kind != TypeKind::Unknown) {
        fail(fmt::format("operand {} must be a tensor, but is {}", position, toString(operand)));
    }
    return operand.element;
}

const Dims& InferContext::dims(std::size_t position) const {
    if (!hasInput(position)) fail(fmt::format("operand {} is missing", position));
    elementType(position);
    if (!ranked(position)) throw RankUnknown();
    return *type(position).dims;
}

Tensor InferContext::constant(std::size_t position) const {
    const LazyTensor& known = fact(position).constant;
    return known && !known.whyUnavailable() ? known.load() : Tensor();
}

std::optional<Ints> InferContext::ints(std::size_t position) const {
    const Tensor known = constant(position);
    return known ? std::optional(known.toInts()) : std::nullopt;
}

std::optional<Dims> InferContext::elements(std::size_t position) const {
    const Fact& operand = fact(position);
    if (isFloat(operand.type.element)) return std::nullopt;  // Its elements are in other units: see realSizes().
    if (operand.elements) return operand.elements;
    const std::optional<Shape> shape = operand.type.fixedShape();
    const bool integral = isInteger(operand.type.element) || operand.type.element == ElementType::Bool;
    if (!integral || !shape || elementCount(*shape) > kMostTrackedElements) return std::nullopt;
    const std::optional<Ints> values = ints(position);
    return values ? toDims(*values) : Dims(elementCount(*shape));
}

void InferContext::requireFloat(std::size_t position) const {
    requireKind(*this, position, isFloat(elementType(position)), "of a float type");
}

void InferContext::requireInteger(std::size_t position) const {
    requireKind(*this, position, isInteger(elementType(position)), "of an integer type");
}

void InferContext::requireNumber(std::size_t position) const {
    const ElementType element = elementType(position);
    requireKind(*this, position, isFloat(element) || isInteger(element), "of a float or integer type");
}

void InferContext::requireElementType(std::size_t position, ElementType expected) const {
    requireKind(*this, position, elementType(position) == expected || expected == ElementType::Undefined,
                toString(expected));
}

void InferContext::requireRank(std::size_t position, std::size_t least, std::size_t most) const {
    if (!ranked(position) || (rank(position) >= least && rank(position) <= most)) return;
    const std::string expected = least == most            ? std::to_string(least)
                                 : rank(position) < least ? fmt::format("{} or more", least)
                                                          : fmt::format("{} or less", most);
    fail(fmt::format("operand {} must have rank {}, but is {}", position, expected, toString(type(position))),
         "reshape it first");
}

ElementType InferContext::commonElementType(Operands operands) const {
    ElementType common = ElementType::Undefined;
    for (std::size_t position = 0; position < inputCount(); ++position) {
        if (!operands.contains(position)) continue;
        const ElementType element = elementType(position);
        if (common == ElementType::Undefined) common = element;
        if (element != common && element != ElementType::Undefined) {
            fail(fmt::format("the operands must share an element type, but operand {} is {} and an earlier one is {}",
                             position, toString(element), toString(common)),
                 "convert one with Cast");
        }
    }
    return common;
}

Dim InferContext::unify(const Dim& a, const Dim& b, std::string_view what) {
    if (a.isUnknown()) return b;
    if (b.isUnknown() || a == b) return a;
    if (provablyDifferent(a, b)) {
        fail(fmt::format("{} differ: {} and {}", what, printable(toString(a)), printable(toString(b))),
             "check the operands' shapes");
    }
    constraints_.push_back({a, b});
    return b.isConstant() || (b.asSymbol() && !a.isConstant() && !a.asSymbol()) ? b : a;
}

Dims InferContext::broadcast(const Dims& a, const Dims& b) {
    Dims result = a.size() >= b.size() ? a : b;
    const Dims& shorter = a.size() >= b.size() ? b : a;
    for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
        Dim& size = result[result.size() - shorter.size() + axis];
        const Dim& other = shorter[axis];
        if (other.is(1) || provablyEqual(size, other)) continue;
        if (size.is(1)) {
            size = other;
            continue;
        }
        if (size.isConstant() && other.isConstant()) {
            fail(fmt::format("shapes {} and {} do not broadcast", printable(toString(a)), printable(toString(b))),
                 "counting from the last axis, make each pair of sizes equal, or one of them 1");
        }
        if (!size.isUnknown() && !other.isUnknown()) constraints_.push_back({size, other, true});
        if (!size.isConstant()) size = other.isConstant() ? other : maxDim(size, other);
    }
    return result;
}

void InferContext::setOutput(std::size_t position, Type type) {
    setOutputFact(position, {std::move(type)});
}

void InferContext::setOutput(std::size_t position, ElementType element, Dims dims) {
    setOutput(position, Type::tensor(element, std::move(dims)));
}

void InferContext::setOutputFact(std::size_t position, Fact fact) {
    if (position < outputs_.size()) outputs_[position] = std::move(fact);
}

void InferContext::setElements(std::size_t position, Dims elements) {
    if (position >= outputs_.size()) return;
    Fact& result = outputs_[position];
    const std::optional<Shape> shape = result.type.fixedShape();
    if (!shape || elementCount(*shape) != elements.size() || result.type.element == ElementType::Undefined) return;
    if (const std::optional<Shape> values = toShape(elements); values && !isFloat(result.type.element)) {
        result.constant = Tensor::fromInts(result.type.element, *shape, *values);
    } else if (!std::all_of(elements.begin(), elements.end(), [](const Dim& dim) { return dim.isUnknown(); })) {
        result.elements = std::move(elements);
    }
}

}  // namespace opscope
