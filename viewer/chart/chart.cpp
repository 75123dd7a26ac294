#include "chart/chart.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr QMarginsF kMargins(56, 30, 16, 26);
constexpr double kDragPixels = 4;
constexpr double kZoomPerNotch = 1.3;
constexpr double kNotch = 120;  // Qt's wheel angles are in eighths of a degree.

}  // namespace

Chart::Chart(QWidget* parent) : QWidget(parent) {
    setMouseTracking(true);
    setMinimumSize(200, 130);
}

void Chart::setExtent(const Range& whole, double shortest) {
    whole_ = whole;
    shortest_ = shortest;
    fit();
}

void Chart::setView(const Range& view) {
    update();
    const Range before = std::exchange(view_, confine(view, whole_, shortest_));
    if (view_ != before && viewChanged) viewChanged();
}

void Chart::zoom(double factor, double anchor) {
    factor = std::min(factor, std::max(1.0, view_.length() / shortest_));
    setView({anchor - (anchor - view_.low) / factor, anchor + (view_.high - anchor) / factor});
}

void Chart::ensureVisible(double value) {
    if (value < view_.low || value > view_.high) setView({value - view_.length() / 2, value + view_.length() / 2});
}

void Chart::pan(double pixels) {
    const double shift = pixels / plotArea().width() * view_.length();
    setView({view_.low - shift, view_.high - shift});
}

QRectF Chart::plotArea() const {
    return QRectF(rect()).marginsRemoved(kMargins);
}

Axis Chart::horizontal() const {
    // The inset leaves room for a marker at either end.
    return {view_, plotArea().left() + 8, plotArea().right() - 8};
}

std::vector<Tick> Chart::horizontalTicks() const {
    return countTicks(horizontal(), 64);
}

bool Chart::event(QEvent* event) {
    if (event->type() == QEvent::Leave) {
        hover_.reset();
        update();
    } else if (event->type() == QEvent::NativeGesture) {
        const auto* gesture = static_cast<QNativeGestureEvent*>(event);
        if (gesture->gestureType() == Qt::ZoomNativeGesture) {
            zoom(std::exp(gesture->value()), horizontal().valueAt(gesture->position().x()));
            return true;
        }
    }
    return QWidget::event(event);
}

void Chart::paintEvent(QPaintEvent* /*event*/) {
    const Theme& colours = theme();
    const QRectF area = plotArea();
    QPainter painter(this);
    painter.fillRect(rect(), colours.panel);
    painter.setFont(textFont(10));
    painter.setPen(colours.muted);
    for (const Tick& tick : verticalTicks()) {
        painter.fillRect(QRectF(area.left(), std::floor(tick.pixel), area.width(), 1),
                         mix(colours.panel, colours.border, 0.6F));
        painter.drawText(QRectF(0, tick.pixel - 8, area.left() - 7, 16), Qt::AlignRight | Qt::AlignVCenter, tick.label);
    }
    painter.fillRect(QRectF(area.left(), area.bottom(), area.width(), 1), colours.border);
    for (const Tick& tick : horizontalTicks()) {
        painter.fillRect(QRectF(std::floor(tick.pixel), area.bottom(), 1, 5), colours.border);
        painter.drawText(QRectF(tick.pixel - 40, area.bottom() + 6, 80, 14), Qt::AlignCenter, tick.label);
    }
    if (view_ != whole_) {
        // As on a scroll bar: which part of the whole is in view.
        const Axis all{whole_, area.left(), area.right()};
        const double left = all.pixelOf(view_.low);
        painter.fillRect(QRectF(left, area.bottom(), std::max(all.pixelOf(view_.high) - left, 4.0), 3), colours.accent);
    }
    painter.setRenderHint(QPainter::Antialiasing);
    paintLegend(painter, QRectF(16, 0, area.right() - 16, area.top()));
    painter.setClipRect(area);
    paintData(painter);
}

void Chart::wheelEvent(QWheelEvent* event) {
    const QPoint angle = event->angleDelta();
    if (event->modifiers().testFlag(Qt::ShiftModifier) || std::abs(angle.x()) > std::abs(angle.y())) {
        pan((angle.x() + angle.y()) / 2.0);
    } else {
        zoom(std::pow(kZoomPerNotch, angle.y() / kNotch), horizontal().valueAt(event->position().x()));
    }
}

void Chart::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) return event->ignore();
    held_ = event->position().x();
    dragging_ = false;
}

void Chart::mouseMoveEvent(QMouseEvent* event) {
    const QPointF point = event->position();
    if (held_ && (dragging_ || std::abs(point.x() - *held_) > kDragPixels)) {
        dragging_ = true;
        pan(point.x() - *held_);
        held_ = point.x();
    }
    hover_ = !dragging_ && plotArea().contains(point) ? std::optional(point) : std::nullopt;
    const QString text = hover_ ? describeAt(point) : QString();
    QToolTip::showText(event->globalPosition().toPoint(), text.isEmpty() ? text : plainTooltip(text), this);
    update();
}

void Chart::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) return event->ignore();
    const bool clicked = held_ && !dragging_ && plotArea().contains(event->position());
    held_.reset();
    dragging_ = false;
    if (clicked) clickAt(event->position());
}

}  // namespace opscope::viewer
