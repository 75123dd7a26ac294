#include "graph/overview.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <QImage>

namespace opscope::viewer {
namespace {

constexpr std::size_t kRunLength = 128;

class Raster {
public:
    Raster(QImage& image, Point corner, double scale)
        : pixels_(reinterpret_cast<QRgb*>(image.bits())),
          width_(image.width()),
          height_(image.height()),
          corner_(corner),
          scale_(scale) {}

    /// At least `least` pixels each way.
    void fill(Point from, Point to, double least, QRgb ink) {
        const auto span = [least](double low, double high, double limit) {
            const double more = std::max(0.0, least - (high - low)) / 2;
            return std::pair(static_cast<std::ptrdiff_t>(std::clamp(low - more + 0.5, 0.0, limit)),
                             static_cast<std::ptrdiff_t>(std::clamp(high + more + 0.5, 0.0, limit)));
        };
        from = place(from);
        to = place(to);
        const auto [left, right] = span(from.x, to.x, width_);
        const auto [top, bottom] = span(from.y, to.y, height_);
        for (std::ptrdiff_t y = top; y < bottom; ++y) std::fill(at(left, y), at(right, y), ink);
    }

    void line(Point from, Point to, QRgb ink) {
        from = place(from);
        to = place(to);
        const double dx = to.x - from.x;
        const double dy = to.y - from.y;
        const double length = std::max(std::abs(dx), std::abs(dy));
        if (length < 0.25) return;  // The patches at its ends cover it.
        double first = 0;
        double last = 1;
        if (!clip(from.x, dx, width_, first, last) || !clip(from.y, dy, height_, first, last)) return;
        const double step = 1 / length;
        for (int i = 0, count = static_cast<int>((last - first) * length); i <= count; ++i) {
            const double t = first + i * step;
            *at(static_cast<std::ptrdiff_t>(from.x + t * dx), static_cast<std::ptrdiff_t>(from.y + t * dy)) = ink;
        }
    }

private:
    Point place(Point point) const { return {(point.x - corner_.x) * scale_, (point.y - corner_.y) * scale_}; }
    QRgb* at(std::ptrdiff_t x, std::ptrdiff_t y) { return pixels_ + y * static_cast<std::ptrdiff_t>(width_) + x; }

    /// Narrows [first, last] to where start + t * change is inside the image. Returns whether anything is left.
    static bool clip(double start, double change, double size, double& first, double& last) {
        const double limit = size - 0.5;
        if (change == 0) return start >= 0 && start <= limit;
        const double enters = -start / change;
        const double leaves = (limit - start) / change;
        first = std::max(first, std::min(enters, leaves));
        last = std::min(last, std::max(enters, leaves));
        return first <= last;
    }

    QRgb* pixels_;
    double width_;
    double height_;
    Point corner_;
    double scale_;
};

}  // namespace

void Overview::Layer::add(Point from, Point to, std::size_t owner) {
    const Rect bounds = Rect{from.x, from.y}.united({to.x, to.y});
    if (marks.size() % kRunLength == 0) runs.push_back(bounds);
    runs.back() = runs.back().united(bounds);
    marks.push_back({static_cast<float>(from.x), static_cast<float>(from.y), static_cast<float>(to.x),
                     static_cast<float>(to.y), static_cast<std::uint32_t>(owner)});
}

template <class Visit>
void Overview::Layer::forEachNear(const Rect& area, const Visit& visit) const {
    for (std::size_t run = 0; run < runs.size(); ++run) {
        if (!runs[run].intersects(area)) continue;
        for (std::size_t i = run * kRunLength; i < std::min((run + 1) * kRunLength, marks.size()); ++i) {
            const Mark& mark = marks[i];
            visit(Point{mark.x0, mark.y0}, Point{mark.x1, mark.y1}, mark.owner);
        }
    }
}

Overview::Overview(const Layout& layout) : layout_(&layout) {
    for (std::size_t i = 0; i < layout.boxes.size(); ++i) {
        const Rect& rect = layout.boxes[i].rect;
        Layer& layer = layout.boxes[i].kind == BoxKind::Frame ? frames_ : patches_;
        layer.add({rect.x, rect.y}, {rect.right(), rect.bottom()}, i);
    }
    for (std::size_t i = 0; i < layout.edges.size(); ++i) {
        const std::vector<Point>& path = layout.edges[i].path;
        for (std::size_t start = 0, end = 3; end < path.size(); end += 3) {
            const auto straight = [&](double Point::* axis) {
                return end + 3 < path.size() && path[start].*axis == path[end].*axis &&
                       path[end].*axis == path[end + 3].*axis;
            };
            if (!straight(&Point::x) && !straight(&Point::y)) lines_.add(path[std::exchange(start, end)], path[end], i);
        }
    }
}

void Overview::draw(QImage& image, Point corner, double scale, const OverviewInks& inks) const {
    if (image.isNull()) return;
    image.fill(inks.ground);
    Raster raster(image, corner, scale);
    const double dot = image.devicePixelRatio();
    const Rect area = Rect{corner.x, corner.y, image.width() / scale, image.height() / scale}.grown(dot / scale);
    frames_.forEachNear(area,
                        [&](Point from, Point to, std::size_t box) { raster.fill(from, to, 0, inks.boxes[box]); });
    lines_.forEachNear(area, [&](Point from, Point to, std::size_t edge) {
        raster.line(from, to, !inks.litEdges.empty() && inks.litEdges[edge] ? inks.litEdge : inks.edge);
    });
    patches_.forEachNear(
        area, [&](Point from, Point to, std::size_t box) { raster.fill(from, to, 1.5 * dot, inks.boxes[box]); });
    for (const BoxId box : inks.strong) {
        const Rect& rect = (*layout_)[box].rect;
        raster.fill({rect.x, rect.y}, {rect.right(), rect.bottom()}, 4 * dot, inks.boxes[box.index()]);
    }
}

}  // namespace opscope::viewer
