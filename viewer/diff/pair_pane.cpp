#include "diff/pair_pane.h"

#include <algorithm>
#include <cmath>

#include <QBoxLayout>
#include <QEvent>
#include <QHeaderView>
#include <QPainter>
#include <QTreeWidget>

#include "diff/linked_graphs.h"
#include "shell/theme.h"

namespace opscope::viewer {

class DeltaPlot final : public QWidget {
public:
    DeltaPlot(const std::vector<DeltaHistogram>& histograms, QWidget* parent)
        : QWidget(parent), histograms_(histograms) {
        setObjectName("deltaPlot");
        setFixedWidth(250);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.fillRect(0, 0, 1, height(), theme().border);
        painter.setFont(textFont(11));
        const double each = std::min(170.0, height() / std::max(1.0, static_cast<double>(histograms_.size())));
        QRectF area(14, 6, width() - 28, each - 10);
        for (const DeltaHistogram& histogram : histograms_) {
            paintHistogram(painter, histogram, area);
            area.translate(0, each);
        }
    }

private:
    static void paintHistogram(QPainter& painter, const DeltaHistogram& histogram, const QRectF& area) {
        const QString reach = QString::number(histogram.reach, 'g', 3);
        painter.setPen(theme().text);
        painter.drawText(area, Qt::AlignTop | Qt::AlignLeft, tr("B − A in %1").arg(display(histogram.label)));
        painter.setPen(theme().muted);
        painter.drawText(area, Qt::AlignBottom | Qt::AlignLeft, u'−' + reach);
        painter.drawText(area, Qt::AlignBottom | Qt::AlignHCenter, QStringLiteral("0"));
        painter.drawText(area, Qt::AlignBottom | Qt::AlignRight, u'+' + reach);
        const QRectF plot = area.adjusted(0, 19, 0, -17);
        const auto heightOf = [](std::uint64_t count) { return std::log1p(static_cast<double>(count)); };
        const double tallest = heightOf(*std::max_element(histogram.bins.begin(), histogram.bins.end()));
        const double step = plot.width() / static_cast<double>(histogram.bins.size());
        double left = plot.left();
        for (const std::uint64_t count : histogram.bins) {
            const double bar = std::max(0.0, plot.height()) * heightOf(count) / tallest;
            painter.fillRect(QRectF(left, plot.bottom() - bar, step - 1, bar), swatchOf(Mark::Changed).colour);
            left += step;
        }
        painter.fillRect(QRectF(plot.left(), plot.bottom(), plot.width(), 1), theme().edge);
    }

    const std::vector<DeltaHistogram>& histograms_;
};

PairPane::PairPane(QWidget* parent) : QWidget(parent) {
    table_ = new QTreeWidget(this);
    table_->setObjectName("pairTable");
    table_->setFrameShape(QFrame::NoFrame);
    table_->setRootIsDecorated(false);
    table_->setHeaderLabels({QString(), QStringLiteral("A"), QStringLiteral("B")});
    table_->header()->setSectionResizeMode(QHeaderView::Stretch);
    table_->header()->setSectionResizeMode(0, QHeaderView::Fixed);
    table_->header()->resizeSection(0, 170);
    plot_ = new DeltaPlot(facts_.histograms, this);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(0);
    row->addWidget(table_, 1);
    row->addWidget(plot_);
    fill();
}

void PairPane::present(PairFacts facts) {
    facts_ = std::move(facts);
    fill();
}

void PairPane::changeEvent(QEvent* event) {
    if (event->type() == QEvent::StyleChange && plot_ != nullptr) fill();
    QWidget::changeEvent(event);
}

void PairPane::fill() {
    table_->clear();
    const auto addRow = [this](const QStringList& cells, bool differs) {
        auto* item = new QTreeWidgetItem(table_, cells);
        item->setSizeHint(0, {0, 21});
        item->setForeground(0, differs ? theme().text : theme().muted);
        item->setFont(0, textFont(12, differs));
        for (int column = 0; column < cells.size(); ++column) {
            if (!cells[column].isEmpty()) item->setToolTip(column, plainTooltip(cells[column]));
            if (differs) item->setBackground(column, theme().tint(swatchOf(Mark::Changed).colour));
        }
        return item;
    };
    const auto cell = [](const std::string& text) { return text.empty() ? QStringLiteral("–") : display(text); };
    for (const PairRow& row : facts_.rows) {
        addRow({display(row.label), cell(row.sides[kSideA]), cell(row.sides[kSideB])}, row.differs);
        if (row.size.empty()) continue;
        QTreeWidgetItem* size = addRow({tr("      differs by %1").arg(display(row.size))}, true);
        size->setFont(0, textFont(12));
        size->setFirstColumnSpanned(true);
    }
    if (facts_.rows.empty())
        addRow({tr("Select a node to compare it with its partner.")}, false)->setFirstColumnSpanned(true);
    plot_->setHidden(facts_.histograms.empty());
    plot_->update();
}

}  // namespace opscope::viewer
