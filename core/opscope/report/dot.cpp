// A model's text goes only into quoted labels and tooltips of plain shapes: never into an identifier, a record or an
// HTML label, each of which has a syntax of its own.
#include <fmt/core.h>

#include <opscope/layout/box_text.h>
#include <opscope/layout/scene.h>
#include <opscope/report/dot.h>

namespace opscope {
namespace {

/// Printable lines as a quoted string. Graphviz expands HTML entities in it, and escapes such as \N and \l.
std::string quoted(const std::vector<std::string>& lines, std::string_view backslash) {
    std::string result = "\"";
    for (const std::string& line : lines) {
        if (&line != &lines.front()) result += "\\n";
        for (const char c : line) {
            if (c == '\\') {
                result += backslash;
            } else if (c == '"' || c == '&') {
                result += c == '"' ? "\\\"" : "&amp;";
            } else {
                result += c;
            }
        }
    }
    return result + '"';
}

std::string label(const std::vector<std::string>& lines) {
    return "label=" + quoted(lines, R"(\\)");
}

/// Graphviz expands a tooltip's escapes twice: line breaks first, then names.
std::string tooltip(const std::vector<std::string>& lines) {
    return "tooltip=" + quoted(lines, R"(\\\\)");
}

std::string attributesOf(const Drawing& drawing, const Box& box, const Palette& palette) {
    std::vector<std::string> lines;
    for (const TextLine& line : box.lines) lines.push_back(line.text);
    Colour outline = palette.edge;
    Colour inside = palette.card;
    const char* more = "";
    if (box.kind == BoxKind::Frame && !drawing.isJudgedFrame(box)) {
        inside = palette.ground(box.depth + 1);
    } else if (box.node || box.group) {
        const std::optional<Verdict> verdict = drawing.verdictOf(box);
        outline = drawing.colourOf(box, palette);
        inside = blend(palette.card, outline, verdict == Verdict::Fault ? 0.5 : 0.2);
        if (drawing.compared) lines.emplace_back(verdict ? toString(*verdict) : "not judged");
        if (box.node && box.node == drawing.centre) more = ", penwidth=3";
        if (box.kind == BoxKind::ClosedGroup) more = ", peripheries=2";
    } else {
        more = ", shape=ellipse";
    }
    return fmt::format(R"([{}, {}, color="{}", fillcolor="{}"{}])", label(lines), tooltip(drawing.describe(box)),
                       hexOf(outline), hexOf(inside), more);
}

}  // namespace

std::string toDot(const Drawing& drawing, const Palette& palette, Progress* progress) {
    const LayoutOptions options{.names = true};
    const BoxWriter writer(*drawing.graph, drawing.types, drawing.hierarchy, options);
    const Layout scene = collectScene(*drawing.graph, drawing.hierarchy, drawing.open, writer, progress);

    std::vector<std::string> caption;
    for (const std::string& line : drawing.caption) caption.push_back(elided(line, 200));
    std::string out = fmt::format(
        "digraph model {{\n"
        "  graph [{0}, labelloc=t, labeljust=l, style=\"rounded,filled\", bgcolor=\"{1}\", {2}, fontcolor=\"{3}\"];\n"
        "  node [shape=box, style=\"rounded,filled\", {2}, fontcolor=\"{3}\"];\n"
        "  edge [color=\"{4}\", arrowsize=0.7, {2}, fontcolor=\"{5}\"];\n",
        label(caption), hexOf(palette.canvas), "fontname=Helvetica, fontsize=11", hexOf(palette.text),
        hexOf(palette.edge), hexOf(palette.muted));

    // Boxes come depth first, so a cluster ends where the depth falls.
    std::size_t depth = 0;
    const auto line = [&](const std::string& text) { out += std::string(2 * depth + 2, ' ') + text + '\n'; };
    const auto closeTo = [&](std::size_t wanted) {
        while (depth > wanted) {
            --depth;
            line("}");
        }
    };
    for (std::size_t i = 0; i < scene.boxes.size(); ++i) {
        const Box& box = scene.boxes[i];
        closeTo(box.depth);
        if (box.kind == BoxKind::Frame) {
            line(fmt::format("subgraph cluster_{} {{", i));
            ++depth;
        }
        const std::string subject = box.kind == BoxKind::Frame ? "graph" : fmt::format("b{}", i);
        line(fmt::format("{} {};", subject, attributesOf(drawing, box, palette)));
    }
    closeTo(0);
    for (const Edge& edge : scene.edges) {
        std::string shape = writer.shapeOf(edge.value);
        if (edge.valueCount > 1) shape += fmt::format(" and {} more", edge.valueCount - 1);
        line(fmt::format("b{} -> b{} [{}, {}];", edge.from.index(), edge.to.index(), label({shape}),
                         tooltip(drawing.describe(edge.value))));
    }
    return out + "}\n";
}

}  // namespace opscope
