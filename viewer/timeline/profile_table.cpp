#include "timeline/profile_table.h"

#include <algorithm>

#include <QHeaderView>
#include <QPainter>

#include "shell/theme.h"
#include "timeline/profile_listing.h"

namespace opscope::viewer {
namespace {

constexpr int kShareTextWidth = 48;
constexpr int kRoomyWidth = 700;

/// In the order of ProfileColumn.
constexpr TableColumn kColumns[] = {
    {"Node", 120, CellKind::Name, "What the kernels are grouped by"},
    {"Op", 124, CellKind::Words, "The op that leads the kernel, and how many more are fused with it", kMuted},
    {"Calls", 58, CellKind::Number, "Kernel calls in one pass", kMuted | kLargestFirst},
    {"Time", 76, CellKind::Number, "In one pass, without the bodies that it ran", kLargestFirst},
    {"Share", 124, CellKind::Number, "Of the time in all kernels", kLargestFirst},
    {"FLOP/s", 76, CellKind::Number, "Operations, estimated from shapes, over its time", kLargestFirst},
    {"Bytes", 82, CellKind::Number, "Of its kernels' operands and results", kLargestFirst},
    {"Source", 130, CellKind::Name, "The line that made its slowest node", kMuted}};

/// In the order of ProfileGrouping.
constexpr const char* kNameTitles[] = {"Node", "Op", "Scope", "Source line"};

/// The slowest row's bar is the full length.
void paintShare(QPainter& painter, const Profile& profile, std::size_t row, const QRect& room) {
    if (room.width() <= kShareTextWidth) return;
    const double share = profile.rows[row].timeNs / std::max(profile.rows.front().timeNs, 1.0);
    const double length = std::max((room.width() - kShareTextWidth) * share, 1.0);
    painter.fillRect(QRectF(room.left(), room.center().y() - 3, length, 8), mix(theme().panel, theme().accent, 0.7F));
}

}  // namespace

ProfileTable::ProfileTable(QWidget* parent) : FlatTable(kColumns, static_cast<int>(ProfileColumn::Name), parent) {
    horizontalHeader()->setSortIndicator(static_cast<int>(ProfileColumn::Time), Qt::DescendingOrder);
}

void ProfileTable::present(const std::shared_ptr<const ProfileListing>& listing, std::vector<std::size_t> rows) {
    const ProfileGrouping grouping = listing ? listing->grouping() : ProfileGrouping::Node;
    const auto listed = std::make_shared<const std::vector<std::size_t>>(std::move(rows));
    rows_ = listed;
    byNode_ = grouping == ProfileGrouping::Node;
    TableRows shown{.count = listed->size(), .titles = {{0, tr(kNameTitles[static_cast<int>(grouping)])}}};
    shown.cell = [=](std::size_t row, int column) {
        return listing->cell((*listed)[row], static_cast<ProfileColumn>(column));
    };
    shown.describe = [=](std::size_t row) { return listing->describe((*listed)[row]); };
    shown.decorate = [=](QPainter& painter, std::size_t row, int column, const CellLook& look) {
        if (column == static_cast<int>(ProfileColumn::Share))
            paintShare(painter, listing->profile(), (*listed)[row], look.room);
    };
    shown.picked = [this, listed](std::size_t row) { picked((*listed)[row]); };
    setRows(std::move(shown));
    fitColumns();
}

void ProfileTable::mark(std::optional<std::size_t> row) {
    if (rows_) markRow(std::find(rows_->begin(), rows_->end(), row) - rows_->begin());
}

void ProfileTable::resizeEvent(QResizeEvent* event) {
    FlatTable::resizeEvent(event);
    fitColumns();
}

void ProfileTable::fitColumns() {
    // A row of many nodes has no one op or line.
    setColumnHidden(static_cast<int>(ProfileColumn::Op), !byNode_ || width() < kRoomyWidth);
    setColumnHidden(static_cast<int>(ProfileColumn::Source), !byNode_);
    stretch();
}

}  // namespace opscope::viewer
