#include "memory/live_table.h"

#include <algorithm>

#include <QHeaderView>
#include <QPainter>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "chart/flat_table.h"
#include "memory/memory_charts.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

enum LiveColumn : std::uint8_t { kName, kSize, kShare, kDetail, kBorn, kFreed, kSource, kColumns };
constexpr int kWidths[kColumns] = {140, 80, 100, 170, 64, 64, 130};  // The name takes what the others leave.

Qt::Alignment alignmentOf(int column) {
    const bool text = column == kName || column == kDetail || column == kSource;
    return Qt::AlignVCenter | (text ? Qt::AlignLeft : Qt::AlignRight);
}

LiveRow rowOf(const MemoryPlan& plan, std::size_t step, std::vector<std::size_t> buffers) {
    const std::vector<Buffer>& all = plan.lifetimes().buffers;
    LiveRow row{.buffers = std::move(buffers), .first = step, .last = step};
    std::size_t largest = row.buffers.front();
    for (const std::size_t index : row.buffers) {
        row.bytes += all[index].bytes;
        row.first = std::min(row.first, all[index].first);
        row.last = std::max(row.last, all[index].last);
        if (all[index].bytes > all[largest].bytes) largest = index;
    }
    row.largest = plan.tenancyAt(largest, step);
    row.size = row.bytes == 0 ? plan.sizeOf(row.largest) : formatBytes(row.bytes);
    const NodeId maker = plan.makerOf(row.largest);
    if (const SourceLocation line = maker ? sourceOf(plan.graph(), maker) : SourceLocation(); line.isValid()) {
        row.source = printable(line.file.substr(line.file.rfind('/') + 1)) + ":" + std::to_string(line.line);
    }
    return row;
}

bool precedes(const LiveRow& a, const LiveRow& b, int column) {
    switch (column) {
    case kName:
        return a.name < b.name;
    case kDetail:
        return std::pair(a.buffers.size(), a.detail) < std::pair(b.buffers.size(), b.detail);
    case kBorn:
        return a.first < b.first;
    case kFreed:
        return a.last < b.last;
    case kSource:
        return a.source < b.source;
    default:
        return a.bytes < b.bytes;
    }
}

}  // namespace

LiveListing listLive(std::shared_ptr<const MemoryPlan> plan, std::size_t step, LiveGrouping grouping, int column,
                     bool descending) {
    std::vector<LiveRow> rows;
    if (grouping == LiveGrouping::Tensor) {
        for (const std::size_t buffer : liveAt(plan->lifetimes(), step)) {
            LiveRow& row = rows.emplace_back(rowOf(*plan, step, {buffer}));
            row.name = plan->nameOf(row.largest);
            row.detail = plan->typeOf(row.largest);
        }
    } else {
        const auto by = grouping == LiveGrouping::Scope ? MemoryGrouping::Scope : MemoryGrouping::SourceLine;
        for (const MemoryShare& share : sharesAt(plan->graph(), plan->lifetimes(), step, by)) {
            LiveRow& row = rows.emplace_back(rowOf(*plan, step, share.buffers));
            row.name = printable(share.label);
            row.detail = countOf(share.buffers.size(), "buffer");
        }
    }
    std::stable_sort(rows.begin(), rows.end(), [=](const LiveRow& a, const LiveRow& b) {
        return descending ? precedes(b, a, column) : precedes(a, b, column);
    });
    return {std::move(plan), step, grouping, std::move(rows)};
}

struct LiveTable::Model final : QAbstractTableModel {
    explicit Model(QTableView* view) : QAbstractTableModel(view), header(view->horizontalHeader()) {}

    void reset(LiveListing next) {
        beginResetModel();
        listing = std::move(next);
        endResetModel();
    }

    double shareOf(const LiveRow& row) const {
        const std::uint64_t all = listing.plan->lifetimes().liveBytes[listing.step];
        return all == 0 ? 0 : static_cast<double>(row.bytes) / static_cast<double>(all);
    }

