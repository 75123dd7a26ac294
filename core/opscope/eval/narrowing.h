#pragma once

#include <span>
#include <vector>

#include <opscope/ir/graph.h>
#include <opscope/ops/bound_context.h>
#include <opscope/tensor/precision.h>

// How a runtime computes a float32 graph in a narrower type, and what that adds to the bounds. See docs/precision.md.
namespace opscope {

/// The type that holds results, which for TF32 is float32.
ElementType storageOf(Precision precision);

double unitRoundoff(Precision precision);

/// A float32 tensor with each element rounded to nearest in `precision`. Any other tensor is returned as it is.
Tensor narrowed(const Tensor& tensor, Precision precision);

/// Whether a runtime rounds this operand of the op.
bool narrowsOperand(const OpDef& op, std::size_t position, Precision precision);

/// The operands, with bounds that cover their rounding, unless widenResults() accounts for it.
std::vector<Datum> widenOperands(const OpDef& op, std::span<const Datum> operands, Precision precision);

/// Widens the bounds that the op gave its results, which `context` also refers to.
void widenResults(BoundContext& context, std::span<Datum> results, Precision precision);

/// MatMulNBits's accuracy_level lets a runtime round the first operand. Widens that operand's bound, or returns a
/// narrower precision than the one given. Does nothing for other nodes.
Precision allowForAccuracyLevel(const Node& node, std::span<Datum> operands, Precision precision);

}  // namespace opscope
