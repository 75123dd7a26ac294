#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/regions.h>
#include <opscope/analysis/duration_text.h>
#include <opscope/ir/describe.h>

#include "panes/row_list.h"
#include "shell/document.h"
#include "shell/number_text.h"

namespace opscope::viewer {
namespace {

bool holds(const std::vector<NodeId>& nodes, NodeId node) {
    return std::find(nodes.begin(), nodes.end(), node) != nodes.end();
}

std::string formatTime(std::int64_t nanoseconds) {
    return durationText(static_cast<double>(nanoseconds));
}

class Inspector {
public:
    explicit Inspector(const Document& document)
        : document_(document), graph_(document.graph()), trace_(document.trace()) {}

    Rows describe(const Selection& selection) {
        if (selection.node) addNode(selection.node);
        if (selection.value) addValue(selection.value);
        if (selection.group) addGroup(selection.group);
        if (selection.empty()) addModel();
        return rows_.take();
    }

private:
    void addTitle(std::string text, std::string detail, std::optional<Verdict> verdict, bool judgeable) {
        rows_.add({.kind = RowKind::Title,
                   .text = std::move(text),
                   .detail = std::move(detail),
                   .tag = judgeable && document_.compared() ? verdictName(verdict) : "",
                   .tone = verdict});
    }

    void addNodeLink(NodeId id) {
        rows_.add({.kind = RowKind::Item,
                   .text = qualifiedOp(graph_[id]),
                   .detail = labelOf(graph_, id),
                   .link = {.node = id}});
    }

    void addValueLink(ValueId id) {
        if (!id) return rows_.note("(omitted)");
        const LazyTensor& weight = graph_[id].weight;
        rows_.add({.kind = RowKind::Item,
                   .text = labelOf(graph_, id),
                   .detail = toString(document_.types[id]) + (weight ? " · " + formatBytes(weight.packedBytes()) : ""),
                   .tag = !weight                   ? ""
                          : weight.whyUnavailable() ? "weight, no data"
                                                    : "weight",
                   .link = {.value = id}});
    }

    void addValues(std::string heading, const std::vector<ValueId>& values) {
        rows_.section(std::move(heading));
        for (const ValueId value : values) addValueLink(value);
    }

    void addDiagnostic(const Diagnostic& why, Verdict tone) {
        rows_.note(why.remedy.empty() ? why.cause : why.cause + "; " + why.remedy, tone);
        if (why.node && *why.node < graph_.nodes.size()) addNodeLink(NodeId(*why.node));
    }

    /// The first of the worst judgements that `concerns` accepts: in a loop, a node has one for each trip.
    template <class Predicate>
    const Judgement* worstJudgement(Predicate concerns) const {
        const Judgement* worst = nullptr;
        if (trace_ == nullptr) return worst;
        for (const Judgement& judgement : trace_->judgements) {
            if (concerns(judgement) && (worst == nullptr || judgement.verdict > worst->verdict)) worst = &judgement;
        }
        return worst;
    }

    void addJudgement(const Judgement& judgement) {
        rows_.section("Against the reference");
        rows_.note(judgement.note, judgement.verdict);
        if (judgement.verdict == Verdict::Inherited) rows_.note("Right for its operands, but a fault lies upstream.");
        if (judgement.region.size() > 1) {
            rows_.note(fmt::format("Judged as one of {} nodes, at their result:", judgement.region.size()));
            addValueLink(judgement.value);
        }
        rows_.pair("In", describeInstance(graph_, judgement.instance));
        // A note stands in for a comparison of elements that could not be made, whose zeros would read as agreement.
        if (!judgement.note.empty() && judgement.localError == 0 && judgement.boundRatio == 0) return;
        rows_.pair("Local error", spellNan(fmt::format("{:.3g}", judgement.localError)));
        rows_.pair("Accumulated", spellNan(fmt::format("{:.3g}", judgement.accumulatedError)));
        if (judgement.verdict != Verdict::Unchecked) {
            rows_.pair("Wrong elements", withCommas(judgement.wrongElements) + " of " + withCommas(judgement.elements));
        }
        if (judgement.boundRatio == 0 && judgement.wrongElements == 0) return;
        rows_.pair("Worst element", toString(std::span(judgement.worstIndex)));
        rows_.pair("   actual", spellNan(fmt::format("{:.9g}", judgement.worstActual)));
        rows_.pair("   expected", spellNan(fmt::format("{:.9g}", judgement.worstExpected)));
        if (std::isfinite(judgement.boundRatio))
            rows_.pair("   difference", fmt::format("{:.4g} × its bound", judgement.boundRatio));
    }

    void addKernels(NodeId id) {
        for (const KernelEvent* kernel : kernelsOf(document_, id)) {
            rows_.section("Kernel");
            rows_.add({.kind = RowKind::Item,
                       .text = kernel->name,
                       .detail = kernel->backend + " · " + formatTime(kernel->durationNs)});
            for (const KernelStep& step : kernel->steps) rows_.pair(step.name, formatTime(step.durationNs));
            rows_.section("Fused with");
            for (const NodeId other : kernel->nodes) {
                if (other != id) addNodeLink(other);
            }
        }
    }

