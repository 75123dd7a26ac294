#include "diff/linked_graphs.h"

#include <algorithm>
#include <cmath>

#include <QGridLayout>

#include <opscope/report/palette.h>

#include "graph/graph_canvas.h"
#include "shell/document.h"
#include "shell/labels.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr double kReadingZoom = 0.85;
constexpr double kLeastLegibleZoom = 0.6;
constexpr double kCatchUp = 240;  // Pixels of panning over which the other side comes level, so that it never jumps.
constexpr double kNearby = 80;    // Layout units.

/// A frame may be taller than the view, so it counts as being where its title is.
QPointF placeOf(const Box& box) {
    return {box.rect.centre().x, box.kind == BoxKind::Frame ? box.rect.y + kNearby / 2 : box.rect.centre().y};
}

Mark markOf(const DiffSide& side, const Box& box) {
    if (box.group) return side.groupMarks[box.group.index()];
    if (box.node) return side.nodeMarks[box.node.index()];
    return box.value && box.kind != BoxKind::Stub ? side.valueMarks[box.value.index()] : Mark::None;
}

}  // namespace

Swatch swatchOf(Mark mark) {
    const Palette colours(theme().dark);
    switch (mark) {
    case Mark::Removed:
        return {QColor(colours.removed), u'−', true};
    case Mark::Added:
        return {QColor(colours.added), u'+', true};
    case Mark::Changed:
        return {QColor(colours.changed), u'~', true};
    case Mark::Holds:
        return {QColor(colours.changed), u'•', false, 0.6F};
    case Mark::None:
        break;
    }
    return {QColor(colours.neutral)};
}

LinkedGraphs::LinkedGraphs(JobPool& jobs, QWidget* parent) : QWidget(parent), layingOut_(jobs) {
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    grid->setHorizontalSpacing(3);
    grid->setVerticalSpacing(0);
    grid->setRowStretch(1, 1);
    for (const std::size_t side : {kSideA, kSideB}) {
        addSide(side);
        const int column = static_cast<int>(side);
        grid->addWidget(sides_[side].title, 0, column);
        grid->addWidget(sides_[side].canvas, 1, column);
        grid->setColumnStretch(column, 1);
    }
    setFocusProxy(sides_[kSideA].canvas);
}

void LinkedGraphs::addSide(std::size_t side) {
    auto* canvas = new GraphCanvas(this);
    canvas->setObjectName(side == kSideA ? "canvasA" : "canvasB");
    auto* title = new LineLabel(Qt::ElideMiddle, this);
    title->setFont(textFont(12, true));
    title->setAlignment(Qt::AlignCenter);
    title->setFixedHeight(28);
    title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    sides_[side] = {.canvas = canvas, .title = title};
    canvas->setMarking([this, side](const Box& box) { return swatchOf(markOf(models_->sides[side], box)); });
    connect(canvas, &GraphCanvas::picked, this, [this, side](const Selection& selection) { pick(side, selection); });
    connect(canvas, &GraphCanvas::groupToggled, this, [this, side](GroupId group) { toggleGroup(side, group); });
    connect(canvas, &GraphCanvas::expansionToggled, this, [this, side](NodeId node) { toggleExpansion(side, node); });
    connect(canvas, &GraphCanvas::moved, this, [this, side] { followMove(side); });
}

void LinkedGraphs::setDiff(std::shared_ptr<const ModelDiff> models) {
    layingOut_.cancel();
    for (Side& side : sides_) side.canvas->setScene(nullptr);
    models_ = std::move(models);
    scenes_ = {};
    pair_ = {};
    if (!models_) return;
    for (const std::size_t side : {kSideA, kSideB}) {
        sides_[side].open = models_->firstOpen(side);
        sides_[side].options = {};
        sides_[side].title->setText(
            display((side == kSideA ? "A  ·  " : "B  ·  ") + models_->sides[side].document->model.path));
    }
}

