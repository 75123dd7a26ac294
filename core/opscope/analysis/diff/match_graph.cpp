#include <algorithm>
#include <numeric>
#include <utility>

#include <opscope/analysis/diff/canonical.h>
#include <opscope/analysis/diff/match_graph.h>
#include <opscope/base/hash.h>

namespace opscope::matching {
namespace {

// Slots past those of any operand.
constexpr std::uint32_t kCalleeSlot = 0x40000000;
constexpr std::uint32_t kBlockSlots = 0x80000000;

/// Where a block is: the seed of its vertices' kinds. A subgraph's comes from its attribute.
constexpr Hash kMainContext = 1;
constexpr Hash kFunctionContext = 2;

class Flattener {
public:
    Flattener(FlatGraph& flat, const Graph& other)
        : flat_(flat),
          graph_(flat.graph),
          weights_(graph_),
          sources_(graph_.values.size()),
          blocks_(graph_.blocks.size()),
          inputsByPosition_(requiredInputs(graph_).size() == requiredInputs(other).size()),
          outputsByPosition_(graph_.main().outputs.size() == other.main().outputs.size()) {}

    void run() {
        flat_.weights.resize(graph_.values.size());
        for (std::size_t i = 0; i < graph_.values.size(); ++i) {
            if (weights_.has(ValueId(i))) flat_.weights[i] = weights_.key(ValueId(i)) | 1;
        }
        flat_.vertices.reserve(graph_.nodes.size() + graph_.main().inputs.size() + graph_.main().outputs.size());
        flat_.firstLink[Up].push_back(0);
        enter(Graph::kMain, kMainContext, nullptr);
        drain();
        for (const Function& function : graph_.functions) {
            enter(function.body, kFunctionContext, &function);
            drain();
        }
    }

private:
    struct Frame {
        BlockId block;
        Hash context = 0;
        const Function* function = nullptr;
        std::size_t next = 0;
        bool begun = false;
        bool nestedDone = false;  // The blocks that the next node needs.
    };

    struct BlockState {
        bool entered = false;
        std::vector<VertexId> members;
        VertexId function = kNoVertex;
    };

    void enter(BlockId block, Hash context, const Function* function) {
        if (std::exchange(blocks_[block.index()].entered, true)) return;
        stack_.push_back({.block = block, .context = context, .function = function});
    }

    void drain() {
        while (!stack_.empty()) {
            Frame& frame = stack_.back();
            const Block& block = graph_[frame.block];
            if (!std::exchange(frame.begun, true)) addInputs(frame);
            if (frame.next == block.nodes.size()) {
                addOutputs(frame);
                if (frame.function != nullptr) addFunction(*frame.function);
                stack_.pop_back();
            } else if (std::exchange(frame.nestedDone, !frame.nestedDone)) {
                addNode(frame, block.nodes[frame.next++]);
            } else {
                const Node& node = graph_[block.nodes[frame.next]];
                for (const auto& [key, subgraph] : keyedSubgraphs(node)) enter(subgraph, key, nullptr);
                if (const Function* callee = graph_.calledFunction(node)) enter(callee->body, kFunctionContext, callee);
            }
        }
    }

    void link(VertexId source, std::uint32_t slot, std::uint32_t port) {
        flat_.allLinks[Up].push_back({source, slot, port});
        read_[source] = true;
    }

    /// Takes the operands linked since the last vertex. `vertex.form` holds the attributes so far.
    VertexId add(BlockId block, Vertex vertex, std::span<const ValueId> operands = {}, bool commutative = false) {
        std::pair<std::size_t, Hash> largest;
        Hash contents = 0;
        Hash placed = 0;
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (!operands[i]) continue;
            const auto slot = static_cast<std::uint32_t>(commutative ? 0 : i);
            if (const Hash weight = flat_.weights[operands[i].index()]) {
                const LazyTensor& own = graph_[operands[i]].weight;
                largest = std::max(largest, own ? extent(own) : extent(weightBehind(graph_, operands[i])));
                vertex.weighted = true;
                contents += weight;
                placed += mix(slot, weight);
            } else if (const Link& source = sources_[operands[i].index()]; source.other != kNoVertex) {
                link(source.other, slot, source.port);
                if (const LazyTensor quantised = quantisedWeight(operands[i]))
                    largest = std::max(largest, extent(quantised));
            }
        }
        vertex.content = mix(mix(vertex.kind, vertex.form), contents);
        vertex.label = mix(vertex.content, placed + vertex.label);
        vertex.form = mix(mix(vertex.kind, vertex.form), largest.second);
        const VertexId id = flat_.size();
        flat_.vertices.push_back(vertex);
        flat_.firstLink[Up].push_back(static_cast<std::uint32_t>(flat_.allLinks[Up].size()));
        read_.push_back(false);
        if (block && block != Graph::kMain) blocks_[block.index()].members.push_back(id);
        return id;
    }

