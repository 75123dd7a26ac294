#include <algorithm>
#include <iterator>

#include <fmt/format.h>  // With core.h alone, format_to needs a symbol that GCC and Clang name differently.

#include <opscope/layout/box_text.h>
#include <opscope/report/svg.h>

namespace opscope {
namespace {

constexpr double kCorner = 6;
constexpr double kArrowLength = 7;

/// `text` must be printable: XML has no way to write most control characters.
std::string escaped(std::string_view text) {
    std::string result;
    for (const char c : text) {
        if (c == '&' || c == '<' || c == '>') {
            result += c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;";
        } else {
            result += c;
        }
    }
    return result;
}

/// A generous guess, in ems, for Helvetica. The reader's fonts are not known.
double emsOf(std::string_view text) {
    double ems = 0.58 * static_cast<double>(cellsOf(text));
    for (const char c : text) {
        if (std::string_view("MWmw@%").find(c) != std::string_view::npos) {
            ems += 0.34;
        } else if (std::string_view("fijlrt.,:/[]() ").find(c) != std::string_view::npos) {
            ems -= 0.22;
        } else if (c >= 'A' && c <= 'Z') {
            ems += 0.14;
        }
    }
    return ems;
}

double fontSizeOf(const TextLine& line) {
    return line.role == TextRole::Title ? metrics::kTitleFontSize - 1 : metrics::kFontSize;
}

template <class... Arguments>
void put(std::string& out, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(out), format, std::forward<Arguments>(arguments)...);
}

void paintBox(SvgCanvas& canvas, const Drawing& drawing, const Box& box, const Palette& palette) {
    if (box.kind == BoxKind::Frame) return canvas.frameTitle(box);
    if (box.kind == BoxKind::Node || box.kind == BoxKind::ClosedGroup) {
        const Colour colour = drawing.colourOf(box, palette);
        canvas.begin(box.kind == BoxKind::Node ? "node" : "group", drawing.describe(box));
        canvas.card(box, colour, drawing.verdictOf(box) == Verdict::Fault);
        if (drawing.compared) canvas.cornerBadge(box, colour, signOf(drawing.verdictOf(box)));
    } else {
        const char* side = box.kind == BoxKind::Input ? "input" : "output";
        canvas.begin(box.kind == BoxKind::Stub ? "stub" : side, drawing.describe(box));
        canvas.terminal(box);
    }
    canvas.end();
}

}  // namespace

std::string SvgCanvas::document(const Rect& bounds) const {
    SvgCanvas page(colours_);
    put(page.out_,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
        R"(font-family="Helvetica, Arial, 'Liberation Sans', sans-serif" font-size="{2}" xml:space="preserve">)"
        "\n",
        bounds.width, bounds.height, metrics::kFontSize);
    page.rect(bounds, 0, fill(colours_.canvas));
    return page.out_ + "\n" + out_ + "\n</svg>\n";
}

void SvgCanvas::begin(const char* kind, const std::vector<std::string>& tooltip) {
    put(out_, "<g class=\"{}\">", kind);
    for (std::size_t i = 0; i < tooltip.size(); ++i) put(out_, "{}{}", i == 0 ? "<title>" : "\n", escaped(tooltip[i]));
    if (!tooltip.empty()) out_ += "</title>";
}

void SvgCanvas::beginAt(Point origin) {
    put(out_, "<g transform=\"translate({:.0f} {:.0f})\">\n", origin.x, origin.y);
}

void SvgCanvas::beginFaded(double opacity) {
    put(out_, "<g opacity=\"{}\">", opacity);
}

std::string SvgCanvas::fill(Colour colour) {
    return "fill=\"" + hexOf(colour) + "\"";
}

std::string SvgCanvas::stroke(Colour colour, double width) {
    return fmt::format(R"( stroke="{}" stroke-width="{}")", hexOf(colour), width);
}

double SvgCanvas::widthOf(const TextLine& line) {
    return emsOf(line.text) * fontSizeOf(line);
}

void SvgCanvas::rect(const Rect& area, double corner, const std::string& style) {
    put(out_, R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="{}" {}/>)", area.x, area.y, area.width,
        area.height, corner, style);
}

void SvgCanvas::text(const TextLine& line, const Rect& room, Colour ink, bool centred) {
    const double size = fontSizeOf(line);
    put(out_, R"(<text x="{:.1f}" y="{:.1f}" {})", centred ? room.centre().x : room.x, room.centre().y + 0.35 * size,
        fill(ink));
    if (line.role == TextRole::Title) put(out_, R"( font-size="{}" font-weight="bold")", size);
    if (centred) put(out_, R"( text-anchor="middle")");
    if (widthOf(line) > room.width) {
        put(out_, R"( textLength="{:.1f}" lengthAdjust="spacingAndGlyphs")", room.width);
    }
    put(out_, ">{}</text>", escaped(line.text));
}

void SvgCanvas::lines(const Box& box, Colour titleInk) {
    const bool alone = box.lines.size() == 1 && box.kind != BoxKind::Frame;
    for (const TextLine& line : box.lines) {
        Rect room = line.rect;
        if (alone) room.x = box.rect.x + 4;
        if (box.kind != BoxKind::Frame) room.width = box.rect.right() - 4 - room.x;
        const Colour bodyInk = line.role == TextRole::Weight ? colours_.text : colours_.muted;
        text(line, room, line.role == TextRole::Title ? titleInk : bodyInk, alone);
    }
}

