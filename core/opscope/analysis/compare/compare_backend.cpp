// Exposing a value can switch off the very fusion that is wrong, so a backend is compared in up to three stages:
//   1. untouched, fusing as it likes;
//   2. with the values exposed that lie in regions that are wrong, unchecked or long;
//   3. if the first was off and the second is not, with ever fewer of those values left hidden.
// The third takes O(log n) runs for n hidden values. Only a verdict blames: a large error merely steers the search.
// At most four traces are alive at once.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include <opscope/analysis/compare/amplification.h>
#include <opscope/analysis/compare/bisect.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

/// A region of more nodes than this is not one kernel, and is looked into even if it passes.
constexpr std::size_t kLongestKernel = 16;

/// An accumulated error is suspicious at this multiple of the exposed run's, or of the least that rounding gives.
constexpr double kSuspiciousGrowth = 8;
constexpr double kLeastNoise = 1e-6;

/// A sweep hides this many consecutive values and exposes as many, in turn, at four offsets.
constexpr std::size_t kWindow = 8;

bool died(const Trace& trace) {
    return trace.run->outcome == Outcome::Crashed || trace.run->outcome == Outcome::TimedOut;
}

const Judgement* firstFault(const Trace& trace) {
    const auto found = std::find_if(trace.judgements.begin(), trace.judgements.end(),
                                    [](const Judgement& judgement) { return judgement.verdict == Verdict::Fault; });
    return found != trace.judgements.end() ? &*found : nullptr;
}

bool faultsIn(const Trace& trace, const std::vector<NodeId>& region) {
    return std::any_of(trace.judgements.begin(), trace.judgements.end(), [&](const Judgement& judgement) {
        return judgement.verdict == Verdict::Fault &&
               std::find_first_of(region.begin(), region.end(), judgement.region.begin(), judgement.region.end()) !=
                   region.end();
    });
}

std::string titlesOf(const Graph& graph, const std::vector<NodeId>& nodes) {
    std::vector<std::string> titles;
    for (const NodeId node : nodes) titles.push_back(nodeTitle(graph, node));
    return listOf(titles);
}

std::vector<ValueId> valuesToExpose(const Trace& trace) {
    std::vector<ValueId> results;
    for (const Judgement& judgement : trace.judgements) {
        const bool passed = judgement.verdict == Verdict::Ok || judgement.verdict == Verdict::Inherited;
        if (!passed || judgement.region.size() > kLongestKernel || isOpaque(*trace.run))
            results.push_back(judgement.value);
    }
    return hiddenBehind(trace, results);
}

/// Whether a fault could hide behind this verdict: the bound of a long region is wide even where it passes.
bool isLoose(const Judgement& judgement) {
    const bool passedLoosely = judgement.verdict == Verdict::Ok && judgement.region.size() > kLongestKernel;
    return judgement.instance.empty() && (judgement.verdict == Verdict::Unchecked || passedLoosely);
}

/// The accumulated errors of a run with no fault: what rounding alone does to each value.
class Noise {
public:
    explicit Noise(const Trace& clean) {
        for (const Judgement& judgement : clean.judgements) {
            if (judgement.instance.empty()) errors_[judgement.value] = judgement.accumulatedError;
        }
        for (const ObservedValue& seen : clean.values) {
            if (isFloat(seen.type)) floors_[seen.value] = unitRoundoff(seen.type);
        }
    }

    double of(ValueId value) const { return lookUp(errors_, value); }

    /// Whether a loosely judged value is much further off than rounding took it in the clean run.
    bool suspects(const Judgement& judgement) const {
        const double usual = std::max({of(judgement.value), lookUp(floors_, judgement.value), kLeastNoise});
        return isLoose(judgement) && judgement.accumulatedError > kSuspiciousGrowth * usual;
    }

    bool suspects(const Trace& trace) const {
        return std::any_of(trace.judgements.begin(), trace.judgements.end(),
                           [&](const Judgement& judgement) { return suspects(judgement); });
    }

private:
    static double lookUp(const std::map<ValueId, double>& table, ValueId value) {
        const auto found = table.find(value);
        return found != table.end() ? found->second : 0;
    }

    std::map<ValueId, double> errors_;
    std::map<ValueId, double> floors_;
};

/// Looks for the fewest values that give a fault when they are left hidden.
class FusionSearch {
public:
    FusionSearch(Reruns& reruns, const Noise& noise, const Trace& untouched)
        : reruns_(reruns), noise_(noise), fused_(reruns.hidden()) {
        if (firstFault(untouched) != nullptr) faulty_ = untouched;
    }

