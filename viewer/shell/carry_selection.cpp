#include "shell/carry_selection.h"

#include <algorithm>

#include "shell/document.h"

namespace opscope::viewer {
namespace {

template <class Id, class Item, class Matches>
std::vector<Id> idsWhere(const std::vector<Item>& items, const Matches& matches) {
    std::vector<Id> ids;
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (matches(items[i])) ids.emplace_back(i);
    }
    return ids;
}

/// Namesakes are paired in order, which is only safe while there are as many as before.
template <class Id>
Id counterpart(Id id, const std::vector<Id>& before, const std::vector<Id>& after) {
    if (before.size() != after.size()) return {};
    return after[static_cast<std::size_t>(std::find(before.begin(), before.end(), id) - before.begin())];
}

/// A node with no name goes by its op and its first result.
std::pair<std::string_view, std::string_view> identityOf(const Graph& graph, const Node& node) {
    if (!node.name.empty()) return {{}, node.name};
    if (node.outputs.empty() || !node.outputs[0]) return {node.op, {}};
    return {node.op, graph[node.outputs[0]].name};
}

NodeId carryNode(NodeId id, const Graph& before, const Graph& after) {
    const auto identity = identityOf(before, before[id]);
    const auto namesakes = [&](const Graph& graph) {
        return idsWhere<NodeId>(graph.nodes, [&](const Node& node) { return identityOf(graph, node) == identity; });
    };
    return counterpart(id, namesakes(before), namesakes(after));
}

ValueId carryValue(ValueId id, const Graph& before, const Graph& after) {
    const auto named = [&](const Value& value) { return value.name == before[id].name; };
    return counterpart(id, idsWhere<ValueId>(before.values, named), idsWhere<ValueId>(after.values, named));
}

GroupId carryGroup(GroupId id, const Hierarchy& before, const Hierarchy& after) {
    GroupId found = Hierarchy::kRoot;
    for (const GroupId step : before.pathTo(id)) {
        if (step == Hierarchy::kRoot) continue;
        const auto namesakes = [&](const Hierarchy& hierarchy, GroupId parent) {
            return idsWhere<GroupId>(hierarchy.groups(), [&](const Group& group) {
                return group.parent == parent && group.name == before[step].name;
            });
        };
        found = counterpart(step, namesakes(before, before[step].parent), namesakes(after, found));
        if (!found) break;
    }
    return found;
}

}  // namespace

Selection carrySelection(const Selection& selection, const Document& before, const Document& after) {
    if (selection.node) return {.node = carryNode(selection.node, before.graph(), after.graph())};
    if (selection.value) return {.value = carryValue(selection.value, before.graph(), after.graph())};
    if (selection.group) return {.group = carryGroup(selection.group, before.hierarchy, after.hierarchy)};
    return {};
}

}  // namespace opscope::viewer
