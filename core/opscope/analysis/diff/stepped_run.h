#pragma once

#include <vector>

#include <opscope/eval/interpreter.h>

namespace opscope {

/// A run on the reference that goes one node at a time, holding only live values. A copy goes on by itself.
class SteppedRun {
public:
    SteppedRun(const Graph& graph, const Feeds& feeds, const InterpreterOptions& options);

    std::size_t done() const { return done_; }
    bool finished() const { return done_ == graph_->main().nodes.size(); }

    /// Runs the next node and returns it. Its results can be read and replaced until the next step.
    /// `twin` has just run the same node, and lends its results where nothing has been replaced upstream.
    const Node& step(const SteppedRun* twin = nullptr);

    Datum value(ValueId id) const;
    void replace(ValueId id, Datum datum);

private:
    const Graph* graph_;
    InterpreterOptions options_;
    std::vector<Datum> values_;
    std::vector<bool> altered_;
    std::vector<std::size_t> lastStep_;  ///< By value index: the last step that needs it.
    std::size_t done_ = 0;
};

}  // namespace opscope
