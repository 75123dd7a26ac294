#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <opscope/trace/trace.h>

// What the timeline and the profile share, so that they agree on every time.
namespace opscope {

/// A kernel event with times that can be drawn and summed: inside its host's, and after its elder sibling's.
struct NestedCall {
    static constexpr std::size_t kNoHost = SIZE_MAX;

    std::size_t kernel = 0;  ///< An index into Trace::kernels.
    NodeId node;             ///< The leading one.
    std::int64_t startNs = 0;
    std::int64_t endNs = 0;
    std::int64_t ownNs = 0;      ///< Without the calls that it hosts.
    std::size_t host = kNoHost;  ///< The call that was running this one.
    bool hosts = false;
    bool hasBodies = false;  ///< One of its nodes has subgraphs or calls a function.
};

/// These kernels of one pass in the order of time, each host before its guests.
/// Of two that overlap and do not nest, the later is taken to start when the earlier ends.
std::vector<NestedCall> nestCalls(const Trace& trace, std::span<const std::size_t> kernels);

struct MeasuredPass {
    std::uint32_t number = 0;
    std::int64_t lengthNs = 0;
    std::vector<std::size_t> kernels;
};

/// The timed passes that are surely whole, or else the observed one, from the shortest to the longest.
std::vector<MeasuredPass> measuredPasses(const Trace& trace);

}  // namespace opscope
