#include <cmath>

#include <opscope/ops/elementwise/broadcast.h>
#include <opscope/ops/elementwise/inference.h>

namespace opscope::elementwise {
namespace {

// Sizes would wrap round in narrower or unsigned types.
bool holdsSizes(ElementType type) {
    return type == ElementType::Int64 || type == ElementType::Int32 || type == ElementType::Bool;
}

bool holdsRealSizes(ElementType type) {
    return type == ElementType::Float32 || type == ElementType::Float64;
}

constexpr std::int64_t kMostParts = kRealUnit << 24;

/// Unknown in place of a number that float32 would round. Named sizes are taken to be too small for that.
Dim exactInFloat(const Dim& parts) {
    if (!parts.isConstant()) return parts;
    const std::int64_t value = parts.value();
    return value >= -kMostParts && value <= kMostParts && double(float(value)) == double(value) ? parts : Dim();
}

void follow(InferContext& context, FunctionRef<std::optional<Dims>(std::size_t)> read,
            FunctionRef<Dim(std::span<const Dim>)> formula) {
    const std::optional<Shape> shape = context.results()[0].type.fixedShape();
    if (!shape || elementCount(*shape) > kMostTrackedElements) return;

    std::vector<std::size_t> positions;
    bool folds = true;
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        if (context.definition().typeOnly.contains(k)) continue;
        positions.push_back(k);
        folds = folds && context.fact(k).constant;
    }
    if (folds) return;

    std::vector<Dims> operandsOf(elementCount(*shape));
    for (const std::size_t k : positions) {
        const std::optional<Dims> elements = read(k);
        const std::optional<Shape> from = context.type(k).fixedShape();
        if (!elements || !from) return;
        const Broadcast walk(*from, *shape);
        for (std::size_t i = 0; i < operandsOf.size(); ++i) operandsOf[i].push_back((*elements)[walk.sourceOf(i)]);
    }
    Dims results;
    for (const Dims& operands : operandsOf) results.push_back(formula(operands));
    context.setElements(0, std::move(results));
}

}  // namespace

void inferBroadcast(InferContext& context, ElementType element) {
    context.setOutput(0, Type::unranked(element));
    Dims dims = context.dims(0);
    for (std::size_t k = 1; k < context.inputCount(); ++k) dims = context.broadcast(dims, context.dims(k));
    context.setOutput(0, element, std::move(dims));
}

void inferSameShape(InferContext& context, ElementType element) {
    context.setOutput(0, context.ranked(0) ? Type::tensor(element, context.dims(0)) : Type::unranked(element));
}

void followSizes(InferContext& context, FunctionRef<Dim(std::span<const Dim>)> formula) {
    if (context.results().empty()) return;
    const ElementType element = context.results()[0].type.element;
    if (!holdsSizes(element)) return;
    const auto read = [&](std::size_t k) {
        return holdsSizes(context.type(k).element) ? context.elements(k) : std::nullopt;
    };
    follow(context, read, [&](std::span<const Dim> operands) {
        const Dim size = formula(operands);
        const bool wraps = element == ElementType::Int32 && size.isConstant();
        return wraps ? Dim(static_cast<std::int32_t>(size.value())) : size;
    });
}

std::optional<Dims> realSizes(const InferContext& context, std::size_t position) {
    const Fact& operand = context.fact(position);
    if (holdsSizes(operand.type.element)) {
        std::optional<Dims> sizes = context.elements(position);
        if (!sizes) return std::nullopt;
        for (Dim& size : *sizes) size = exactInFloat(size * kRealUnit);
        return sizes;
    }
    if (!holdsRealSizes(operand.type.element)) return std::nullopt;
    if (!operand.constant || operand.constant.size() > kMostTrackedElements) return operand.elements;
    const Tensor known = context.constant(position);
    if (!known) return std::nullopt;
    Dims sizes;
    for (const double value : known.toDoubles()) {
        const double parts = value * kRealUnit;
        const bool whole = parts == std::floor(parts) && std::abs(parts) <= double(kMostParts);
        sizes.push_back(whole ? exactInFloat(static_cast<std::int64_t>(parts)) : Dim());
    }
    return sizes;
}

void followRealSizes(InferContext& context, FunctionRef<Dim(std::span<const Dim>)> formula) {
    if (context.results().empty()) return;
    const ElementType element = context.results()[0].type.element;
    const bool real = holdsRealSizes(element);
    if (!real && (!holdsSizes(element) || element == ElementType::Bool || !isFloat(context.type(0).element))) return;
    if (!context.fact(0).elements && !context.fact(1).elements) return;
    const auto read = [&](std::size_t k) { return realSizes(context, k); };
    follow(context, read, [&](std::span<const Dim> operands) {
        Dim parts = exactInFloat(formula(operands));
        if (real) return parts;
        return provablyAtLeast(parts, 0) ? floorDiv(parts, kRealUnit) : dividedExactly(parts, kRealUnit);
    });
}

Dim dividedExactly(const Dim& a, const Dim& b) {
    const Dim quotient = floorDiv(a, b);
    return provablyEqual(quotient * b, a) ? quotient : Dim();
}

bool provablyAtLeast(const Dim& a, const Dim& b) {
    return provablyEqual(maxDim(a, b), a);
}

}  // namespace opscope::elementwise