    void addNodeProblems(NodeId id) {
        for (const Diagnostic& why : document_.types.errors) {
            if (why.node == id.index()) rows_.note(why.cause, Verdict::Fault);
        }
        if (holds(document_.types.unknownOps, id)) rows_.note("This op is unknown: it can be shown, but not run.");
        if (trace_ == nullptr || !trace_->run) return;
        const RunInfo& run = *trace_->run;
        if (run.outcome != Outcome::Finished && (holds(run.runningNodes, id) || run.failure.node == id.index())) {
            rows_.note(
                run.failure.cause.empty() ? "The run stopped here." : "The run stopped here: " + run.failure.cause,
                Verdict::Fault);
        }
        if (holds(run.fallbackNodes, id)) rows_.note("Not claimed by " + run.backend + ", so left to the reference.");
        if (holds(run.foldedNodes, id)) rows_.note("Constant for these input shapes, so computed on the reference.");
    }

    void addNode(NodeId id) {
        const Node& node = graph_[id];
        const std::string number = fmt::format("#{}", id.index());
        std::string subtitle = node.name.empty() ? number : node.name + " · " + number;
        if (!node.domain.empty()) subtitle += " · " + node.domain;
        addTitle(node.op, subtitle, document_.verdicts[id.index()], true);
        // PyTorch's older exporter keeps its stack in the doc string, and the provenance pane shows that better.
        if (originOf(graph_, id).stack == 0) rows_.note(node.annotations.doc);
        addNodeProblems(id);
        if (const Judgement* judgement = worstJudgement([id](const Judgement& j) { return holds(j.region, id); })) {
            addJudgement(*judgement);
        }
        addValues("Inputs", node.inputs);
        addValues("Read by its subgraphs", node.captures);
        addValues("Outputs", node.outputs);
        rows_.section("Attributes");
        for (const auto& [name, value] : node.attributes) rows_.add({.text = name, .detail = toString(value)});
        addKernels(id);
    }

    void addStatistics(const ObservedValue& seen) {
        rows_.section("In this run");
        rows_.pair("Type", toString(Type::fixed(seen.type, seen.shape)));
        const Statistics& statistics = seen.statistics;
        const std::uint64_t infinities = statistics.positiveInfinities + statistics.negativeInfinities;
        const bool real = seen.type != ElementType::String && seen.type != ElementType::Complex64 &&
                          seen.type != ElementType::Complex128;
        if (!real) return;
        if (elementCount(seen.shape) > statistics.nans + infinities) {
            rows_.pair("Range", fmt::format("{:.5g} to {:.5g}", statistics.minimum, statistics.maximum));
            rows_.pair("Mean", fmt::format("{:.5g}", statistics.mean));
            rows_.pair("Deviation", fmt::format("{:.5g}", statistics.deviation));
        }
        rows_.pair("Zeros", withCommas(statistics.zeros));
        rows_.pair("NaNs", withCommas(statistics.nans));
        rows_.pair("Infinities", withCommas(infinities));
    }

    bool hasData(ValueId id) const {
        if (const LazyTensor& weight = graph_[id].weight; weight && !weight.whyUnavailable()) return true;
        return trace_ != nullptr &&
               std::any_of(trace_->values.begin(), trace_->values.end(),
                           [id](const ObservedValue& seen) { return seen.value == id && seen.data; });
    }

    void addValue(ValueId id) {
        const Value& value = graph_[id];
        const Judgement* judgement = worstJudgement([id](const Judgement& j) { return j.value == id; });
        const char* kind = value.weight ? "Weight" : value.producer ? "Value" : "Input";
        addTitle(kind, labelOf(graph_, id), judgement != nullptr ? std::optional(judgement->verdict) : std::nullopt,
                 static_cast<bool>(value.producer));
        rows_.pair("Type", toString(document_.types[id]));
        if (value.weight) {
            rows_.pair("Elements", withCommas(value.weight.size()));
            rows_.pair("Size", formatBytes(value.weight.packedBytes()));
            if (const auto why = value.weight.whyUnavailable()) addDiagnostic(*why, Verdict::Unchecked);
        }
        if (hasData(id))
            rows_.add({.kind = RowKind::Item, .text = "Show values", .link = {.value = id}, .showsValues = true});
        if (judgement != nullptr) addJudgement(*judgement);
        if (const ObservedValue* seen = trace_ != nullptr ? findValue(*trace_, id) : nullptr) addStatistics(*seen);
        rows_.section("Made by");
        if (value.producer) addNodeLink(value.producer);
        rows_.section("Read by");
        for (const NodeId consumer : value.consumers) addNodeLink(consumer);
    }

