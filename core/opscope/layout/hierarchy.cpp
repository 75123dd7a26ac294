#include <algorithm>
#include <unordered_map>
#include <utility>

#include <opscope/base/hash.h>
#include <opscope/base/progress.h>
#include <opscope/layout/hierarchy.h>
#include <opscope/layout/reading_order.h>
#include <opscope/layout/side_work.h>

namespace opscope {
namespace {

constexpr std::uint32_t kDeepestScope = 32;  // Deeper scopes merge into their ancestor at this depth.

// Calls within calls multiply. Once bodies have been shown again for this many nodes, a further call is a plain node.
constexpr std::size_t kRepeatedNodes = 200'000;

/// Makes the groups in the order they are met, with some left unreachable.
class Drafter {
public:
    Drafter(const Graph& graph, const Wiring& wiring, const HierarchyOptions& options,
            std::span<const NodeId> foldedInto)
        : graph_(graph),
          wiring_(wiring),
          options_(options),
          orders_(readingOrders(graph, wiring, foldedInto)),
          shown_(graph.blocks.size()),
          position_(graph.nodes.size()),
          memberOf_(graph.nodes.size()),
          reach_(graph.nodes.size()) {
        for (const std::vector<NodeId>& order : orders_) {
            for (std::uint32_t i = 0; i < order.size(); ++i) position_[order[i].index()] = i;
        }
        std::vector<std::uint32_t> depth(graph.provenance.scopeCount());
        shownScope_.resize(depth.size());
        for (ScopeId id = 1; id < depth.size(); ++id) {
            const ScopeId parent = graph.provenance.scope(id).parent;
            depth[id] = depth[parent] + 1;
            shownScope_[id] = depth[id] > kDeepestScope ? shownScope_[parent] : id;
        }
    }

    std::vector<Group> draft(Progress* progress) {
        add({.name = graph_.main().name, .block = Graph::kMain});
        for (std::size_t i = 0; i < groups_.size(); ++i) {
            if (groups_[i].block) fill(GroupId(i), progress);
        }
        for (std::size_t i = groups_.size(); i-- > 0;) simplify(groups_[i]);
        if (options_.scopes) groupSideWork(wiring_, orders_, groups_);
        for (std::size_t i = groups_.size(); i-- > 0;) {
            advance(progress, "grouping", graph_.nodes.size(), graph_.nodes.size());
            const bool tooLong = groups_[i].members.size() > options_.longestList;
            if (tooLong && groups_[i].kind != GroupKind::Control) cutIntoSections(GroupId(i));
        }
        return std::move(groups_);
    }

private:
    Group& at(GroupId id) { return groups_[id.index()]; }

    GroupId add(Group group) {
        groups_.push_back(std::move(group));
        return GroupId(groups_.size() - 1);
    }

    GroupId addChild(GroupId parent, Group group) {
        const GroupId id = add(std::move(group));
        at(parent).members.push_back({.group = id});
        return id;
    }

    bool admit(const std::vector<BlockId>& blocks) {
        for (const BlockId block : blocks) {
            if (shown_[block.index()]) repeated_ += graph_[block].nodes.size() + 1;
            if (shown_[block.index()] && repeated_ > kRepeatedNodes) return false;
            shown_[block.index()] = true;
        }
        return !blocks.empty();
    }

    void fill(GroupId top, Progress* progress) {
        std::unordered_map<ScopeId, GroupId> groupOfScope{{0, top}};
        const Provenance& provenance = graph_.provenance;
        std::vector<ScopeId> missing;
        for (const NodeId node : orders_[at(top).block.index()]) {
            if (position_[node.index()] % 1024 == 0) {
                advance(progress, "grouping", position_[node.index()], graph_.nodes.size());
            }
            ScopeId scope = options_.scopes ? shownScope_[wiring_[node].scope] : 0;
            for (; !groupOfScope.contains(scope); scope = provenance.scope(scope).parent) missing.push_back(scope);
            GroupId group = groupOfScope[scope];
            for (; !missing.empty(); missing.pop_back()) {
                const Scope& next = provenance.scope(missing.back());
                group = addChild(group, {.kind = GroupKind::Scope,
                                         .name = provenance.text(next.name),
                                         .detail = provenance.text(next.kind),
                                         .scope = missing.back()});
                groupOfScope[missing.back()] = group;
            }
            addNode(group, node);
        }
    }

    void addNode(GroupId group, NodeId id) {
        if (!wiring_[id].nests) return at(group).members.push_back({.node = id});
        const Node& node = graph_[id];
        const auto named = [&](GroupKind kind, BlockId block) {
            return Group{.kind = kind, .name = node.op, .detail = node.name, .node = id, .block = block};
        };
        const Function* function = graph_.calledFunction(node);
        if (function && admit({function->body})) {
            addChild(group, named(GroupKind::Function, function->body));
            return;
        }
        if (const std::vector<BlockId> blocks = subgraphsOf(node); admit(blocks)) {
            group = addChild(group, named(GroupKind::Control, {}));
            for (const BlockId block : blocks) {
                addChild(group, {.kind = GroupKind::Subgraph, .name = roleOf(node, block), .node = id, .block = block});
            }
        }
        at(group).members.push_back({.node = id});
    }

