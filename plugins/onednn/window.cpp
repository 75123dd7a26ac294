#include "window.h"

#include <algorithm>

namespace opscope::onednn {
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

}  // namespace opscope::onednn
