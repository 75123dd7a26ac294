#include <algorithm>
#include <cmath>
#include <limits>

#include <opscope/analysis/compare/judge.h>
#include <opscope/analysis/precision_risk.h>
#include <opscope/eval/interceptor.h>
#include <opscope/eval/narrowing.h>
#include <opscope/ops/registry.h>
#include <opscope/runtime/recorder.h>

namespace opscope {
namespace {

/// A stored number below this is float32's lowest, or near it: an exporter's way to write "masked".
constexpr float kMaskBelow = -1e38F;

/// Rounds as narrowed() does, but a mask becomes the narrow type's lowest number, as when a framework converts it.
Tensor converted(const Tensor& tensor, Precision precision) {
    Tensor result = narrowed(tensor, precision);
    const std::span<const float> values = tensor.as<float>();
    const auto lowest = static_cast<float>(lowestValue(storageOf(precision)));
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (values[i] < kMaskBelow && std::isfinite(values[i])) result.mutableAs<float>()[i] = lowest;
    }
    return result;
}

/// With `mask`, minus infinity is as good as any huge negative number.
void addLoss(RoundingLoss& loss, const Tensor& exact, const Tensor& rounded, bool mask) {
    if (exact.shape() != rounded.shape()) return;
    const std::span<const float> before = exact.as<float>();
    const std::span<const float> after = rounded.as<float>();
    double largest = 0;
    double change = 0;
    for (std::size_t i = 0; i < before.size(); ++i) {
        const double value = before[i];
        if (!std::isfinite(value) || value < kMaskBelow) continue;
        if (mask && value <= lowestValue(ElementType::Float16) / 2) continue;
        largest = std::max(largest, std::abs(value));
        if (std::abs(value) > std::abs(loss.extreme)) loss.extreme = value;
        if (std::isfinite(after[i])) {
            change = std::max(change, std::abs(after[i] - value));
        } else {
            ++loss.overflows;
        }
        if (value != 0 && after[i] == 0) ++loss.underflows;
    }
    loss.elements += before.size();
    if (largest > 0) loss.error = std::max(loss.error, change / largest);
    if (loss.overflows > 0) loss.error = std::numeric_limits<double>::infinity();
}

class Emulator final : public NodeInterceptor {
public:
    Emulator(const Graph& graph, Recorder& recorder, PrecisionRisk& risk)
        : graph_(graph), recorder_(recorder), risk_(risk), rows_(graph.nodes.size()), read_(graph.values.size()) {}

    std::vector<Datum> intercept(NodeId id, const Instance& /*instance*/, std::span<const Datum> operands,
                                 Compute compute) override {
        const Node& node = graph_[id];
        const OpDef* op = graph_.calledFunction(node) == nullptr ? OpRegistry::global().find(node) : nullptr;
        std::vector<Datum> exact = compute(operands);
        // A body's nodes are intercepted themselves, and a constant is rounded where it is read, like a weight.
        if (op == nullptr || op->category == OpCategory::ControlFlow || op->category == OpCategory::Constant)
            return exact;

        std::vector<Datum> rounded(operands.begin(), operands.end());
        bool changed = false;
        for (std::size_t position = 0; position < rounded.size(); ++position) {
            const Tensor& given = operands[position].tensor;
            if (given.type() != ElementType::Float32 || !narrowsOperand(*op, position, risk_.precision)) continue;
            rounded[position].tensor = converted(given, risk_.precision);
            const std::span<const std::byte> bytes = rounded[position].tensor.bytes();
            if (std::equal(bytes.begin(), bytes.end(), given.bytes().begin())) continue;
            changed = true;
            noteOperand(node.inputs[position], id, given, rounded[position].tensor);
        }
        std::vector<Datum> results = changed ? compute(rounded) : exact;
        for (std::size_t position = 0; position < results.size(); ++position) {
            Tensor& result = results[position].tensor;
            if (result.type() != ElementType::Float32) continue;
            if (storageOf(risk_.precision) != ElementType::Float32) result = narrowed(result, risk_.precision);
            addLoss(lossOf(id), exact[position].tensor, result, isMask(id, exact[position].tensor));
        }
        return results;
    }

