#include <algorithm>
#include <cmath>
#include <set>

#include <opscope/analysis/non_finite.h>
#include <opscope/base/words.h>
#include <opscope/eval/interceptor.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

bool hasInfinity(const Statistics& statistics) {
    return statistics.positiveInfinities + statistics.negativeInfinities > 0;
}

enum class Seen : std::uint8_t { No, Finite, Infinite };

bool holdsInfinity(const LazyTensor& tensor) {
    return isFloat(tensor.type()) && (tensor.whyUnavailable() || hasInfinity(computeStatistics(tensor.load())));
}

/// A reference to a function's parameter may stand for anything.
bool holdsInfinity(const Attributes& attributes) {
    return std::any_of(attributes.begin(), attributes.end(), [](const NamedAttribute& entry) {
        const Attribute& value = entry.value;
        switch (value.kind()) {
        case AttributeKind::Float:
            return std::isinf(value.asFloat());
        case AttributeKind::Floats:
            return std::any_of(value.asFloats().begin(), value.asFloats().end(),
                               [](double x) { return std::isinf(x); });
        case AttributeKind::Tensor:
            return holdsInfinity(value.asTensor());
        default:
            return value.kind() == AttributeKind::Reference;
        }
    });
}

/// Whether an infinity comes to `start` from the nearest observed values, a weight or a constant.
/// Bodies are searched too, since a backend may run one and show nothing of it.
bool receivesInfinity(const Graph& graph, NodeId start, const std::vector<Seen>& seen, bool infinityAbout) {
    bool found = false;
    std::set<NodeId> visited{start};
    std::set<BlockId> entered;
    std::vector<NodeId> pending{start};
    const auto follow = [&](ValueId operand) {
        const Value& value = graph[operand];
        // In a body that was entered, what was seen is its last trip only, and its inputs are its caller's operands.
        const bool inside = entered.contains(value.block);
        if (seen[operand.index()] != Seen::No && !inside) {
            found = found || seen[operand.index()] == Seen::Infinite;
        } else if (value.weight) {
            found = found || holdsInfinity(value.weight);
        } else if (!value.producer) {
            found = found || (infinityAbout && !inside);  // A subgraph's input, which is not observed.
        } else if (visited.insert(value.producer).second) {
            pending.push_back(value.producer);
        }
    };
    while (!pending.empty() && !found) {
        const Node& node = graph[pending.back()];
        pending.pop_back();
        const OpDef* op = OpRegistry::global().find(node);
        found = op != nullptr && op->category == OpCategory::Constant && holdsInfinity(node.attributes);
        forEachRead(node, follow);
        const Function* function = graph.calledFunction(node);
        for (const BlockId body : function != nullptr ? std::vector{function->body} : subgraphsOf(node)) {
            if (!entered.insert(body).second) continue;
            for (const ValueId output : graph[body].outputs) follow(output);
        }
    }
    return found;
}

bool isMaskStep(const Node& node) {
    const OpDef* op = OpRegistry::global().find(node);
    if (op != nullptr && !op->moves.empty()) return true;
    return isOneOf(node.op, {"Add", "Sub", "Mul", "Div", "Min", "Max", "Where", "Cast", "CastLike", "Identity"});
}

/// Whether the value is a constant NaN, or only its spread over a shape. JAX writes one into every `var` and `take`,
/// for a select to pick in a case that does not arise. If it is ever picked or computed with, that node is the finding.
bool isNanFill(const Graph& graph, const ObservedValue& observed, bool fillAbout) {
    const NodeId producer = graph[observed.value].producer;
    const std::vector<ValueId>& outputs = graph.main().outputs;
    if (!producer || observed.statistics.nans != elementCount(observed.shape) ||
        std::find(outputs.begin(), outputs.end(), observed.value) != outputs.end())
        return false;
    const std::string& op = graph[producer].op;
    return isOneOf(op, {"Constant", "ConstantOfShape", "constant"}) ||
           (fillAbout && isOneOf(op, {"Cast", "CastLike", "Expand", "convert", "broadcast", "broadcast_in_dim"}));
}

