#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/eval/inference.h>
#include <opscope/layout/layout.h>
#include <opscope/load/model.h>
#include <opscope/report/palette.h>

namespace opscope {

/// Which part of a model to draw. With neither a scope nor a node, it is the whole graph.
struct DrawingOptions {
    std::string scope;
    std::string around;  ///< A node's name or "#id".

    /// How many levels of groups are open; by default as many as fit. With `around`, how many edges away to go.
    std::optional<std::size_t> depth;
};

/// The value of --depth; none for empty text. Throws unless it is a whole number.
std::optional<std::size_t> parseDepth(std::string_view text);

/// The lines that are not empty, made printable and short enough for a tooltip.
std::vector<std::string> tooltipLines(const std::vector<std::string>& lines);

/// What a node is, with its id and its source line, or a value's name and type.
std::vector<std::string> tooltipOf(const Graph& graph, NodeId id);
std::vector<std::string> tooltipOf(const Graph& graph, const GraphTypes& types, ValueId value);

/// What every picture format draws: a graph or a part of one, with its groups opened.
struct Drawing {
    std::shared_ptr<const Graph> whole;
    std::shared_ptr<const Graph> graph;  ///< The part. All ids below are this graph's.
    GraphTypes types;
    Hierarchy hierarchy;
    OpenGroups open;
    bool mayClose = false;          ///< No depth was asked for, so groups may be closed to make it fit.
    std::vector<NodeId> originals;  ///< By node index: the node in `whole`.
    NodeId centre;                  ///< Of a neighbourhood.

    bool compared = false;
    std::vector<std::optional<Verdict>> verdicts;       ///< By node index.
    std::vector<std::optional<Verdict>> groupVerdicts;  ///< By group index.

    /// Printable lines: the file and the part, then whatever the colours alone would hide.
    std::vector<std::string> caption;

    std::optional<Verdict> verdictOf(const Box& box) const;

    /// Whether a box is the frame of a call in a compared trace. It shows the call's verdict, which has no other box.
    bool isJudgedFrame(const Box& box) const;

    /// Of a node or group: its verdict's if the model is a compared trace, or else its category's.
    Colour colourOf(const Box& box, const Palette& palette) const;

    /// Printable lines that say what a box or value is, with its original id and its source line.
    std::vector<std::string> describe(const Box& box) const;
    std::vector<std::string> describe(ValueId value) const;

    /// "Wrote a.svg: 120 nodes.", and how to see into any groups that are closed.
    std::string report(const std::string& path) const;
};

/// Picks the part. Throws if the scope or node does not exist.
Drawing makeDrawing(const Model& model, const DrawingOptions& options, Progress* progress = nullptr);

/// The facts that a trace's run gives of the graph's inputs.
InputFacts observedInputs(const Model& model);

/// By group index: the worst of the verdicts, given by node index, in each group.
std::vector<std::optional<Verdict>> worstByGroup(const Hierarchy& hierarchy,
                                                 const std::vector<std::optional<Verdict>>& verdicts);

/// A drawing laid out under its caption and legend.
struct Sheet {
    struct Key {
        Point centre;  ///< Of its disc.
        Colour colour = 0;
        std::string sign;  ///< May be empty.
    };

    Layout layout;
    Rect bounds;                  ///< Of the whole sheet, from the origin.
    Point offset;                 ///< Where the layout's origin lies on it.
    std::vector<TextLine> lines;  ///< The caption and the legend's labels.
    std::vector<Key> keys;        ///< The legend's discs, and the badges of judged frames.
};

/// The largest sheet that a format can hold, in layout units.
struct SheetLimit {
    const char* format = "";
    double side = std::numeric_limits<double>::infinity();
    double area = std::numeric_limits<double>::infinity();
};

/// Closes levels of groups, if the drawing allows it, until the sheet is within `limit`. Throws if it never is.
Sheet layOutSheet(Drawing& drawing, const Palette& palette, const SheetLimit& limit = {}, Progress* progress = nullptr);

}  // namespace opscope
