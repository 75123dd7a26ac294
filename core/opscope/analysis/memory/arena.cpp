// Packing buffers of fixed lifetimes into the least memory is NP-hard, so this is a heuristic:
//
// 1. The lower bound is the peak of the aligned sizes that are live together.
// 2. Buffers are placed one by one, each in the tightest hole that lasts its lifetime, in several orderings.
// 3. While the best plan is over 1% above the bound, a search moves the buffers that stick out above the bound forward
//    in the ordering, and places all again. Its seed and its work are fixed.
//
// A pass costs O(n log n), and large inputs get a constant number of passes.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include <opscope/analysis/memory/arena.h>
#include <opscope/analysis/memory/arena_occupancy.h>
#include <opscope/base/progress.h>
#include <opscope/base/random.h>

namespace opscope {
namespace {

constexpr std::uint64_t kSearchWork = 10'000'000;  // In the units of ArenaOccupancy::work().
constexpr std::uint64_t kSearchWorkPerBuffer = 400;
constexpr std::size_t kManyBuffers = 500;  // Past this, the last 1% is not worth another ordering.
constexpr std::size_t kCrowded = 64;       // Buffers live at the average step.
constexpr std::size_t kMostSearchPasses = 2000;
constexpr std::size_t kProgressInterval = 4096;

/// A buffer that is not empty. Only steps at which one starts are counted, since two that meet do so at such a step.
struct Item {
    std::size_t buffer = 0;
    std::size_t first = 0;
    std::size_t last = 0;
    std::uint64_t bytes = 0;    ///< Aligned.
    std::uint64_t breadth = 0;  ///< The most that is live at one of its steps.
};

using SortKey = std::array<std::uint64_t, 3>;

struct Ordering {
    const char* name;
    SortKey (*key)(const Item&);  ///< Ascending, so a complement puts the largest first.
};

constexpr std::array<Ordering, 4> kOrderings{{
    {"size", [](const Item& item) { return SortKey{~item.bytes, item.first, ~item.last}; }},
    {"length", [](const Item& item) { return SortKey{~(item.last - item.first), ~item.bytes, item.first}; }},
    {"breadth", [](const Item& item) { return SortKey{~item.breadth, ~item.bytes, item.first}; }},
    {"birth", [](const Item& item) { return SortKey{item.first, ~item.last, ~item.bytes}; }},
}};

struct Problem {
    std::vector<Item> items;
    std::size_t steps = 0;
    std::uint64_t lowerBound = 0;
};

void findBreadths(Problem& problem) {
    const std::size_t leaves = std::bit_ceil(problem.steps);
    std::vector<std::uint64_t> widest(2 * leaves), born(leaves), freed(leaves);
    for (const Item& item : problem.items) {
        born[item.first] = addArenaBytes(born[item.first], item.bytes);
        freed[item.last] = addArenaBytes(freed[item.last], item.bytes);
    }
    std::uint64_t live = 0;
    for (std::size_t step = 0; step < problem.steps; ++step) {
        widest[leaves + step] = addArenaBytes(live, born[step]);
        live = widest[leaves + step] - freed[step];
    }
    for (std::size_t node = leaves - 1; node > 0; --node) {
        widest[node] = std::max(widest[2 * node], widest[2 * node + 1]);
    }
    problem.lowerBound = widest[1];
    for (Item& item : problem.items) {
        forEachTilingNode(leaves, item.first, item.last,
                          [&](std::size_t node) { item.breadth = std::max(item.breadth, widest[node]); });
    }
}

Problem problemOf(std::span<const Buffer> buffers, std::uint64_t alignment) {
    if (!std::has_single_bit(alignment)) {
        fail(fmt::format("the alignment {} is not a power of two", alignment), "use one such as 16 or 64");
    }
    Problem problem;
    std::vector<std::size_t> starts;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
        const Buffer& buffer = buffers[i];
        if (buffer.last < buffer.first) {
            fail(fmt::format("buffer {} ends at step {}, before it starts at step {}", i, buffer.last, buffer.first));
        }
        if (buffer.bytes == 0) continue;
        const std::uint64_t bytes = addArenaBytes(buffer.bytes, alignment - 1) & ~(alignment - 1);
        problem.items.push_back({.buffer = i, .first = buffer.first, .last = buffer.last, .bytes = bytes});
        starts.push_back(buffer.first);
    }
    std::sort(starts.begin(), starts.end());
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
    const auto renumber = [&](std::size_t step) {
        return static_cast<std::size_t>(std::upper_bound(starts.begin(), starts.end(), step) - starts.begin()) - 1;
    };
    for (Item& item : problem.items) {
        item.first = renumber(item.first);
        item.last = renumber(item.last);
    }
    problem.steps = starts.size();
    findBreadths(problem);
    return problem;
}

/// Indices into `keys`, by ascending key and then by index.
template <typename Key>
std::vector<std::size_t> orderBy(const std::vector<Key>& keys) {
    std::vector<std::size_t> order(keys.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return keys[a] < keys[b]; });
    return order;
}

