#include <algorithm>

#include <opscope/base/parallel.h>
#include <opscope/base/progress.h>
#include <opscope/base/version.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/executor.h>

namespace opscope {

Executor::Executor(const Graph& graph, const Feeds& feeds, const RunOptions& options, Recorder& recorder)
    : graph_(graph), feeds_(feeds), options_(options), recorder_(recorder), values_(graph.values.size()) {
    requireRunnable(graph);
    if (options.backend != kReferenceBackend) {
        backend_.emplace(options.backend, options.backendOptions, threadCount());
    } else if (!options.backendOptions.empty()) {
        fail("the reference backend takes no options");
    }
    folded_ = foldConstants(graph, feeds, options.progress);
    partition();
}

void Executor::partition() {
    const std::vector<NodeId>& nodes = folded_.remaining;
    std::vector<std::uint8_t> claimed(nodes.size());
    if (backend_) {
        OpscopeUnit offered(graph_, folded_.types, nodes, recorder_);
        claimed = backend_->claim(offered);
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (claimed[i] == 0 || steps_.empty() || !steps_.back().claimed) steps_.push_back({.claimed = claimed[i] != 0});
        steps_.back().nodes.push_back(nodes[i]);
    }
}

void Executor::describe(RunInfo& run) const {
    run.backend = backend_ ? backend_->name() : kReferenceBackend;
    run.backendVersion = backend_ ? backend_->version() : version();
    run.foldedNodes = folded_.folded;
    for (const Step& step : steps_) {
        if (backend_ && !step.claimed) run.fallbackNodes.push_back(step.nodes.front());
    }
}

void Executor::compile() {
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        advance(options_.progress, "preparing", index, steps_.size());
        Step& step = steps_[index];
        if (step.claimed) {
            step.program =
                backend_->compile(std::make_unique<OpscopeUnit>(graph_, folded_.types, step.nodes, recorder_));
            step.results = step.program.unit->outputs;
            continue;
        }
        const Node& node = graph_[step.nodes.front()];
        step.results = node.outputs;
        std::erase(step.results, ValueId());
        // A single pass reads each weight as it goes, so that a model need not fit in memory. Timed passes must not.
        forEachRead(node, [&](ValueId value) {
            const LazyTensor& constant = folded_.types.facts[value.index()].constant;
            const bool preload = options_.repeats > 0 || !graph_[value].weight;
            if (constant && preload && !values_[value.index()]) values_[value.index()] = constant.load();
        });
    }
    recorder_.blame({});
    scheduleReleases();
    recordConstants();
}

void Executor::scheduleReleases() {
    if (steps_.empty()) return;
    std::vector<Step*> lastUse(graph_.values.size());
    for (const auto& feed : feeds_) lastUse[feed.first.index()] = &steps_.front();
    for (Step& step : steps_) {
        for (const ValueId result : step.results) lastUse[result.index()] = &step;
        for (const NodeId node : step.nodes) {
            forEachRead(graph_[node], [&](ValueId value) {
                if (lastUse[value.index()] != nullptr) lastUse[value.index()] = &step;
            });
        }
    }
    for (const ValueId output : graph_.main().outputs) {
        if (lastUse[output.index()] != nullptr) lastUse[output.index()] = &steps_.back();
    }
    for (std::size_t index = 0; index < lastUse.size(); ++index) {
        if (lastUse[index] != nullptr) lastUse[index]->dying.emplace_back(index);
    }
}

void Executor::recordConstants() {
    for (const auto& [value, datum] : feeds_) recorder_.value(value, {}, datum, Producer::Input);
    for (std::size_t index = 0; index < graph_.values.size(); ++index) {
        const ValueId value(index);
        const LazyTensor& constant = folded_.types.facts[index].constant;
        if (!constant || graph_[value].block != Graph::kMain) continue;
        // Weights are in the graph already, and are observed only where they are its outputs.
        const bool wanted = graph_[value].producer ? recorder_.wants(value) : recorder_.chose(value);
        if (wanted) recorder_.value(value, {}, constant.load(), Producer::Reference);
    }
}

void Executor::noteMemory(ValueId value, std::int64_t sign) {
    recorder_.held(value, sign * heldBytes(values_[value.index()]));
}

void Executor::runOnReference(NodeId node) {
    std::vector<Datum> results = evaluateNode(
        graph_, node, values_, {.seed = options_.seed, .observer = &recorder_, .progress = options_.progress});
    const std::vector<ValueId>& outputs = graph_[node].outputs;
    for (std::size_t position = 0; position < outputs.size(); ++position) {
        if (outputs[position]) values_[outputs[position].index()] = std::move(results[position]);
    }
}

void Executor::runPass() {
    for (const auto& [value, datum] : feeds_) {
        values_[value.index()] = datum;
        noteMemory(value, 1);
    }
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        advance(options_.progress, "running", index, steps_.size());
        const Step& step = steps_[index];
        if (step.claimed) {
            backend_->run(step.program, values_);
        } else {
            runOnReference(step.nodes.front());
        }
        for (const ValueId result : step.results) noteMemory(result, 1);
        for (const ValueId value : step.dying) {
            noteMemory(value, -1);
            values_[value.index()] = {};
        }
    }
}

}  // namespace opscope
