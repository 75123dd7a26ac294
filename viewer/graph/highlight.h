#pragma once

#include <cstdint>
#include <vector>

#include "graph/scene.h"

namespace opscope::viewer {

/// How far from the selection the highlight goes.
enum class Reach : std::uint8_t { Neighbours, Upstream, Downstream };

/// What stands out from a scene.
struct Highlight {
    std::vector<bool> boxes;  ///< By box index. Empty if nothing is dimmed.
    std::vector<bool> edges;  ///< By edge index, likewise.
    std::vector<BoxId> neighbours;
    std::size_t nodeCount = 0;  ///< How many nodes of the graph are lit.

    bool dims() const { return !boxes.empty(); }
    bool dimmed(BoxId box) const { return dims() && !boxes[box.index()]; }
    bool dimmed(EdgeId edge) const { return dims() && !edges[edge.index()]; }
};

/// With `other` it is the paths between the two, whatever the reach.
Highlight highlightOf(const Scene& scene, const Selection& selection, Reach reach, const Selection& other);

/// The box that a step from `box` leads to, or none. `step` is one unit along x or y. Along the flow it follows an
/// edge; across it, it goes to a box with the same producer or consumer, or else to the nearest beside it.
BoxId stepFrom(const Scene& scene, BoxId box, Point step);

}  // namespace opscope::viewer