/// Where many buffers are live together, placing the largest first leaves many holes, each of which slows every later
/// placement. Such lifetimes mostly nest, as in training, and then placing the longest first leaves none.
std::array<Ordering, kOrderings.size()> orderingsFor(const Problem& problem) {
    std::size_t lengths = 0;
    for (const Item& item : problem.items) lengths += item.last - item.first + 1;
    std::array orderings = kOrderings;
    if (lengths > kCrowded * problem.steps) std::swap(orderings[0], orderings[1]);
    return orderings;
}

class Planner {
public:
    Planner(std::span<const Buffer> buffers, std::uint64_t alignment, Progress* progress)
        : problem_(problemOf(buffers, alignment)),
          occupancy_(problem_.steps),
          offsets_(buffers.size()),
          progress_(progress) {}

    Arena plan() && {
        best_.lowerBound = problem_.lowerBound;
        std::vector<std::vector<std::size_t>> orders;
        for (const Ordering& ordering : orderingsFor(problem_)) {
            std::vector<SortKey> keys(problem_.items.size());
            std::transform(problem_.items.begin(), problem_.items.end(), keys.begin(), ordering.key);
            orders.push_back(orderBy(keys));
            const std::uint64_t bytes = placeAll(orders.back(), ArenaFit::Tightest);
            best_.attempts.push_back({ordering.name, bytes});
            if (bytes == best_.lowerBound || (keys.size() > kManyBuffers && closeEnough())) break;
        }
        if (!closeEnough()) best_.attempts.push_back({"search", search(orders)});
        std::stable_sort(best_.attempts.begin(), best_.attempts.end(),
                         [](const Arena::Attempt& a, const Arena::Attempt& b) { return a.bytes < b.bytes; });
        return std::move(best_);
    }

private:
    bool closeEnough() const { return best_.bytes - best_.lowerBound <= best_.lowerBound / 100; }

    /// Fills `offsets_`, keeps the plan if it is the best so far, and returns its size.
    std::uint64_t placeAll(const std::vector<std::size_t>& order, ArenaFit fit) {
        occupancy_.clear();
        std::uint64_t bytes = 0;
        for (std::size_t done = 0; done < order.size(); ++done) {
            if (done % kProgressInterval == 0) advance(progress_, "planning the arena", done, order.size());
            const Item& item = problem_.items[order[done]];
            offsets_[item.buffer] = occupancy_.place(item.first, item.last, item.bytes, fit);
            bytes = std::max(bytes, offsets_[item.buffer] + item.bytes);
        }
        if (best_.attempts.empty() || bytes < best_.bytes) {
            best_.offsets = offsets_;
            best_.bytes = bytes;
        }
        return bytes;
    }

    /// Moves each buffer that ends above the lower bound forward by a random part of the way.
    void promoteOverhangs(std::vector<std::size_t>& order) {
        std::vector<double> ranks(order.size());
        for (std::size_t rank = 0; rank < order.size(); ++rank) {
            const Item& item = problem_.items[order[rank]];
            const bool overhangs = offsets_[item.buffer] + item.bytes > problem_.lowerBound;
            ranks[order[rank]] = overhangs ? random_.uniform(-1, static_cast<double>(rank)) : static_cast<double>(rank);
        }
        order = orderBy(ranks);
    }

    /// Searches from each ordering in turn. Returns the size of the smallest plan that it saw.
    std::uint64_t search(std::vector<std::vector<std::size_t>>& orders) {
        const std::uint64_t mostWork = occupancy_.work() + kSearchWork + kSearchWorkPerBuffer * problem_.items.size();
        std::uint64_t least = UINT64_MAX;
        for (std::size_t pass = 0; pass < kMostSearchPasses && occupancy_.work() < mostWork && !closeEnough(); ++pass) {
            std::vector<std::size_t>& order = orders[pass % orders.size()];
            least = std::min(least, placeAll(order, ArenaFit::Lowest));
            promoteOverhangs(order);
        }
        return least;
    }

    Problem problem_;
    ArenaOccupancy occupancy_;
    std::vector<std::uint64_t> offsets_;
    Progress* progress_;
    Random random_{1};
    Arena best_;
};

}  // namespace

Arena planArena(std::span<const Buffer> buffers, std::uint64_t alignment, Progress* progress) {
    return Planner(buffers, alignment, progress).plan();
}

}  // namespace opscope
