#include "compare/error_plot.h"

#include <algorithm>
#include <cmath>

#include <QPainter>

#include "compare/findings.h"
#include "graph/colouring.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr double kLane = 22;   // The height of the lanes for zero and infinity, in pixels.
constexpr double kReach = 14;  // How far to either side of the mouse a marker is still picked, in pixels.
constexpr double kFewestShown = 8;
constexpr Verdict kBestFirst[] = {Verdict::Ok, Verdict::Inherited, Verdict::Unchecked, Verdict::Fault};

/// Below any type's rounding. Beside an attention mask's -3e38 an error is about 1e-45, which would flatten the rest.
constexpr double kNegligible = 1e-20;

double exponentOf(double error) {
    if (error < kNegligible) return -HUGE_VAL;
    return std::isnan(error) ? HUGE_VAL : std::log10(std::abs(error));
}

/// Each verdict has a shape of its own, so that colour is never the only cue.
void paintMarker(QPainter& painter, const QPointF& at, Verdict verdict, const QColor& colour, double size) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    if (verdict == Verdict::Fault) {
        paintBadge(painter, at, 7, swatchOf(verdict));
    } else if (verdict == Verdict::Ok) {
        painter.drawEllipse(at, size, size);
    } else if (verdict == Verdict::Inherited) {
        const double half = 1.35 * size;
        const QPointF corners[] = {at + QPointF(-half, -size), at + QPointF(half, -size), at + QPointF(0, half)};
        painter.drawConvexPolygon(corners, 3);
    } else {
        painter.setPen(QPen(colour, 1.5));
        painter.setBrush(theme().panel);
        painter.drawRect(QRectF(at.x() - 3, at.y() - 3, 6, 6));
    }
}

}  // namespace

struct ErrorPlot::Scale {
    Axis order;
    Axis decades;
    double zero = 0;  // The pixel rows of the two lanes.
    double infinity = 0;

    QPointF at(std::size_t index, double exponent) const {
        const double y = std::isfinite(exponent) ? decades.pixelOf(exponent) : exponent < 0 ? zero : infinity;
        return {order.pixelOf(static_cast<double>(index + 1)), y};
    }
};

void ErrorPlot::present(std::shared_ptr<const Findings> findings) {
    findings_ = std::move(findings);
    samples_.clear();
    marked_.reset();
    anyInfinite_ = false;
    decades_ = {-8, -6};  // Around float32's rounding, so that noise alone does not fill the plot as a fault would.
    for (std::size_t index = 0; findings_ && index < findings_->size(); ++index) {
        const Judgement& judgement = (*findings_)[index];
        samples_.push_back({exponentOf(judgement.localError), exponentOf(judgement.accumulatedError)});
        for (const double exponent : {samples_.back().local, samples_.back().accumulated}) {
            anyInfinite_ = anyInfinite_ || exponent == HUGE_VAL;
            if (!std::isfinite(exponent)) continue;
            decades_ = {std::min(decades_.low, std::floor(exponent)), std::max(decades_.high, std::ceil(exponent))};
        }
    }
    setExtent({0.5, static_cast<double>(std::max<std::size_t>(samples_.size(), 1)) + 0.5}, kFewestShown);
}

void ErrorPlot::emphasise(const std::vector<std::size_t>& judgements) {
    for (Sample& sample : samples_) sample.dim = true;
    for (const std::size_t index : judgements) samples_[index].dim = false;
    update();
}

void ErrorPlot::mark(std::optional<std::size_t> judgement) {
    if (judgement && judgement != marked_) ensureVisible(static_cast<double>(*judgement + 1));
    marked_ = judgement;
    update();
}

ErrorPlot::Scale ErrorPlot::scale() const {
    const QRectF area = plotArea();
    const double zero = area.bottom() - kLane / 2;
    const double top = area.top() + kLane / 2;
    return {horizontal(), {decades_, zero - kLane, anyInfinite_ ? top + kLane : top}, zero, top};
}

