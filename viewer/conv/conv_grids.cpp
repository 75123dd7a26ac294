#include "conv/conv_grids.h"

#include <algorithm>
#include <cmath>

#include <QMouseEvent>
#include <QPainter>

#include "shell/theme.h"

namespace opscope::viewer {
namespace {

using Board = ConvGrids::Board;
using conv::Zero;

constexpr double kMargin = 16;
constexpr double kHeading = 38;
constexpr double kFooter = 72;
constexpr double kTicks = 18;
constexpr double kTileGap = 8;
constexpr double kTileLabel = 13;
constexpr double kSmallestCell = 0.25;
constexpr double kLargestCell = 30;
constexpr double kArrow = 30;
constexpr double kRounding = 0.36;  // Of a weight's cell, as a share of its side.

QString text(const std::string& words) {
    return QString::fromStdString(words);
}

/// Tiles are images while two field axes are left, and matrices against the channels after that.
void chooseAxes(const ElementGrid& grid, Board& board) {
    const bool weights = grid.operand == conv::Operand::Weights;
    const std::size_t last = grid.shape.size() - 1;
    std::vector<std::size_t> axes;
    for (std::size_t axis = weights ? 1 : 2; axis < (weights ? last - 1 : last); ++axis) {
        if (grid.shape[axis] > 1) axes.push_back(axis);
    }
    if (axes.empty()) axes.push_back(weights ? last - 1 : 1);
    if (axes.size() == 1) axes.push_back(last);
    board.rowAxis = axes[axes.size() - 2];
    board.columnAxis = axes.back();
    for (std::size_t axis = 0; axis <= last; ++axis) {
        if (axis != board.rowAxis && axis != board.columnAxis && grid.shape[axis] > 1) board.tileAxes.push_back(axis);
    }
}

struct TileFit {
    double cell = kSmallestCell;
    std::int64_t across = 1;
};

/// The number of tiles in a row that gives the largest cells. Full rows are worth somewhat smaller ones.
TileFit fitTiles(QSizeF room, std::int64_t tiles, std::int64_t rows, std::int64_t columns) {
    TileFit best;
    double bestScore = 0;
    for (std::int64_t across = 1; across <= tiles; ++across) {
        const double down = std::ceil(static_cast<double>(tiles) / static_cast<double>(across));
        const double wide = (room.width() / static_cast<double>(across) - kTileGap) / static_cast<double>(columns);
        const double high = (room.height() / down - (tiles > 1 ? kTileLabel + 3 : 0)) / static_cast<double>(rows);
        double cell = std::min({wide, high, kLargestCell});
        cell = cell > 3 ? std::floor(cell) : std::max(cell, kSmallestCell);
        const double score = tiles % across == 0 ? cell : 0.72 * cell;
        if (score < bestScore) continue;
        bestScore = score;
        best = {cell, across};
    }
    return best;
}

Board arrangeGrid(const ElementGrid& grid, const QRectF& area) {
    Board board{.area = area};
    if (grid.cells.empty()) return board;
    chooseAxes(grid, board);
    const Shape& shape = grid.shape;
    const QRectF room = area.adjusted(kTicks, kHeading, 0, -kTicks);
    const std::int64_t tiles = std::ssize(grid.cells) / shape[board.rowAxis] / shape[board.columnAxis];
    TileFit fit = fitTiles(room.size(), tiles, shape[board.rowAxis], shape[board.columnAxis]);
    const TileFit turned = fitTiles(room.size(), tiles, shape[board.columnAxis], shape[board.rowAxis]);
    if (board.columnAxis == shape.size() - 1 && fit.cell < 10 && turned.cell > 1.4 * fit.cell) {
        std::swap(board.rowAxis, board.columnAxis);
        fit = turned;
    }
    const auto span = [&](std::int64_t cells) { return fit.cell * static_cast<double>(cells); };
    const QSizeF size(span(shape[board.columnAxis]), span(shape[board.rowAxis]));
    const double label = tiles > 1 ? kTileLabel : 0;
    for (std::int64_t tile = 0; tile < tiles; ++tile) {
        const std::int64_t row = tile / fit.across;
        const QPointF offset(static_cast<double>(tile % fit.across) * (size.width() + kTileGap),
                             static_cast<double>(row) * (size.height() + label + 3) + label);
        board.tiles.emplace_back(room.topLeft() + offset, size);
    }
    board.cells.reserve(grid.cells.size());
    Shape index(shape.size());
    do {
        std::int64_t tile = 0;
        for (const std::size_t axis : board.tileAxes) tile = tile * shape[axis] + index[axis];
        const QPointF offset(span(index[board.columnAxis]), span(index[board.rowAxis]));
        board.cells.emplace_back(board.tiles[static_cast<std::size_t>(tile)].topLeft() + offset,
                                 QSizeF(fit.cell, fit.cell));
    } while (nextIndex(index, shape));
    return board;
}

QColor colourOf(const ElementDye& dye) {
    if (dye.hue < 0) return mix(theme().panel, theme().accent, 0.15F);
    return QColor::fromHslF(std::fmod(dye.hue + 0.99F, 1.0F), 0.8F - 0.42F * dye.fading,
                            0.78F - (theme().dark ? 0.28F : 0.34F) * dye.depth);
}

void paintCell(QPainter& painter, const QRectF& place, const GridCell& cell) {
    const Theme& colours = theme();
    const QRectF box = place.width() >= 5 ? place.adjusted(0, 0, -1, -1) : place;
    const double side = box.width();
    painter.setPen(Qt::NoPen);
    if (cell.zero == Zero::None) {
        painter.setBrush(colourOf(cell.dye));
        const double radius = cell.dye.weight ? side * kRounding : 0;
        painter.drawRoundedRect(box, radius, radius);
    } else {
        const float grey = cell.zero == Zero::Padding ? 0.22F : cell.zero == Zero::Grain ? 0.6F : 0.06F;
        painter.fillRect(box, mix(colours.panel, colours.text, grey));
    }
    if (cell.zero == Zero::Dilation) {
        painter.setBrush(colours.muted);
        painter.drawEllipse(box.center(), std::max(1.0, side / 9), std::max(1.0, side / 9));
    } else if (cell.zero == Zero::BetweenGroups) {
        painter.setPen(colours.neutral);
        painter.drawLine(box.bottomLeft(), box.topRight());
    }
    if (cell.duplicate) {
        const QRectF corner = cell.dye.weight ? box.adjusted(side / 5, side / 5, -side / 5, -side / 5) : box;
        const QPointF points[] = {corner.topRight(), corner.topRight() - QPointF(side * 0.36, 0),
                                  corner.topRight() + QPointF(0, side * 0.36)};
        painter.setBrush(QColor(0, 0, 0, 150));
        painter.drawPolygon(points, 3);
    }
    if (cell.dropped) {
        painter.fillRect(box, QColor(colours.panel.red(), colours.panel.green(), colours.panel.blue(), 140));
        const QRectF cross = box.adjusted(side / 5, side / 5, -side / 5, -side / 5);
        painter.setPen(QPen(colours.bad, side > 12 ? 1.6 : 1));
        painter.drawLine(cross.topLeft(), cross.bottomRight());
        painter.drawLine(cross.bottomLeft(), cross.topRight());
    }
}

/// Draws at the left of `line`, and takes what it used off it.
void paintWords(QPainter& painter, QRectF& line, const QString& words, const QFont& font, const QColor& colour) {
    painter.setFont(font);
    painter.setPen(colour);
    const QString shown = painter.fontMetrics().elidedText(words, Qt::ElideRight, static_cast<int>(line.width()));
    painter.drawText(line, Qt::AlignVCenter, shown);
    line.setLeft(line.left() + painter.fontMetrics().horizontalAdvance(shown) + 10);
}

void paintHeading(QPainter& painter, const ElementGrid& grid, const Board& board) {
    QStringList names;
    QStringList sizes;
    for (std::size_t axis = 0; axis < grid.shape.size() && axis < grid.realShape.size(); ++axis) {
        sizes << QStringLiteral("%1 %2").arg(text(grid.axisName(axis))).arg(grid.realShape[axis]);
    }
    for (const std::size_t axis : board.tileAxes) names << text(grid.axisName(axis));
    QRectF line(board.area.topLeft(), QSizeF(board.area.width(), 17));
    paintWords(painter, line, text(grid.title), textFont(12, true), theme().text);
    paintWords(painter, line, sizes.join(QStringLiteral(" · ")), textFont(11), theme().text);
    QString axes =
        QStringLiteral("↓ %1   → %2").arg(text(grid.axisName(board.rowAxis)), text(grid.axisName(board.columnAxis)));
    if (!names.empty()) axes += QObject::tr("   a tile for each %1").arg(names.join(QStringLiteral(", ")));
    if (grid.shape != grid.realShape) axes += QObject::tr("   drawn as %1").arg(text(toString(grid.shape)));
    line = QRectF(board.area.topLeft() + QPointF(0, 17), QSizeF(board.area.width(), 16));
    paintWords(painter, line, axes, textFont(11), theme().muted);
}

void paintAxes(QPainter& painter, const ElementGrid& grid, const Board& board) {
    if (board.tiles.empty()) return;
    painter.setFont(textFont(9));
    painter.setPen(theme().muted);
    Shape counts;
    for (const std::size_t axis : board.tileAxes) counts.push_back(grid.shape[axis]);
    QRectF lowest = board.tiles.front();
    for (std::size_t tile = 0; tile < board.tiles.size() && !counts.empty(); ++tile) {
        const Shape index = coordinatesOf(tile, counts);
        QStringList parts;
        for (std::size_t axis = 0; axis < counts.size(); ++axis) {
            parts << text(grid.axisName(board.tileAxes[axis])) + QString::number(index[axis]);
        }
        const QRectF& box = board.tiles[tile];
        const QString label = parts.join(u' ');
        if (tile == 0 || painter.fontMetrics().horizontalAdvance(label) < box.width() + kTileGap) {
            painter.drawText(box.topLeft() - QPointF(0, 3), label);
        }
        if (box.top() > lowest.top()) lowest = box;
    }
    const double cell = board.cells.front().width();
    const auto every = static_cast<std::int64_t>(std::ceil(13 / cell));
    const auto tick = [&](QPointF centre, std::int64_t index) {
        painter.drawText(QRectF(centre - QPointF(12, 6), QSizeF(24, 12)), Qt::AlignCenter, QString::number(index));
    };
    for (std::int64_t row = 0; row < grid.shape[board.rowAxis]; row += every) {
        tick(lowest.topLeft() + QPointF(-10, (static_cast<double>(row) + 0.5) * cell), row);
    }
    for (std::int64_t column = 0; column < grid.shape[board.columnAxis]; column += every) {
        tick(lowest.bottomLeft() + QPointF((static_cast<double>(column) + 0.5) * cell, 7), column);
    }
}

}  // namespace

ConvGrids::ConvGrids(QWidget* parent) : QWidget(parent) {
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(360, 280);
}

void ConvGrids::present(std::shared_ptr<const ConvScene> scene, std::size_t step) {
    scene_ = std::move(scene);
    step_ = step;
    arrange();
    follow(std::nullopt);
}

const StepPicture* ConvGrids::picture() const {
    return scene_ && step_ < scene_->pictures.size() ? &scene_->pictures[step_] : nullptr;
}

void ConvGrids::arrange() {
    boards_.clear();
    if (picture() == nullptr) return;
    const std::vector<ElementGrid>& grids = picture()->grids;
    const QRectF room = QRectF(rect()).adjusted(kMargin, 10, -kMargin, -kFooter);
    const double wide = std::floor(room.width() * (picture()->convolved ? 0.33 : 0.43));
    const double high = grids.size() > 2 ? std::floor(room.height() * 0.58) : room.height();
    for (std::size_t index = 0; index < grids.size(); ++index) {
        QRectF area = room;
        if (index == 4) {
            area.setLeft(room.left() + 2 * (wide + kArrow));
        } else {
            index < 2 ? area.setHeight(high) : area.setTop(room.top() + high);
            if (index % 2 == 1) area.setLeft(room.left() + wide + kArrow);
            if (index % 2 == 0 || picture()->convolved) area.setWidth(wide);
        }
        boards_.push_back(arrangeGrid(grids[index], area));
    }
}

void ConvGrids::follow(std::optional<CellPlace> place) {
    hovered_ = place;
    if (!place && picture() != nullptr) place = picture()->example;
    links_ = place ? picture()->linksOf(*place) : CellLinks{};
    std::sort(links_.lit.begin(), links_.lit.end());
    links_.lit.erase(std::unique(links_.lit.begin(), links_.lit.end()), links_.lit.end());
    setAccessibleDescription(text(links_.text));
    update();
}

void ConvGrids::resizeEvent(QResizeEvent* /*event*/) {
    arrange();
}

void ConvGrids::mouseMoveEvent(QMouseEvent* event) {
    std::optional<CellPlace> place;
    for (std::size_t grid = 0; grid < boards_.size(); ++grid) {
        const std::vector<QRectF>& cells = boards_[grid].cells;
        const auto found = std::find_if(cells.begin(), cells.end(),
                                        [&](const QRectF& box) { return box.contains(event->position()); });
        if (found != cells.end()) place = {grid, found - cells.begin()};
    }
    if (place != hovered_) follow(place);
}

void ConvGrids::leaveEvent(QEvent* /*event*/) {
    follow(std::nullopt);
}

void ConvGrids::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), theme().panel);
    if (!scene_) return;
    if (boards_.empty()) {
        painter.setPen(theme().muted);
        painter.drawText(rect(), Qt::AlignCenter, picture() ? tr("The output is all zeros") : text(scene_->scale));
        return;
    }
    painter.setRenderHint(QPainter::Antialiasing);
    const double dimmed = hovered_ ? 0.35 : picture()->convolved ? 0.7 : 1;
    for (std::size_t index = 0; index < boards_.size(); ++index) {
        const ElementGrid& grid = picture()->grids[index];
        const Board& board = boards_[index];
        paintHeading(painter, grid, board);
        paintAxes(painter, grid, board);
        if (index % 2 == 1 || index == 4) {
            QRectF gap(board.area.left() - kArrow + 6, board.area.top(), kArrow, 17);
            paintWords(painter, gap, QStringLiteral("→"), textFont(16), theme().muted);
        }
        for (std::size_t cell = 0; cell < grid.cells.size(); ++cell) {
            const CellPlace place{index, static_cast<std::int64_t>(cell)};
            painter.setOpacity(std::binary_search(links_.lit.begin(), links_.lit.end(), place) ? 1 : dimmed);
            paintCell(painter, board.cells[cell], grid.cells[cell]);
        }
        painter.setOpacity(1);
    }
    paintLinks(painter);
    paintFooter(painter);
}

