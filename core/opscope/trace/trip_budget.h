#pragma once

#include <algorithm>
#include <cstddef>

#include <opscope/base/limits.h>
#include <opscope/trace/trace.h>

namespace opscope {

/// Whether this lies in a trip after the first, of any of the loops around it.
inline bool isLaterTrip(const Instance& instance) {
    return std::any_of(instance.begin(), instance.end(), [](const InstanceStep& step) { return step.iteration > 0; });
}

/// What one pass has recorded of later trips. It is bounded so that a long loop cannot fill the disk.
struct TripBudget {
    std::size_t nodes = 0;
    std::size_t bytes = 0;  ///< Of the values that were kept.

    bool spent() const { return nodes >= limits::kRecordedTripNodes || bytes >= limits::kRecordedTripBytes; }
};

/// A warning, if the run stopped recording the trips of its loops.
std::optional<Diagnostic> unrecordedTrips(const Trace& trace);

}  // namespace opscope
