#include "memory/memory_charts.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <QMouseEvent>
#include <QPainter>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/op.h>

#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr double kFewestSteps = 4;
constexpr double kGrip = 4;    // How near the cursor the mouse takes hold of it, in pixels.
constexpr double kNarrow = 4;  // A box of fewer pixels has no room for an outline.
constexpr double kHeadroom = 1.06;

/// Writes one entry of a legend and takes its room from `line`, unless it does not fit.
void writeLegend(QPainter& painter, QRectF& line, const QString& text, bool bold = false, const QColor& swatch = {}) {
    painter.setFont(textFont(11, bold));
    const double indent = swatch.isValid() ? 13 : 0;
    const double advance = indent + painter.fontMetrics().horizontalAdvance(text);
    if (advance > line.width()) return;
    if (swatch.isValid()) painter.fillRect(QRectF(line.left(), line.center().y() - 2, 9, 9), swatch);
    painter.setPen(bold ? theme().text : theme().muted);
    painter.drawText(line.adjusted(indent, 4, 0, 0), Qt::AlignVCenter, text);
    line.setLeft(line.left() + advance + 12);
}

QColor fillOf(const QColor& colour, float strength) {
    return mix(theme().panel, colour, strength);
}

}  // namespace

QColor memoryColour(const MemoryPlan& plan, NodeId maker, bool byScope) {
    if (!byScope) return theme().colourOf(plan.categoryOf(maker));
    const ScopeId scope = plan.scopeOf(maker);
    if (scope == 0) return theme().neutral;
    // Steps of the golden ratio keep the hues of neighbouring scopes apart.
    return QColor::fromHslF(static_cast<float>(std::fmod(scope * 0.618034, 1)), 0.6F, theme().dark ? 0.64F : 0.46F);
}

StepChart::StepChart(QWidget* parent) : Chart(parent) {
    setFocusPolicy(Qt::StrongFocus);
}

void StepChart::present(std::shared_ptr<const MemoryPlan> plan) {
    const std::size_t before = plan_ ? plan_->lifetimes().steps.size() : 0;
    const std::size_t steps = plan ? plan->lifetimes().steps.size() : 0;
    plan_ = steps > 0 ? std::move(plan) : nullptr;
    if (steps == before) return update();
    cursor_ = 0;
    setExtent({-0.5, static_cast<double>(std::max<std::size_t>(steps, 1)) - 0.5}, kFewestSteps);
}

void StepChart::showCursor(std::size_t step) {
    if (step != cursor_) ensureVisible(static_cast<double>(step));
    cursor_ = step;
    update();
}

void StepChart::showBytes(const Range& bytes) {
    bytes_ = bytes;
    update();
}

Axis StepChart::vertical() const {
    return {bytes_, plotArea().bottom(), plotArea().top()};
}

std::vector<Tick> StepChart::verticalTicks() const {
    return byteTicks(vertical(), 24);
}

std::size_t StepChart::stepAt(double x) const {
    const auto last = static_cast<double>(plan_->lifetimes().steps.size() - 1);
    return static_cast<std::size_t>(std::clamp(std::round(horizontal().valueAt(x)), 0.0, last));
}

void StepChart::paintCursor(QPainter& painter) const {
    const double x = std::floor(horizontal().pixelOf(static_cast<double>(cursor_))) + 0.5;
    const QRectF area = plotArea();
    if (x < area.left() || x > area.right()) return;
    painter.fillRect(QRectF(x - 0.5, area.top(), 1, area.height()), theme().text);
    const QPointF handle[] = {{x - 5, area.top()}, {x + 5, area.top()}, {x, area.top() + 6}};
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().text);
    painter.drawConvexPolygon(handle, 3);
}

bool StepChart::overCursor(const QPointF& point) const {
    return plan_ && std::abs(point.x() - horizontal().pixelOf(static_cast<double>(cursor_))) <= kGrip;
}

void StepChart::clickAt(const QPointF& point) {
    if (plan_ && stepPicked) stepPicked(stepAt(point.x()));
}

void StepChart::mousePressEvent(QMouseEvent* event) {
    // With nothing to pan to, a drag from anywhere moves the cursor.
    const bool whole = plan_ && view().length() + 1e-6 >= static_cast<double>(plan_->lifetimes().steps.size());
    if (event->button() != Qt::LeftButton || !(whole || overCursor(event->position()))) {
        return Chart::mousePressEvent(event);
    }
    grabbed_ = event->position().x();
    scrubbing_ = false;
}