    void beforeNode(NodeId node, const Instance& instance) override { recorder_.beforeNode(node, instance); }
    void afterNode(NodeId node, const Instance& instance, std::vector<Datum>& results) override {
        recorder_.afterNode(node, instance, results);
    }

private:
    bool isMask(NodeId node, const Tensor& tensor) const {
        const std::span<const float> values = tensor.as<float>();
        const double low = lowestValue(ElementType::Float16) / 2;
        return std::any_of(values.begin(), values.end(), [&](float value) { return value <= low; }) &&
               masksSoftmax(graph_, node);
    }

    RoundingLoss& lossOf(NodeId node) {
        std::optional<std::size_t>& row = rows_[node.index()];
        if (!row) {
            row = risk_.nodes.size();
            risk_.nodes.push_back({.node = node});
        }
        return risk_.nodes[*row].loss;
    }

    void noteOperand(ValueId value, NodeId reader, const Tensor& exact, const Tensor& rounded) {
        if (read_[value.index()]) return;
        read_[value.index()] = true;
        RoundingLoss loss;
        addLoss(loss, exact, rounded, isMask(reader, exact));
        if (loss.overflows > 0 || 2 * loss.underflows > loss.elements) risk_.weights.push_back({value, reader, loss});
    }

    const Graph& graph_;
    Recorder& recorder_;
    PrecisionRisk& risk_;
    std::vector<std::optional<std::size_t>> rows_;  // By node index: the place in risk_.nodes.
    std::vector<bool> read_;                        // By value index.
};

}  // namespace

PrecisionRisk emulatePrecision(const Trace& baseline, const Feeds& feeds, const RunOptions& options,
                               Precision precision) {
    const Graph& graph = *baseline.graph;
    PrecisionRisk risk{.precision = precision, .trace = {baseline.graph}};
    {
        const auto sink = collectInto(risk.trace);
        Recorder recorder(graph, options, *sink);
        recorder.beginPass(0);
        for (const auto& [input, datum] : feeds) recorder.value(input, datum, Producer::Input);
        Emulator emulator(graph, recorder, risk);
        const std::vector<Datum> outputs =
            evaluateGraph(graph, feeds, {.seed = options.seed, .observer = &emulator, .progress = options.progress});
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const ValueId output = graph.main().outputs[i];
            if (findValue(risk.trace, output) == nullptr) recorder.value(output, outputs[i], Producer::Reference);
            const ObservedValue* wanted = findValue(baseline, output);
            if (wanted != nullptr && wanted->data)
                risk.outputs.push_back({output, relativeDifference(outputs[i].tensor, wanted->data.load())});
        }
        recorder.endPass();
        RunInfo run = baseline.run.value();
        run.precision = precision;
        sink->setRun(run);
    }
    std::erase_if(risk.nodes, [](const NodeRisk& row) { return row.loss.error == 0; });
    std::stable_sort(risk.nodes.begin(), risk.nodes.end(),
                     [](const NodeRisk& a, const NodeRisk& b) { return a.loss.error > b.loss.error; });
    return risk;
}

std::optional<NonFinite> findFirstNonFinite(const PrecisionRisk& risk) {
    const Graph& graph = *risk.trace.graph;
    const ElementType type = storageOf(risk.precision);
    std::optional<NonFinite> finding = findFirstNonFinite(risk.trace);
    // A weight that overflows may leave no mark on any result, as when it is a divisor.
    for (const ObservedValue& observed : risk.trace.values) {
        const NodeId node = graph[observed.value].producer;
        for (const UnfitOperand& weight : risk.weights) {
            if (weight.reader == node && weight.loss.overflows > 0)
                return NonFinite{&observed, node, false, weight.loss.extreme, type};
        }
        if (finding && finding->value == &observed) break;
    }
    if (!finding || finding->isNan) return finding;
    for (const NodeRisk& row : risk.nodes) {
        if (row.node != finding->node || std::abs(row.loss.extreme) <= highestValue(type)) continue;
        finding->unfit = row.loss.extreme;
        finding->type = type;
    }
    return finding;
}

}  // namespace opscope
