#include "chart/flat_table.h"

#include <algorithm>

#include <QHeaderView>
#include <QPainter>

#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr int kRowHeight = 24;

int alignmentOf(const TableColumn& column) {
    return static_cast<int>(Qt::AlignVCenter | (column.kind == CellKind::Number ? Qt::AlignRight : Qt::AlignLeft));
}

}  // namespace

struct FlatTable::Model final : QAbstractTableModel {
    Model(std::span<const TableColumn> all, QTableView* view)
        : QAbstractTableModel(view), columns(all), header(view->horizontalHeader()) {}

    void reset(TableRows next) {
        beginResetModel();
        rows = std::move(next);
        endResetModel();
    }

    int rowCount(const QModelIndex& at) const override { return at.isValid() ? 0 : static_cast<int>(rows.count); }
    int columnCount(const QModelIndex& at) const override {
        return at.isValid() ? 0 : static_cast<int>(columns.size());
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (orientation != Qt::Horizontal || section < 0 || section >= std::ssize(columns)) return {};
        const TableColumn& column = columns[section];
        if (role == Qt::TextAlignmentRole) return alignmentOf(column);
        if (role == Qt::ToolTipRole) return tr(column.meaning);
        if (role == Qt::InitialSortOrderRole) {
            return static_cast<int>((column.traits & kLargestFirst) != 0 ? Qt::DescendingOrder : Qt::AscendingOrder);
        }
        if (role != Qt::DisplayRole) return {};
        // A style sheet takes away the header's own arrow.
        const QString title = rows.titles.contains(section) ? rows.titles.at(section) : tr(column.title);
        if (section != header->sortIndicatorSection()) return title;
        const QChar arrow = header->sortIndicatorOrder() == Qt::AscendingOrder ? u'▴' : u'▾';
        return column.kind == CellKind::Number ? arrow + (u' ' + title) : title + u' ' + arrow;
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        if (role == Qt::ToolTipRole) return plainTooltip(rows.describe(index.row()));
        return role == Qt::DisplayRole ? rows.cell(index.row(), index.column()) : QVariant();
    }

    std::span<const TableColumn> columns;
    const QHeaderView* header;
    TableRows rows;
};

struct FlatTable::CellPainter final : QAbstractItemDelegate {
    explicit CellPainter(Model* source) : QAbstractItemDelegate(source), model(source) {}

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return {option.fontMetrics.horizontalAdvance(index.data().toString()) + 36, kRowHeight};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const TableColumn& column = model->columns[index.column()];
        const TableRows& rows = model->rows;
        painter->save();
        if (option.state.testFlag(QStyle::State_Selected)) {
            painter->fillRect(option.rect, theme().tint(theme().accent));
        } else if (rows.alarming && rows.alarming(index.row())) {
            painter->fillRect(option.rect, theme().tint(theme().bad));
        }
        CellLook look{option.rect.adjusted(8, 0, -8, 0), (column.traits & kMuted) != 0 ? theme().muted : theme().text};
        rows.decorate(*painter, index.row(), index.column(), look);
        painter->setFont(textFont(12));
        painter->setPen(look.ink);
        const Qt::TextElideMode mode = column.kind == CellKind::Name ? Qt::ElideLeft : Qt::ElideRight;
        painter->drawText(look.room, alignmentOf(column),
                          painter->fontMetrics().elidedText(index.data().toString(), mode, look.room.width()));
        painter->restore();
    }

    const Model* model;
};

FlatTable::FlatTable(std::span<const TableColumn> columns, int stretched, QWidget* parent)
    : QTableView(parent), model_(new Model(columns, this)), stretched_(stretched) {
    setModel(model_);
    setItemDelegate(new CellPainter(model_));
    horizontalHeader()->setObjectName("flatHeader");  // The theme's style sheet knows it by this name.
    horizontalHeader()->setHighlightSections(false);
    verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    verticalHeader()->setDefaultSectionSize(kRowHeight);
    verticalHeader()->hide();
    setFrameShape(QFrame::NoFrame);
    setShowGrid(false);
    setTabKeyNavigation(false);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    for (int column = 0; column < std::ssize(columns); ++column) setColumnWidth(column, columns[column].width);
}

void FlatTable::setRows(TableRows rows) {
    model_->reset(std::move(rows));
}

void FlatTable::markRow(std::ptrdiff_t row) {
    const QModelIndex index = model_->index(static_cast<int>(row), std::max(columnAt(0), 0));
    if (index.row() == currentIndex().row()) return;
    const bool inView =
        index.isValid() && viewport()->rect().contains(QRect(0, rowViewportPosition(index.row()), 1, kRowHeight));
    marking_ = true;
    setCurrentIndex(index);
    marking_ = false;
    if (index.isValid() && !inView) scrollTo(index, PositionAtCenter);
}

void FlatTable::stretch() {
    const int others = horizontalHeader()->length() - columnWidth(stretched_);
    setColumnWidth(stretched_, std::max(model_->columns[stretched_].width, viewport()->width() - others));
}

void FlatTable::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) {
    QTableView::selectionChanged(selected, deselected);
    if (marking_ || selected.isEmpty()) return;
    const auto picked = model_->rows.picked;  // A copy, since the table may be filled anew meanwhile.
    picked(selected.front().top());
}

void FlatTable::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    stretch();
}

}  // namespace opscope::viewer
