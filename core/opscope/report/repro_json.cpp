#include <opscope/report/compare_json.h>
#include <opscope/report/json_parts.h>

namespace opscope {

json::Json reproJson(const Graph& /*graph*/, const Repro& /*repro*/) {
    return json::Json::object();
}

}  // namespace opscope
