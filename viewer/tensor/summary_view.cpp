#include "tensor/summary_view.h"

#include <algorithm>
#include <cmath>

#include <QMouseEvent>
#include <QPainter>

#include <opscope/base/text.h>

#include "shell/theme.h"
#include "tensor/colour_scale.h"

namespace opscope::viewer {
namespace {

constexpr int kRows = 4;
constexpr int kRowHeight = 19;
constexpr int kColumnWidth = 140;
constexpr int kGap = 16;

QString countText(std::uint64_t count) {
    return QString::fromStdString(withCommas(count));
}

}  // namespace

SummaryView::SummaryView(QWidget* parent) : QWidget(parent) {
    setObjectName("tensorSummary");
    setFixedHeight(kRows * kRowHeight);
    setMouseTracking(true);
}

void SummaryView::present(const Statistics& statistics, std::size_t elements, const Histogram& histogram) {
    const std::uint64_t infinities = statistics.positiveInfinities + statistics.negativeInfinities;
    const auto finite = [&](double value) {
        return statistics.nans + infinities < elements ? shortNumber(value) : QStringLiteral("–");
    };
    figures_ = {{tr("Min"), finite(statistics.minimum)},
                {tr("Max"), finite(statistics.maximum)},
                {tr("Mean"), finite(statistics.mean)},
                {tr("Std dev"), finite(statistics.deviation)},
                {tr("Count"), countText(elements)},
                {tr("Zeros"), countText(statistics.zeros)},
                {tr("NaN"), countText(statistics.nans), statistics.nans > 0},
                {tr("Inf"), countText(infinities), infinities > 0}};
    QStringList spoken;
    for (const Figure& figure : figures_) spoken << figure.name + u' ' + figure.text;
    setAccessibleDescription(spoken.join(QStringLiteral(", ")));
    histogram_ = histogram;
    reach_ = reachOf(statistics);
    hoveredBin_.reset();
    update();
}

QRectF SummaryView::plot() const {
    return QRectF(rect()).adjusted(2 * (kColumnWidth + kGap), 2, 0, -16);
}

void SummaryView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    for (int at = 0; at < std::ssize(figures_); ++at) {
        const Figure& figure = figures_[at];
        const QRect line(at / kRows * (kColumnWidth + kGap), at % kRows * kRowHeight, kColumnWidth, kRowHeight);
        painter.setFont(textFont(12));
        painter.setPen(theme().muted);
        painter.drawText(line, Qt::AlignVCenter, figure.name);
        painter.setFont(textFont(12, figure.alarming));
        painter.setPen(figure.alarming ? theme().bad : theme().text);
        painter.drawText(line, Qt::AlignVCenter | Qt::AlignRight, figure.text);
    }
    if (!histogram_.counts.empty() && plot().width() >= 64) paintHistogram(painter);
}

void SummaryView::paintHistogram(QPainter& painter) const {
    const QRectF area = plot();
    const std::vector<std::uint64_t>& counts = histogram_.counts;
    const double width = area.width() / static_cast<double>(counts.size());
    // Heights are logarithmic, or one outlier among a million would have no bar.
    const double tallest = std::log1p(static_cast<double>(*std::max_element(counts.begin(), counts.end())));
    const ColourScale colours(1);
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
        const double height = area.height() * std::log1p(static_cast<double>(counts[bin])) / tallest;
        const double middle = reach_ > 0 ? (histogram_.edge(bin) / 2 + histogram_.edge(bin + 1) / 2) / reach_ : 0;
        const QColor colour(colours(std::copysign(0.4 + 0.4 * std::abs(middle), middle)));
        const double inset = width > 32 ? (width - 30) / 2 : width > 5 ? 0.5 : 0;
        painter.fillRect(QRectF(area.left() + width * static_cast<double>(bin) + inset, area.bottom() - height,
                                width - 2 * inset, height),
                         bin == hoveredBin_ ? theme().text : colour);
    }
    painter.fillRect(QRectF(area.left(), area.bottom(), area.width(), 1), theme().border);
    painter.setFont(textFont(10));
    painter.setPen(hoveredBin_ ? theme().text : theme().muted);
    const QRectF labels(area.left(), area.bottom() + 3, area.width(), 13);
    if (hoveredBin_) {
        painter.drawText(labels, Qt::AlignHCenter,
                         tr("%1 from %2 up to %3")
                             .arg(countText(counts[*hoveredBin_]), shortNumber(histogram_.edge(*hoveredBin_), 3),
                                  shortNumber(histogram_.edge(*hoveredBin_ + 1), 3)));
        return;
    }
    painter.drawText(labels, Qt::AlignLeft, shortNumber(histogram_.low, 3));
    painter.drawText(labels, Qt::AlignRight, shortNumber(histogram_.high, 3));
    if (area.width() >= 190) painter.drawText(labels, Qt::AlignHCenter, tr("log count"));
}

void SummaryView::mouseMoveEvent(QMouseEvent* event) {
    hoveredBin_.reset();
    const double share = (event->position().x() - plot().left()) / plot().width();
    if (share >= 0 && share < 1 && !histogram_.counts.empty()) {
        hoveredBin_ = static_cast<std::size_t>(share * static_cast<double>(histogram_.counts.size()));
    }
    update();
}

void SummaryView::leaveEvent(QEvent* /*event*/) {
    hoveredBin_.reset();
    update();
}

}  // namespace opscope::viewer
