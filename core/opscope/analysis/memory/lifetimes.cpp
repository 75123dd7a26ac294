#include <algorithm>

#include <opscope/analysis/memory/lifetimes.h>
#include <opscope/eval/constants.h>

namespace opscope {
namespace {

std::optional<std::uint64_t> bytesOf(const Type& type) {
    const std::optional<Shape> shape = type.fixedShape();
    if (!shape || byteWidth(type.element) == 0) return std::nullopt;
    std::uint64_t bytes = byteWidth(type.element);
    for (const std::int64_t size : *shape) {
        if (__builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
    }
    return bytes;
}

void addUp(Lifetimes& lifetimes) {
    std::vector<std::uint64_t>& live = lifetimes.liveBytes;
    live.assign(std::max<std::size_t>(lifetimes.steps.size(), 1) + 1, 0);
    for (const Lifetime& tensor : lifetimes.tensors) {
        lifetimes.unknownSizes += tensor.bytes ? 0 : 1;
        live[tensor.birth] += tensor.bytes.value_or(0);
        live[tensor.lastUse + 1] -= tensor.bytes.value_or(0);
    }
    live.pop_back();
    for (std::size_t step = 1; step < live.size(); ++step) live[step] += live[step - 1];
    lifetimes.peakStep = static_cast<std::size_t>(std::max_element(live.begin(), live.end()) - live.begin());
    lifetimes.peakBytes = live[lifetimes.peakStep];
}

}  // namespace

Lifetimes computeLifetimes(const Graph& graph, const GraphTypes& types, const LifetimeOptions& /*options*/) {
    Lifetimes result{.steps = nodesLeftAfterFolding(graph, types)};
    constexpr std::size_t kNone = SIZE_MAX;
    std::vector<std::size_t> row(graph.values.size(), kNone);
    const auto add = [&](ValueId value, std::size_t step) {
        row[value.index()] = result.tensors.size();
        result.tensors.push_back({value, step, step, bytesOf(types[value])});
    };
    const auto use = [&](ValueId value, std::size_t step) {
        if (row[value.index()] != kNone) result.tensors[row[value.index()]].lastUse = step;
    };
    for (const ValueId input : requiredInputs(graph)) add(input, 0);
    for (std::size_t step = 0; step < result.steps.size(); ++step) {
        const Node& node = graph[result.steps[step]];
        forEachRead(node, [&](ValueId value) { use(value, step); });
        for (const ValueId output : node.outputs) {
            if (output) add(output, step);
        }
    }
    for (const ValueId output : graph.main().outputs) use(output, std::max<std::size_t>(result.steps.size(), 1) - 1);
    addUp(result);
    return result;
}

}  // namespace opscope