void ConvGrids::paintLinks(QPainter& painter) const {
    constexpr std::size_t kMostThreads = 12;
    painter.setBrush(Qt::NoBrush);
    for (const CellPlace place : links_.lit) {
        const QRectF box = boxOf(place).translated(-0.5, -0.5);
        painter.setPen(QPen(theme().text, place == hovered_ ? 2.5 : box.width() > 12 ? 1.6 : 1));
        const GridCell& cell = picture()->grids[place.grid].cells[static_cast<std::size_t>(place.position)];
        const double radius = cell.dye.weight ? box.width() * kRounding : 0;
        painter.drawRoundedRect(box, radius, radius);
        if (!links_.root || place.grid != links_.root->grid + 1 || links_.lit.size() > kMostThreads) continue;
        painter.setOpacity(0.4);
        painter.setPen(theme().text);
        painter.drawLine(boxOf(*links_.root).center(), box.center());
        painter.setOpacity(1);
    }
}

void ConvGrids::paintFooter(QPainter& painter) const {
    const auto lineAt = [this](double offset) {
        return QRectF(kMargin, height() - kFooter + offset, width() - 2 * kMargin, 20);
    };
    painter.fillRect(QRectF(0, height() - kFooter, width(), 1), theme().border);
    QRectF line = lineAt(6);
    if (!hovered_) paintWords(painter, line, tr("Point at any element, such as"), textFont(12), theme().muted);
    paintWords(painter, line, text(links_.text), textFont(12), theme().text);

    const ElementDye dye{.hue = 0.58F, .depth = 0.4F};
    const std::pair<QString, GridCell> legend[] = {{tr("activation"), {.dye = dye}},
                                                   {tr("weight"), {.dye = {dye.hue, dye.depth, 0, true}}},
                                                   {tr("duplicate"), {.dye = dye, .duplicate = true}},
                                                   {tr("dropped"), {.dye = dye, .dropped = true}},
                                                   {tr("padding"), {.zero = Zero::Padding}},
                                                   {tr("dilation zero"), {.zero = Zero::Dilation}},
                                                   {tr("between groups"), {.zero = Zero::BetweenGroups}},
                                                   {tr("grain zero"), {.zero = Zero::Grain}}};
    line = lineAt(28);
    for (const auto& [name, cell] : legend) {
        paintCell(painter, QRectF(line.left(), line.top() + 3, 14, 14), cell);
        line.setLeft(line.left() + 18);
        paintWords(painter, line, name, textFont(11), theme().muted);
    }
    paintWords(painter, line, tr("Hue: group and column. Darker: later row. Greyer: channel"), textFont(11),
               theme().muted);
    line = lineAt(48);
    paintWords(painter, line, text(scene_->scale), textFont(11), theme().muted);
}

}  // namespace opscope::viewer
