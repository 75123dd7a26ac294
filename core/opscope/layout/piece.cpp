#include <algorithm>
#include <cmath>
#include <tuple>

#include <opscope/layout/layers.h>
#include <opscope/layout/piece.h>

namespace opscope {
namespace {

// dot's time grows with the total span of the edges, which is what slots count, and with the width of a row.
constexpr std::size_t kMostSlotsForDot = 600;
constexpr std::size_t kWidestGapForDot = 32;

constexpr double kArrowRun = 7;  // The straight end of an edge, for its arrowhead.
constexpr double kLeastGap = 14;
constexpr double kBendingGap = 30;
constexpr double kWidestGap = 140;
constexpr double kGapPerShift = 0.12;  // A segment that goes far sideways gets more height to do it in.
constexpr double kTurnDepth = 20;
constexpr double kInletSpacing = 16;

bool suitsDot(const Layers& layers, std::size_t budget) {
    std::size_t widest = 0;
    for (const std::vector<std::uint32_t>& gap : layers.gaps) widest = std::max(widest, gap.size());
    return widest > 1 && widest <= kWidestGapForDot && layers.slots.size() <= std::min(kMostSlotsForDot, budget);
}

/// Turns placed rows into coordinates and routes. Within a row's band every route is vertical and in a slot of its
/// own, and it bends only in the gaps, where there are no boxes or labels: so nothing can run into either.
class Router {
public:
    Router(const Piece& piece, Layers& layers) : piece_(piece), layers_(layers) {}

    PlacedPiece run() {
        spreadInlets();
        fitWidth();
        stackRows();
        for (std::size_t v = 0; v < piece_.vertices.size(); ++v) {
            const Piece::Role role = piece_.vertices[v].role;
            const double y = role == Piece::Role::Exit ? placement_.height : tops_[layers_.slots[v].row];
            placement_.tops.push_back({layers_.slots[v].x, role == Piece::Role::Entry ? 0 : y});
        }
        placement_.routeStarts.push_back(0);
        for (std::size_t link = 0; link < piece_.links.size(); ++link) {
            route(piece_.links[link], layers_.routes[link]);
            placement_.routeStarts.push_back(static_cast<std::uint32_t>(placement_.waypoints.size()));
        }
        return std::move(placement_);
    }

private:
    double upperX(const Layers::Segment& segment) const { return layers_.slots[segment.upper].x + segment.upperOffset; }
    double lowerX(const Layers::Segment& segment) const { return layers_.slots[segment.lower].x + segment.lowerOffset; }
    bool isBox(std::uint32_t slot) const {
        return slot < piece_.vertices.size() && piece_.vertices[slot].role == Piece::Role::Box;
    }

    /// Gives each edge into a box a place of its own, in the order they come from. The most direct keeps the centre.
    void spreadInlets() {
        std::vector<std::tuple<std::uint32_t, double, std::size_t>> inlets;  // Box, how far aside it starts, segment.
        for (std::size_t i = 0; i < layers_.segments.size(); ++i) {
            const Layers::Segment& segment = layers_.segments[i];
            if (isBox(segment.lower)) inlets.emplace_back(segment.lower, upperX(segment) - lowerX(segment), i);
        }
        std::sort(inlets.begin(), inlets.end());
        for (std::size_t first = 0, last = 0; first < inlets.size(); first = last) {
            const std::uint32_t box = std::get<0>(inlets[first]);
            std::size_t centre = first;
            for (; last < inlets.size() && std::get<0>(inlets[last]) == box; ++last) {
                if (std::abs(std::get<1>(inlets[last])) < std::abs(std::get<1>(inlets[centre]))) centre = last;
            }
            const double room = 0.36 * piece_.vertices[box].width;  // Short of its rounded corners.
            for (std::size_t i = first; i < last; ++i) {
                if (i == centre) continue;
                const auto onThisSide = static_cast<double>(i < centre ? centre - first : last - 1 - centre);
                layers_.segments[std::get<2>(inlets[i])].lowerOffset =
                    (static_cast<double>(i) - static_cast<double>(centre)) * std::min(kInletSpacing, room / onThisSide);
            }
        }
    }

