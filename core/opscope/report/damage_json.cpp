#include <opscope/ir/describe.h>
#include <opscope/report/damage_json.h>
#include <opscope/report/json_parts.h>

namespace opscope {
namespace {

using json::Json;

Json numberOrNull(const std::optional<double>& value) {
    return value ? json::number(*value) : Json();
}

Json nameOrNull(const Graph& graph, ValueId value) {
    return value ? Json(labelOf(graph, value)) : Json();
}

Json discrepancyJson(const Discrepancy& error) {
    return {{"relative", json::number(error.relative())},
            {"sqnr_db", json::number(error.sqnrDb())},
            {"cosine", json::number(error.cosine())},
            {"largest", json::number(error.largest())},
            {"note", error.note()}};
}

Json layerJson(const Graph& a, const Graph& b, const DamageLayer& layer) {
    return {{"a", json::nodeJson(a, layer.a)},
            {"b", json::nodeJson(b, layer.b)},
            {"value_a", labelOf(a, layer.valueA)},
            {"value_b", labelOf(b, layer.valueB)},
            {"region_a", json::nodesJson(a, layer.regionA)},
            {"region_b", json::nodesJson(b, layer.regionB)}};
}

}  // namespace

void addDamage(Json& report, const Graph& a, const Graph& b, const DamageReport& damage) {
    report["damage"] = json::arrayOf(damage.damage, [&](const Damage& entry) {
        Json item = layerJson(a, b, entry.layer);
        item["added_error"] = json::number(entry.added);
        item["output_error"] = numberOrNull(entry.atOutputs);
        item["clipped_share"] = numberOrNull(entry.clipped);
        item["local"] = entry.local ? discrepancyJson(*entry.local) : Json();
        item["accumulated"] = discrepancyJson(entry.accumulated);
        return item;
    });
    Json& run = report["run"];
    run = {{"exceeded", damage.exceeded}, {"threshold", damage.threshold}, {"samples", damage.samples},
           {"pairs", damage.pairs},       {"notes", damage.notes},         {"times", nullptr}};
    run["outputs"] = json::arrayOf(damage.outputs, [&](const OutputDifference& output) {
        return Json{{"a", nameOrNull(a, output.a)},
                    {"b", nameOrNull(b, output.b)},
                    {"exceeded", output.exceeded},
                    {"error", discrepancyJson(output.difference)}};
    });
    if (!damage.times) return;
    run["times"] = {{"a_ms", damage.times->msA}, {"b_ms", damage.times->msB}};
    run["times"]["layers"] = json::arrayOf(damage.times->layers, [&](const LayerTime& time) {
        Json item = layerJson(a, b, time.layer);
        item["a_ms"] = time.msA;
        item["b_ms"] = time.msB;
        return item;
    });
}

}  // namespace opscope
