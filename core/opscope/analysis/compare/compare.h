#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/runtime/run.h>
#include <opscope/trace/trace.h>

namespace opscope {

/// Replaces the rounding bound with |actual - expected| <= absolute + relative |expected|.
struct Tolerance {
    ValueId value;  ///< None for every value that has no tolerance of its own.
    std::optional<double> absolute;
    std::optional<double> relative;
};

struct JudgeOptions {
    Precision precision = Precision::Float32;
    std::vector<Tolerance> tolerances;
    Progress* progress = nullptr;
};

/// Judges each value that a backend computed, in execution order. The trace's graph must have its weights.
std::vector<Judgement> judgeTrace(const Trace& trace, const JudgeOptions& options = {});

/// What a trace's judgements come to. Indices are into Trace::judgements.
struct Comparison {
    NodeId culprit;                     ///< Leads the first faulty region, or else the kernel that crashed.
    std::vector<NodeId> culpritRegion;  ///< The nodes that cannot be told from it, itself included.
    std::vector<std::size_t> faults;    ///< In execution order.
    std::vector<std::size_t> worst;     ///< Every judgement: faults first, then unchecked, then by use of the bound.
    std::size_t ok = 0;
    std::size_t inherited = 0;
    std::size_t unchecked = 0;

    /// Nodes that the backend ran and that no judged value depends on, so that nothing is known of them.
    std::vector<NodeId> unobserved;

    /// Values whose observation would narrow the culprit's region, or let unchecked ones be judged. The best is first.
    std::vector<ValueId> observeNext;

    std::size_t checkedValues() const { return ok + inherited + faults.size(); }
};

Comparison summariseComparison(const Trace& trace);

/// The node that stands for a region: the first that does real arithmetic, as the Conv in Conv, Add, Relu.
NodeId leadingNode(const Graph& graph, const std::vector<NodeId>& region);

/// The kernel call that computed the culprit, or null.
const KernelEvent* culpritKernel(const Trace& trace, const Comparison& comparison);

struct BackendComparison {
    Trace trace;  ///< With its judgements.
    std::vector<std::string> notes;
};

/// Runs a backend through `run`, fusing as it likes, and judges what it materialises. Where a fused region is wrong
/// or too long to judge, it runs again with the values inside observed, to name one node.
BackendComparison compareBackend(FunctionRef<Trace(const RunOptions&)> run, RunOptions options,
                                 const JudgeOptions& judging = {});

/// The same, in this process.
BackendComparison compareBackend(const std::shared_ptr<const Graph>& graph, const Feeds& feeds,
                                 const RunOptions& options, const JudgeOptions& judging = {});

}  // namespace opscope