    /// The weight that `value` dequantises, if any. Its shape lets a quantised layer keep the float layer's form.
    LazyTensor quantisedWeight(ValueId value) const {
        const NodeId producer = graph_[value].producer;
        if (!producer) return {};
        const Node& node = graph_[producer];
        if (node.op != "DequantizeLinear" || node.inputs.empty() || !weights_.has(node.inputs[0])) return {};
        return weightBehind(graph_, node.inputs[0]);
    }

    /// The number of elements, which may wrap, and a hash of the shape.
    static std::pair<std::size_t, Hash> extent(const LazyTensor& weight) {
        std::pair<std::size_t, Hash> result{1, 1};
        for (const std::int64_t size : weight.shape()) {
            result = {result.first * static_cast<std::size_t>(size), mix(result.second, static_cast<Hash>(size))};
        }
        return result;
    }

    void addInputs(const Frame& frame) {
        const bool main = frame.block == Graph::kMain;
        Hash position = 0;
        for (const ValueId input : graph_[frame.block].inputs) {
            if (weights_.has(input)) continue;
            Vertex vertex{.role = Role::Input, .index = input.index(), .kind = mix(frame.context, 1)};
            if (!main || inputsByPosition_) {
                vertex.label = ++position;
            } else if (const Type& type = graph_[input].declared; type.dims) {
                // Symbols are names, so only numbers count.
                vertex.form = static_cast<Hash>(type.element);
                for (const Dim& dim : *type.dims) {
                    vertex.form = mix(vertex.form, dim.isConstant() ? static_cast<Hash>(dim.value()) : 0);
                }
            }
            const VertexId id = add(frame.block, vertex);
            sources_[input.index()].other = id;
            if (main) flat_.inputs.push_back(id);
        }
    }

    void addOutputs(const Frame& frame) {
        const bool main = frame.block == Graph::kMain;
        Hash position = 0;
        for (const ValueId& output : graph_[frame.block].outputs) {
            Vertex vertex{.role = Role::Output, .index = output.index(), .kind = mix(frame.context, 2)};
            if (!main || outputsByPosition_) vertex.label = ++position;
            const VertexId id = add(frame.block, vertex, {&output, 1});
            if (main) flat_.outputs.push_back(id);
        }
    }

    /// Makes the next vertex the owner of `block`.
    void adopt(BlockId block) {
        for (const VertexId member : blocks_[block.index()].members) {
            Vertex& vertex = flat_.vertices[member];
            vertex.owner = flat_.size();
            if (vertex.role != Role::Node) {
                link(member, kBlockSlots | static_cast<std::uint32_t>(vertex.kind >> 34), 0);
            } else if (!read_[member]) {
                link(member, Link::kUnread, 0);
            }
        }
    }

    void addFunction(const Function& function) {
        adopt(function.body);
        const auto index = static_cast<std::uint32_t>(&function - graph_.functions.data());
        blocks_[function.body.index()].function = add({}, {.role = Role::Function, .index = index, .kind = 3});
    }

    void addNode(const Frame& frame, NodeId id) {
        const Node& node = graph_[id];
        if (isWeightNode(node)) return;
        Vertex vertex{.index = id.index(), .kind = mix(frame.context, 3), .form = hashAttributes(graph_, node)};
        const Function* callee = graph_.calledFunction(node);
        if (callee != nullptr && blocks_[callee->body.index()].function != kNoVertex) {
            link(blocks_[callee->body.index()].function, kCalleeSlot, 0);
        } else {
            vertex.kind = hashText(node.op, hashText(node.domain, frame.context));
        }
        for (std::size_t i = 1; i < node.outputs.size(); ++i) {
            if (node.outputs[i]) vertex.label = mix(vertex.label, i);
        }
        for (const auto& [key, subgraph] : keyedSubgraphs(node)) adopt(subgraph);
        const VertexId added = add(frame.block, vertex, node.inputs, node.inputs.size() > 1 && isCommutative(node));
        for (std::uint32_t port = 0; port < node.outputs.size(); ++port) {
            if (node.outputs[port]) sources_[node.outputs[port].index()] = {added, 0, port};
        }
    }

