#include <opscope/analysis/data_flow.h>
#include <opscope/analysis/diff/stepped_run.h>

namespace opscope {

SteppedRun::SteppedRun(const Graph& graph, const Feeds& feeds, const InterpreterOptions& options)
    : graph_(&graph),
      options_(options),
      values_(graph.values.size()),
      altered_(graph.values.size()),
      lastStep_(graph.values.size()) {
    for (const auto& [input, datum] : feeds) values_[input.index()] = datum;
    for (std::size_t step = 0; step < graph.main().nodes.size(); ++step)
        forEachRead(graph[graph.main().nodes[step]], [&](ValueId read) { lastStep_[read.index()] = step; });
    for (const ValueId output : graph.main().outputs) lastStep_[output.index()] = SIZE_MAX;
}

const Node& SteppedRun::step(const SteppedRun* twin) {
    const std::vector<NodeId>& order = graph_->main().nodes;
    if (done_ > 0) {
        const auto release = [&](ValueId value) {
            if (value && lastStep_[value.index()] < done_) values_[value.index()] = {};
        };
        const Node& previous = (*graph_)[order[done_ - 1]];
        forEachRead(previous, release);
        for (const ValueId output : previous.outputs) release(output);
    }
    const NodeId id = order[done_++];
    const Node& node = (*graph_)[id];
    bool altered = false;
    forEachDataRead(node, [&](ValueId read) { altered = altered || altered_[read.index()]; });
    const bool lent = twin != nullptr && !altered;
    std::vector<Datum> results = lent ? std::vector<Datum>() : evaluateNode(*graph_, id, values_, options_);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        const ValueId output = node.outputs[i];
        if (!output) continue;
        values_[output.index()] = lent ? twin->value(output) : std::move(results[i]);
        altered_[output.index()] = altered;
    }
    return node;
}

Datum SteppedRun::value(ValueId id) const {
    const LazyTensor& weight = (*graph_)[id].weight;
    return !values_[id.index()] && weight ? Datum(weight.load()) : values_[id.index()];
}

void SteppedRun::replace(ValueId id, Datum datum) {
    values_[id.index()] = std::move(datum);
    altered_[id.index()] = true;
}

}  // namespace opscope
