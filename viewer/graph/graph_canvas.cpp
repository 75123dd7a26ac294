#include "graph/graph_canvas.h"

#include <algorithm>
#include <cmath>

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <opscope/ir/describe.h>

#include "graph/anchor.h"
#include "graph/landmarks.h"
#include "graph/minimap.h"
#include "graph/overlay.h"
#include "graph/scene_painter.h"
#include "shell/document.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr double kLegibleZoom = 0.8;
constexpr double kSmallestFirstZoom = 0.65;  // Worth the squint if it shows the graph's whole width.
constexpr double kLargestZoom = 4;
constexpr double kDragThreshold = 4;  // Pixels, like the next two.
constexpr double kEdgeTolerance = 5;
constexpr double kAlwaysInView = 60;
constexpr double kPanStep = 80;
constexpr std::size_t kMostDrawnBoxes = 700;  // More than these take too long to draw in full for each frame.

/// The offset along one axis that puts `at` in the middle, but leaves no more room beyond the graph than it must.
double centredOffset(double at, double extent, double view) {
    return extent <= view ? (view - extent) / 2 : std::clamp(view / 2 - at, view - extent, 0.0);
}

/// The middle of the boxes in `area`, not counting frames, which can be much wider than what they begin with.
Point middleOfBoxes(const Scene& scene, const Rect& area) {
    std::optional<Rect> all;
    for (const BoxId id : scene.index.boxesIn(area)) {
        const Box& box = scene.layout[id];
        if (box.kind != BoxKind::Frame) all = all ? all->united(box.rect) : box.rect;
    }
    return all.value_or(area).centre();
}

}  // namespace

GraphCanvas::GraphCanvas(QWidget* parent) : QWidget(parent), minimap_(new Minimap(*this)) {
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(240, 160);
}

void GraphCanvas::setScene(std::shared_ptr<const Scene> scene) {
    const bool sameDocument = scene && scene_ && scene->document == scene_->document;
    QPointF shift;
    if (sameDocument) {
        shift =
            anchorShift(*scene_, *scene, view(), cursor_ ? std::optional(toScene(*cursor_)) : std::nullopt, selected_);
    } else {
        selection_ = pathEnd_ = {};
    }
    scene_ = std::move(scene);
    hovered_ = {};
    framing_ = {};
    if (sameDocument) setView(zoom_, offset_ - shift * zoom_);
    restyle();
}

void GraphCanvas::setSelection(const Selection& selection) {
    if (std::exchange(selection_, selection) == selection) return;
    pathEnd_ = {};
    restyle();
}

void GraphCanvas::setColouring(Colouring colouring, std::shared_ptr<const Overlay> overlay) {
    colouring_ = colouring;
    overlay_ = std::move(overlay);
    restyle();
}

void GraphCanvas::setMarking(std::function<Swatch(const Box&)> marking) {
    marking_ = std::move(marking);
    restyle();
}

void GraphCanvas::setReach(Reach reach) {
    reach_ = reach;
    pathEnd_ = {};
    restyle();
}

void GraphCanvas::showMinimap(bool shown) {
    minimap_->setWanted(shown);
}

void GraphCanvas::restyle() {
    selected_ = scene_ ? boxOf(*scene_, selection_) : BoxId();
    pathEndBox_ = scene_ ? boxOf(*scene_, pathEnd_) : BoxId();
    highlight_ = scene_ ? highlightOf(*scene_, selection_, reach_, pathEnd_) : Highlight();
    const bool measured = scene_ && overlay_ && overlay_->document == scene_->document;
    heat_ = measured ? Heat{overlay_.get(), overlay_->largestIn(scene_->layout)} : Heat();
    inks_.reset();
    minimap_->follow();
    update();
    emit lookChanged();
}

Rect GraphCanvas::view() const {
    const Point corner = toScene({0, 0});
    return {corner.x, corner.y, width() / zoom_, height() / zoom_};
}

QRectF GraphCanvas::toScreen(const Rect& rect) const {
    return {QPointF(rect.x, rect.y) * zoom_ + offset_, QSizeF(rect.width, rect.height) * zoom_};
}

