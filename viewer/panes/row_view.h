#pragma once

#include <QAbstractListModel>
#include <QListView>

#include "panes/rows.h"

namespace opscope::viewer {

class RowModel final : public QAbstractListModel {
public:
    using QAbstractListModel::QAbstractListModel;

    void setRows(Rows rows);
    const Rows& rows() const { return rows_; }
    const Row& rowAt(const QModelIndex& index) const { return rows_[static_cast<std::size_t>(index.row())]; }

    int rowCount(const QModelIndex& parent) const override;
    QVariant data(const QModelIndex& index, int role) const override;  ///< The whole row as text, for copying.

private:
    Rows rows_;
};

/// Draws rows as plain text, wrapped to the pane's width.
class RowView final : public QListView {
    Q_OBJECT
public:
    explicit RowView(QWidget* parent);

    void setRows(Rows rows);
    const Rows& rows() const { return model_->rows(); }

    /// Marks the rows of the frame that the source pane shows.
    void markFrame(StackId frame);
    StackId markedFrame() const { return markedFrame_; }

signals:
    /// A row with a link or a frame was clicked, or Enter was pressed on it.
    void followed(const opscope::viewer::Row& row);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void follow(const QModelIndex& index);

    RowModel* model_;
    StackId markedFrame_ = 0;
};

}  // namespace opscope::viewer
