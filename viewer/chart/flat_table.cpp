#include "chart/flat_table.h"

#include <QHeaderView>
#include <QTableView>

namespace opscope::viewer {

void flattenTable(QTableView& table) {
    table.horizontalHeader()->setObjectName("flatHeader");  // The theme's style sheet knows it by this name.
    table.horizontalHeader()->setHighlightSections(false);
    table.verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    table.verticalHeader()->setDefaultSectionSize(24);
    table.verticalHeader()->hide();
    table.setFrameShape(QFrame::NoFrame);
    table.setShowGrid(false);
    table.setTabKeyNavigation(false);
    table.setSelectionBehavior(QTableView::SelectRows);
    table.setSelectionMode(QTableView::SingleSelection);
    table.setHorizontalScrollMode(QTableView::ScrollPerPixel);
}

}  // namespace opscope::viewer
