#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include <opscope/analysis/compare/compare.h>

namespace opscope {

struct DumpMatch;
struct Repro;

/// What `compare --json` prints; see resources/schemas/compare.json. `dump` and `repro` may be null.
std::string compareJson(const BackendComparison& result, const Comparison& comparison, const DumpMatch* dump,
                        const Repro* repro);

/// Its "dump" and "repro" keys.
nlohmann::ordered_json dumpJson(const Graph& graph, const DumpMatch& match);
nlohmann::ordered_json reproJson(const Graph& graph, const Repro& repro);

}  // namespace opscope
