#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <opscope/ir/graph.h>
#include <opscope/tensor/datum.h>
#include <opscope/tensor/precision.h>

namespace opscope {

class Progress;

/// Data for inputs of the main block.
using Feeds = std::vector<std::pair<ValueId, Datum>>;

/// Told of each node that the interpreter runs, also inside subgraphs and functions, but not inside expansions.
class NodeObserver {
public:
    virtual ~NodeObserver() = default;
    virtual void beforeNode(NodeId node, const Instance& instance) = 0;

    /// One datum for each of the node's outputs. They may be replaced.
    virtual void afterNode(NodeId node, const Instance& instance, std::vector<Datum>& results) = 0;
};

struct InterpreterOptions {
    bool trackErrors = false;  ///< Give each result its Datum::bound.

    /// The arithmetic that the bounds allow for. It does not change the results.
    Precision precision = Precision::Float32;

    std::uint64_t seed = 0;  ///< For random ops.
    NodeObserver* observer = nullptr;
    Progress* progress = nullptr;
};

/// Runs one node of the main block on the reference. `values` holds, by value index, its operands and captures;
/// a weight that is not there is read from the graph. Returns a datum for each of its outputs.
std::vector<Datum> evaluateNode(const Graph& graph, NodeId node, const std::vector<Datum>& values,
                                const InterpreterOptions& options = {});

/// Runs a whole graph on the reference, freeing each value after its last use. Returns its outputs in order.
std::vector<Datum> evaluateGraph(const Graph& graph, const Feeds& feeds, const InterpreterOptions& options = {});

/// Throws unless every op is known and every weight can be read. One message covers all that share a cause.
void requireRunnable(const Graph& graph);

}  // namespace opscope