void StepChart::mouseMoveEvent(QMouseEvent* event) {
    scrubbing_ = grabbed_ && (scrubbing_ || std::abs(event->position().x() - *grabbed_) > kGrip);
    if (scrubbing_) return StepChart::clickAt({std::clamp(event->position().x(), 0.0, plotArea().right()), 0});
    setCursor(overCursor(event->position()) ? Qt::SplitHCursor : Qt::ArrowCursor);
    Chart::mouseMoveEvent(event);
}

void StepChart::mouseReleaseEvent(QMouseEvent* event) {
    if (!grabbed_ || event->button() != Qt::LeftButton) return Chart::mouseReleaseEvent(event);
    grabbed_.reset();
    if (!scrubbing_ && plotArea().contains(event->position())) clickAt(event->position());
}

void LiveCurve::present(std::shared_ptr<const MemoryPlan> plan) {
    if (plan) showBytes({0, std::max(1.0, 1.12 * static_cast<double>(plan->lifetimes().peakBytes))});
    StepChart::present(std::move(plan));
}

void LiveCurve::paintData(QPainter& painter) const {
    if (!plan()) return;
    const Lifetimes& lifetimes = plan()->lifetimes();
    const Axis steps = horizontal();
    const Axis bytes = vertical();
    const QRectF area = plotArea();
    QColor wash = theme().accent;
    wash.setAlphaF(0.16F);
    const auto edge = [&](std::size_t step) { return std::round(steps.pixelOf(static_cast<double>(step) - 0.5)); };
    const auto row = [&](std::size_t step) {
        return std::round(bytes.pixelOf(static_cast<double>(lifetimes.liveBytes[step])));
    };
    // Steps that share a pixel column get one bar from their least to their most, so that no spike is lost.
    const std::size_t end = stepAt(area.right()) + 1;
    for (std::size_t step = stepAt(area.left()); step < end;) {
        const double left = edge(step);
        const double before = row(step > 0 ? step - 1 : step);
        Range rows{row(step), row(step)};
        for (++step; step < end && edge(step) == left; ++step) {
            rows = {std::min(rows.low, row(step)), std::max(rows.high, row(step))};
        }
        const double width = std::max(edge(step) - left, 1.0);
        const double top = std::min(rows.low, before);
        painter.fillRect(QRectF(left, rows.low, width, area.bottom() - rows.low), wash);
        painter.fillRect(QRectF(left, top, 1, std::max(rows.high, before) - top), theme().accent);
        painter.fillRect(QRectF(left, row(step - 1) - 0.5, width, 1.5), theme().accent);
    }
    const double peak = row(lifetimes.peakStep) + 0.5;
    painter.setPen(QPen(theme().bad, 1, Qt::DashLine));
    painter.drawLine(QPointF(area.left(), peak), QPointF(area.right(), peak));
    paintCursor(painter);
    const auto dot = [&](std::size_t step, const QColor& colour) {
        painter.setPen(QPen(theme().panel, 1.5));
        painter.setBrush(colour);
        painter.drawEllipse(QPointF(std::floor(steps.pixelOf(static_cast<double>(step))) + 0.5, row(step)), 4, 4);
    };
    if (hover()) dot(stepAt(hover()->x()), theme().muted);
    dot(cursorStep(), theme().text);
    dot(lifetimes.peakStep, theme().bad);
}

void LiveCurve::paintLegend(QPainter& painter, const QRectF& line) const {
    QRectF room = line;
    writeLegend(painter, room, tr("Live bytes"), true);
    if (!plan()) return;
    painter.setFont(textFont(11));
    const QString text = QString::fromStdString(plan()->describeStep(cursorStep()));
    writeLegend(painter, room,
                painter.fontMetrics().elidedText(text, Qt::ElideRight, static_cast<int>(room.width()) - 2));
}

QString LiveCurve::describeAt(const QPointF& point) const {
    return plan() ? QString::fromStdString(plan()->describeStep(stepAt(point.x()))) : QString();
}

void LifetimeChart::present(std::shared_ptr<const MemoryPlan> plan) {
    StepChart::present(std::move(plan));
    marked_.reset();
    picture_ = {};
    legend_.clear();
    fitAddresses();
    if (!this->plan()) return;
    // The kinds of op that cover the most come first, as not all may fit.
    std::map<OpCategory, double> cover;
    for (const Lifetime& life : this->plan()->lifetimes().tensors) {
        cover[this->plan()->categoryOf(this->plan()->graph()[life.value].producer)] +=
            static_cast<double>(life.bytes.value_or(0)) * static_cast<double>(life.lastUse - life.birth + 1);
    }
    for (const auto& entry : cover) legend_.push_back(entry.first);
    std::sort(legend_.begin(), legend_.end(), [&](OpCategory a, OpCategory b) { return cover[a] > cover[b]; });
}

void LifetimeChart::colourByScope(bool byScope) {
    byScope_ = byScope;
    update();
}

