#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <opscope/ir/id.h>
#include <opscope/ir/provenance.h>

namespace opscope {

struct Graph;
class Progress;

using GroupId = Id<struct GroupTag>;

enum class GroupKind : std::uint8_t {
    Root,      ///< The main block. Always open, and never drawn.
    Scope,     ///< A module or name scope.
    Section,   ///< A stretch of a list that was too long, cut where few edges cross.
    Control,   ///< A node such as If or Loop. Its members are its subgraphs and the node itself.
    Subgraph,  ///< One subgraph of a Control group.
    Function   ///< One call of a function. Its members are the function's body.
};

/// A node or a nested group: exactly one of the two is set.
struct Member {
    NodeId node;
    GroupId group;
};

struct Group {
    GroupKind kind = GroupKind::Root;
    GroupId parent;           ///< None for the root. A parent's id is smaller than its children's.
    std::uint32_t depth = 0;  ///< The root's is 0.
    std::string name;         ///< Within the parent: "layer1", "If", "then_branch", "part 2". Not yet made printable.
    std::string detail;       ///< The module's class or the node's name, or empty. Not yet made printable.
    ScopeId scope = 0;        ///< Of a Scope group.
    NodeId node;              ///< Of a Control, Subgraph or Function group: the node that owns or calls the block.
    BlockId block;            ///< Of a Root, Subgraph or Function group.

    std::vector<Member> members;  ///< Producers before consumers, as far as scopes allow.
    std::vector<NodeId> folded;   ///< Nodes with no box of their own: its members' constants, and a Function's call.
    std::size_t nodeCount = 0;    ///< At any depth, folded ones included.

    /// Siblings with the same ops in the same order are repeats: this is number `repeatIndex`, from 0, of them.
    std::uint32_t repeatIndex = 0;
    std::uint32_t repeatCount = 1;

    /// A Section that only computes sizes, indices or masks. It is closed by default.
    bool auxiliary = false;
};

/// Whether each group is open, by group index. One inside a closed group keeps its state, but is not seen.
using OpenGroups = std::vector<bool>;

struct HierarchyOptions {
    bool scopes = true;              ///< Without them, only subgraphs, functions and sections make groups.
    std::size_t longestList = 150;   ///< A group with more members than this is cut into sections,
    std::size_t sectionLength = 48;  ///< each of about this many.
};

/// A tree of groups over a sealed graph. It is immutable, and keeps no reference to the graph.
///
/// A scope with one member is left out, and lends its name to that member if it is a scope too. A function's body
/// appears once for each call; questions about one of its nodes are answered for the first.
class Hierarchy {
public:
    static constexpr GroupId kRoot{0};

    explicit Hierarchy(const Graph& graph, const HierarchyOptions& options = {}, Progress* progress = nullptr);

    const std::vector<Group>& groups() const { return groups_; }
    const Group& operator[](GroupId id) const { return groups_[id.index()]; }

    /// The innermost group that holds `node`. None for a node of a function whose body is not shown.
    GroupId groupOf(NodeId node) const { return groupOf_[node.index()]; }

    /// The nodes in `group` at any depth, folded ones included, sorted, each once.
    std::vector<NodeId> nodesOf(GroupId group) const;

    /// For a Constant, or an Identity of a weight, the first reader whose box shows it. None for other nodes.
    NodeId foldedInto(NodeId node) const { return foldedInto_[node.index()]; }

    /// The groups from the root down to `group`, both included: a breadcrumb.
    std::vector<GroupId> pathTo(GroupId group) const;

    /// Opens level after level while no more than about `mostBoxes` boxes show.
    OpenGroups defaultOpen(std::size_t mostBoxes = 1500) const;

    /// Opens every group around `node`. Returns whether any was closed.
    bool reveal(NodeId node, OpenGroups& open) const;

private:
    std::vector<Group> groups_;
    std::vector<GroupId> groupOf_;
    std::vector<NodeId> foldedInto_;
};

}  // namespace opscope
