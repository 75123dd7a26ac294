#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "chart/chart.h"

namespace opscope::viewer {

class Findings;

/// Each judgement's local error as a marker, and the accumulated error as a line, along execution order.
/// The scale is logarithmic, with a lane below it for zero and one above it for infinity and NaN.
class ErrorPlot final : public Chart {
public:
    using Chart::Chart;

    void present(std::shared_ptr<const Findings> findings);

    /// Dims the markers of all other judgements.
    void emphasise(const std::vector<std::size_t>& judgements);
    void mark(std::optional<std::size_t> judgement);

    /// Where the judgement's marker is drawn.
    QPointF pointOf(std::size_t judgement) const;

    std::function<void(std::size_t)> picked;

protected:
    std::vector<Tick> verticalTicks() const override;
    void paintData(QPainter& painter) const override;
    void paintLegend(QPainter& painter, const QRectF& line) const override;
    QString describeAt(const QPointF& point) const override;
    void clickAt(const QPointF& point) override;

private:
    /// The errors are exponents of ten: minus infinity for next to none, and infinity for NaN too.
    struct Sample {
        double local = 0;
        double accumulated = 0;
        bool dim = false;
    };
    struct Scale;

    Scale scale() const;
    std::pair<std::size_t, std::size_t> samplesBetween(double left, double right) const;
    std::optional<std::size_t> nearest(const QPointF& point) const;
    void paintLine(QPainter& painter) const;
    void paintMarkers(QPainter& painter) const;

    std::shared_ptr<const Findings> findings_;
    std::vector<Sample> samples_;
    Range decades_;
    bool anyInfinite_ = false;
    std::optional<std::size_t> marked_;
};

}  // namespace opscope::viewer
