#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opscope/analysis/compare/compare.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/ir/model_notes.h>
#include <opscope/report/json_reports.h>

#include "run_text.h"
#include "shared_flags.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr std::size_t kMostValues = 12;

void addValueRows(Rows& rows, const char* label, const Graph& graph, const GraphTypes& types,
                  const std::vector<ValueId>& values) {
    for (std::size_t i = 0; i < std::min(values.size(), kMostValues); ++i) {
        const ValueId value = values[i];
        rows.push_back({i == 0 ? label : "",
                        !value ? "(omitted)"
                               : fmt::format("{}: {}{}", printable(labelOf(graph, value)), toString(types[value]),
                                             graph[value].weight ? ", a weight" : "")});
    }
    if (values.size() > kMostValues) rows.push_back({"", fmt::format("and {} more", values.size() - kMostValues)});
}

std::string describeFormat(const ModelInfo& info) {
    std::string text = info.format;
    for (const Opset& opset : info.opsets)
        text += fmt::format(", {} {}", opset.domain.empty() ? "opset" : opset.domain, opset.version);
    if (!info.producer.empty()) text += fmt::format(", by {} {}", info.producer, info.producerVersion);
    return printable(text);
}

std::string describeFlops(double flops) {
    return flops >= 1e9 ? fmt::format("{:.2f} GFLOP", flops / 1e9) : fmt::format("{:.3g} MFLOP", flops / 1e6);
}

/// Where a trace that is cut short ends.
std::string describeEnd(const Trace& trace) {
    if (trace.run && trace.run->outcome == Outcome::Finished) return "after its run, before all was recorded";
    if (trace.run && !trace.run->runningNodes.empty())
        return "while running " + describeNode(*trace.graph, leadingNode(*trace.graph, trace.run->runningNodes));
    for (std::size_t i = trace.kernels.size(); i-- > 0;) {
        if (trace.kernels[i].nodes.empty()) continue;
        if (trace.kernels[i].pass > 0) return "during its timed repeats";
        return "after " + describeNode(*trace.graph, trace.kernels[i].nodes.back());
    }
    return "before any node ran";
}

bool endsEarly(const Trace& trace) {
    return trace.cutShort || (trace.run && trace.run->outcome == Outcome::Unfinished);
}

void addTraceRows(Rows& rows, const Trace& trace) {
    if (endsEarly(trace)) rows.push_back({styled(Style::Doubtful, "cut short"), describeEnd(trace)});
    if (!trace.run) return;
    rows.push_back({"run", fmt::format("{}: {}, {} observed", describeBackend(*trace.run), toString(trace.run->outcome),
                                       countOf(trace.values.size(), "value"))});
    if (endsEarly(trace) && trace.judgements.empty()) rows.push_back({"compared", "no: none of its values is judged"});
    const Comparison comparison = summariseComparison(trace);
    if (!trace.judgements.empty()) {
        rows.push_back(
            {"compared", fmt::format("{}, {} ok, {} inherited, {} unchecked{}",
                                     countOf(comparison.faults.size(), "fault"), comparison.ok, comparison.inherited,
                                     comparison.unchecked, endsEarly(trace) ? "; other verdicts may be missing" : "")});
    }
    if (comparison.culprit) rows.push_back({"culprit", describeNode(*trace.graph, comparison.culprit)});
}

void printSummary(const Model& model, const GraphTypes& types, const GraphSummary& summary) {
    const Graph& graph = *model.graph;
    printLine(styled(Style::Bold, printable(model.path)));
    Rows rows{{"format", describeFormat(graph.info)}};
    addValueRows(rows, "inputs", graph, types, requiredInputs(graph));
    addValueRows(rows, "outputs", graph, types, graph.main().outputs);
    rows.push_back(
        {"nodes", withCommas(summary.nodeCount) + (summary.ops.empty() ? "" : ": " + describeCounts(summary.ops, 10))});
    if (!graph.functions.empty()) rows.push_back({"functions", withCommas(graph.functions.size())});
    rows.push_back(
        {"parameters", fmt::format("{} ({})", withCommas(summary.parameterCount), formatBytes(summary.weightBytes))});
    if (hasGeneratedWeights(graph)) rows.push_back({"weights", "generated: the network's file holds none"});
    if (summary.flops) rows.push_back({"work", describeFlops(*summary.flops)});
    const std::size_t inferred = summary.nodesWithInferredSource;
    rows.push_back(
        {"source lines",
         summary.nodesWithSource == 0
             ? "none recorded"
             : fmt::format("on {} of {}{}", withCommas(summary.nodesWithSource), countOf(summary.nodeCount, "node"),
                           inferred > 0 ? fmt::format(" ({} inferred)", withCommas(inferred)) : "")});
    if (model.trace) addTraceRows(rows, *model.trace);
    const std::string cannot = styled(Style::Doubtful, "cannot run");
    if (!summary.unknownOps.empty())
        rows.push_back({cannot, "no kernel for " + describeCounts(summary.unknownOps, 100)});
    if (summary.missingWeights) rows.push_back({cannot, summary.missingWeights->cause});
    if (!types.errors.empty())
        rows.push_back({cannot, countOf(types.errors.size(), "node") + " with bad operands or attributes"});
    printTable(rows);
}

