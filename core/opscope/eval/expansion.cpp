#include <deque>
#include <ranges>

#include <fmt/core.h>

#include <opscope/eval/expansion.h>
#include <opscope/eval/op_call.h>
#include <opscope/ops/expander.h>
#include <opscope/ops/registry.h>
#include <opscope/ops/stablehlo/region_host.h>

namespace opscope {
namespace {

/// Writes what an op emits into a graph of its own, inferring as it goes.
class Recorder final : public Expander, public RegionSource {
public:
    Recorder(const Graph& outer, const Node& node, const OpDef& op, std::span<const Fact* const> operands)
        : Expander(node, op), outer_(outer), outputs_(node.outputs.size()) {
        for (std::size_t position = 0; position < operands.size(); ++position) {
            inputs_.emplace_back();
            if (operands[position] == nullptr) continue;
            const std::size_t outerIndex = node.inputs[position].index();
            const std::string name = outerIndex < outer.values.size() ? outer.values[outerIndex].name : "";
            inputs_.back() = graph_.addInput(Graph::kMain, name, operands[position]->type);
            facts_.push_back(*operands[position]);
        }
        Provenance& provenance = graph_.provenance;
        const std::vector<SourceLocation> stack = outer.provenance.stack(outer.provenance.origin(node.debug).stack);
        DebugRecord parent{.layer = provenance.intern("graph"),
                           .category = provenance.intern("op"),
                           .api = provenance.intern(node.op),
                           .name = provenance.intern(node.name),
                           .inferred = outer.provenance.origin(node.debug).inferred};
        for (const SourceLocation& frame : std::views::reverse(stack)) {
            parent.stack = provenance.pushFrame(parent.stack, frame);
        }
        parent_ = provenance.add(std::move(parent));
    }

    const Graph& graph() const override { return outer_; }

    ValueId input(std::size_t position) const override {
        return position < inputs_.size() ? inputs_[position] : ValueId();
    }

    const Fact& fact(ValueId value) const override {
        static const Fact omitted;
        return value ? facts_.at(value.index()) : omitted;
    }

    ValueId constant(Tensor value) override {
        facts_.push_back({typeOf(value), value});
        return graph_.addWeight(Graph::kMain, {}, std::move(value));
    }

    std::vector<ValueId> emitMany(std::string_view op, std::vector<ValueId> inputs, Attributes attributes,
                                  std::size_t results) override {
        const std::size_t colons = op.rfind("::");
        const bool foreign = colons != std::string_view::npos;
        Node emitted{.domain = std::string(foreign ? op.substr(0, colons) : ""),
                     .op = std::string(foreign ? op.substr(colons + 2) : op),
                     .inputs = std::move(inputs),
                     .attributes = std::move(attributes)};
        const OpDef* emittedOp = OpRegistry::global().find(emitted);
        if (emittedOp == nullptr) fail(fmt::format("{} expands into {}, which is not defined", node().op, op));
        for (std::size_t i = 0; i < results; ++i) emitted.outputs.emplace_back(facts_.size() + i);
        std::vector<const Fact*> operands;
        for (const ValueId operand : emitted.inputs) operands.push_back(operand ? &fact(operand) : nullptr);
        BlockCaller caller(graph_);
        try {
            for (Fact& result : inferOp(*emittedOp, emitted, operands, caller)) {
                graph_.addValue(Graph::kMain, {});
                facts_.push_back(std::move(result));
            }
        } catch (...) {
            rethrowAt(fmt::format("the {} that it expands into", op));
        }
        Provenance& provenance = graph_.provenance;
        emitted.debug = provenance.add({.layer = provenance.intern("expansion"),
                                        .category = provenance.intern("op"),
                                        .api = provenance.intern(op),
                                        .parents = {parent_}});
        return graph_[graph_.addNode(std::move(emitted))].outputs;
    }

    void setOutput(std::size_t position, ValueId value) override {
        if (position < outputs_.size()) outputs_[position] = value;
    }

    Expansion finish() {
        for (std::size_t position = 0; position < outputs_.size(); ++position) {
            if (!wantsOutput(position)) continue;
            if (!outputs_[position]) fail(fmt::format("result {} of {} is not supported", position, node().op));
            graph_.main().outputs.push_back(outputs_[position]);
        }
        graph_.seal();
        return {std::move(graph_), {facts_.begin(), facts_.end()}};
    }

private:
    const Graph& outer_;
    Graph graph_;
    std::deque<Fact> facts_;
    std::vector<ValueId> inputs_;
    std::vector<ValueId> outputs_;
    DebugId parent_ = 0;
};

}  // namespace

std::optional<Expansion> expandNode(const Graph& graph, const Node& node, std::span<const Fact* const> operands) {
    const OpDef* op = OpRegistry::global().find(node);
    if (op == nullptr || op->expand == nullptr) return std::nullopt;
    checkArity(*op, node);
    for (const Fact* operand : operands) {
        if (operand == nullptr) continue;
        const bool tensorLike = operand->type.isTensor() || operand->type.kind == TypeKind::Unknown;
        if (tensorLike && operand->type.element == ElementType::Undefined) return std::nullopt;
    }
    Recorder recorder(graph, node, *op, operands);
    try {
        op->expand(recorder);
    } catch (const RankUnknown&) {
        return std::nullopt;
    }
    return recorder.finish();
}

}  // namespace opscope
