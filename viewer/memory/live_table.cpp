#include "memory/live_table.h"

#include <algorithm>

#include <QHeaderView>
#include <QPainter>

#include <opscope/analysis/phrases.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "memory/memory_charts.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

enum LiveColumn : std::uint8_t { kName, kSize, kShare, kDetail, kBorn, kFreed, kSource };

/// In the order of LiveColumn.
constexpr TableColumn kColumns[] = {
    {"Tensor", 140, CellKind::Name, "What is live at the cursor"},
    {"Size", 80, CellKind::Number, "The bytes of its buffers", kLargestFirst},
    {"Share", 100, CellKind::Number, "Of all that is live at the cursor", kLargestFirst},
    {"Type", 170, CellKind::Words, "What it holds", kMuted},
    {"From", 64, CellKind::Number, "The first step at which it takes memory", kMuted},
    {"Until", 64, CellKind::Number, "The last step at which it takes memory", kMuted},
    {"Source", 130, CellKind::Name, "The line that made its largest tensor", kMuted}};

/// In the order of LiveGrouping.
constexpr const char* kNameTitles[] = {"Tensor", "Scope", "Source line"};

double shareOf(const LiveListing& listing, const LiveRow& row) {
    const std::uint64_t all = listing.plan->lifetimes().liveBytes[listing.step];
    return all == 0 ? 0 : static_cast<double>(row.bytes) / static_cast<double>(all);
}

QString cellOf(const LiveListing& listing, const LiveRow& row, int column) {
    if (column == kShare) return QStringLiteral("%1%").arg(100 * shareOf(listing, row), 0, 'f', 1);
    const std::string cells[] = {row.name,  row.size, {}, row.detail, withCommas(row.first), withCommas(row.last),
                                 row.source};
    return QString::fromStdString(cells[column]);
}

void decorate(QPainter& painter, const LiveListing& listing, const LiveRow& row, int column, QRect& room) {
    if (column == kName) {
        const MemoryPlan& plan = *listing.plan;
        const QColor colour = memoryColour(plan, plan.makerOf(row.largest), listing.grouping == LiveGrouping::Scope);
        painter.fillRect(room.left() + 8, room.center().y() - 4, 9, 9, mix(theme().panel, colour, 0.7F));
        room.adjust(24, 0, 0, 0);
    } else if (column == kShare) {
        painter.fillRect(QRectF(room.left(), room.top() + 5, room.width() * shareOf(listing, row), room.height() - 10),
                         mix(theme().panel, theme().accent, 0.3F));
    }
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
    if (maker) row.source = printable(fileAndLine(sourceOf(plan.graph(), maker)));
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

LiveTable::LiveTable(QWidget* parent) : FlatTable(kColumns, kName, parent) {
    horizontalHeader()->setSortIndicator(kSize, Qt::DescendingOrder);
}

void LiveTable::present(LiveListing listing) {
    const auto live = std::make_shared<const LiveListing>(std::move(listing));
    const bool byTensor = live->grouping == LiveGrouping::Tensor;
    listing_ = live;
    TableRows shown{.count = live->rows.size(), .titles = {{kName, tr(kNameTitles[static_cast<int>(live->grouping)])}}};
    if (!byTensor) shown.titles[kDetail] = tr("Holds");
    shown.cell = [=](std::size_t row, int column) { return cellOf(*live, live->rows[row], column); };
    shown.describe = [=](std::size_t row) {
        const std::string lead = byTensor ? "" : live->rows[row].name + "\nThe largest: ";
        return QString::fromStdString(lead + live->plan->describe(live->rows[row].largest));
    };
    shown.decorate = [=](QPainter& painter, std::size_t row, int column, CellLook& look) {
        decorate(painter, *live, live->rows[row], column, look.room);
    };
    shown.picked = [this, live](std::size_t row) { picked(live->plan->selectionOf(live->rows[row].largest)); };
    setRows(std::move(shown));
}

void LiveTable::mark(std::optional<std::size_t> buffer) {
    if (!listing_) return;
    const std::vector<LiveRow>& rows = listing_->rows;
    const auto holds = [&](const LiveRow& row) {
        return std::count(row.buffers.begin(), row.buffers.end(), buffer) > 0;
    };
    markRow(std::find_if(rows.begin(), rows.end(), holds) - rows.begin());
}

}  // namespace opscope::viewer
