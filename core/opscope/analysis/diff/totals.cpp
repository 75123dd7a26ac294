#include <opscope/analysis/diff/canonical.h>
#include <opscope/analysis/diff/diff.h>
#include <opscope/analysis/memory/lifetimes.h>
#include <opscope/analysis/summary.h>

namespace opscope {

GraphTotals totalsOf(const Graph& graph) {
    const GraphTypes types = inferTypes(graph);
    const GraphSummary summary = summarise(graph, types);
    const Lifetimes lifetimes = computeLifetimes(graph, types);
    GraphTotals totals{.nodes = summary.nodeCount,
                       .parameters = summary.parameterCount,
                       .flops = summary.flops,
                       .peakBytes = lifetimes.unknownSizes == 0 ? std::optional(lifetimes.peakBytes) : std::nullopt};
    // A Constant is no different from an initializer.
    for (const Node& node : graph.nodes) {
        if (!isWeightNode(node)) continue;
        --totals.nodes;
        // The summary has counted those of StableHLO.
        if (node.domain.empty()) totals.parameters += weightBehind(graph, node.outputs[0]).size();
    }
    return totals;
}

}  // namespace opscope