void SvgCanvas::badge(Point centre, double radius, Colour colour, const std::string& sign) {
    put(out_, R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" {}/>)", centre.x, centre.y, radius, fill(colour));
    if (sign.empty()) return;
    put(out_, R"(<text x="{:.1f}" y="{:.1f}" {} font-weight="bold" text-anchor="middle">{}</text>)", centre.x,
        centre.y + 4, fill(colours_.panel), sign);
}

void SvgCanvas::frameTitle(const Box& box) {
    put(out_, R"(<g pointer-events="none">)");
    for (const TextLine& line : box.lines) {
        const double width = std::min(line.rect.width, widthOf(line));
        rect({line.rect.x - 2, line.rect.centre().y - 7, width + 4, 14}, 0, fill(colours_.ground(box.depth + 1)));
    }
    lines(box, blend(colours_.muted, colours_.text, 0.5));
    end();
}

void SvgCanvas::edge(const Edge& edge, Direction direction) {
    const std::vector<Point>& path = edge.path;
    if (path.size() < 4) return;
    const bool down = direction == Direction::Down;
    put(out_, "<path d=\"M{:.1f} {:.1f}C", path[0].x, path[0].y);
    for (std::size_t i = 1; i < path.size(); ++i) {
        // The line stops inside the arrowhead, whose point it would blunt.
        const double back = i + 2 >= path.size() ? kArrowLength - 1 : 0;
        put(out_, " {:.1f} {:.1f}", path[i].x - (down ? 0 : back), path[i].y - (down ? back : 0));
    }
    put(out_, R"(" fill="none"{}/><path d="M{:.1f} {:.1f}{}z" {}/>)", stroke(colours_.edge, 1.3), path.back().x,
        path.back().y, fmt::format(fmt::runtime(down ? "l3.6 -{}h-7.2" : "l-{} 3.6v-7.2"), kArrowLength),
        fill(colours_.edge));
    if (!edge.label.empty()) text({TextRole::Detail, edge.label}, edge.labelRect, colours_.muted);
}

void SvgCanvas::terminal(const Box& box) {
    const bool stub = box.kind == BoxKind::Stub;
    rect(box.rect, std::min(box.rect.height / 2, 13.0),
         fill(stub ? colours_.ground(box.depth) : colours_.card) + stroke(colours_.edge) +
             (stub ? R"( stroke-dasharray="3 2")" : ""));
    lines(box, colours_.text);
}

void SvgCanvas::card(const Box& box, Colour colour, bool solid) {
    const Rect& area = box.rect;
    const std::string outline = solid ? stroke(colour, 1.6) : stroke(blend(colours_.card, colour, 0.62));
    const std::string band = fill(solid ? colour : blend(colours_.card, colour, colours_.dark ? 0.26 : 0.17));
    if (box.kind == BoxKind::ClosedGroup) {
        rect({area.x + 4, area.y + 4, area.width, area.height}, kCorner, fill(colours_.card) + outline);
    }
    if (box.lines.size() > 1) {
        rect(area, kCorner, fill(colours_.card));
        rect({area.x, area.y, area.width, metrics::kTitleHeight}, kCorner, band);
        rect({area.x, area.y + kCorner, area.width, metrics::kTitleHeight - kCorner}, 0, band);
    }
    rect(area, kCorner, (box.lines.size() > 1 ? "fill=\"none\"" : band) + outline);
    lines(box, solid ? colours_.panel : blend(colour, colours_.text, colours_.dark ? 0.55 : 0.45));
}

void SvgCanvas::cornerBadge(const Box& box, Colour colour, const std::string& sign) {
    const Point corner{box.rect.right() - 1, box.rect.y + 1};
    badge(corner, 9, colours_.ground(box.depth), {});
    badge(corner, 7.5, colour, sign);
}

std::string toSvg(const Drawing& drawing, const Sheet& sheet, const Palette& palette) {
    const Layout& layout = sheet.layout;
    SvgCanvas canvas(palette);
    canvas.begin("legend");
    for (const TextLine& line : sheet.lines) {
        canvas.text(line, line.rect, line.role == TextRole::Title ? palette.text : palette.muted);
    }
    canvas.end();
    canvas.beginAt(sheet.offset);
    const std::string border = SvgCanvas::stroke(blend(palette.border, palette.edge, 0.2));
    for (const Box& box : layout.boxes) {
        if (box.kind != BoxKind::Frame) continue;
        canvas.begin("frame", drawing.describe(box));
        canvas.rect(box.rect, 10, SvgCanvas::fill(palette.ground(box.depth + 1)) + border);
        canvas.end();
    }
    for (const Edge& edge : layout.edges) {
        canvas.begin("edge", drawing.describe(edge.value));
        canvas.edge(edge, layout.direction);
        canvas.end();
    }
    for (const Box& box : layout.boxes) paintBox(canvas, drawing, box, palette);
    if (const BoxId centre = drawing.centre ? layout.boxOf(drawing.centre) : BoxId()) {
        canvas.rect(layout[centre].rect.grown(2.5), kCorner + 2,
                    "fill=\"none\"" + SvgCanvas::stroke(palette.accent, 2));
    }
    canvas.end();
    for (const Sheet::Key& key : sheet.keys) canvas.badge(key.centre, key.sign.empty() ? 5 : 7, key.colour, key.sign);
    return canvas.document(sheet.bounds);
}

}  // namespace opscope
