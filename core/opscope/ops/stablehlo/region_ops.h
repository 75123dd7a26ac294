#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <opscope/ops/bound_context.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/registry.h>

/// StableHLO's ops that have regions or take indices, and what their inferences share.
namespace opscope::hlo_regions {

void registerReductions(OpRegistry& ops);
void registerIndexing(OpRegistry& ops);
void registerSortAndMap(OpRegistry& ops);
void registerControl(OpRegistry& ops);
void registerCollectives(OpRegistry& ops);

inline constexpr Arity kOneOrMore{1, kAnyNumber};
inline constexpr Arity kAny{0, kAnyNumber};

/// Adds an op to the "stablehlo" domain.
void addOp(OpRegistry& ops, OpDef op);

/// A result's type as the program writes it. Unknown if it does not.
Type writtenType(const OpContext& context, std::size_t position);

/// The written element type, which may be wider than the operand's, or else `fallback`.
ElementType writtenElement(const OpContext& context, std::size_t position, ElementType fallback);

/// The shapes of all operands, which must be tensors. Nothing while any size is unknown.
std::optional<std::vector<Shape>> operandShapes(const InferContext& context);

/// Sets a result, whose shape must be the written one. With no `shape`, it is taken to be.
void setResult(InferContext& context, std::size_t position, ElementType element, const std::optional<Shape>& shape);

/// Throws unless the node has exactly so many.
void requireCounts(const OpContext& context, std::size_t operands, std::size_t results);

/// Throws unless `count` shapes from `first` on are all `expected`. `what` names them: "initial value".
void requireShapes(std::span<const Shape> shapes, std::size_t first, std::size_t count, const Shape& expected,
                   std::string_view what);

/// Infers a region from scalars of these types to scalars of those.
void inferRegion(InferContext& context, std::string_view name, std::span<const ElementType> arguments,
                 std::span<const ElementType> results);

/// Axes as positions. They must differ, and none is negative.
std::vector<std::size_t> distinctAxes(const Ints& axes, std::size_t rank, std::string_view what);

}  // namespace opscope::hlo_regions
