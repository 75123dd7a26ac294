#include "tensor/heat_map.h"

#include <algorithm>
#include <cmath>

#include <QImage>
#include <QMouseEvent>
#include <QPainter>

#include "shell/theme.h"
#include "tensor/colour_scale.h"

namespace opscope::viewer {
namespace {

constexpr int kMargin = 12;
constexpr int kTitleHeight = 26;
constexpr int kScaleHeight = 30;
constexpr int kFooterHeight = 24;
constexpr int kSmallestTile = 14;
constexpr double kLargestCell = 56;

/// Where the tiles of the first layer lie. Each further layer is `shift` from the one before.
struct Tiling {
    Reduction reduction;
    std::int64_t across = 1;
    int gap = 0;
    QSize tile;
    QRect area;
    QPoint shift;
    int room = 0;  // The width that one layer may use.

    QRect tileRect(int layer, std::int64_t nth) const {
        const QPoint offset(static_cast<int>(nth % across) * (tile.width() + gap),
                            static_cast<int>(nth / across) * (tile.height() + gap));
        return {area.topLeft() + offset + shift * layer, tile};
    }
};

/// A whole number of pixels for each cell where cells are large enough for uneven ones to show.
int snapped(double pixels, std::int64_t cells) {
    const double each = std::min(pixels / static_cast<double>(cells), kLargestCell);
    return std::max(1, static_cast<int>((each >= 4 ? std::floor(each) : each) * static_cast<double>(cells)));
}

Tiling tilingFor(const Slice& slice, const QSize& size, int layers) {
    Tiling tiling;
    tiling.room = std::max(kSmallestTile, (size.width() - kMargin * (layers + 1)) / layers);
    const int height = std::max(kSmallestTile, size.height() - kTitleHeight - kScaleHeight - kFooterHeight);
    const std::int64_t rows = slice.sizeAlong(slice.rowAxis);
    const std::int64_t columns = slice.sizeAlong(slice.columnAxis);
    const std::int64_t all = slice.sizeAlong(slice.gridAxis);
    const std::int64_t most = std::int64_t{tiling.room / kSmallestTile} * (height / kSmallestTile);
    const std::int64_t first = slice.indexAlong(slice.gridAxis) / most * most;
    const std::int64_t tiles = std::min(most, all);
    tiling.gap = tiles > 64 ? 2 : 4;

    // Cells are square unless that would make a plane a sliver. A lone sliver is stretched to show all that it can.
    double aspect = static_cast<double>(columns) / static_cast<double>(rows);
    if (tiles == 1 && (aspect < 0.25 || aspect > 4)) {
        aspect = std::min<double>(columns, tiling.room) / std::min<double>(rows, height);
    }
    aspect = std::clamp(aspect, 0.25, 4.0);
    double widest = 0;
    for (std::int64_t across = 1; across <= tiles; ++across) {
        const std::int64_t down = (tiles + across - 1) / across;
        const double width = std::min((tiling.room + tiling.gap) / static_cast<double>(across) - tiling.gap,
                                      ((height + tiling.gap) / static_cast<double>(down) - tiling.gap) * aspect);
        if (width <= widest) continue;
        widest = width;
        tiling.across = across;
    }
    tiling.tile = {snapped(widest, columns), snapped(widest / aspect, rows)};

    // A cell that stands for several elements takes two pixels, so that a lone outlier can be seen.
    const auto cells = [](std::int64_t count, int pixels) { return count <= pixels ? count : std::max(1, pixels / 2); };
    tiling.reduction = {first, std::min(tiles, all - first), cells(rows, tiling.tile.height()),
                        cells(columns, tiling.tile.width())};
    const QRect last = tiling.tileRect(0, tiles - 1);
    const QSize used(static_cast<int>(tiling.across) * (tiling.tile.width() + tiling.gap) - tiling.gap,
                     last.bottom() + 1);
    tiling.area = {QPoint(kMargin + (tiling.room - used.width()) / 2, kTitleHeight + (height - used.height()) / 2),
                   used};
    tiling.shift = {tiling.room + kMargin, 0};
    return tiling;
}

/// The slice with no current element: two that are alike in this have the same cells.
Slice planesOf(Slice slice) {
    for (const int axis : {slice.rowAxis, slice.columnAxis, slice.gridAxis}) {
        if (axis != Slice::kNoAxis) slice.index[axis] = 0;
    }
    return slice;
}

bool sameTensors(const std::vector<Layer>& a, const std::vector<Layer>& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](const Layer& one, const Layer& other) { return one.summary == other.summary; });
}

