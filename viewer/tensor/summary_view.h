#pragma once

#include <utility>
#include <vector>

#include <QWidget>

#include <opscope/analysis/tensor_view.h>

namespace opscope::viewer {

/// A tensor's statistics, beside its histogram where there is one.
class SummaryView final : public QWidget {
public:
    explicit SummaryView(QWidget* parent);
    void present(const Statistics& statistics, std::size_t elements, const Histogram& histogram = {});

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    struct Figure {
        QString name;
        QString text;
        bool alarming = false;
    };
    QRectF plot() const;
    void paintHistogram(QPainter& painter) const;

    std::vector<Figure> figures_;
    Histogram histogram_;
    double reach_ = 0;
    std::optional<std::size_t> hoveredBin_;
};

}  // namespace opscope::viewer