Point GraphCanvas::toScene(const QPointF& position) const {
    const QPointF point = (position - offset_) / zoom_;
    return {point.x(), point.y()};
}

double GraphCanvas::fittingZoom() const {
    const Rect& bounds = scene_->layout.bounds;
    return std::min({width() / std::max(bounds.width, 1.0), height() / std::max(bounds.height, 1.0), 1.0});
}

void GraphCanvas::setView(double zoom, const QPointF& offset) {
    // Some of the graph always stays in view, so that it cannot be lost.
    const QSizeF extent = toQt(scene_->layout.bounds).size() * zoom;
    offset_ = {std::clamp(offset.x(), kAlwaysInView - extent.width(), width() - kAlwaysInView),
               std::clamp(offset.y(), kAlwaysInView - extent.height(), height() - kAlwaysInView)};
    if (std::exchange(zoom_, zoom) != zoom) emit zoomChanged();
    minimap_->follow();
    update();
}

void GraphCanvas::zoomBy(double factor, const QPointF& fixed) {
    if (!scene_) return;
    framing_ = {};
    const double zoom = std::clamp(zoom_ * factor, std::min({fittingZoom(), zoom_, 0.1}), kLargestZoom);
    setView(zoom, fixed - toQt(toScene(fixed)) * zoom);
    emit moved();
}

void GraphCanvas::panBy(const QPointF& pixels) {
    if (!scene_) return;
    framing_ = {};
    setView(zoom_, offset_ + pixels);
    emit moved();
}

void GraphCanvas::frame(std::function<void()> framing) {
    if (!scene_) return;
    framing_ = std::move(framing);
    framing_();
}

void GraphCanvas::fit() {
    frame([this] {
        const double zoom = fittingZoom();
        setView(zoom, QRectF(rect()).center() - toQt(scene_->layout.bounds.centre()) * zoom);
    });
}

void GraphCanvas::showStart() {
    frame([this] {
        const Layout& layout = scene_->layout;
        const Rect& bounds = layout.bounds;
        const bool down = layout.direction == Direction::Down;
        const double across = down ? width() / std::max(bounds.width, 1.0) : height() / std::max(bounds.height, 1.0);
        const double zoom = fittingZoom() >= kLegibleZoom ? fittingZoom() : std::clamp(across, kSmallestFirstZoom, 1.0);
        const Rect first = down ? Rect{0, 0, bounds.width, height() / zoom} : Rect{0, 0, width() / zoom, bounds.height};
        const Point start = middleOfBoxes(*scene_, first);
        setView(zoom, {centredOffset(down ? start.x * zoom : 0, bounds.width * zoom, width()),
                       centredOffset(down ? 0 : start.y * zoom, bounds.height * zoom, height())});
    });
}

void GraphCanvas::centreOn(BoxId box) {
    frame([this, box] {
        const Rect& bounds = scene_->layout.bounds;
        const Rect& rect = scene_->layout[box].rect;
        const double zoom = zoom_ < kLegibleZoom ? 1 : zoom_;
        // Of a frame that is taller than the window, the top says most.
        const double y = rect.y * zoom + std::min(rect.height * zoom / 2, height() * 0.4);
        setView(zoom, {centredOffset(rect.centre().x * zoom, bounds.width * zoom, width()),
                       centredOffset(y, bounds.height * zoom, height())});
    });
}

void GraphCanvas::lookAt(const QPointF& centre, double zoom) {
    frame([this, centre, zoom] { setView(zoom, QRectF(rect()).center() - centre * zoom); });
}

void GraphCanvas::ensureVisible(BoxId box) {
    if (zoom_ < kLegibleZoom || !QRectF(rect()).contains(toScreen(scene_->layout[box].rect))) centreOn(box);
}

BoxId GraphCanvas::boxAt(const QPointF& position) const {
    return scene_ ? scene_->index.boxAt(toScene(position)) : BoxId();
}

