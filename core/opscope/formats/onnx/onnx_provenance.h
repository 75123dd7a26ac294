#pragma once

#include <opscope/ir/graph.h>

namespace opscope::onnx {

/// Gives each node, input and weight of a sealed graph an "onnx" record, and each node that PyTorch described a
/// "pytorch" record as that one's parent. Annotations that the records can reproduce exactly are taken off the nodes.
void recordProvenance(Graph& graph);

/// A node's annotations with what recordProvenance() took off put back.
Annotations restoredAnnotations(const Graph& graph, const Node& node);

/// Whether importing finds the node's origin again from its name and its restored annotations alone.
bool originSurvivesExport(const Graph& graph, const Node& node);

}  // namespace opscope::onnx
