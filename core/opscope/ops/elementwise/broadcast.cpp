#include <algorithm>

#include <opscope/base/parallel.h>
#include <opscope/ops/elementwise/broadcast.h>

namespace opscope {
namespace {

constexpr std::size_t kBlock = 512;  // A few operands of this many doubles stay in the first-level cache.
constexpr std::size_t kGrain = 64 * kBlock;

template <class T>
void mapBlocksOf(Tensor& result, std::span<const Tensor> operands, BlockFormula<T> formula) {
    std::vector<Broadcast> walks;
    walks.reserve(operands.size());
    for (const Tensor& operand : operands) walks.emplace_back(operand.shape(), result.shape());

    parallelFor(result.size(), kGrain, [&](std::size_t first, std::size_t last) {
        const std::size_t block = std::min(kBlock, last - first);
        std::vector<T> buffer((operands.size() + 1) * block);
        std::vector<const T*> blocks(operands.size());
        for (std::size_t k = 0; k < operands.size(); ++k) blocks[k] = &buffer[k * block];

        for (std::size_t start = first; start < last; start += block) {
            const std::size_t count = std::min(block, last - start);
            for (std::size_t k = 0; k < operands.size(); ++k) {
                const bool changes = operands[k].size() > 1 || start == first;
                if (operands[k] && changes) walks[k].read(operands[k], start, std::span(&buffer[k * block], count));
            }
            const std::span<T> out(&buffer[operands.size() * block], count);
            formula(blocks, out);
            result.write(start, std::span<const T>(out));
        }
    });
}

}  // namespace

Broadcast::Broadcast(std::span<const std::int64_t> from, std::span<const std::int64_t> to) {
    std::size_t stride = 1;
    for (std::size_t back = 1; back <= to.size(); ++back) {
        const auto size = static_cast<std::size_t>(to[to.size() - back]);
        if (size <= 1) continue;
        const bool stretched = back > from.size() || from[from.size() - back] == 1;
        if (!axes_.empty() && (axes_.back().stride == 0) == stretched) {
            axes_.back().size *= size;
        } else {
            axes_.push_back({size, stretched ? 0 : stride});
        }
        if (!stretched) stride *= size;
    }
    if (axes_.empty()) axes_.push_back({1, 0});
}

std::size_t Broadcast::sourceOf(std::size_t position) const {
    std::size_t source = 0;
    for (const Axis& axis : axes_) {
        source += position % axis.size * axis.stride;
        position /= axis.size;
    }
    return source;
}

template <class T>
void Broadcast::readRuns(const Tensor& source, std::size_t first, std::span<T> out) const {
    const Axis& inner = axes_.front();
    while (!out.empty()) {
        const std::span<T> run = out.first(std::min(out.size(), inner.size - first % inner.size));
        source.read(sourceOf(first), inner.stride == 0 ? run.first(1) : run);
        if (inner.stride == 0) std::fill(run.begin() + 1, run.end(), run.front());
        first += run.size();
        out = out.subspan(run.size());
    }
}

void Broadcast::read(const Tensor& source, std::size_t first, std::span<double> out) const {
    readRuns(source, first, out);
}

void Broadcast::read(const Tensor& source, std::size_t first, std::span<std::int64_t> out) const {
    readRuns(source, first, out);
}

void mapBlocks(Tensor& result, std::span<const Tensor> operands, BlockFormula<double> formula) {
    mapBlocksOf(result, operands, formula);
}

void mapBlocks(Tensor& result, std::span<const Tensor> operands, BlockFormula<std::int64_t> formula) {
    mapBlocksOf(result, operands, formula);
}

}  // namespace opscope
