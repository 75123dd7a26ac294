#include "lowering.h"

#include <algorithm>

namespace opscope::onednn {

Lowering::Lowering(const plugin::Unit& unit, Plan& plan) : plan_(plan), nodes_(unit.nodes()), lowered_(nodes_.size()) {
    for (const Node& node : nodes_) {
        for (std::size_t i = 0; i < node.inputCount(); ++i) {
            Known& known = values_[node.input(i).id()];
            known.readers.push_back(&node);
            ++known.pendingReads;
        }
        values_.try_emplace(node.output().id());
    }
}

const Nodes& Lowering::readers(const Value& value) const {
    return values_.at(value.id()).readers;
}

const Node* Lowering::soleReader(const Value& value) const {
    const Nodes& all = readers(value);
    return value.isInternal() && all.size() == 1 ? all.front() : nullptr;
}

bool Lowering::isAvailable(const Value& value) const {
    return value.isConstant() || value.isInput() || !values_.at(value.id()).views.empty();
}

View Lowering::operand(const Value& value) {
    std::vector<View>& views = values_.at(value.id()).views;
    if (views.empty()) {
        views.push_back(value.isConstant() ? keep(Floats(value).all(), dimsOf(value), value)
                                           : plainView(plan_.addInput(value), dimsOf(value)));
    }
    return views.front();
}

View Lowering::operand(const Value& value, const Order& order) {
    const View original = operand(value);
    std::vector<View>& views = values_.at(value.id()).views;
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

void Lowering::emit(const std::string& what, Nodes nodes, std::vector<Operation> operations, const View& result) {
    std::sort(nodes.begin(), nodes.end(), [](const Node* a, const Node* b) { return a->index() < b->index(); });
    std::vector<std::uint32_t> ids;
    for (const Node* node : nodes) {
        ids.push_back(node->id());
        lowered_[node->index()] = true;
        for (std::size_t i = 0; i < node->inputCount(); ++i) {
            const Value input = node->input(i);
            if (--values_.at(input.id()).pendingReads == 0 && input.isConstant()) input.releaseConstant();
        }
    }
    const Value value = nodes.back()->output();
    if (const std::int32_t type = value.elementType(); isNarrow(type) && !operations.empty()) {
        const View all = plainView(result.buffer, {result.count()});
        operations.push_back(loopOperation(all, all, all, rowOf([type](float x, float) { return roundTo(type, x); })));
        plan_.assumeNonFinite();  // Rounding may overflow.
    }
    plan_.addKernel(what, std::move(ids), std::move(operations));

    values_.at(value.id()).views = {result};
    plan_.addOffer(value, result);
}

std::optional<float> scalarOf(const Value& value) {
    const bool isFloat = value.elementType() == OPSCOPE_FLOAT32 || isNarrow(value.elementType());
    if (!value.isConstant() || !isFloat || elementCount(value.shape()) != 1) return std::nullopt;
    return Floats(value)[0];
}

Value partnerOf(const Node& node, const Value& operand) {
    return node.input(node.input(0) == operand ? 1 : 0);
}

}  // namespace opscope::onednn
