#pragma once

#include <cstdint>
#include <string_view>

#include <omp.h>

namespace opscope::common {

/// Below this many elements, waking other threads costs more than it saves.
constexpr std::int64_t kParallelGrain = 1 << 14;

/// The value of the option `threads`. Throws for a bad one.
int parseThreads(std::string_view text);

/// Gives the calling thread its own team size back at the end.
class ThreadScope {
public:
    ThreadScope() = default;
    ThreadScope(const ThreadScope&) = delete;
    ThreadScope& operator=(const ThreadScope&) = delete;
    ~ThreadScope() { omp_set_num_threads(previous_); }

private:
    int previous_ = omp_get_max_threads();
};

}  // namespace opscope::common
