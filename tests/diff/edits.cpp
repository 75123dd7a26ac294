#include "edits.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/core.h>

#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>

namespace opscope::test {
namespace {

constexpr int kAttempts = 200;
constexpr int kLongestRemovedPath = 24;

std::size_t below(std::size_t limit, Random& random) {
    return random.bits() % limit;
}

template <class T>
void shuffle(std::vector<T>& items, Random& random) {
    for (std::size_t count = items.size(); count > 1; --count) std::swap(items[count - 1], items[below(count, random)]);
}

std::vector<std::size_t> permutation(std::size_t count, Random& random) {
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), std::size_t{0});
    shuffle(order, random);
    return order;
}

bool isAmong(const Node& node, std::initializer_list<std::string_view> ops) {
    return node.domain.empty() && std::find(ops.begin(), ops.end(), node.op) != ops.end();
}

Attributes withDefaults(const Node& node) {
    const OpDef* definition = OpRegistry::global().find(node);
    Attributes all = definition != nullptr ? definition->defaults : Attributes();
    for (const auto& [name, value] : node.attributes) all.set(name, value);
    return all;
}

enum class Fate : std::uint8_t { Kept, Changed, Replaced, Removed, Added };

/// Edits a copy in place, so that ids keep their meaning. A removed node stays until the copy is scrambled.
class Editor {
public:
    Editor(const Graph& original, const GraphTypes& types, Random& random)
        : original_(original), types_(types), random_(random), graph_(original), fates_(original.nodes.size()) {}

    /// The kind is drawn first, so that those that fit few nodes are as common as the others.
    void editOnce() {
        static constexpr std::array kKinds{&Editor::changeAttribute, &Editor::perturbWeight, &Editor::insertNode,
                                           &Editor::removeNode,      &Editor::replaceOp,     &Editor::swapOperands,
                                           &Editor::rewire,          &Editor::removeBlock,   &Editor::moveOutput};
        countReads();
        for (const std::size_t kind : permutation(kKinds.size(), random_)) {
            for (int attempt = 0; attempt < kAttempts; ++attempt) {
                const NodeId id(below(original_.nodes.size(), random_));
                const Node& node = original_[id];
                if (fates_[id.index()] != Fate::Kept || node.inputs.empty() || node.outputs.empty() || !node.outputs[0])
                    continue;
                const std::string done = (this->*kKinds[kind])(id);
                if (done.empty()) continue;
                edits_.push_back(nodeTitle(original_, id) + ": " + done);
                return;
            }
        }
    }

    std::size_t size() const {
        std::size_t total = movedOutputs_.size();
        for (const Fate fate : fates_) total += fate == Fate::Kept ? 0 : fate == Fate::Replaced ? 2 : 1;
        return total;
    }

    Graph& graph() { return graph_; }
    const std::vector<Fate>& fates() const { return fates_; }
    const std::vector<std::string>& edits() const { return edits_; }

private:
    void countReads() {
        reads_.assign(graph_.values.size(), 0);
        forEachUse([&](ValueId& value) { ++reads_[value.index()]; });
    }

