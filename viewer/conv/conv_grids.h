#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <QWidget>

#include "conv/conv_scene.h"

namespace opscope::viewer {

/// The tensors before and after one step, a cell for each element, with a legend.
class ConvGrids final : public QWidget {
public:
    explicit ConvGrids(QWidget* parent);
    void present(std::shared_ptr<const ConvScene> scene, std::size_t step);

    /// Of the element under the pointer, or else of the picture's example.
    const CellLinks& links() const { return links_; }
    QRectF boxOf(CellPlace place) const { return boards_[place.grid].cells[static_cast<std::size_t>(place.position)]; }

    /// Where a grid is drawn: two of its axes span a tile, and the others count the tiles.
    struct Board {
        QRectF area;
        std::size_t rowAxis = 0;
        std::size_t columnAxis = 0;
        std::vector<std::size_t> tileAxes;
        std::vector<QRectF> tiles;
        std::vector<QRectF> cells;
    };

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    const StepPicture* picture() const;
    void arrange();
    void follow(std::optional<CellPlace> place);
    void paintLinks(QPainter& painter) const;
    void paintFooter(QPainter& painter) const;

    std::shared_ptr<const ConvScene> scene_;
    std::size_t step_ = 0;
    std::vector<Board> boards_;  // One for each grid of the picture.
    std::optional<CellPlace> hovered_;
    CellLinks links_;
};

}  // namespace opscope::viewer
