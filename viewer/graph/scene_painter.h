#pragma once

#include "graph/colouring.h"
#include "graph/scene.h"

namespace opscope::viewer {

struct PaintOptions {
    Rect area;        ///< Only what touches this is drawn.
    double zoom = 1;  ///< Pixels per layout unit, which decides the level of detail.
    Colouring colouring = Colouring::Category;
    Selection selection;
    BoxId selected;  ///< The selection's box.
    BoxId hovered;
};

/// Draws a scene with a painter that is set to layout units. It needs no widget, so it can draw on any device.
void paintScene(QPainter& painter, const Scene& scene, const PaintOptions& options);

}  // namespace opscope::viewer