void addRunRows(Rows& rows, const Trace& trace, NodeId node) {
    const auto holds = [&](const std::vector<NodeId>& nodes) {
        return std::find(nodes.begin(), nodes.end(), node) != nodes.end();
    };
    const auto kernel = std::find_if(trace.kernels.begin(), trace.kernels.end(),
                                     [&](const KernelEvent& event) { return holds(event.nodes); });
    if (kernel != trace.kernels.end()) {
        rows.push_back(
            {"kernel", fmt::format("{} on {}, {:.3f} ms", printable(kernel->name), printable(kernel->backend),
                                   static_cast<double>(kernel->durationNs) / 1e6)});
    }
    if (const std::optional<Verdict> verdict = nodeVerdicts(trace)[node.index()])
        rows.push_back({"verdict", std::string(toString(*verdict))});
}

void printNode(const Model& model, const GraphTypes& types, NodeId id) {
    const Graph& graph = *model.graph;
    const Provenance& provenance = graph.provenance;
    printLine(styled(Style::Bold, nodeTitle(graph, id)));
    Rows rows;
    addOriginRows(rows, model, id);
    addValueRows(rows, "inputs", graph, types, graph[id].inputs);
    addValueRows(rows, "outputs", graph, types, graph[id].outputs);
    const char* label = "attributes";
    for (const NamedAttribute& attribute : graph[id].attributes) {
        rows.push_back({std::exchange(label, ""), printable(attribute.name) + " = " + toString(attribute.value)});
    }
    if (model.trace) addRunRows(rows, *model.trace, id);
    label = "made by";
    for (const DebugId link : provenance.chain(graph[id].debug)) {
        const DebugRecord& record = provenance.record(link);
        rows.push_back(
            {std::exchange(label, ""), printable(provenance.text(record.layer) + " " + provenance.text(record.api)) +
                                           (record.inferred ? " (inferred)" : "")});
    }
    label = "stack";
    for (const SourceLocation& frame : provenance.stack(originOf(graph, id).stack)) {
        rows.push_back({std::exchange(label, ""),
                        isFrameworkFile(frame.file) ? styled(Style::Dim, toString(frame)) : toString(frame)});
    }
    printTable(rows);
}

void printSuggestions(const Model& model, const GraphSummary& summary) {
    const std::string path = printable(shellWord(model.path));
    Rows rows{{"opscope view " + path, "see the graph and the source of each node"}};
    if (summary.unknownOps.empty() && !summary.missingWeights) {
        rows.push_back({"opscope run " + path, "run it on the reference"});
        rows.push_back({"opscope compare " + path, "check an optimised backend, node by node"});
    }
    if (summary.nodeCount > 0)
        rows.push_back({"opscope info " + path + " --node '#0'", "show one node and where it came from"});
    printLine("\nTry next:");
    printTable(rows);
}

/// Keeps `value` until the process ends. Freeing a large graph piece by piece takes a fifth of the command's time.
template <class T>
const T& neverFreed(T value) {
    static const T* volatile kept = nullptr;  // So that a leak checker still finds it.
    kept = new T(std::move(value));
    return *kept;
}

class InfoCommand final : public Command {
public:
    About about() const override {
        return {"info", "Summarise a model, or show one node and where it came from",
                "opscope info model.onnx --node conv1"};
    }

    void declare(Arguments& arguments) override {
        model_.declare(arguments);
        arguments.text("--node", "NODE", node_, "A node's name, or its id as '#12'");
        arguments.flag("--suggest", suggest_, "Also list the commands worth trying next");
        arguments.flag("--json", json_, "Print one JSON object");
    }

    int run() override {
        TerminalProgress progress;
        const Model& model = neverFreed(model_.open(progress));
        const NodeId node = node_.empty() ? NodeId() : findNode(*model.graph, node_);
        const GraphTypes& types = neverFreed(inferTypes(*model.graph, {}, &progress));
        const GraphSummary summary = summarise(*model.graph, types);
        printWarnings(types.errors, "bad node");
        printWarnings(types.warnings);
        if (json_) {
            if (model.trace && endsEarly(*model.trace)) printNote("the trace ends " + describeEnd(*model.trace));
            print(infoJson(*model.graph, types, summary, node));
        } else if (node) {
            printNode(model, types, node);
        } else {
            printSummary(model, types, summary);
            if (suggest_) printSuggestions(model, summary);
        }
        return kFine;
    }

private:
    ModelFlags model_;
    std::string node_;
    bool suggest_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> makeInfoCommand() {
    return std::make_unique<InfoCommand>();
}

}  // namespace opscope::cli
