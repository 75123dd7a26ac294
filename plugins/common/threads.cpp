#include "threads.h"

#include <charconv>
#include <stdexcept>
#include <string>

namespace opscope::common {

constexpr int kMostThreads = 1024;

int parseThreads(std::string_view text) {
    int threads = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
    if (error != std::errc() || end != text.data() + text.size() || threads < 1 || threads > kMostThreads) {
        throw std::invalid_argument("threads must be a number from 1 to " + std::to_string(kMostThreads) + ", not '" +
                                    std::string(text) + "'");
    }
    return threads;
}

}  // namespace opscope::common
