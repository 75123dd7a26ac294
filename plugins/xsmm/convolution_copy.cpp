#include "convolution_copy.h"

#include <algorithm>
#include <cstring>

namespace opscope::xsmm {
namespace {

constexpr std::int64_t kPartElements = 16384;

}  // namespace

void forEachTask(std::int64_t count, int threads, FunctionRef<void(std::int64_t)> body) {
    if (threads <= 1 || count <= 1) {
        for (std::int64_t i = 0; i < count; ++i) body(i);
        return;
    }
    // Dynamic, so that a thread that loses its core holds up one task and not its whole share.
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (std::int64_t i = 0; i < count; ++i) body(i);
}

float* AlignedFloats::align(void* memory) {
    constexpr std::size_t kLineBytes = kLine * sizeof(float);
    std::size_t space = kLineBytes;
    return static_cast<float*>(std::align(kLineBytes, 0, memory, space));
}

RunCopy::RunCopy(std::span<const conv::CopyRun> runs) {
    for (const conv::CopyRun& run : runs) append(run);
}

void RunCopy::append(conv::CopyRun run) {
    while (run.count > 0) {
        const std::int64_t used = size_ % kPartElements;
        if (used == 0) parts_.push_back({size_, {}});
        const std::int64_t count = std::min(run.count, kPartElements - used);
        std::vector<conv::CopyRun>& runs = parts_.back().runs;
        const auto next = [](const conv::CopyRun& r, std::int64_t by) { return r.from < 0 ? r.from : r.from + by; };
        if (!runs.empty() && next(runs.back(), runs.back().count) == run.from) {
            runs.back().count += count;
        } else {
            runs.push_back({run.from, count});
        }
        size_ += count;
        run = {next(run, count), run.count - count};
    }
}

void RunCopy::operator()(const float* from, float* to, int threads) const {
    forEachTask(std::ssize(parts_), threads, [&](std::int64_t index) {
        const Part& part = parts_[static_cast<std::size_t>(index)];
        float* next = to + part.start;
        for (const conv::CopyRun& run : part.runs) {
            const std::size_t bytes = static_cast<std::size_t>(run.count) * sizeof(float);
            if (run.from < 0) {
                std::memset(next, 0, bytes);
            } else if (run.count == 1) {
                *next = from[run.from];
            } else {
                std::memcpy(next, from + run.from, bytes);
            }
            next += run.count;
        }
    });
}

void exchangeAxes(const float* from, float* to, std::int64_t outer, std::int64_t inner, std::int64_t channels,
                  int threads) {
    constexpr std::int64_t kBand = 16;
    forEachTask((inner + kBand - 1) / kBand, threads, [&](std::int64_t band) {
        const std::int64_t end = std::min(inner, (band + 1) * kBand);
        for (std::int64_t o = 0; o < outer; ++o) {
            for (std::int64_t i = band * kBand; i < end; ++i) {
                const float* source = from + (o * inner + i) * channels;
                float* target = to + (i * outer + o) * channels;
                if (channels == 1) {
                    *target = *source;
                } else {
                    std::copy_n(source, channels, target);
                }
            }
        }
    });
}

}  // namespace opscope::xsmm