    template <class Visit>
    void forEachUse(const Visit& visit) {
        for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
            for (ValueId& input : graph_.nodes[index].inputs) {
                if (input && fates_[index] != Fate::Removed) visit(input);
            }
        }
        for (Block& block : graph_.blocks) std::for_each(block.outputs.begin(), block.outputs.end(), visit);
    }

    void redirect(ValueId from, ValueId to) {
        forEachUse([&](ValueId& value) { value = value == from ? to : value; });
    }

    bool isComputed(ValueId value) const {
        if (!value || value.index() >= original_.values.size() || constantOf(graph_, value)) return false;
        const NodeId producer = graph_[value].producer;
        return !producer || fates_[producer.index()] != Fate::Removed;
    }

    bool sameType(ValueId a, ValueId b) const { return types_[a].isTensor() && types_[a] == types_[b]; }
    bool isFloat(ValueId value) const {
        return types_[value].element == ElementType::Float32 || types_[value].element == ElementType::Float16;
    }

    std::size_t anyOperand(NodeId id) { return below(graph_[id].inputs.size(), random_); }

    std::string changed(NodeId id, std::string how) {
        fates_[id.index()] = Fate::Changed;
        return how;
    }

    std::string changeAttribute(NodeId id) {
        const Attributes all = withDefaults(graph_[id]);
        if (all.empty()) return {};
        const auto& [name, value] = all.begin()[below(all.size(), random_)];
        Attribute other;
        if (value.kind() == AttributeKind::Float) {
            other = static_cast<float>(value.asFloat() * 2 + 0.125);
        } else if (value.kind() == AttributeKind::Int && name != "to" && name != "stash_type") {
            other = value.asInt() == 0 ? 1 : 0;
        } else if (value.kind() == AttributeKind::Ints && !value.asInts().empty()) {
            Ints reversed(value.asInts().rbegin(), value.asInts().rend());
            if (reversed == value.asInts()) ++reversed[0];
            other = reversed;
        } else {
            return {};
        }
        graph_[id].attributes.set(name, other);
        return changed(id, fmt::format("{} became {}", name, toString(other)));
    }

    std::string perturbWeight(NodeId id) {
        const ValueId value = graph_[id].inputs[anyOperand(id)];
        const LazyTensor weight = value ? constantOf(graph_, value) : LazyTensor();
        if (!weight || weight.size() == 0 || !isFloat(value) || reads_[value.index()] > 4) return {};
        Tensor elements = weight.load().clone();
        const std::size_t position = below(elements.size(), random_);
        const double before = elements.get(position);
        elements.set(position, std::abs(before) < 1 ? before + 0.01 : before * 0.99);
        if (elements.get(position) == before) return {};
        if (const NodeId constant = graph_[value].producer) {
            graph_[constant].attributes = {{"value", elements}};
        } else {
            graph_[value].weight = elements;
        }
        for (std::size_t index = 0; index < fates_.size(); ++index) {
            const std::vector<ValueId>& inputs = graph_.nodes[index].inputs;
            if (fates_[index] == Fate::Kept && std::count(inputs.begin(), inputs.end(), value) > 0)
                fates_[index] = Fate::Changed;
        }
        return "one element of " + labelOf(graph_, value) + " perturbed";
    }

    /// After the node for all its readers, or before it for itself alone.
    std::string insertNode(NodeId id) {
        static constexpr std::array kOps{"Tanh", "Relu", "Neg", "Sigmoid"};
        const bool after = below(2, random_) == 0;
        const std::size_t position = anyOperand(id);
        const ValueId source = after ? graph_[id].outputs[0] : graph_[id].inputs[position];
        if (!isComputed(source) || !isFloat(source) || !graph_[id].domain.empty()) return {};
        const ValueId result = graph_.addValue(graph_[id].block, {}, graph_[source].declared);
        if (after) {
            redirect(source, result);
        } else {
            graph_[id].inputs[position] = result;
        }
        const char* op = kOps[below(kOps.size(), random_)];
        graph_.addNode({.op = op,
                        .version = graph_[id].version,
                        .inputs = {source},
                        .outputs = {result},
                        .block = graph_[id].block});
        fates_.push_back(Fate::Added);
        return after ? fmt::format("{} inserted after it", op)
                     : fmt::format("{} inserted before operand {}", op, position);
    }

    /// The nodes that nothing would read if the readers of `last` read `source` instead. Empty if one cannot go.
    std::vector<NodeId> orphans(NodeId last, ValueId source) const {
        std::vector<std::size_t> reads = reads_;
        reads[source.index()] += reads[graph_[last].outputs[0].index()];
        std::vector<NodeId> found{last};
        for (std::size_t next = 0; next < found.size(); ++next) {
            const Node& node = graph_[found[next]];
            if (fates_[found[next].index()] != Fate::Kept || node.outputs.size() != 1 || !subgraphsOf(node).empty())
                return {};
            for (const ValueId input : node.inputs) {
                if (input && --reads[input.index()] == 0 && graph_[input].producer && !constantOf(graph_, input))
                    found.push_back(graph_[input].producer);
            }
        }
        return found;
    }

    /// Bridges a path of `steps` nodes that ends at `last`, and removes what only served it.
    std::string removePath(NodeId last, std::size_t steps, std::size_t fewest, std::size_t most) {
        const ValueId result = graph_[last].outputs[0];
        std::vector<NodeId> path;
        ValueId source = result;
        while (path.size() < steps) {
            const NodeId producer = graph_[source].producer;
            if (!producer || graph_[producer].inputs.empty() || graph_[producer].block != graph_[last].block) return {};
            path.push_back(producer);
            source = graph_[producer].inputs[anyOperand(producer)];
            if (!isComputed(source)) return {};
        }
        if (!sameType(source, result) || reads_[result.index()] == 0) return {};
        const std::vector<NodeId> gone = orphans(last, source);
        const auto goes = [&](NodeId id) { return std::count(gone.begin(), gone.end(), id) > 0; };
        if (gone.size() < fewest || gone.size() > most || !std::all_of(path.begin(), path.end(), goes)) return {};
        std::string words = "removed:";
        for (const NodeId id : gone) {
            fates_[id.index()] = Fate::Removed;
            words += fmt::format(" #{}", id.index());
        }
        redirect(result, source);
        return words;
    }

    std::string removeNode(NodeId id) { return removePath(id, 1, 1, 1); }
    std::string removeBlock(NodeId id) { return removePath(id, 1 + below(kLongestRemovedPath, random_), 3, 60); }

    std::string replaceOp(NodeId id) {
        Node& node = graph_[id];
        if (!isFloat(node.outputs[0])) return {};
        if (isAmong(node, {"Relu", "Tanh", "Sigmoid", "Erf", "Sqrt", "Neg", "Softmax", "LeakyRelu", "HardSwish"})) {
            node.op = node.op == "Tanh" ? "Sigmoid" : "Tanh";
        } else if (isAmong(node, {"Add", "Sub", "Mul", "Div"})) {
            node.op = node.op == "Add" ? "Mul" : "Add";
        } else {
            return {};
        }
        node.attributes = {};
        fates_[id.index()] = Fate::Replaced;
        return "became " + node.op;
    }

    std::string swapOperands(NodeId id) {
        Node& node = graph_[id];
        if (!isAmong(node, {"Sub", "Div", "Pow", "MatMul", "Concat", "Less", "Greater"}) || node.inputs.size() < 2 ||
            node.inputs[0] == node.inputs[1]) {
            return {};
        }
        std::swap(node.inputs[0], node.inputs[1]);
        return changed(id, "operands swapped");
    }

    /// Another value of the same type, made in `block` before the node `limit`, or anywhere in it if that is none.
    ValueId alternativeTo(ValueId value, BlockId block, NodeId limit) {
        if (!isComputed(value)) return {};
        std::vector<ValueId> candidates = original_[block].inputs;
        for (const NodeId id : original_[block].nodes) {
            if (id == limit) break;
            candidates.insert(candidates.end(), original_[id].outputs.begin(), original_[id].outputs.end());
        }
        std::erase_if(candidates,
                      [&](ValueId other) { return other == value || !isComputed(other) || !sameType(other, value); });
        return candidates.empty() ? ValueId() : candidates[below(candidates.size(), random_)];
    }

    std::string rewire(NodeId id) {
        const std::size_t position = anyOperand(id);
        const ValueId other = alternativeTo(graph_[id].inputs[position], graph_[id].block, id);
        if (!other) return {};
        graph_[id].inputs[position] = other;
        return changed(id, fmt::format("operand {} rewired to {}", position, labelOf(graph_, other)));
    }

    std::string moveOutput(NodeId id) {
        const BlockId block = graph_[id].block;
        if (graph_[block].outputs.empty()) return {};
        const std::size_t position = below(graph_[block].outputs.size(), random_);
        const ValueId other = alternativeTo(graph_[block].outputs[position], block, {});
        if (!other) return {};
        graph_[other].declared = graph_[graph_[block].outputs[position]].declared;
        graph_[block].outputs[position] = other;
        movedOutputs_.emplace(block, position);
        return fmt::format("output {} of its block moved to {}", position, labelOf(graph_, other));
    }

    const Graph& original_;
    const GraphTypes& types_;
    Random& random_;
    Graph graph_;
    std::vector<Fate> fates_;         // By node index.
    std::vector<std::size_t> reads_;  // By value index, outputs included.
    std::vector<std::string> edits_;
    std::set<std::pair<BlockId, std::size_t>> movedOutputs_;
};

