#include <algorithm>
#include <map>

#include <opscope/base/parallel.h>
#include <opscope/base/progress.h>
#include <opscope/base/version.h>
#include <opscope/ir/describe.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/executor.h>
#include <opscope/tensor/allocation.h>

namespace opscope {
namespace {

/// Refuses at once what would fail only after the nodes before it had run, or be allocated by a plugin, which does not
/// check. Constants have been made already.
void requireRoomForResults(const Graph& graph, const FoldedGraph& folded) {
    const auto shapeOf = [&](ValueId value) {
        return value ? folded.types[value].fixedShape().value_or(Shape()) : Shape();
    };
    for (const NodeId node : folded.remaining) {
        try {
            // A result that is no larger than the first operand may be a view of it.
            const std::vector<ValueId>& operands = graph[node].inputs;
            const std::size_t shared = operands.empty() ? 1 : elementCount(shapeOf(operands.front()));
            for (const ValueId output : graph[node].outputs) {
                const Shape shape = shapeOf(output);
                if (elementCount(shape) > std::max<std::size_t>(shared, 1))
                    requireAllocatable(folded.types[output].element, shape);
            }
        } catch (const Error& error) {
            throw Error(atNode(error.diagnostic(), graph, node));
        }
    }
}

}  // namespace

Executor::Executor(const Graph& graph, const Feeds& feeds, const RunOptions& options, Recorder& recorder,
                   std::shared_ptr<BackendInstance> backend)
    : graph_(graph), feeds_(feeds), options_(options), recorder_(recorder), backend_(std::move(backend)) {
    requireRunnable(graph);
    if (!backend_ && options.backend != kReferenceBackend) {
        backend_ = std::make_shared<BackendInstance>(options.backend, options.backendOptions, threadCount());
    } else if (!options.backendOptions.empty()) {
        fail("the reference backend takes no options");
    }
    folded_ = foldConstants(graph, feeds, options.progress);
    requireRoomForResults(graph, folded_);
    partition(claim());
    values_.resize(this->graph().values.size());
    // A runtime that reads ONNX takes control flow whole, and would need a session for each node of a body.
    if (backend_ && !backend_->readsOnnx()) bodies_.emplace(this->graph(), types(), backend_, recorder_);
}

std::vector<std::uint8_t> Executor::claim() {
    if (!backend_) return std::vector<std::uint8_t>(folded_.remaining.size());
    OpscopeUnit offered(graph_, folded_.types, folded_.remaining, recorder_);
    const std::vector<std::uint8_t> claimed = backend_->claim(offered);
    const auto claimParts = [&](const InlinedGraph& draft) {
        recorder_.follow(&draft);
        OpscopeUnit parts(draft.graph, draft.types, draft.graph.main().nodes, recorder_);
        return backend_->claim(parts);
    };
    inlined_ = inlineUnclaimed(graph_, folded_, claimed, claimParts, options_.progress);
    recorder_.follow(inlined_ ? &*inlined_ : nullptr);
    return inlined_ ? inlined_->claimed : claimed;
}

void Executor::partition(const std::vector<std::uint8_t>& claimed) {
    const std::vector<NodeId>& nodes = inlined_ ? inlined_->graph.main().nodes : folded_.remaining;
    // An ONNX model has one version of each domain, and inlined nodes bring their own.
    const bool oneVersion = inlined_ && backend_ && backend_->readsOnnx();
    std::map<std::string_view, int> versions;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const Node& node = graph()[nodes[i]];
        const bool clashes =
            oneVersion && versions.try_emplace(node.domain, node.version).first->second != node.version;
        if (claimed[i] == 0 || steps_.empty() || !steps_.back().claimed || clashes) {
            steps_.push_back({.claimed = claimed[i] != 0});
            if (oneVersion) versions = {{node.domain, node.version}};
        }
        steps_.back().nodes.push_back(nodes[i]);
    }
}

void Executor::describe(RunInfo& run) const {
    run.backend = backend_ ? backend_->name() : kReferenceBackend;
    run.backendVersion = backend_ ? backend_->version() : version();
    run.foldedNodes = folded_.folded;
    if (inlined_) {
        run.fallbackNodes = inlined_->fallbackNodes;
        return;
    }
    for (const Step& step : steps_) {
        if (backend_ && !step.claimed) run.fallbackNodes.push_back(step.nodes.front());
    }
}