QPointF ErrorPlot::pointOf(std::size_t judgement) const {
    return scale().at(judgement, samples_[judgement].local);
}

std::vector<Tick> ErrorPlot::verticalTicks() const {
    const Scale map = scale();
    std::vector<Tick> ticks = decadeTicks(map.decades, 13);
    ticks.push_back({map.zero, tr("≈ 0")});
    if (anyInfinite_) ticks.push_back({map.infinity, tr("∞, NaN")});
    return ticks;
}

/// The half-open range of indices whose pixel columns lie between the two.
std::pair<std::size_t, std::size_t> ErrorPlot::samplesBetween(double left, double right) const {
    const auto index = [this](double order) {
        return static_cast<std::size_t>(std::clamp(order, 0.0, static_cast<double>(samples_.size())));
    };
    return {index(std::ceil(horizontal().valueAt(left)) - 1), index(std::floor(horizontal().valueAt(right)))};
}

std::optional<std::size_t> ErrorPlot::nearest(const QPointF& point) const {
    const Scale map = scale();
    const double reach = std::max(kReach, (map.order.pixelOf(1) - map.order.pixelOf(0)) / 2);
    const auto [first, end] = samplesBetween(point.x() - reach, point.x() + reach);
    std::optional<std::size_t> best;
    double least = HUGE_VAL;
    for (std::size_t index = first; index < end; ++index) {
        const QPointF local = map.at(index, samples_[index].local) - point;
        const QPointF accumulated = map.at(index, samples_[index].accumulated) - point;
        double distance = std::min(std::hypot(local.x(), local.y()), std::hypot(local.x(), accumulated.y()) + 2);
        // A fault's badge covers its neighbours, so it takes the clicks on it.
        if ((*findings_)[index].verdict == Verdict::Fault && std::hypot(local.x(), local.y()) < 8) distance -= 8;
        if (distance < least) {
            least = distance;
            best = index;
        }
    }
    return best;
}

QString ErrorPlot::describeAt(const QPointF& point) const {
    const std::optional<std::size_t> index = nearest(point);
    return index ? QString::fromStdString(findings_->describe(*index)) : QString();
}

void ErrorPlot::clickAt(const QPointF& point) {
    if (const std::optional<std::size_t> index = nearest(point); index && picked) picked(*index);
}

void ErrorPlot::paintLine(QPainter& painter) const {
    const Scale map = scale();
    auto [first, end] = samplesBetween(0, width());
    first -= first > 0 ? 1 : 0;
    end = std::min(end + 1, samples_.size());
    const QColor colour = theme().accent;
    if (static_cast<double>(end - first) < plotArea().width() / 2) {
        painter.setPen(QPen(colour, 1.5, Qt::SolidLine, Qt::RoundCap));
        for (std::size_t index = first; index + 1 < end; ++index) {
            painter.drawLine(map.at(index, samples_[index].accumulated),
                             map.at(index + 1, samples_[index + 1].accumulated));
        }
        return;
    }
    // Each pixel column gets one bar over all its samples and the one before, so that no spike is lost.
    for (std::size_t index = first; index < end;) {
        const QPointF start = map.at(index, samples_[index].accumulated);
        const QPointF before = index > first ? map.at(index - 1, samples_[index - 1].accumulated) : start;
        Range rows{before.y(), before.y()};
        for (; index < end; ++index) {
            const QPointF point = map.at(index, samples_[index].accumulated);
            if (std::floor(point.x()) != std::floor(start.x())) break;
            rows = {std::min(rows.low, point.y()), std::max(rows.high, point.y())};
        }
        const double left = std::min(std::floor(before.x()) + 1, std::floor(start.x()));
        painter.fillRect(QRectF(left, rows.low - 0.75, std::floor(start.x()) + 1 - left, rows.length() + 1.5), colour);
    }
}

