#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opscope/analysis/compare/bisect.h>
#include <opscope/base/progress.h>

namespace opscope {
namespace {

constexpr std::array<std::string_view, 4> kLevels{"none", "basic", "extended", "all"};

/// In a span no longer than this, each item is also tried on its own.
constexpr std::size_t kFewItems = 8;

bool setsLevel(const Property& option) {
    return option.key == "optimisation" || option.key == "optimization";
}

}  // namespace

bool isOpaque(const RunInfo& run) {
    return run.backend == "onnxruntime";
}

std::vector<ValueId> hiddenBehind(const Trace& trace, std::span<const ValueId> results) {
    const Graph& graph = *trace.graph;
    std::vector<bool> observed(graph.values.size());
    for (const ObservedValue& seen : trace.values) {
        if (seen.instance.empty()) observed[seen.value.index()] = true;
    }
    std::vector<bool> needed(graph.values.size());
    for (const ValueId result : results) needed[result.index()] = true;
    std::vector<ValueId> hidden;
    for (auto id = graph.main().nodes.rbegin(); id != graph.main().nodes.rend(); ++id) {
        bool inside = false;
        for (const ValueId output : graph[*id].outputs) {
            if (!output || !needed[output.index()]) continue;
            inside = true;
            if (!observed[output.index()]) hidden.push_back(output);
        }
        if (!inside) continue;
        forEachRead(graph[*id], [&](ValueId operand) {
            if (!observed[operand.index()]) needed[operand.index()] = true;
        });
    }
    return {hidden.rbegin(), hidden.rend()};
}

// Halving would fail where a fusion straddles the middle, so the two ends are searched for one after the other.
std::vector<ValueId> shrink(std::vector<ValueId> items, FunctionRef<bool(std::span<const ValueId>)> holds) {
    for (const bool keepFront : {true, false}) {
        std::size_t tooFew = 0;
        while (items.size() > tooFew + 1) {
            const std::size_t count = (tooFew + items.size()) / 2;
            const std::span<const ValueId> all(items);
            const std::span<const ValueId> part = keepFront ? all.first(count) : all.last(count);
            if (holds(part)) {
                items = std::vector<ValueId>(part.begin(), part.end());
            } else {
                tooFew = count;
            }
        }
    }
    // Execution order may have put other branches' values between the two ends.
    for (std::size_t i = 1; i + 1 < items.size() && items.size() <= kFewItems;) {
        std::vector<ValueId> others = items;
        others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
        if (holds(others)) {
            items = std::move(others);
        } else {
            ++i;
        }
    }
    return items;
}

Trace runAndJudge(FunctionRef<Trace(const RunOptions&)> run, const RunOptions& options, const JudgeOptions& judging) {
    Trace trace = run(options);
    trace.run->precision = judging.precision;
    if (trace.run->outcome != Outcome::Failed) trace.judgements = judgeTrace(trace, judging);
    return trace;
}

Reruns::Reruns(FunctionRef<Trace(const RunOptions&)> run, const RunOptions& options, const JudgeOptions& judging,
               const Trace& untouched, std::vector<ValueId> hidden)
    : run_(run), options_(options), judging_(judging), untouched_(untouched), hidden_(std::move(hidden)) {}

Trace Reruns::leaving(std::span<const ValueId> fused) {
    return runWith(options_, fused);
}

Trace Reruns::runWith(RunOptions options, std::span<const ValueId> fused) {
    std::vector<bool> stays(untouched_.graph->values.size());
    for (const ValueId value : fused) stays[value.index()] = true;
    for (const ValueId value : hidden_) {
        if (!stays[value.index()]) options.observe.push_back(value);
    }
    ++count_;
    try {
        return runAndJudge(run_, options, judging_);
    } catch (const Error& error) {
        for (const Progress* progress : {options.progress, judging_.progress}) {
            if (progress != nullptr && progress->cancelled()) throw;
        }
        return {untouched_.graph, RunInfo{.outcome = Outcome::Failed, .failure = error.diagnostic()}};
    }
}

std::optional<std::string> Reruns::lowestLevel(std::span<const ValueId> fused, FunctionRef<bool(const Trace&)> shows) {
    Property chosen{"optimisation", isOpaque(*untouched_.run) ? "all" : ""};
    for (const Property& option : options_.backendOptions) {
        if (setsLevel(option)) chosen = option;
    }
    if (std::find(kLevels.begin(), kLevels.end(), chosen.value) == kLevels.end()) return std::nullopt;

    RunOptions options = options_;
    std::erase_if(options.backendOptions, setsLevel);
    options.backendOptions.push_back(chosen);
    std::string refused;
    std::size_t level = 0;
    for (; kLevels[level] != chosen.value; ++level) {
        options.backendOptions.back().value = kLevels[level];
        const Trace trace = runWith(options, fused);
        if (shows(trace)) break;
        if (trace.run->outcome != Outcome::Finished) refused = fmt::format(" (the run at {} failed)", kLevels[level]);
    }
    return fmt::format("the lowest level that shows it is {}={}{}", chosen.key, kLevels[level], refused);
}

}  // namespace opscope
