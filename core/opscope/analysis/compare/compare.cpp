#include <algorithm>
#include <numeric>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/regions.h>
#include <opscope/runtime/backends.h>

namespace opscope {
namespace {

constexpr std::size_t kMostSuggested = 8;
constexpr std::size_t kMostRegionsCut = 3;

int weightOf(const Graph& graph, NodeId node, BlockId innermost) {
    switch (categoryOf(graph, graph[node])) {
    case OpCategory::ControlFlow:
        return graph[node].block == innermost ? 3 : 0;  // Around a body, it only passed operands in.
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

/// Cuts through the culprit's region or, if nothing is wrong, through the longest unchecked ones.
std::vector<ValueId> suggestValues(const Trace& trace, const Comparison& comparison) {
    std::vector<const std::vector<NodeId>*> regions;
    if (!comparison.faults.empty()) regions.push_back(&comparison.culpritRegion);
    for (const Judgement& judgement : trace.judgements) {
        if (comparison.faults.empty() && judgement.verdict == Verdict::Unchecked) regions.push_back(&judgement.region);
    }
    std::stable_sort(regions.begin(), regions.end(),
                     [](const auto* a, const auto* b) { return a->size() > b->size(); });
    regions.resize(std::min(regions.size(), kMostRegionsCut));
    std::vector<ValueId> values;
    for (const std::vector<NodeId>* region : regions) {
        for (const ValueId value : cutValues(trace, *region)) {
            if (values.size() < kMostSuggested && std::find(values.begin(), values.end(), value) == values.end())
                values.push_back(value);
        }
    }
    return values;
}

}  // namespace

NodeId leadingNode(const Graph& graph, const std::vector<NodeId>& region) {
    const auto heaviest = std::max_element(region.begin(), region.end(), [&](NodeId a, NodeId b) {
        return weightOf(graph, a, graph[region.back()].block) < weightOf(graph, b, graph[region.back()].block);
    });
    return heaviest != region.end() ? *heaviest : NodeId();
}

const KernelEvent* culpritKernel(const Trace& trace, const Comparison& comparison) {
    const auto found = std::find_if(trace.kernels.begin(), trace.kernels.end(), [&](const KernelEvent& kernel) {
        return std::find(kernel.nodes.begin(), kernel.nodes.end(), comparison.culprit) != kernel.nodes.end();
    });
    return found != trace.kernels.end() ? &*found : nullptr;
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
    result.observeNext = suggestValues(trace, result);
    return result;
}

}  // namespace opscope
