#include <algorithm>
#include <utility>

#include <opscope/layout/layers.h>

namespace opscope {
namespace {

constexpr int kSweeps = 6;

class Sweeper {
public:
    explicit Sweeper(Layers& layers)
        : layers_(layers), position_(layers.slots.size()), sum_(layers.slots.size()), count_(layers.slots.size()) {
        for (std::size_t row = 0; row < layers.rows.size(); ++row) number(row);
    }

    /// Inversions among each gap's segments, counted with a Fenwick tree after Barth, Jünger and Mutzel.
    std::size_t crossings() {
        std::size_t total = 0;
        std::vector<std::pair<double, double>> ends;
        std::vector<double> lowers;
        std::vector<std::uint32_t> tree;
        for (const std::vector<std::uint32_t>& gap : layers_.gaps) {
            if (gap.size() < 2) continue;
            ends.clear();
            lowers.clear();
            for (const std::uint32_t index : gap) {
                const Layers::Segment& segment = layers_.segments[index];
                lowers.push_back(-placeOf(segment.lower, segment.lowerOffset));
                ends.emplace_back(placeOf(segment.upper, segment.upperOffset), -lowers.back());
            }
            std::sort(ends.begin(), ends.end());
            std::sort(lowers.begin(), lowers.end());
            tree.assign(lowers.size() + 1, 0);
            for (const auto& [upper, lower] : ends) {
                const auto further = std::lower_bound(lowers.begin(), lowers.end(), -lower) - lowers.begin();
                for (auto i = further; i > 0; i -= i & -i) total += tree[static_cast<std::size_t>(i)];
                for (auto i = further + 1; i < std::ssize(tree); i += i & -i) ++tree[static_cast<std::size_t>(i)];
            }
        }
        return total;
    }

    void sweep(bool down) {
        const std::size_t rows = layers_.rows.size();
        for (std::size_t step = 1; step < rows; ++step) sortRow(down ? step : rows - 1 - step, down);
    }

private:
    void number(std::size_t row) {
        for (std::size_t i = 0; i < layers_.rows[row].size(); ++i)
            position_[layers_.rows[row][i]] = static_cast<double>(i);
    }

    /// A slot's position in its row, plus a fraction for where on it a segment ends.
    double placeOf(std::uint32_t slot, double offset) const {
        return position_[slot] + offset / (2 * layers_.slots[slot].left + 1);
    }

    /// Sorts the slots that have neighbours in the row just swept by their mean place. The others stay put.
    void sortRow(std::size_t index, bool down) {
        std::vector<std::uint32_t>& row = layers_.rows[index];
        if (row.size() < 2) return;
        for (const std::uint32_t slot : row) sum_[slot] = count_[slot] = 0;
        for (const std::uint32_t i : layers_.gaps[down ? index - 1 : index]) {
            const Layers::Segment& segment = layers_.segments[i];
            const std::uint32_t slot = down ? segment.lower : segment.upper;
            sum_[slot] +=
                down ? placeOf(segment.upper, segment.upperOffset) : placeOf(segment.lower, segment.lowerOffset);
            ++count_[slot];
        }
        movable_.clear();
        for (const std::uint32_t slot : row) {
            if (count_[slot] > 0) movable_.push_back(slot);
        }
        std::sort(movable_.begin(), movable_.end(), [&](std::uint32_t a, std::uint32_t b) {
            return std::pair(sum_[a] / count_[a], position_[a]) < std::pair(sum_[b] / count_[b], position_[b]);
        });
        std::size_t next = 0;
        for (std::uint32_t& slot : row) {
            if (count_[slot] > 0) slot = movable_[next++];
        }
        number(index);
    }

    Layers& layers_;
    std::vector<double> position_;
    std::vector<double> sum_;
    std::vector<double> count_;
    std::vector<std::uint32_t> movable_;
};

}  // namespace

void favourRightSide(Layers& layers) {
    std::ptrdiff_t atBorders = 0;  // Slots to the right of the spine, less those to its left.
    std::ptrdiff_t inside = 0;
    for (const std::vector<std::uint32_t>& row : layers.rows) {
        const auto spine =
            std::find_if(row.begin(), row.end(), [&](std::uint32_t slot) { return layers.slots[slot].spine; });
        if (spine == row.end()) continue;
        const bool border = &row == &layers.rows.front() || &row == &layers.rows.back();
        (border ? atBorders : inside) += (row.end() - spine - 1) - (spine - row.begin());
    }
    if ((atBorders != 0 ? atBorders : inside) >= 0) return;
    for (std::vector<std::uint32_t>& row : layers.rows) std::reverse(row.begin(), row.end());
}

void reduceCrossings(Layers& layers) {
    Sweeper sweeper(layers);
    std::size_t fewest = sweeper.crossings();
    if (fewest == 0) return;
    std::vector<std::vector<std::uint32_t>> best = layers.rows;
    for (int i = 0; i < kSweeps && fewest > 0; ++i) {
        sweeper.sweep(i % 2 == 1);
        if (const std::size_t crossings = sweeper.crossings(); crossings < fewest) {
            fewest = crossings;
            best = layers.rows;
        }
    }
    layers.rows = std::move(best);
}

}  // namespace opscope
