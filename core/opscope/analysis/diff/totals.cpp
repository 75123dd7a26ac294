#include <opscope/analysis/diff/diff.h>
#include <opscope/analysis/memory/lifetimes.h>
#include <opscope/analysis/summary.h>

namespace opscope {

GraphTotals totalsOf(const Graph& graph) {
    const GraphTypes types = inferTypes(graph);
    const GraphSummary summary = summarise(graph, types);
    const Lifetimes lifetimes = computeLifetimes(graph, types);
    return {.nodes = summary.nodeCount,
            .parameters = summary.parameterCount,
            .flops = summary.flops,
            .peakBytes = lifetimes.unknownSizes == 0 ? std::optional(lifetimes.peakBytes) : std::nullopt};
}

}  // namespace opscope
