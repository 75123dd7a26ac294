#include <algorithm>
#include <numeric>

#include <opscope/analysis/compare/compare.h>
#include <opscope/ops/registry.h>
#include <opscope/runtime/backends.h>

namespace opscope {
namespace {

int weightOf(const Node& node) {
    const OpDef* op = OpRegistry::global().find(node);
    switch (op != nullptr ? op->category : OpCategory::Other) {
    case OpCategory::Constant:
    case OpCategory::Shape:
        return 0;
    case OpCategory::Movement:
        return 1;
    case OpCategory::Activation:
    case OpCategory::Elementwise:
    case OpCategory::Quantisation:
        return 2;
    default:
        return 3;
    }
}

std::vector<NodeId> unobservedNodes(const Trace& trace) {
    if (!trace.run || trace.run->outcome != Outcome::Finished) return {};
    std::vector<bool> accounted(trace.graph->nodes.size());
    for (const NodeId node : trace.run->fallbackNodes) accounted[node.index()] = true;
    for (const NodeId node : trace.run->foldedNodes) accounted[node.index()] = true;
    for (const Judgement& judgement : trace.judgements) {
        for (const NodeId node : judgement.region) accounted[node.index()] = true;
    }
    for (const KernelEvent& kernel : trace.kernels) {
        if (kernel.backend == kReferenceBackend && !kernel.nodes.empty())
            accounted[kernel.nodes.front().index()] = true;
    }
    std::vector<NodeId> nodes = trace.graph->main().nodes;
    std::erase_if(nodes, [&](NodeId node) { return accounted[node.index()]; });
    return nodes;
}

}  // namespace

NodeId leadingNode(const Graph& graph, const std::vector<NodeId>& region) {
    const auto heaviest = std::max_element(region.begin(), region.end(),
                                           [&](NodeId a, NodeId b) { return weightOf(graph[a]) < weightOf(graph[b]); });
    return heaviest != region.end() ? *heaviest : NodeId();
}

Comparison summariseComparison(const Trace& trace) {
    Comparison result;
    const std::vector<Judgement>& judgements = trace.judgements;
    for (std::size_t index = 0; index < judgements.size(); ++index) {
        const Verdict verdict = judgements[index].verdict;
        if (verdict == Verdict::Fault) result.faults.push_back(index);
        result.ok += verdict == Verdict::Ok ? 1 : 0;
        result.inherited += verdict == Verdict::Inherited ? 1 : 0;
        result.unchecked += verdict == Verdict::Unchecked ? 1 : 0;
    }
    if (!result.faults.empty()) {
        result.culpritRegion = judgements[result.faults.front()].region;
    } else if (trace.run && (trace.run->outcome == Outcome::Crashed || trace.run->outcome == Outcome::TimedOut)) {
        result.culpritRegion = trace.run->runningNodes;
    }
    result.culprit = leadingNode(*trace.graph, result.culpritRegion);
    result.worst.resize(judgements.size());
    std::iota(result.worst.begin(), result.worst.end(), std::size_t{0});
    const auto rank = [&](std::size_t index) {
        const Judgement& judgement = judgements[index];
        if (judgement.verdict == Verdict::Fault) return std::pair(0, 0.0);
        return std::pair(judgement.verdict == Verdict::Unchecked ? 1 : 2, -judgement.boundRatio);
    };
    std::stable_sort(result.worst.begin(), result.worst.end(),
                     [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });
    result.unobserved = unobservedNodes(trace);
    return result;
}

}  // namespace opscope