    void addGroup(GroupId id) {
        const Group& group = document_.hierarchy[id];
        addTitle(group.name, group.detail, document_.groupVerdicts[id.index()], true);
        if (group.kind == GroupKind::Scope) rows_.pair("Scope", graph_.provenance.scopePath(group.scope));
        rows_.pair("Nodes", withCommas(group.nodeCount));
        if (group.repeatCount > 1)
            rows_.pair("Repeat", fmt::format("{} of {}", group.repeatIndex + 1, group.repeatCount));
        if (group.node) addNodeLink(group.node);
        rows_.note("Double-click a group to open or close it.");
        if (document_.compared()) {
            std::map<std::optional<Verdict>, std::size_t, std::greater<>> counts;
            for (const NodeId node : document_.hierarchy.nodesOf(id)) ++counts[document_.verdicts[node.index()]];
            rows_.section("Verdicts");
            for (const auto& [verdict, count] : counts) rows_.pair(verdictName(verdict), countOf(count, "node"));
        }
        rows_.section("Members");
        for (const Member& member : group.members) {
            if (member.node) {
                addNodeLink(member.node);
                continue;
            }
            const Group& inner = document_.hierarchy[member.group];
            rows_.add(
                {.text = countOf(inner.nodeCount, "node"), .detail = inner.name, .link = {.group = member.group}});
        }
    }

    void addRun(const RunInfo& run) {
        rows_.section("Run");
        rows_.pair("Backend", run.backend + " " + run.backendVersion);
        rows_.pair("Outcome", std::string(toString(run.outcome)));
        if (run.outcome != Outcome::Finished) addDiagnostic(run.failure, Verdict::Fault);
        if (run.threads > 0) rows_.pair("Threads", std::to_string(run.threads));
        if (!run.passNs.empty()) rows_.pair("First pass", formatTime(run.passNs.front()));
        rows_.pair("Fell back", countOf(run.fallbackNodes.size(), "node"));
        rows_.section("Faults");
        for (const Judgement& judgement : trace_->judgements) {
            if (judgement.verdict != Verdict::Fault || judgement.region.empty()) continue;
            addNodeLink(leadingNode(graph_, judgement.region));
        }
    }

    void addModel() {
        const ModelInfo& info = graph_.info;
        addTitle(document_.fileName(), graph_.main().name, std::nullopt, false);
        rows_.section("Model");
        rows_.pair("Format", trace_ != nullptr ? "trace, from " + info.format : info.format);
        rows_.pair("Producer", std::string(trim(info.producer + " " + info.producerVersion)));
        for (const Opset& opset : info.opsets) {
            rows_.pair("Opset", fmt::format("{} {}", opset.domain.empty() ? "ai.onnx" : opset.domain, opset.version));
        }
        const GraphSummary& summary = document_.summary;
        rows_.pair("Nodes", withCommas(summary.nodeCount));
        rows_.pair("Parameters", withCommas(summary.parameterCount));
        rows_.pair("Weights", formatBytes(summary.weightBytes));
        const std::size_t inferred = summary.nodesWithInferredSource;
        rows_.pair("With a source line", countOf(summary.nodesWithSource, "node") +
                                             (inferred > 0 ? ", " + withCommas(inferred) + " inferred" : ""));
        rows_.note(info.annotations.doc);
        rows_.section("Problems");
        if (summary.missingWeights) addDiagnostic(*summary.missingWeights, Verdict::Inherited);
        for (const Diagnostic& why : document_.types.errors) addDiagnostic(why, Verdict::Fault);
        for (const Diagnostic& why : document_.model.warnings) addDiagnostic(why, Verdict::Inherited);
        for (const Diagnostic& why : document_.types.warnings) addDiagnostic(why, Verdict::Inherited);
        rows_.section("Unknown ops");
        for (const NodeId node : document_.types.unknownOps) addNodeLink(node);
        addValues("Inputs", requiredInputs(graph_));
        addValues("Outputs", graph_.main().outputs);
        if (trace_ != nullptr && trace_->run) addRun(*trace_->run);
        rows_.section("Metadata");
        for (const Property& property : info.annotations.properties) rows_.pair(property.key, property.value);
    }

    const Document& document_;
    const Graph& graph_;
    const Trace* trace_;
    RowList rows_;
};

}  // namespace

Rows inspectorRows(const Document& document, const Selection& selection) {
    return Inspector(document).describe(selection);
}

Rows operatorRows(const Document& document, const Selection& selection) {
    const OpCounts sorted = selection.group ? countOps(document.graph(), document.hierarchy.nodesOf(selection.group))
                                            : document.summary.ops;
    RowList rows;
    rows.add({.kind = RowKind::Title, .text = "Operators", .detail = countOf(sorted.size(), "kind")});
    for (const auto& [op, count] : sorted) {
        const double share = static_cast<double>(count) / static_cast<double>(sorted.front().second);
        rows.add({.kind = RowKind::Bar, .text = op, .detail = withCommas(count), .share = share});
    }
    return rows.take();
}

}  // namespace opscope::viewer
