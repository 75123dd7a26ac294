// Pooling over channels-last images, and the reductions that are pooling with one window.
#include <algorithm>
#include <array>

#include "common/window.h"
#include "lowering.h"

namespace opscope::xsmm {
namespace {

constexpr std::int64_t kChannelBlock = 256;

/// One window along one axis.
struct Reach {
    std::int64_t offset = 0;   ///< Of its first tap inside the image, in elements.
    std::int64_t taps = 1;     ///< Inside the image.
    std::int64_t divisor = 1;  ///< Its factor of an average's.
};

struct Axis {
    std::int64_t step = 0;  ///< Between taps, in elements.
    std::vector<Reach> windows{Reach{}};
};

/// Always over three axes, of which the first may be trivial.
struct Pooling {
    bool maximum = false;
    std::int64_t batch = 1;
    std::int64_t channels = 1;
    std::int64_t imageSize = 1;  ///< In elements.
    std::array<Axis, 3> axes;
};

bool slides(const Node& node) {
    return node.op() == "MaxPool" || node.op() == "AveragePool";
}

/// Nothing for a node that the reference must run.
std::optional<Pooling> poolingOf(const Node& node) {
    const Dims image = dimsOf(node.input(0));
    if (image.size() < 3) return std::nullopt;
    Pooling pooling{node.op().ends_with("MaxPool"), image[0], image[1], product(image, 1, image.size())};
    if (!slides(node)) {
        std::vector<bool> field(image.size(), true);
        field[0] = field[1] = false;
        if (reducedAxes(node) != field) return std::nullopt;
        const std::int64_t taps = pooling.imageSize / pooling.channels;
        pooling.axes[2] = {pooling.channels, {{0, taps, taps}}};
        return pooling;
    }

    const auto window = windowOf(node);
    if (!window) return std::nullopt;
    const bool countsPadding = node.attribute("count_include_pad").intOr(0) != 0;
    for (std::size_t d = 0; d < window->kernel.size(); ++d) {
        const std::int64_t size = image[d + 2];
        const std::int64_t pitch = product(image, d + 3, image.size()) * pooling.channels;
        const std::int64_t before = window->before[d];
        Axis& axis = pooling.axes[3 - window->kernel.size() + d] = {window->dilations[d] * pitch, {}};
        for (std::int64_t at = 0; at < node.output().shape()[d + 2]; ++at) {
            const std::int64_t taps = tapsWithin(*window, d, at, 0, size);
            if (taps == 0) return std::nullopt;
            const std::int64_t skipped = tapsWithin(*window, d, at, -before, 0);
            axis.windows.push_back(
                {(at * window->strides[d] - before) * pitch + skipped * axis.step, taps,
                 countsPadding ? tapsWithin(*window, d, at, -before, size + window->declaredAfter[d]) : taps});
        }
    }
    return pooling;
}

/// Up to kChannelBlock channels of one window. Sums are in double, since a window may be a whole image.
OPSCOPE_ALSO_FOR_AVX2 void poolWindow(const Pooling& pooling, const std::array<Reach, 3>& window, const float* image,
                                      float* y, std::int64_t width) {
    std::array<double, kChannelBlock> storage;
    double* sums = storage.data();
    const float* corner = image + window[0].offset + window[1].offset + window[2].offset;
    if (pooling.maximum) {
        std::copy_n(corner, width, y);
    } else {
        std::fill_n(sums, width, 0.0);
    }
    for (std::int64_t i = 0; i < window[0].taps; ++i) {
        for (std::int64_t j = 0; j < window[1].taps; ++j) {
            const float* x = corner + i * pooling.axes[0].step + j * pooling.axes[1].step;
            for (std::int64_t k = 0; k < window[2].taps; ++k) {
                const float* tap = x + k * pooling.axes[2].step;
                if (pooling.maximum) {
#pragma omp simd
                    for (std::int64_t c = 0; c < width; ++c) {
                        const float larger = tap[c] > y[c] ? tap[c] : y[c];
                        y[c] = std::isnan(tap[c]) ? tap[c] : larger;
                    }
                } else {
#pragma omp simd
                    for (std::int64_t c = 0; c < width; ++c) sums[c] += tap[c];
                }
            }
        }
    }
    if (pooling.maximum) return;
    const double share = 1 / static_cast<double>(window[0].divisor * window[1].divisor * window[2].divisor);
#pragma omp simd
    for (std::int64_t c = 0; c < width; ++c) y[c] = static_cast<float>(sums[c] * share);
}

void pool(const Pooling& pooling, const float* x, float* y, const Finish& finish) {
    const std::vector<Reach>& planes = pooling.axes[0].windows;
    const std::vector<Reach>& lines = pooling.axes[1].windows;
    const std::vector<Reach>& points = pooling.axes[2].windows;
    const std::int64_t channels = pooling.channels;
    const std::int64_t linesPerImage = std::ssize(planes) * std::ssize(lines);
    const std::int64_t lineCount = pooling.batch * linesPerImage;
#pragma omp parallel for collapse(2) schedule(static) if (pooling.batch * pooling.imageSize > 2 * kParallelGrain)
    for (std::int64_t line = 0; line < lineCount; ++line) {
        for (std::int64_t first = 0; first < channels; first += kChannelBlock) {
            const auto within = static_cast<std::size_t>(line % linesPerImage);
            const float* image = x + line / linesPerImage * pooling.imageSize + first;
            const std::int64_t firstRow = line * std::ssize(points);
            const std::int64_t width = std::min(kChannelBlock, channels - first);
            const Tile tile{y + firstRow * channels + first, firstRow, std::ssize(points), first, width, channels};
            std::array<Reach, 3> window{planes[within / lines.size()], lines[within % lines.size()]};
            for (std::int64_t row = 0; row < tile.rows; ++row) {
                window[2] = points[static_cast<std::size_t>(row)];
                poolWindow(pooling, window, image, tile.data + row * channels, width);
            }
            finish(tile.data, tile);
        }
    }
}

}  // namespace

bool acceptsPooling(const Node& node) {
    return poolingOf(node).has_value();
}

void lowerPooling(Lowering& lowering, const Node& node) {
    const Pooling pooling = poolingOf(node).value();
    const BufferId x = lowering.operand(node.input(0), Layout::ChannelsLast);
    lowering.emit(pooling.maximum ? "max_pool" : "average_pool", "", {{&node}, Layout::ChannelsLast, 1}, {x},
                  [pooling, x](const Frame& frame, float* y, const Finish& finish, const plugin::KernelScope&) {
                      pool(pooling, frame[x], y, finish);
                  });
}

}  // namespace opscope::xsmm
