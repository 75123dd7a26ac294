#include <algorithm>
#include <iterator>

#include <fmt/core.h>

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

/// Styles are attributes, not CSS, which many editors and converters read only in part.
class SvgWriter {
public:
    SvgWriter(const Drawing& drawing, const Sheet& sheet, const Palette& palette)
        : drawing_(drawing), sheet_(sheet), layout_(sheet.layout), colours_(palette) {}

    std::string write() {
        put("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
            R"(font-family="Helvetica, Arial, 'Liberation Sans', sans-serif" font-size="{2}" xml:space="preserve">)"
            "\n",
            sheet_.bounds.width, sheet_.bounds.height, metrics::kFontSize);
        rect(sheet_.bounds, 0, fill(colours_.canvas));
        put("\n<g class=\"legend\">");
        for (const TextLine& line : sheet_.lines) {
            text(line, line.rect, line.role == TextRole::Title ? colours_.text : colours_.muted);
        }
        put("</g>\n<g transform=\"translate({:.0f} {:.0f})\">\n", sheet_.offset.x, sheet_.offset.y);
        for (const Box& box : layout_.boxes) {
            if (box.kind == BoxKind::Frame) frame(box);
        }
        for (const Edge& each : layout_.edges) edge(each);
        for (const Box& box : layout_.boxes) {
            if (box.kind == BoxKind::Frame) {
                frameTitle(box);
            } else if (box.kind == BoxKind::Node || box.kind == BoxKind::ClosedGroup) {
                card(box);
            } else {
                terminal(box);
            }
        }
        if (const BoxId centre = drawing_.centre ? layout_.boxOf(drawing_.centre) : BoxId()) {
            rect(layout_[centre].rect.grown(2.5), kCorner + 2, "fill=\"none\"" + stroke(colours_.accent, 2));
        }
        put("</g>\n");
        for (const Sheet::Key& key : sheet_.keys) badge(key.centre, key.sign.empty() ? 5 : 7, key.colour, key.sign);
        put("\n</svg>\n");
        return std::move(out_);
    }

private:
    template <class... Arguments>
    void put(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        fmt::format_to(std::back_inserter(out_), format, std::forward<Arguments>(arguments)...);
    }

    static std::string fill(Colour colour) { return "fill=\"" + hexOf(colour) + "\""; }
    static std::string stroke(Colour colour, double width = 1) {
        return fmt::format(R"( stroke="{}" stroke-width="{}")", hexOf(colour), width);
    }

    void begin(const char* kind, const std::vector<std::string>& tooltip) {
        put("<g class=\"{}\"><title>", kind);
        for (std::size_t i = 0; i < tooltip.size(); ++i) put("{}{}", i == 0 ? "" : "\n", escaped(tooltip[i]));
        put("</title>");
    }

