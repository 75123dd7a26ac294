#pragma once

#include <QAbstractItemModel>

#include "diff/model_diff.h"

namespace opscope::viewer {

/// The changes, with the copies of one rewrite folded under a row. What could not be compared comes last.
class ChangeList final : public QAbstractItemModel {
public:
    using QAbstractItemModel::QAbstractItemModel;

    void setDiff(std::shared_ptr<const ModelDiff> models);

    QModelIndex indexOfStop(std::size_t stop) const;
    std::optional<std::size_t> stopAt(const QModelIndex& index) const;  ///< For a folding row, its first.

    QModelIndex index(int row, int column, const QModelIndex& parent) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& /*parent*/) const override { return 1; }
    QVariant data(const QModelIndex& index, int role) const override;

private:
    QString textAt(const QModelIndex& index) const;

    std::shared_ptr<const ModelDiff> models_;
};

}  // namespace opscope::viewer
