#pragma once

#include <QFrame>

namespace opscope::viewer {

class GraphCanvas;
class Legend;
class Workspace;

/// The strip below the canvas: what the colours mean, and the zoom. It adds its actions to `page`.
class GraphFooter final : public QFrame {
public:
    GraphFooter(Workspace& workspace, GraphCanvas& canvas, QWidget* page);

private:
    void addZoomButtons();

    GraphCanvas* canvas_;
    Legend* legend_;
};

}  // namespace opscope::viewer