/// Turns about half of the Constants into initializers, and the reverse. A function can hold no initializer.
void exchangeConstants(Graph& graph, std::vector<Fate>& fates, Random& random) {
    std::vector<bool> isInput(graph.values.size());
    for (const Block& block : graph.blocks) {
        for (const ValueId input : block.inputs) isInput[input.index()] = true;
    }
    int version = kLatestOpset;
    for (const Opset& opset : graph.info.opsets) version = opset.domain.empty() ? opset.version : version;
    for (std::size_t index = 0; index < graph.values.size(); ++index) {
        Value& value = graph.values[index];
        const LazyTensor elements = constantOf(graph, ValueId(index));
        if (!elements || isInput[index] || below(2, random) == 0) continue;
        if (value.weight) {
            value.weight = {};
            graph.addNode({.op = "Constant",
                           .version = version,
                           .outputs = {ValueId(index)},
                           .attributes = {{"value", elements}},
                           .block = value.block});
            fates.push_back(Fate::Added);
        } else if (value.block == Graph::kMain || graph[value.block].owner) {
            fates[value.producer.index()] = Fate::Removed;
            value.producer = {};
            value.weight = elements;
            value.declared = Type::fixed(elements.type(), elements.shape());
        }
    }
}

Graph scramble(const Graph& graph, const std::vector<Fate>& fates, Random& random) {
    const auto anyName = [&] { return fmt::format("n{:x}", random.bits()); };
    Graph result;
    result.info = graph.info;
    result.functions = graph.functions;
    shuffle(result.functions, random);
    result.blocks.resize(graph.blocks.size());
    std::vector<ValueId> renumbered(graph.values.size());
    for (const std::size_t index : permutation(graph.values.size(), random)) {
        const Value& value = graph.values[index];
        if (value.producer && fates[value.producer.index()] == Fate::Removed) continue;
        renumbered[index] = result.addValue(value.block, anyName(), value.declared);
        result.values.back().weight = value.weight;
    }
    const auto renumber = [&](std::vector<ValueId> ids) {
        for (ValueId& id : ids) id = id ? renumbered[id.index()] : id;
        return ids;
    };
    for (std::size_t index = 0; index < graph.blocks.size(); ++index) {
        const Block& block = graph.blocks[index];
        result.blocks[index] = {anyName(), renumber(block.inputs), renumber(block.outputs)};
    }
    for (const std::size_t index : permutation(graph.nodes.size(), random)) {
        if (fates[index] == Fate::Removed) continue;
        const Node& node = graph.nodes[index];
        Node copy{.name = anyName(),
                  .domain = node.domain,
                  .op = node.op,
                  .overload = node.overload,
                  .version = node.version,
                  .inputs = renumber(node.inputs),
                  .outputs = renumber(node.outputs),
                  .attributes = below(2, random) == 0 ? withDefaults(node) : node.attributes,
                  .block = node.block};
        if (commutes(copy)) shuffle(copy.inputs, random);
        result.addNode(std::move(copy));
    }
    result.seal();
    return result;
}

}  // namespace