    FlatGraph& flat_;
    const Graph& graph_;
    GraphWeights weights_;
    std::vector<Link> sources_;  // By value index.
    std::vector<BlockState> blocks_;
    std::vector<bool> read_;  // By vertex.
    std::vector<Frame> stack_;
    bool inputsByPosition_;
    bool outputsByPosition_;
};

void linkReaders(FlatGraph& flat) {
    std::vector<std::uint32_t>& first = flat.firstLink[Down];
    first.assign(std::size_t{flat.size()} + 1, 0);
    for (const Link& link : flat.allLinks[Up]) ++first[link.other + 1];
    std::partial_sum(first.begin(), first.end(), first.begin());
    std::vector<std::uint32_t> next = first;
    flat.allLinks[Down].resize(flat.allLinks[Up].size());
    for (VertexId reader = 0; reader < flat.size(); ++reader) {
        for (const Link& link : flat.links(reader, Up)) {
            flat.allLinks[Down][next[link.other]++] = {reader, link.slot, link.port};
        }
    }
}

/// Neighbours' hashes are summed, so that their order does not count.
void hashOutlooks(FlatGraph& flat, Direction direction) {
    for (VertexId step = 0; step < flat.size(); ++step) {
        const VertexId id = direction == Up ? step : flat.size() - 1 - step;
        Vertex& vertex = flat.vertices[id];
        Outlook sum{.kinds = {vertex.kind, vertex.kind, vertex.kind},
                    .labels = {vertex.label, vertex.label, vertex.label},
                    .allForms = vertex.form,
                    .allLabels = vertex.label};
        for (const Link& link : flat.links(id, direction)) {
            const Vertex& neighbour = flat[link.other];
            const Outlook& beyond = neighbour.outlook[direction];
            for (std::size_t reach = 0; reach < sum.kinds.size(); ++reach) {
                sum.kinds[reach] += mix(link.key(), reach == 0 ? neighbour.kind : beyond.kinds[reach - 1]);
                sum.labels[reach] += mix(link.key(), reach == 0 ? neighbour.label : beyond.labels[reach - 1]);
            }
            sum.allForms += mix(link.key(), beyond.allForms);
            sum.allLabels += mix(link.key(), beyond.allLabels);
        }
        vertex.outlook[direction] = sum;
        vertex.place = mix(vertex.place, sum.allLabels);
    }
}

Origin originOf(const FlatGraph& flat, VertexId vertex) {
    if (flat[vertex].role != Role::Node) return {};
    return flat.graph.provenance.origin(flat.graph.nodes[flat[vertex].index].debug);
}

}  // namespace

FlatGraph::FlatGraph(const Graph& source, const Graph& other) : graph(source) {
    Flattener(*this, other).run();
    linkReaders(*this);
    for (const Direction direction : kDirections) hashOutlooks(*this, direction);
    for (const Vertex& vertex : vertices) fingerprint += vertex.place;
}

std::string_view FlatGraph::name(VertexId vertex) const {
    const Vertex& found = vertices[vertex];
    if (found.role == Role::Node) return graph.nodes[found.index].name;
    if (found.role == Role::Function) return graph.functions[found.index].name;
    return graph.values[found.index].name;
}

int sharedHints(const FlatGraph& a, VertexId inA, const FlatGraph& b, VertexId inB) {
    int shared = !a.name(inA).empty() && a.name(inA) == b.name(inB) ? 1 : 0;
    const Origin x = originOf(a, inA);
    const Origin y = originOf(b, inB);
    const Provenance& ofA = a.graph.provenance;
    const Provenance& ofB = b.graph.provenance;
    if (x.scope != 0 && y.scope != 0 && ofA.scopePath(x.scope) == ofB.scopePath(y.scope)) ++shared;
    if (x.userFrame != 0 && y.userFrame != 0 && ofA.frame(x.userFrame).line == ofB.frame(y.userFrame).line) ++shared;
    return shared;
}

std::vector<std::pair<Hash, BlockId>> keyedSubgraphs(const Node& node) {
    std::vector<std::pair<Hash, BlockId>> found;
    for (const auto& [name, value] : node.attributes) {
        if (value.kind() == AttributeKind::Block) found.emplace_back(hashText(name), value.asBlock());
        if (value.kind() != AttributeKind::List) continue;
        Hash position = 0;
        for (const Attribute& item : value.asList()) {
            if (item.kind() == AttributeKind::Block) found.emplace_back(hashText(name, ++position), item.asBlock());
        }
    }
    return found;
}

}  // namespace opscope::matching
