#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/eval/interpreter.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

/// The nodes that a run can reach: a function that nothing calls may hold anything.
std::vector<NodeId> reachableNodes(const Graph& graph) {
    std::vector<NodeId> nodes;
    std::vector<bool> seen(graph.blocks.size());
    for (std::vector<BlockId> pending{Graph::kMain}; !pending.empty();) {
        const BlockId block = pending.back();
        pending.pop_back();
        if (seen[block.index()]) continue;
        seen[block.index()] = true;
        for (const NodeId node : graph[block].nodes) {
            nodes.push_back(node);
            for (const BlockId inner : subgraphsOf(graph[node])) pending.push_back(inner);
            if (const Function* function = graph.calledFunction(graph[node])) pending.push_back(function->body);
        }
    }
    return nodes;
}

void requireKnownOps(const Graph& graph, const std::vector<NodeId>& nodes) {
    std::vector<std::string> names;
    std::vector<NodeId> unknown;
    for (const NodeId id : nodes) {
        const Node& node = graph[id];
        if (OpRegistry::global().find(node) != nullptr || graph.calledFunction(node) != nullptr) continue;
        unknown.push_back(id);
        const bool tooOld = OpRegistry::global().find(node.domain, node.op, kLatestOpset) != nullptr;
        std::string name = qualifiedOp(node) + (tooOld ? fmt::format(" at opset {}", node.version) : "");
        if (names.size() < 100 && std::find(names.begin(), names.end(), name) == names.end())
            names.push_back(std::move(name));
    }
    if (unknown.empty()) return;
    const bool blocked = std::any_of(unknown.begin(), unknown.end(),
                                     [&](NodeId id) { return graph[id].domain == "com.microsoft.nchwc"; });
    throw Error(atNode(
        {.cause =
             fmt::format("the reference has no kernel for {} ({})", listOf(names), countOf(unknown.size(), "node")),
         .remedy = blocked
                       ? "these ops are laid out for one machine; save the model again from ONNX Runtime at the "
                         "extended optimisation level"
                       : "export the model with standard ONNX ops; `opscope info` and `opscope view` work as it is"},
        graph, unknown.front()));
}

void requireReadable(const LazyTensor& tensor) {
    if (std::optional<Diagnostic> why = tensor.whyUnavailable()) throw Error(std::move(*why));
}

}  // namespace

void requireRunnable(const Graph& graph) {
    const std::vector<NodeId> nodes = reachableNodes(graph);
    requireKnownOps(graph, nodes);
    for (const NodeId node : nodes) {
        forEachRead(graph[node], [&](ValueId value) { requireReadable(graph[value].weight); });
        for (const NamedAttribute& attribute : graph[node].attributes) {
            if (attribute.value.kind() == AttributeKind::Tensor) requireReadable(attribute.value.asTensor());
        }
    }
}

}  // namespace opscope
