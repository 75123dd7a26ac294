#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/number_text.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

/// People know a layer by its module's path, as `layer1.0.conv1`, which exporters do not use as the node's name.
NodeId lastNodeOfScope(const Graph& graph, std::string_view path) {
    const auto withSlashes = [](std::string text) {
        std::replace(text.begin(), text.end(), '.', '/');
        return text;
    };
    const std::string wanted = withSlashes(std::string(path));
    for (std::size_t index = graph.nodes.size(); index-- > 0;) {
        const ScopeId scope = originOf(graph, NodeId(index)).scope;
        if (scope != 0 && withSlashes(graph.provenance.scopePath(scope)) == wanted) return NodeId(index);
    }
    return {};
}

}  // namespace

std::string qualifiedOp(const Node& node) {
    return node.domain.empty() ? node.op : node.domain + "::" + node.op;
}

std::string labelOf(const Graph& graph, NodeId node) {
    return graph[node].name.empty() ? fmt::format("#{}", node.index()) : graph[node].name;
}

std::string labelOf(const Graph& graph, ValueId value) {
    return graph[value].name.empty() ? fmt::format("%{}", value.index()) : graph[value].name;
}

Origin originOf(const Graph& graph, NodeId node) {
    return graph.provenance.origin(graph[node].debug);
}

Origin originOf(const Graph& graph, ValueId value) {
    return graph[value].producer ? originOf(graph, graph[value].producer) : graph.provenance.origin(graph[value].debug);
}

SourceLocation sourceOf(const Graph& graph, NodeId node) {
    return graph.provenance.location(originOf(graph, node).userFrame);
}

std::string describeOrigin(const Graph& graph, const Origin& origin) {
    const std::string line = toString(graph.provenance.location(origin.userFrame));
    return origin.inferred && !line.empty() ? line + " (inferred)" : line;
}

std::string nodeTitle(const Graph& graph, NodeId node) {
    const std::string& name = graph[node].name;
    return fmt::format("{} {}(#{})", printable(qualifiedOp(graph[node])), name.empty() ? "" : quote(name) + " ",
                       node.index());
}

std::string describeNode(const Graph& graph, NodeId node) {
    const std::string origin = describeOrigin(graph, originOf(graph, node));
    return nodeTitle(graph, node) + (origin.empty() ? "" : ", from " + origin);
}

std::string describeOperand(const Graph& graph, std::size_t position, ValueId value, const Type& type) {
    const std::string origin = describeOrigin(graph, originOf(graph, value));
    return fmt::format("operand {} is {}, {}{}", position, quote(labelOf(graph, value)), toString(type),
                       origin.empty() ? "" : ", from " + origin);
}

Diagnostic atNode(Diagnostic why, const Graph& graph, NodeId node) {
    if (why.node) return why;
    if (!why.place.empty()) why.notes.insert(why.notes.begin(), "in " + why.place);
    why.place = describeNode(graph, node);
    why.node = node.index();
    return why;
}

Diagnostic atNodes(Diagnostic why, const Graph& graph, std::span<const NodeId> nodes) {
    if (nodes.empty()) return why;
    if (nodes.size() > 1) {
        why.notes.push_back(fmt::format("that is the first of {} nodes that it was working on", nodes.size()));
    }
    return atNode(std::move(why), graph, nodes.front());
}

NodeId findNode(const Graph& graph, std::string_view nameOrId) {
    if (nameOrId.starts_with('#')) {
        std::size_t index = 0;
        if (parseWhole(nameOrId.substr(1), index)) {
            if (index < graph.nodes.size()) return NodeId(index);
            fail(fmt::format("there is no node #{}: the graph has {}", index, countOf(graph.nodes.size(), "node")),
                 "ids count from #0");
        }
    }
    std::vector<std::string> names;
    std::vector<std::string> matches;
    NodeId found;
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        if (graph.nodes[index].name != nameOrId) continue;
        found = NodeId(index);
        matches.push_back(fmt::format("#{}", index));
    }
    if (matches.size() == 1) return found;
    if (found) {
        fail(fmt::format("{} nodes are named {}", matches.size(), quote(nameOrId)),
             "name one by its id, in quotes: " + listOf(matches));
    }
    const std::string cause = fmt::format("no node is named {}", quote(nameOrId));
    if (const NodeId last = lastNodeOfScope(graph, nameOrId))
        fail(cause, fmt::format("that is a scope, which ends in {}; give '#{}'", nodeTitle(graph, last), last.index()));
    for (const Node& node : graph.nodes) names.push_back(node.name);
    const std::string near = closestMatch(nameOrId, names);
    fail(cause, near.empty() ? "give a node's name, or its id as '#12'" : fmt::format("did you mean {}?", quote(near)));
}

}  // namespace opscope
