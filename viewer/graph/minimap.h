#pragma once

#include <optional>

#include <QWidget>

#include <opscope/layout/geometry.h>

namespace opscope::viewer {

class GraphCanvas;

/// A small picture of the graph in a corner of the canvas, with the view marked. Of a graph too long for it, it shows
/// the stretch around the view, and the mark's place in it is the view's place in the whole, as on a scroll bar.
class Minimap final : public QWidget {
public:
    explicit Minimap(GraphCanvas& canvas);

    /// Even if wanted, it shows only while some of the graph is out of view.
    void setWanted(bool wanted);

    /// Catches up with the canvas's scene, size and view.
    void follow();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override { mousePressEvent(event); }

private:
    QRectF mark() const;

    GraphCanvas& canvas_;
    bool wanted_ = true;
    double scale_ = 1;  // Pixels per layout unit.
    Point corner_;      // The layout's point at the top left.
    QPointF gain_;      // Layout units that the view moves for each pixel that the mark does.
    std::optional<QPointF> grip_;
};

}  // namespace opscope::viewer
