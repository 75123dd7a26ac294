#include <algorithm>
#include <string>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/conv/element_map.h>
#include <opscope/conv/execute.h>

namespace opscope::conv {
namespace {

/// Calls `visit` with runs that cover the new tensor in order.
template <class Visit>
void forEachRun(const ElementMap& map, const Visit& visit) {
    const auto size = static_cast<std::int64_t>(elementCount(map.after));
    for (std::int64_t position = 0; position < size;) {
        const Stretch stretch = map.rule ? map.rule->stretchAt(position) : Stretch{{0, Zero::None}, size};
        visit(CopyRun{stretch.source.position, stretch.count});
        position += stretch.count;
    }
}

/// An element is `width` items, and `fresh` starts as zeros.
template <class Item>
void copyElements(const ElementMap& map, const Item* old, Item* fresh, std::int64_t width) {
    forEachRun(map, [&](const CopyRun& run) {
        if (run.from >= 0) std::copy_n(old + run.from * width, run.count * width, fresh);
        fresh += run.count * width;
    });
}

Tensor applyTo(const ElementMap& map, const ConvState& state) {
    if (map.from == Operand::Output) return conv::apply(map, state.output);
    return conv::apply(map, map.from == Operand::Activations ? state.activations : state.weights);
}

}  // namespace

Tensor apply(const ElementMap& map, const Tensor& old) {
    if (!old || old.shape() != map.before) {
        fail(fmt::format("the step takes a tensor of shape {}, but got {}", opscope::toString(map.before),
                         old ? describe(old) : "none"),
             "apply the steps in order, to tensors in the internal layouts");
    }
    if (!map.rule) return old.reshaped(map.after);
    if (old.type() == ElementType::String) {
        std::vector<std::string> strings(elementCount(map.after));
        copyElements(map, old.strings().data(), strings.data(), 1);
        return Tensor::fromStrings(map.after, std::move(strings));
    }
    Tensor fresh(old.type(), map.after);
    copyElements(map, old.bytes().data(), fresh.mutableBytes().data(),
                 static_cast<std::int64_t>(byteWidth(old.type())));
    return fresh;
}

std::vector<CopyRun> copyRuns(const ElementMap& map) {
    std::vector<CopyRun> runs;
    const auto continues = [](const CopyRun& last, const CopyRun& next) {
        return last.from < 0 ? next.from < 0 : next.from == last.from + last.count;
    };
    forEachRun(map, [&](const CopyRun& run) {
        if (!runs.empty() && continues(runs.back(), run)) {
            runs.back().count += run.count;
        } else {
            runs.push_back(run);
        }
    });
    return runs;
}

ConvState applyStep(const ConvStep& step, const ConvState& state) {
    ConvState next = state;
    if (step.kind == StepKind::Convolve) next.output = convolve(step.before, state.activations, state.weights);
    if (step.kind == StepKind::Zero) next.output = Tensor(ElementType::Float64, step.after.outputShape());
    if (step.activations) next.activations = applyTo(*step.activations, state);
    if (step.weights) next.weights = applyTo(*step.weights, state);
    if (step.output) next.output = applyTo(*step.output, state);
    return next;
}

}  // namespace opscope::conv
