#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace opscope {

/// Calls `visit` with the O(log n) nodes that tile the leaves `first` to `last` of a segment tree. Node 1 is the
/// root, node i has the children 2i and 2i + 1, and leaf 0 is node `leaves`.
template <typename Visit>
void forEachTilingNode(std::size_t leaves, std::size_t first, std::size_t last, Visit visit) {
    for (std::size_t low = leaves + first, high = leaves + last + 1; low < high; low /= 2, high /= 2) {
        if (low % 2 == 1) visit(low++);
        if (high % 2 == 1) visit(--high);
    }
}

/// `a + b`, or an Error if no arena could be that large.
std::uint64_t addArenaBytes(std::uint64_t a, std::uint64_t b);

enum class ArenaFit : std::uint8_t { Lowest, Tightest };

/// The addresses that are taken at each step, while an arena is filled.
///
/// It is a segment tree over steps, whose nodes hold merged address ranges. A node holds a bounded number of them, and
/// past that gives up its smallest hole. That can waste space but never causes an overlap, and it makes a placement
/// cost O(log n) however many buffers are live together.
class ArenaOccupancy {
public:
    explicit ArenaOccupancy(std::size_t steps);

    /// Takes `bytes` that are free from step `first` to step `last`, and returns their offset.
    std::uint64_t place(std::size_t first, std::size_t last, std::uint64_t bytes, ArenaFit fit);
    void clear();

    /// The nodes and ranges that every placement so far has looked at: a measure of time that is the same on each run.
    std::uint64_t work() const { return work_; }

private:
    struct Range {
        std::uint64_t begin = 0;
        std::uint64_t end = 0;
    };
    using Ranges = std::vector<Range>;  ///< Sorted, with a hole between neighbours.

    static void add(Ranges& ranges, Range range);
    void gather(const Ranges& ranges);
    std::uint64_t findHole(std::uint64_t bytes, ArenaFit fit) const;

    std::size_t leaves_;
    std::vector<Ranges> tiled_;    ///< By node: the buffers whose steps it helps to tile.
    std::vector<Ranges> started_;  ///< By node: the buffers whose first step is under it.
    Ranges taken_;                 ///< What is in the way of the buffer being placed.
    Ranges merged_;
    std::uint64_t work_ = 0;
};

}  // namespace opscope
