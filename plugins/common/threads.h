#pragma once

#include <cstdint>
#include <string_view>

#include <omp.h>

namespace opscope::common {

/// Below this many elements, waking other threads costs more than it saves.
constexpr std::int64_t kParallelGrain = 1 << 14;

/// The value of the option `threads`. Throws for a bad one.
int parseThreads(std::string_view text);

/// Encloses all use of OpenMP's threads. Inside a unit they wait for the next kernel by spinning, which is
/// fastest. Left alone they would spin for milliseconds afterwards too, on the cores that the reference needs next, and
/// OpenMP reads its waiting policy before this library can set it. So they are dismissed at the end.
class ThreadScope {
public:
    ThreadScope() = default;
    ThreadScope(const ThreadScope&) = delete;
    ThreadScope& operator=(const ThreadScope&) = delete;
    ~ThreadScope() {
        omp_pause_resource_all(omp_pause_soft);
        omp_set_num_threads(previous_);
    }

private:
    int previous_ = omp_get_max_threads();
};

}  // namespace opscope::common
