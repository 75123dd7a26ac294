#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <opscope/ir/id.h>
#include <opscope/layout/geometry.h>
#include <opscope/layout/hierarchy.h>
#include <opscope/ops/op.h>

namespace opscope {

struct GraphTypes;

/// Sizes come from these and not from a font, so a layout is the same on every machine. Text fits if it is drawn in
/// a font that is no wider than a monospaced one of the given pixel size.
namespace metrics {
inline constexpr double kTitleFontSize = 13;  ///< For TextRole::Title.
inline constexpr double kTitleCharWidth = 8;
inline constexpr double kTitleHeight = 26;  ///< The band at the top of every box but a stub, which holds its title.
inline constexpr double kFontSize = 11;     ///< For all other text.
inline constexpr double kCharWidth = 6.7;
inline constexpr double kLineHeight = 15;
inline constexpr double kSignWidth = 14;  ///< Kept free at the right of the title of a Node that `expands`.
}  // namespace metrics

using BoxId = Id<struct BoxTag>;
using EdgeId = Id<struct EdgeTag>;

enum class BoxKind : std::uint8_t {
    Node,
    ClosedGroup,
    Frame,   ///< An open group, around its members' boxes.
    Input,   ///< Of the graph, a subgraph or a function.
    Output,  ///< Likewise.
    Stub     ///< A tag that names a value, at either end of an edge that is too long to draw.
};

enum class TextRole : std::uint8_t {
    Title,      ///< The op, or the name of a group, input or output.
    Detail,     ///< A node's name, a group's class and size, a type, a stub's text.
    Attribute,  ///< "strides = [2, 2]".
    Weight      ///< A folded weight or constant: "W 64×3×7×7".
};

/// One line of plain text, printable and elided. Draw it from the left of `rect`, centred vertically.
struct TextLine {
    TextRole role = TextRole::Title;
    std::string text;
    Rect rect;
    ValueId value;  ///< Of a Weight line.
};

struct Box {
    BoxKind kind = BoxKind::Node;
    OpCategory category = OpCategory::Other;  ///< Of `node`.
    Rect rect;
    std::vector<TextLine> lines;  ///< Never empty. The first is the title, or a stub's text.

    NodeId node;    ///< Of a Node, and of a ClosedGroup or Frame for a Control or Function group.
    GroupId group;  ///< Of a ClosedGroup or Frame. The flat view's frames have none, as they cannot be closed.
    ValueId value;  ///< Of an Input, Output or Stub.

    BoxId parent;             ///< The frame around it, if any.
    std::uint32_t depth = 0;  ///< How many frames are around it.

    /// Whether `node` opens into its expansion: a Node that can, or the Frame that it became. The Nodes in that
    /// frame have their own text and category, but the same `node`.
    bool expands = false;
};

/// Joins two boxes, neither of them a frame, and passes through the borders of any frames between them.
struct Edge {
    BoxId from;
    BoxId to;
    ValueId value;                 ///< What it carries; the first, if several values join the same two boxes.
    std::uint32_t valueCount = 1;  ///< How many do. Between two ops of an expansion, `value` is none.

    /// Cubic Béziers: a start on the border of `from`, then two controls and an end for each curve. The last point
    /// is on the border of `to`, and is reached in the layout's direction: an arrowhead has its tip there.
    std::vector<Point> path;
    Rect bounds;  ///< Around the path and the label.

    /// The shape, such as "1×64×56×56", or empty. Of the edges that fan out from one value, only the first has it.
    std::string label;
    Rect labelRect;  ///< Clear of other labels and of all boxes but frames. Draw the text as a TextLine's.
};

enum class Direction : std::uint8_t { Down, Right };

struct LayoutOptions {
    bool flat = false;  ///< Every node, with no scopes or sections. Only subgraphs and functions keep their frames.
    Direction direction = Direction::Down;
    bool attributes = true;
    bool weights = true;
    bool names = false;
    bool graphviz = true;          ///< Without it, every piece takes the linear-time fallback.
    std::vector<NodeId> expanded;  ///< Nodes to show as the ops that they expand into. The flat view shows none.
    bool operator==(const LayoutOptions&) const = default;
};

/// How a layout was reached. A piece is the contents of one open group.
struct LayoutCounts {
    std::size_t graphviz = 0;  ///< Pieces that dot arranged.
    std::size_t fallback = 0;  ///< Pieces that it did not: plain chains, and those too large or wide for it.
    std::size_t reused = 0;    ///< Pieces identical to an earlier one.
};

/// A drawing as plain geometry. Paint frames in the order of `boxes`, then edges, then the other boxes.
struct Layout {
    Rect bounds;  ///< Starts at the origin, and includes a margin.
    Direction direction = Direction::Down;
    std::vector<Box> boxes;  ///< A frame comes before everything in it.
    std::vector<Edge> edges;
    LayoutCounts counts;

    std::vector<BoxId> nodeBoxes;   ///< By node index; see boxOf().
    std::vector<BoxId> groupBoxes;  ///< By group index.

    const Box& operator[](BoxId id) const { return boxes[id.index()]; }
    const Edge& operator[](EdgeId id) const { return edges[id.index()]; }

    /// The node's own box, the box that it is folded into, or the closed group that hides it. None if it is in no
    /// group of the hierarchy.
    BoxId boxOf(NodeId node) const { return nodeBoxes[node.index()]; }

    /// The group's frame or box, or the closed group that hides it. None for the root, and in the flat view.
    BoxId boxOf(GroupId group) const { return groupBoxes[group.index()]; }
};

/// Lays out a sealed graph, in time about linear in its size. `hierarchy` must be this graph's; groups past the end
/// of `open` are closed. It may be called from any thread, and throws an Error if `progress` is cancelled.
Layout layOut(const Graph& graph, const GraphTypes& types, const Hierarchy& hierarchy, const OpenGroups& open,
              const LayoutOptions& options = {}, Progress* progress = nullptr);

}  // namespace opscope
