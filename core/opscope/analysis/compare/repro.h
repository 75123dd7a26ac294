#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/redact.h>
#include <opscope/load/model.h>

namespace opscope {

enum class ReproCheck : std::uint8_t { NotChecked, StillFails, Passes };

/// What writeRepro() did.
struct Repro {
    std::string folder;
    bool written = false;
    std::vector<NodeId> nodes;  ///< In the whole graph.
    ReproCheck check = ReproCheck::NotChecked;
    std::string note;     ///< What the check found, or why there was none, or why nothing was written.
    std::string command;  ///< Reruns it; quoted for a POSIX shell.
    std::vector<std::string> redacted;
    std::vector<std::string> remains;  ///< Empty unless something was redacted.
};

struct ReproOptions {
    std::string folder;
    Redaction redaction;
    JudgeOptions judging;
    const RunOptions* backend = nullptr;  ///< Null for a dump, whose wrong values are then kept beside the model.
    double timeoutSeconds = 0;            ///< For the command.

    /// Runs the backend, by default in this process. A backend that may crash needs a worker.
    std::function<Trace(const Model&, const Feeds&, const RunOptions&)> run;
};

/// Throws unless `folder` can be made, is empty, or holds an earlier repro and nothing else.
void checkReproFolder(const std::string& folder);

/// Writes the culprit's region as a test case in ONNX's layout, whole or not at all, and checks that it still fails.
/// With no culprit it writes nothing.
Repro writeRepro(const Trace& trace, const Comparison& comparison, const ReproOptions& options);

}  // namespace opscope