    int rowCount(const QModelIndex& at) const override {
        return at.isValid() ? 0 : static_cast<int>(listing.rows.size());
    }
    int columnCount(const QModelIndex& at) const override { return at.isValid() ? 0 : int{kColumns}; }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (orientation != Qt::Horizontal || section < 0 || section >= kColumns) return {};
        if (role == Qt::TextAlignmentRole) return static_cast<int>(alignmentOf(section));
        if (role == Qt::InitialSortOrderRole && (section == kSize || section == kShare))
            return int{Qt::DescendingOrder};
        if (role != Qt::DisplayRole) return {};
        const char* const names[] = {"Tensor", "Scope", "Source line"};
        const char* const detail = listing.grouping == LiveGrouping::Tensor ? "Type" : "Holds";
        const char* const titles[kColumns] = {
            names[static_cast<int>(listing.grouping)], "Size", "Share", detail, "From", "Until", "Source"};
        if (section != header->sortIndicatorSection()) return tr(titles[section]);
        return tr(titles[section]) + (header->sortIndicatorOrder() == Qt::AscendingOrder ? tr(" ▴") : tr(" ▾"));
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const LiveRow& row = listing.rows[index.row()];
        if (role == Qt::ToolTipRole) {
            const std::string lead = listing.grouping == LiveGrouping::Tensor ? "" : row.name + "\nThe largest: ";
            return plainTooltip(QString::fromStdString(lead + listing.plan->describe(row.largest)));
        }
        if (role != Qt::DisplayRole) return {};
        if (index.column() == kShare) return QStringLiteral("%1%").arg(100 * shareOf(row), 0, 'f', 1);
        const std::string cells[kColumns] = {
            row.name, row.size, {}, row.detail, withCommas(row.first), withCommas(row.last), row.source};
        return QString::fromStdString(cells[index.column()]);
    }

    const QHeaderView* header;
    LiveListing listing;
};

struct LiveTable::CellPainter final : QAbstractItemDelegate {
    explicit CellPainter(Model* source) : QAbstractItemDelegate(source), model(source) {}

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return option.fontMetrics.size(0, index.data().toString()) + QSize(36, 8);
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const LiveListing& listing = model->listing;
        const LiveRow& row = listing.rows[index.row()];
        const int column = index.column();
        if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(option.rect, theme().tint(theme().accent));
        QRect room = option.rect.adjusted(8, 0, -8, 0);
        if (column == kName) {
            const QColor colour = memoryColour(*listing.plan, listing.plan->makerOf(row.largest),
                                               listing.grouping == LiveGrouping::Scope);
            painter->fillRect(room.left() + 8, room.center().y() - 4, 9, 9, mix(theme().panel, colour, 0.7F));
            room.adjust(24, 0, 0, 0);
        } else if (column == kShare) {
            painter->fillRect(
                QRectF(room.left(), room.top() + 5, room.width() * model->shareOf(row), room.height() - 10),
                mix(theme().panel, theme().accent, 0.3F));
        }
        painter->setFont(textFont(12));
        painter->setPen(column <= kShare ? theme().text : theme().muted);
        const Qt::TextElideMode mode = column == kDetail ? Qt::ElideRight : Qt::ElideLeft;
        painter->drawText(room, static_cast<int>(alignmentOf(column)),
                          painter->fontMetrics().elidedText(index.data().toString(), mode, room.width()));
    }

    const Model* model;
};

LiveTable::LiveTable(QWidget* parent) : QTableView(parent), model_(new Model(this)) {
    setModel(model_);
    setItemDelegate(new CellPainter(model_));
    flattenTable(*this);
    horizontalHeader()->setSortIndicator(kSize, Qt::DescendingOrder);
    for (int column = 0; column < kColumns; ++column) setColumnWidth(column, kWidths[column]);
}

void LiveTable::present(LiveListing listing) {
    model_->reset(std::move(listing));
}

void LiveTable::mark(std::optional<std::size_t> buffer) {
    const std::vector<LiveRow>& rows = model_->listing.rows;
    const auto found = std::find_if(rows.begin(), rows.end(), [&](const LiveRow& row) {
        return std::count(row.buffers.begin(), row.buffers.end(), buffer) > 0;
    });
    const int row = found == rows.end() ? -1 : static_cast<int>(found - rows.begin());
    if (row == currentIndex().row()) return;
    marking_ = true;
    setCurrentIndex(model_->index(row, kName));
    marking_ = false;
}

void LiveTable::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) {
    QTableView::selectionChanged(selected, deselected);
    if (marking_ || selected.isEmpty() || !picked) return;
    picked(model_->listing.plan->selectionOf(model_->listing.rows[selected.front().top()].largest));
}

void LiveTable::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    const int spare = viewport()->width() - horizontalHeader()->length();
    setColumnWidth(kName, std::max(kWidths[kName], columnWidth(kName) + spare));
}

}  // namespace opscope::viewer
