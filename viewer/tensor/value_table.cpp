#include "tensor/value_table.h"

#include <algorithm>
#include <cmath>

#include <QHeaderView>
#include <QKeyEvent>

#include "shell/number_text.h"
#include "shell/theme.h"
#include "tensor/colour_scale.h"

namespace opscope::viewer {

/// A header keeps a record for each section, so a very long axis is shown in stretches.
constexpr std::int64_t kStretch = 100'000;

class ValueTable::Model final : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    /// Returns the index of the slice's current element.
    QModelIndex present(const std::shared_ptr<const TensorSummary>& summary, Slice slice) {
        if (slice.rowAxis == Slice::kNoAxis) std::swap(slice.rowAxis, slice.columnAxis);  // A vector reads downwards.
        const std::int64_t row = slice.indexAlong(slice.rowAxis) % kStretch;
        const std::int64_t column = slice.indexAlong(slice.columnAxis) % kStretch;
        if (slice.rowAxis != Slice::kNoAxis) slice.index[slice.rowAxis] -= row;
        if (slice.columnAxis != Slice::kNoAxis) slice.index[slice.columnAxis] -= column;
        if (summary != summary_ || slice != corner_) {
            beginResetModel();
            summary_ = summary;
            corner_ = std::move(slice);
            colours_ = ColourScale(summary ? reachOf(summary->statistics) : 0);
            endResetModel();
        }
        return index(static_cast<int>(row), static_cast<int>(column));
    }

    std::size_t positionOf(const QModelIndex& cell) const {
        return corner_.position(corner_.indexAlong(corner_.gridAxis), corner_.indexAlong(corner_.rowAxis) + cell.row(),
                                corner_.indexAlong(corner_.columnAxis) + cell.column());
    }

    int rowCount(const QModelIndex& parent) const override { return countAlong(corner_.rowAxis, parent); }
    int columnCount(const QModelIndex& parent) const override { return countAlong(corner_.columnAxis, parent); }

    QVariant data(const QModelIndex& cell, int role) const override {
        if (!cell.isValid()) return {};
        const auto text = [&] { return QString::fromStdString(elementText(summary_->tensor, positionOf(cell))); };
        switch (role) {
        case Qt::DisplayRole:
            return text();
        case Qt::ToolTipRole:
            return plainTooltip(text());
        case Qt::TextAlignmentRole:
            return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
        case Qt::BackgroundRole: {
            const double value = summary_->numbers.get(positionOf(cell));
            if (dark_ != theme().dark) colours_ = ColourScale(reachOf(summary_->statistics));
            dark_ = theme().dark;
            return mix(theme().panel, QColor(colours_(value)), std::isfinite(value) ? 0.28F : 0.45F);
        }
        default:
            return {};
        }
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (role != Qt::DisplayRole) return {};
        const int axis = orientation == Qt::Vertical ? corner_.rowAxis : corner_.columnAxis;
        return axis == Slice::kNoAxis ? QString() : QString::number(corner_.indexAlong(axis) + section);
    }

private:
    int countAlong(int axis, const QModelIndex& parent) const {
        if (parent.isValid() || !summary_) return 0;
        return static_cast<int>(std::min(kStretch, corner_.sizeAlong(axis) - corner_.indexAlong(axis)));
    }

    std::shared_ptr<const TensorSummary> summary_;
    Slice corner_;  // Its current element is the table's first.
    mutable ColourScale colours_{0};
    mutable bool dark_ = theme().dark;  // The theme of `colours_`.
};

ValueTable::ValueTable(QWidget* parent) : QTableView(parent), model_(new Model(this)) {
    setObjectName("valueTable");
    setModel(model_);
    setFrameShape(QFrame::NoFrame);
    setSelectionMode(SingleSelection);
    setTabKeyNavigation(false);
    setCornerButtonEnabled(false);
    setWordWrap(false);
    setShowGrid(false);
    setStyleSheet(
        QStringLiteral("QHeaderView::section, QTableCornerButton::section { border: none; padding: 2px 3px; "
                       "background: palette(alternate-base); }"));
    verticalHeader()->setMinimumWidth(36);
    verticalHeader()->setMinimumSectionSize(20);
    verticalHeader()->setDefaultSectionSize(20);
    verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    verticalHeader()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
    horizontalHeader()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
}

void ValueTable::present(const std::shared_ptr<const TensorSummary>& summary, const Slice& slice) {
    presenting_ = true;
    const QModelIndex current = model_->present(summary, slice);
    if (summary) {
        // Room for the longest text of the type, since a number cut short would be another number.
        const ElementType type = summary->tensor.type();
        const int digits = type == ElementType::String ? 30
                           : isComplex(type)           ? (bitWidth(type) == 64 ? 31 : 49)
                           : isFloat(type)             ? (bitWidth(type) == 64 ? 24 : 15)
                                           : 5 + static_cast<int>(std::log10(reachOf(summary->statistics) + 1));
        textWidth_ = fontMetrics().horizontalAdvance(u'0') * digits + 8;
        fitColumns();
    }
    if (current != currentIndex()) {
        setCurrentIndex(current);
        executeDelayedItemsLayout();
        updateGeometries();
        scrollTo(current, PositionAtCenter);
    }
    presenting_ = false;
}

/// A whole number of columns fills the view, so that its edge cuts no number in two.
void ValueTable::fitColumns() {
    const int room = std::max(viewport()->width(), textWidth_);
    const int width = room / (room / textWidth_);
    if (width != horizontalHeader()->defaultSectionSize()) horizontalHeader()->setDefaultSectionSize(width);
}

void ValueTable::resizeEvent(QResizeEvent* event) {
    if (model_->rowCount({}) > 0) fitColumns();
    QTableView::resizeEvent(event);
    scrollTo(currentIndex());
}

void ValueTable::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QTableView::currentChanged(current, previous);
    if (!presenting_ && current.isValid()) picked(model_->positionOf(current));
}

void ValueTable::keyPressEvent(QKeyEvent* event) {
    // Searching by typed text would format every element of a column.
    if (event->text().isEmpty() || event->matches(QKeySequence::Copy)) {
        QTableView::keyPressEvent(event);
    } else {
        event->ignore();
    }
}

}  // namespace opscope::viewer
