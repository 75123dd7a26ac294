#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/conv/execute.h>

namespace opscope::xsmm {

/// Calls `body`, which must not throw, for each index below `count`.
void forEachTask(std::int64_t count, int threads, FunctionRef<void(std::int64_t)> body);

/// Floats that start on a cache line, and are not initialised.
class AlignedFloats {
public:
    explicit AlignedFloats(std::int64_t count = 0) : storage_(new float[static_cast<std::size_t>(count + kLine)]) {}

    float* data() const { return align(storage_.get()); }

    static constexpr std::int64_t kLine = 16;
    static std::int64_t roundUp(std::int64_t count) { return (count + kLine - 1) / kLine * kLine; }
    static float* align(void* memory);  ///< Skips fewer than kLine floats.

private:
    std::unique_ptr<float[]> storage_;
};

/// A rearrangement of floats, worked out once and done on every inference.
class RunCopy {
public:
    RunCopy() = default;
    explicit RunCopy(std::span<const conv::CopyRun> runs);

    /// Adds elements to the end of the result.
    void append(conv::CopyRun run);

    std::int64_t size() const { return size_; }
    void operator()(const float* from, float* to, int threads) const;

private:
    /// A thread's share of the work.
    struct Part {
        std::int64_t start;
        std::vector<conv::CopyRun> runs;
    };
    std::vector<Part> parts_;
    std::int64_t size_ = 0;
};

/// From [outer][inner][channels] to [inner][outer][channels].
void exchangeAxes(const float* from, float* to, std::int64_t outer, std::int64_t inner, std::int64_t channels,
                  int threads);

}  // namespace opscope::xsmm
