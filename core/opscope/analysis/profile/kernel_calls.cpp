#include <algorithm>
#include <map>
#include <tuple>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/profile/kernel_calls.h>

namespace opscope {
namespace {

/// A file may hold any number. Sums of two of these cannot overflow.
std::int64_t sane(std::int64_t nanoseconds) {
    return std::clamp<std::int64_t>(nanoseconds, 0, std::int64_t{1} << 61);
}

std::int64_t endOf(const KernelEvent& kernel) {
    return sane(kernel.startNs) + sane(kernel.durationNs);
}

NestedCall callOf(const Trace& trace, std::size_t index) {
    const Graph& graph = *trace.graph;
    const KernelEvent& kernel = trace.kernels[index];
    const auto hasBodies = [&](NodeId node) {
        return !subgraphsOf(graph[node]).empty() || graph.calledFunction(graph[node]) != nullptr;
    };
    return {.kernel = index,
            .node = leadingNode(graph, kernel.nodes),
            .startNs = sane(kernel.startNs),
            .endNs = endOf(kernel),
            .hasBodies = std::any_of(kernel.nodes.begin(), kernel.nodes.end(), hasBodies)};
}

bool runsInside(const Trace& trace, const NestedCall& guest, const NestedCall& host) {
    const std::size_t guestDepth = trace.kernels[guest.kernel].instance.size();
    const std::size_t hostDepth = trace.kernels[host.kernel].instance.size();
    if (guestDepth != hostDepth) return guestDepth > hostDepth && host.hasBodies && guest.startNs <= host.endNs;
    // A runtime that reports its own kernels gives no instances, so only the times tell.
    if (guest.startNs >= host.endNs) return false;
    const Graph& graph = *trace.graph;
    const bool contained = guest.startNs > host.startNs && guest.endNs < host.endNs;
    if (!guest.node) return contained || (host.hasBodies && guest.endNs <= host.endNs);
    return host.hasBodies && (contained || graph[guest.node].block != graph[host.node].block);
}

}  // namespace

std::vector<NestedCall> nestCalls(const Trace& trace, std::span<const std::size_t> kernels) {
    std::vector<NestedCall> calls;
    calls.reserve(kernels.size());
    for (const std::size_t kernel : kernels) calls.push_back(callOf(trace, kernel));
    const auto order = [&](const NestedCall& call) {
        return std::tuple(call.startNs, trace.kernels[call.kernel].instance.size(), call.kernel);
    };
    std::sort(calls.begin(), calls.end(), [&](const auto& a, const auto& b) { return order(a) < order(b); });

    std::vector<std::size_t> open;
    for (std::size_t index = 0; index < calls.size(); ++index) {
        NestedCall& call = calls[index];
        std::int64_t earliest = 0;
        while (!open.empty() && !runsInside(trace, call, calls[open.back()])) {
            earliest = calls[open.back()].endNs;
            open.pop_back();
        }
        call.startNs = std::max(call.startNs, earliest);
        call.endNs = std::max(call.endNs, call.startNs);
        if (!open.empty()) {
            call.host = open.back();
            NestedCall& host = calls[call.host];
            call.startNs = std::clamp(call.startNs, host.startNs, host.endNs);
            call.endNs = std::clamp(call.endNs, call.startNs, host.endNs);
            host.ownNs -= call.endNs - call.startNs;
            host.hosts = true;
        }
        call.ownNs = call.endNs - call.startNs;
        open.push_back(index);
    }
    return calls;
}

std::vector<MeasuredPass> measuredPasses(const Trace& trace) {
    std::map<std::uint32_t, std::vector<std::size_t>> kernels;
    for (std::size_t i = 0; i < trace.kernels.size(); ++i) kernels[trace.kernels[i].pass].push_back(i);
    // Part of a pass would make the later nodes look quick.
    const bool whole = !trace.cutShort && (!trace.run || trace.run->outcome == Outcome::Finished);
    if (!whole && kernels.size() > 1) kernels.erase(std::prev(kernels.end()));
    if (kernels.size() > 1) kernels.erase(0);

    std::vector<MeasuredPass> passes;
    passes.reserve(kernels.size());
    for (auto& [number, members] : kernels) {
        std::int64_t first = INT64_MAX;
        std::int64_t last = 0;
        for (const std::size_t kernel : members) {
            first = std::min(first, sane(trace.kernels[kernel].startNs));
            last = std::max(last, endOf(trace.kernels[kernel]));
        }
        const std::int64_t recorded = trace.run && number < trace.run->passNs.size() ? trace.run->passNs[number] : 0;
        passes.push_back({number, std::max(sane(recorded), last - first), std::move(members)});
    }
    std::sort(passes.begin(), passes.end(), [](const MeasuredPass& a, const MeasuredPass& b) {
        return std::tie(a.lengthNs, a.number) < std::tie(b.lengthNs, b.number);
    });
    return passes;
}

}  // namespace opscope
