#pragma once

#include <string>
#include <vector>

#include <opscope/analysis/summary.h>
#include <opscope/runtime/backends.h>

// What `info` and `backends` print with --json. The schemas are in resources/schemas.
namespace opscope {

/// `node` is the one to describe in full, if any.
std::string infoJson(const Graph& graph, const GraphTypes& types, const GraphSummary& summary, NodeId node);

std::string backendsJson(const std::vector<BackendStatus>& backends);

}  // namespace opscope
