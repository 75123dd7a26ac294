#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <QImage>

#include "chart/chart.h"
#include "memory/memory_plan.h"

namespace opscope::viewer {

/// The colour of what `maker` makes: that of its kind of op, as in the graph, or that of its scope.
QColor memoryColour(const MemoryPlan& plan, NodeId maker, bool byScope);

/// Bytes against steps, with a cursor that can be dragged. Step s covers s - 0.5 to s + 0.5.
class StepChart : public Chart {
public:
    explicit StepChart(QWidget* parent);

    /// A plan with as many steps as the last one keeps the view.
    virtual void present(std::shared_ptr<const MemoryPlan> plan);
    void showCursor(std::size_t step);

    Axis vertical() const;
    std::function<void(std::size_t)> stepPicked;

protected:
    std::size_t stepAt(double x) const;
    void paintCursor(QPainter& painter) const;
    std::vector<Tick> verticalTicks() const override;
    void clickAt(const QPointF& point) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

    const std::shared_ptr<const MemoryPlan>& plan() const { return plan_; }
    std::size_t cursorStep() const { return cursor_; }
    const Range& bytesInView() const { return bytes_; }
    void showBytes(const Range& bytes);

private:
    bool overCursor(const QPointF& point) const;

    std::shared_ptr<const MemoryPlan> plan_;  // Null, or with at least one step.
    Range bytes_;
    std::size_t cursor_ = 0;
    std::optional<double> grabbed_;  // The pixel column at which the cursor was pressed.
    bool scrubbing_ = false;
};

class LiveCurve final : public StepChart {
public:
    using StepChart::StepChart;
    void present(std::shared_ptr<const MemoryPlan> plan) override;

protected:
    std::vector<Tick> horizontalTicks() const override { return {}; }  // The chart below has them.
    void paintData(QPainter& painter) const override;
    void paintLegend(QPainter& painter, const QRectF& line) const override;
    QString describeAt(const QPointF& point) const override;
};

/// Each buffer as a rectangle over its steps and addresses, divided among the tensors that it holds in turn.
class LifetimeChart final : public StepChart {
public:
    using StepChart::StepChart;
    void present(std::shared_ptr<const MemoryPlan> plan) override;
    void colourByScope(bool byScope);
    void mark(std::optional<std::size_t> tensor);
    void fitAddresses();

    std::optional<Tenancy> tenancyAt(const QPointF& point) const;
    std::function<void(const Tenancy&, std::size_t step)> picked;

protected:
    void paintData(QPainter& painter) const override;
    void paintLegend(QPainter& painter, const QRectF& line) const override;
    QString describeAt(const QPointF& point) const override;
    void clickAt(const QPointF& point) override;
    void wheelEvent(QWheelEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    struct Look {
        Range steps, bytes;
        QSize pixels;
        bool dark = false;
        bool byScope = false;
        bool operator==(const Look&) const = default;
    };

    Range addresses() const;
    QRectF boxOf(std::size_t buffer, std::size_t first, std::size_t last) const;
    QRectF boxOf(const Tenancy& tenancy) const;
    void paintBuffers(QPainter& painter) const;
    void paintTenancy(QPainter& painter, const Tenancy& tenancy) const;

    std::optional<std::size_t> marked_;
    std::vector<OpCategory> legend_;
    bool byScope_ = false;
    double mouseRow_ = 0;

    // The buffers as last drawn, so that moving the mouse or the cursor costs nothing for each of them.
    mutable QImage picture_;
    mutable Look pictured_;
};

}  // namespace opscope::viewer
