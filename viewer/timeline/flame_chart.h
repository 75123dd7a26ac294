#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "chart/chart.h"
#include "timeline/pass_view.h"

namespace opscope::viewer {

/// A pass along a time axis: scopes hang from the top, and the kernels keep a lane of their own below them.
class FlameChart final : public Chart {
public:
    using Chart::Chart;

    /// `pass` may be null.
    void present(std::shared_ptr<const PassView> pass);

    /// Outlines a bar of the pass, or none, and pans to it if it is out of view.
    void mark(const FlameBar* bar);
    const FlameBar* marked() const { return marked_; }

    /// Dims the kernels of all other nodes. With no nodes, it dims nothing.
    void emphasise(std::span<const NodeId> nodes);
    void zoomTo(const FlameBar& bar);

    /// Where the bar is drawn; null if its level is hidden.
    QRectF rectOf(const FlameBar& bar) const;

    std::function<void(const FlameBar&)> picked;

protected:
    std::vector<Tick> horizontalTicks() const override;
    std::vector<Tick> verticalTicks() const override { return {}; }
    void paintData(QPainter& painter) const override;
    void paintLegend(QPainter& painter, const QRectF& line) const override;
    QString describeAt(const QPointF& point) const override;
    void clickAt(const QPointF& point) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    struct Row {
        std::span<const FlameBar> bars;  // Those in view.
        double top = 0;
        double height = 0;
        QString title;
    };

    std::vector<Row> rows() const;
    const FlameBar* barAt(const QPointF& point) const;
    bool dimmed(const FlameBar& bar) const;
    void paintRow(QPainter& painter, const Row& row) const;
    void paintBar(QPainter& painter, const FlameBar& bar, const QRectF& box) const;

    std::shared_ptr<const PassView> pass_;
    const FlameBar* marked_ = nullptr;
    std::vector<bool> emphasised_;  // By node index, or empty.
};

}  // namespace opscope::viewer
