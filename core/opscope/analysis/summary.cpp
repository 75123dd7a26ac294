#include <algorithm>
#include <map>

#include <opscope/analysis/summary.h>
#include <opscope/ir/describe.h>
#include <opscope/ir/model_notes.h>

namespace opscope {

OpCounts countOps(const Graph& graph, const std::vector<NodeId>& nodes) {
    std::map<std::string, std::size_t> byName;
    for (const NodeId node : nodes) ++byName[qualifiedOp(graph[node])];
    OpCounts counts(byName.begin(), byName.end());
    std::stable_sort(counts.begin(), counts.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
    return counts;
}

GraphSummary summarise(const Graph& graph, const GraphTypes& types) {
    GraphSummary summary{.nodeCount = graph.nodes.size(), .flops = 0.0};
    const bool hasLines = graph.provenance.frameCount() > 1;
    std::vector<NodeId> nodes;
    nodes.reserve(graph.nodes.size());
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        const NodeId node = nodes.emplace_back(index);
        const Origin origin = hasLines ? originOf(graph, node) : Origin();
        summary.nodesWithSource += origin.userFrame != 0 ? 1 : 0;
        summary.nodesWithInferredSource += origin.userFrame != 0 && origin.inferred ? 1 : 0;
        const std::optional<double> flops = summary.flops ? estimateFlops(graph, types, node) : std::nullopt;
        summary.flops = flops ? std::optional(*summary.flops + *flops) : std::nullopt;
    }
    summary.ops = countOps(graph, nodes);
    summary.unknownOps = countOps(graph, types.unknownOps);
    for (const Value& value : graph.values) {
        if (!value.weight) continue;
        if (!isRunningStatistic(value)) summary.parameterCount += value.weight.size();
        summary.weightBytes += value.weight.packedBytes();
        if (!summary.missingWeights) summary.missingWeights = value.weight.whyUnavailable();
    }
    // StableHLO has no initializers: a model's weights are constants.
    for (const Node& node : graph.nodes) {
        const Attribute* value =
            node.domain == "stablehlo" && node.op == "constant" ? node.attributes.find("value") : nullptr;
        if (value == nullptr || value->kind() != AttributeKind::Tensor || value->asTensor().shape().empty()) continue;
        summary.parameterCount += value->asTensor().size();
        summary.weightBytes += value->asTensor().packedBytes();
    }
    return summary;
}

}  // namespace opscope