    void fitWidth() {
        double left = layers_.slots.empty() ? 0 : layers_.slots.front().x;
        double right = left;
        for (const Layers::Slot& slot : layers_.slots) {
            left = std::min(left, slot.x - slot.left);
            right = std::max(right, slot.x + slot.right);
        }
        const bool titleOnLeft = !piece_.titleOnTop && piece_.titleWidth > 0;
        double shift = (titleOnLeft ? piece_.titleWidth + kLabelGap : piece_.padding) - left;
        // Edges come in through the title's band, so they must pass to the right of its text.
        if (!layers_.rows.front().empty())
            shift = std::max(shift, piece_.titleWidth - layers_.slots[layers_.rows[0][0]].x);
        for (Layers::Slot& slot : layers_.slots) slot.x += shift;
        placement_.width = std::max(right + shift + piece_.padding, piece_.titleWidth);
    }

    double gapBelow(std::size_t row) const {
        const bool atBorder = row == 0 || row + 2 >= layers_.rows.size();
        double gap = atBorder ? 0 : kLeastGap + kArrowRun;
        for (const std::uint32_t i : layers_.gaps[row]) {
            const Layers::Segment& segment = layers_.segments[i];
            const double shift = std::abs(upperX(segment) - lowerX(segment));
            if (shift > 0.01) gap = std::max(gap, std::min(kBendingGap + kGapPerShift * shift, kWidestGap));
            if (isBox(segment.lower)) gap = std::max(gap, kArrowRun);
        }
        return std::round(gap);
    }

    void stackRows() {
        double y = piece_.titleOnTop && piece_.titleHeight > 0 ? piece_.titleHeight + kLabelGap : piece_.padding;
        for (std::size_t row = 0; row < layers_.rows.size(); ++row) {
            tops_.push_back(y);
            for (const std::uint32_t slot : layers_.rows[row])
                y = std::max(y, tops_.back() + layers_.slots[slot].height);
            bottoms_.push_back(y);
            y += gapBelow(row);
        }
        placement_.height = std::max(y + piece_.padding, piece_.titleHeight);
    }

    void add(double x, double y, double turn = 0) { placement_.waypoints.push_back({{x, y}, turn}); }

    void route(const Piece::Link& link, const Layers::Route& route) {
        const Piece::Outlet& outlet = piece_.outlets[link.outlet];
        const Point source = placement_.tops[outlet.vertex];
        const Layers::Segment& arrival = layers_.segments[route.arrival];
        const double arrivalTop = tops_[layers_.slots[link.to].row] - (isBox(link.to) ? kArrowRun : 0);
        add(source.x + outlet.offset, source.y + piece_.vertices[outlet.vertex].height);
        if (route.climb == Layers::kNone) {
            descend(route.arrival, arrivalTop);
        } else {
            const double turnAt = bottoms_[layers_.slots[outlet.vertex].row];
            add(source.x + outlet.offset, turnAt);
            for (std::uint32_t i = route.climb; i != Layers::kNone; i = layers_.segments[i].previous) {
                const Layers::Slot& slot = layers_.slots[layers_.segments[i].lower];
                add(slot.x, bottoms_[slot.row], i == route.climb ? kTurnDepth : 0);
                add(slot.x, layers_.segments[i].previous == Layers::kNone ? arrivalTop : tops_[slot.row]);
            }
            add(lowerX(arrival), arrivalTop, -kTurnDepth);
        }
        add(lowerX(arrival), placement_.tops[link.to].y);
    }

    void descend(std::uint32_t arrival, double arrivalTop) {
        const auto first = std::ssize(placement_.waypoints);
        for (std::uint32_t i = arrival; i != Layers::kNone; i = layers_.segments[i].previous) {
            const Layers::Segment& segment = layers_.segments[i];
            if (i != arrival && std::abs(upperX(segment) - lowerX(segment)) < 1e-6) continue;
            const std::uint32_t row = layers_.slots[segment.lower].row;
            add(lowerX(segment), i == arrival ? arrivalTop : tops_[row]);
            add(upperX(segment), bottoms_[row - 1]);
        }
        std::reverse(placement_.waypoints.begin() + first, placement_.waypoints.end());
    }

    const Piece& piece_;
    Layers& layers_;
    PlacedPiece placement_;
    std::vector<double> tops_;  // Of each row's band.
    std::vector<double> bottoms_;
};

}  // namespace

PlacedPiece placePiece(const Piece& piece, std::size_t& dotBudget) {
    Layers layers = makeLayers(piece);
    const bool byGraphviz = suitsDot(layers, dotBudget) && orderWithDot(layers);
    if (byGraphviz) dotBudget -= layers.slots.size();
    favourRightSide(layers);
    reduceCrossings(layers);
    straighten(layers);
    PlacedPiece placement = Router(piece, layers).run();
    placement.byGraphviz = byGraphviz;
    return placement;
}

}  // namespace opscope
