#pragma once

#include <functional>

#include <opscope/layout/layout.h>

#include "shell/jobs.h"
#include "shell/page.h"

class QLabel;

namespace opscope::viewer {

class GraphCanvas;

/// The graph, with the document's finding above it and a legend below.
class GraphPage final : public Page {
public:
    GraphPage(Workspace& workspace, QWidget* parent);
    QList<QAction*> viewActions() const override { return actions(); }

private:
    QWidget* makeHeader();
    void showDocument();
    void showStartOrSelection();
    void toggleGroup(GroupId group);
    void setAllOpen(bool open);
    void revealSelection();

    /// Lays out in the background, shows the result, and then calls `place` to position the view.
    /// Empty `open` stands for the default, with the selection revealed.
    void layOutWith(OpenGroups open, std::function<void()> place);

    Workspace& workspace_;
    Job layingOut_;
    LayoutOptions options_;
    GraphCanvas* canvas_;
    QWidget* header_ = nullptr;
    QLabel* headline_ = nullptr;
    QLabel* finding_ = nullptr;
    QWidget* showFinding_ = nullptr;
};

}  // namespace opscope::viewer