void LinkedGraphs::openAround(std::size_t side) {
    const Document& document = *models_->sides[side].document;
    OpenGroups& open = sides_[side].open;
    // With nothing to select on this side, it shows the place where the other's selection would be.
    const NodeId node = pair_[side].empty()
                            ? models_->partner(1 - side, models_->nearestMatched(1 - side, pair_[1 - side]))
                            : nodeNear(document, pair_[side]);
    if (node && !pair_[1 - side].group) document.hierarchy.reveal(node, open);
    if (!pair_[side].group) return;
    for (const GroupId group : document.hierarchy.pathTo(pair_[side].group)) {
        if (group != pair_[side].group) open[group.index()] = true;
    }
}

void LinkedGraphs::reveal(const SelectedPair& pair) {
    if (!models_) return;
    pair_ = pair;
    for (const std::size_t side : {kSideA, kSideB}) openAround(side);
    layOutThen([this] { centreOnPair(); });
}

void LinkedGraphs::pick(std::size_t side, const Selection& selection) {
    pair_ = models_->pairOf(side, selection);
    openAround(1 - side);
    layOutThen([this, side] { follow(side, offsetOfPair(side)); });
    emit picked(pair_);
}

void LinkedGraphs::toggleGroup(std::size_t side, GroupId group) {
    const bool open = !scenes_[side]->open[group.index()];
    sides_[side].open[group.index()] = open;
    if (const GroupId other = models_->partner(side, group)) sides_[1 - side].open[other.index()] = open;
    layOutThen([this, side] { follow(side, offsetInView(side)); });
}

void LinkedGraphs::toggleExpansion(std::size_t side, NodeId node) {
    std::vector<NodeId>& expanded = sides_[side].options.expanded;
    if (std::erase(expanded, node) == 0) expanded.push_back(node);
    layOutThen([this, side] { follow(side, offsetInView(side)); });
}

void LinkedGraphs::setAllOpen(bool open) {
    if (!models_) return;
    for (const std::size_t side : {kSideA, kSideB}) {
        sides_[side].open = open ? OpenGroups(sides_[side].open.size(), true) : models_->firstOpen(side);
    }
    layOutThen([this] { centreOnPair(); });
}

void LinkedGraphs::layOutThen(std::function<void()> place) {
    using Scenes = std::array<std::shared_ptr<const Scene>, 2>;
    const std::array<OpenGroups, 2> open{sides_[kSideA].open, sides_[kSideB].open};
    const std::array<LayoutOptions, 2> options{sides_[kSideA].options, sides_[kSideB].options};
    const auto present = [this, options, place = std::move(place)](const Scenes& scenes) {
        shownOptions_ = options;
        for (const std::size_t side : {kSideA, kSideB}) {
            if (std::exchange(scenes_[side], scenes[side]) != scenes[side]) sides_[side].canvas->setScene(scenes[side]);
            sides_[side].canvas->setSelection(pair_[side]);
        }
        place();
    };
    Scenes kept = scenes_;
    for (const std::size_t side : {kSideA, kSideB}) {
        if (kept[side] && (kept[side]->open != open[side] || shownOptions_[side] != options[side])) kept[side].reset();
    }
    layingOut_.cancel();
    if (kept[kSideA] && kept[kSideB]) return present(kept);
    layingOut_.start(
        tr("Laying out the graphs"),
        [models = models_, kept, open, options](Progress& progress) {
            Scenes scenes = kept;
            for (const std::size_t side : {kSideA, kSideB}) {
                if (!scenes[side])
                    scenes[side] = makeScene(models->sides[side].document, open[side], options[side], progress);
            }
            return scenes;
        },
        present);
}

void LinkedGraphs::centreOnPair() {
    const std::size_t lead = pair_[kSideA].empty() && !pair_[kSideB].empty() ? kSideB : kSideA;
    GraphCanvas& canvas = *sides_[lead].canvas;
    const BoxId box = boxOf(*scenes_[lead], pair_[lead]);
    if (!box) {
        canvas.showStart();
        return follow(lead, offsetInView(lead));
    }
    const bool legible = canvas.zoom() >= kLeastLegibleZoom && canvas.zoom() != 1;
    const double zoom = legible ? canvas.zoom() : kReadingZoom;
    QPointF centre = placeOf(scenes_[lead]->layout[box]);
    centre.setY(std::max(centre.y(), 0.45 * canvas.height() / zoom));  // Little room is spent above the graph.
    canvas.lookAt(centre, zoom);
    follow(lead, offsetOfPair(lead));
}

