#pragma once

#include <cstdint>
#include <vector>

#include <opscope/layout/piece.h>

namespace opscope {

/// A piece in rows, after Sugiyama, Tagawa and Toda: links are cut into segments that join neighbouring rows, with a
/// thin slot in each row that they pass. The first row is for entries and the last for exits; either may be empty.
struct Layers {
    static constexpr std::uint32_t kNone = 0xFFFFFFFF;

    struct Slot {
        std::uint32_t row = 0;
        double left = 0;  ///< How far it reaches from its centre, labels included.
        double right = 0;
        double height = 0;
        double x = 0;
        bool spine = false;
    };
    struct Segment {
        std::uint32_t upper = 0;
        std::uint32_t lower = 0;
        double upperOffset = 0;
        double lowerOffset = 0;
        int priority = 0;                ///< How much it matters that it is vertical.
        std::uint32_t previous = kNone;  ///< The segment above it on the same route.
    };
    /// A link that runs down is the chain of segments that ends in `arrival`. One that runs up has `climb` too:
    /// the lowest of the chain that it climbs, between a turn under its source and one over its target.
    struct Route {
        std::uint32_t arrival = kNone;
        std::uint32_t climb = kNone;
    };

    std::vector<Slot> slots;  ///< The piece's vertices come first.
    std::vector<Segment> segments;
    std::vector<Route> routes;                     ///< By link.
    std::vector<std::vector<std::uint32_t>> rows;  ///< Slots, left to right.
    std::vector<std::vector<std::uint32_t>> gaps;  ///< By row: the segments down to the next.
};

Layers makeLayers(const Piece& piece);

/// Has Graphviz's dot order each row. Returns false, and changes nothing, if it cannot.
bool orderWithDot(Layers& layers);

/// Mirrors the rows if that brings more of the entries and exits to the right of the spine. Pieces are ordered
/// without knowing of each other; a common side saves their edges from crossing the spine at every border.
void favourRightSide(Layers& layers);

/// Reorders rows by a fixed number of barycentre sweeps, and keeps the order with the fewest crossings.
/// Unlike dot's ordering, it knows where on a frame each link arrives.
void reduceCrossings(Layers& layers);

/// Sets each slot's x, keeping the order of the rows, so that the most important segments are vertical.
void straighten(Layers& layers);

}  // namespace opscope
