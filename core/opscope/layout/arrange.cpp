// Nested layout:
//
// 1. The contents of each frame are a piece. An edge becomes a link in every piece that it passes: up from its source
//    to the frame that holds both ends, then down to its target, with an exit or an entry at each border.
// 2. Pieces are placed innermost first. A placed piece is a vertex of its parent, with ports at fixed offsets.
// 3. Origins are summed outermost first, and each edge's links are joined into one path.
#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <opscope/base/hash.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/layout/arrange.h>
#include <opscope/layout/piece.h>

namespace opscope {
namespace {

using Role = Piece::Role;

constexpr std::uint32_t kNone = 0xFFFFFFFF;
constexpr double kMargin = 24;
constexpr double kFramePadding = 12;
constexpr std::size_t kMostOutlets = 4;   // A box with more results than this has one outlet for them all.
constexpr std::size_t kDotBudget = 4000;  // Slots for a whole layout. A count, unlike a time, is the same everywhere.

/// A frame, or the whole drawing.
struct Nest {
    BoxId box;
    std::uint32_t parent = kNone;
    std::uint32_t vertex = 0;  // In the parent.
    std::uint32_t depth = 0;
    Piece piece;
    const PlacedPiece* placement = nullptr;
    Point origin;

    // The parent's outlets and links that continue one of this piece's exits or entries.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> outletOfExit;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> linkOfEntry;

    // The edges of one source are routed in a row, and share these.
    std::uint32_t source = kNone;
    std::uint32_t outlet = kNone;
    std::uint32_t exitLink = kNone;
    std::uint32_t linkInParent = kNone;
};

struct Step {
    std::uint32_t nest = 0;
    std::uint32_t link = 0;
};

template <class T>
std::uint32_t append(std::vector<T>& items, T item) {
    items.push_back(std::move(item));
    return static_cast<std::uint32_t>(items.size() - 1);
}

std::uint64_t hashOf(const Piece& piece) {
    std::uint64_t hash = std::bit_cast<std::uint64_t>(piece.titleWidth + piece.titleHeight);
    for (const Piece::Vertex& vertex : piece.vertices) {
        hash = hashCombine(hash, std::bit_cast<std::uint64_t>(vertex.width + 4096 * vertex.height));
    }
    for (const Piece::Outlet& outlet : piece.outlets) {
        hash = hashCombine(hash, std::bit_cast<std::uint64_t>(outlet.labelWidth + outlet.labelHeight) + outlet.vertex);
    }
    for (const Piece::Link& link : piece.links)
        hash = hashCombine(hash, std::uint64_t{link.outlet} << 33 | link.to << 1 | link.spine);
    return hash;
}

/// Joins waypoints by curves that are vertical at both ends, with each straight run as one.
void traceCurves(const std::vector<Waypoint>& waypoints, std::vector<Point>& path) {
    path.assign(1, waypoints.front().at);
    bool wasStraight = false;
    for (const auto& [to, turn] : waypoints) {
        const bool straight = turn == 0 && std::abs(to.x - path.back().x) < 0.01;
        if (straight && std::abs(to.y - path.back().y) < 0.01) continue;
        if (straight && wasStraight) path.resize(path.size() - 3);
        const Point from = path.back();
        const double reach = (to.y - from.y) * (straight ? 1.0 / 3 : 0.6);
        path.push_back({from.x, from.y + (turn != 0 ? turn : reach)});
        path.push_back({to.x, to.y + (turn != 0 ? turn : -reach)});
        path.push_back(to);
        wasStraight = straight;
    }
}

class Arranger {
public:
    Arranger(Layout& scene, const BoxWriter& writer, const LayoutOptions& options, Progress* progress)
        : scene_(scene),
          writer_(writer),
          down_(options.direction == Direction::Down),
          dotBudget_(options.graphviz ? kDotBudget : 0),
          progress_(progress) {}

