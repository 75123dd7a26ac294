#include <algorithm>

#include <fmt/core.h>

#include <opscope/analysis/compare/compare.h>
#include <opscope/base/text.h>

namespace opscope {
namespace {

/// The values inside the regions that are wrong or unchecked, and that have more than one node.
std::vector<ValueId> hiddenValues(const Trace& trace) {
    std::vector<ValueId> values;
    for (const Judgement& judgement : trace.judgements) {
        if (judgement.verdict != Verdict::Fault && judgement.verdict != Verdict::Unchecked) continue;
        for (std::size_t i = 0; i + 1 < judgement.region.size(); ++i) {
            const std::vector<ValueId>& outputs = (*trace.graph)[judgement.region[i]].outputs;
            values.insert(values.end(), outputs.begin(), outputs.end());
        }
    }
    std::erase(values, ValueId());
    return values;
}

}  // namespace

BackendComparison compareBackend(FunctionRef<Trace(const RunOptions&)> run, RunOptions options,
                                 const JudgeOptions& judging) {
    if (options.record != Record::Everything) options.record = Record::Materialised;
    const auto runAndJudge = [&] {
        Trace trace = run(options);
        trace.run->precision = judging.precision;
        if (trace.run->outcome != Outcome::Failed) trace.judgements = judgeTrace(trace, judging);
        return trace;
    };
    BackendComparison fused{runAndJudge()};
    const std::vector<ValueId> hidden = hiddenValues(fused.trace);
    if (hidden.empty() || options.record == Record::Everything || fused.trace.run->outcome != Outcome::Finished)
        return fused;

    options.observe.insert(options.observe.end(), hidden.begin(), hidden.end());
    BackendComparison exposed{runAndJudge()};
    if (exposed.trace.run->outcome != Outcome::Finished) {
        fused.notes.push_back("a second run, to look inside fused regions, failed: " +
                              exposed.trace.run->failure.cause);
        return fused;
    }
    const Comparison before = summariseComparison(fused.trace);
    const Comparison after = summariseComparison(exposed.trace);
    const auto inCulpritRegion = [&](std::size_t fault) {
        const NodeId node = exposed.trace.judgements[fault].region.back();
        return std::find(before.culpritRegion.begin(), before.culpritRegion.end(), node) != before.culpritRegion.end();
    };
    if (before.culprit && std::none_of(after.faults.begin(), after.faults.end(), inCulpritRegion)) {
        fused.notes.push_back(fmt::format("run one by one, these {} show no fault, so their fusion is to blame",
                                          countOf(before.culpritRegion.size(), "node")));
        return fused;
    }
    if (after.checkedValues() <= before.checkedValues() && !after.culprit) return fused;
    exposed.notes.push_back(fmt::format("this is a second run, with {} exposed in fused regions that were {}",
                                        countOf(hidden.size(), "value"),
                                        before.culprit ? "wrong" : "too long to judge"));
    return exposed;
}

BackendComparison compareBackend(const std::shared_ptr<const Graph>& graph, const Feeds& feeds,
                                 const RunOptions& options, const JudgeOptions& judging) {
    return compareBackend([&](const RunOptions& chosen) { return runGraph(graph, feeds, chosen); }, options, judging);
}

}  // namespace opscope
