#include "compare/judgement_table.h"

#include <algorithm>

#include <QHeaderView>
#include <QPainter>

#include "compare/findings.h"
#include "graph/colouring.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

/// In the order of Column.
constexpr TableColumn kColumns[] = {
    {"Order", 62, CellKind::Number, "Its place in execution order", kMuted},
    {"Verdict", 100, CellKind::Words, "Whether rounding explains its local error", kLargestFirst},
    {"Node", 130, CellKind::Name, "The node that leads the region, and how many more share its verdict"},
    {"Op", 106, CellKind::Words, "The ops of the region", kMuted},
    {"Local", 66, CellKind::Number, "The error against the reference run from the nearest observed values",
     kLargestFirst},
    {"Accum.", 70, CellKind::Number, "The accumulated error, against the reference run from the graph's inputs",
     kLargestFirst},
    {"Of bound", 80, CellKind::Number, "The largest share of its rounding bound that an element uses", kLargestFirst},
    {"Wrong", 66, CellKind::Number, "How many elements are past their bound", kLargestFirst},
    {"Source", 124, CellKind::Name, "The line that made the node", kMuted}};

void decorate(QPainter& painter, Verdict verdict, Column column, CellLook& look) {
    if (column == Column::Verdict) {
        painter.setRenderHint(QPainter::Antialiasing);
        paintBadge(painter, QPointF(look.room.left() + 7, QRectF(look.room).center().y()), 7, swatchOf(verdict));
        look.room.adjust(20, 0, 6, 0);
    }
    const bool telling = column == Column::Verdict || column == Column::Bound || column == Column::Wrong;
    if (verdict == Verdict::Fault && telling) look.ink = theme().bad;
}

}  // namespace

JudgementTable::JudgementTable(QWidget* parent) : FlatTable(kColumns, static_cast<int>(Column::Node), parent) {
    horizontalHeader()->setSortIndicator(static_cast<int>(Column::Order), Qt::AscendingOrder);
}

void JudgementTable::present(const std::shared_ptr<const Findings>& findings, std::vector<std::size_t> rows) {
    const auto listed = std::make_shared<const std::vector<std::size_t>>(std::move(rows));
    const auto verdictOf = [=](std::size_t row) { return (*findings)[(*listed)[row]].verdict; };
    rows_ = listed;
    TableRows shown{.count = listed->size()};
    shown.cell = [=](std::size_t row, int column) {
        return QString::fromStdString(findings->cell((*listed)[row], static_cast<Column>(column)));
    };
    shown.describe = [=](std::size_t row) { return QString::fromStdString(findings->describe((*listed)[row])); };
    shown.alarming = [=](std::size_t row) { return verdictOf(row) == Verdict::Fault; };
    shown.decorate = [=](QPainter& painter, std::size_t row, int column, CellLook& look) {
        decorate(painter, verdictOf(row), static_cast<Column>(column), look);
    };
    shown.picked = [this, listed](std::size_t row) { picked((*listed)[row]); };
    setRows(std::move(shown));
}

void JudgementTable::mark(std::optional<std::size_t> judgement) {
    if (rows_) markRow(std::find(rows_->begin(), rows_->end(), judgement) - rows_->begin());
}

}  // namespace opscope::viewer
