#pragma once

#include <map>
#include <vector>

#include <opscope/analysis/compare/compare.h>

namespace opscope {

/// The culprit's region as a graph by itself.
struct ReproCase {
    Graph graph;  ///< Its inputs and outputs have distinct names. Its outputs' types are not declared.
    Feeds feeds;
    std::vector<NodeId> nodes;                   ///< In the whole graph.
    std::map<ValueId, ValueId> values;           ///< From the whole graph's to this one's.
    std::vector<ObservedValue> observedOutputs;  ///< What the backend gave for them, under this graph's ids.
};

/// Operands come from the trace, and failing that from the reference. Constant ones become weights.
/// A node in a body whose operands the trace lacks is stood for by the node of the main block that holds it.
ReproCase cutOutCulprit(const Trace& trace, const Comparison& comparison, Progress* progress);

}  // namespace opscope
