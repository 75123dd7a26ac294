#include "threads.h"

#include <charconv>
#include <stdexcept>
#include <string>
#include <utility>

#include <sched.h>

namespace opscope::common {
namespace {

constexpr int kMostThreads = 1024;

/// Some schedulers wake a thread on its waker's core though another is idle, and the two then take turns.
void keepHelpersOffThisCore() {
    thread_local int avoided = -1;
    const int core = sched_getcpu();
    if (core < 0 || std::exchange(avoided, core) == core) return;
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof others, &others) != 0 || CPU_COUNT(&others) < omp_get_max_threads()) return;
    CPU_CLR(core, &others);
#pragma omp parallel
    if (omp_get_thread_num() != 0) sched_setaffinity(0, sizeof others, &others);
}

}  // namespace

int parseThreads(std::string_view text) {
    int threads = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
    if (error != std::errc() || end != text.data() + text.size() || threads < 1 || threads > kMostThreads) {
        throw std::invalid_argument("threads must be a number from 1 to " + std::to_string(kMostThreads) + ", not '" +
                                    std::string(text) + "'");
    }
    return threads;
}

void useThreads(int threads) {
    omp_set_num_threads(threads);
    if (threads > 1) keepHelpersOffThisCore();
}

}  // namespace opscope::common
