#include <algorithm>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/hash.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/eval/expansion.h>
#include <opscope/eval/holdings.h>
#include <opscope/eval/inference.h>
#include <opscope/eval/interceptor.h>
#include <opscope/eval/interpreter.h>
#include <opscope/eval/narrowing.h>
#include <opscope/eval/op_call.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/control/body.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

/// For each node of a block, in order: the block's own values that nothing reads after it.
std::vector<std::vector<ValueId>> lastUses(const Graph& graph, BlockId id) {
    const Block& block = graph[id];
    std::unordered_map<std::uint32_t, std::size_t> last;
    for (const ValueId input : block.inputs) {
        if (!block.nodes.empty() && !graph[input].weight) last[input.index()] = 0;
    }
    for (std::size_t step = 0; step < block.nodes.size(); ++step) {
        const auto touch = [&](ValueId value) {
            if (value && graph[value].block == id && (id == Graph::kMain || !graph[value].weight))
                last[value.index()] = step;
        };
        forEachRead(graph[block.nodes[step]], touch);
        for (const ValueId output : graph[block.nodes[step]].outputs) touch(output);
    }
    for (const ValueId output : block.outputs) last.erase(output.index());
    std::vector<std::vector<ValueId>> dying(block.nodes.size());
    for (const auto& [value, step] : last) dying[step].emplace_back(value);
    return dying;
}

class Interpreter final : public BlockCaller {
public:
    /// Errors in an expansion are left for the expanded node to claim.
    Interpreter(const Graph& graph, const std::vector<Datum>& outer, const InterpreterOptions& options,
                bool expansion = false)
        : BlockCaller(graph),
          outer_(outer),
          options_(options),
          expansion_(expansion),
          holdings_(dynamic_cast<HoldingObserver*>(options.observer)) {}

    std::vector<Datum> runBlock(BlockId id, std::vector<Datum> arguments) {
        const Block& block = graph()[id];
        checkCall(block, arguments.size(), 0);
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            if (arguments[i] || !graph()[block.inputs[i]].weight) hold(block.inputs[i], std::move(arguments[i]));
        }
        auto [schedule, added] = schedules_.try_emplace(id.index());
        if (added) schedule->second = lastUses(graph(), id);
        const std::vector<std::vector<ValueId>>& dying = schedule->second;
        for (std::size_t step = 0; step < block.nodes.size(); ++step) {
            if (id == Graph::kMain && !expansion_) advance(options_.progress, "running", step, block.nodes.size());
            std::vector<Datum> results = runNode(block.nodes[step]);
            const std::vector<ValueId>& outputs = graph()[block.nodes[step]].outputs;
            for (std::size_t i = 0; i < outputs.size(); ++i) {
                if (outputs[i]) hold(outputs[i], std::move(results[i]));
            }
            for (const ValueId value : dying[step]) drop(value);
        }
        std::vector<Datum> results;
        for (const ValueId output : block.outputs) results.push_back(read(output));
        for (const ValueId output : block.outputs) {
            if (graph()[output].block == id) drop(output);
        }
        for (const ValueId input : block.inputs) drop(input);
        return results;
    }

    std::vector<Datum> runNode(NodeId id) {
        if (options_.progress != nullptr && options_.progress->cancelled()) fail("cancelled");
        const Node& node = graph()[id];
        std::vector<Datum> operands;
        std::vector<Datum> results;
        const NodeId caller = std::exchange(current_, id);
        const std::int64_t callersCollected = std::exchange(collected_, 0);
        try {
            operands.reserve(node.inputs.size());
            for (const ValueId input : node.inputs) operands.push_back(input ? read(input) : Datum());
            if (options_.observer != nullptr) options_.observer->beforeNode(id, instance_);
            const std::optional<Node> resolved = resolveNode(node, operands);
            const auto compute = [&](std::span<const Datum> data) {
                return dispatch(resolved ? *resolved : node, data);
            };
            auto* interceptor = dynamic_cast<NodeInterceptor*>(options_.observer);
            results =
                interceptor != nullptr ? interceptor->intercept(id, instance_, operands, compute) : compute(operands);
        } catch (...) {
            if (expansion_) rethrowAt(fmt::format("the {} that it expands into", node.op));
            Diagnostic why = currentDiagnostic();
            for (std::size_t i = 0; !why.node && i < std::min<std::size_t>(operands.size(), 6); ++i) {
                if (operands[i]) why.notes.push_back(describeOperand(graph(), i, node.inputs[i], typeOf(operands[i])));
            }
            throw Error(atNode(std::move(why), graph(), id));
        }
        current_ = caller;
        if (collected_ != 0) holdings_->held({}, -collected_);
        collected_ = callersCollected;
        if (options_.observer != nullptr) options_.observer->afterNode(id, instance_, results);
        return results;
    }

    std::vector<Datum> callBlock(BlockId block, std::vector<Datum> arguments, std::int64_t iteration) override {
        if (options_.progress != nullptr && options_.progress->cancelled()) fail("cancelled");
        if (iteration > 0) advance(options_.progress, "running a loop", 0, 0);
        instance_.push_back({current_, iteration});
        std::vector<Datum> results = runBlock(block, std::move(arguments));
        instance_.pop_back();
        if (holdings_ != nullptr) noteCollected(results);
        return results;
    }

    std::vector<Datum> callUnobserved(BlockId block, std::vector<Datum> arguments, bool trackErrors) override {
        const InterpreterOptions options = options_;
        HoldingObserver* const holdings = std::exchange(holdings_, nullptr);
        options_.observer = nullptr;
        options_.trackErrors = trackErrors;
        std::vector<Datum> results = callBlock(block, std::move(arguments), 0);
        options_ = options;
        holdings_ = holdings;
        return results;
    }

    std::vector<Fact> inferBlock(BlockId block, std::vector<Fact> arguments) override {
        if (!inferBodies_) return BlockCaller::inferBlock(block, std::move(arguments));
        while (facts_.size() < graph().values.size()) facts_.push_back(factOf(graph().values[facts_.size()]));
        const std::vector<ValueId>& captures = graph()[current_].captures;
        for (const ValueId captured : captures) {
            const Datum datum = read(captured);
            facts_[captured.index()] = {typeOf(datum), datum.tensor};
        }
        std::vector<Fact> results = inferSubgraph(graph(), block, std::move(arguments), facts_, call_);
        for (const ValueId captured : captures) facts_[captured.index()] = factOf(graph()[captured]);
        return results;
    }

    std::uint64_t seed() const override {
        std::uint64_t seed = hashCombine(options_.seed, current_.index());
        for (const InstanceStep& step : instance_) {
            seed = hashCombine(hashCombine(seed, step.node.index()), static_cast<std::uint64_t>(step.iteration));
        }
        return seed;
    }

