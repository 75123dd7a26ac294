#include <opscope/ir/describe.h>
#include <opscope/report/damage_json.h>
#include <opscope/report/diff_json.h>
#include <opscope/report/json_parts.h>

namespace opscope {
namespace {

using json::arrayOf;
using json::Json;

Json deltaJson(const std::optional<WeightDelta>& delta) {
    if (!delta) return nullptr;
    return {{"elements", delta->elements},
            {"changed_elements", delta->changedElements},
            {"largest", json::number(delta->largest)},
            {"relative", json::number(delta->relative)}};
}

Json changesJson(const Graph& a, const Graph& b, const std::vector<Change>& changes) {
    const auto text = [](const std::string& side) { return side.empty() ? Json() : Json(side); };
    const auto name = [](const Graph& graph, ValueId value) { return value ? Json(labelOf(graph, value)) : Json(); };
    return arrayOf(changes, [&](const Change& change) -> Json {
        return {
            {"kind", toString(change.kind)},   {"subject", change.subject},         {"a", text(change.inA)},
            {"b", text(change.inB)},           {"value_a", name(a, change.valueA)}, {"value_b", name(b, change.valueB)},
            {"delta", deltaJson(change.delta)}};
    });
}

Json rewriteJson(const GraphDiff& diff, const Rewrite& rewrite) {
    const auto id = [](NodeId node) { return node.index(); };
    const auto pair = [&](std::size_t index) -> Json {
        return {{"a", id(diff.changed[index].a)}, {"b", id(diff.changed[index].b)}};
    };
    const auto copy = [&](const Hunk& hunk) -> Json {
        return {{"removed", arrayOf(hunk.removed, id)},
                {"added", arrayOf(hunk.added, id)},
                {"changed", arrayOf(hunk.changed, pair)}};
    };
    return {{"summary", rewrite.summary}, {"count", rewrite.hunks.size()}, {"copies", arrayOf(rewrite.hunks, copy)}};
}

Json totalsJson(const GraphTotals& totals) {
    return {{"nodes", totals.nodes},
            {"parameters", totals.parameters},
            {"flops", totals.flops ? json::number(*totals.flops) : Json()},
            {"peak_bytes", totals.peakBytes ? Json(*totals.peakBytes) : Json()}};
}

}  // namespace

std::string diffJson(const DiffReport& report) {
    const Graph& a = *report.a.model.graph;
    const Graph& b = *report.b.model.graph;
    const GraphDiff& diff = report.diff;
    Json out = json::newReport();
    out["a"] = report.a.label;
    out["b"] = report.b.label;
    out["same"] = diff.same() && !diff.unchecked.empty() ? Json() : Json(diff.same());
    out["ignored"] = report.ignored;
    out["added"] = json::nodesJson(b, diff.added);
    out["removed"] = json::nodesJson(a, diff.removed);
    out["changed"] = arrayOf(diff.changed, [&](const ChangedNode& pair) -> Json {
        return {{"a", json::nodeJson(a, pair.a)},
                {"b", json::nodeJson(b, pair.b)},
                {"changes", changesJson(a, b, pair.changes)}};
    });
    out["interface"] = changesJson(a, b, diff.interface);
    out["rewrites"] = arrayOf(diff.rewrites, [&](const Rewrite& rewrite) { return rewriteJson(diff, rewrite); });
    out["totals"] = {{"a", totalsJson(report.a.totals)}, {"b", totalsJson(report.b.totals)}};
    out["unchecked"] = arrayOf(diff.unchecked, [](const Diagnostic& why) -> Json {
        return {{"cause", why.cause}, {"place", why.place}, {"remedy", why.remedy}};
    });
    if (report.damage) addDamage(out, a, b, *report.damage);
    return json::finish(out);
}

}  // namespace opscope