    void rect(const Rect& area, double corner, const std::string& style) {
        put(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="{}" {}/>)", area.x, area.y, area.width,
            area.height, corner, style);
    }

    /// A line that would outgrow `room` is narrowed to fit.
    void text(const TextLine& line, const Rect& room, Colour ink, bool centred = false) {
        const double size = fontSizeOf(line);
        put(R"(<text x="{:.1f}" y="{:.1f}" {})", centred ? room.centre().x : room.x, room.centre().y + 0.35 * size,
            fill(ink));
        if (line.role == TextRole::Title) put(R"( font-size="{}" font-weight="bold")", size);
        if (centred) put(R"( text-anchor="middle")");
        if (emsOf(line.text) * size > room.width) {
            put(R"( textLength="{:.1f}" lengthAdjust="spacingAndGlyphs")", room.width);
        }
        put(">{}</text>", escaped(line.text));
    }

    void lines(const Box& box, Colour titleInk) {
        const bool alone = box.lines.size() == 1 && box.kind != BoxKind::Frame;
        for (const TextLine& line : box.lines) {
            Rect room = line.rect;
            if (alone) room.x = box.rect.x + 4;
            if (box.kind != BoxKind::Frame) room.width = box.rect.right() - 4 - room.x;
            const Colour bodyInk = line.role == TextRole::Weight ? colours_.text : colours_.muted;
            text(line, room, line.role == TextRole::Title ? titleInk : bodyInk, alone);
        }
    }

    void badge(Point centre, double radius, Colour colour, const std::string& sign) {
        put(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" {}/>)", centre.x, centre.y, radius, fill(colour));
        if (sign.empty()) return;
        put(R"(<text x="{:.1f}" y="{:.1f}" {} font-weight="bold" text-anchor="middle">{}</text>)", centre.x,
            centre.y + 4, fill(colours_.panel), sign);
    }

    void frame(const Box& box) {
        begin("frame", drawing_.describe(box));
        rect(box.rect, 10, fill(colours_.ground(box.depth + 1)) + stroke(blend(colours_.border, colours_.edge, 0.2)));
        put("</g>\n");
    }

    /// Drawn over the edges, which may cross the title.
    void frameTitle(const Box& box) {
        put(R"(<g pointer-events="none">)");
        for (const TextLine& line : box.lines) {
            const double width = std::min(line.rect.width, emsOf(line.text) * fontSizeOf(line));
            rect({line.rect.x - 2, line.rect.centre().y - 7, width + 4, 14}, 0, fill(colours_.ground(box.depth + 1)));
        }
        lines(box, blend(colours_.muted, colours_.text, 0.5));
        put("</g>\n");
    }

    void edge(const Edge& edge) {
        const std::vector<Point>& path = edge.path;
        if (path.size() < 4) return;
        const bool down = layout_.direction == Direction::Down;
        begin("edge", drawing_.describe(edge.value));
        put("<path d=\"M{:.1f} {:.1f}C", path[0].x, path[0].y);
        for (std::size_t i = 1; i < path.size(); ++i) {
            // The line stops inside the arrowhead, whose point it would blunt.
            const double back = i + 2 >= path.size() ? kArrowLength - 1 : 0;
            put(" {:.1f} {:.1f}", path[i].x - (down ? 0 : back), path[i].y - (down ? back : 0));
        }
        put(R"(" fill="none"{}/><path d="M{:.1f} {:.1f}{}z" {}/>)", stroke(colours_.edge, 1.3), path.back().x,
            path.back().y, fmt::format(fmt::runtime(down ? "l3.6 -{}h-7.2" : "l-{} 3.6v-7.2"), kArrowLength),
            fill(colours_.edge));
        if (!edge.label.empty()) text({TextRole::Detail, edge.label}, edge.labelRect, colours_.muted);
        put("</g>\n");
    }

    void terminal(const Box& box) {
        const bool stub = box.kind == BoxKind::Stub;
        begin(stub ? "stub" : box.kind == BoxKind::Input ? "input" : "output", drawing_.describe(box));
        rect(box.rect, std::min(box.rect.height / 2, 13.0),
             fill(stub ? colours_.ground(box.depth) : colours_.card) + stroke(colours_.edge) +
                 (stub ? R"( stroke-dasharray="3 2")" : ""));
        lines(box, colours_.text);
        put("</g>\n");
    }

    void card(const Box& box) {
        const Rect& area = box.rect;
        const Colour colour = drawing_.colourOf(box, colours_);
        const bool fault = drawing_.verdictOf(box) == Verdict::Fault;
        const std::string outline = fault ? stroke(colour, 1.6) : stroke(blend(colours_.card, colour, 0.62));
        const std::string band = fill(fault ? colour : blend(colours_.card, colour, colours_.dark ? 0.26 : 0.17));
        begin(box.kind == BoxKind::Node ? "node" : "group", drawing_.describe(box));
        if (box.kind == BoxKind::ClosedGroup) {
            rect({area.x + 4, area.y + 4, area.width, area.height}, kCorner, fill(colours_.card) + outline);
        }
        if (box.lines.size() > 1) {
            rect(area, kCorner, fill(colours_.card));
            rect({area.x, area.y, area.width, metrics::kTitleHeight}, kCorner, band);
            rect({area.x, area.y + kCorner, area.width, metrics::kTitleHeight - kCorner}, 0, band);
        }
        rect(area, kCorner, (box.lines.size() > 1 ? "fill=\"none\"" : band) + outline);
        lines(box, fault ? colours_.panel : blend(colour, colours_.text, colours_.dark ? 0.55 : 0.45));
        if (drawing_.compared) {
            const Point corner{area.right() - 1, area.y + 1};
            badge(corner, 9, colours_.ground(box.depth), {});
            badge(corner, 7.5, colour, signOf(drawing_.verdictOf(box)));
        }
        put("</g>\n");
    }

    const Drawing& drawing_;
    const Sheet& sheet_;
    const Layout& layout_;
    const Palette& colours_;
    std::string out_;
};

}  // namespace

std::string toSvg(const Drawing& drawing, const Sheet& sheet, const Palette& palette) {
    return SvgWriter(drawing, sheet, palette).write();
}

}  // namespace opscope
