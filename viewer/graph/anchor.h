#pragma once

#include <optional>

#include "graph/scene.h"

namespace opscope::viewer {

/// How far the thing that holds the view moves between two scenes of one document, in layout units. It is the box at
/// `cursor`, or else `selected` if that is in `view`, or else the box nearest the middle of `view`.
QPointF anchorShift(const Scene& before, const Scene& after, const Rect& view, std::optional<Point> cursor,
                    BoxId selected);

}  // namespace opscope::viewer
