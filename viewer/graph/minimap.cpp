#include "graph/minimap.h"

#include <algorithm>

#include <QMouseEvent>
#include <QPainter>

#include "graph/graph_canvas.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr double kAcross = 120;  // Pixels, like the next three.
constexpr double kAlong = 280;
constexpr double kNarrowest = 56;
constexpr int kMargin = 12;
constexpr double kSmallestScale = 0.03;  // Below this, boxes run together.
constexpr double kLargestScale = 0.12;

struct AxisMapping {
    double corner;
    double gain;
};

/// All in layout units: the graph's length, how much of it the map holds, and the view's start and length.
AxisMapping mapAxis(double whole, double held, double start, double seen, double scale) {
    if (whole <= held) return {(whole - held) / 2, 1 / scale};
    seen = std::min(seen, 0.75 * held);
    const double share = std::clamp(start / (whole - seen), 0.0, 1.0);
    return {share * (whole - held), (whole - seen) / (held - seen) / scale};
}

}  // namespace

Minimap::Minimap(GraphCanvas& canvas) : QWidget(&canvas), canvas_(canvas) {
    setObjectName("minimap");
    setAttribute(Qt::WA_OpaquePaintEvent);
    setCursor(Qt::PointingHandCursor);
    hide();
}

void Minimap::setWanted(bool wanted) {
    wanted_ = wanted;
    follow();
}

void Minimap::follow() {
    const Scene* scene = canvas_.scene();
    const Rect view = canvas_.view();
    // The layout's margin may be out of view.
    setVisible(wanted_ && scene != nullptr && !scene->layout.boxes.empty() &&
               (grip_ || !view.grown(16).contains(scene->layout.bounds)));
    if (isHidden()) return;
    const Rect& bounds = scene->layout.bounds;
    const bool tall = bounds.height >= bounds.width;
    const QSizeF room = (tall ? QSizeF(kAcross, kAlong) : QSizeF(kAlong, kAcross))
                            .boundedTo(QSizeF(canvas_.width() * 0.4, canvas_.height() * 0.5));
    const double byWidth = room.width() / bounds.width;
    const double byHeight = room.height() / bounds.height;
    // Zoomed far out, the map shrinks too, so that it always holds more than the view does.
    const double smallest = std::min({kSmallestScale, std::max(byWidth, byHeight), canvas_.zoom() / 8});
    scale_ = std::min(std::max(std::min(byWidth, byHeight), smallest), kLargestScale);
    const QSize size = (toQt(bounds).size() * scale_).expandedTo({kNarrowest, kNarrowest}).boundedTo(room).toSize();
    setGeometry({QPoint(canvas_.width() - size.width() - kMargin, kMargin), size});
    const AxisMapping x = mapAxis(bounds.width, width() / scale_, view.x, view.width, scale_);
    const AxisMapping y = mapAxis(bounds.height, height() / scale_, view.y, view.height, scale_);
    corner_ = {x.corner, y.corner};
    gain_ = {x.gain, y.gain};
    update();
}

QRectF Minimap::mark() const {
    const QRectF view = toQt(canvas_.view());
    return {(view.topLeft() - toQt(corner_)) * scale_, (view.size() * scale_).expandedTo({4, 4})};
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    QImage image;
    canvas_.drawOverview(image, size(), corner_, scale_);
    painter.drawImage(0, 0, image);
    const QRectF inside = QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(mix(theme().border, theme().edge, 0.4F));
    painter.drawRect(inside);
    QColor wash = theme().accent;
    wash.setAlphaF(0.14F);
    painter.setPen(theme().accent);
    painter.setBrush(wash);
    painter.drawRect(mark().intersected(inside));
}

void Minimap::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) return;
    grip_ = event->position();
    if (!mark().contains(*grip_)) canvas_.panBy((mark().center() - *grip_) / scale_ * canvas_.zoom());
}

void Minimap::mouseMoveEvent(QMouseEvent* event) {
    if (!grip_) return;
    const QPointF moved = *std::exchange(grip_, event->position()) - event->position();
    canvas_.panBy(QPointF(moved.x() * gain_.x(), moved.y() * gain_.y()) * canvas_.zoom());
}

void Minimap::mouseReleaseEvent(QMouseEvent* /*event*/) {
    grip_.reset();
    follow();
}

}  // namespace opscope::viewer
