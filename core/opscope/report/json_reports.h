#pragma once

#include <optional>
#include <string>
#include <vector>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/non_finite.h>
#include <opscope/analysis/summary.h>
#include <opscope/runtime/backends.h>

// What each command prints with --json. The schemas are in resources/schemas.
// A number that is not finite is written as the string "NaN", "Infinity" or "-Infinity".
namespace opscope {

/// `node` is the one to describe in full, if any.
std::string infoJson(const Graph& graph, const GraphTypes& types, const GraphSummary& summary, NodeId node);

std::string runJson(const Trace& trace, bool validated, const std::optional<NonFinite>& finding);
std::string compareJson(const BackendComparison& result, const Comparison& comparison);
std::string backendsJson(const std::vector<BackendStatus>& backends);

}  // namespace opscope