    std::string roleOf(const Node& owner, BlockId block) const {
        for (const auto& [name, value] : owner.attributes) {
            if (value.kind() == AttributeKind::Block && value.asBlock() == block) return name;
        }
        return graph_[block].name.empty() ? "subgraph" : graph_[block].name;
    }

    /// Whether a scope is one module of one op, called from several places, as a ResNet block's ReLU is.
    /// As a group it would tie the graph in a loop.
    bool isReusedOp(const Group& group) const {
        const NodeId first = group.members.front().node;
        std::size_t last = position_.size();
        for (const Member& member : group.members) {
            if (!member.node || wiring_[member.node].op != wiring_[first].op) return false;
            if (std::exchange(last, position_[member.node.index()]) + 1 == position_[member.node.index()]) return false;
        }
        return true;
    }

    std::size_t positionOf(Member member) {
        while (member.group) {
            const Group& group = at(member.group);
            member = group.node ? Member{.node = group.node} : group.members.front();
        }
        return position_[member.node.index()];
    }

    /// Replaces child scopes that add nothing by their members. The children have been simplified already.
    void simplify(Group& group) {
        if (group.kind == GroupKind::Control) return;
        const auto isScope = [&](Member member) { return member.group && at(member.group).kind == GroupKind::Scope; };
        const bool onlyChild = group.block && group.members.size() == 1;
        bool disordered = false;
        for (const Member member : std::exchange(group.members, {})) {
            if (!isScope(member)) {
                group.members.push_back(member);
                continue;
            }
            Group& child = at(member.group);
            if (child.members.size() == 1 && isScope(child.members[0])) {
                Group& inner = at(child.members[0].group);
                inner.name = child.name + "/" + inner.name;
            } else if (child.members.size() > 1 && !onlyChild && !isReusedOp(child)) {
                group.members.push_back(member);
                continue;
            }
            disordered = disordered || child.members.size() > 1;
            group.members.insert(group.members.end(), child.members.begin(), child.members.end());
            child.members.clear();
        }
        if (group.block && group.members.size() == 1 && isScope(group.members[0])) {
            group.members = std::exchange(at(group.members[0].group).members, {});
        }
        if (!disordered) return;
        std::sort(group.members.begin(), group.members.end(),
                  [&](Member a, Member b) { return positionOf(a) < positionOf(b); });
    }

    /// For each member, how many nodes' results pass between it and the one before.
    std::vector<int> countCrossings(const std::vector<Member>& members) {
        std::vector<NodeId> nodes;
        std::vector<Member> stack;
        for (std::size_t i = 0; i < members.size(); ++i) {
            for (stack.push_back(members[i]); !stack.empty();) {
                const Member member = stack.back();
                stack.pop_back();
                if (const NodeId node = member.node ? member.node : at(member.group).node) {
                    nodes.push_back(node);
                    memberOf_[node.index()] = static_cast<std::uint32_t>(i);
                } else {
                    stack.insert(stack.end(), at(member.group).members.begin(), at(member.group).members.end());
                }
            }
        }
        std::vector<int> crossing(members.size() + 1);
        for (const NodeId node : nodes) reach_[node.index()] = {memberOf_[node.index()], memberOf_[node.index()]};
        for (const NodeId node : nodes) {
            for (const NodeId producer : wiring_.producers(node)) {
                auto& [first, last] = reach_[producer.index()];
                first = std::min(first, memberOf_[node.index()]);
                last = std::max(last, memberOf_[node.index()]);
            }
        }
        for (const NodeId node : nodes) {
            ++crossing[reach_[node.index()].first + 1];
            --crossing[reach_[node.index()].second + 1];
        }
        crossing.pop_back();
        for (std::size_t i = 1; i < crossing.size(); ++i) crossing[i] += crossing[i - 1];
        return crossing;
    }

    void cutIntoSections(GroupId id) {
        std::vector<Member> members = std::move(at(id).members);
        std::vector<int> crossing = countCrossings(members);
        while (members.size() > options_.longestList) {
            const std::vector<std::size_t> cuts = chooseCuts(crossing, options_.sectionLength);
            if (cuts.size() <= 2) break;
            std::vector<Member> sections;
            std::vector<int> between;
            for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
                sections.push_back(
                    {.group = add({.kind = GroupKind::Section,
                                   .name = "part " + std::to_string(i + 1),
                                   .members = {members.data() + cuts[i], members.data() + cuts[i + 1]}})});
                between.push_back(crossing[cuts[i]]);
            }
            members = std::move(sections);
            crossing = std::move(between);
        }
        at(id).members = std::move(members);
    }

