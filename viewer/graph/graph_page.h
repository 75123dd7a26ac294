#pragma once

#include <functional>

#include <opscope/layout/layout.h>

#include "shell/jobs.h"
#include "shell/page.h"

class QLabel;
class QStackedWidget;

namespace opscope::viewer {

class GraphCanvas;
class ScopeTree;
class SearchBox;
struct Scene;

/// The graph, with the document's finding and a breadcrumb above it, its scopes or matches beside it, and a legend.
class GraphPage final : public Page {
public:
    GraphPage(Workspace& workspace, QWidget* parent);
    QList<QAction*> viewActions() const override { return actions(); }

private:
    QWidget* makeHeader();
    QWidget* makeBody();
    void addLayoutActions();
    void showSidebar();
    void showDocument();
    void layOutDocument(bool reveal);
    void showScene(std::shared_ptr<const Scene> scene, const LayoutOptions& options);
    BoxId selectedBox() const;
    void showStartOrSelection();
    void setOpen(GroupId group, bool open);
    void toggleExpansion(NodeId node);
    void setAllOpen(bool open);
    void revealSelection();

    /// Lays out in the background, shows the result, and then calls `place` to position the view.
    void layOutWith(OpenGroups open, std::function<void()> place);

    Workspace& workspace_;
    Job layingOut_;
    LayoutOptions options_;  // These two are as last asked for, and may be ahead of the scene.
    OpenGroups open_;
    std::shared_ptr<const Scene> shown_;  // The last of this model. During a reload, it is of the earlier document.
    LayoutOptions shownOptions_;
    double keptZoom_ = 1;  // The view of `shown_` when a reload began.
    Point keptCorner_;
    GraphCanvas* canvas_;
    SearchBox* search_ = nullptr;
    ScopeTree* scopes_ = nullptr;
    QStackedWidget* sidebar_ = nullptr;
    QAction* showScopes_ = nullptr;
    QWidget* header_ = nullptr;
    QLabel* headline_ = nullptr;
    QLabel* finding_ = nullptr;
    QWidget* showFinding_ = nullptr;
};

}  // namespace opscope::viewer
