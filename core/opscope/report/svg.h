#pragma once

#include <string>
#include <vector>

#include <opscope/report/drawing.h>

namespace opscope {

/// The sheet as a self-contained SVG document that looks like the viewer's canvas, with tooltips.
std::string toSvg(const Drawing& drawing, const Sheet& sheet, const Palette& palette);

/// Paints the parts of a layout, back to front. All text must be printable; it is escaped here.
///
/// Styles are attributes, not CSS, which many editors and converters read only in part.
class SvgCanvas {
public:
    explicit SvgCanvas(const Palette& palette) : colours_(palette) {}

    /// The whole document, of the size of `bounds`.
    std::string document(const Rect& bounds) const;

    /// These three open a group, which end() closes.
    void begin(const char* kind, const std::vector<std::string>& tooltip = {});
    void beginAt(Point origin);
    void beginFaded(double opacity);
    void end() { out_ += "</g>\n"; }

    static std::string fill(Colour colour);
    static std::string stroke(Colour colour, double width = 1);
    void rect(const Rect& area, double corner, const std::string& style);

    /// A generous guess: the reader's fonts are not known.
    static double widthOf(const TextLine& line);

    /// A line that would outgrow `room` is narrowed to fit.
    void text(const TextLine& line, const Rect& room, Colour ink, bool centred = false);
    void badge(Point centre, double radius, Colour colour, const std::string& sign);

    void edge(const Edge& edge, Direction direction);
    void terminal(const Box& box);
    void card(const Box& box, Colour colour, bool solid = false);
    void cornerBadge(const Box& box, Colour colour, const std::string& sign);

    /// To be drawn over the edges, which may cross it.
    void frameTitle(const Box& box);

private:
    void lines(const Box& box, Colour titleInk);

    Palette colours_;
    std::string out_;
};

}  // namespace opscope
