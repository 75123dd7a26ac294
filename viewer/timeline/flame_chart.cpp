#include "timeline/flame_chart.h"

#include <algorithm>
#include <cmath>

#include <QMouseEvent>
#include <QPainter>

#include <opscope/analysis/duration_text.h>
#include <opscope/ops/op.h>

#include "graph/colouring.h"
#include "shell/document.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr double kLowestLevel = 15;
constexpr double kTallestLevel = 24;
constexpr double kLowestKernels = 38;
constexpr double kTallestKernels = 160;
constexpr double kLaneGap = 4;
constexpr double kStripe = 5;
constexpr double kReach = 3;  // How many pixels the pointer may miss a bar by.
constexpr double kShortestNs = 100;

std::span<const FlameBar> barsIn(std::span<const FlameBar> bars, const Range& range) {
    const auto first = std::partition_point(bars.begin(), bars.end(), [&](auto& bar) { return bar.end < range.low; });
    return {first, std::partition_point(first, bars.end(), [&](auto& bar) { return bar.start <= range.high; })};
}

QColor fillOf(const FlameBar& bar) {
    const Theme& colours = theme();
    if (bar.role == BarRole::Scope) return mix(colours.panel, colours.accent, colours.dark ? 0.22F : 0.13F);
    if (bar.role == BarRole::Reorder) return mix(colours.panel, colours.neutral, 0.25F);
    return mix(colours.panel, colours.colourOf(bar.category), bar.role == BarRole::Step ? 0.25F : 0.48F);
}

QBrush reorderHatch() {
    return {theme().muted, Qt::BDiagPattern};
}

bool alarming(std::optional<Verdict> verdict) {
    return verdict > Verdict::Ok;
}

}  // namespace

void FlameChart::present(std::shared_ptr<const PassView> pass) {
    pass_ = std::move(pass);
    marked_ = nullptr;
    emphasised_.clear();
    setExtent({0, std::max(pass_ ? pass_->spanNs : 0, kShortestNs)}, kShortestNs);
}

void FlameChart::mark(const FlameBar* bar) {
    marked_ = bar;
    if (bar != nullptr && (bar->end < view().low || bar->start > view().high))
        ensureVisible((bar->start + bar->end) / 2);
    update();
}

void FlameChart::emphasise(std::span<const NodeId> nodes) {
    emphasised_.assign(pass_ && !nodes.empty() ? pass_->document->graph().nodes.size() : 0, false);
    if (!emphasised_.empty()) {
        for (const NodeId node : nodes) emphasised_[node.index()] = true;
    }
    update();
}

bool FlameChart::dimmed(const FlameBar& bar) const {
    return !emphasised_.empty() && bar.kernel != nullptr && !(bar.node && emphasised_[bar.node.index()]);
}

void FlameChart::zoomTo(const FlameBar& bar) {
    const double margin = (bar.end - bar.start) / 25;
    setView({bar.start - margin, bar.end + margin});
}

std::vector<FlameChart::Row> FlameChart::rows() const {
    if (!pass_) return {};
    const QRectF area = plotArea();
    const Range shown{horizontal().valueAt(area.left()), horizontal().valueAt(area.right())};
    const double stepsHeight = pass_->steps.empty() ? 0 : kLowestLevel + 2;
    const double room = std::max(area.height() - kLowestKernels - stepsHeight - 2 * kLaneGap, 0.0);
    const std::size_t all = pass_->levels.size();
    const std::size_t count = std::min(all, static_cast<std::size_t>(room / kLowestLevel));

    // Where levels must be left out, those go first that say least: the ones with one bar across most of the view.
    std::size_t first = 0;
    const auto fillsView = [&](const FlameBar& bar) {
        return std::min(bar.end, view().high) - std::max(bar.start, view().low) > 0.9 * view().length();
    };
    for (; first + count < all; ++first) {
        const auto bars = barsIn(pass_->levels[first], shown);
        if (std::none_of(bars.begin(), bars.end(), fillsView)) break;
    }

    std::vector<Row> rows;
    rows.reserve(count + 2);
    const double height = std::min(std::floor(room / std::max(static_cast<double>(count), 1.0)), kTallestLevel);
    double top = area.top();
    for (std::size_t level = first; level < first + count; ++level, top += height)
        rows.push_back({barsIn(pass_->levels[level], shown), top, height - 1});
    if (count > 0) {
        if (const std::size_t deeper = all - first - count; deeper > 0) rows.back().title = tr("%1 more").arg(deeper);
        rows.front().title = first > 0 ? tr("%1 above").arg(first) : tr("scopes");
    }
    top += kLaneGap;
    const double kernelsHeight = std::min(area.bottom() - top - stepsHeight - kLaneGap, kTallestKernels);
    rows.push_back({barsIn(pass_->kernels, shown), top, kernelsHeight, tr("kernels")});
    if (stepsHeight > 0)
        rows.push_back({barsIn(pass_->steps, shown), top + kernelsHeight + 1, stepsHeight - 1, tr("steps")});
    return rows;
}

