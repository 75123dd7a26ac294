#include <opscope/analysis/compare/repro.h>
#include <opscope/report/compare_json.h>
#include <opscope/report/json_parts.h>

namespace opscope {

json::Json reproJson(const Graph& graph, const Repro& repro) {
    using json::Json;
    return {
        {"folder", repro.folder},
        {"written", repro.written},
        {"nodes", json::nodesJson(graph, repro.nodes)},
        {"still_fails", repro.check == ReproCheck::NotChecked ? Json() : Json(repro.check == ReproCheck::StillFails)},
        {"note", repro.note},
        {"command", repro.command},
        {"redacted", repro.redacted},
        {"remains", repro.remains}};
}

}  // namespace opscope