Selection GraphCanvas::pick(const QPointF& position) const {
    if (!scene_) return {};
    const Layout& layout = scene_->layout;
    const BoxId box = boxAt(position);
    if (!box || layout[box].kind == BoxKind::Frame) {
        const EdgeId edge = scene_->index.edgeAt(toScene(position), kEdgeTolerance / zoom_);
        if (edge && layout[edge].value) return {.value = layout[edge].value};
    }
    return box ? selectionOf(layout[box]) : Selection();
}

QString GraphCanvas::tooltipAt(const QPointF& position) const {
    const Selection under = pick(position);
    if (under.empty()) return {};
    const Document& document = *scene_->document;
    const Graph& graph = document.graph();
    if (under.value) return display(labelOf(graph, under.value) + ": " + toString(document.types[under.value]));
    const Box& box = scene_->layout[boxAt(position)];
    const QString figure = heat_.overlay ? " · " + heat_.overlay->describe(heat_.overlay->figureOf(box)) : QString();
    if (under.node) return display(describeNode(graph, under.node)) + figure;
    const QString name = display(document.hierarchy[under.group].name) + figure;
    return (scene_->open[under.group.index()] ? tr("%1: double-click to close") : tr("%1: double-click to open"))
        .arg(name);
}

void GraphCanvas::hover(BoxId box) {
    if (std::exchange(hovered_, box) != box) update();
}

bool GraphCanvas::event(QEvent* event) {
    if (event->type() == QEvent::StyleChange) inks_.reset();
    if (event->type() == QEvent::Leave) {
        cursor_.reset();
        hover({});
    }
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const QString text = tooltipAt(help->pos()).left(300);
        QToolTip::showText(help->globalPos(), text.isEmpty() ? text : plainTooltip(text), this);
        return true;
    }
    if (event->type() == QEvent::NativeGesture) {
        const auto* gesture = static_cast<QNativeGestureEvent*>(event);
        if (gesture->gestureType() == Qt::ZoomNativeGesture) zoomBy(1 + gesture->value(), gesture->position());
        return true;
    }
    return QWidget::event(event);
}

PaintOptions GraphCanvas::paintOptions() const {
    return {.area = view(),
            .zoom = zoom_,
            .colouring = colouring_,
            .selection = selection_,
            .selected = selected_,
            .hovered = hovered_,
            .heat = heat_,
            .highlight = &highlight_,
            .pathEnd = pathEndBox_,
            .marking = marking_};
}

void GraphCanvas::drawOverview(QImage& image, const QSize& size, Point corner, double zoom) {
    const double ratio = devicePixelRatioF();
    const QSize pixels(static_cast<int>(std::ceil(size.width() * ratio)),
                       static_cast<int>(std::ceil(size.height() * ratio)));
    if (image.size() != pixels) image = QImage(pixels, QImage::Format_RGB32);
    image.setDevicePixelRatio(ratio);
    if (!inks_) inks_ = overviewInks(*scene_, paintOptions());
    scene_->overview.draw(image, corner, zoom * ratio, *inks_);
}

void GraphCanvas::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    if (!scene_ || scene_->layout.boxes.empty()) {
        painter.fillRect(rect(), theme().canvas);
        painter.setPen(theme().muted);
        if (scene_) painter.drawText(rect(), Qt::AlignCenter, tr("This graph is empty."));
        return;
    }
    const bool far = zoom_ < kTitlesZoom || (zoom_ < 0.5 && scene_->index.boxesIn(view()).size() > kMostDrawnBoxes);
    if (far) {
        drawOverview(overview_, size(), toScene({0, 0}), zoom_);
        painter.drawImage(0, 0, overview_);
        paintLandmarks(painter, *scene_, view(), zoom_);
    } else {
        painter.fillRect(rect(), theme().canvas);
    }
    // Whole pixels keep lines and text from shimmering as they move.
    painter.translate(std::round(offset_.x()), std::round(offset_.y()));
    painter.scale(zoom_, zoom_);
    (far ? paintRings : paintScene)(painter, *scene_, paintOptions());
}

