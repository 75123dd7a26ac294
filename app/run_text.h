#pragma once

#include <string>

#include <opscope/analysis/summary.h>
#include <opscope/load/model.h>

// Text that several commands print.
namespace opscope::cli {

/// "20 Conv, 17 Relu and 3 more kinds".
std::string describeCounts(const OpCounts& counts, std::size_t most = 8);

/// "onednn 2.6.3, 2 threads".
std::string describeBackend(const RunInfo& run);

/// Says which nodes the backend did not run, if any.
void printFallbacks(const Trace& trace);

/// The code of a node's source line, where it is known.
std::string codeOf(const Model& model, const SourceLocation& location);

/// Table rows for a node's scope, source line and code, each where it is known.
void addOriginRows(std::vector<std::vector<std::string>>& rows, const Model& model, NodeId node);

}  // namespace opscope::cli
