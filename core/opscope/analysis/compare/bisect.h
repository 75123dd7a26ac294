#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <opscope/analysis/compare/compare.h>

namespace opscope {

/// The unobserved values that `results` are computed from, back to the nearest observed ones, in execution order.
std::vector<ValueId> hiddenBehind(const Trace& trace, std::span<const ValueId> results);

/// A short part of `items` for which `holds` is true, given that it is for all of them and not for none.
/// It takes about 2 log2(n) calls. The last call that returned true, if one did, was with the result.
std::vector<ValueId> shrink(std::vector<ValueId> items, FunctionRef<bool(std::span<const ValueId>)> holds);

/// Runs a backend again, with most of the values that it hid exposed.
class Reruns {
public:
    Reruns(FunctionRef<Trace(const RunOptions&)> run, const RunOptions& options, const JudgeOptions& judging,
           const Trace& untouched, std::vector<ValueId> hidden);

    const std::vector<ValueId>& hidden() const { return hidden_; }
    std::size_t count() const { return count_; }

    /// A judged run in which only `fused` stay hidden. A refusal is its outcome, and is not thrown.
    Trace leaving(std::span<const ValueId> fused);

    /// A note on the lowest optimisation level at which that run `shows` what it does at the user's level.
    /// Nothing for a backend that has no levels.
    std::optional<std::string> lowestLevel(std::span<const ValueId> fused, FunctionRef<bool(const Trace&)> shows);

private:
    Trace runWith(RunOptions options, std::span<const ValueId> fused);

    FunctionRef<Trace(const RunOptions&)> run_;
    const RunOptions& options_;
    const JudgeOptions& judging_;
    const Trace& untouched_;
    std::vector<ValueId> hidden_;
    std::size_t count_ = 0;
};

/// Runs a backend, and judges whatever it gave unless it refused.
Trace runAndJudge(FunctionRef<Trace(const RunOptions&)> run, const RunOptions& options, const JudgeOptions& judging);

/// Whether the backend is known to show nothing but what it is asked for.
bool isOpaque(const RunInfo& run);

}  // namespace opscope
