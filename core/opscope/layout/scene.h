#pragma once

#include <opscope/layout/box_text.h>
#include <opscope/layout/layout.h>

namespace opscope {

/// What there is to draw: every box, with its text and at the origin, and every edge, with no path yet.
Layout collectScene(const Graph& graph, const Hierarchy& hierarchy, const OpenGroups& open, const BoxWriter& writer,
                    Progress* progress);

/// Replaces the edges that would clutter the drawing by a stub at each end: those of a value that is read all along
/// the graph, and long ones where too many already run side by side. Boxes must be in reading order.
void replaceFarEdges(const Graph& graph, Layout& scene);

}  // namespace opscope
