#pragma once

#include <cstddef>
#include <cstdint>

#include <opscope/ops/kernel_context.h>

namespace opscope::control {

/// Holds a running loop to the limit on trips. Loops that run inside it count towards the same total.
class TripCount {
public:
    TripCount();
    ~TripCount();
    TripCount(const TripCount&) = delete;
    TripCount& operator=(const TripCount&) = delete;

    /// Says that the loop makes at least this many trips. Throws past the limit.
    void reach(std::int64_t trips);

private:
    std::int64_t reached_ = 0;
};

/// The trip at which a loop asks whether it can end at all. Short loops are spared the question.
inline constexpr std::int64_t kTripOfDoubt = 8;

/// Whether the condition that an ONNX Loop's body gives is sure to be the same on every trip.
bool loopConditionIsFixed(const KernelContext& context);

/// The same for the condition of a StableHLO while.
bool whileConditionIsFixed(const KernelContext& context);

}  // namespace opscope::control
