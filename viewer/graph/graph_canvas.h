#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <QWidget>

#include "graph/colouring.h"
#include "graph/scene.h"

namespace opscope::viewer {

/// Shows a scene, with pan and zoom, and reports what is clicked. It draws only what is in view.
class GraphCanvas final : public QWidget {
    Q_OBJECT
public:
    explicit GraphCanvas(QWidget* parent);

    /// Keeps the pan and zoom. Null shows nothing.
    void setScene(std::shared_ptr<const Scene> scene);
    const Scene* scene() const { return scene_.get(); }

    void setSelection(const Selection& selection);
    void setColouring(Colouring colouring);

    double zoom() const { return zoom_; }
    void zoomBy(double factor, const QPointF& fixed);
    void panBy(const QPointF& pixels);

    /// These three hold through resizes, until the view is moved. They do nothing without a scene.
    void fit();
    void showStart();  ///< The whole graph if that is legible, or else its beginning.
    void centreOn(BoxId box);

    /// Centres on `box` unless it can be read where it is.
    void ensureVisible(BoxId box);

    QRectF toScreen(const Rect& rect) const;
    Point toScene(const QPointF& position) const;

signals:
    void picked(const opscope::viewer::Selection& selection);
    void groupToggled(opscope::GroupId group);
    void zoomChanged();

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

    double zoom_ = 1;
    QPointF offset_;  // Where the layout's origin is, in pixels.
    std::function<void()> framing_;
    std::optional<QPointF> grip_;  // Where the held mouse button last was.
    bool dragging_ = false;
};

}  // namespace opscope::viewer
