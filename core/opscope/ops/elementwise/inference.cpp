#include <opscope/ops/elementwise/broadcast.h>
#include <opscope/ops/elementwise/inference.h>

namespace opscope::elementwise {
namespace {

// Sizes would wrap round in narrower or unsigned types.
bool holdsSizes(ElementType type) {
    return type == ElementType::Int64 || type == ElementType::Int32 || type == ElementType::Bool;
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
    const std::optional<Shape> shape = context.results()[0].type.fixedShape();
    if (!shape || elementCount(*shape) > kMostTrackedElements) return;

    std::vector<std::size_t> positions;
    bool folds = true;
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        if (context.definition().typeOnly.contains(k)) continue;
        if (!holdsSizes(context.type(k).element)) return;
        positions.push_back(k);
        folds = folds && context.fact(k).constant;
    }
    if (folds) return;

    std::vector<Dims> operandsOf(elementCount(*shape));
    for (const std::size_t k : positions) {
        const std::optional<Dims> elements = context.elements(k);
        const std::optional<Shape> from = context.type(k).fixedShape();
        if (!elements || !from) return;
        const Broadcast walk(*from, *shape);
        for (std::size_t i = 0; i < operandsOf.size(); ++i) operandsOf[i].push_back((*elements)[walk.sourceOf(i)]);
    }
    Dims results;
    for (const Dims& operands : operandsOf) {
        const Dim size = formula(operands);
        const bool wraps = element == ElementType::Int32 && size.isConstant();
        results.push_back(wraps ? Dim(static_cast<std::int32_t>(size.value())) : size);
    }
    context.setElements(0, std::move(results));
}

bool provablyAtLeast(const Dim& a, const Dim& b) {
    return provablyEqual(maxDim(a, b), a);
}

}  // namespace opscope::elementwise
