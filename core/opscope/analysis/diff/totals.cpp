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
        if (node.op != "Constant" || !node.domain.empty() || node.outputs.empty() || !node.outputs[0]) continue;
        --totals.nodes;
        totals.parameters += elementCount(types[node.outputs[0]].fixedShape().value_or(Shape{0}));
    }
    return totals;
}

}  // namespace opscope
