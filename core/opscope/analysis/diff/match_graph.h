#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <opscope/ir/graph.h>

/// The internals of matchGraphs.
namespace opscope::matching {

using Hash = std::uint64_t;
using VertexId = std::uint32_t;
inline constexpr VertexId kNoVertex = 0xFFFFFFFF;

/// Inline, unlike hashCombine, since it runs some twenty times for each edge.
inline Hash mix(Hash seed, Hash value) {
    Hash bits = (seed ^ (seed >> 29)) * 0x9E3779B97F4A7C15 + value + 0x632BE59BD9B4E019;
    bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93;
    return bits ^ (bits >> 32);
}

enum class Role : std::uint8_t { Node, Input, Output, Function };

/// Towards a vertex's operands, or towards its readers.
enum Direction : std::uint8_t { Up, Down };
inline constexpr std::array<Direction, 2> kDirections{Up, Down};

/// One end's view of an edge.
struct Link {
    /// The slot of an edge that only ties a subgraph's unread node to its owner.
    static constexpr std::uint32_t kUnread = 0xFFFFFFFF;

    VertexId other = kNoVertex;
    std::uint32_t slot = 0;  ///< Which operand of the reader. Those of a commutative op share one.
    std::uint32_t port = 0;  ///< Which result of the source.

    Hash key() const { return (Hash{slot} << 32) | port; }
};

/// Hashes of what lies in one direction from a vertex, the vertex included.
struct Outlook {
    std::array<Hash, 3> kinds{};   ///< Up to one, two and three edges away.
    std::array<Hash, 3> labels{};  ///< Likewise.
    Hash allForms = 0;             ///< To the end of the graph.
    Hash allLabels = 0;
};

struct Vertex {
    Role role = Role::Node;
    bool weighted = false;       ///< It reads a weight.
    std::uint32_t index = 0;     ///< Of the node, of the input's or output's value, or of the function.
    VertexId owner = kNoVertex;  ///< The node or function that holds its block.

    // Each of these tells apart more than the one before.
    Hash kind = 0;     ///< The op, and the sort of block that it is in. Only equal kinds are paired.
    Hash form = 0;     ///< With the attributes and the largest weight's shape.
    Hash content = 0;  ///< With the weights' elements.
    Hash label = 0;    ///< With the operand that each weight is.
    Hash place = 0;    ///< With all of the graph around it.
    std::array<Outlook, 2> outlook;
};

/// A graph with all its blocks as one acyclic graph, without names. Vertices are in execution order.
///
/// Weights and Constant nodes are not vertices but part of their readers' labels, so sharing one makes no difference.
/// A block's inputs and outputs are operands of its owner, and a function is an operand of its calls.
struct FlatGraph {
    /// Positions are part of the labels of the main block's inputs and outputs only if `other` has as many.
    FlatGraph(const Graph& source, const Graph& other);

    std::span<const Link> links(VertexId vertex, Direction direction) const {
        const std::vector<std::uint32_t>& starts = firstLink[direction];
        return {allLinks[direction].data() + starts[vertex], starts[vertex + 1] - starts[vertex]};
    }
    const Vertex& operator[](VertexId vertex) const { return vertices[vertex]; }
    VertexId size() const { return static_cast<VertexId>(vertices.size()); }

    /// Of the node, value or function.
    std::string_view name(VertexId vertex) const;

    const Graph& graph;
    std::vector<Vertex> vertices;
    std::array<std::vector<Link>, 2> allLinks;  ///< A vertex's readers are sorted.
    std::array<std::vector<std::uint32_t>, 2> firstLink;
    std::vector<VertexId> inputs;  ///< Of the main block, without those that have a default.
    std::vector<VertexId> outputs;
    std::vector<Hash> weights;  ///< By value index. Zero for what is not a weight.
    Hash fingerprint = 0;       ///< Equal for graphs that differ only in names and order.
};

/// How many of name, scope and source line two vertices share.
int sharedHints(const FlatGraph& a, VertexId inA, const FlatGraph& b, VertexId inB);

/// The blocks of a node, each with a hash of the attribute's name and of its position in a list.
std::vector<std::pair<Hash, BlockId>> keyedSubgraphs(const Node& node);

}  // namespace opscope::matching
