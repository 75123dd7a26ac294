#include <algorithm>
#include <cmath>
#include <limits>

#include <opscope/analysis/measures.h>
#include <opscope/analysis/node_metrics.h>
#include <opscope/analysis/profile/kernel_calls.h>
#include <opscope/trace/trace.h>

namespace opscope {
namespace {

template <class Level>
Figure figureOf(Level level) {
    return {static_cast<double>(static_cast<int>(level))};
}

void measureTime(const Trace& trace, NodeMetrics& metrics) {
    const std::vector<MeasuredPass> passes = measuredPasses(trace);
    metrics.inBodies.resize(metrics.nodes.size());
    for (const MeasuredPass& pass : passes) {
        for (const std::size_t index : pass.kernels) {
            const KernelEvent& kernel = trace.kernels[index];
            const double time = static_cast<double>(kernel.durationNs) / static_cast<double>(passes.size());
            for (const NodeId node : kernel.nodes) {
                metrics.accumulate(metrics.nodes[node.index()], {time / static_cast<double>(kernel.nodes.size())});
            }
            if (!kernel.instance.empty()) metrics.inBodies[kernel.instance.back().node.index()] += time;
        }
    }
    for (std::size_t i = 0; i < metrics.nodes.size(); ++i) {
        if (auto& time = metrics.nodes[i].value) time = std::max(0.0, *time - metrics.inBodies[i]);
    }
}

/// Gives each node the figure of its results, from figures by value index.
void gatherResults(const Graph& graph, const std::vector<Figure>& values, NodeMetrics& metrics) {
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        for (const ValueId result : graph.nodes[i].outputs) {
            if (result) metrics.accumulate(metrics.nodes[i], values[result.index()]);
        }
    }
}

void measureBytes(const Graph& graph, const GraphTypes& types, const Trace* trace, NodeMetrics& metrics) {
    std::vector<Figure> values(graph.values.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i].value = packedBytesOf(types[ValueId(i)]);
    if (trace != nullptr) {
        for (const ObservedValue& observed : trace->values) {
            std::optional<double>& bytes = values[observed.value.index()].value;
            bytes = std::max(bytes, packedBytesOf(Type::fixed(observed.type, observed.shape)));
        }
    }
    gatherResults(graph, values, metrics);
}

void measureError(const Trace& trace, NodeMetrics& metrics) {
    for (const Judgement& judgement : trace.judgements) {
        Figure error{judgement.localError};
        // A wrong shape has no difference to measure, and neither has a value that could not be recomputed.
        if (std::isnan(judgement.localError) || (judgement.localError == 0 && judgement.verdict == Verdict::Fault)) {
            error.value = std::numeric_limits<double>::infinity();
        }
        if (judgement.localError == 0 && judgement.verdict == Verdict::Unchecked) error.value.reset();
        for (const NodeId node : judgement.region) metrics.accumulate(metrics.nodes[node.index()], error);
    }
}

void measurePlacement(const Trace& trace, NodeMetrics& metrics) {
    if (!trace.run) return;
    for (const KernelEvent& kernel : trace.kernels) {
        const Figure place = figureOf(kernel.backend == trace.run->backend ? Placement::Backend : Placement::Fallback);
        for (const NodeId node : kernel.nodes) metrics.accumulate(metrics.nodes[node.index()], place);
    }
    for (const NodeId node : trace.run->fallbackNodes) metrics.nodes[node.index()] = figureOf(Placement::Fallback);
    for (const NodeId node : trace.run->foldedNodes) metrics.nodes[node.index()] = figureOf(Placement::Folded);
}

void measureFiniteness(const Graph& graph, const Trace& trace, NodeMetrics& metrics) {
    std::vector<Figure> values(graph.values.size());
    for (const ObservedValue& observed : trace.values) {
        // Complex numbers have no statistics.
        if (observed.type == ElementType::Complex64 || observed.type == ElementType::Complex128) continue;
        const Statistics& seen = observed.statistics;
        const bool infinite = seen.positiveInfinities + seen.negativeInfinities > 0;
        const Finiteness level = seen.nans > 0 ? Finiteness::Nan : infinite ? Finiteness::Infinite : Finiteness::Finite;
        metrics.accumulate(values[observed.value.index()], figureOf(level));
    }
    gatherResults(graph, values, metrics);
}

}  // namespace

void NodeMetrics::accumulate(Figure& total, const Figure& part) const {
    total.partial = total.partial || part.partial || !part.value;
    if (!part.value) return;
    const bool adds = metric == Metric::Time || metric == Metric::Flops || metric == Metric::OutputBytes;
    total.value = adds ? total.value.value_or(0) + *part.value : std::max(total.value, part.value);
}

NodeMetrics measureNodes(Metric metric, const Graph& graph, const GraphTypes& types, const Trace* trace) {
    NodeMetrics metrics{.metric = metric, .nodes = std::vector<Figure>(graph.nodes.size())};
    if (metric == Metric::OutputBytes) measureBytes(graph, types, trace, metrics);
    for (std::size_t i = 0; metric == Metric::Flops && i < graph.nodes.size(); ++i) {
        metrics.nodes[i].value = estimateFlops(graph, types, NodeId(i));
    }
    if (trace == nullptr) return metrics;
    if (metric == Metric::Time) measureTime(*trace, metrics);
    if (metric == Metric::Error) measureError(*trace, metrics);
    if (metric == Metric::Placement) measurePlacement(*trace, metrics);
    if (metric == Metric::Finiteness) measureFiniteness(graph, *trace, metrics);
    return metrics;
}

std::string whyUnmeasured(Metric metric, const Graph& graph, const GraphTypes& types, const Trace* trace) {
    const auto isResult = [&](const ObservedValue& seen) { return static_cast<bool>(graph[seen.value].producer); };
    const bool observed = trace != nullptr && std::any_of(trace->values.begin(), trace->values.end(), isResult);
    switch (metric) {
    case Metric::Time:
    case Metric::Placement:
        return trace != nullptr && trace->run && !trace->kernels.empty() ? "" : "needs a run";
    case Metric::Error:
        return trace != nullptr && !trace->judgements.empty() ? "" : "needs a comparison";
    case Metric::Finiteness:
        return observed ? "" : "needs recorded values";
    case Metric::Flops:
        for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
            if (estimateFlops(graph, types, NodeId(i)).value_or(0) > 0) return {};
        }
        return "needs arithmetic on fixed shapes";
    case Metric::OutputBytes:
        break;
    }
    for (std::size_t i = 0; i < graph.values.size(); ++i) {
        if (graph.values[i].producer && (observed || packedBytesOf(types[ValueId(i)]))) return {};
    }
    return "needs fixed shapes";
}

}  // namespace opscope
