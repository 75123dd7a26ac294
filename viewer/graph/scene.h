#pragma once

#include <memory>
#include <utility>

#include <QRectF>

#include <opscope/layout/layout.h>
#include <opscope/layout/spatial_index.h>

#include "graph/overview.h"
#include "shell/selection.h"

namespace opscope::viewer {

struct Document;

/// One layout of a document, ready to be drawn. A job makes it, and it never changes.
struct Scene {
    Scene(std::shared_ptr<const Document> shown, OpenGroups openGroups, Layout geometry)
        : document(std::move(shown)),
          open(std::move(openGroups)),
          layout(std::move(geometry)),
          index(layout),
          overview(layout) {
        for (const Box& box : layout.boxes) {
            if (box.kind == BoxKind::Frame) continue;
            categories |= 1U << static_cast<unsigned>(box.node ? box.category : OpCategory::Other);
        }
    }
    Scene(const Scene&) = delete;
    Scene& operator=(const Scene&) = delete;

    std::shared_ptr<const Document> document;
    OpenGroups open;
    Layout layout;
    SpatialIndex index;
    Overview overview;
    std::uint32_t categories = 0;  ///< A bit for each OpCategory whose colour some box has.
};

/// Slow: call it from a job.
std::shared_ptr<const Scene> makeScene(const std::shared_ptr<const Document>& document, OpenGroups open,
                                       const LayoutOptions& options, Progress& progress);

inline QPointF toQt(const Point& point) {
    return {point.x, point.y};
}

inline QRectF toQt(const Rect& rect) {
    return {rect.x, rect.y, rect.width, rect.height};
}

/// What a click on `box` selects.
Selection selectionOf(const Box& box);

/// The node by which a selection is found: itself, or a value's producer, or a weight's first reader.
NodeId nodeNear(const Document& document, const Selection& selection);

/// The box that shows the selection, or the closed group that hides it. None if there is neither.
BoxId boxOf(const Scene& scene, const Selection& selection);

}  // namespace opscope::viewer
