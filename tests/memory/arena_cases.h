#pragma once

#include <vector>

#include <opscope/analysis/memory/lifetimes.h>
#include <opscope/base/random.h>

namespace opscope::test {

/// The buffers of a training step: each layer's activation is kept for the backward pass, which makes a short-lived
/// gradient of the same size.
inline std::vector<Buffer> trainingBuffers(std::size_t layers) {
    Random random(layers);
    std::vector<Buffer> buffers;
    for (std::size_t layer = 0; layer < layers; ++layer) {
        const auto bytes = static_cast<std::uint64_t>(random.integer(1, 1 << 20));
        const std::size_t backward = 2 * layers - 1 - layer;
        buffers.push_back({.first = layer, .last = backward, .bytes = bytes});
        buffers.push_back({.first = backward, .last = backward + 1, .bytes = bytes});
    }
    return buffers;
}

/// Buffers of 1 byte to 1 MiB, evenly on a log scale, that start anywhere among `count` steps.
inline std::vector<Buffer> randomBuffers(std::int64_t count, std::int64_t longest, Random& random) {
    std::vector<Buffer> buffers(static_cast<std::size_t>(count));
    for (Buffer& buffer : buffers) {
        buffer.first = static_cast<std::size_t>(random.integer(0, count - 1));
        buffer.last = buffer.first + static_cast<std::size_t>(random.integer(0, longest));
        buffer.bytes = static_cast<std::uint64_t>(random.integer(1, std::int64_t{1} << random.integer(0, 20)));
    }
    return buffers;
}

}  // namespace opscope::test
