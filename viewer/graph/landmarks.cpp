#include "graph/landmarks.h"

#include <cmath>

#include <QPainter>

#include "shell/document.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr double kLabelWidth = 220;  // Pixels, like the next two.
constexpr double kLabelHeight = 16;
constexpr double kLeader = 14;
constexpr double kSearched = 120;  // Layout units: more than the gap between two ranks.

QString nameOf(const Scene& scene, const Box& box) {
    const Hierarchy& hierarchy = scene.document->hierarchy;
    std::string name = box.group ? hierarchy[box.group].name : scene.document->graph()[box.node].name;
    if (name.empty()) name = scene.document->graph()[box.node].op;
    const GroupId around = box.group ? hierarchy[box.group].parent : hierarchy.groupOf(box.node);
    if (around && hierarchy[around].kind == GroupKind::Scope && name.find('/') == std::string::npos) {
        name = hierarchy[around].name + " › " + name;
    }
    return display(name);
}

}  // namespace

void paintLandmarks(QPainter& painter, const Scene& scene, const Rect& view, double zoom) {
    const bool down = scene.layout.direction == Direction::Down;
    // They are sought at multiples of a power of two, so that the same ones stay while the view pans and zooms.
    const double spacing = std::exp2(std::ceil(std::log2((down ? 3 * kLabelHeight : kLabelWidth / 1.5) / zoom)));
    const auto first = static_cast<std::int64_t>((down ? view.y : view.x) / spacing);
    const auto last = static_cast<std::int64_t>((down ? view.bottom() : view.right()) / spacing);
    painter.setFont(textFont(11));
    for (std::int64_t i = std::max<std::int64_t>(first, 0); i <= last; ++i) {
        const double at = static_cast<double>(i) * spacing;
        const Rect strip = down ? Rect{view.x, at, view.width, kSearched} : Rect{at, view.y, kSearched, view.height};
        const auto farSide = [down](const Box& box) { return down ? box.rect.right() : box.rect.bottom(); };
        const Box* outermost = nullptr;
        for (const BoxId id : scene.index.boxesIn(strip)) {
            const Box& box = scene.layout[id];
            if (box.kind != BoxKind::Node && box.kind != BoxKind::ClosedGroup) continue;
            if (outermost == nullptr || farSide(box) > farSide(*outermost)) outermost = &box;
        }
        if (outermost == nullptr) continue;
        const Point centre = outermost->rect.centre();
        const QPointF side = down ? QPointF(farSide(*outermost), centre.y) : QPointF(centre.x, farSide(*outermost));
        const QPointF out = down ? QPointF(1, 0) : QPointF(0, 1);
        const QPointF start = (side - QPointF(view.x, view.y)) * zoom + 3 * out;
        const int room = static_cast<int>(down ? kLabelWidth : std::min(kLabelWidth, spacing * zoom * 0.7));
        const QString text = painter.fontMetrics().elidedText(nameOf(scene, *outermost), Qt::ElideLeft, room);
        const QRectF label(start + kLeader * out + (down ? QPointF(2, -kLabelHeight / 2) : QPointF(-4, 0)),
                           QSizeF(painter.fontMetrics().horizontalAdvance(text) + 4, kLabelHeight));
        painter.setPen(theme().edge);
        painter.drawLine(start, start + kLeader * out);
        painter.fillRect(label, theme().canvas);
        painter.setPen(theme().muted);
        painter.drawText(label, Qt::AlignCenter, text);
    }
}

}  // namespace opscope::viewer
