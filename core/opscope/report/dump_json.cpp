#include <opscope/report/compare_json.h>
#include <opscope/report/json_parts.h>

namespace opscope {

json::Json dumpJson(const Graph& /*graph*/, const DumpMatch& /*dump*/) {
    return json::Json::object();
}

}  // namespace opscope