QRectF FlameChart::rectOf(const FlameBar& bar) const {
    const std::less<const FlameBar*> before;
    for (const Row& row : rows()) {
        if (before(&bar, row.bars.data()) || !before(&bar, row.bars.data() + row.bars.size())) continue;
        const double left = std::max(std::floor(horizontal().pixelOf(bar.start)), 0.0);
        const double right = std::min<double>(std::floor(horizontal().pixelOf(bar.end)), width());
        return {left, row.top, std::max(right - left - 1, 1.0), row.height};
    }
    return {};
}

const FlameBar* FlameChart::barAt(const QPointF& point) const {
    const Axis axis = horizontal();
    const double time = axis.valueAt(point.x());
    const auto distance = [time](const FlameBar& bar) { return std::max(bar.start - time, time - bar.end); };
    for (const Row& row : rows()) {
        if (point.y() < row.top || point.y() > row.top + row.height) continue;
        const auto near = barsIn(row.bars, {axis.valueAt(point.x() - kReach), axis.valueAt(point.x() + kReach)});
        const auto found =
            std::min_element(near.begin(), near.end(), [&](auto& a, auto& b) { return distance(a) < distance(b); });
        return found == near.end() ? nullptr : &*found;
    }
    return nullptr;
}

std::vector<Tick> FlameChart::horizontalTicks() const {
    const Axis axis = horizontal();
    double scale = 1;
    QString unit = QStringLiteral("ns");
    for (const char* larger : {"µs", "ms", "s"}) {
        if (view().high < 2000 * scale) break;
        scale *= 1000;
        unit = QString::fromUtf8(larger);
    }
    std::vector<Tick> ticks;
    for (const double value : roundValues(axis, 80, 1))
        ticks.push_back({axis.pixelOf(value), QString::number(value / scale, 'g', 12) + u' ' + unit});
    return ticks;
}

void FlameChart::paintBar(QPainter& painter, const FlameBar& bar, const QRectF& box) const {
    painter.fillRect(box, fillOf(bar));
    if (bar.role == BarRole::Reorder) return painter.fillRect(box, reorderHatch());
    QRectF text = box.intersected(plotArea()).adjusted(4, 0, -2, 0);
    if (text.width() < 18) return;
    if (alarming(bar.verdict)) text.adjust(box.height() < kLowestKernels ? 14 : 0, 0, 0, 0);
    const auto write = [&](const QString& words, const QRectF& place, Qt::TextElideMode mode) {
        const QString cut = painter.fontMetrics().elidedText(words, mode, static_cast<int>(place.width()));
        if (cut.size() > 2 || cut == words) painter.drawText(place, Qt::AlignVCenter | Qt::TextSingleLine, cut);
    };
    painter.setPen(theme().text);
    if (box.height() < kLowestKernels) return write(display(bar.label), text, Qt::ElideRight);
    const QRectF line(text.left(), text.center().y() - 14, text.width(), 14);
    write(display(bar.label), line, Qt::ElideRight);
    const QString time = QString::fromStdString(durationText(bar.end - bar.start));
    painter.setPen(mix(fillOf(bar), theme().text, 0.7F));
    if (painter.fontMetrics().horizontalAdvance(time) < line.width())
        write(time, line.translated(0, 14), Qt::ElideNone);
}

