#include "timeline/profile_table.h"

#include <algorithm>

#include <QHeaderView>
#include <QPainter>

#include "shell/theme.h"
#include "timeline/profile_listing.h"

namespace opscope::viewer {
namespace {

constexpr int kRowHeight = 24;
constexpr int kBarRole = Qt::UserRole;  // A row's time as a share of the slowest row's.
constexpr int kShareTextWidth = 48;
constexpr int kRoomyWidth = 700;

/// In the order of ProfileColumn.
constexpr struct {
    const char* title;
    int width;
    const char* meaning;
} kColumns[] = {{"", 120, "What the kernels are grouped by"},
                {"Op", 124, "The op that leads the kernel, and how many more are fused with it"},
                {"Calls", 58, "Kernel calls in one pass"},
                {"Time", 76, "In one pass, without the bodies that it ran"},
                {"Share", 124, "Of the time in all kernels"},
                {"FLOP/s", 76, "Operations, estimated from shapes, over its time"},
                {"Bytes", 82, "Of its kernels' operands and results"},
                {"Source", 130, "The line that made its slowest node"}};

/// In the order of ProfileGrouping.
constexpr const char* kNameTitles[] = {"Node", "Op", "Scope", "Source line"};

bool numeric(int column) {
    return column >= static_cast<int>(ProfileColumn::Calls) && column <= static_cast<int>(ProfileColumn::Bytes);
}

int flagsOf(int column) {
    return static_cast<int>(Qt::AlignVCenter | (numeric(column) ? Qt::AlignRight : Qt::AlignLeft));
}

class ProfileHeader final : public QHeaderView {
public:
    explicit ProfileHeader(QWidget* parent) : QHeaderView(Qt::Horizontal, parent) {
        setSectionsClickable(true);
        setFixedHeight(kRowHeight + 2);
    }

protected:
    void paintSection(QPainter* painter, const QRect& rect, int section) const override {
        QString title = model()->headerData(section, Qt::Horizontal).toString();
        if (section == sortIndicatorSection()) {
            const QChar arrow = sortIndicatorOrder() == Qt::AscendingOrder ? u'▴' : u'▾';
            title = numeric(section) ? arrow + (u' ' + title) : title + u' ' + arrow;
        }
        painter->fillRect(rect, theme().panel);
        painter->fillRect(rect.adjusted(0, rect.height() - 1, 0, 0), theme().border);
        painter->setFont(textFont(11));
        painter->setPen(theme().muted);
        painter->drawText(rect.adjusted(8, 0, -8, 0), flagsOf(section), title);
    }
};

class ProfileCell final : public QAbstractItemDelegate {
public:
    using QAbstractItemDelegate::QAbstractItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
        return {kColumns[index.column()].width, kRowHeight};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Theme& colours = theme();
        const auto column = static_cast<ProfileColumn>(index.column());
        const QRect inner = option.rect.adjusted(8, 0, -8, 0);
        painter->save();
        if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(option.rect, colours.tint(colours.accent));
        if (column == ProfileColumn::Share && inner.width() > kShareTextWidth) {
            const double length = (inner.width() - kShareTextWidth) * index.data(kBarRole).toDouble();
            painter->fillRect(QRectF(inner.left(), inner.center().y() - 3, std::max(length, 1.0), 8),
                              mix(colours.panel, colours.accent, 0.7F));
        }
        const bool quiet =
            column == ProfileColumn::Op || column == ProfileColumn::Calls || column == ProfileColumn::Source;
        painter->setPen(quiet ? colours.muted : colours.text);
        painter->setFont(textFont(12));
        const Qt::TextElideMode mode = column == ProfileColumn::Op ? Qt::ElideRight : Qt::ElideLeft;
        painter->drawText(inner, flagsOf(index.column()),
                          painter->fontMetrics().elidedText(index.data().toString(), mode, inner.width()));
        painter->restore();
    }
};

}  // namespace

