#pragma once

#include <opscope/ops/expander.h>
#include <opscope/ops/registry.h>

/// The StableHLO and CHLO ops that have no regions. Most are written out as ONNX ops.
namespace opscope::hlo_tensor {

void registerElementwise(OpRegistry& ops);
void registerSpecialFunctions(OpRegistry& ops);
void registerBitOps(OpRegistry& ops);
void registerMovement(OpRegistry& ops);
void registerDot(OpRegistry& ops);
void registerConvolution(OpRegistry& ops);

/// Adds an op named "abs" to the domain stablehlo, and one named "chlo.erf" to chlo.
void define(OpRegistry& ops, OpDef op);

/// The type that the node declares for a result.
const Type& resultType(const OpContext& context, std::size_t position = 0);
Shape resultShape(const OpContext& context);

/// Throws if the node declares another type for that result.
void checkResult(const OpContext& context, const Type& computed, std::size_t position = 0);

/// Throws unless the operands may have one type, as nothing broadcasts implicitly.
void requireAlike(const Type& a, const Type& b);

/// Sets a result, after checking it against its declared type.
void finish(Expander& e, ValueId value, std::size_t position = 0);

/// Where a size is no number yet, this ends the expansion until the graph runs.
Shape shapeOf(const Expander& e, ValueId value);

/// A list with one entry, of at least `least`, for each of `count` axes. An absent list is all `fallback`, if given.
Ints listPerAxis(const OpContext& context, std::string_view name, std::size_t count, std::int64_t least,
                 std::optional<std::int64_t> fallback = std::nullopt);

/// Throws unless these are distinct axes in [0, rank): StableHLO has no negative ones.
void requireAxes(const Ints& axes, std::size_t rank, std::string_view what);

/// A field of a dimension-numbers record, which leaves out empty lists.
Ints listField(const Attributes& fields, std::string_view name);

/// The type in which products of these operands are summed for a result of that type.
ElementType accumulatorType(ElementType lhs, ElementType rhs, ElementType result);

// Each emits nothing where it would change nothing.
ValueId converted(Expander& e, ValueId value, ElementType type);
ValueId reshaped(Expander& e, ValueId value, const Shape& shape);
ValueId reversed(Expander& e, ValueId value, const Ints& axes);

/// Puts `interior` copies of the scalar `fill` between neighbours, and then pads the edges. Negative padding crops.
ValueId padded(Expander& e, ValueId value, ValueId fill, const Ints& low, const Ints& high, const Ints& interior);

ValueId zeros(Expander& e, ElementType type, const Shape& shape);

}  // namespace opscope::hlo_tensor