void paintScale(QPainter& painter, const QRect& bar, double reach) {
    const ColourScale colours(1);
    for (int x = 0; x < bar.width(); ++x) {
        const double share = reach > 0 ? 2.0 * x / std::max(1, bar.width() - 1) - 1 : 0;
        painter.fillRect(bar.left() + x, bar.top(), 1, bar.height(), QColor(colours(share)));
    }
    painter.setPen(theme().border);
    painter.drawRect(bar.adjusted(-1, -1, 0, 0));
    painter.setPen(theme().muted);
    painter.setFont(textFont(10));
    const QRect labels(bar.left(), bar.bottom() + 3, bar.width(), 13);
    if (reach == 0 || bar.width() >= 130) painter.drawText(labels, Qt::AlignHCenter, QStringLiteral("0"));
    if (reach == 0) return;
    painter.drawText(labels, Qt::AlignLeft, shortNumber(-reach, 3));
    painter.drawText(labels, Qt::AlignRight, shortNumber(reach, 3));
}

/// The key to the colours that are not on the scale. Returns where it ends.
int paintSpecials(QPainter& painter, const QRect& footer) {
    const std::pair<double, const char*> specials[] = {{NAN, "NaN"}, {INFINITY, "+Inf"}, {-INFINITY, "−Inf"}};
    const ColourScale colours(1);
    int x = footer.left();
    for (const auto& [value, name] : specials) {
        painter.fillRect(x, footer.center().y() - 3, 8, 8, QColor(colours(value)));
        painter.drawText(QRect(x + 12, footer.top(), 34, footer.height()), Qt::AlignVCenter, QString::fromUtf8(name));
        x += 46;
    }
    return x;
}

}  // namespace

struct HeatMap::Picture {
    Slice planes;
    Tiling tiling;
    std::vector<ReducedSlice> cells;  // This and the rest are by layer.
    std::vector<double> reaches;
    std::vector<QImage> images;  // A pixel for each cell, with the tiles one below another.

    void chooseReaches(const std::vector<Layer>& layers, bool toSlice) {
        double reach[2] = {};  // Of the values, and of the difference.
        for (std::size_t at = 0; at < layers.size(); ++at) {
            double& shared = reach[layers[at].difference ? 1 : 0];
            if (!toSlice) shared = std::max(shared, reachOf(layers[at].summary->statistics));
            for (const double value : cells[at].values) {
                if (std::isfinite(value)) shared = std::max(shared, std::abs(value));
            }
        }
        for (const Layer& layer : layers) reaches.push_back(reach[layer.difference ? 1 : 0]);
    }

    void colour(const ColourScale& unit) {
        for (std::size_t at = 0; at < cells.size(); ++at) {
            const ReducedSlice& reduced = cells[at];
            QImage& image =
                images.emplace_back(static_cast<int>(reduced.columns),
                                    static_cast<int>(reduced.rows * tiling.reduction.tiles), QImage::Format_RGB32);
            const double reach = reaches[at] > 0 ? reaches[at] : 1;
            std::transform(reduced.values.begin(), reduced.values.end(), reinterpret_cast<QRgb*>(image.bits()),
                           [&](double value) { return unit(value / reach); });
        }
    }

    QString note() const {
        QStringList parts;
        const Reduction& shown = tiling.reduction;
        if (const std::int64_t all = planes.sizeAlong(planes.gridAxis); shown.tiles < all) {
            parts << tr("Planes %1 to %2 of %3").arg(shown.firstTile).arg(shown.firstTile + shown.tiles - 1).arg(all);
        }
        const std::int64_t rows = (planes.sizeAlong(planes.rowAxis) + shown.rows - 1) / shown.rows;
        const std::int64_t columns = (planes.sizeAlong(planes.columnAxis) + shown.columns - 1) / shown.columns;
        if (rows * columns > 1) parts << tr("Each cell is the largest of up to %1 × %2").arg(rows).arg(columns);
        return parts.join(QStringLiteral(" · "));
    }
};

