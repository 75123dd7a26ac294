#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <opscope/analysis/summary.h>
#include <opscope/eval/inference.h>
#include <opscope/layout/hierarchy.h>
#include <opscope/load/model.h>

namespace opscope::viewer {

/// The one thing to know about a file when it opens: a crash, the first fault, or that there is none.
struct Finding {
    std::string headline;  ///< Empty if there is nothing to say.
    std::string text;      ///< One printable line.
    std::optional<Verdict> tone;
    NodeId node;
};

/// An opened file with the tables that every page needs. It never changes, so jobs share it freely.
struct Document {
    Model model;
    GraphTypes types;  ///< For a run, with the shapes that its inputs had.
    Hierarchy hierarchy;
    GraphSummary summary;
    std::vector<std::optional<Verdict>> verdicts;       ///< By node index.
    std::vector<std::optional<Verdict>> groupVerdicts;  ///< By group index: the worst among the judged nodes in it.
    Finding finding;

    const Graph& graph() const { return *model.graph; }
    const Provenance& provenance() const { return model.graph->provenance; }
    const Trace* trace() const { return model.trace.get(); }
    bool compared() const { return model.trace && !model.trace->judgements.empty(); }
    std::string fileName() const { return model.path.substr(model.path.rfind('/') + 1); }
};

/// Slow: call it from a job.
std::shared_ptr<const Document> makeDocument(Model model, Progress* progress = nullptr);

/// "ok", "fault" and so on, or "not judged".
std::string verdictName(std::optional<Verdict> verdict);

}  // namespace opscope::viewer
