#include "dataflow.h"

namespace opscope::common {

Dataflow::Dataflow(const plugin::Unit& unit) : nodes_(unit.nodes()), lowered_(nodes_.size()) {
    for (const Node& node : nodes_) {
        for (std::size_t i = 0; i < node.inputCount(); ++i) {
            Known& known = values_[node.input(i).id()];
            known.readers.push_back(&node);
            ++known.pendingReads;
        }
        values_.try_emplace(node.output().id());
    }
}

const Nodes& Dataflow::readers(const Value& value) const {
    return values_.at(value.id()).readers;
}

const Node* Dataflow::soleReader(const Value& value) const {
    const Nodes& all = readers(value);
    return value.isInternal() && all.size() == 1 ? all.front() : nullptr;
}

std::vector<std::uint32_t> Dataflow::markLowered(Nodes& nodes) {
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
    return ids;
}

}  // namespace opscope::common
