#include <opscope/ir/describe.h>
#include <opscope/report/json_parts.h>
#include <opscope/report/memory_json.h>

namespace opscope {
namespace {

using namespace json;

Json tensorJson(const Graph& graph, const MemoryReport& report, const Lifetime& tensor) {
    constexpr std::array kSharing{"none", "view", "in_place"};
    Json object = Json::object();
    object["name"] = labelOf(graph, tensor.value);
    object["type"] = toString(report.types[tensor.value]);
    object["bytes"] = tensor.bytes ? Json(*tensor.bytes) : Json();
    object["size_from_trace"] = tensor.sizeFromTrace;
    object["birth"] = tensor.birth;
    object["last_use"] = tensor.lastUse;
    object["buffer"] = tensor.buffer;
    object["offset"] = tensor.bytes ? Json(report.arena.offsets[tensor.buffer]) : Json();
    object["sharing"] = kSharing.at(static_cast<std::size_t>(tensor.sharing));
    object["node"] = nodeJson(graph, graph[tensor.value].producer);
    return object;
}

Json peakJson(const Graph& graph, const Lifetimes& lifetimes) {
    if (lifetimes.steps.empty()) return nullptr;
    const std::size_t step = lifetimes.peakStep;
    const auto liveJson = [&](std::size_t buffer) -> Json {
        const std::optional<std::size_t> tensor = occupantAt(lifetimes, buffer, step);
        return {{"tensor", tensor ? Json(*tensor) : Json()}, {"bytes", lifetimes.buffers[buffer].bytes}};
    };
    const auto shareJson = [&](const MemoryShare& share) -> Json {
        return {{"label", share.label}, {"bytes", share.bytes}, {"node", nodeJson(graph, share.node)}};
    };
    return {{"step", step},
            {"node", nodeJson(graph, lifetimes.steps[step])},
            {"by_tensor", arrayOf(liveAt(lifetimes, step), liveJson)},
            {"by_scope", arrayOf(sharesAt(graph, lifetimes, step, MemoryGrouping::Scope), shareJson)},
            {"by_source_line", arrayOf(sharesAt(graph, lifetimes, step, MemoryGrouping::SourceLine), shareJson)}};
}

Json measuredJson(const MeasuredMemory& measured) {
    const auto peak = [&](AllocationKind kind) { return measured.peaks.at(static_cast<std::size_t>(kind)); };
    return {{"peak_bytes", measured.peakBytes},
            {"value_bytes", peak(AllocationKind::Value)},
            {"reorder_bytes", peak(AllocationKind::Reorder)},
            {"scratch_bytes", peak(AllocationKind::Scratch)},
            {"weight_bytes", peak(AllocationKind::Weight)},
            {"partial", measured.partial}};
}

Json budgetJson(const MemoryReport& report, std::uint64_t limit) {
    constexpr std::array kVerdicts{"met", "exceeded", "undecided"};
    return {{"bytes", limit},
            {"verdict", kVerdicts.at(static_cast<std::size_t>(report.judge(limit)))},
            {"excess_bytes", report.arena.bytes > limit ? report.arena.bytes - limit : 0}};
}

}  // namespace

BudgetVerdict MemoryReport::judge(std::uint64_t limit) const {
    if (arena.bytes > limit) return BudgetVerdict::Exceeded;
    return lifetimes.unknownSizes > 0 ? BudgetVerdict::Undecided : BudgetVerdict::Met;
}

std::string memoryJson(const Graph& graph, const MemoryReport& report) {
    const Lifetimes& lifetimes = report.lifetimes;
    Json root = newReport();
    root["peak_live_bytes"] = lifetimes.peakBytes;
    root["arena_bytes"] = report.arena.bytes;
    root["arena_lower_bound_bytes"] = report.arena.lowerBound;
    root["weight_bytes"] = lifetimes.weightBytes;
    root["constant_bytes"] = lifetimes.constantBytes;
    root["unknown_sizes"] = lifetimes.unknownSizes;
    root["aliasing"] = report.aliasing;
    root["alignment"] = report.alignment;
    root["budget"] = report.budget ? budgetJson(report, *report.budget) : Json();
    root["measured"] = report.measured ? measuredJson(*report.measured) : Json();
    root["arena_attempts"] = arrayOf(report.arena.attempts, [](const Arena::Attempt& attempt) -> Json {
        return {{"ordering", attempt.ordering}, {"bytes", attempt.bytes}};
    });
    root["peak"] = peakJson(graph, lifetimes);
    root["step_nodes"] = arrayOf(lifetimes.steps, [](NodeId node) { return node.index(); });
    root["live_bytes"] = lifetimes.liveBytes;
    // Last, since an ordered object copies its members when it grows.
    root["tensors"] =
        arrayOf(lifetimes.tensors, [&](const Lifetime& tensor) { return tensorJson(graph, report, tensor); });
    return finish(root);
}

}  // namespace opscope
