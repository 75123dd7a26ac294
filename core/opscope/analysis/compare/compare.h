#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/runtime/run.h>
#include <opscope/trace/trace.h>

namespace opscope {

/// Judges each value that a backend computed, in execution order. The trace's graph must have its weights.
std::vector<Judgement> judgeTrace(const Trace& trace, Progress* progress = nullptr);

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

    std::size_t checkedValues() const { return ok + inherited + faults.size(); }
};

Comparison summariseComparison(const Trace& trace);

/// The node that stands for a region: the first that does real arithmetic, as the Conv in Conv, Add, Relu.
NodeId leadingNode(const Graph& graph, const std::vector<NodeId>& region);

struct BackendComparison {
    Trace trace;  ///< With its judgements.
    std::vector<std::string> notes;
};

/// Runs a backend through `run`, fusing as it likes, and judges what it materialises. Where a fused region is wrong
/// or too long to judge, it runs again with the values inside observed, to name one node.
BackendComparison compareBackend(FunctionRef<Trace(const RunOptions&)> run, RunOptions options);

/// The same, in this process.
BackendComparison compareBackend(const std::shared_ptr<const Graph>& graph, const Feeds& feeds,
                                 const RunOptions& options);

}  // namespace opscope
