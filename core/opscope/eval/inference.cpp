#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/eval/inference.h>
#include <opscope/eval/op_call.h>
#include <opscope/ir/describe.h>
#include <opscope/ir/model_notes.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

class Inferrer final : public BlockCaller {
public:
    /// With no `report`, the first bad node throws.
    Inferrer(const Graph& graph, std::vector<Fact>& facts, GraphTypes* report, Progress* progress)
        : BlockCaller(graph), facts_(facts), report_(report), progress_(progress) {}

    /// Declared sizes describe the inputs that the exporter saw, so they are no guide once others are given.
    void distrustDeclaredSizes() { trustDeclared_ = false; }

    void enterCall(const Attributes* call) { call_ = call; }

    std::vector<Fact> inferBlock(BlockId id, std::vector<Fact> arguments) override {
        const Block& block = graph()[id];
        checkCall(block, arguments.size(), 0);
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            if (trustDeclared_ && arguments[i].type.kind == TypeKind::Unknown) {
                arguments[i].type = graph()[block.inputs[i]].declared;
            }
            store(block.inputs[i], std::move(arguments[i]));
        }
        for (const NodeId node : block.nodes) visit(node);
        std::vector<Fact> results;
        for (const ValueId output : block.outputs) results.push_back(facts_[output.index()]);
        return results;
    }

    std::vector<Fact> infer(const Node& written, NodeId id) {
        const std::optional<Node> resolved = resolveReferences(written, call_);
        const Node& node = resolved ? *resolved : written;
        std::vector<const Fact*> operands;
        operands.reserve(node.inputs.size());
        for (const ValueId input : node.inputs) operands.push_back(input ? &facts_[input.index()] : nullptr);
        const OpDef* op = OpRegistry::global().find(node);
        if (const Function* function = graph().calledFunction(node)) return inferCall(*function, node, operands);
        if (op == nullptr) return inferUnknown(node, id);
        std::vector<DimConstraint> constraints;
        std::vector<Fact> results = inferOp(*op, node, operands, *this, &constraints);
        for (DimConstraint& constraint : constraints) {
            constraint.node = id;
            if (report_ != nullptr) report_->constraints.push_back(std::move(constraint));
        }
        return results;
    }

    /// Leaves, for each value inside a function, what all the calls have in common.
    void mergeCalls() {
        for (std::size_t index = 0; index < common_.size(); ++index) {
            if (common_[index]) facts_[index] = {std::move(*common_[index])};
        }
    }