std::optional<QPointF> LinkedGraphs::offsetOfPair(std::size_t lead) const {
    const Scene& own = *scenes_[lead];
    const Scene& other = *scenes_[1 - lead];
    BoxId from = boxOf(own, pair_[lead]);
    BoxId to = boxOf(other, pair_[1 - lead]);
    if (!from || !to) {
        const NodeId near = models_->nearestMatched(lead, pair_[lead]);
        if (!near) return std::nullopt;
        from = own.layout.boxOf(near);
        to = other.layout.boxOf(models_->partner(lead, near));
    }
    if (!from || !to) return std::nullopt;
    return placeOf(other.layout[to]) - placeOf(own.layout[from]);
}

std::optional<QPointF> LinkedGraphs::offsetInView(std::size_t lead) const {
    const Scene& own = *scenes_[lead];
    const Layout& other = scenes_[1 - lead]->layout;
    const Point centre = sides_[lead].canvas->view().centre();
    const Rect all = own.layout.bounds.united({centre.x, centre.y});
    // A mean over the matched boxes around the middle, in which the nearest count by far the most.
    for (double reach = 4 * kNearby;; reach *= 2) {
        QPointF sum;
        double total = 0;
        for (const BoxId id : own.index.boxesIn(Rect{centre.x, centre.y}.grown(reach))) {
            const Box& box = own.layout[id];
            if (box.kind == BoxKind::Frame) continue;
            const NodeId node = box.group ? models_->sides[lead].firstMatched[box.group.index()] : box.node;
            const NodeId partner = models_->partner(lead, node);
            const BoxId to = partner ? other.boxOf(partner) : BoxId();
            if (!to) continue;
            const QPointF away = (placeOf(box) - toQt(centre)) / kNearby;
            const double weight = std::pow(1 + QPointF::dotProduct(away, away), -2);
            sum += weight * (placeOf(other[to]) - placeOf(box));
            total += weight;
        }
        if (total > 0) return sum / total;
        if (reach > std::max(all.width, all.height)) return std::nullopt;
    }
}

void LinkedGraphs::follow(std::size_t lead, std::optional<QPointF> offset) {
    const GraphCanvas& canvas = *sides_[lead].canvas;
    const QPointF centre = toQt(canvas.view().centre());
    centres_[1 - lead] = centre + offset.value_or(centres_[1 - lead] - centres_[lead]);
    centres_[lead] = centre;
    sides_[1 - lead].canvas->lookAt(centres_[1 - lead], canvas.zoom());
}

void LinkedGraphs::followMove(std::size_t lead) {
    if (!ready()) return;
    const GraphCanvas& canvas = *sides_[lead].canvas;
    const QPointF step = toQt(canvas.view().centre()) - centres_[lead];
    const QPointF present = centres_[1 - lead] - centres_[lead];
    const double share = std::min(1.0, std::hypot(step.x(), step.y()) * canvas.zoom() / kCatchUp);
    follow(lead, present + share * (offsetInView(lead).value_or(present) - present));
}

void LinkedGraphs::zoomBy(double factor) {
    GraphCanvas& canvas = *sides_[kSideA].canvas;
    canvas.zoomBy(factor, QRectF(canvas.rect()).center());
}

void LinkedGraphs::fit() {
    if (!ready()) return;
    for (const Side& side : sides_) side.canvas->fit();
    const double zoom = std::min(sides_[kSideA].canvas->zoom(), sides_[kSideB].canvas->zoom());
    for (const std::size_t side : {kSideA, kSideB}) {
        centres_[side] = toQt(scenes_[side]->layout.bounds.centre());
        sides_[side].canvas->lookAt(centres_[side], zoom);
    }
}

}  // namespace opscope::viewer