void Executor::compile() {
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        advance(options_.progress, "preparing", index, steps_.size());
        Step& step = steps_[index];
        if (step.claimed) {
            step.program = backend_->compile(std::make_unique<OpscopeUnit>(graph(), types(), step.nodes, recorder_));
            step.results = step.program.unit->outputs;
            continue;
        }
        const Node& node = graph()[step.nodes.front()];
        step.results = node.outputs;
        std::erase(step.results, ValueId());
        // A single pass reads each weight as it goes, so that a model need not fit in memory. Timed passes must not.
        forEachRead(node, [&](ValueId value) {
            const LazyTensor& constant = types().facts[value.index()].constant;
            const bool preload = options_.repeats > 0 || !graph()[value].weight;
            if (constant && preload && !values_[value.index()]) values_[value.index()] = constant.load();
        });
    }
    recorder_.blame({});
    scheduleReleases();
    recordConstants();
}

void Executor::scheduleReleases() {
    if (steps_.empty()) return;
    std::vector<Step*> lastUse(graph().values.size());
    for (const auto& feed : feeds_) lastUse[feed.first.index()] = &steps_.front();
    for (Step& step : steps_) {
        for (const ValueId result : step.results) lastUse[result.index()] = &step;
        for (const NodeId node : step.nodes) {
            forEachRead(graph()[node], [&](ValueId value) {
                if (lastUse[value.index()] != nullptr) lastUse[value.index()] = &step;
            });
        }
    }
    for (const ValueId output : graph().main().outputs) {
        if (lastUse[output.index()] != nullptr) lastUse[output.index()] = &steps_.back();
    }
    for (std::size_t index = 0; index < lastUse.size(); ++index) {
        if (lastUse[index] != nullptr) lastUse[index]->dying.emplace_back(index);
    }
}

void Executor::recordConstants() {
    for (const auto& [value, datum] : feeds_) recorder_.value(value, datum, Producer::Input);
    for (std::size_t index = 0; index < graph().values.size(); ++index) {
        const ValueId value(index);
        const LazyTensor& constant = types().facts[index].constant;
        if (!constant || graph()[value].block != Graph::kMain) continue;
        // Weights are in the graph already, and are observed only where they are its outputs.
        const bool wanted = graph()[value].producer ? recorder_.wants(value) : recorder_.chose(value);
        if (wanted) recorder_.value(value, constant.load(), Producer::Reference);
    }
}

void Executor::noteMemory(ValueId value, std::int64_t sign) {
    recorder_.held(value, sign * heldBytes(values_[value.index()]));
}

void Executor::runOnReference(NodeId node) {
    NodeObserver* observer = &recorder_;
    if (bodies_) observer = &*bodies_;
    std::vector<Datum> results;
    try {
        results = evaluateNode(graph(), node, values_,
                               {.seed = options_.seed, .observer = observer, .progress = options_.progress});
    } catch (const Error& error) {
        Diagnostic why = error.diagnostic();
        if (!why.node || *why.node < graph_.nodes.size()) throw;
        const NodeId part(*why.node);
        why.node.reset();
        why.place.clear();
        throw Error(recorder_.locate(std::move(why), {&part, 1}));
    }
    const std::vector<ValueId>& outputs = graph()[node].outputs;
    for (std::size_t position = 0; position < outputs.size(); ++position) {
        if (outputs[position]) values_[outputs[position].index()] = std::move(results[position]);
    }
}

std::vector<Datum> Executor::outputs() const {
    std::vector<Datum> results;
    for (const ValueId output : graph().main().outputs) {
        const LazyTensor& constant = types().facts[output.index()].constant;
        results.push_back(constant && !values_[output.index()] ? constant.load() : values_[output.index()]);
    }
    return results;
}

std::vector<Datum> Executor::runPass() {
    std::vector<Datum> results;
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
        if (index + 1 == steps_.size()) results = outputs();
        for (const ValueId value : step.dying) {
            noteMemory(value, -1);
            values_[value.index()] = {};
        }
    }
    return steps_.empty() ? outputs() : results;
}

}  // namespace opscope
