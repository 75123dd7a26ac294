#include "diff/model_diff.h"

#include <algorithm>

#include <opscope/analysis/phrases.h>

#include "graph/scene.h"
#include "shell/document.h"

namespace opscope::viewer {
namespace {

constexpr std::size_t kMostOpenMembers = 1500;
constexpr std::size_t kMostSearched = 2000;

GroupId commonAncestor(const Hierarchy& hierarchy, GroupId one, GroupId other) {
    if (!one || !other) return one ? one : other;
    while (one != other) {
        GroupId& later = one.index() > other.index() ? one : other;
        later = hierarchy[later].parent;
    }
    return one;
}

void addHunk(ModelDiff& models, const Hunk& hunk) {
    const auto mark = [&](std::size_t side, NodeId node, Mark how) {
        models.sides[side].nodeMarks[node.index()] = how;
        models.sides[side].stopOf[node.index()] = models.stops.size();
    };
    // A node with a box of its own says more than a constant that is folded into one.
    const auto leading = [&](std::size_t side, const std::vector<NodeId>& nodes) {
        for (const NodeId node : nodes) {
            if (!models.sides[side].document->hierarchy.foldedInto(node)) return node;
        }
        return nodes.empty() ? NodeId() : nodes.front();
    };
    for (const NodeId node : hunk.removed) mark(kSideA, node, Mark::Removed);
    for (const NodeId node : hunk.added) mark(kSideB, node, Mark::Added);
    for (const std::size_t index : hunk.changed) {
        mark(kSideA, models.diff.changed[index].a, Mark::Changed);
        mark(kSideB, models.diff.changed[index].b, Mark::Changed);
    }
    Stop stop{.heading = models.headings.size() - 1};
    if (hunk.changed.empty()) {
        stop.pair[kSideA].node = leading(kSideA, hunk.removed);
        stop.pair[kSideB].node = leading(kSideB, hunk.added);
        if (hunk.added.empty()) stop.mark = Mark::Removed;
        if (hunk.removed.empty()) stop.mark = Mark::Added;
    } else {
        stop.pair[kSideA].node = models.diff.changed[hunk.changed.front()].a;
        stop.pair[kSideB].node = models.diff.changed[hunk.changed.front()].b;
    }
    models.stops.push_back(stop);
}

void addInterfaceChange(ModelDiff& models, std::size_t index) {
    const Change& change = models.diff.interface[index];
    Stop stop{.heading = models.headings.size(), .interface = index};
    stop.pair[kSideA].value = change.valueA;
    stop.pair[kSideB].value = change.valueB;
    if (change.inA.empty() != change.inB.empty()) stop.mark = change.inA.empty() ? Mark::Added : Mark::Removed;
    for (const std::size_t side : {kSideA, kSideB}) {
        if (const ValueId value = stop.pair[side].value) models.sides[side].valueMarks[value.index()] = stop.mark;
    }
    models.headings.push_back({describeInterfaceChange(change), models.stops.size(), 1});
    models.stops.push_back(stop);
}

void summariseGroups(ModelDiff& models, std::size_t side) {
    DiffSide& own = models.sides[side];
    const Hierarchy& hierarchy = own.document->hierarchy;
    const Hierarchy& opposite = models.sides[1 - side].document->hierarchy;
    const std::size_t count = hierarchy.groups().size();
    own.groupMarks.resize(count);
    own.enclosing.resize(count);
    own.firstMatched.resize(count);
    for (std::size_t i = count; i-- > 0;) {  // Children come after their parents.
        std::optional<Mark> common;
        const auto add = [&](Mark mark, GroupId enclosing, NodeId matched) {
            common = !common || *common == mark ? mark : Mark::Holds;
            own.enclosing[i] = commonAncestor(opposite, own.enclosing[i], enclosing);
            if (!own.firstMatched[i]) own.firstMatched[i] = matched;
        };
        const auto addNode = [&](NodeId node) {
            const NodeId partner = models.partner(side, node);
            add(own.nodeMarks[node.index()], partner ? opposite.groupOf(partner) : GroupId(),
                partner ? node : NodeId());
        };
        for (const Member& member : hierarchy.groups()[i].members) {
            if (member.node) {
                addNode(member.node);
            } else {
                const std::size_t child = member.group.index();
                add(own.groupMarks[child], own.enclosing[child], own.firstMatched[child]);
            }
        }
        for (const NodeId node : hierarchy.groups()[i].folded) {
            const bool unmarked = own.nodeMarks[node.index()] == Mark::None;
            if (!unmarked || !hierarchy.foldedInto(node)) addNode(node);
        }
        own.groupMarks[i] = common.value_or(Mark::None);
    }
    for (std::size_t i = 0; i < own.nodeMarks.size(); ++i) {
        const NodeId reader = hierarchy.foldedInto(NodeId(i));
        if (reader && own.nodeMarks[i] != Mark::None && own.nodeMarks[reader.index()] == Mark::None) {
            own.nodeMarks[reader.index()] = Mark::Holds;
        }
    }
}

}  // namespace

ModelDiff::ModelDiff(std::shared_ptr<const Document> a, std::shared_ptr<const Document> b, Progress* progress)
    : diff(diffGraphs(a->graph(), b->graph(), {.progress = progress})) {
    sides[kSideA].document = std::move(a);
    sides[kSideB].document = std::move(b);
    for (DiffSide& side : sides) {
        const Graph& own = side.document->graph();
        side.totals = totalsOf(own);
        side.nodeMarks.resize(own.nodes.size());
        side.stopOf.resize(own.nodes.size());
        side.valueMarks.resize(own.values.size());
    }
    for (const Rewrite& rewrite : diff.rewrites) {
        if (rewrite.hunks.empty()) continue;
        headings.push_back({rewrite.summary, stops.size(), rewrite.hunks.size()});
        for (const Hunk& hunk : rewrite.hunks) addHunk(*this, hunk);
    }
    for (std::size_t i = 0; i < diff.interface.size(); ++i) addInterfaceChange(*this, i);
    for (const std::size_t side : {kSideA, kSideB}) summariseGroups(*this, side);
}

const Graph& ModelDiff::graph(std::size_t side) const {
    return sides[side].document->graph();
}

NodeId ModelDiff::partner(std::size_t side, NodeId node) const {
    return node ? (side == kSideA ? diff.match.nodeInB : diff.match.nodeInA)[node.index()] : NodeId();
}

ValueId ModelDiff::partner(std::size_t side, ValueId value) const {
    return value ? (side == kSideA ? diff.match.valueInB : diff.match.valueInA)[value.index()] : ValueId();
}

GroupId ModelDiff::partner(std::size_t side, GroupId group) const {
    const GroupId other = group ? sides[side].enclosing[group.index()] : GroupId();
    return other && other != Hierarchy::kRoot && sides[1 - side].enclosing[other.index()] == group ? other : GroupId();
}

SelectedPair ModelDiff::pairOf(std::size_t side, const Selection& selection) const {
    SelectedPair pair;
    pair[side] = selection;
    pair[1 - side] = {partner(side, selection.node), partner(side, selection.value), partner(side, selection.group)};
    if (!pair[1 - side].empty()) return pair;
    const std::optional<std::size_t> stop = stopOf(pair);
    return stop && stops[*stop].pair[side] == selection ? stops[*stop].pair : pair;
}

NodeId ModelDiff::nearestMatched(std::size_t side, const Selection& selection) const {
    const Document& document = *sides[side].document;
    const Graph& own = document.graph();
    std::vector<NodeId> queue;
    std::vector<bool> seen(own.nodes.size());
    const auto visit = [&](NodeId node) {
        if (!node || seen[node.index()]) return;
        seen[node.index()] = true;
        queue.push_back(node);
    };
    if (selection.group) {
        for (const NodeId node : document.hierarchy.nodesOf(selection.group)) visit(node);
    }
    visit(nodeNear(document, selection));
    if (selection.value && !own[selection.value].consumers.empty()) visit(own[selection.value].consumers.front());
    const std::size_t most = queue.size() + kMostSearched;
    for (std::size_t next = 0; next < std::min(queue.size(), most); ++next) {
        const NodeId node = queue[next];
        if (partner(side, node) && !document.hierarchy.foldedInto(node)) return node;
        forEachRead(own[node], [&](ValueId value) { visit(own[value].producer); });
        for (const ValueId result : own[node].outputs) {
            if (!result) continue;
            for (const NodeId reader : own[result].consumers) visit(reader);
        }
    }
    return {};
}

std::optional<std::size_t> ModelDiff::stopOf(const SelectedPair& pair) const {
    for (const std::size_t side : {kSideA, kSideB}) {
        const Selection& selection = pair[side];
        if (selection.node) return sides[side].stopOf[selection.node.index()];
        for (std::size_t i = stops.size() - diff.interface.size(); selection.value && i < stops.size(); ++i) {
            if (stops[i].pair[side] == selection) return i;
        }
    }
    return std::nullopt;
}

OpenGroups ModelDiff::firstOpen(std::size_t side) const {
    const std::vector<Group>& groups = sides[side].document->hierarchy.groups();
    OpenGroups open(groups.size());
    open.front() = true;
    std::size_t members = groups.front().members.size();
    for (std::size_t i = 1; i < groups.size() && members < kMostOpenMembers; ++i) {
        const GroupId other = partner(side, GroupId(i));
        const bool changed = sides[side].groupMarks[i] != Mark::None ||
                             (other && sides[1 - side].groupMarks[other.index()] != Mark::None);
        // One box that hides nearly all of the model says nothing about it.
        const bool wrapper = 10 * groups[i].nodeCount > 9 * graph(side).nodes.size();
        open[i] = open[groups[i].parent.index()] && (changed || wrapper);
        if (open[i]) members += groups[i].members.size();
    }
    return open;
}

}  // namespace opscope::viewer
