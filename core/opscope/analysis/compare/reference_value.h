#pragma once

#include <opscope/trace/trace.h>

namespace opscope {

class Progress;

/// What the reference computes for a node's result in the main block, from the nearest values whose elements the trace
/// holds. The observed value's difference from it is the local error that judgeTrace() judges.
/// Throws if an input or weight that it needs cannot be had, or if the reference refuses the operands.
Tensor referenceValue(const Trace& trace, ValueId value, Progress* progress = nullptr);

}  // namespace opscope
