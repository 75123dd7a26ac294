#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opscope/analysis/phrases.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/layout/box_text.h>
#include <opscope/report/diff_scene.h>
#include <opscope/report/diff_svg.h>
#include <opscope/report/svg.h>

namespace opscope {
namespace {

constexpr std::size_t kMostPanels = 12;
constexpr std::size_t kMostItems = 12;  // In a list of text.
constexpr std::size_t kLineCells = 120;
constexpr double kMargin = 16;
constexpr double kInset = 12;
constexpr double kRow = 18;
constexpr double kNarrowestHalf = 300;

struct Look {
    const char* name;
    const char* sign;
    Colour colour;
};

Look lookOf(DiffMark mark, const Palette& palette) {
    const Look looks[] = {{"unchanged", "", palette.neutral},
                          {"removed", "−", palette.removed},
                          {"added", "+", palette.added},
                          {"changed", "~", palette.changed}};
    return looks[static_cast<std::size_t>(mark)];
}

/// A title, lines of text, and for a rewrite its two scenes. The text is not yet made printable.
struct Panel {
    std::string title;
    std::vector<std::string> lines;
    std::optional<std::array<HunkScene, 2>> scenes;
};

TextLine lineOf(TextRole role, std::string_view text) {
    return {role, elided(text, kLineCells)};
}

std::string titleOf(const Rewrite& rewrite) {
    return (rewrite.hunks.size() > 1 ? withCommas(rewrite.hunks.size()) + " × " : "") + rewrite.summary;
}

/// The first source line that any of `nodes` has, with the scope, subgraph or function around that node.
std::string placeOf(const Graph& graph, const std::vector<NodeId>& nodes) {
    if (nodes.empty()) return {};
    const auto sourced = std::find_if(nodes.begin(), nodes.end(),
                                      [&](NodeId id) { return !describeOrigin(graph, originOf(graph, id)).empty(); });
    const NodeId id = sourced == nodes.end() ? nodes.front() : *sourced;
    const Origin origin = originOf(graph, id);
    std::string place = describeOrigin(graph, origin);
    const auto add = [&](const std::string& part) { place += (place.empty() ? "in " : ", in ") + part; };
    if (origin.scope != 0) add(graph.provenance.scopePath(origin.scope));
    if (const NodeId owner = graph[graph[id].block].owner) add("a subgraph of " + nodeTitle(graph, owner));
    for (const Function& function : graph.functions) {
        if (function.body == graph[id].block) add("the function " + quote(function.name));
    }
    return place;
}

Panel panelOf(const DrawnSide& a, const DrawnSide& b, const GraphDiff& diff, const Rewrite& rewrite) {
    Panel panel{.title = titleOf(rewrite)};
    if (rewrite.hunks.empty()) return panel;
    const Hunk& hunk = rewrite.hunks.front();
    const std::array<HunkScene, 2>& scenes = panel.scenes.emplace(layOutHunk(a, b, diff, hunk));
    const std::string placeA = placeOf(a.graph, nodesOf(a, diff, hunk));
    const std::string placeB = placeOf(b.graph, nodesOf(b, diff, hunk));
    if (!placeA.empty()) panel.lines.push_back((placeA == placeB ? "A and B: " : "A: ") + placeA);
    if (!placeB.empty() && placeB != placeA) panel.lines.push_back("B: " + placeB);
    for (std::size_t i = 0; i < scenes.size() && panel.lines.empty(); ++i) {
        std::vector<NodeId> drawn;
        for (const Box& box : scenes[i].layout.boxes) {
            if (box.node) drawn.push_back(box.node);
        }
        const std::string nearby = placeOf((i == 0 ? a : b).graph, drawn);
        if (!nearby.empty()) panel.lines.push_back(fmt::format("Next to a node of {}: {}", "AB"[i], nearby));
    }
    if (rewrite.hunks.size() > 1)
        panel.lines.push_back("The first of " + withCommas(rewrite.hunks.size()) + " is drawn");

    for (std::size_t i = 0; i < scenes.size(); ++i) {
        std::string missing;
        if (scenes[i].nodesLeftOut > 0) missing = countOf(scenes[i].nodesLeftOut, "more node") + " of this edit";
        if (scenes[i].neighboursLeftOut > 0) {
            missing += (missing.empty() ? "" : " and ") + countOf(scenes[i].neighboursLeftOut, "unchanged neighbour");
        }
        if (!missing.empty()) panel.lines.push_back(fmt::format("Not drawn in {}: {}", "AB"[i], missing));
    }
    return panel;
}

/// The first items from `first` on, and how many follow.
template <class Item, class Describe>
Panel listPanel(std::string title, const std::vector<Item>& items, std::size_t first, const Describe& describe) {
    Panel panel{.title = std::move(title)};
    const std::size_t end = std::min(items.size(), first + kMostItems);
    for (std::size_t i = first; i < end; ++i) panel.lines.push_back(describe(items[i]));
    if (end < items.size()) panel.lines.push_back("and " + withCommas(items.size() - end) + " more");
    return panel;
}

double halfWidthOf(const HunkScene& scene) {
    return std::max(scene.layout.bounds.width, kNarrowestHalf);
}

double widthOf(const Panel& panel) {
    double text = SvgCanvas::widthOf(lineOf(TextRole::Title, panel.title));
    for (const std::string& line : panel.lines)
        text = std::max(text, SvgCanvas::widthOf(lineOf(TextRole::Detail, line)));
    const double scenes = panel.scenes ? halfWidthOf((*panel.scenes)[0]) + halfWidthOf((*panel.scenes)[1]) : 0;
    return std::max(text + 2 * kInset + 1, scenes);
}

/// Paints from the top down, in one column.
class DiffPage {
public:
    explicit DiffPage(double width) : width_(std::ceil(width)) {}

