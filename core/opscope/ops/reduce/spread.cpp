#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/elementwise/broadcast.h>
#include <opscope/ops/reduce/spread.h>

namespace opscope {

void requireSpreadsOver(const InferContext& context, std::size_t position, const Dims& target, std::string_view name) {
    if (!context.hasInput(position) || !context.ranked(position)) return;
    const Dims& dims = context.dims(position);
    bool fits = dims.size() <= target.size();
    for (std::size_t i = 0; fits && i < dims.size(); ++i) {
        fits = !provablyDifferent(dims[i], 1) || !provablyDifferent(dims[i], target[target.size() - dims.size() + i]);
    }
    if (fits) return;
    fail(fmt::format("{} of shape {} does not broadcast to {}", name, toString(dims), toString(target)),
         "make each of its sizes, counted from the last, equal to the target's or 1");
}

std::vector<std::size_t> spreadPositions(std::span<const std::int64_t> from, std::span<const std::int64_t> to) {
    std::vector<std::size_t> positions(elementCount(to));
    const Broadcast broadcast(from, to);
    for (std::size_t i = 0; i < positions.size(); ++i) positions[i] = broadcast.sourceOf(i);
    return positions;
}

}  // namespace opscope