void FlameChart::paintRow(QPainter& painter, const Row& row) const {
    const Axis axis = horizontal();
    const auto column = [&](double time) { return std::floor(std::clamp<double>(axis.pixelOf(time), 0, width())); };
    const auto weight = [this](const FlameBar& bar) { return std::pair(!dimmed(bar), bar.end - bar.start); };
    std::vector<std::pair<double, Verdict>> badges;
    for (std::size_t next = 0; next < row.bars.size();) {
        // Bars that start in one pixel column are drawn as the weightiest of them, with the marks of all.
        const FlameBar* chosen = &row.bars[next];
        const double left = column(chosen->start);
        const double limit = axis.valueAt(left + 1);
        std::optional<Verdict> verdict;
        bool fallback = false;
        double right = left;
        do {
            const FlameBar& bar = row.bars[next];
            const double end = column(bar.end);
            if (end > left + 1 && &bar != chosen) break;  // A wide bar is drawn as itself.
            if (weight(bar) > weight(*chosen)) chosen = &bar;
            verdict = std::max(verdict, bar.verdict);
            fallback = fallback || bar.role == BarRole::Fallback;
            right = end;
        } while (++next < row.bars.size() && row.bars[next].start < limit);
        const double span = right - left;
        const QRectF box(left, row.top, span > 2 ? span - 1 : std::max(span, 1.0), row.height);
        painter.setOpacity(dimmed(*chosen) ? 0.3 : 1);
        paintBar(painter, *chosen, box);
        if (fallback) painter.fillRect(QRectF(left, box.bottom() - 3, box.width(), 3), theme().text);
        painter.setOpacity(1);
        if (!verdict || !alarming(verdict)) continue;
        painter.fillRect(QRectF(left, box.top(), box.width(), kStripe), theme().colourOf(verdict));
        if (verdict == Verdict::Fault || span > 20)
            badges.emplace_back(std::max(left, plotArea().left()) + std::min(span / 2, 9.0), *verdict);
    }
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    for (const auto& [x, verdict] : badges) paintBadge(painter, QPointF(x, row.top + 7), 6, swatchOf(verdict));
    painter.restore();
}

void FlameChart::paintData(QPainter& painter) const {
    painter.setRenderHint(QPainter::Antialiasing, false);
    painter.setFont(textFont(11));
    for (const Row& row : rows()) paintRow(painter, row);
    painter.setBrush(Qt::NoBrush);
    const auto outline = [&](const FlameBar* bar, double thickness) {
        const QRectF box = bar != nullptr ? rectOf(*bar) : QRectF();
        painter.setPen(QPen(theme().text, thickness, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        if (!box.isNull()) painter.drawRect(box);
    };
    if (const auto& point = hover()) outline(barAt(*point), 1);
    outline(marked_, 2);
}

void FlameChart::paintLegend(QPainter& painter, const QRectF& line) const {
    if (!pass_) return;
    painter.setFont(textFont(10));
    painter.setPen(theme().muted);
    for (const Row& row : rows())
        painter.drawText(QRectF(0, row.top, plotArea().left() - 2, row.height), Qt::AlignRight | Qt::AlignVCenter,
                         row.title);

    painter.setFont(textFont(11));
    double x = line.left();
    const auto add = [&](const QString& label, const QBrush& brush, double height) {
        const double advance = painter.fontMetrics().horizontalAdvance(label);
        if (x + 15 + advance > line.right()) return;
        painter.fillRect(QRectF(x, line.center().y() + 6 - height, 11, height), brush);
        painter.drawText(QRectF(x + 15, line.top(), advance + 2, line.height()), Qt::AlignVCenter, label);
        x += advance + 27;
    };
    if (pass_->reorderNs > 0) add(tr("reorder"), reorderHatch(), 11);
    if (pass_->fallbackNs > 0) add(tr("fallback"), theme().text, 3);
    const auto& verdicts = pass_->document->verdicts;
    for (const Verdict verdict : {Verdict::Fault, Verdict::Inherited, Verdict::Unchecked}) {
        if (pass_->document->compared() && std::find(verdicts.begin(), verdicts.end(), verdict) != verdicts.end())
            add(display(verdictName(verdict)), theme().colourOf(verdict), kStripe);
    }
    for (const LegendEntry& entry : legendOf(Colouring::Category)) {
        for (unsigned index = 0; pass_->categories >> index != 0; ++index) {
            const auto category = static_cast<OpCategory>(index);
            if ((pass_->categories >> index & 1U) == 0 || theme().colourOf(category) != entry.swatch.colour) continue;
            add(entry.label, fillOf({.category = category}), 11);
            break;
        }
    }
}

QString FlameChart::describeAt(const QPointF& point) const {
    const FlameBar* bar = barAt(point);
    return bar != nullptr ? QString::fromStdString(pass_->describe(*bar)) : QString();
}

void FlameChart::clickAt(const QPointF& point) {
    if (const FlameBar* bar = barAt(point); bar != nullptr && picked) picked(*bar);
}

void FlameChart::mouseDoubleClickEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) return event->ignore();
    if (const FlameBar* bar = barAt(event->position())) return zoomTo(*bar);
    fit();
}

}  // namespace opscope::viewer
