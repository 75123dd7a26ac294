#include "lowering.h"

#include <algorithm>

namespace opscope::onednn {

bool Lowering::isAvailable(const Value& value) const {
    return value.isConstant() || value.isInput() || views_.contains(value.id());
}

View Lowering::operand(const Value& value) {
    std::vector<View>& views = views_[value.id()];
    if (views.empty()) {
        views.push_back(value.isConstant() ? keep(Floats(value).all(), dimsOf(value), value)
                                           : plainView(plan_.addInput(value), dimsOf(value)));
    }
    return views.front();
}

View Lowering::operand(const Value& value, const Order& order) {
    const View original = operand(value);
    std::vector<View>& views = views_[value.id()];
    for (const View& view : views) {
        if (hasOrder(view, order)) return denseView(view.buffer, view.dims, order);
    }
    return views.emplace_back(arranged(original, order));
}

View Lowering::reshapedOperand(const Value& value, const Dims& dims) {
    if (const auto view = reshaped(operand(value), dims)) return *view;
    return plainView(plainOperand(value).buffer, dims);
}

View Lowering::temporary(const Dims& dims, const Order& order) {
    return denseView(plan_.addTemporary(static_cast<std::size_t>(elementCount(dims)) * sizeof(float)), dims, order);
}

View Lowering::arranged(const View& view, const Order& order) {
    if (hasOrder(view, order)) return denseView(view.buffer, view.dims, order);
    View copy = denseView(plan_.addReordered(static_cast<std::size_t>(view.count()) * sizeof(float)), view.dims, order);
    plan_.addCopy(view, copy);
    return copy;
}

View Lowering::keep(std::span<const float> elements, const Dims& dims, const Value& origin) {
    const BufferId buffer = plan_.addWeights(elements.size_bytes(), origin);
    std::copy(elements.begin(), elements.end(), plan_.data(buffer));
    if (!allFinite(elements)) plan_.assumeNonFinite();
    return plainView(buffer, dims);
}

void Lowering::emit(const std::string& what, const Nodes& nodes, std::vector<Operation> operations,
                    const View& result) {
    addKernel(what, nodes, std::move(operations), result);
    define(nodes.back()->output(), result);
}

void Lowering::addKernel(const std::string& what, Nodes nodes, std::vector<Operation> operations, const View& result) {
    std::vector<std::uint32_t> ids = markLowered(nodes);
    const Value value = nodes.back()->output();
    if (const std::int32_t type = value.elementType(); isNarrow(type) && !operations.empty()) {
        const View all = plainView(result.buffer, {result.count()});
        operations.push_back(loopOperation(all, all, all, rowOf([type](float x, float) { return roundTo(type, x); })));
        plan_.assumeNonFinite();  // Rounding may overflow.
    }
    plan_.addKernel(what, std::move(ids), std::move(operations));
}

void Lowering::define(const Value& value, const View& view) {
    views_[value.id()] = {view};
    plan_.addOffer(value, view);
}

}  // namespace opscope::onednn
