#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <QImage>
#include <QWidget>

#include "graph/colouring.h"
#include "graph/highlight.h"
#include "graph/scene.h"

namespace opscope::viewer {

class Minimap;
struct PaintOptions;

/// Shows a scene, with pan and zoom, and reports what is clicked. It draws only what is in view.
class GraphCanvas final : public QWidget {
    Q_OBJECT
public:
    explicit GraphCanvas(QWidget* parent);

    /// Keeps the zoom. For a scene of the same document, the node or group under the cursor (else the selection, else
    /// what is in the middle) stays at its place on screen; for another, the pan is kept. Null shows nothing.
    void setScene(std::shared_ptr<const Scene> scene);
    const Scene* scene() const { return scene_.get(); }

    void setSelection(const Selection& selection);

    /// A colouring that needs an overlay shows only on scenes of that overlay's document.
    void setColouring(Colouring colouring, std::shared_ptr<const Overlay> overlay = {});
    Colouring colouring() const { return colouring_; }
    const Heat& heat() const { return heat_; }

    /// Gives each box its swatch, in place of the colouring.
    void setMarking(std::function<Swatch(const Box&)> marking);

    void setReach(Reach reach);
    const Highlight& highlight() const { return highlight_; }
    bool showsPaths() const { return !pathEnd_.empty(); }

    void showMinimap(bool shown);

    /// Draws the scene as patches, with `corner` at the top left. It resizes `image` to cover `size` on this screen.
    void drawOverview(QImage& image, const QSize& size, Point corner, double zoom);

    double zoom() const { return zoom_; }
    void zoomBy(double factor, const QPointF& fixed);
    void panBy(const QPointF& pixels);

    /// These four hold through resizes, until the view is moved. They do nothing without a scene.
    void fit();
    void showStart();  ///< The whole graph if that is legible, or else its beginning.
    void centreOn(BoxId box);
    void lookAt(const QPointF& centre, double zoom);  ///< `centre` is in layout units.

    /// Centres on `box` unless it can be read where it is.
    void ensureVisible(BoxId box);

    QRectF toScreen(const Rect& rect) const;
    Point toScene(const QPointF& position) const;
    Rect view() const;  ///< What is on screen, in layout units.

signals:
    void picked(const opscope::viewer::Selection& selection);
    void groupToggled(opscope::GroupId group);
    void expansionToggled(opscope::NodeId node);
    void zoomChanged();
    void moved();        ///< By zoomBy() or panBy(), and so by the user.
    void lookChanged();  ///< The colouring, its scale or the highlight.
    void cleared();      ///< Escape was pressed.

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void setView(double zoom, const QPointF& offset);
    void restyle();
    PaintOptions paintOptions() const;
    void arrow(Point step);
    void frame(std::function<void()> framing);
    double fittingZoom() const;
    void hover(BoxId box);
    BoxId boxAt(const QPointF& position) const;
    Selection pick(const QPointF& position) const;
    QString tooltipAt(const QPointF& position) const;

    std::shared_ptr<const Scene> scene_;
    Selection selection_;
    BoxId selected_;
    BoxId hovered_;
    Colouring colouring_ = Colouring::Category;
    std::shared_ptr<const Overlay> overlay_;
    Heat heat_;
    std::function<Swatch(const Box&)> marking_;
    Reach reach_ = Reach::Neighbours;
    Selection pathEnd_;
    BoxId pathEndBox_;
    Highlight highlight_;

    std::optional<OverviewInks> inks_;  // Made when first needed.
    QImage overview_;                   // Kept only so that its memory is not allocated for each frame.
    Minimap* minimap_;
    std::optional<QPointF> cursor_;  // While it is over the canvas.

    double zoom_ = 1;
    QPointF offset_;  // Where the layout's origin is, in pixels.
    std::function<void()> framing_;
    std::optional<QPointF> grip_;  // Where the held mouse button last was.
    bool dragging_ = false;
};

}  // namespace opscope::viewer