class OverflowProbe final : public NodeInterceptor {
public:
    OverflowProbe(const Graph& graph, NonFinite& finding) : node_(graph[finding.node]), finding_(finding) {}

    std::vector<Datum> intercept(NodeId node, const Instance& instance, std::span<const Datum> operands,
                                 Compute compute) override {
        if (node != finding_.node || instance != finding_.value->instance) return compute(operands);
        std::vector<Datum> wide(operands.begin(), operands.end());
        for (Datum& operand : wide) {
            if (isFloat(operand.tensor.type())) operand.tensor = operand.tensor.converted(ElementType::Float64);
        }
        const auto position =
            std::find(node_.outputs.begin(), node_.outputs.end(), finding_.value->value) - node_.outputs.begin();
        const Tensor result = node_.op == "Cast" ? wide[0].tensor : compute(wide)[position].tensor;
        const double extreme = extremeOf(computeStatistics(result));
        if (std::abs(extreme) > highestValue(finding_.value->type)) {
            finding_.unfit = extreme;
            finding_.type = finding_.value->type;
        }
        return compute(operands);
    }

private:
    const Node& node_;
    NonFinite& finding_;
};

}  // namespace

std::string_view NonFinite::kind() const {
    if (isNan) return "nan";
    return unfit ? "overflow" : "infinity";
}

double extremeOf(const Statistics& statistics) {
    return -statistics.minimum > statistics.maximum ? statistics.minimum : statistics.maximum;
}

bool masksSoftmax(const Graph& graph, NodeId node) {
    if (!isMaskStep(graph[node])) return false;
    std::set<ValueId> masked(graph[node].outputs.begin(), graph[node].outputs.end());
    const Block& block = graph[graph[node].block];
    bool reached = false;
    for (const NodeId id : block.nodes) {
        const Node& reader = graph[id];
        bool reads = false;
        forEachRead(reader, [&](ValueId value) { reads = reads || masked.contains(value); });
        if (!reads || reader.op == "Shape" || reader.op == "Size") continue;
        if (reader.op == "Softmax" || reader.op.ends_with("Attention")) {
            if (reader.op != "Softmax" && masked.contains(reader.inputs.front())) return false;
            reached = true;
        } else if (isMaskStep(reader)) {
            masked.insert(reader.outputs.begin(), reader.outputs.end());
        } else {
            return false;
        }
    }
    return reached && std::none_of(block.outputs.begin(), block.outputs.end(),
                                   [&](ValueId value) { return masked.contains(value); });
}

void measureOverflow(const Graph& graph, const Feeds& feeds, const InterpreterOptions& options, NonFinite& finding) {
    if (finding.isNan || !finding.node) return;
    OverflowProbe probe(graph, finding);
    try {
        evaluateGraph(graph, feeds, {.seed = options.seed, .observer = &probe, .progress = options.progress});
    } catch (const Error&) {
        return;  // An op that takes no float64 leaves the finding a plain infinity.
    }
}

std::optional<NonFinite> findFirstNonFinite(const Trace& trace) {
    const Graph& graph = *trace.graph;
    std::vector<Seen> seen(graph.values.size());
    bool infinityAbout = false;
    bool fillAbout = false;
    for (const ObservedValue& observed : trace.values) {
        const NodeId node = graph[observed.value].producer;
        const bool infinite = hasInfinity(observed.statistics);
        if (observed.statistics.nans > 0) {
            if (!isNanFill(graph, observed, fillAbout)) return NonFinite{&observed, node, true};
            fillAbout = true;
        }
        if (infinite && node && !receivesInfinity(graph, node, seen, infinityAbout) &&
            (observed.statistics.positiveInfinities > 0 || !masksSoftmax(graph, node)))
            return NonFinite{&observed, node, false};
        infinityAbout = infinityAbout || infinite;
        seen[observed.value.index()] = infinite ? Seen::Infinite : Seen::Finite;
    }
    return std::nullopt;
}

}  // namespace opscope
