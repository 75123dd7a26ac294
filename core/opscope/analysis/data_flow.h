#pragma once

#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/ir/graph.h>

namespace opscope {

/// As forEachRead(), without the operands of which only the type or shape matters, such as that of Shape.
void forEachDataRead(const Node& node, FunctionRef<void(ValueId)> visit);

/// By value index: whether its elements follow from those of an input, and not from weights and shapes alone.
/// Only the main block is followed.
std::vector<bool> valuesThatVary(const Graph& graph);

}  // namespace opscope
