#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include <opscope/analysis/memory/lifetimes.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

/// The node that wrote what a buffer holds at a step. A view writes nothing, so it is not to blame.
NodeId makerAt(const Graph& graph, const Lifetimes& lifetimes, std::size_t index, std::size_t step) {
    const Buffer& buffer = lifetimes.buffers[index];
    if (buffer.tensors.empty()) return lifetimes.steps[buffer.first];
    ValueId written = lifetimes.tensors[buffer.tensors.front()].value;
    for (const std::size_t row : buffer.tensors) {
        const Lifetime& tensor = lifetimes.tensors[row];
        if (tensor.birth > step) break;
        if (tensor.sharing == Sharing::InPlace) written = tensor.value;
    }
    return graph[written].producer;
}

std::string shareLabel(const Graph& graph, NodeId node, MemoryGrouping grouping) {
    if (!node) return "(inputs)";
    if (grouping == MemoryGrouping::Scope) {
        const ScopeId scope = originOf(graph, node).scope;
        return scope != 0 ? graph.provenance.scopePath(scope) : "(top level)";
    }
    const SourceLocation source = sourceOf(graph, node);
    return source.file.empty() ? "(no source line)" : fmt::format("{}:{}", source.file, source.line);
}

}  // namespace

std::vector<MemoryShare> sharesAt(const Graph& graph, const Lifetimes& lifetimes, std::size_t step,
                                  MemoryGrouping grouping) {
    std::vector<MemoryShare> shares;
    std::unordered_map<std::string, std::size_t> byLabel;
    for (const std::size_t buffer : liveAt(lifetimes, step)) {
        const NodeId node = makerAt(graph, lifetimes, buffer, step);
        const auto [entry, added] = byLabel.try_emplace(shareLabel(graph, node, grouping), shares.size());
        if (added) shares.push_back({.label = entry->first, .node = node});
        MemoryShare& share = shares[entry->second];
        share.bytes += std::min(lifetimes.buffers[buffer].bytes, UINT64_MAX - share.bytes);
        share.buffers.push_back(buffer);
    }
    std::stable_sort(shares.begin(), shares.end(),
                     [](const MemoryShare& a, const MemoryShare& b) { return a.bytes > b.bytes; });
    return shares;
}

}  // namespace opscope
