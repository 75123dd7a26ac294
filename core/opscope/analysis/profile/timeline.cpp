#include <algorithm>

#include <opscope/analysis/profile/kernel_calls.h>
#include <opscope/analysis/profile/timeline.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

ScopeId commonScope(const Provenance& provenance, ScopeId a, ScopeId b) {
    while (a != b) {
        ScopeId& deeper = a > b ? a : b;  // A parent's id is smaller than its children's.
        deeper = provenance.scope(deeper).parent;
    }
    return a;
}

/// The scope to draw each call in. One that has none goes in the scope that its neighbours share.
std::vector<ScopeId> placesOf(const Graph& graph, const std::vector<NestedCall>& calls) {
    struct Siblings {
        ScopeId last = 0;
        std::vector<std::size_t> waiting;
    };
    std::vector<ScopeId> places(calls.size());
    std::vector<Siblings> byHost(calls.size() + 1);
    for (std::size_t i = 0; i < calls.size(); ++i) {
        Siblings& siblings = byHost[std::min(calls[i].host, calls.size())];
        places[i] = calls[i].node ? originOf(graph, calls[i].node).scope : 0;
        if (places[i] == 0) {
            siblings.waiting.push_back(i);
            continue;
        }
        for (const std::size_t between : siblings.waiting)
            places[between] = commonScope(graph.provenance, siblings.last, places[i]);
        siblings.waiting.clear();
        siblings.last = places[i];
    }
    return places;
}

/// Appends slices depth first. Those of scopes and nodes grow as calls are put in them.
class TimelineBuilder {
public:
    TimelineBuilder(const Trace& trace, std::vector<NestedCall> calls)
        : trace_(trace), graph_(*trace.graph), calls_(std::move(calls)), places_(placesOf(graph_, calls_)) {}

    std::vector<TimeSlice> build() {
        floors_.resize(calls_.size());
        for (std::size_t index = 0; index < calls_.size(); ++index) addCall(index);
        return std::move(slices_);
    }

private:
    void addCall(std::size_t index) {
        const NestedCall& call = calls_[index];
        const KernelEvent& kernel = trace_.kernels[call.kernel];
        const bool hosted = call.host != NestedCall::kNoHost;
        const std::size_t floor = hosted ? floors_[call.host] : 0;
        const ScopeId around = hosted ? places_[call.host] : 0;
        std::size_t depth = enterScopes(places_[index], around, floor, call.startNs);
        if (places_[index] == 0) places_[index] = around;

        TimeSlice slice{.startNs = call.startNs,
                        .kernel = call.kernel,
                        .scope = call.node ? originOf(graph_, call.node).scope : 0,
                        .node = call.node};
        if (call.node) {
            slice.kind = SliceKind::Node;
            slice.name = labelOf(graph_, call.node);
            if (!continuesNode(depth, call)) open(depth, slice);
            ++depth;
        }
        if (!call.hosts || !call.hasBodies) {
            slice.kind = SliceKind::Kernel;
            slice.name = kernel.name;
            open(depth++, slice);
        }
        open_.resize(depth);
        floors_[index] = depth;
        for (std::size_t level = floor; level < depth; ++level) {
            TimeSlice& grown = slices_[open_[level]];
            grown.durationNs = call.endNs - grown.startNs;
        }
        if (call.hosts) return;

        slice.kind = SliceKind::Step;
        for (const KernelStep& step : kernel.steps) {
            slice.name = step.name;
            slice.durationNs = std::clamp<std::int64_t>(step.durationNs, 0, call.endNs - slice.startNs);
            open(depth, slice);
            slice.startNs += slice.durationNs;
        }
    }

    /// Opens the scopes down to `scope` that neither hold `around` nor are open still. Returns the depth inside them.
    std::size_t enterScopes(ScopeId scope, ScopeId around, std::size_t depth, std::int64_t startNs) {
        const Provenance& provenance = graph_.provenance;
        const ScopeId shared = commonScope(provenance, scope, around);
        std::vector<ScopeId> path;
        for (; scope != shared; scope = provenance.scope(scope).parent) path.push_back(scope);
        for (; !path.empty(); path.pop_back(), ++depth) {
            const TimeSlice* current = openAt(depth, SliceKind::Scope);
            if (current != nullptr && current->scope == path.back()) continue;
            open(depth, {.kind = SliceKind::Scope,
                         .name = provenance.text(provenance.scope(path.back()).name),
                         .startNs = startNs,
                         .scope = path.back()});
        }
        return depth;
    }

    /// Whether the call before this one worked on the same execution of the same node.
    bool continuesNode(std::size_t depth, const NestedCall& call) const {
        const TimeSlice* current = openAt(depth, SliceKind::Node);
        return current != nullptr && current->node == call.node &&
               trace_.kernels[current->kernel].instance == trace_.kernels[call.kernel].instance;
    }

    const TimeSlice* openAt(std::size_t depth, SliceKind kind) const {
        return depth < open_.size() && slices_[open_[depth]].kind == kind ? &slices_[open_[depth]] : nullptr;
    }

    void open(std::size_t depth, TimeSlice slice) {
        open_.resize(depth);
        slice.depth = depth;
        slice.parent = open_.empty() ? TimeSlice::kNone : open_.back();
        open_.push_back(slices_.size());
        slices_.push_back(std::move(slice));
    }

    const Trace& trace_;
    const Graph& graph_;
    std::vector<NestedCall> calls_;
    std::vector<ScopeId> places_;
    std::vector<std::size_t> floors_;  // By call: the depth at which its guests begin.
    std::vector<std::size_t> open_;    // By depth: the last slice and its ancestors.
    std::vector<TimeSlice> slices_;
};

}  // namespace

std::vector<TimeSlice> timelineOf(const Trace& trace, std::uint32_t pass) {
    std::vector<std::size_t> kernels;
    for (std::size_t i = 0; i < trace.kernels.size(); ++i) {
        if (trace.kernels[i].pass == pass) kernels.push_back(i);
    }
    return TimelineBuilder(trace, nestCalls(trace, kernels)).build();
}

std::uint32_t typicalPass(const Trace& trace) {
    const std::vector<MeasuredPass> passes = measuredPasses(trace);
    return passes.empty() ? 0 : passes[(passes.size() - 1) / 2].number;
}

}  // namespace opscope