HeatMap::HeatMap(JobPool& jobs, QWidget* parent) : QWidget(parent), reducing_(jobs) {
    setObjectName("heatMap");
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setCursor(Qt::CrossCursor);
    setMinimumSize(200, 160);
}

HeatMap::~HeatMap() = default;

void HeatMap::present(const std::vector<Layer>& layers, int active, const Slice& slice) {
    if (!sameTensors(layers, layers_)) picture_.reset();
    layers_ = layers;
    active_ = active;
    const bool samePlanes = planesOf(slice) == planesOf(slice_);
    slice_ = slice;
    if (!picture_ || !samePlanes || rectOf(0, slice.index).isEmpty()) redraw();
    update();
}

void HeatMap::setScaledToSlice(bool on) {
    scaledToSlice_ = on;
    redraw();
}

void HeatMap::redraw() {
    reducing_.cancel();
    if (layers_.empty()) return;
    const Picture start{.planes = planesOf(slice_),
                        .tiling = tilingFor(slice_, size(), static_cast<int>(layers_.size()))};
    reducing_.start(
        tr("Drawing the tensor"),
        [start, layers = layers_, toSlice = scaledToSlice_, unit = ColourScale(1)](Progress& progress) {
            auto picture = std::make_shared<Picture>(start);
            for (const Layer& layer : layers) {
                picture->cells.push_back(
                    reduceSlice(layer.summary->numbers, start.planes, start.tiling.reduction, &progress));
            }
            picture->chooseReaches(layers, toSlice);
            picture->colour(unit);
            return picture;
        },
        [this](std::shared_ptr<Picture> picture) {
            picture_ = std::move(picture);
            if (rectOf(0, slice_.index).isEmpty()) redraw();  // The cursor has left these planes meanwhile.
            update();
        });
}

QRectF HeatMap::rectOf(int layer, const Shape& index) const {
    if (!picture_) return {};
    Slice at = picture_->planes;
    at.index = index;
    const Reduction& shown = picture_->tiling.reduction;
    const std::int64_t nth = at.indexAlong(at.gridAxis) - shown.firstTile;
    if (nth < 0 || nth >= shown.tiles || planesOf(at) != picture_->planes) return {};
    const QRectF tile = picture_->tiling.tileRect(layer, nth);
    const QSizeF cell(tile.width() / static_cast<double>(shown.columns),
                      tile.height() / static_cast<double>(shown.rows));
    const std::int64_t column = at.indexAlong(at.columnAxis) * shown.columns / at.sizeAlong(at.columnAxis);
    const std::int64_t row = at.indexAlong(at.rowAxis) * shown.rows / at.sizeAlong(at.rowAxis);
    return {
        tile.topLeft() + QPointF(static_cast<double>(column) * cell.width(), static_cast<double>(row) * cell.height()),
        cell};
}

std::optional<std::pair<int, std::size_t>> HeatMap::elementAt(const QPointF& point) const {
    if (!picture_) return std::nullopt;
    const Tiling& tiling = picture_->tiling;
    for (int layer = 0; layer < std::ssize(layers_); ++layer) {
        const ReducedSlice& cells = picture_->cells[layer];
        for (std::int64_t nth = 0; nth < tiling.reduction.tiles; ++nth) {
            const QRectF tile = tiling.tileRect(layer, nth);
            if (!tile.contains(point)) continue;
            // By the middle of the pixel, as the image is sampled.
            const auto cell = [](double offset, double length, std::int64_t count) {
                return std::min(static_cast<std::int64_t>((offset + 0.5) / length * static_cast<double>(count)),
                                count - 1);
            };
            const std::int64_t row = cell(point.y() - tile.top(), tile.height(), cells.rows);
            const std::int64_t column = cell(point.x() - tile.left(), tile.width(), cells.columns);
            return std::pair(layer, cells.positions[(nth * cells.rows + row) * cells.columns + column]);
        }
    }
    return std::nullopt;
}

