#pragma once

#include <cstdint>
#include <vector>

#include <opscope/layout/layout.h>

namespace opscope {

/// Finds rectangles by place: a packed tree of bounding boxes, built once.
class RectTree {
public:
    explicit RectTree(const std::vector<Rect>& rects);

    /// The positions of the rectangles that touch `area`, in rising order.
    std::vector<std::uint32_t> touching(const Rect& area) const;

private:
    std::vector<std::uint32_t> order_;       // The position that each leaf stands for.
    std::vector<std::vector<Rect>> levels_;  // Leaves first.
};

/// What of a layout is in a rectangle or at a point. The layout must outlive it, and stay where it is.
/// Build it off the GUI thread, with the layout.
class SpatialIndex {
public:
    explicit SpatialIndex(const Layout& layout);

    /// In the layout's order, so a frame comes before everything in it.
    std::vector<BoxId> boxesIn(const Rect& area) const;

    /// The edges whose bounds touch `area`.
    std::vector<EdgeId> edgesIn(const Rect& area) const;

    /// The innermost box at `point`, which is a frame only where it holds no other. None if there is none.
    BoxId boxAt(Point point) const;

    /// The edge whose label is at `point`, or else the nearest within `tolerance` of it, or else none.
    EdgeId edgeAt(Point point, double tolerance) const;

private:
    const Layout* layout_;
    RectTree boxes_;
    RectTree edges_;
};

}  // namespace opscope
