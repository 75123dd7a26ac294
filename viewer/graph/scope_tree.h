#pragma once

#include <QTreeView>

#include <opscope/layout/hierarchy.h>

namespace opscope::viewer {

class ScopeModel;
class Workspace;

/// The document's groups, with their sizes, repeats and verdicts. A row is expanded while its group is open.
class ScopeTree final : public QTreeView {
    Q_OBJECT
public:
    ScopeTree(Workspace& workspace, QWidget* parent);

    /// `open` must be of the workspace's current document.
    void showOpen(const OpenGroups& open);

signals:
    void openRequested(opscope::GroupId group, bool open);

protected:
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;

private:
    void markSelection();
    void request(const QModelIndex& index, bool open);

    Workspace& workspace_;
    ScopeModel* model_;
    OpenGroups open_;
    bool following_ = false;  // Changes are echoes of the page's state, and not the user's.
};

}  // namespace opscope::viewer
