#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <opscope/ir/graph.h>
#include <opscope/layout/expansion_boxes.h>
#include <opscope/layout/layout.h>

namespace opscope {

/// The character cells that valid UTF-8 takes: two for East Asian characters and emoji, else one.
std::size_t cellsOf(std::string_view text);

/// `text` made printable, with its middle replaced by an ellipsis if it would take more than `cells`.
std::string elided(std::string_view text, std::size_t cells);

/// Makes boxes at the origin, each with its text and the least size that holds it.
class BoxWriter {
public:
    BoxWriter(const Graph& graph, const GraphTypes& types, const Hierarchy& hierarchy, const LayoutOptions& options)
        : graph_(graph), types_(types), hierarchy_(hierarchy), options_(options) {}

    /// Whether a value is a line in its readers' boxes, and not an edge.
    bool isFolded(ValueId value) const;

    Box node(NodeId id) const;
    Box group(GroupId id, bool open) const;

    /// A node's box with room for a sign if it can be opened, or the frame that it opens into.
    Box expandable(NodeId id, bool open) const;

    /// What goes in that frame. Nothing unless the options ask for it, and the node can be opened.
    std::optional<ExpansionBoxes> expansion(NodeId id) const;

    /// An Input or Output for `value`. `source` is the value that feeds it, if any.
    Box terminal(BoxKind kind, ValueId value, ValueId source) const;

    static Box stub(ValueId value, std::string_view text);

    /// "1×64×56×56", or empty if nothing is known.
    std::string shapeOf(ValueId value) const;

    /// Whether a value looks like a size, index, mask or bias, and not like the data that the model works on.
    bool isAuxiliary(ValueId value) const;
    bool isAuxiliary(const Box& box) const { return box.group && hierarchy_[box.group].auxiliary; }

private:
    void addAttributes(Box& box, const Node& node) const;
    void addWeight(Box& box, std::string_view role, ValueId value) const;

    const Graph& graph_;
    const GraphTypes& types_;
    const Hierarchy& hierarchy_;
    const LayoutOptions& options_;
};

}  // namespace opscope
