#pragma once

#include <chrono>
#include <map>
#include <set>
#include <span>
#include <vector>

#include <opscope/eval/holdings.h>
#include <opscope/runtime/run.h>
#include <opscope/trace/trace_sink.h>
#include <opscope/trace/trip_budget.h>

namespace opscope {

struct InlinedGraph;

/// Decides what a run records, keeps its clock, and passes events on to a sink.
/// The clock stands still while the sink works, so that looking at a run does not change its times.
class Recorder final : public NodeObserver, public HoldingObserver {
public:
    Recorder(const Graph& graph, const RunOptions& options, TraceSink& sink);

    /// From now on the ids that come in are those of `inlined`, or of the user's graph again if it is null.
    /// The ids that go out are always the user's.
    void follow(const InlinedGraph* inlined) { inlined_ = inlined; }

    /// Places a failure at the user's nodes behind these.
    Diagnostic locate(Diagnostic why, std::span<const NodeId> nodes) const;

    /// Whether this is one of the graph's outputs, or of the values that the options name.
    bool chose(ValueId value) const;

    /// Whether a backend must materialise this value although nothing outside its unit reads it.
    bool forces(ValueId value) const;

    /// Whether the current pass records this value.
    bool wants(ValueId value) const;

    /// Whether it will be looked at: by this pass, or by the run that this one is a part of.
    bool watches(ValueId value) const { return watchedOutside_ || wants(value); }
    void setWatchedOutside(bool watched) { watchedOutside_ = watched; }

    void value(ValueId value, const Datum& datum, Producer producer);  ///< Of the main block.
    void allocation(AllocationKind kind, ValueId value, std::int64_t bytes, bool byBackend);

    void beginPass(std::uint32_t pass);
    std::int64_t endPass();  ///< Returns its time.

    void beginKernel(std::string name, std::string backend, std::vector<NodeId> nodes, const Instance& instance = {});
    void step(std::string name);
    void endKernel();

    /// Says that a backend ran the node that beforeNode() began, so that its results count as the backend's.
    void creditKernel(const std::string& backend, const std::string& name);

    void reportKernel(KernelEvent kernel);
    void reportKernel(KernelEvent kernel, std::uint32_t pass);  ///< Of this pass or an earlier one.
    bool inLastPass() const;

    /// Says which nodes are at work outside any kernel, as while a unit compiles.
    void blame(std::span<const NodeId> nodes);
    const std::vector<NodeId>& running() const { return running_; }

    std::int64_t now() const;

    /// Stops the clock until resume(), as while a backend lays out a value only to show it. Calls may nest.
    void pause();
    void resume();

    void beforeNode(NodeId node, const Instance& instance) override;
    void afterNode(NodeId node, const Instance& instance, std::vector<Datum>& results) override;
    void held(ValueId value, std::int64_t bytes) override;

private:
    using Clock = std::chrono::steady_clock;
    void flush();
    bool isUsers(ValueId value) const;
    bool isNewlyNonFinite(ValueId value, const Datum& datum);
    void reportUnrecordedMemory();
    const Node& nodeAt(NodeId node) const;
    void userValue(ValueId value, const Instance& instance, const Datum& datum, Producer producer);

    const Graph& graph_;
    const RunOptions& options_;
    TraceSink& sink_;
    const InlinedGraph* inlined_ = nullptr;
    std::vector<bool> chosen_;
    bool watchedOutside_ = false;
    std::uint32_t pass_ = 0;
    std::int64_t passStart_ = 0;
    Clock::time_point origin_ = Clock::now();
    Clock::time_point pausedAt_;
    int pauses_ = 0;
    std::vector<KernelEvent> open_;  // A control-flow node's kernel encloses those of its body.
    std::vector<KernelEvent> held_;  // Of a timed pass, written when it ends.
    std::size_t heldCount_ = 0;
    std::vector<NodeId> running_;

    /// What has happened, inside the node that is running, since the budget for trips was spent.
    struct Unrecorded {
        bool begun = false;
        int openNodes = 0;
        bool byBackend = false;                 // Of the innermost open node.
        bool anyByBackend = false;              // Then the node's own results must be judged in place of its trips.
        std::map<ValueId, std::int64_t> bytes;  // Taken, less those dropped.
        std::int64_t total = 0;
        std::int64_t peak = 0;
    };
    TripBudget trips_;
    Unrecorded unrecorded_;
    std::set<std::pair<ValueId, bool>> nonFinite_;  // Seen in unrecorded trips, and whether as a NaN.
};

}  // namespace opscope