private:
    std::vector<Fact> inferCall(const Function& function, const Node& node, std::span<const Fact* const> operands) {
        const Block& body = graph()[function.body];
        std::vector<Fact> arguments(std::max(body.inputs.size(), operands.size()));
        checkCall(body, arguments.size(), node.outputs.size());
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (operands[i] != nullptr) arguments[i] = *operands[i];
        }
        const Attributes attributes = callAttributes(function, node);
        const Attributes* outer = std::exchange(call_, &attributes);
        std::vector<Fact> results = inferBlock(function.body, std::move(arguments));
        call_ = outer;
        results.resize(node.outputs.size());
        return results;
    }

    std::vector<Fact> inferUnknown(const Node& node, NodeId id) {
        if (report_ != nullptr) report_->unknownOps.push_back(id);
        for (const BlockId block : subgraphsOf(node))
            inferBlock(block, std::vector<Fact>(graph()[block].inputs.size()));
        return std::vector<Fact>(node.outputs.size());
    }

    void visit(NodeId id) {
        if (++visits_ % 1024 == 0) advance(progress_, "inferring shapes", visits_, graph().nodes.size());
        if (visits_ > limits::kInferredNodes)
            fail(fmt::format("inferring its calls and loops goes past the limit of {} nodes",
                             withCommas(limits::kInferredNodes)));
        const Node& node = graph()[id];
        std::vector<Fact> results;
        try {
            results = infer(node, id);
        } catch (const Error& error) {
            if (report_ == nullptr || visits_ > limits::kInferredNodes ||
                (progress_ != nullptr && progress_->cancelled()))
                throw;
            reportError(id, error.diagnostic());
            results.assign(node.outputs.size(), {});
        }
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (!node.outputs[i]) continue;
            const Type& declared = graph()[node.outputs[i]].declared;
            if (contradicts(results[i].type, declared)) {
                reportMismatch(id, node.outputs[i], results[i].type);
            } else if (trustDeclared_ && declared.kind != TypeKind::Unknown) {
                results[i].type = refine(std::move(results[i].type), declared);
            }
            store(node.outputs[i], std::move(results[i]));
        }
    }

    void store(ValueId value, Fact fact) {
        if (call_ != nullptr && report_ != nullptr) {
            common_.resize(facts_.size());
            std::optional<Type>& common = common_[value.index()];
            common = common ? generalise(*common, fact.type) : fact.type;
        }
        facts_[value.index()] = std::move(fact);
    }

    /// A loop's body and a function are visited several times, and each of their nodes is reported once.
    bool firstReport(NodeId node) {
        reported_.resize(graph().nodes.size());
        if (report_ == nullptr || reported_[node.index()]) return false;
        reported_[node.index()] = true;
        return true;
    }

    void reportError(NodeId id, Diagnostic why) {
        if (!firstReport(id)) return;
        const std::vector<ValueId>& inputs = graph()[id].inputs;
        for (std::size_t i = 0; i < std::min<std::size_t>(inputs.size(), 6); ++i) {
            if (inputs[i]) why.notes.push_back(describeOperand(graph(), i, inputs[i], facts_[inputs[i].index()].type));
        }
        report_->errors.push_back(atNode(std::move(why), graph(), id));
    }

    void reportMismatch(NodeId id, ValueId value, const Type& inferred) {
        if (!firstReport(id)) return;
        report_->warnings.push_back(
            atNode({.cause = fmt::format("{} is declared as {}, but its op gives {}", quote(labelOf(graph(), value)),
                                         toString(graph()[value].declared), toString(inferred)),
                    .remedy = "infer the model's shapes again after editing it"},
                   graph(), id));
    }

    std::vector<Fact>& facts_;
    GraphTypes* report_;
    Progress* progress_;
    const Attributes* call_ = nullptr;
    std::vector<std::optional<Type>> common_;
    std::vector<bool> reported_;
    std::size_t visits_ = 0;
    bool trustDeclared_ = true;
};

}  // namespace

Fact factOf(const Value& value) {
    if (!value.weight) return {value.declared};
    return {Type::fixed(value.weight.type(), value.weight.shape()), value.weight};
}

GraphTypes inferTypes(const Graph& graph, const InputFacts& inputs, Progress* progress) {
    GraphTypes types;
    types.facts.reserve(graph.values.size());
    for (const Value& value : graph.values) types.facts.push_back(factOf(value));
    const std::map<std::string, std::int64_t> sizes = defaultSizes(graph);
    for (const ValueId input : graph.main().inputs) {
        Type& type = types.facts[input.index()].type;
        type = withDefaultSizes(std::move(type), sizes);
    }
    for (const auto& [value, fact] : inputs) types.facts[value.index()] = fact;
    std::vector<Fact> arguments;
    for (const ValueId input : graph.main().inputs) arguments.push_back(types.facts[input.index()]);

    Inferrer inferrer(graph, types.facts, &types, progress);
    if (!inputs.empty()) inferrer.distrustDeclaredSizes();
    inferrer.inferBlock(Graph::kMain, std::move(arguments));
    inferrer.mergeCalls();
    std::sort(types.unknownOps.begin(), types.unknownOps.end());
    types.unknownOps.erase(std::unique(types.unknownOps.begin(), types.unknownOps.end()), types.unknownOps.end());
    return types;
}

std::vector<Fact> inferSubgraph(const Graph& graph, BlockId block, std::vector<Fact> arguments,
                                std::vector<Fact>& facts, const Attributes* call) {
    GraphTypes ignored;
    Inferrer inferrer(graph, facts, &ignored, nullptr);
    inferrer.enterCall(call);
    return inferrer.inferBlock(block, std::move(arguments));
}

std::vector<Fact> inferNode(const Graph& graph, const Node& node, std::vector<Fact>& facts) {
    while (facts.size() < graph.values.size()) facts.push_back(factOf(graph.values[facts.size()]));
    return Inferrer(graph, facts, nullptr, nullptr).infer(node, {});
}

}  // namespace opscope