bool commutes(const Node& node) {
    return isAmong(node, {"Add", "Mul", "And", "Or", "Xor", "Equal", "Max", "Min", "Sum", "Mean"});
}

LazyTensor constantOf(const Graph& graph, ValueId value) {
    const NodeId producer = graph[value].producer;
    if (!producer) return graph[value].weight;
    if (!isAmong(graph[producer], {"Constant"}) || graph[producer].attributes.size() != 1) return {};
    const Attribute& given = graph[producer].attributes.begin()->value;
    switch (given.kind()) {
    case AttributeKind::Tensor:
        return given.asTensor();
    case AttributeKind::Int:
        return Tensor::fromInts(ElementType::Int64, {}, Ints{given.asInt()});
    case AttributeKind::Ints:
        return Tensor::fromInts(ElementType::Int64, {std::ssize(given.asInts())}, given.asInts());
    case AttributeKind::Float:
        return Tensor::filled(ElementType::Float32, {}, given.asFloat());
    case AttributeKind::Floats:
        return Tensor::fromDoubles(ElementType::Float32, {std::ssize(given.asFloats())}, given.asFloats());
    default:
        return {};
    }
}

EditedGraph editAndScramble(const Graph& graph, const GraphTypes& types, std::size_t count, Random& random) {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
        Editor editor(graph, types, random);
        for (std::size_t done = 0; done < count; ++done) editor.editOnce();
        std::vector<Fate> fates = editor.fates();
        exchangeConstants(editor.graph(), fates, random);
        EditedGraph edited{scramble(editor.graph(), fates, random), editor.edits(), editor.size()};
        if (count == 0) return edited;
        const GraphTypes after = inferTypes(edited.graph);
        if (after.errors.size() <= types.errors.size() && after.warnings.size() <= types.warnings.size()) return edited;
    }
    fail("no random edit leaves the graph valid");
}

std::size_t sizeOf(const GraphDiff& diff) {
    return diff.removed.size() + diff.added.size() + diff.changed.size() + diff.interface.size();
}

}  // namespace opscope::test
