#pragma once

#include <functional>

#include "graph/colouring.h"
#include "graph/highlight.h"
#include "graph/scene.h"

namespace opscope::viewer {

/// Below this zoom no title fits its box, and boxes are plain patches.
inline constexpr double kTitlesZoom = 0.22;

struct PaintOptions {
    Rect area;        ///< Only what touches this is drawn.
    double zoom = 1;  ///< Pixels per layout unit, which decides the level of detail.
    Colouring colouring = Colouring::Category;
    Selection selection;
    BoxId selected;  ///< The selection's box.
    BoxId hovered;
    Heat heat;
    const Highlight* highlight = nullptr;
    BoxId pathEnd;                              ///< The other end of highlighted paths.
    std::function<Swatch(const Box&)> marking;  ///< If set, it overrules the colouring.
};

/// Draws a scene with a painter that is set to layout units. It needs no widget, so it can draw on any device.
void paintScene(QPainter& painter, const Scene& scene, const PaintOptions& options);

/// The colours in which the scene's Overview matches what paintScene() draws.
OverviewInks overviewInks(const Scene& scene, const PaintOptions& options);

/// Draws over an Overview what it lacks: the rings of the selection.
void paintRings(QPainter& painter, const Scene& scene, const PaintOptions& options);

}  // namespace opscope::viewer
