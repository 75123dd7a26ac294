#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>

#include <QTableView>

namespace opscope::viewer {

enum class CellKind : std::uint8_t {
    Name,    ///< Elided at its start, since exporters' names and source lines differ at their ends.
    Words,   ///< Elided at its end.
    Number,  ///< Set to the right.
};

/// The traits of a column.
inline constexpr unsigned kMuted = 1;
inline constexpr unsigned kLargestFirst = 2;  ///< How a first click on its heading sorts.

struct TableColumn {
    const char* title;
    int width;  ///< For the column that stretches, the least.
    CellKind kind;
    const char* meaning;  ///< The heading's tooltip.
    unsigned traits = 0;
};

/// Where a cell's text goes, and in what colour.
struct CellLook {
    QRect room;
    QColor ink;
};

/// What a FlatTable shows. The functions must own what they read, and are asked only about the rows in view.
struct TableRows {
    std::size_t count = 0;
    std::map<int, QString> titles;  ///< By column, where they differ from the usual ones.
    std::function<QString(std::size_t row, int column)> cell;
    std::function<QString(std::size_t row)> describe;  ///< Plain text, for a tooltip.
    std::function<bool(std::size_t row)> alarming;     ///< Optional: the row is tinted red.

    /// Paints what goes behind or beside a cell's text, and may change the text's look.
    std::function<void(QPainter&, std::size_t row, int column, CellLook&)> decorate;
    std::function<void(std::size_t row)> picked;
};

/// The table under a chart: no grid or frame, and one whole row selected at a time.
/// Its header only indicates an order: the owner sorts.
class FlatTable : public QTableView {
protected:
    /// `columns` must outlive it. Column `stretched` takes the width that the others leave.
    FlatTable(std::span<const TableColumn> columns, int stretched, QWidget* parent);

    void setRows(TableRows rows);

    /// Makes a row the current one, or none if it is past the end, without calling `picked`.
    void markRow(std::ptrdiff_t row);
    void stretch();

    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Model;
    struct CellPainter;

    Model* model_;
    int stretched_;
    bool marking_ = false;
};

}  // namespace opscope::viewer
