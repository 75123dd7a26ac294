#include <algorithm>
#include <bit>

#include <opscope/analysis/memory/arena_occupancy.h>
#include <opscope/base/error.h>

namespace opscope {
namespace {

constexpr std::size_t kMostRanges = 64;

}  // namespace

std::uint64_t addArenaBytes(std::uint64_t a, std::uint64_t b) {
    if (b > UINT64_MAX - a) {
        fail("the arena would take 16 EiB or more, which 64-bit offsets cannot address",
             "check the sizes of the inputs");
    }
    return a + b;
}

ArenaOccupancy::ArenaOccupancy(std::size_t steps)
    : leaves_(std::bit_ceil(steps)), tiled_(2 * leaves_), started_(2 * leaves_) {}

void ArenaOccupancy::clear() {
    for (Ranges& ranges : tiled_) ranges.clear();
    for (Ranges& ranges : started_) ranges.clear();
}

std::uint64_t ArenaOccupancy::place(std::size_t first, std::size_t last, std::uint64_t bytes, ArenaFit fit) {
    // Another buffer is in the way if it is live at `first`, or starts between `first` and `last`.
    taken_.clear();
    for (std::size_t node = leaves_ + first; node > 0; node /= 2) gather(tiled_[node]);
    forEachTilingNode(leaves_, first, last, [&](std::size_t node) { gather(started_[node]); });

    const std::uint64_t offset = findHole(bytes, fit);
    const Range range{offset, addArenaBytes(offset, bytes)};
    forEachTilingNode(leaves_, first, last, [&](std::size_t node) { add(tiled_[node], range); });
    for (std::size_t node = leaves_ + first; node > 0; node /= 2) add(started_[node], range);
    return offset;
}

void ArenaOccupancy::add(Ranges& ranges, Range range) {
    const auto from = std::partition_point(ranges.begin(), ranges.end(), [&](Range r) { return r.end < range.begin; });
    const auto to = std::find_if(from, ranges.end(), [&](Range r) { return r.begin > range.end; });
    if (from != to) {
        *from = {std::min(range.begin, from->begin), std::max(range.end, (to - 1)->end)};
        ranges.erase(from + 1, to);
        return;
    }
    ranges.insert(from, range);
    if (ranges.size() <= kMostRanges) return;
    auto narrowest = ranges.begin();
    for (auto below = ranges.begin(); below + 1 != ranges.end(); ++below) {
        if (below[1].begin - below->end < narrowest[1].begin - narrowest->end) narrowest = below;
    }
    narrowest->end = narrowest[1].end;
    ranges.erase(narrowest + 1);
}

void ArenaOccupancy::gather(const Ranges& ranges) {
    ++work_;
    if (ranges.empty()) return;
    work_ += taken_.size() + ranges.size();
    merged_.clear();
    auto a = taken_.cbegin();
    auto b = ranges.begin();
    while (a != taken_.cend() || b != ranges.end()) {
        const Range next = b == ranges.end() || (a != taken_.cend() && a->begin < b->begin) ? *a++ : *b++;
        if (merged_.empty() || merged_.back().end < next.begin) merged_.push_back(next);
        merged_.back().end = std::max(merged_.back().end, next.end);
    }
    taken_.swap(merged_);
}

std::uint64_t ArenaOccupancy::findHole(std::uint64_t bytes, ArenaFit fit) const {
    std::uint64_t floor = 0;
    Range best;
    for (const Range& range : taken_) {
        const std::uint64_t hole = range.begin - floor;
        if (hole >= bytes && fit == ArenaFit::Lowest) return floor;
        if (hole >= bytes && (best.end == 0 || hole < best.end - best.begin)) best = {floor, range.begin};
        floor = range.end;
    }
    return best.end == 0 ? floor : best.begin;
}

}  // namespace opscope