    void run() {
        makeNests();
        makeLinks();
        markSpine();
        for (std::size_t i = nests_.size(); i-- > 0;) {
            advance(progress_, "laying out", nests_.size() - 1 - i, nests_.size());
            place(nests_[i]);
        }
        moveBoxes();
        traceEdges();
        scene_.bounds = oriented(Rect{0, 0, nests_[0].placement->width, nests_[0].placement->height});
    }

private:
    /// Converts between the drawing's axes and a piece's, either way.
    Point oriented(Point point) const { return down_ ? point : Point{point.y, point.x}; }
    Rect oriented(const Rect& rect) const { return down_ ? rect : Rect{rect.y, rect.x, rect.height, rect.width}; }

    std::uint32_t nestAround(BoxId box) const { return scene_[box].parent ? nestOf_[scene_[box].parent.index()] : 0; }

    void makeNests() {
        nests_.emplace_back().piece.padding = kMargin;
        nestOf_.resize(scene_.boxes.size());
        for (std::size_t i = 0; i < scene_.boxes.size(); ++i) {
            const Box& box = scene_.boxes[i];
            const Rect size = oriented(box.rect);
            const std::uint32_t parent = nestAround(BoxId(i));
            const Role role = box.kind == BoxKind::Frame ? Role::Frame : Role::Box;
            vertexOf_.push_back(append(nests_[parent].piece.vertices, {role, size.width, size.height}));
            if (role != Role::Frame) continue;
            Nest nest{.box = BoxId(i), .parent = parent, .vertex = vertexOf_[i], .depth = nests_[parent].depth + 1};
            if (!box.lines.empty()) {
                nest.piece = {.padding = kFramePadding,
                              .titleWidth = size.width,
                              .titleHeight = size.height,
                              .titleOnTop = down_};
            }
            nestOf_[i] = append(nests_, std::move(nest));
        }
    }

    void makeLinks() {
        // Edges share an outlet only if one label is true of them all.
        const auto source = [&](std::uint32_t i) {
            const Edge& edge = scene_.edges[i];
            return std::pair(edge.from, std::tie(edge.value, edge.valueCount, edge.label));
        };
        order_.resize(scene_.edges.size());
        std::iota(order_.begin(), order_.end(), 0);
        std::stable_sort(order_.begin(), order_.end(),
                         [&](std::uint32_t a, std::uint32_t b) { return source(a) < source(b); });
        stepStarts_.push_back(0);
        std::vector<std::size_t> starts;
        for (std::size_t first = 0, last = 0; first < order_.size(); first = last) {
            starts.clear();
            for (; last < order_.size() && source(order_[last]).first == source(order_[first]).first; ++last) {
                if (last == first || source(order_[last]) != source(order_[last - 1])) starts.push_back(last);
            }
            starts.push_back(last);
            linkBox(starts);
        }
    }

    std::string labelOf(const Edge& edge) const {
        if (!edge.value) return edge.label;
        const BoxKind kind = scene_[edge.from].kind;
        if (edge.valueCount > 1) return kind == BoxKind::Stub ? "" : countOf(edge.valueCount, "value");
        // An input or output shows its type itself.
        return kind == BoxKind::Input || kind == BoxKind::Output ? "" : writer_.shapeOf(edge.value);
    }

    /// Makes a box's outlets and their links. `starts` cuts its edges in `order_` by value.
    void linkBox(std::vector<std::size_t>& starts) {
        const auto edgeAt = [&](std::size_t i) -> Edge& { return scene_.edges[order_[starts[i]]]; };
        for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
            edgeAt(i).label = labelOf(edgeAt(i));
            for (std::size_t at = starts[i] + 1; at < starts[i + 1]; ++at) scene_.edges[order_[at]].label.clear();
        }
        if (starts.size() - 1 > kMostOutlets) {
            for (std::size_t i = 1; i + 1 < starts.size(); ++i) {
                if (std::exchange(edgeAt(i).label, {}) != edgeAt(0).label) edgeAt(0).label.clear();
            }
            starts = {starts.front(), starts.back()};
        }
        const BoxId box = edgeAt(0).from;
        Piece& piece = nests_[nestAround(box)].piece;
        const std::size_t firstOutlet = piece.outlets.size();
        double offset = 0;
        for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
            Edge& edge = edgeAt(i);
            if (!edge.label.empty()) {
                edge.labelRect.width = std::ceil(static_cast<double>(cellsOf(edge.label)) * metrics::kCharWidth);
                edge.labelRect.height = metrics::kLineHeight;
            }
            const Rect label = oriented(edge.labelRect);
            Nest& nest = nests_[nestAround(box)];
            nest.source = static_cast<std::uint32_t>(starts[i]);
            nest.outlet = append(piece.outlets, {vertexOf_[box.index()], offset, label.width, label.height});
            nest.exitLink = kNone;
            offset += label.width + 4 * kLabelGap;
            for (std::size_t at = starts[i]; at < starts[i + 1]; ++at) linkEdge(scene_.edges[order_[at]], nest.source);
        }
        const double spread = piece.outlets.back().offset;
        for (std::size_t i = firstOutlet; i < piece.outlets.size(); ++i) piece.outlets[i].offset -= spread / 2;
        double& width = piece.vertices[vertexOf_[box.index()]].width;
        if (spread > 0) width = std::max(width, spread + 2 * kFramePadding);
    }