void LifetimeChart::mark(std::optional<std::size_t> tensor) {
    marked_ = tensor;
    update();
}

Range LifetimeChart::addresses() const {
    return {0, plan() ? std::max(1.0, kHeadroom * static_cast<double>(plan()->arena().bytes)) : 1};
}

void LifetimeChart::fitAddresses() {
    showBytes(addresses());
}

QRectF LifetimeChart::boxOf(std::size_t buffer, std::size_t first, std::size_t last) const {
    const Axis steps = horizontal();
    const Axis bytes = vertical();
    // Cut just outside the plot, which keeps labels in view and coordinates small at any zoom.
    const QRectF limit = plotArea().adjusted(-2, -2, 2, 2);
    const auto x = [&](double step) {
        return std::round(std::clamp(steps.pixelOf(step), limit.left(), limit.right()));
    };
    const auto y = [&](double at) { return std::round(std::clamp(bytes.pixelOf(at), limit.top(), limit.bottom())); };
    const auto offset = static_cast<double>(plan()->arena().offsets[buffer]);
    const double left = x(static_cast<double>(first) - 0.5);
    const double bottom = y(offset);
    const double height =
        std::max(bottom - y(offset + static_cast<double>(plan()->lifetimes().buffers[buffer].bytes)), 1.0);
    return {left, bottom - height, std::max(x(static_cast<double>(last) + 0.5) - left, 1.0), height};
}

QRectF LifetimeChart::boxOf(const Tenancy& tenancy) const {
    const Lifetimes& lifetimes = plan()->lifetimes();
    const Buffer& buffer = lifetimes.buffers[tenancy.buffer];
    if (!tenancy.tensor) return boxOf(tenancy.buffer, buffer.first, buffer.last);
    const std::size_t birth = lifetimes.tensors[*tenancy.tensor].birth;
    const auto next = std::upper_bound(buffer.tensors.begin(), buffer.tensors.end(), *tenancy.tensor);
    const std::size_t end = next == buffer.tensors.end() ? buffer.last + 1 : lifetimes.tensors[*next].birth;
    return boxOf(tenancy.buffer, birth, std::max(end, birth + 1) - 1);
}

void LifetimeChart::paintTenancy(QPainter& painter, const Tenancy& tenancy) const {
    const QRectF box = boxOf(tenancy);
    const NodeId maker = plan()->makerOf(tenancy);
    const QColor colour = memoryColour(*plan(), maker, byScope_);
    const Sharing sharing = tenancy.tensor ? plan()->lifetimes().tensors[*tenancy.tensor].sharing : Sharing::None;
    painter.fillRect(box, fillOf(colour, sharing == Sharing::View ? 0.2F : 0.42F));
    if (box.width() < kNarrow) return;
    if (sharing != Sharing::None) {
        painter.setPen(QPen(colour, 1, Qt::DotLine));
        painter.drawLine(box.topLeft(), box.bottomLeft() - QPointF(0, 1));
    }
    const bool upright = box.width() < 44 && box.height() > box.width();
    const QSizeF room = upright ? box.size().transposed() : box.size();
    if (room.width() < 30 || room.height() < 12) return;
    const QFontMetrics metrics = painter.fontMetrics();
    const int length = static_cast<int>(room.width()) - 6;
    QString text = QString::fromStdString(plan()->nameOf(tenancy));
    if (maker && metrics.horizontalAdvance(text) > length) text = display(plan()->graph()[maker].op);
    text = metrics.elidedText(text, Qt::ElideRight, length);
    const QString size = QString::fromStdString(plan()->sizeOf(tenancy));
    if (room.height() >= 28 && metrics.horizontalAdvance(size) <= length) text += u'\n' + size;
    painter.save();
    painter.translate(box.center());
    if (upright) painter.rotate(-90);
    painter.setPen(theme().text);
    painter.drawText(QRectF(QPointF(-room.width() / 2, -room.height() / 2), room), Qt::AlignCenter, text);
    painter.restore();
}

