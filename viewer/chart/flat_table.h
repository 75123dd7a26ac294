#pragma once

class QTableView;

namespace opscope::viewer {

/// Gives a table the look of those under a chart: no grid or frame, a quiet header, one whole row selected at a time.
void flattenTable(QTableView& table);

}  // namespace opscope::viewer