    void linkEdge(const Edge& edge, std::uint32_t source) {
        std::uint32_t here = nestAround(edge.from);
        descent_.clear();
        for (std::uint32_t there = nestAround(edge.to); here != there;) {
            if (nests_[here].depth >= nests_[there].depth) {
                here = leave(here, source);
            } else {
                descent_.push_back(there);
                there = nests_[there].parent;
            }
        }
        for (; !descent_.empty(); descent_.pop_back()) here = enter(descent_.back(), source);
        steps_.push_back({here, append(nests_[here].piece.links, {nests_[here].outlet, vertexOf_[edge.to.index()]})});
        stepStarts_.push_back(steps_.size());
    }

    std::uint32_t leave(std::uint32_t index, std::uint32_t source) {
        Nest& nest = nests_[index];
        if (nest.exitLink == kNone) {
            Nest& parent = nests_[nest.parent];
            const std::uint32_t exit = append(nest.piece.vertices, {Role::Exit});
            nest.exitLink = append(nest.piece.links, {nest.outlet, exit});
            parent.source = source;
            parent.outlet = append(parent.piece.outlets, {nest.vertex});
            parent.exitLink = kNone;
            nest.outletOfExit.emplace_back(parent.outlet, exit);
        }
        steps_.push_back({index, nest.exitLink});
        return nest.parent;
    }

    std::uint32_t enter(std::uint32_t index, std::uint32_t source) {
        Nest& nest = nests_[index];
        if (nest.source != source) {
            Nest& parent = nests_[nest.parent];
            const std::uint32_t entry = append(nest.piece.vertices, {Role::Entry});
            nest.source = source;
            nest.outlet = append(nest.piece.outlets, {entry});
            nest.linkInParent = append(parent.piece.links, {parent.outlet, nest.vertex});
            nest.linkOfEntry.emplace_back(nest.linkInParent, entry);
        }
        steps_.push_back({nest.parent, nest.linkInParent});
        return index;
    }

    /// Finds the longest run of edges that carry data. Counting all edges would lead it through shape computations.
    void markSpine() {
        std::vector<std::uint32_t> run(scene_.boxes.size());
        std::vector<std::uint32_t> mainInput(scene_.boxes.size(), kNone);  // A position in `order_`.
        std::uint32_t last = kNone;
        std::uint32_t longest = 0;
        for (std::uint32_t i = 0; i < order_.size(); ++i) {
            const Edge& edge = scene_.edges[order_[i]];
            if (edge.to < edge.from || scene_[edge.to].kind == BoxKind::Stub) continue;
            const bool data =
                !writer_.isAuxiliary(scene_[edge.from]) && !(edge.value && writer_.isAuxiliary(edge.value));
            const std::uint32_t length = data ? run[edge.from.index()] + 1 : 0;
            if (mainInput[edge.to.index()] != kNone && length <= run[edge.to.index()]) continue;
            run[edge.to.index()] = length;
            mainInput[edge.to.index()] = i;
            if (length <= longest) continue;
            longest = length;
            last = i;
        }
        for (std::uint32_t i = last; i != kNone; i = mainInput[scene_.edges[order_[i]].from.index()]) {
            for (std::size_t step = stepStarts_[i]; step < stepStarts_[i + 1]; ++step) {
                nests_[steps_[step].nest].piece.links[steps_[step].link].spine = true;
            }
        }
    }