    void headline(const std::string& text) {
        write(TextRole::Title, text, {kMargin, y_}, colours_.text);
        y_ += kRow + 4;
    }

    void legend() {
        canvas_.begin("legend");
        double x = kMargin;
        for (const DiffMark mark : {DiffMark::Removed, DiffMark::Added, DiffMark::Changed, DiffMark::Unchanged}) {
            const Look look = lookOf(mark, colours_);
            const bool faded = mark == DiffMark::Unchanged;
            canvas_.badge({x + 7, y_ + kRow / 2}, 7, faded ? colours_.border : look.colour, look.sign);
            x += write(TextRole::Detail, look.name, {x + 19, y_}, colours_.muted) + 32;
        }
        canvas_.end();
        y_ += kRow + 10;
    }

    /// `sides` is needed only for a panel that has scenes.
    void panel(const Panel& panel, const std::vector<DrawnSide>& sides) {
        const double head = static_cast<double>(panel.lines.size() + 1) * kRow + 16;
        double body = 0;
        if (panel.scenes)
            body = std::max((*panel.scenes)[0].layout.bounds.height, (*panel.scenes)[1].layout.bounds.height);
        const Rect area{kMargin, y_, width_, head + (panel.scenes ? std::max(body, 2 * kRow) : 0)};
        canvas_.begin("panel");
        canvas_.rect(area, 8, SvgCanvas::fill(colours_.panel) + SvgCanvas::stroke(colours_.border));
        Point at{area.x + kInset, area.y + 8};
        write(TextRole::Title, panel.title, at, colours_.text);
        for (const std::string& line : panel.lines) {
            at.y += kRow;
            write(TextRole::Detail, line, at, panel.scenes ? colours_.muted : colours_.text);
        }
        if (panel.scenes) halves(*panel.scenes, sides, {area.x, area.y + head, area.width, area.height - head});
        canvas_.end();
        y_ = std::ceil(area.bottom()) + kInset;
    }

    std::string document() const { return canvas_.document({0, 0, width_ + 2 * kMargin, y_ + 4}); }

private:
    /// Returns the width. Text that had to be shortened is its own tooltip.
    double write(TextRole role, const std::string& text, Point at, Colour ink) {
        const TextLine line = lineOf(role, text);
        const bool shortened = line.text != printable(text);
        if (shortened) canvas_.begin("shortened", tooltipLines({text}));
        canvas_.text(line, {at.x, at.y, width_, kRow}, ink);
        if (shortened) canvas_.end();
        return SvgCanvas::widthOf(line);
    }

    void halves(const std::array<HunkScene, 2>& scenes, const std::vector<DrawnSide>& sides, const Rect& area) {
        const double left =
            std::floor(std::min(std::max(area.width / 2, halfWidthOf(scenes[0])), area.width - halfWidthOf(scenes[1])));
        canvas_.rect({area.x, area.y, area.width, 1}, 0, SvgCanvas::fill(colours_.border));
        canvas_.rect({area.x + left, area.y, 1, area.height}, 0, SvgCanvas::fill(colours_.border));
        half(scenes[0], sides[0], {area.x, area.y, left, area.height});
        half(scenes[1], sides[1], {area.x + left, area.y, area.width - left, area.height});
    }

