#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <opscope/analysis/summary.h>
#include <opscope/trace/trace.h>

// What the JSON reports share. Only the sources of this folder include it: the library is slow to compile.
namespace opscope::json {

using Json = nlohmann::ordered_json;

Json newReport();
std::string finish(const Json& report);

/// A number that is not finite becomes the string "NaN", "Infinity" or "-Infinity".
Json number(double value);

template <class Items, class Convert>
Json arrayOf(const Items& items, const Convert& convert) {
    Json array = Json::array();
    for (const auto& item : items) array.push_back(convert(item));
    return array;
}

Json locationJson(const SourceLocation& location);
Json nodeJson(const Graph& graph, NodeId id);
Json nodesJson(const Graph& graph, const std::vector<NodeId>& nodes);
Json diagnosticJson(const Graph& graph, const Diagnostic& why);
Json attributeJson(const Attribute& attribute);
Json attributesJson(const Attributes& attributes);
Json recordJson(const Provenance& provenance, DebugId id);
Json countsJson(const OpCounts& counts);

/// A new report with the keys that `run` and `compare` share.
Json runReport(const Trace& trace);

}  // namespace opscope::json