    void place(Nest& nest) {
        const Nest*& twin = placed_[hashOf(nest.piece)];
        if (twin && twin->piece == nest.piece) {
            nest.placement = twin->placement;
            ++scene_.counts.reused;
        } else {
            nest.placement = &placements_.emplace_back(placePiece(nest.piece, dotBudget_));
            ++(nest.placement->byGraphviz ? scene_.counts.graphviz : scene_.counts.fallback);
            twin = &nest;
        }
        if (nest.parent == kNone) return;
        const PlacedPiece& placement = *nest.placement;
        Piece& outer = nests_[nest.parent].piece;
        outer.vertices[nest.vertex] = {Role::Frame, placement.width, placement.height};
        const auto offsetOf = [&](std::uint32_t port) { return placement.tops[port].x - placement.width / 2; };
        for (const auto& [outlet, exit] : nest.outletOfExit) outer.outlets[outlet].offset = offsetOf(exit);
        for (const auto& [link, entry] : nest.linkOfEntry) outer.links[link].offset = offsetOf(entry);
    }

    void moveBoxes() {
        for (std::size_t i = 0; i < scene_.boxes.size(); ++i) {
            const Nest& nest = nests_[nestAround(BoxId(i))];
            const Piece::Vertex& vertex = nest.piece.vertices[vertexOf_[i]];
            const Point top = nest.placement->tops[vertexOf_[i]];
            const Point corner{nest.origin.x + top.x - vertex.width / 2, nest.origin.y + top.y};
            if (vertex.role == Role::Frame) nests_[nestOf_[i]].origin = corner;
            Box& box = scene_.boxes[i];
            box.rect = oriented(Rect{corner.x, corner.y, vertex.width, vertex.height});
            for (TextLine& line : box.lines) {
                line.rect.x += box.rect.x;
                line.rect.y += box.rect.y;
            }
        }
    }

    void traceEdges() {
        std::vector<Waypoint> waypoints;
        std::vector<Point> path;
        for (std::size_t i = 0; i < order_.size(); ++i) {
            if (i % 1024 == 0) advance(progress_, "routing edges", i, order_.size());
            waypoints.clear();
            for (std::size_t step = stepStarts_[i]; step < stepStarts_[i + 1]; ++step) {
                const Nest& nest = nests_[steps_[step].nest];
                const std::vector<std::uint32_t>& starts = nest.placement->routeStarts;
                for (std::uint32_t at = starts[steps_[step].link]; at < starts[steps_[step].link + 1]; ++at) {
                    const auto& [point, turn] = nest.placement->waypoints[at];
                    waypoints.push_back({{nest.origin.x + point.x, nest.origin.y + point.y}, turn});
                }
            }
            traceCurves(waypoints, path);
            Edge& edge = scene_.edges[order_[i]];
            for (Point& point : path) point = oriented(point);
            edge.path = path;
            edge.bounds = {path[0].x, path[0].y};
            for (const Point& point : path) edge.bounds = edge.bounds.united({point.x, point.y});
            if (edge.label.empty()) continue;
            edge.labelRect.x = path[0].x + kLabelGap;
            edge.labelRect.y = path[0].y + kLabelGap;
            edge.bounds = edge.bounds.united(edge.labelRect);
        }
    }

    Layout& scene_;
    const BoxWriter& writer_;
    bool down_;
    std::size_t dotBudget_;
    Progress* progress_;

    std::vector<Nest> nests_;              // A parent before its children.
    std::vector<std::uint32_t> nestOf_;    // By box, for frames.
    std::vector<std::uint32_t> vertexOf_;  // By box, in the piece around it.
    std::vector<std::uint32_t> order_;     // Edges by source.
    std::vector<Step> steps_;              // Of each edge in `order_`,
    std::vector<std::size_t> stepStarts_;  // and where they start.
    std::vector<std::uint32_t> descent_;
    std::deque<PlacedPiece> placements_;
    std::unordered_map<std::uint64_t, const Nest*> placed_;
};

}  // namespace

void arrange(Layout& scene, const BoxWriter& writer, const LayoutOptions& options, Progress* progress) {
    Arranger(scene, writer, options, progress).run();
}

}  // namespace opscope
