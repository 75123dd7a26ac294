#include <array>

#include <opscope/base/limits.h>
#include <opscope/report/conv_json.h>
#include <opscope/report/json_parts.h>
#include <opscope/trace/conv_records.h>

namespace opscope {
namespace {

using namespace json;

template <class T>
Json orNull(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

template <class T>
Json spelled(const T& paramsOrPlan) {
    return Json::parse(conv::toJson(paramsOrPlan));
}

Json costJson(const conv::PlanCost& cost) {
    return {{"plan", spelled(cost.plan)},      {"summary", toString(cost.plan)}, {"total_ns", cost.totalNs()},
            {"copy_ns", cost.copyNs},          {"multiply_ns", cost.multiplyNs}, {"bytes_copied", cost.bytesCopied},
            {"useful_share", cost.usefulShare}};
}

Json mapJson(const conv::ElementMap& map) {
    return {{"shape", map.after}, {"view", map.isView}, {"bytes_copied", map.bytesCopied}};
}

Json stepJson(const StepReport& report, Provenance& provenance, DebugId parent) {
    const conv::ConvStep& step = report.step;
    Json object = Json::object();
    object["step"] = step.name();
    object["verified"] = orNull(report.verified);
    if (step.dim) {
        object["dim"] = *step.dim;
        object["viewOnly"] = step.viewOnly;
    }
    object["explanation"] = step.explanation();
    object["params"] = spelled(step.after);
    if (step.activations && step.weights) {
        object["acts"] = mapJson(*step.activations);
        object["weights"] = mapJson(*step.weights);
    } else {
        object["shape"] = step.output ? step.output->after : step.after.outputShape();
    }
    object["view"] = step.isView();
    object["bytes_copied"] = step.bytesCopied();
    object["useful_share"] = step.usefulShare;
    object["time_ns"] = orNull(report.timeNs);
    object["record"] = recordJson(provenance, addStepRecord(provenance, step, parent));
    return object;
}

void addChoice(Json& object, const ConvReport& report) {
    constexpr std::array kOrigins{"planner", "user", "trace"};
    object["summary"] = toString(report.params);
    object["params"] = spelled(report.params);
    object["plan"] = spelled(report.chosen.plan);
    object["plan_origin"] = kOrigins.at(static_cast<std::size_t>(report.origin));
    object["cost"] = costJson(report.chosen);
    object["time_ns"] = orNull(measuredNs(report));
}

}  // namespace

std::string convJson(const Graph* graph, const ConvReport& report) {
    const bool placed = graph != nullptr && report.node;
    Provenance provenance = placed ? graph->provenance : Provenance();
    const DebugId parent = placed ? (*graph)[report.node].debug : 0;
    Json object = newReport();
    object["node"] = placed ? nodeJson(*graph, report.node) : Json();
    object["verified"] = orNull(allVerified(report));
    object["verified_on"] = report.verifiedOn ? spelled(*report.verifiedOn) : Json();
    addChoice(object, report);
    object["weighed"] = arrayOf(report.weighed, costJson);
    object["steps"] = arrayOf(report.steps, [&](const StepReport& step) { return stepJson(step, provenance, parent); });
    object["notes"] = report.notes;
    return finish(object);
}

std::string convListJson(const Graph& graph, const std::vector<ListedConv>& listed) {
    Json object = newReport();
    object["convolutions"] = arrayOf(listed, [&](const ListedConv& entry) {
        Json item = Json::object();
        item["node"] = nodeJson(graph, entry.node);
        item["error"] = entry.report ? Json() : diagnosticJson(graph, entry.failure);
        if (entry.report) addChoice(item, *entry.report);
        return item;
    });
    return finish(object);
}

ConvCase parseConvCase(std::string_view json) {
    // Writing a part out again recurses.
    const auto shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
        if (depth > static_cast<int>(limits::kNesting))
            fail("the JSON is nested too deeply, past the limit of " + std::to_string(limits::kNesting));
        return true;
    };
    const Json whole = Json::parse(json, shallow, false);
    if (!whole.is_object() || !whole.contains("params")) return {.params = conv::parseParams(json)};
    ConvCase result{.params = conv::parseParams(whole["params"].dump())};
    if (whole.contains("plan")) result.plan = conv::parsePlan(whole["plan"].dump());
    return result;
}

}  // namespace opscope