void ErrorPlot::paintMarkers(QPainter& painter) const {
    const Scale map = scale();
    const auto [first, end] = samplesBetween(0, width());
    const double perPixel = static_cast<double>(end - first) / plotArea().width();
    const double size = perPixel > 0.25 ? 2 : 3;
    // One marker stands for all of its kind in a cell, which bounds the drawing by the area, not by the samples.
    const double cell = perPixel > 2 ? 5 : 2;
    const auto columns = static_cast<std::size_t>(width() / cell) + 2;
    std::vector<bool> taken;
    for (const bool dim : {true, false}) {
        painter.setOpacity(dim ? 0.2 : 1);
        for (const Verdict verdict : kBestFirst) {
            const QColor colour = theme().colourOf(verdict);
            taken.assign(columns * (static_cast<std::size_t>(height() / cell) + 2), false);
            for (std::size_t index = first; index < end; ++index) {
                if (samples_[index].dim != dim || (*findings_)[index].verdict != verdict) continue;
                const QPointF at = map.at(index, samples_[index].local);
                const std::size_t slot = static_cast<std::size_t>(at.y() / cell) * columns +
                                         static_cast<std::size_t>(std::max(at.x(), 0.0) / cell);
                if (slot >= taken.size() || taken[slot]) continue;
                taken[slot] = true;
                paintMarker(painter, at, verdict, colour, size);
            }
        }
    }
}

void ErrorPlot::paintData(QPainter& painter) const {
    if (samples_.empty()) return;
    const QRectF area = plotArea();
    QColor lane = theme().neutral;
    lane.setAlphaF(0.1F);
    painter.fillRect(QRectF(area.left(), area.bottom() - kLane, area.width(), kLane), lane);
    if (anyInfinite_) painter.fillRect(QRectF(area.left(), area.top(), area.width(), kLane), lane);
    if (marked_) {
        painter.setPen(QPen(theme().muted, 1, Qt::DashLine));
        const double x = std::floor(pointOf(*marked_).x()) + 0.5;
        if (x >= area.left() && x <= area.right()) painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()));
    }
    paintLine(painter);
    paintMarkers(painter);
    painter.setBrush(Qt::NoBrush);
    const auto ring = [&](std::optional<std::size_t> index, const QColor& colour) {
        painter.setPen(QPen(colour, 1.5));
        const double radius = index && (*findings_)[*index].verdict == Verdict::Fault ? 9.5 : 7;
        if (index) painter.drawEllipse(pointOf(*index), radius, radius);
    };
    if (hover()) ring(nearest(*hover()), theme().muted);
    ring(marked_, theme().text);
}

void ErrorPlot::paintLegend(QPainter& painter, const QRectF& line) const {
    double x = line.left();
    const double y = line.center().y() + 2;
    const auto write = [&](const QString& text, bool bold = false) {
        painter.setFont(textFont(11, bold));
        painter.setPen(bold ? theme().text : theme().muted);
        const double advance = painter.fontMetrics().horizontalAdvance(text);
        painter.drawText(QRectF(x, y - 9, advance + 2, 18), Qt::AlignVCenter, text);
        x += advance + 12;
    };
    write(tr("Local error"), true);
    for (const Verdict verdict : kBestFirst) {
        paintMarker(painter, {x + 5, y}, verdict, theme().colourOf(verdict), 3);
        x += verdict == Verdict::Fault ? 17 : 14;
        write(display(toString(verdict)));
    }
    painter.fillRect(QRectF(x + 6, y - 1, 16, 2), theme().accent);
    x += 28;
    write(tr("Accumulated"), true);
    const QString unit = tr("share of the largest magnitude, in execution order");
    painter.setFont(textFont(11));
    if (x + painter.fontMetrics().horizontalAdvance(unit) > line.right()) return;
    x = line.right() - painter.fontMetrics().horizontalAdvance(unit);
    write(unit);
}

}  // namespace opscope::viewer