void GraphCanvas::resizeEvent(QResizeEvent* event) {
    minimap_->follow();
    if (framing_) return framing_();
    if (!scene_ || !event->oldSize().isValid()) return;
    setView(zoom_, offset_ + QPointF((width() - event->oldSize().width()) / 2.0, 0));
}

void GraphCanvas::mousePressEvent(QMouseEvent* event) {
    cursor_ = grip_ = event->position();
    dragging_ = false;
}

void GraphCanvas::mouseMoveEvent(QMouseEvent* event) {
    cursor_ = event->position();
    if (!grip_ || event->buttons() == Qt::NoButton) return hover(boxAt(event->position()));
    const QPointF moved = event->position() - *grip_;
    if (!dragging_ && moved.manhattanLength() < kDragThreshold) return;
    dragging_ = true;
    grip_ = event->position();
    setCursor(Qt::ClosedHandCursor);
    panBy(moved);
}

void GraphCanvas::mouseReleaseEvent(QMouseEvent* event) {
    if (scene_ && grip_ && !dragging_ && event->button() == Qt::LeftButton) {
        const Selection under = pick(event->position());
        const bool second = event->modifiers().testFlag(Qt::ShiftModifier) && !selection_.empty();
        if (second || showsPaths()) {
            pathEnd_ = second && under != selection_ ? under : Selection();
            restyle();
        }
        if (!second) emit picked(under);
    }
    grip_.reset();
    unsetCursor();
}

void GraphCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
    cursor_ = event->position();
    const BoxId box = event->button() == Qt::LeftButton ? boxAt(event->position()) : BoxId();
    if (box && scene_->layout[box].group) emit groupToggled(scene_->layout[box].group);
    if (box && scene_->layout[box].expands) emit expansionToggled(scene_->layout[box].node);
}

void GraphCanvas::wheelEvent(QWheelEvent* event) {
    const bool touchpad = event->phase() != Qt::NoScrollPhase;
    const bool scrolls = touchpad || event->angleDelta().y() == 0 || event->modifiers().testFlag(Qt::ShiftModifier);
    if (scrolls && !event->modifiers().testFlag(Qt::ControlModifier)) {
        panBy(event->pixelDelta().isNull() ? event->angleDelta() : event->pixelDelta());
    } else {
        zoomBy(std::pow(1.2, event->angleDelta().y() / 120.0), event->position());
    }
}

void GraphCanvas::arrow(Point step) {
    if (!selected_) return panBy(-kPanStep * toQt(step));
    const BoxId next = stepFrom(*scene_, selected_, step);
    if (!next) return;
    // The least pan that shows it with some of its surroundings.
    const QRectF to = toScreen(scene_->layout[next].rect.grown(kAlwaysInView));
    panBy({std::max(-to.left(), std::min(0.0, width() - to.right())),
           std::max(-to.top(), std::min(0.0, height() - to.bottom()))});
    cursor_.reset();  // The keys have taken over, so a change of layout should hold the selection.
    emit picked(selectionOf(scene_->layout[next]));
}

void GraphCanvas::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
    case Qt::Key_Up:
        return arrow({0, -1});
    case Qt::Key_Down:
        return arrow({0, 1});
    case Qt::Key_Left:
        return arrow({-1, 0});
    case Qt::Key_Right:
        return arrow({1, 0});
    case Qt::Key_PageUp:
        return panBy({0, height() - kPanStep});
    case Qt::Key_PageDown:
        return panBy({0, kPanStep - height()});
    case Qt::Key_Escape:
        if (scene_) emit picked({});
        emit cleared();
        return;
    case Qt::Key_Return:
    case Qt::Key_Enter:
        cursor_.reset();
        if (selected_ && scene_->layout[selected_].group) emit groupToggled(scene_->layout[selected_].group);
        if (selected_ && scene_->layout[selected_].expands) emit expansionToggled(scene_->layout[selected_].node);
        return;
    default:
        QWidget::keyPressEvent(event);
    }
}

}  // namespace opscope::viewer
