// Horizontal placement, in the manner of Brandes and Köpf, "Fast and Simple Horizontal Coordinate Assignment":
//
// 1. In each gap, choose segments that neither cross nor share a slot, by priority. They will be vertical, and so
//    join slots into rigid columns. Ports shift a slot within its column.
// 2. Since columns never cross, "is left of" orders them without cycles. Pack them to the left in that order.
// 3. A few times over, move each column towards the median of its other segments, as far as its neighbours allow.
//
// The cost is O(n log n) in the number of segments.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <limits>
#include <map>
#include <tuple>

#include <opscope/layout/layers.h>

namespace opscope {
namespace {

constexpr double kBoxSpacing = 24;
constexpr double kLaneSpacing = 16;
constexpr int kRelaxations = 5;

/// Relates a column's x to another's: it is, or should be, at `other`'s plus `distance`.
struct Tie {
    std::uint32_t other = 0;
    double distance = 0;
};

struct Column {
    double x = 0;
    std::vector<Tie> atLeast;
    std::vector<Tie> atMost;
    std::vector<Tie> ideally;
};

class Straightener {
public:
    explicit Straightener(Layers& layers)
        : layers_(layers), position_(layers.slots.size()), column_(layers.slots.size(), Layers::kNone) {}

    void run() {
        for (const std::vector<std::uint32_t>& row : layers_.rows) {
            for (std::size_t i = 0; i < row.size(); ++i) position_[row[i]] = static_cast<int>(i);
        }
        for (std::size_t row = 0; row < layers_.rows.size(); ++row) {
            for (const std::uint32_t slot : layers_.rows[row]) {
                if (column_[slot] != Layers::kNone) continue;
                column_[slot] = static_cast<std::uint32_t>(columns_.size());
                columns_.emplace_back();
            }
            align(layers_.gaps[row]);
        }
        tieColumns();
        std::vector<std::uint32_t> order = packLeft();
        for (int i = 0; i < kRelaxations; ++i) {
            std::reverse(order.begin(), order.end());
            for (const std::uint32_t column : order) relax(columns_[column]);
        }
        for (std::size_t slot = 0; slot < column_.size(); ++slot) layers_.slots[slot].x += columns_[column_[slot]].x;
    }

private:
    /// Until the end of run(), a slot's x is its shift within its column.
    double shift(std::uint32_t slot) const { return layers_.slots[slot].x; }

    void align(std::vector<std::uint32_t> gap) {
        const auto ends = [&](std::uint32_t i) {
            return std::pair(position_[layers_.segments[i].upper], position_[layers_.segments[i].lower]);
        };
        std::sort(gap.begin(), gap.end(),
                  [&](std::uint32_t a, std::uint32_t b) { return std::pair(ends(a), a) < std::pair(ends(b), b); });
        // Among equals the middle one goes first, so that a fork is centred over its branches.
        std::vector<std::tuple<int, std::ptrdiff_t, std::uint32_t>> candidates;
        for (const std::uint32_t i : gap) {
            const std::ptrdiff_t offCentre = std::abs(2 * std::ssize(candidates) + 1 - std::ssize(gap));
            candidates.emplace_back(-layers_.segments[i].priority, offCentre, i);
        }
        std::sort(candidates.begin(), candidates.end());
        std::map<int, int> chosen;  // The lower position for each upper one.
        for (const auto& candidate : candidates) {
            const Layers::Segment& segment = layers_.segments[std::get<2>(candidate)];
            const auto [upper, lower] = ends(std::get<2>(candidate));
            const auto next = chosen.lower_bound(upper);
            if (next != chosen.end() && (next->first == upper || next->second <= lower)) continue;
            if (next != chosen.begin() && std::prev(next)->second >= lower) continue;
            chosen.emplace_hint(next, upper, lower);
            column_[segment.lower] = column_[segment.upper];
            layers_.slots[segment.lower].x = shift(segment.upper) + segment.upperOffset - segment.lowerOffset;
        }
    }

    void tieColumns() {
        for (const std::vector<std::uint32_t>& row : layers_.rows) {
            for (std::size_t i = 1; i < row.size(); ++i) {
                const Layers::Slot& a = layers_.slots[row[i - 1]];
                const Layers::Slot& b = layers_.slots[row[i]];
                const double spacing = a.left > 0 && b.left > 0 ? kBoxSpacing : kLaneSpacing;
                const double distance = a.x + a.right + spacing + b.left - b.x;
                columns_[column_[row[i]]].atLeast.push_back({column_[row[i - 1]], distance});
                columns_[column_[row[i - 1]]].atMost.push_back({column_[row[i]], -distance});
            }
        }
        for (const Layers::Segment& segment : layers_.segments) {
            const std::uint32_t upper = column_[segment.upper];
            const std::uint32_t lower = column_[segment.lower];
            if (upper == lower) continue;
            const double distance =
                shift(segment.upper) + segment.upperOffset - shift(segment.lower) - segment.lowerOffset;
            columns_[lower].ideally.push_back({upper, distance});
            columns_[upper].ideally.push_back({lower, -distance});
        }
    }

    double target(const Tie& tie) const { return columns_[tie.other].x + tie.distance; }

    /// Returns the columns from left to right.
    std::vector<std::uint32_t> packLeft() {
        std::vector<std::uint32_t> order;
        std::vector<std::size_t> waiting;
        for (std::uint32_t i = 0; i < columns_.size(); ++i) {
            if (waiting.emplace_back(columns_[i].atLeast.size()) == 0) order.push_back(i);
        }
        for (std::size_t next = 0; next < order.size(); ++next) {
            Column& column = columns_[order[next]];
            if (!column.atLeast.empty()) column.x = target(column.atLeast.front());
            for (const Tie& tie : column.atLeast) column.x = std::max(column.x, target(tie));
            for (const Tie& tie : column.atMost) {
                if (--waiting[tie.other] == 0) order.push_back(tie.other);
            }
        }
        return order;
    }

    void relax(Column& column) {
        if (column.ideally.empty()) return;
        wishes_.clear();
        for (const Tie& tie : column.ideally) wishes_.push_back(target(tie));
        std::sort(wishes_.begin(), wishes_.end());
        double x = (wishes_[(wishes_.size() - 1) / 2] + wishes_[wishes_.size() / 2]) / 2;
        for (const Tie& tie : column.atMost) x = std::min(x, target(tie));
        for (const Tie& tie : column.atLeast) x = std::max(x, target(tie));
        column.x = x;
    }

    Layers& layers_;
    std::vector<int> position_;          // By slot, in its row.
    std::vector<std::uint32_t> column_;  // By slot.
    std::vector<Column> columns_;
    std::vector<double> wishes_;
};

}  // namespace

void straighten(Layers& layers) {
    Straightener(layers).run();
}

}  // namespace opscope
