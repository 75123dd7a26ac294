#include "compare/findings.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/analysis/phrases.h>
#include <opscope/base/text.h>
#include <opscope/base/words.h>
#include <opscope/ir/describe.h>

#include "shell/document.h"
#include "shell/number_text.h"
#include "shell/selection.h"

namespace opscope::viewer {
namespace {

constexpr std::size_t kMostNamed = 4;

std::string errorText(double error) {
    if (!std::isfinite(error)) return std::isnan(error) ? "NaN" : "∞";
    return error == 0 ? "0" : fmt::format("{:.1e}", error);
}

std::string ratioText(double ratio) {
    if (!std::isfinite(ratio) || ratio == 0) return errorText(ratio);
    if (ratio < 0.01) return "<0.01×";
    if (ratio >= 1e6) return errorText(ratio) + "×";
    return (ratio >= 100 ? withCommas(std::llround(ratio)) : fmt::format("{:.2f}", ratio)) + "×";
}

std::string worstText(const Judgement& judgement) {
    const std::string element =
        fmt::format("{} is {:.8g}, and should be {:.8g}", toString(std::span(judgement.worstIndex)),
                    judgement.worstActual, judgement.worstExpected);
    return spellNan(element) +
           (std::isfinite(judgement.boundRatio) ? ": " + ratioText(judgement.boundRatio) + " the bound" : "");
}

std::string wrongText(const Graph& graph, const Judgement& fault) {
    const std::string value =
        quote(labelOf(graph, fault.value)) + printable(instanceSuffix(graph, fault.instance, ", "));
    if (fault.wrongElements == 0) return value + ": " + printable(fault.note);
    return fmt::format("{} of {}{}, in {}", withCommas(fault.wrongElements), countOf(fault.elements, "element"),
                       fault.pattern.empty() ? "" : ", " + printable(fault.pattern), value);
}

void addCulprit(Answer& answer, const Trace& trace, const Comparison& comparison) {
    const Graph& graph = *trace.graph;
    const auto add = [&](const char* name, const std::string& text) {
        if (!text.empty()) answer.facts.emplace_back(name, text);
    };
    add("Source", printable(describeOrigin(graph, originOf(graph, answer.node))));
    const Judgement* fault = comparison.faults.empty() ? nullptr : &trace.judgements[comparison.faults.front()];
    if (const KernelEvent* kernel = culpritKernel(trace, comparison)) {
        const std::size_t fused = kernel->nodes.size();
        add("Kernel", printable(kernel->name) + (fused > 1 ? ", which fuses " + countOf(fused, "node") : ""));
    }
    std::vector<std::string> names;
    for (const NodeId node : comparison.culpritRegion) {
        if (node != answer.node) names.push_back(nodeTitle(graph, node));
    }
    if (!names.empty()) add("Or", listOf(names, kMostNamed));
    if (fault == nullptr) return;
    add("Wrong", wrongText(graph, *fault));
    if (fault->wrongElements > 0) add("Worst", worstText(*fault));
}

std::size_t countTolerated(const Trace& trace) {
    return static_cast<std::size_t>(std::count_if(trace.judgements.begin(), trace.judgements.end(), usedTolerance));
}

std::string coverageOf(const Trace& trace, const Comparison& comparison, bool finished) {
    std::string text = countOf(comparison.checkedValues(), "value") + " checked";
    if (!comparison.faults.empty()) {
        text += fmt::format(" ({}, {} inherited)", countOf(comparison.faults.size(), "fault"),
                            withCommas(comparison.inherited));
    }
    text += " · " + withCommas(comparison.unchecked) + " unchecked · ";
    text += finished ? countOf(comparison.unobserved.size(), "node") + " unobserved" : "the rest of the run unobserved";
    if (trace.run && !trace.run->fallbackNodes.empty()) {
        text += " · " + countOf(trace.run->fallbackNodes.size(), "node") + " ran on the reference";
    }
    if (const std::size_t tolerated = countTolerated(trace); tolerated > 0) {
        text += " · a tolerance replaced the rounding bound of " + countOf(tolerated, "value");
    }
    if (trace.run && trace.run->precision != Precision::Float32) {
        text += fmt::format(" · the bounds allow for {} arithmetic", toString(trace.run->precision));
    }
    return text;
}

Answer answerOf(const Document& document) {
    if (document.trace() == nullptr) return {};
    const Trace& trace = *document.trace();
    const Graph& graph = document.graph();
    const bool brokeOff = trace.run && trace.run->outcome != Outcome::Finished;
    if (!document.compared() && !brokeOff) return {};

    const Comparison comparison = summariseComparison(trace);
    const std::string backend = !trace.run                     ? ""
                                : trace.run->backend == "dump" ? " in the dump"
                                                               : " on " + printable(trace.run->backend);
    Answer answer{.tone = Verdict::Fault, .coverage = coverageOf(trace, comparison, !brokeOff && !trace.cutShort)};
    if (!comparison.faults.empty()) {
        answer.node = comparison.culprit;
        const std::string doubt = comparison.culpritRegion.size() > 1 ? ", or another node of its region," : "";
        answer.title = (answer.node ? nodeTitle(graph, answer.node) : "A value") + doubt + " is wrong" + backend;
    } else if (brokeOff) {
        answer.node = document.finding.node;
        answer.title =
            document.finding.headline + backend + (answer.node ? ", at " + nodeTitle(graph, answer.node) : "");
    } else if (comparison.checkedValues() == 0) {
        answer.tone = Verdict::Unchecked;
        answer.title = "Nothing could be checked" + backend;
    } else if (comparison.unchecked > 0 || !comparison.unobserved.empty() || trace.cutShort) {
        answer.tone = Verdict::Unchecked;
        answer.title = "No fault found" + backend + ", but not everything was checked";
    } else {
        answer.tone = Verdict::Ok;
        answer.title = "Every value" + backend + " is within " +
                       (countTolerated(trace) > 0 ? "tolerance" : "rounding") + " of the reference";
    }
    if (answer.node) addCulprit(answer, trace, comparison);
    if (brokeOff) answer.facts.emplace_back(comparison.faults.empty() ? "Cause" : "Run ended", document.finding.text);
    std::vector<std::string> next;
    for (const ValueId value : comparison.observeNext) next.push_back(labelOf(graph, value));
    if (!next.empty()) answer.facts.emplace_back("Observe next", listOf(next, kMostNamed));
    return answer;
}

Caption captionOf(const Graph& graph, const Judgement& judgement) {
    Caption caption{.leader = judgement.region.empty() ? graph[judgement.value].producer
                                                       : leadingNode(graph, judgement.region)};
    std::string searched = labelOf(graph, judgement.value);
    caption.node = printable(caption.leader ? labelOf(graph, caption.leader) : searched);
    if (judgement.region.size() > 1) caption.node += fmt::format(" +{}", judgement.region.size() - 1);
    caption.node += printable(instanceSuffix(graph, judgement.instance, ", "));
    if (caption.leader) {
        caption.ops = printable(graph[caption.leader].op);
        caption.source = printable(fileAndLine(sourceOf(graph, caption.leader)));
    }
    for (const NodeId node : judgement.region) {
        searched += fmt::format(" {} {} #{}", graph[node].name, graph[node].op, node.index());
        if (node != caption.leader && judgement.region.size() <= kMostNamed)
            caption.ops += ", " + printable(graph[node].op);
    }
    if (judgement.region.size() > kMostNamed) caption.ops += ", …";
    caption.searched = lowerCase(printable(searched) + ' ' + caption.node + ' ' + caption.source);
    return caption;
}

/// NaN sorts with infinity, as the worst.
double sortKey(const Judgement& judgement, Column column) {
    const double key = column == Column::Verdict       ? static_cast<double>(judgement.verdict)
                       : column == Column::Local       ? judgement.localError
                       : column == Column::Accumulated ? judgement.accumulatedError
                       : column == Column::Bound       ? judgement.boundRatio
                                                       : static_cast<double>(judgement.wrongElements);
    return std::isnan(key) ? HUGE_VAL : key;
}

/// Compares "file:line" by file and then by line, so that line 9 comes before line 10.
bool sourceBefore(std::string_view a, std::string_view b) {
    const auto key = [](std::string_view text) {
        return std::tuple(text.substr(0, text.rfind(':')), text.size(), text);
    };
    return key(a) < key(b);
}

}  // namespace

Findings::Findings(std::shared_ptr<const Document> document)
    : document_(std::move(document)), answer_(answerOf(*document_)) {
    if (!document_->compared()) return;
    for (const Judgement& judgement : document_->trace()->judgements) {
        captions_.push_back(captionOf(document_->graph(), judgement));
    }
}

const Judgement& Findings::operator[](std::size_t index) const {
    return document_->trace()->judgements[index];
}

std::string Findings::cell(std::size_t index, Column column) const {
    const Judgement& judgement = (*this)[index];
    // No element of an unchecked value is known to be right, so it gets no reassuring figure.
    const bool unknown = judgement.verdict == Verdict::Unchecked ||
                         (judgement.verdict == Verdict::Fault && judgement.wrongElements == 0);
    switch (column) {
    case Column::Order:
        return withCommas(index + 1);
    case Column::Verdict:
        return verdictName(judgement.verdict);
    case Column::Node:
        return captions_[index].node;
    case Column::Op:
        return captions_[index].ops;
    case Column::Local:
        return errorText(judgement.localError);
    case Column::Accumulated:
        return errorText(judgement.accumulatedError);
    case Column::Bound:
        return unknown ? "–" : ratioText(judgement.boundRatio);
    case Column::Wrong:
        return unknown ? "–" : withCommas(judgement.wrongElements);
    case Column::Source:
        return captions_[index].source;
    }
    return {};
}

std::string Findings::describe(std::size_t index) const {
    const Judgement& judgement = (*this)[index];
    const Caption& text = captions_[index];
    std::string lines = fmt::format("{} ({})\nValue {}: {}\nLocal error {}, accumulated {}", text.node, text.ops,
                                    withCommas(index + 1), toString(judgement.verdict), errorText(judgement.localError),
                                    errorText(judgement.accumulatedError));
    if (judgement.wrongElements > 0) {
        lines += "\nWrong: " + wrongText(document_->graph(), judgement) + "\nWorst: " + worstText(judgement);
    }
    if (!judgement.note.empty()) lines += '\n' + printable(judgement.note);
    return text.source.empty() ? lines : lines + '\n' + text.source;
}

std::vector<std::size_t> Findings::list(const std::string& query, Column column, bool descending) const {
    const std::string wanted = lowerCase(query);
    std::vector<std::string_view> words = split(wanted, ' ');
    std::vector<Verdict> verdicts;
    for (const Verdict verdict : {Verdict::Ok, Verdict::Unchecked, Verdict::Inherited, Verdict::Fault}) {
        if (std::erase(words, toString(verdict)) > 0) verdicts.push_back(verdict);
    }
    std::vector<std::size_t> rows;
    for (std::size_t index = 0; index < size(); ++index) {
        if (!verdicts.empty() && std::count(verdicts.begin(), verdicts.end(), (*this)[index].verdict) == 0) continue;
        const auto holds = [&](std::string_view word) {
            return captions_[index].searched.find(word) != std::string::npos;
        };
        if (std::all_of(words.begin(), words.end(), holds)) rows.push_back(index);
    }
    std::stable_sort(rows.begin(), rows.end(), [&](std::size_t a, std::size_t b) {
        if (descending) std::swap(a, b);
        if (column == Column::Order) return a < b;
        if (column == Column::Node) return captions_[a].node < captions_[b].node;
        if (column == Column::Op) return captions_[a].ops < captions_[b].ops;
        if (column == Column::Source) return sourceBefore(captions_[a].source, captions_[b].source);
        return sortKey((*this)[a], column) < sortKey((*this)[b], column);
    });
    return rows;
}

std::optional<std::size_t> Findings::find(const Selection& selection, std::optional<std::size_t> preferred) const {
    if (selection.empty()) return {};
    std::vector<bool> chosen(document_->graph().nodes.size());
    if (selection.group) {
        for (const NodeId node : document_->hierarchy.nodesOf(selection.group)) chosen[node.index()] = true;
    } else if (const NodeId node = selection.value ? document_->graph()[selection.value].producer : selection.node) {
        chosen[node.index()] = true;
    }
    // A value's own judgement comes before those of the regions that its producer lies in.
    const auto merit = [&](std::size_t index) {
        const Judgement& judgement = (*this)[index];
        const bool own = selection.value && judgement.value == selection.value;
        const bool covers = std::any_of(judgement.region.begin(), judgement.region.end(),
                                        [&](NodeId node) { return chosen[node.index()]; });
        return std::tuple(own || covers, own, index == preferred, judgement.verdict,
                          selection.node && captions_[index].leader == selection.node);
    };
    std::optional<std::size_t> best;
    for (std::size_t index = 0; index < size(); ++index) {
        if (const auto mine = merit(index); std::get<0>(mine) && (!best || mine > merit(*best))) best = index;
    }
    return best;
}

}  // namespace opscope::viewer
