#pragma once

#include <cstdint>
#include <vector>

#include <opscope/layout/layout.h>

namespace opscope {

/// The contents of one frame, as a problem of sizes and links alone. Whatever the direction of the drawing, here
/// the flow runs down: x and width go across it, and y and height along it.
struct Piece {
    enum class Role : std::uint8_t {
        Box,    ///< Links arrive wherever suits them.
        Frame,  ///< Links arrive at their own offsets.
        Entry,  ///< A point on the piece's top border.
        Exit    ///< A point on its bottom border.
    };
    struct Vertex {
        Role role = Role::Box;
        double width = 0;
        double height = 0;
        bool operator==(const Vertex&) const = default;
    };
    /// Where a value leaves the bottom of a vertex. Its links share one trunk, with the label to the right of it.
    struct Outlet {
        std::uint32_t vertex = 0;
        double offset = 0;  ///< From the vertex's centre.
        double labelWidth = 0;
        double labelHeight = 0;
        bool operator==(const Outlet&) const = default;
    };
    struct Link {
        std::uint32_t outlet = 0;
        std::uint32_t to = 0;
        double offset = 0;
        bool spine = false;  ///< On the drawing's main path, which is kept straight before all else.
        bool operator==(const Link&) const = default;
    };

    std::vector<Vertex> vertices;
    std::vector<Outlet> outlets;
    std::vector<Link> links;  ///< Sorted by outlet. They may form cycles.

    double padding = 0;
    double titleWidth = 0;  ///< The frame's title lies in the top left corner. Zero if there is none.
    double titleHeight = 0;
    bool titleOnTop = true;  ///< Else its band runs down the left side.

    bool operator==(const Piece&) const = default;
};

/// Between a label and its edge, and between it and the box above.
inline constexpr double kLabelGap = 4;

/// A point that a route passes vertically.
struct Waypoint {
    Point at;
    double turn = 0;  ///< If not zero, it is reached by a U-turn whose controls lie this far below it.
};

struct PlacedPiece {
    double width = 0;
    double height = 0;
    std::vector<Point> tops;                 ///< By vertex: the middle of its top side.
    std::vector<Waypoint> waypoints;         ///< Of each link in turn.
    std::vector<std::uint32_t> routeStarts;  ///< By link, and one more: positions in `waypoints`.
    bool byGraphviz = false;
};

/// Places a piece. `dotBudget` is how many more slots (see Layers) dot may be given; what it takes is deducted.
PlacedPiece placePiece(const Piece& piece, std::size_t& dotBudget);

}  // namespace opscope
