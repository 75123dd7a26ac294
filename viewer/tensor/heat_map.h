#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <QWidget>

#include <opscope/analysis/tensor_view.h>

#include "shell/jobs.h"

namespace opscope::viewer {

/// What is drawn side by side: a value alone, or the reference's, the backend's and their difference.
struct Layer {
    QString title;
    std::shared_ptr<const TensorSummary> summary;
    bool difference = false;  ///< It has a colour scale of its own. The others share one.
};

/// One map for each layer, all of the same slice, each with its scale. They are reduced to the screen in a job.
class HeatMap final : public QWidget {
public:
    HeatMap(JobPool& jobs, QWidget* parent);
    ~HeatMap() override;

    /// The layers must all have the slice's shape, and not be empty tensors.
    void present(const std::vector<Layer>& layers, int active, const Slice& slice);

    /// Whether the colours span what is in view, and not the whole tensor.
    void setScaledToSlice(bool on);

    /// Where an element of the slice is drawn. Empty if it is not.
    QRectF rectOf(int layer, const Shape& index) const;

    std::function<void(std::optional<std::size_t> position)> hovered;
    std::function<void(int layer, std::size_t position)> picked;

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    struct Picture;
    void redraw();
    void paintLayer(QPainter& painter, int layer) const;
    std::optional<std::pair<int, std::size_t>> elementAt(const QPointF& point) const;

    std::vector<Layer> layers_;
    int active_ = 0;
    Slice slice_;
    bool scaledToSlice_ = false;
    std::shared_ptr<const Picture> picture_;
    Job reducing_;
};

}  // namespace opscope::viewer
