#pragma once

#include <cstdint>
#include <vector>

#include <QRgb>

#include <opscope/layout/layout.h>

class QImage;

namespace opscope::viewer {

/// The colours of an overview.
struct OverviewInks {
    std::vector<QRgb> boxes;     ///< By box index.
    std::vector<BoxId> strong;   ///< Drawn last and enlarged, so that they show at any zoom.
    std::vector<bool> litEdges;  ///< By edge index, or empty.
    QRgb ground = 0;
    QRgb edge = 0;
    QRgb litEdge = 0;
};

/// A layout reduced to patches and straight lines, for when it is too small to read. They are written straight into
/// an image, which takes nanoseconds each where a QPainter takes microseconds, and is sharp at every scale.
/// Build it off the GUI thread, with the layout.
class Overview {
public:
    explicit Overview(const Layout& layout);

    /// Fills a 32-bit image. `corner` is the layout's point at its top left, and `scale` is in pixels per unit.
    void draw(QImage& image, Point corner, double scale, const OverviewInks& inks) const;

    /// Two corners of a box, or two ends of a line, and the index of the box or edge.
    struct Mark {
        float x0, y0, x1, y1;
        std::uint32_t owner;
    };

private:
    /// Marks in runs of equal length. A layout lists neighbours together, so most runs can be skipped unread.
    struct Layer {
        std::vector<Mark> marks;
        std::vector<Rect> runs;

        void add(Point from, Point to, std::size_t owner);
        template <class Visit>
        void forEachNear(const Rect& area, const Visit& visit) const;
    };

    const Layout* layout_;
    Layer frames_;
    Layer lines_;
    Layer patches_;
};

}  // namespace opscope::viewer
