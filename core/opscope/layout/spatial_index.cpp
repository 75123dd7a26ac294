#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <opscope/layout/spatial_index.h>

namespace opscope {
namespace {

constexpr std::size_t kFanOut = 8;
constexpr int kChordsPerCurve = 24;

template <class Item>
std::vector<Rect> rectsOf(const std::vector<Item>& items, Rect Item::* field) {
    std::vector<Rect> rects;
    rects.reserve(items.size());
    for (const Item& item : items) rects.push_back(item.*field);
    return rects;
}

template <class ItemId>
std::vector<ItemId> asIds(const std::vector<std::uint32_t>& positions) {
    return std::vector<ItemId>(positions.begin(), positions.end());
}

double distanceToChord(Point point, Point a, Point b) {
    const double dx = b.x - a.x;
    const double dy = b.y - a.y;
    const double squared = dx * dx + dy * dy;
    const double t = squared > 0 ? std::clamp(((point.x - a.x) * dx + (point.y - a.y) * dy) / squared, 0.0, 1.0) : 0;
    return std::hypot(a.x + t * dx - point.x, a.y + t * dy - point.y);
}

/// The distance from `point` to a path, if that is less than `limit`; else `limit`.
double distanceToPath(Point point, const std::vector<Point>& path, double limit) {
    for (std::size_t curve = 0; 3 * curve + 3 < path.size(); ++curve) {
        Point previous = path[3 * curve];
        for (int chord = 1; chord <= kChordsPerCurve; ++chord) {
            const Point next = pointOnCurve(&path[3 * curve], static_cast<double>(chord) / kChordsPerCurve);
            limit = std::min(limit, distanceToChord(point, std::exchange(previous, next), next));
        }
    }
    return limit;
}

}  // namespace

// Halving each run at the median of its longer side leaves neighbours together, whatever the drawing's proportions.
RectTree::RectTree(const std::vector<Rect>& rects) : order_(rects.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    for (std::vector<std::pair<std::size_t, std::size_t>> runs{{0, rects.size()}}; !runs.empty();) {
        const auto [first, last] = runs.back();
        runs.pop_back();
        if (last - first <= kFanOut) continue;
        Rect bounds = rects[order_[first]];
        for (std::size_t i = first; i < last; ++i) bounds = bounds.united(rects[order_[i]]);
        const auto key = [&](std::uint32_t i) {
            return bounds.width > bounds.height ? rects[i].centre().x : rects[i].centre().y;
        };
        std::size_t half = kFanOut;  // A power of two, so that no parent straddles the cut.
        while (2 * half < last - first) half *= 2;
        std::nth_element(order_.data() + first, order_.data() + first + half, order_.data() + last,
                         [&](std::uint32_t a, std::uint32_t b) { return key(a) < key(b); });
        runs.emplace_back(first, first + half);
        runs.emplace_back(first + half, last);
    }
    std::vector<Rect>& leaves = levels_.emplace_back();
    leaves.reserve(rects.size());
    for (const std::uint32_t i : order_) leaves.push_back(rects[i]);
    while (levels_.back().size() > kFanOut) {
        std::vector<Rect> parents;
        for (std::size_t i = 0; i < levels_.back().size(); ++i) {
            if (i % kFanOut == 0) parents.push_back(levels_.back()[i]);
            parents.back() = parents.back().united(levels_.back()[i]);
        }
        levels_.push_back(std::move(parents));
    }
}

std::vector<std::uint32_t> RectTree::touching(const Rect& area) const {
    const Rect around = area.grown(1e-6);  // A union's far sides are rounded.
    std::vector<std::uint32_t> found{0};
    for (std::size_t level = levels_.size(); level-- > 0;) {
        const std::vector<Rect>& rects = levels_[level];
        for (const std::size_t parent : std::exchange(found, {})) {
            for (std::size_t i = parent * kFanOut; i < std::min((parent + 1) * kFanOut, rects.size()); ++i) {
                if (!rects[i].intersects(level > 0 ? around : area)) continue;
                found.push_back(level > 0 ? static_cast<std::uint32_t>(i) : order_[i]);
            }
        }
    }
    std::sort(found.begin(), found.end());
    return found;
}

SpatialIndex::SpatialIndex(const Layout& layout)
    : layout_(&layout), boxes_(rectsOf(layout.boxes, &Box::rect)), edges_(rectsOf(layout.edges, &Edge::bounds)) {}

std::vector<BoxId> SpatialIndex::boxesIn(const Rect& area) const {
    return asIds<BoxId>(boxes_.touching(area));
}

std::vector<EdgeId> SpatialIndex::edgesIn(const Rect& area) const {
    return asIds<EdgeId>(edges_.touching(area));
}

BoxId SpatialIndex::boxAt(Point point) const {
    const std::vector<BoxId> found = boxesIn({point.x, point.y});
    return found.empty() ? BoxId() : found.back();
}

EdgeId SpatialIndex::edgeAt(Point point, double tolerance) const {
    EdgeId nearest;
    for (const EdgeId id : edgesIn(Rect{point.x, point.y}.grown(tolerance))) {
        const Edge& edge = (*layout_)[id];
        if (!edge.label.empty() && edge.labelRect.contains(point)) return id;
        if (const double distance = distanceToPath(point, edge.path, tolerance); distance < tolerance) {
            tolerance = distance;
            nearest = id;
        }
    }
    return nearest;
}

}  // namespace opscope
