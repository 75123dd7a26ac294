// Ops that only rearrange elements. All but Concat are views, reported as kernels that do no work.
#include <algorithm>

#include "rules.h"

namespace opscope::onednn {
namespace {

void lowerReshape(Lowering& lowering, const Node& node) {
    lowering.emit("view", {&node}, {}, lowering.reshapedOperand(node.input(0), dimsOf(node.output())));
}

void lowerTranspose(Lowering& lowering, const Node& node) {
    const View x = lowering.operand(node.input(0));
    Order axes = plainOrder(x.rank());
    std::reverse(axes.begin(), axes.end());
    const auto given = node.attribute("perm").ints();
    for (std::size_t i = 0; i < given.size(); ++i) axes.at(i) = axisIn(given[i], x.rank()).value();
    lowering.emit("view", {&node}, {}, permuted(x, axes));
}

std::optional<std::size_t> concatAxis(const Node& node) {
    return axisIn(node.attribute("axis").intOr(1), node.output().rank());
}

void lowerConcat(Lowering& lowering, const Node& node) {
    std::vector<View> parts;
    for (std::size_t i = 0; i < node.inputCount(); ++i) {
        if (node.input(i)) parts.push_back(lowering.operand(node.input(i)));
    }
    const View& largest = *std::max_element(parts.begin(), parts.end(),
                                            [](const View& a, const View& b) { return a.count() < b.count(); });
    const View y = lowering.temporary(dimsOf(node.output()), orderOf(largest));

    const std::size_t axis = *concatAxis(node);
    std::vector<Operation> copies;
    View slot = y;
    for (const View& part : parts) {
        slot.dims = part.dims;
        copies.push_back(copyOperation(part, slot));
        slot.offset += part.dims[axis] * y.strides[axis];
    }
    lowering.emit("concat", {&node}, std::move(copies), y);
}

}  // namespace

void addMovementRules(Rules& rules) {
    for (const char* op : {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity"})
        rules[op] = {lowerReshape, nullptr, 1};
    rules["Transpose"] = {lowerTranspose};
    rules["Concat"] = {lowerConcat, [](const Node& node) { return concatAxis(node).has_value(); }};
}

}  // namespace opscope::onednn
