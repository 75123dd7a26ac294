#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/families.h>
#include <opscope/ops/stablehlo/region_ops.h>
#include <opscope/ops/stablehlo/tensor_ops.h>

namespace opscope {
namespace hlo_regions {

void addOp(OpRegistry& ops, OpDef op) {
    op.domain = "stablehlo";
    ops.add(std::move(op));
}

Type writtenType(const OpContext& context, std::size_t position) {
    const Attribute* types = context.findAttribute("result_types");
    return types != nullptr && position < types->asList().size() ? types->asList()[position].asType() : Type();
}

ElementType writtenElement(const OpContext& context, std::size_t position, ElementType fallback) {
    const ElementType written = writtenType(context, position).element;
    return written != ElementType::Undefined ? written : fallback;
}

std::optional<std::vector<Shape>> operandShapes(const InferContext& context) {
    std::vector<Shape> shapes;
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        if (!context.hasInput(k)) fail(fmt::format("operand {} is omitted", k));
        if (context.elementType(k) == ElementType::String) fail("StableHLO has no tensors of strings");
        if (std::optional<Shape> shape = context.type(k).fixedShape()) shapes.push_back(std::move(*shape));
    }
    if (shapes.size() < context.inputCount()) return std::nullopt;
    return shapes;
}

void setResult(InferContext& context, std::size_t position, ElementType element, const std::optional<Shape>& shape) {
    Type written = writtenType(context, position);
    if (written.kind == TypeKind::Unknown) written = Type::unranked(element);
    written.element = element;  // A kernel that only moves elements is also run on their bounds.
    if (!shape) return context.setOutput(position, std::move(written));
    Type type = Type::fixed(element, *shape);
    if (contradicts(type, written)) {
        fail(fmt::format("result {} is written as {}, but the operands and attributes give {}", position,
                         toString(writtenType(context, position)), toString(type)),
             "correct the result's type");
    }
    context.setOutput(position, std::move(type));
}

void requireCounts(const OpContext& context, std::size_t operands, std::size_t results) {
    if (context.inputCount() == operands && context.outputCount() == results) return;
    fail(fmt::format("the node has {} and {}, where {} and {} are expected", countOf(context.inputCount(), "operand"),
                     countOf(context.outputCount(), "result"), operands, results));
}

void requireShapes(std::span<const Shape> shapes, std::size_t first, std::size_t count, const Shape& expected,
                   std::string_view what) {
    for (std::size_t k = first; k < first + count; ++k) {
        if (shapes[k] == expected) continue;
        fail(fmt::format("operand {} ({}) must have shape {}, but has {}", k, what, toString(expected),
                         toString(shapes[k])));
    }
}

void inferRegion(InferContext& context, std::string_view name, std::span<const ElementType> arguments,
                 std::span<const ElementType> results) {
    std::vector<Fact> scalars;
    scalars.reserve(arguments.size());
    for (const ElementType element : arguments) scalars.push_back({Type::tensor(element, {})});
    const std::vector<Fact> given = context.inferBlock(context.attribute(name).asBlock(), std::move(scalars));
    if (given.size() != results.size()) {
        fail(fmt::format("the region {} returns {}, but must return {}", quote(name), countOf(given.size(), "value"),
                         results.size()));
    }
    for (std::size_t k = 0; k < given.size(); ++k) {
        const Type expected = Type::tensor(results[k], {});
        if (!contradicts(given[k].type, expected)) continue;
        fail(fmt::format("the region {} returns {}, but must return {}", quote(name), toString(given[k].type),
                         toString(expected)));
    }
}

std::vector<std::size_t> distinctAxes(const Ints& axes, std::size_t rank, std::string_view what) {
    hlo_tensor::requireAxes(axes, rank, what);
    return {axes.begin(), axes.end()};
}

}  // namespace hlo_regions

void registerHloRegionOps(OpRegistry& ops) {
    hlo_regions::registerReductions(ops);
    hlo_regions::registerIndexing(ops);
    hlo_regions::registerSortAndMap(ops);
    hlo_regions::registerControl(ops);
    hlo_regions::registerCollectives(ops);
}

}  // namespace opscope