struct ProfileTable::Model final : QAbstractTableModel {
    using QAbstractTableModel::beginResetModel;
    using QAbstractTableModel::endResetModel;
    using QAbstractTableModel::QAbstractTableModel;

    ProfileGrouping grouping() const { return listing ? listing->grouping() : ProfileGrouping::Node; }
    int rowCount(const QModelIndex& at) const override { return at.isValid() ? 0 : static_cast<int>(rows.size()); }
    int columnCount(const QModelIndex& at) const override {
        return at.isValid() ? 0 : static_cast<int>(std::size(kColumns));
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (orientation == Qt::Vertical || section < 0 || section >= std::ssize(kColumns)) return {};
        switch (role) {
        case Qt::DisplayRole:
            return tr(section == 0 ? kNameTitles[static_cast<int>(grouping())] : kColumns[section].title);
        case Qt::ToolTipRole:
            return tr(kColumns[section].meaning);
        case Qt::InitialSortOrderRole:
            return static_cast<int>(numeric(section) ? Qt::DescendingOrder : Qt::AscendingOrder);
        default:
            return {};
        }
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const std::size_t row = rows[index.row()];
        const std::vector<ProfileRow>& all = listing->profile().rows;
        switch (role) {
        case Qt::DisplayRole:
            return listing->cell(row, static_cast<ProfileColumn>(index.column()));
        case Qt::ToolTipRole:
            return plainTooltip(listing->describe(row));
        case kBarRole:
            return all[row].timeNs / std::max(all.front().timeNs, 1.0);
        default:
            return {};
        }
    }

    std::shared_ptr<const ProfileListing> listing;
    std::vector<std::size_t> rows;
};

ProfileTable::ProfileTable(QWidget* parent) : QTableView(parent), model_(new Model(this)) {
    setHorizontalHeader(new ProfileHeader(this));
    setModel(model_);
    horizontalHeader()->setSortIndicator(static_cast<int>(ProfileColumn::Time), Qt::DescendingOrder);
    for (int column = 0; column < std::ssize(kColumns); ++column) setColumnWidth(column, kColumns[column].width);
    verticalHeader()->setDefaultSectionSize(kRowHeight);
    verticalHeader()->hide();
    setItemDelegate(new ProfileCell(this));
    setSelectionMode(SingleSelection);
    setSelectionBehavior(SelectRows);
    setHorizontalScrollMode(ScrollPerPixel);
    setTabKeyNavigation(false);
    setFrameShape(QFrame::NoFrame);
    setShowGrid(false);
}

void ProfileTable::present(std::shared_ptr<const ProfileListing> listing, std::vector<std::size_t> rows) {
    model_->beginResetModel();
    model_->listing = std::move(listing);
    model_->rows = std::move(rows);
    model_->endResetModel();
    fitColumns();
}

void ProfileTable::mark(std::optional<std::size_t> row) {
    const auto position = std::find(model_->rows.begin(), model_->rows.end(), row) - model_->rows.begin();
    const QModelIndex index = model_->index(static_cast<int>(position), 0);  // Invalid past the end.
    if (index.row() == currentIndex().row()) return;
    marking_ = true;
    setCurrentIndex(index);
    marking_ = false;
}

void ProfileTable::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) {
    QTableView::selectionChanged(selected, deselected);
    if (marking_ || selected.isEmpty() || !picked) return;
    picked(model_->rows[selected.front().top()]);
}

void ProfileTable::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    fitColumns();
}

void ProfileTable::fitColumns() {
    // A row of many nodes has no one op or line.
    const bool byNode = model_->grouping() == ProfileGrouping::Node;
    setColumnHidden(static_cast<int>(ProfileColumn::Op), !byNode || width() < kRoomyWidth);
    setColumnHidden(static_cast<int>(ProfileColumn::Source), !byNode);
    const int spare = viewport()->width() - horizontalHeader()->length();
    setColumnWidth(0, std::max(columnWidth(0) + spare, kColumns[0].width));
}

}  // namespace opscope::viewer