void HeatMap::paintLayer(QPainter& painter, int layer) const {
    const Tiling& tiling = picture_->tiling;
    const ReducedSlice& cells = picture_->cells[layer];
    const QRect area = tiling.area.translated(tiling.shift * layer);
    const int rows = static_cast<int>(cells.rows);
    const int columns = static_cast<int>(cells.columns);
    painter.setPen(theme().border);
    for (int nth = 0; nth < tiling.reduction.tiles; ++nth) {
        const QRect tile = tiling.tileRect(layer, nth);
        painter.drawRect(tile.adjusted(-1, -1, 0, 0));
        painter.drawImage(tile, picture_->images[layer].copy(0, nth * rows, columns, rows));
    }
    const QRect title(area.center().x() - tiling.room / 2, area.top() - kTitleHeight, tiling.room, kTitleHeight);
    const bool marked = layers_.size() > 1 && layer == active_;
    painter.setFont(textFont(11, marked));
    painter.setPen(marked ? theme().accent : theme().muted);
    painter.drawText(title, Qt::AlignCenter,
                     painter.fontMetrics().elidedText(layers_[layer].title, Qt::ElideRight, tiling.room));
    const int width = std::min(tiling.room, std::clamp(area.width(), 150, 280));
    paintScale(painter, {area.center().x() - width / 2 + 1, area.bottom() + 10, width, 6}, picture_->reaches[layer]);

    const QRectF cell = rectOf(layer, slice_.index);
    if (cell.isEmpty()) return;
    // The ring stands clear of a small cell, so that the cell's own colour still shows.
    const double clear = std::min(cell.width(), cell.height()) < 8 ? 4 : 1;
    for (const auto& pen : {QPen(theme().canvas, 3.5), QPen(theme().text, 1.5)}) {
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(pen);
        painter.drawRoundedRect(cell.adjusted(-clear, -clear, clear, clear), 2, 2);
        painter.restore();
    }
}

void HeatMap::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), theme().canvas);
    if (!picture_) return;
    for (int layer = 0; layer < std::ssize(layers_); ++layer) paintLayer(painter, layer);
    painter.setFont(textFont(10));
    painter.setPen(theme().muted);
    QRect footer(kMargin, height() - kFooterHeight, width() - 2 * kMargin, kFooterHeight);
    footer.setLeft(paintSpecials(painter, footer));
    painter.drawText(footer, Qt::AlignRight | Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(picture_->note(), Qt::ElideRight, footer.width()));
}

void HeatMap::resizeEvent(QResizeEvent* /*event*/) {
    redraw();
}

void HeatMap::changeEvent(QEvent* event) {
    if (event->type() == QEvent::StyleChange) redraw();
}

void HeatMap::mouseMoveEvent(QMouseEvent* event) {
    const auto element = elementAt(event->position());
    if (element && event->buttons().testFlag(Qt::LeftButton)) picked(active_, element->second);
    hovered(element ? std::optional(element->second) : std::nullopt);
}

void HeatMap::mousePressEvent(QMouseEvent* event) {
    const auto element = elementAt(event->position());
    if (element && event->button() == Qt::LeftButton) picked(element->first, element->second);
}

void HeatMap::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const int axis = key == Qt::Key_Left || key == Qt::Key_Right        ? slice_.columnAxis
                     : key == Qt::Key_Up || key == Qt::Key_Down         ? slice_.rowAxis
                     : key == Qt::Key_PageUp || key == Qt::Key_PageDown ? slice_.gridAxis
                                                                        : Slice::kNoAxis;
    if (axis == Slice::kNoAxis || layers_.empty()) {
        QWidget::keyPressEvent(event);
        return;
    }
    const int step = key == Qt::Key_Left || key == Qt::Key_Up || key == Qt::Key_PageUp ? -1 : 1;
    Slice moved = slice_;
    moved.index[axis] = std::clamp<std::int64_t>(moved.index[axis] + step, 0, moved.shape[axis] - 1);
    picked(active_, moved.position());
}

void HeatMap::leaveEvent(QEvent* /*event*/) {
    hovered(std::nullopt);
}

}  // namespace opscope::viewer