    std::optional<BackendComparison> run() {
        if (!faulty_) sweep();
        if (faulty_) {
            const std::vector<ValueId> behind = hiddenBehind(*faulty_, {&firstFault(*faulty_)->value, 1});
            if (!behind.empty() && behind.size() < fused_.size()) isOff(behind);
        }
        const std::vector<ValueId> fewest = shrink(fused_, [&](std::span<const ValueId> part) { return isOff(part); });
        if (!faulty_) return std::nullopt;

        const std::vector<NodeId> region = firstFault(*faulty_)->region;
        BackendComparison result{std::move(*faulty_)};
        result.notes.push_back(fmt::format("run one by one, these {} show no fault, so their fusion is to blame: {}",
                                           countOf(region.size(), "node"), titlesOf(*result.trace.graph, region)));
        if (auto note = reruns_.lowestLevel(fewest, [&](const Trace& trace) { return faultsIn(trace, region); }))
            result.notes.push_back(std::move(*note));
        if (fewest.size() < reruns_.hidden().size()) {
            result.notes.push_back(fmt::format("this is one of {}, with only {} of {} left hidden",
                                               countOf(reruns_.count() + 1, "run"), fewest.size(),
                                               countOf(reruns_.hidden().size(), "value")));
        }
        return result;
    }

private:
    /// Once a fault has been seen, nothing less will do: shorter regions have narrower bounds.
    bool isOff(std::span<const ValueId> part) {
        Trace trace = reruns_.leaving(part);
        if (trace.run->outcome != Outcome::Finished) return false;
        if (firstFault(trace) == nullptr) return !faulty_ && noise_.suspects(trace);
        faulty_ = std::move(trace);
        fused_ = std::vector<ValueId>(part.begin(), part.end());
        return true;
    }

    /// Gives each short fusion a region short enough for a verdict. In a quantised model, where harmless rounding
    /// steps raise suspicion everywhere, this is what finds a fault.
    void sweep() {
        const std::vector<ValueId>& hidden = reruns_.hidden();
        for (std::size_t offset = 0; offset < 2 * kWindow && hidden.size() > kWindow && !faulty_;
             offset += kWindow / 2) {
            std::vector<ValueId> part;
            for (std::size_t i = 0; i < hidden.size(); ++i) {
                if ((i + offset) % (2 * kWindow) < kWindow) part.push_back(hidden[i]);
            }
            isOff(part);
        }
    }

    Reruns& reruns_;
    const Noise& noise_;
    std::vector<ValueId> fused_;  // Those hidden in faulty_, or else all.
    std::optional<Trace> faulty_;
};

/// Says what is known of the untouched run in a report that shows the exposed one.
void accountForUntouched(BackendComparison& exposed, const Trace& untouched, const Noise& noise) {
    const Judgement* worst = nullptr;
    std::map<ValueId, double> suspects;
    const auto rank = [&](const Judgement& one) { return std::pair(noise.suspects(one), one.accumulatedError); };
    for (const Judgement& judgement : untouched.judgements) {
        if (!isLoose(judgement)) continue;
        if (worst == nullptr || rank(judgement) > rank(*worst)) worst = &judgement;
        if (noise.suspects(judgement)) suspects[judgement.value] = judgement.accumulatedError;
    }
    if (worst == nullptr) {
        exposed.notes.emplace_back("in the untouched run too, every value that the backend gave is within its bound");
        return;
    }
    for (Judgement& judgement : exposed.trace.judgements) {
        if (!judgement.instance.empty() || !suspects.contains(judgement.value)) continue;
        judgement.verdict = Verdict::Unchecked;
        judgement.note =
            fmt::format("with nothing exposed it is off by {:.2g}, which is unexplained", suspects[judgement.value]);
    }
    exposed.notes.push_back(fmt::format(
        "in the untouched run, whose regions are too long to judge closely, {} is off by {:.2g}, against {:.2g} here{}",
        quote(labelOf(*untouched.graph, worst->value)), worst->accumulatedError, noise.of(worst->value),
        suspects.empty() ? ""
                         : "; bisection found no faulty region, so the difference is unexplained (rounding steps in a "
                           "quantised or float16 model can cause it)"));
}

BackendComparison lookInside(Reruns& reruns, const Trace& untouched) {
    BackendComparison exposed{reruns.leaving({})};
    if (exposed.trace.run->outcome != Outcome::Finished)
        return {untouched, {"a second run, to look inside fused regions, failed: " + exposed.trace.run->failure.cause}};
    const Judgement* before = firstFault(untouched);
    const Judgement* after = firstFault(exposed.trace);
    exposed.notes.push_back(fmt::format("this is a second run, with {} exposed in fused regions that were {}",
                                        countOf(reruns.hidden().size(), "value"),
                                        before != nullptr ? "wrong" : "too long to judge node by node"));
    if (after != nullptr) {
        if (before != nullptr && !faultsIn(exposed.trace, before->region)) {
            return {untouched,
                    {fmt::format("run one by one, these {} show no fault, so their fusion is to blame",
                                 countOf(before->region.size(), "node"))}};
        }
        if (auto note = reruns.lowestLevel({}, [&](const Trace& trace) { return faultsIn(trace, after->region); }))
            exposed.notes.push_back(std::move(*note));
        return exposed;
    }
    const Noise noise(exposed.trace);
    if (before != nullptr || noise.suspects(untouched)) {
        if (std::optional<BackendComparison> found = FusionSearch(reruns, noise, untouched).run())
            return std::move(*found);
    } else if (summariseComparison(exposed.trace).checkedValues() <= summariseComparison(untouched).checkedValues()) {
        return {untouched};
    }
    accountForUntouched(exposed, untouched, noise);
    return exposed;
}

