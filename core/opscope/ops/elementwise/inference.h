#pragma once

#include <span>

#include <opscope/base/function_ref.h>
#include <opscope/ops/infer_context.h>

namespace opscope::elementwise {

/// Gives result 0 this element type and the shape to which all operands broadcast.
void inferBroadcast(InferContext& context, ElementType element);

/// Gives result 0 this element type and operand 0's shape.
void inferSameShape(InferContext& context, ElementType element);

/// Where result 0 is part of a shape computation, gives each of its elements as a formula of the operands' own.
/// It does nothing where all operands are constants, which the kernel folds.
void followSizes(InferContext& context, FunctionRef<Dim(std::span<const Dim>)> formula);

/// Exporters compute some sizes in floats, as in floor(height * 0.5). The Fact::elements of a float tensor count in
/// parts of which this many make 1, and are unknown where that would not be exact.
inline constexpr std::int64_t kRealUnit = 1024;

/// An operand's elements in those parts, if they are known or follow from sizes.
std::optional<Dims> realSizes(const InferContext& context, std::size_t position);

/// As followSizes, where an operand or the result is a float. The formula takes and gives parts of kRealUnit.
void followRealSizes(InferContext& context, FunctionRef<Dim(std::span<const Dim>)> formula);

/// a / b, or unknown if that may leave a remainder.
Dim dividedExactly(const Dim& a, const Dim& b);

/// Whether a >= b whatever the named sizes are.
bool provablyAtLeast(const Dim& a, const Dim& b);

}  // namespace opscope::elementwise
