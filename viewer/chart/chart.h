#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <QWidget>

#include "chart/axis.h"

namespace opscope::viewer {

/// A plot whose horizontal axis zooms and pans. It draws the grid and the ticks; a derived class draws the data.
class Chart : public QWidget {
public:
    explicit Chart(QWidget* parent);

    /// Sets what there is to see, and shows all of it. Zooming stops when `shortest` fills the width.
    void setExtent(const Range& whole, double shortest);

    const Range& view() const { return view_; }
    void setView(const Range& view);
    void fit() { setView(whole_); }

    /// Magnifies by `factor`, keeping the value `anchor` where it is.
    void zoom(double factor, double anchor);

    /// Pans, if that is needed to show `value`.
    void ensureVisible(double value);

    /// Where the data goes. One line above it is left for a legend.
    QRectF plotArea() const;
    Axis horizontal() const;

    std::function<void()> viewChanged;  ///< For keeping another chart in step.

protected:
    virtual std::vector<Tick> horizontalTicks() const;
    virtual std::vector<Tick> verticalTicks() const = 0;
    virtual void paintData(QPainter& painter) const = 0;  ///< Clipped to the plot area.
    virtual void paintLegend(QPainter& painter, const QRectF& line) const = 0;
    virtual QString describeAt(const QPointF& point) const = 0;  ///< Plain text for a tooltip, or nothing.
    virtual void clickAt(const QPointF& point) = 0;

    /// Where the mouse is, while it hovers over the plot area.
    const std::optional<QPointF>& hover() const { return hover_; }

    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    void pan(double pixels);

    Range whole_;
    Range view_;
    double shortest_ = 1;
    std::optional<QPointF> hover_;
    std::optional<double> held_;  // The pixel column of the press, and then of the drag's last step.
    bool dragging_ = false;
};

}  // namespace opscope::viewer
