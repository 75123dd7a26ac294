#include "timeline/pass_view.h"

#include <algorithm>

#include <fmt/core.h>

#include <opscope/analysis/compare/regions.h>
#include <opscope/analysis/duration_text.h>
#include <opscope/base/text.h>
#include <opscope/ir/bodies.h>
#include <opscope/ir/describe.h>
#include <opscope/runtime/backends.h>

#include "shell/document.h"

namespace opscope::viewer {
namespace {

constexpr std::size_t kMostNamed = 4;

/// What a slice's descendants say of it.
struct Contents {
    std::size_t children = 0;  // Steps apart.
    bool foreign = false;      // It holds a scope, or a kernel other than its own.
    std::int64_t childNs = 0;
    NodeId firstNode;
};

std::vector<Contents> contentsOf(const std::vector<TimeSlice>& slices) {
    std::vector<Contents> contents(slices.size());
    for (std::size_t index = slices.size(); index-- > 0;) {
        const TimeSlice& slice = slices[index];
        Contents& own = contents[index];
        if (slice.node) own.firstNode = slice.node;
        if (slice.parent == TimeSlice::kNone || slice.kind == SliceKind::Step) continue;
        Contents& parent = contents[slice.parent];
        ++parent.children;
        parent.childNs += slice.durationNs;
        parent.foreign = parent.foreign || own.foreign || slice.kernel != slices[slice.parent].kernel;
        if (own.firstNode) parent.firstNode = own.firstNode;
    }
    return contents;
}

BarRole roleOf(const Trace& trace, const KernelEvent& kernel, const std::vector<bool>& folded) {
    if (kernel.nodes.empty()) return BarRole::Reorder;
    const bool elsewhere = trace.run && trace.run->backend != kReferenceBackend && kernel.backend == kReferenceBackend;
    return elsewhere && !folded[kernel.nodes.front().index()] ? BarRole::Fallback : BarRole::Kernel;
}

FlameBar barOf(const Document& document, const TimeSlice& slice, const std::vector<bool>& folded) {
    FlameBar bar{.label = slice.name, .role = BarRole::Scope, .scope = slice.scope, .node = slice.node};
    if (slice.kind == SliceKind::Scope) return bar;
    const Graph& graph = document.graph();
    bar.kernel = &document.trace()->kernels[slice.kernel];
    bar.role = slice.kind == SliceKind::Step ? BarRole::Step : roleOf(*document.trace(), *bar.kernel, folded);
    if (!bar.node) return bar;
    bar.category = categoryOf(graph, graph[bar.node]);
    if (bar.role == BarRole::Step) return bar;
    bar.label = graph[bar.node].op;
    if (bar.kernel->nodes.size() > 1) bar.label += fmt::format(" +{}", bar.kernel->nodes.size() - 1);
    if (!document.compared()) return bar;
    for (const NodeId node : bar.kernel->nodes) bar.verdict = std::max(bar.verdict, document.verdicts[node.index()]);
    return bar;
}

}  // namespace

std::string shareText(double part, double whole) {
    if (part <= 0 || whole <= 0) return "0%";
    return part < whole / 1000 ? "<0.1%" : fmt::format("{:.1f}%", 100 * part / whole);
}

PassView::PassView(std::shared_ptr<const Document> source, std::optional<std::uint32_t> wanted)
    : document(std::move(source)) {
    if (document->trace() == nullptr) return;
    const Trace& trace = *document->trace();
    pass = wanted ? *wanted : typicalPass(trace);
    const std::vector<TimeSlice> slices = timelineOf(trace, pass);
    const std::vector<Contents> contents = contentsOf(slices);
    std::vector<bool> folded(document->graph().nodes.size());
    if (trace.run) {
        for (const NodeId node : trace.run->foldedNodes) folded[node.index()] = true;
    }

    // What a slice hands to its children: the first free level, and whose time the gaps between them are.
    struct Context {
        std::size_t level = 0;
        double* account = nullptr;
    };
    std::vector<Context> contexts(slices.size());
    for (std::size_t index = 0; index < slices.size(); ++index) {
        const TimeSlice& slice = slices[index];
        const TimeSlice* parent = slice.parent == TimeSlice::kNone ? nullptr : &slices[slice.parent];
        Context& context = contexts[index];
        if (parent != nullptr) context = contexts[slice.parent];
        FlameBar bar = barOf(*document, slice, folded);
        bar.start = static_cast<double>(slice.startNs) - static_cast<double>(slices.front().startNs);
        bar.end = bar.start + static_cast<double>(slice.durationNs);
        spanNs = std::max(spanNs, bar.end);
        if (bar.role == BarRole::Step) {
            if (parent != nullptr && !contents[slice.parent].foreign) steps.push_back(std::move(bar));
            continue;
        }
        if (bar.node && bar.role != BarRole::Scope) categories |= 1U << static_cast<unsigned>(bar.category);
        if (bar.role == BarRole::Kernel) context.account = &kernelNs;
        if (bar.role == BarRole::Reorder) context.account = &reorderNs;
        if (bar.role == BarRole::Fallback) context.account = &fallbackNs;
        if (context.account != nullptr)
            *context.account += static_cast<double>(slice.durationNs - contents[index].childNs);

        if (bar.role != BarRole::Scope && !contents[index].foreign) {
            if (contents[index].children > 0) continue;  // A node that is only its kernel.
            kernels.push_back(std::move(bar));
        } else if (parent != nullptr && parent->kernel == slice.kernel && contents[slice.parent].children == 1) {
            FlameBar& shared = levels[context.level - 1].back();
            if (bar.role == BarRole::Scope) shared.label += '/' + bar.label;
            shared.scope = bar.scope;
        } else {
            bar.node = contents[index].firstNode;
            if (levels.size() == context.level) levels.emplace_back();
            levels[context.level++].push_back(std::move(bar));
        }
    }
    const bool measured = trace.run && pass < trace.run->passNs.size();
    passNs = std::max(spanNs, measured ? static_cast<double>(trace.run->passNs[pass]) : 0);
}

std::string PassView::describe(const FlameBar& bar) const {
    const Graph& graph = document->graph();
    const std::string time = fmt::format("\n{}, {} of the pass, from {}", durationText(bar.end - bar.start),
                                         shareText(bar.end - bar.start, passNs), durationText(bar.start));
    if (bar.role == BarRole::Scope) return printable(graph.provenance.scopePath(bar.scope)) + time;
    const std::string kernel = printable(bar.kernel->name) + " on " + printable(bar.kernel->backend);
    if (bar.role == BarRole::Step) return printable(bar.label) + ", a step of " + kernel + time;
    if (!bar.node) return "Work that belongs to no node, such as a reorder" + time + '\n' + kernel;
    std::string text = nodeTitle(graph, bar.node) + time + '\n' + kernel;
    if (bar.role == BarRole::Fallback) text += ", as a fallback";
    std::vector<std::string> fused;
    for (const NodeId node : bar.kernel->nodes) {
        if (node != bar.node) fused.push_back(graph[node].op);
    }
    if (!fused.empty()) text += "\nFused with " + listOf(fused, kMostNamed);
    for (const InstanceStep& step : bar.kernel->instance) {
        const Node& owner = graph[step.node];
        if (iterates(graph, owner))
            text += fmt::format("\nIteration {} of {}", step.iteration, nodeTitle(graph, step.node));
    }
    if (document->compared()) text += "\nVerdict: " + verdictName(bar.verdict);
    const std::string source = describeOrigin(graph, originOf(graph, bar.node));
    return source.empty() ? text : text + '\n' + printable(source);
}

Selection PassView::selectionOf(const FlameBar& bar) const {
    if (bar.role != BarRole::Scope || !bar.node) return {.node = bar.node};
    const Hierarchy& hierarchy = document->hierarchy;
    for (GroupId id = hierarchy.groupOf(bar.node); id; id = hierarchy[id].parent) {
        if (hierarchy[id].kind == GroupKind::Scope && hierarchy[id].scope == bar.scope) return {.group = id};
    }
    return {.node = bar.node};  // The graph has no group for a scope with one member.
}

const FlameBar* PassView::find(const Selection& selection) const {
    const NodeId node = nodeOfSelection(*document, selection);
    const ScopeId scope = selection.group ? document->hierarchy[selection.group].scope : 0;
    if (!node && scope == 0) return nullptr;
    const FlameBar* longest = nullptr;
    const auto search = [&](const FlameLane& lane) {
        for (const FlameBar& bar : lane) {
            const bool matches = bar.kernel == nullptr
                                     ? !node && bar.scope == scope
                                     : std::count(bar.kernel->nodes.begin(), bar.kernel->nodes.end(), node) > 0;
            if (matches && (longest == nullptr || bar.end - bar.start > longest->end - longest->start)) longest = &bar;
        }
    };
    for (const FlameLane& level : levels) search(level);
    search(kernels);
    return longest;
}

NodeId nodeOfSelection(const Document& document, const Selection& selection) {
    if (selection.value) return document.graph()[selection.value].producer;
    return selection.group ? document.hierarchy[selection.group].node : selection.node;
}

}  // namespace opscope::viewer
