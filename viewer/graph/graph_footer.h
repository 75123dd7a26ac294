#pragma once

#include <QFrame>

#include "graph/colouring.h"
#include "shell/jobs.h"

class QActionGroup;
class QToolButton;

namespace opscope::viewer {

class GraphCanvas;
class Legend;
class Workspace;

/// The strip below the canvas: the choice of colours and their legend, the highlight, and the zoom.
/// It adds its actions to `page`.
class GraphFooter final : public QFrame {
public:
    GraphFooter(Workspace& workspace, GraphCanvas& canvas, QWidget* page);

private:
    void addColourPicker();
    void addHighlightActions();
    void addZoomButtons();
    void showDocument();
    void colourBy(Colouring colouring);

    Workspace& workspace_;
    GraphCanvas* canvas_;
    Job surveying_;
    Job measuring_;
    Legend* legend_;
    QToolButton* picker_;
    QActionGroup* colourings_;
    Colouring chosen_ = Colouring::Category;
};

}  // namespace opscope::viewer