    const Graph& graph_;
    const Wiring& wiring_;
    const HierarchyOptions& options_;
    std::vector<std::vector<NodeId>> orders_;
    std::vector<bool> shown_;                                     // By block.
    std::vector<std::uint32_t> position_;                         // By node, in its block's reading order.
    std::vector<std::uint32_t> memberOf_;                         // By node, while crossings are counted;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> reach_;  // and the first and last member that it touches.
    std::vector<ScopeId> shownScope_;
    std::vector<Group> groups_;
    std::size_t repeated_ = 0;
};

/// The reachable drafts, numbered level by level.
std::vector<Group> renumber(std::vector<Group> drafts) {
    std::vector<Group> groups;
    groups.reserve(drafts.size());
    groups.push_back(std::move(drafts.front()));
    for (std::size_t i = 0; i < groups.size(); ++i) {
        for (Member& member : groups[i].members) {
            if (!member.group) continue;
            Group& child = groups.emplace_back(std::move(drafts[member.group.index()]));
            child.parent = GroupId(i);
            child.depth = groups[i].depth + 1;
            member.group = GroupId(groups.size() - 1);
        }
    }
    return groups;
}

void countNodesAndRepeats(const Wiring& wiring, std::vector<Group>& groups) {
    std::vector<std::uint64_t> structure(groups.size());
    for (std::size_t i = groups.size(); i-- > 0;) {
        Group& group = groups[i];
        group.nodeCount = group.folded.size();
        std::uint64_t hash = hashText(group.node ? group.name : group.detail, static_cast<std::uint64_t>(group.kind));
        std::unordered_map<std::uint64_t, std::uint32_t> seen;
        for (const Member& member : group.members) {
            if (member.node) {
                ++group.nodeCount;
                hash = hashCombine(hash, wiring[member.node].op);
                continue;
            }
            Group& child = groups[member.group.index()];
            group.nodeCount += child.nodeCount;
            child.repeatIndex = seen[structure[member.group.index()]]++;
            hash = hashCombine(hash, structure[member.group.index()]);
        }
        for (const Member& member : group.members) {
            if (member.group) groups[member.group.index()].repeatCount = seen[structure[member.group.index()]];
        }
        structure[i] = hash;
    }
}

}  // namespace

Hierarchy::Hierarchy(const Graph& graph, const HierarchyOptions& options, Progress* progress)
    : groupOf_(graph.nodes.size()) {
    const Wiring wiring(graph);
    foldedInto_ = findFoldedNodes(graph, wiring);
    groups_ = renumber(Drafter(graph, wiring, options, foldedInto_).draft(progress));

    // Each host's folded nodes, as a linked list that starts at the host.
    std::vector<NodeId> next(graph.nodes.size());
    for (std::size_t i = next.size(); i-- > 0;) {
        if (const NodeId host = foldedInto_[i]) next[i] = std::exchange(next[host.index()], NodeId(i));
    }
    for (std::size_t i = 0; i < groups_.size(); ++i) {
        Group& group = groups_[i];
        const auto adopt = [&](NodeId host, bool hasBox) {
            for (NodeId node = host; node; node = next[node.index()]) {
                if (node != host || !hasBox) group.folded.push_back(node);
                if (!groupOf_[node.index()]) groupOf_[node.index()] = GroupId(i);
            }
        };
        if (group.kind == GroupKind::Function) adopt(group.node, false);
        for (const Member& member : group.members) adopt(member.node, true);
    }
    countNodesAndRepeats(wiring, groups_);
}

std::vector<NodeId> Hierarchy::nodesOf(GroupId group) const {
    std::vector<NodeId> nodes;
    for (std::vector<GroupId> stack{group}; !stack.empty();) {
        const Group& next = (*this)[stack.back()];
        stack.pop_back();
        nodes.insert(nodes.end(), next.folded.begin(), next.folded.end());
        for (const Member& member : next.members) {
            if (member.node) nodes.push_back(member.node);
            if (member.group) stack.push_back(member.group);
        }
    }
    std::sort(nodes.begin(), nodes.end());
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
}

std::vector<GroupId> Hierarchy::pathTo(GroupId group) const {
    std::vector<GroupId> path;
    for (; group; group = (*this)[group].parent) path.push_back(group);
    std::reverse(path.begin(), path.end());
    return path;
}

OpenGroups Hierarchy::defaultOpen(std::size_t mostBoxes) const {
    // Groups are numbered level by level, so the first that does not fit marks the level that stays closed.
    std::uint32_t closedDepth = groups_.back().depth + 1;
    std::size_t boxes = 0;
    for (const Group& group : groups_) {
        if (!group.auxiliary) boxes += group.members.size();
        if (boxes <= mostBoxes) continue;
        closedDepth = std::max(group.depth, 1U);
        break;
    }
    OpenGroups open(groups_.size());
    for (std::size_t i = 0; i < open.size(); ++i) open[i] = groups_[i].depth < closedDepth && !groups_[i].auxiliary;
    return open;
}

bool Hierarchy::reveal(NodeId node, OpenGroups& open) const {
    open.resize(groups_.size());
    bool changed = false;
    for (const GroupId group : pathTo(groupOf(node))) {
        changed = changed || (group != kRoot && !open[group.index()]);
        open[group.index()] = true;
    }
    return changed;
}

}  // namespace opscope
