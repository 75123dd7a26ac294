#pragma once

#include "graph/scene.h"

class QPainter;

namespace opscope::viewer {

/// Names a box here and there beside a graph that is too small for its own text, as a map names towns.
/// The painter is in pixels, with the corner of `view` at its origin.
void paintLandmarks(QPainter& painter, const Scene& scene, const Rect& view, double zoom);

}  // namespace opscope::viewer