    void half(const HunkScene& scene, const DrawnSide& side, const Rect& area) {
        const Layout& layout = scene.layout;
        canvas_.begin(side.isA ? "a" : "b");
        write(TextRole::Title, side.isA ? "A" : "B", {area.x + kInset, area.y + 4}, colours_.muted);
        if (layout.boxes.empty()) canvas_.text({TextRole::Detail, "nothing here"}, area, colours_.muted, true);
        canvas_.beginAt({area.centre().x - layout.bounds.width / 2, area.y});
        for (const Edge& edge : layout.edges) {
            canvas_.begin("edge", tooltipOf(side.graph, side.types, edge.value));
            canvas_.edge(edge, layout.direction);
            canvas_.end();
        }
        for (std::size_t i = 0; i < layout.boxes.size(); ++i) box(layout.boxes[i], scene.notes[i], side);
        canvas_.end();
        canvas_.end();
    }

    void box(const Box& box, const std::vector<TextLine>& notes, const DrawnSide& side) {
        if (box.kind == BoxKind::ClosedGroup) return canvas_.card(box, colours_.muted);
        const DiffMark mark = box.node ? side.marks[box.node.index()] : DiffMark::Unchanged;
        const Look look = lookOf(mark, colours_);
        canvas_.begin(box.node ? look.name : "terminal",
                      box.node ? tooltipOf(side.graph, box.node) : tooltipOf(side.graph, side.types, box.value));
        if (mark == DiffMark::Unchanged) {
            canvas_.beginFaded(0.75);
            box.node ? canvas_.card(box, look.colour) : canvas_.terminal(box);
            canvas_.end();
        } else {
            canvas_.card(box, look.colour);
            canvas_.cornerBadge(box, look.colour, look.sign);
            highlight(notes, box.rect, look.colour);
        }
        canvas_.end();
    }

    void highlight(const std::vector<TextLine>& notes, const Rect& box, Colour colour) {
        if (notes.empty()) return;
        const Rect all = notes.front().rect.united(notes.back().rect);
        canvas_.rect({box.x + 4, box.y + all.y - 2, box.width - 8, all.height + 4}, 3,
                     SvgCanvas::fill(blend(colours_.card, colour, 0.24)));
        for (const TextLine& note : notes) {
            const Rect& at = note.rect;
            canvas_.text(note, {box.x + at.x, box.y + at.y, box.width - at.x - 6, at.height}, colours_.text);
        }
    }

    Palette colours_{false};
    SvgCanvas canvas_{colours_};
    double width_;  // Of every panel.
    double y_ = kInset;
};

}  // namespace

std::string diffSvg(const Graph& a, const Graph& b, const GraphDiff& diff) {
    std::vector<Panel> panels;
    if (!diff.unchecked.empty()) {
        panels.push_back(listPanel(
            "Not compared: the graphs may differ here", diff.unchecked, 0,
            [](const Diagnostic& why) { return why.place.empty() ? why.cause : why.place + ": " + why.cause; }));
    }
    if (!diff.interface.empty()) panels.push_back(listPanel("Interface", diff.interface, 0, describeInterfaceChange));
    std::vector<DrawnSide> sides;
    if (!diff.rewrites.empty()) {
        sides.reserve(2);
        sides.emplace_back(a, diff, true);
        sides.emplace_back(b, diff, false);
    }
    const std::size_t drawn = std::min(diff.rewrites.size(), kMostPanels);
    for (std::size_t i = 0; i < drawn; ++i) panels.push_back(panelOf(sides[0], sides[1], diff, diff.rewrites[i]));
    if (drawn < diff.rewrites.size()) {
        panels.push_back(listPanel("Not drawn: " + countOf(diff.rewrites.size() - drawn, "more edit"), diff.rewrites,
                                   drawn, titleOf));
    }

    const std::string headline = diffHeadline(diff);
    double width = SvgCanvas::widthOf(lineOf(TextRole::Title, headline));
    for (const Panel& panel : panels) width = std::max(width, widthOf(panel));
    DiffPage page(width);
    page.headline(headline);
    if (drawn > 0) page.legend();
    for (const Panel& panel : panels) page.panel(panel, sides);
    return page.document();
}

}  // namespace opscope