private:
    void hold(ValueId value, Datum datum) {
        report(value, datum, 1);
        live_[value.index()] = std::move(datum);
    }

    void drop(ValueId value) {
        const auto found = live_.find(value.index());
        if (found == live_.end()) return;
        report(value, found->second, -1);
        live_.erase(found);
    }

    void report(ValueId id, const Datum& datum, std::int64_t sign) {
        const Value& value = graph()[id];
        if (holdings_ == nullptr || value.block == Graph::kMain || value.weight) return;
        if (value.producer || graph()[value.block].owner) holdings_->held(id, sign * heldBytes(datum));
    }

    /// The current node keeps these outputs of a trip until it joins them.
    void noteCollected(const std::vector<Datum>& outputs) {
        const Node& node = graph()[current_];
        for (std::size_t result = 0; result < node.outputs.size(); ++result) {
            const std::optional<std::size_t> item = collectedOutput(node, result);
            if (!item || *item >= outputs.size()) continue;
            const std::int64_t bytes = heldBytes(outputs[*item]);
            holdings_->held({}, bytes);
            collected_ += bytes;
        }
    }

    Datum read(ValueId value) {
        if (const auto found = live_.find(value.index()); found != live_.end()) return found->second;
        if (value.index() < outer_.size() && outer_[value.index()]) return outer_[value.index()];
        if (!graph()[value].weight) fail(fmt::format("{} has no value", quote(labelOf(graph(), value))));
        Datum weight = graph()[value].weight.load();
        if (!instance_.empty()) live_[value.index()] = weight;  // A loop would read it again on each trip.
        return weight;
    }

    /// Inside a function, a node takes attributes from the call, and omits the operands that the call omits.
    std::optional<Node> resolveNode(const Node& node, std::span<const Datum> operands) const {
        std::optional<Node> resolved = resolveReferences(node, call_);
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (operands[i] || !node.inputs[i]) continue;
            if (!resolved) resolved = node;
            resolved->inputs[i] = {};
        }
        return resolved;
    }

    std::vector<Datum> dispatch(const Node& node, std::span<const Datum> operands) {
        if (const Function* function = graph().calledFunction(node)) return call(*function, node, operands);
        const OpDef* op = OpRegistry::global().find(node);
        if (op == nullptr) fail(fmt::format("op {} is not known", quote(qualifiedOp(node))));
        if (op->kernel == nullptr) return expand(*op, node, operands);
        std::vector<Datum> results;
        try {
            results = callKernel(*op, node, operands, *this);
        } catch (const control::BodyTypesNeeded&) {
            inferBodies_ = true;
            results = callKernel(*op, node, operands, *this);
            inferBodies_ = false;
        }
        if (options_.trackErrors) addBounds(*op, node, operands, results, options_.precision, *this);
        return results;
    }

    std::vector<Datum> call(const Function& function, const Node& node, std::span<const Datum> operands) {
        const Block& body = graph()[function.body];
        std::vector<Datum> arguments(operands.begin(), operands.end());
        arguments.resize(std::max(arguments.size(), body.inputs.size()));
        checkCall(body, arguments.size(), node.outputs.size());
        const Attributes attributes = callAttributes(function, node);
        const Attributes* outer = std::exchange(call_, &attributes);
        std::vector<Datum> results = callBlock(function.body, std::move(arguments), 0);
        call_ = outer;
        results.resize(node.outputs.size());
        return results;
    }

    std::vector<Datum> expand(const OpDef& op, const Node& node, std::span<const Datum> operands) {
        const OperandFacts known(operands);
        if (op.infer != nullptr) inferOp(op, node, known.pointers, *this);
        const std::optional<Expansion> expansion = expandNode(graph(), node, known.pointers);
        if (!expansion) fail(fmt::format("{} cannot be expanded for these operands", op.name));
        std::vector<Datum> arguments(operands.begin(), operands.end());
        std::erase_if(arguments, [](const Datum& argument) { return !argument; });
        InterpreterOptions inner = options_;
        inner.observer = nullptr;
        inner.seed = seed();
        if (inner.trackErrors) inner.precision = allowForAccuracyLevel(node, arguments, inner.precision);
        const std::vector<Datum> nothing;
        std::vector<Datum> wanted =
            Interpreter(expansion->graph, nothing, inner, true).runBlock(Graph::kMain, std::move(arguments));
        std::vector<Datum> results(node.outputs.size());
        for (std::size_t position = 0, next = 0; position < results.size(); ++position) {
            if (node.outputs[position]) results[position] = std::move(wanted[next++]);
        }
        return results;
    }

    const std::vector<Datum>& outer_;
    InterpreterOptions options_;
    bool expansion_;
    HoldingObserver* holdings_;
    std::int64_t collected_ = 0;  // Bytes that the current node has kept from its body's trips.
    std::unordered_map<std::uint32_t, Datum> live_;
    std::unordered_map<std::uint32_t, std::vector<std::vector<ValueId>>> schedules_;
    bool inferBodies_ = false;
    std::vector<Fact> facts_;  // By value index, once a body has had to be inferred.
    Instance instance_;
    NodeId current_;
    const Attributes* call_ = nullptr;
};

}  // namespace

std::vector<Datum> evaluateNode(const Graph& graph, NodeId node, const std::vector<Datum>& values,
                                const InterpreterOptions& options) {
    return Interpreter(graph, values, options).runNode(node);
}

std::vector<Datum> evaluateGraph(const Graph& graph, const Feeds& feeds, const InterpreterOptions& options) {
    std::vector<Datum> arguments;
    for (const ValueId input : graph.main().inputs) {
        const auto feed = std::find_if(feeds.begin(), feeds.end(), [&](const auto& fed) { return fed.first == input; });
        if (feed == feeds.end() && !graph[input].weight) {
            fail(fmt::format("input {} was not given", quote(labelOf(graph, input))), "feed every input");
        }
        arguments.push_back(feed != feeds.end() ? feed->second : Datum());
    }
    const std::vector<Datum> nothing;
    return Interpreter(graph, nothing, options).runBlock(Graph::kMain, std::move(arguments));
}

}  // namespace opscope
