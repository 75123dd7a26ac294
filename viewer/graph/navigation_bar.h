#pragma once

#include <vector>

#include <QWidget>

#include "shell/selection.h"

namespace opscope::viewer {

class Workspace;
struct Document;

/// The selected group, or the innermost one around the selection; failing that, the root.
GroupId groupAround(const Document& document, const Selection& selection);

/// Back and forward through the selections, and a breadcrumb of the selection's groups.
/// It adds its actions to `page`, which may append more widgets to its layout.
class NavigationBar final : public QWidget {
public:
    NavigationBar(Workspace& workspace, QWidget* page);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void record();
    void go(int steps);

    Workspace& workspace_;
    QAction* back_ = nullptr;
    QAction* forward_ = nullptr;
    std::vector<Selection> history_;  // Never an empty selection.
    int position_ = -1;
};

}  // namespace opscope::viewer
