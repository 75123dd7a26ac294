#include "compare/judgement_table.h"

#include <algorithm>

#include <QEvent>
#include <QHeaderView>
#include <QPainter>

#include "compare/findings.h"
#include "graph/colouring.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr int kRowHeight = 24;
constexpr int kVerdictRole = Qt::UserRole;

struct Heading {
    const char* title;
    int width;  // For the node, the least: it takes what the others leave.
    bool numeric;
    const char* meaning;
};

/// In the order of Column.
constexpr Heading kHeadings[] = {
    {"Order", 62, true, "Its place in execution order"},
    {"Verdict", 100, false, "Whether rounding explains its local error"},
    {"Node", 130, false, "The node that leads the region, and how many more share its verdict"},
    {"Op", 106, false, "The ops of the region"},
    {"Local", 66, true, "The error against the reference run from the nearest observed values"},
    {"Accum.", 70, true, "The accumulated error, against the reference run from the graph's inputs"},
    {"Of bound", 80, true, "The largest share of its rounding bound that an element uses"},
    {"Wrong", 66, true, "How many elements are past their bound"},
    {"Source", 124, false, "The line that made the node"}};

Qt::Alignment alignmentOf(int column) {
    return Qt::AlignVCenter | (kHeadings[column].numeric ? Qt::AlignRight : Qt::AlignLeft);
}

class CellPainter final : public QAbstractItemDelegate {
public:
    using QAbstractItemDelegate::QAbstractItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return {option.fontMetrics.horizontalAdvance(index.data().toString()) + 36, kRowHeight};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const auto verdict = static_cast<Verdict>(index.data(kVerdictRole).toInt());
        const auto column = static_cast<Column>(index.column());
        const bool fault = verdict == Verdict::Fault;
        painter->save();
        if (option.state.testFlag(QStyle::State_Selected)) {
            painter->fillRect(option.rect, theme().tint(theme().accent));
        } else if (fault) {
            painter->fillRect(option.rect, theme().tint(theme().bad));
        }
        QRect text = option.rect.adjusted(8, 0, -8, 0);
        if (column == Column::Verdict) {
            painter->setRenderHint(QPainter::Antialiasing);
            paintBadge(*painter, QPointF(text.left() + 7, text.top() + kRowHeight / 2.0), 7, swatchOf(verdict));
            text.adjust(20, 0, 6, 0);
        }
        const bool quiet = column == Column::Order || column == Column::Op || column == Column::Source;
        const bool alarming =
            fault && (column == Column::Verdict || column == Column::Bound || column == Column::Wrong);
        painter->setFont(textFont(12));
        painter->setPen(alarming ? theme().bad : quiet ? theme().muted : theme().text);
        // Exporters' names differ at their ends, and so do source lines.
        const Qt::TextElideMode mode =
            column == Column::Node || column == Column::Source ? Qt::ElideLeft : Qt::ElideRight;
        painter->drawText(text, static_cast<int>(alignmentOf(index.column())),
                          painter->fontMetrics().elidedText(index.data().toString(), mode, text.width()));
        painter->restore();
    }
};

}  // namespace

struct JudgementTable::Model final : QAbstractTableModel {
    explicit Model(QTableView* view) : QAbstractTableModel(view), header(view->horizontalHeader()) {}

    void reset(std::shared_ptr<const Findings> source, std::vector<std::size_t> listed) {
        beginResetModel();
        findings = std::move(source);
        rows = std::move(listed);
        endResetModel();
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows.size());
    }
    int columnCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(std::size(kHeadings));
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
        if (role == Qt::TextAlignmentRole) return static_cast<int>(alignmentOf(section));
        if (role == Qt::ToolTipRole) return tr(kHeadings[section].meaning);
        if (role == Qt::InitialSortOrderRole) {
            const bool worstFirst =
                section == static_cast<int>(Column::Verdict) || (section > 0 && kHeadings[section].numeric);
            return static_cast<int>(worstFirst ? Qt::DescendingOrder : Qt::AscendingOrder);
        }
        if (role != Qt::DisplayRole) return {};
        // A style sheet takes away the header's own arrow.
        const QString title = tr(kHeadings[section].title);
        if (section != header->sortIndicatorSection()) return title;
        const QChar arrow = header->sortIndicatorOrder() == Qt::AscendingOrder ? u'▴' : u'▾';
        return kHeadings[section].numeric ? arrow + (u' ' + title) : title + u' ' + arrow;
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const std::size_t judgement = rows[index.row()];
        if (role == kVerdictRole) return static_cast<int>((*findings)[judgement].verdict);
        if (role == Qt::ToolTipRole) return plainTooltip(QString::fromStdString(findings->describe(judgement)));
        if (role != Qt::DisplayRole) return {};
        return QString::fromStdString(findings->cell(judgement, static_cast<Column>(index.column())));
    }

    const QHeaderView* header;
    std::shared_ptr<const Findings> findings;
    std::vector<std::size_t> rows;
};

JudgementTable::JudgementTable(QWidget* parent) : QTableView(parent), model_(new Model(this)) {
    setModel(model_);
    setItemDelegate(new CellPainter(this));
    setFrameShape(QFrame::NoFrame);
    setShowGrid(false);
    setTabKeyNavigation(false);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    verticalHeader()->setDefaultSectionSize(kRowHeight);
    QHeaderView* header = horizontalHeader();
    header->setHighlightSections(false);
    header->setSortIndicator(0, Qt::AscendingOrder);
    for (int column = 0; column < header->count(); ++column) setColumnWidth(column, kHeadings[column].width);
    restyle();
}

void JudgementTable::restyle() {
    dark_ = theme().dark;
    horizontalHeader()->setStyleSheet(
        QStringLiteral("QHeaderView { background: %1; font-size: 11px; }"
                       "QHeaderView::section { background: %1; color: %2; padding: 5px 8px; border: none;"
                       " border-bottom: 1px solid %3; }")
            .arg(theme().panel.name(), theme().muted.name(), theme().border.name()));
}

void JudgementTable::changeEvent(QEvent* event) {
    QTableView::changeEvent(event);
    if (event->type() == QEvent::StyleChange && dark_ != theme().dark) restyle();
}

void JudgementTable::present(std::shared_ptr<const Findings> findings, std::vector<std::size_t> rows) {
    model_->reset(std::move(findings), std::move(rows));
}

void JudgementTable::mark(std::optional<std::size_t> judgement) {
    const std::vector<std::size_t>& rows = model_->rows;
    const auto found = std::find(rows.begin(), rows.end(), judgement);
    const int row = found == rows.end() ? -1 : static_cast<int>(found - rows.begin());
    if (row == currentIndex().row()) return;
    const bool inView = row >= 0 && viewport()->rect().contains(QRect(0, rowViewportPosition(row), 1, kRowHeight));
    marking_ = true;
    setCurrentIndex(model_->index(row, std::max(columnAt(0), 0)));
    marking_ = false;
    if (row >= 0 && !inView) scrollTo(currentIndex(), PositionAtCenter);
}

void JudgementTable::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) {
    QTableView::selectionChanged(selected, deselected);
    if (!marking_ && !selected.isEmpty() && picked) picked(model_->rows[selected.front().top()]);
}

void JudgementTable::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    const auto node = static_cast<int>(Column::Node);
    const int others = horizontalHeader()->length() - columnWidth(node);
    setColumnWidth(node, std::max(kHeadings[node].width, viewport()->width() - others));
}

}  // namespace opscope::viewer
