#include "window.h"

#include <algorithm>

namespace opscope::common {
namespace {

/// oneDNN's kernels hold these sizes in 32 bits, and multiply them.
constexpr std::int64_t kLargestStep = 1 << 15;

Dims listOr(const Node& node, std::string_view name, std::size_t size, std::int64_t fallback) {
    const auto given = node.attribute(name).ints();
    return given.empty() ? Dims(size, fallback) : Dims(given.begin(), given.end());
}

bool isValid(const Dims& list, std::size_t size, std::int64_t least) {
    return list.size() == size &&
           std::all_of(list.begin(), list.end(), [&](auto n) { return n >= least && n <= kLargestStep; });
}

}  // namespace

std::optional<Window> windowOf(const Node& node) {
    const bool transposed = node.op() == "ConvTranspose";
    // A transposed convolution's window slides over its result.
    const Dims image = dimsOf(transposed ? node.output() : node.input(0));
    const Dims positions = dimsOf(transposed ? node.input(0) : node.output());
    const Value weights = node.input(1);
    if (image.size() < 3 || image.size() > 5 || positions.size() != image.size()) return std::nullopt;
    if (weights && weights.rank() != image.size()) return std::nullopt;
    const std::size_t rank = image.size() - 2;

    Window window{.kernel = weights ? Dims(weights.shape().begin() + 2, weights.shape().end())
                                    : listOr(node, "kernel_shape", rank, 0),
                  .strides = listOr(node, "strides", rank, 1),
                  .dilations = listOr(node, "dilations", rank, 1)};
    const std::string_view mode = node.attribute("auto_pad").stringOr("NOTSET");
    const Dims pads = mode == "VALID" ? Dims(2 * rank, 0) : listOr(node, "pads", 2 * rank, 0);
    const Dims extra = listOr(node, "output_padding", rank, 0);
    if (!isValid(window.kernel, rank, 1) || !isValid(window.strides, rank, 1) || !isValid(window.dilations, rank, 1) ||
        !isValid(pads, 2 * rank, 0) || !isValid(extra, rank, 0)) {
        return std::nullopt;
    }

    const bool derived = mode.starts_with("SAME") || !node.attribute("output_shape").ints().empty();
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::int64_t excess =
            (positions[axis + 2] - 1) * window.strides[axis] + window.extent(axis) - image[axis + 2];
        if (transposed && derived && excess + extra[axis] < 0) return std::nullopt;
        const std::int64_t total = std::max<std::int64_t>(excess + extra[axis], 0);
        const std::int64_t half = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
        const std::int64_t before = derived ? half : pads[axis];
        // oneDNN would find room for one more window.
        if (excess - before <= -window.strides[axis]) return std::nullopt;
        window.before.push_back(before);
        window.after.push_back(std::max<std::int64_t>(excess - before, 0));
        window.declaredAfter.push_back(derived ? total - half : pads[rank + axis]);
    }
    return window;
}

std::int64_t tapsWithin(const Window& window, std::size_t axis, std::int64_t position, std::int64_t first,
                        std::int64_t last) {
    const std::int64_t start = position * window.strides[axis] - window.before[axis];
    const auto tapsBelow = [&](std::int64_t limit) {
        const std::int64_t step = window.dilations[axis];
        return std::clamp<std::int64_t>((limit - start + step - 1) / step, 0, window.kernel[axis]);
    };
    return tapsBelow(last) - tapsBelow(first);
}

std::optional<std::vector<bool>> reducedAxes(const Node& node) {
    const std::size_t rank = node.input(0).rank();
    std::vector<bool> reduced(rank, false);
    if (node.op().starts_with("Global")) {
        for (std::size_t axis = 2; axis < rank; ++axis) reduced[axis] = true;
        return reduced;
    }
    auto axes = node.attribute("axes").ints();
    if (const Value operand = node.input(1)) {
        if (!operand.isConstant() || operand.elementType() != OPSCOPE_INT64) return std::nullopt;
        axes = operand.constant().elements<std::int64_t>();
    }
    if (axes.empty()) reduced.assign(rank, node.attribute("noop_with_empty_axes").intOr(0) == 0);
    for (const std::int64_t axis : axes) {
        const auto index = axisIn(axis, rank);
        if (!index) return std::nullopt;
        reduced[*index] = true;
    }
    return reduced;
}

}  // namespace opscope::common