void LifetimeChart::paintBuffers(QPainter& painter) const {
    const std::vector<Buffer>& buffers = plan()->lifetimes().buffers;
    const std::size_t first = stepAt(plotArea().left());
    const std::size_t last = stepAt(plotArea().right());
    painter.setFont(textFont(10));
    // Buffers come from left to right, and one stands for all that have the same pixels.
    std::set<std::tuple<double, double, double>> drawn;
    double column = 0;
    for (std::size_t index = 0; index < buffers.size() && buffers[index].first <= last; ++index) {
        const Buffer& buffer = buffers[index];
        if (buffer.last < first || buffer.bytes == 0) continue;
        const QRectF box = boxOf(index, buffer.first, buffer.last);
        if (std::exchange(column, box.left()) != box.left()) drawn.clear();
        if (!drawn.emplace(box.top(), box.width(), box.height()).second) continue;
        const Tenancy founder{index, buffer.tensors.empty() ? std::nullopt : std::optional(buffer.tensors.front())};
        const QColor colour = memoryColour(*plan(), plan()->makerOf(founder), byScope_);
        if (box.width() < kNarrow || box.height() < kNarrow) {
            painter.fillRect(box, fillOf(colour, 0.7F));
            continue;
        }
        if (!founder.tensor) paintTenancy(painter, founder);
        for (const std::size_t tensor : buffer.tensors) paintTenancy(painter, {index, tensor});
        painter.setPen(colour);
        painter.drawRect(box.adjusted(0, 0, -1, -1));
    }
}

void LifetimeChart::paintData(QPainter& painter) const {
    if (!plan()) return;
    const Look look{view(), bytesInView(), size() * devicePixelRatioF(), theme().dark, byScope_};
    if (picture_.isNull() || look != pictured_) {
        pictured_ = look;
        picture_ = QImage(look.pixels, QImage::Format_ARGB32_Premultiplied);
        picture_.setDevicePixelRatio(devicePixelRatioF());
        picture_.fill(Qt::transparent);
        QPainter onPicture(&picture_);
        paintBuffers(onPicture);
    }
    painter.drawImage(0, 0, picture_);
    paintCursor(painter);
    painter.setBrush(Qt::NoBrush);
    if (const std::optional<Tenancy> under = hover() ? tenancyAt(*hover()) : std::nullopt) {
        painter.setPen(QPen(theme().muted, 2));
        painter.drawRect(boxOf(*under));
    }
    if (!marked_) return;
    painter.setPen(QPen(theme().text, 2));
    painter.drawRect(boxOf({plan()->lifetimes().tensors[*marked_].buffer, marked_}));
}

void LifetimeChart::paintLegend(QPainter& painter, const QRectF& line) const {
    QRectF room = line;
    writeLegend(painter, room, tr("Arena address by step"), true);
    if (byScope_) return writeLegend(painter, room, tr("one colour for each scope"));
    for (const OpCategory category : legend_) {
        writeLegend(painter, room, category == OpCategory::Other ? tr("input, other") : display(toString(category)),
                    false, fillOf(theme().colourOf(category), 0.7F));
    }
}

std::optional<Tenancy> LifetimeChart::tenancyAt(const QPointF& point) const {
    if (!plan()) return std::nullopt;
    const std::vector<Buffer>& buffers = plan()->lifetimes().buffers;
    const std::size_t step = stepAt(point.x());
    std::optional<std::size_t> best;
    double least = 3;  // Pixels of slack, for the boxes that are one pixel high.
    for (std::size_t index = 0; index < buffers.size() && buffers[index].first <= step; ++index) {
        if (buffers[index].last < step || buffers[index].bytes == 0) continue;
        const QRectF box = boxOf(index, step, step);
        const double distance = std::max({box.top() - point.y(), point.y() - box.bottom(), 0.0});
        if (distance >= least) continue;
        least = distance;
        best = index;
    }
    return best ? std::optional(plan()->tenancyAt(*best, step)) : std::nullopt;
}

QString LifetimeChart::describeAt(const QPointF& point) const {
    const std::optional<Tenancy> under = tenancyAt(point);
    return under ? QString::fromStdString(plan()->describe(*under)) : QString();
}

void LifetimeChart::clickAt(const QPointF& point) {
    const std::optional<Tenancy> under = tenancyAt(point);
    if (under && picked) return picked(*under, stepAt(point.x()));
    StepChart::clickAt(point);
}

void LifetimeChart::wheelEvent(QWheelEvent* event) {
    if (!event->modifiers().testFlag(Qt::ControlModifier)) return StepChart::wheelEvent(event);
    const double factor = std::pow(1.3, event->angleDelta().y() / 120.0);
    const double anchor = vertical().valueAt(event->position().y());
    const Range& now = bytesInView();
    showBytes(confine({anchor - (anchor - now.low) / factor, anchor + (now.high - anchor) / factor}, addresses(),
                      static_cast<double>(kArenaAlignment)));
}

void LifetimeChart::mouseMoveEvent(QMouseEvent* event) {
    const double before = std::exchange(mouseRow_, event->position().y());
    if (event->buttons().testFlag(Qt::LeftButton)) {
        const double shift = vertical().valueAt(before) - vertical().valueAt(mouseRow_);
        showBytes(confine({bytesInView().low + shift, bytesInView().high + shift}, addresses(), 1));
    }
    StepChart::mouseMoveEvent(event);
}

}  // namespace opscope::viewer
