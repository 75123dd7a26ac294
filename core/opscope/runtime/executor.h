#pragma once

#include <optional>
#include <vector>

#include <opscope/eval/constants.h>
#include <opscope/runtime/backend_instance.h>
#include <opscope/runtime/body_runner.h>
#include <opscope/runtime/inlining.h>
#include <opscope/runtime/recorder.h>

namespace opscope {

/// A graph made ready to run on given inputs: constants folded, nodes that the backend knows only by their parts
/// inlined, and the whole cut into the backend's compiled units and single nodes for the reference. Its arguments must
/// outlive it.
class Executor {
public:
    /// `backend`, if given, is used in place of the one that the options name.
    Executor(const Graph& graph, const Feeds& feeds, const RunOptions& options, Recorder& recorder,
             std::shared_ptr<BackendInstance> backend = nullptr);

    /// Adds the backend's name and version, and which nodes it does not run.
    void describe(RunInfo& run) const;

    void compile();

    /// One inference, on what the feeds hold now. Each value is freed after its last use. Returns the outputs.
    std::vector<Datum> runPass();

private:
    struct Step {
        std::vector<NodeId> nodes;
        bool claimed = false;
        BackendInstance::Program program;
        std::vector<ValueId> results;  ///< What it leaves for later steps.
        std::vector<ValueId> dying;    ///< What nothing reads after it.
    };

    /// What runs, which is the user's graph unless some of its nodes are inlined.
    const Graph& graph() const { return inlined_ ? inlined_->graph : graph_; }
    const GraphTypes& types() const { return inlined_ ? inlined_->types : folded_.types; }

    std::vector<std::uint8_t> claim();
    void partition(const std::vector<std::uint8_t>& claimed);
    void scheduleReleases();
    void runOnReference(NodeId node);
    std::vector<Datum> outputs() const;
    void recordConstants();
    void noteMemory(ValueId value, std::int64_t sign);

    const Graph& graph_;
    const Feeds& feeds_;
    const RunOptions& options_;
    Recorder& recorder_;
    FoldedGraph folded_;
    std::optional<InlinedGraph> inlined_;
    std::shared_ptr<BackendInstance> backend_;
    std::optional<BodyRunner> bodies_;
    std::vector<Step> steps_;
    std::vector<Datum> values_;
};

}  // namespace opscope
