#include <algorithm>

#include <opscope/ops/registry.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/body_runner.h>
#include <opscope/runtime/executor.h>

namespace opscope {
namespace {

/// The programs kept for one node. Where tensors grow with each trip, the last is replaced again and again.
constexpr std::size_t kMostShapesOfOneNode = 32;

bool canStandAlone(const Graph& graph, const Node& node, std::span<const Datum> operands) {
    const OpDef* op = OpRegistry::global().find(node);
    // The interpreter enters a function by itself, and a random op's seed depends on where it is.
    if (op == nullptr || op->random || graph.calledFunction(node) != nullptr || !node.captures.empty()) return false;
    for (const NamedAttribute& attribute : node.attributes) {
        const AttributeKind kind = attribute.value.kind();
        if (kind == AttributeKind::Reference || kind == AttributeKind::Block) return false;
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const Tensor& operand = operands[i].tensor;
        if (node.inputs[i] && (!operand || operand.type() == ElementType::String)) return false;
    }
    return true;
}

bool sameElements(const Tensor& a, const Tensor& b) {
    return a.bytes().data() == b.bytes().data() || std::equal(a.bytes().begin(), a.bytes().end(), b.bytes().begin());
}

/// Keeps only the name of the first kernel in which the backend computed something.
class KernelName final : public TraceSink {
public:
    void add(KernelEvent kernel) override {
        if (name.empty() && kernel.backend != kReferenceBackend && !kernel.nodes.empty()) name = std::move(kernel.name);
    }
    void setRun(const RunInfo& /*run*/) override {}
    void beginKernel(std::span<const NodeId> /*nodes*/) override {}
    void add(ObservedValue /*value*/) override {}
    void add(const AllocationEvent& /*allocation*/) override {}
    void add(Judgement /*judgement*/) override {}

    std::string name;
};

}  // namespace

/// One node as a graph of its own, so that it is claimed, inlined and compiled as any other graph is.
class BodyRunner::LoneNode {
public:
    LoneNode(const BodyRunner& runner, const Node& original, std::span<const Datum> operands)
        : constants_(operands.size()), types_(operands.size()) {
        graph_.info.format = runner.graph_.info.format;
        graph_.info.opsets = runner.graph_.info.opsets;
        Node node = original;
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (!original.inputs[i]) continue;
            const Value& value = runner.graph_[original.inputs[i]];
            types_[i] = typeOf(operands[i]);
            if (runner.types_.facts[original.inputs[i].index()].constant) {
                constants_[i] = operands[i].tensor;
                node.inputs[i] = graph_.addWeight(Graph::kMain, value.name, constants_[i]);
            } else {
                node.inputs[i] = graph_.addInput(Graph::kMain, value.name, types_[i]);
            }
        }
        for (ValueId& output : node.outputs) {
            if (!output) continue;
            output = graph_.addValue(Graph::kMain, runner.graph_[output].name);
            graph_.main().outputs.push_back(output);
        }
        node.block = Graph::kMain;
        node.debug = 0;
        graph_.addNode(std::move(node));
        graph_.seal();

        feed(operands);
        recorder_.emplace(graph_, options_, kernel_);
        executor_.emplace(graph_, feeds_, options_, *recorder_, runner.backend_);
        RunInfo run;
        executor_->describe(run);
        taken_ = run.fallbackNodes.empty() && run.foldedNodes.empty();
        if (taken_) executor_->compile();
        feeds_.clear();
    }

    bool taken() const { return taken_; }
    const std::string& kernelName() const { return kernel_.name; }

    bool fits(std::span<const Datum> operands) const {
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (operands[i] && typeOf(operands[i]) != types_[i]) return false;
            if (constants_[i] && !sameElements(constants_[i], operands[i].tensor)) return false;
        }
        return true;
    }

    std::vector<Datum> run(std::span<const Datum> operands, bool watched) {
        feed(operands);
        recorder_->setWatchedOutside(watched);
        recorder_->beginPass(1);  // Only the first pass records values, and the caller's recorder does that.
        std::vector<Datum> wanted = executor_->runPass();
        recorder_->endPass();
        feeds_.clear();
        const std::vector<ValueId>& outputs = graph_.nodes.front().outputs;
        std::vector<Datum> results(outputs.size());
        for (std::size_t position = 0, next = 0; position < outputs.size(); ++position) {
            if (outputs[position]) results[position] = std::move(wanted[next++]);
        }
        return results;
    }

private:
    void feed(std::span<const Datum> operands) {
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (operands[i] && !constants_[i]) feeds_.emplace_back(graph_.nodes.front().inputs[i], operands[i]);
        }
    }

    std::vector<Tensor> constants_;  // These two are by operand.
    std::vector<Type> types_;
    Graph graph_;
    Feeds feeds_;
    RunOptions options_;
    KernelName kernel_;
    std::optional<Recorder> recorder_;
    std::optional<Executor> executor_;
    bool taken_ = false;
};

BodyRunner::BodyRunner(const Graph& graph, const GraphTypes& types, std::shared_ptr<BackendInstance> backend,
                       Recorder& recorder)
    : graph_(graph), types_(types), backend_(std::move(backend)), recorder_(recorder) {}

BodyRunner::~BodyRunner() = default;

BodyRunner::LoneNode* BodyRunner::compiledFor(NodeId node, std::span<const Datum> operands) {
    if (!canStandAlone(graph_, graph_[node], operands)) return nullptr;
    std::vector<std::unique_ptr<LoneNode>>& known = compiled_[node];
    for (const std::unique_ptr<LoneNode>& lone : known) {
        if (lone->fits(operands)) return lone->taken() ? lone.get() : nullptr;
    }
    recorder_.pause();
    if (known.size() == kMostShapesOfOneNode) known.pop_back();
    known.push_back(std::make_unique<LoneNode>(*this, graph_[node], operands));
    recorder_.resume();
    return known.back()->taken() ? known.back().get() : nullptr;
}

std::vector<Datum> BodyRunner::intercept(NodeId node, const Instance& instance, std::span<const Datum> operands,
                                         Compute compute) {
    // A function outside any loop or branch has been offered already, and was left whole for a reason.
    const auto steers = [&](const InstanceStep& step) { return graph_.calledFunction(graph_[step.node]) == nullptr; };
    const bool offered = std::any_of(instance.begin(), instance.end(), steers);
    try {
        if (LoneNode* lone = offered ? compiledFor(node, operands) : nullptr) {
            const std::vector<ValueId>& outputs = graph_[node].outputs;
            const bool watched = std::any_of(outputs.begin(), outputs.end(),
                                             [&](ValueId output) { return output && recorder_.wants(output); });
            std::vector<Datum> results = lone->run(operands, watched);
            recorder_.creditKernel(backend_->name(), lone->kernelName());
            return results;
        }
    } catch (const Error& error) {
        // It is placed in the lone node's graph. The interpreter places it in the user's.
        throw Error({.cause = error.diagnostic().cause, .remedy = error.diagnostic().remedy});
    }
    return compute(operands);
}

void BodyRunner::beforeNode(NodeId node, const Instance& instance) {
    recorder_.beforeNode(node, instance);
}

void BodyRunner::afterNode(NodeId node, const Instance& instance, std::vector<Datum>& results) {
    recorder_.afterNode(node, instance, results);
}

void BodyRunner::held(ValueId value, std::int64_t bytes) {
    recorder_.held(value, bytes);
}

}  // namespace opscope