/// Leaves in the nodes that a dead backend was running only those that `mayBe` to blame, if there are any.
void narrowBlame(Trace& trace, FunctionRef<bool(const Node&)> mayBe) {
    RunInfo& run = *trace.run;
    std::vector<NodeId> nodes = run.runningNodes;
    std::erase_if(nodes, [&](NodeId node) { return !mayBe((*trace.graph)[node]); });
    if (nodes.empty()) return;
    run.runningNodes = std::move(nodes);
    run.failure = atNodes({.cause = run.failure.cause, .remedy = run.failure.remedy}, *trace.graph, run.runningNodes);
}

BackendComparison narrowDeath(Reruns& reruns, const Trace& untouched) {
    BackendComparison result{reruns.leaving({})};
    std::vector<ValueId> fused;
    if (died(result.trace)) {
        std::vector<bool> given(untouched.graph->values.size());
        for (const ObservedValue& seen : result.trace.values) given[seen.value.index()] = true;
        narrowBlame(result.trace, [&](const Node& node) {
            return std::any_of(node.outputs.begin(), node.outputs.end(),
                               [&](ValueId output) { return output && !given[output.index()]; });
        });
        const std::size_t count = result.trace.run->runningNodes.size();
        if (count > 0 && count < untouched.run->runningNodes.size()) {
            result.notes.emplace_back("this is a second run, with the values exposed to see how far the backend gets");
        } else {
            result = {untouched};
        }
    } else if (result.trace.run->outcome == Outcome::Finished) {
        result = {untouched, {"with every value exposed the backend finishes, so a fusion is to blame"}};
        fused = reruns.hidden();
    } else {
        return {untouched};
    }
    // Each further run that hangs would cost the whole time limit.
    if (untouched.run->outcome == Outcome::TimedOut) return result;

    fused = shrink(std::move(fused), [&](std::span<const ValueId> part) {
        Trace trace = reruns.leaving(part);
        if (!died(trace)) return false;
        result.trace = std::move(trace);
        return true;
    });
    narrowBlame(result.trace, [&](const Node& node) {
        const auto touches = [&](const std::vector<ValueId>& values) {
            return std::find_first_of(values.begin(), values.end(), fused.begin(), fused.end()) != values.end();
        };
        return touches(node.inputs) || touches(node.outputs);
    });
    if (auto note = reruns.lowestLevel(fused, [](const Trace& trace) { return died(trace); }))
        result.notes.push_back(std::move(*note));
    return result;
}

std::vector<ValueId> resultsOfRunningNodes(const Trace& trace) {
    std::vector<ValueId> results;
    for (const NodeId node : trace.run->runningNodes) {
        for (const ValueId output : (*trace.graph)[node].outputs) {
            if (output) results.push_back(output);
        }
    }
    return hiddenBehind(trace, results);
}

BackendComparison compareInStages(FunctionRef<Trace(const RunOptions&)> run, RunOptions options,
                                  const JudgeOptions& judging) {
    if (options.record != Record::Everything) options.record = Record::Materialised;
    Trace untouched = runAndJudge(run, options, judging);
    const bool finished = untouched.run->outcome == Outcome::Finished;
    std::vector<ValueId> hidden;
    if (finished) {
        hidden = valuesToExpose(untouched);
    } else if (died(untouched) && untouched.run->runningNodes.size() > 1 && firstFault(untouched) == nullptr) {
        hidden = resultsOfRunningNodes(untouched);
    }
    if (hidden.empty() || options.record == Record::Everything) return {std::move(untouched)};
    Reruns reruns(run, options, judging, untouched, std::move(hidden));
    return finished ? lookInside(reruns, untouched) : narrowDeath(reruns, untouched);
}

}  // namespace

BackendComparison compareBackend(FunctionRef<Trace(const RunOptions&)> run, RunOptions options,
                                 const JudgeOptions& judging) {
    BackendComparison result = compareInStages(run, std::move(options), judging);
    if (auto note = noteAmplification(result.trace)) result.notes.push_back(std::move(*note));
    return result;
}

BackendComparison compareBackend(const std::shared_ptr<const Graph>& graph, const Feeds& feeds,
                                 const RunOptions& options, const JudgeOptions& judging) {
    return compareBackend([&](const RunOptions& chosen) { return runGraph(graph, feeds, chosen); }, options, judging);
}

}  // namespace opscope
