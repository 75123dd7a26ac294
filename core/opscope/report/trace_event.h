#pragma once

#include <string>

#include <opscope/eval/inference.h>
#include <opscope/trace/trace.h>

namespace opscope {

struct TraceEventOptions {
    bool smallWeights = true;  ///< Whether the elements of small weights are written. Those of large ones never are.
    Progress* progress = nullptr;
};

/// Writes Trace Event JSON, whole or not at all, with the graph, its provenance and the run under the key "opscope".
/// `types` gives the shapes and sizes: typesOfRun() for a run, sizeTypes() without one.
void saveTraceEvents(const Trace& trace, const GraphTypes& types, const std::string& path,
                     const TraceEventOptions& options = {});

/// Whether a trace has times to show. If not, its events take one equal slot for each step.
bool hasMeasuredTimes(const Trace& trace);

}  // namespace opscope
