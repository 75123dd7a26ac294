#pragma once

#include <span>
#include <string_view>

#include <opscope/builder/hlo_types.h>

/// The result types of StableHLO's ops, by the specification's constraints. Each function throws for operands or
/// arguments that break them. Private to builder/.
namespace opscope::hlo::rules {

using Type = opscope::Type;
using Types = std::span<const Type>;

/// Throws for a tuple or token.
const Dims& dimsOf(const Type& type);
Type withElement(const Type& type, ElementType element);
Type scalarOf(const Type& type);

void requireType(const Type& actual, const Type& expected, std::string_view what);

/// `kinds` has letters for those allowed: p predicate, s signed, u unsigned, f float, c complex.
void requireElements(const Type& type, std::string_view kinds);

/// Throws unless they are distinct axes of that rank.
void requireAxes(const Ints& axes, std::size_t rank, std::string_view what);

/// `values`, or `count` times `fallback` if there are none.
Ints orAll(const Ints& values, std::size_t count, std::int64_t fallback);

/// The type that all these tensors share.
Type common(Types types);

Type reshape(const Type& x, const Shape& shape);
Type broadcast(const Type& x, const Shape& shape, const Ints& dimensions);
Type transpose(const Type& x, const Ints& permutation);
Type concatenate(Types parts, std::int64_t dimension);
Type slice(const Type& x, const Ints& starts, const Ints& limits, const Ints& strides);
Type pad(const Type& x, const Ints& low, const Ints& high, const Ints& interior);

/// A part of `x` of these sizes, from a scalar start for each axis.
Type dynamicSlice(const Type& x, Types starts, const Dims& sizes);

Type reduce(const Type& x, const Ints& dimensions);
Type reduceWindow(const Type& x, const Shape& sizes, const Window& window);
Type convolution(const Type& x, const Type& kernel, const Convolution& options);
Type dot(const Type& lhs, const Type& rhs, const DotDimensionNumbers& numbers);
Type gather(const Type& x, const Type& indices, const GatherDimensionNumbers& numbers, const Dims& sliceSizes);
Type scatter(const Type& x, const Type& indices, const Type& updates, const ScatterDimensionNumbers& numbers);

}  // namespace opscope::hlo::rules
