#pragma once

#include <algorithm>

namespace opscope {

/// Layout units are pixels at a zoom of 100%. x grows rightwards and y downwards.
struct Point {
    double x = 0;
    double y = 0;
    bool operator==(const Point&) const = default;
};

/// The point at `t`, from 0 to 1, along the cubic Bézier with the four points that start at `curve`.
inline Point pointOnCurve(const Point* curve, double t) {
    const double u = 1 - t;
    const auto blend = [&](double Point::* axis) {
        return u * u * (u * curve[0].*axis + 3 * t * curve[1].*axis) +
               t * t * (3 * u * curve[2].*axis + t * curve[3].*axis);
    };
    return {blend(&Point::x), blend(&Point::y)};
}

struct Rect {
    double x = 0;
    double y = 0;
    double width = 0;
    double height = 0;

    double right() const { return x + width; }
    double bottom() const { return y + height; }
    Point centre() const { return {x + width / 2, y + height / 2}; }

    /// Borders count as inside, here and in intersects().
    bool contains(Point point) const {
        return point.x >= x && point.x <= right() && point.y >= y && point.y <= bottom();
    }
    bool contains(const Rect& other) const {
        return contains(Point{other.x, other.y}) && contains(Point{other.right(), other.bottom()});
    }
    bool intersects(const Rect& other) const {
        return x <= other.right() && other.x <= right() && y <= other.bottom() && other.y <= bottom();
    }
    Rect grown(double margin) const { return {x - margin, y - margin, width + 2 * margin, height + 2 * margin}; }
    Rect united(const Rect& other) const {
        const double left = std::min(x, other.x);
        const double top = std::min(y, other.y);
        return {left, top, std::max(right(), other.right()) - left, std::max(bottom(), other.bottom()) - top};
    }
    bool operator==(const Rect&) const = default;
};

}  // namespace opscope
