#include <opscope/analysis/compare/reference_value.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/eval/interpreter.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

/// The nodes from the nearest observed values up to `last`, in execution order.
std::vector<NodeId> regionBefore(const Graph& graph, NodeId last, const std::vector<const ObservedValue*>& observed) {
    std::vector<bool> needed(graph.nodes.size());
    needed[last.index()] = true;
    std::vector<NodeId> region;
    for (auto id = graph.main().nodes.rbegin(); id != graph.main().nodes.rend(); ++id) {
        if (!needed[id->index()]) continue;
        region.push_back(*id);
        forEachRead(graph[*id], [&](ValueId operand) {
            if (observed[operand.index()] != nullptr || graph[operand].weight) return;
            if (!graph[operand].producer) {
                fail("the trace does not hold the input " + quote(labelOf(graph, operand)),
                     "record it again with --values all");
            }
            needed[graph[operand].producer.index()] = true;
        });
    }
    return {region.rbegin(), region.rend()};
}

}  // namespace

Tensor referenceValue(const Trace& trace, ValueId value, Progress* progress) {
    const Graph& graph = *trace.graph;
    if (!graph[value].producer || graph[value].block != Graph::kMain) {
        fail(quote(labelOf(graph, value)) + " is not the result of a node in the main graph");
    }
    std::vector<const ObservedValue*> observed(graph.values.size());
    for (const ObservedValue& seen : trace.values) {
        if (seen.data && seen.instance.empty() && seen.value != value) observed[seen.value.index()] = &seen;
    }
    const std::vector<NodeId> region = regionBefore(graph, graph[value].producer, observed);
    std::vector<NodeId> lastReader(graph.values.size());
    for (const NodeId id : region) forEachRead(graph[id], [&](ValueId operand) { lastReader[operand.index()] = id; });

    // Errors are tracked as they are when judging, so that every op takes the same route to its result.
    const InterpreterOptions options{
        .trackErrors = true, .seed = trace.run ? trace.run->seed : 0, .progress = progress};
    std::vector<Datum> values(graph.values.size());
    for (std::size_t step = 0; step < region.size(); ++step) {
        advance(progress, "computing the reference", step, region.size());
        const Node& node = graph[region[step]];
        forEachRead(node, [&](ValueId operand) {
            const ObservedValue* seen = observed[operand.index()];
            if (seen != nullptr && !values[operand.index()]) values[operand.index()] = seen->data.load();
        });
        std::vector<Datum> results = evaluateNode(graph, region[step], values, options);
        for (std::size_t i = 0; i < node.outputs.size(); ++i) {
            const ValueId output = node.outputs[i];
            if (output && observed[output.index()] == nullptr) values[output.index()] = std::move(results[i]);
        }
        forEachRead(node, [&](ValueId operand) {
            if (lastReader[operand.index()] == region[step]) values[operand.index()] = {};
        });
    }
    if (!values[value.index()].tensor) fail("the reference's result is not a tensor");
    return values[value.index()].tensor;
}

}  // namespace opscope
