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

/// Whether a >= b whatever the named sizes are.
bool provablyAtLeast(const Dim& a, const Dim& b);

}  // namespace opscope::elementwise
