// One walk over a block's nodes finds each tensor's last use, and a second gives it a buffer: its operand's, for a
// view or an op that works in place, or else a new one. A body is planned in the same way, once, and what its peak
// adds to the results of the node that runs it is a buffer of that step. Time is linear in the graph's size.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include <opscope/analysis/memory/lifetimes.h>
#include <opscope/analysis/memory/sharing.h>
#include <opscope/eval/constants.h>
#include <opscope/eval/holdings.h>
#include <opscope/eval/op_call.h>
#include <opscope/runtime/backends.h>
#include <opscope/trace/trace.h>

namespace opscope {
namespace {

using Facts = std::span<const Fact>;
using Bytes = std::optional<std::uint64_t>;

/// Values visited in planning single calls of functions. Later calls get the plan that all calls have in common.
constexpr std::size_t kMostCallWork = 5'000'000;

std::uint64_t saturatedSum(std::uint64_t a, std::uint64_t b) {
    return a + std::min(b, UINT64_MAX - a);
}

std::uint64_t excess(std::uint64_t a, std::uint64_t b) {
    return a - std::min(a, b);
}

Bytes bytesOf(ElementType element, const Shape& shape) {
    if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
    std::uint64_t bytes = byteWidth(element);
    if (bytes == 0) return std::nullopt;
    for (const std::int64_t size : shape) {
        if (__builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
    }
    return bytes;
}

Bytes bytesOf(const Type& type) {
    const std::optional<Shape> shape = type.fixedShape();
    return shape ? bytesOf(type.element, *shape) : std::nullopt;
}

void addUp(Lifetimes& lifetimes) {
    std::vector<__uint128_t> changes(std::max<std::size_t>(lifetimes.steps.size(), 1) + 1);
    for (const Buffer& buffer : lifetimes.buffers) {
        changes[buffer.first] += buffer.bytes;
        changes[buffer.last + 1] -= buffer.bytes;
    }
    changes.pop_back();
    std::vector<std::uint64_t>& live = lifetimes.liveBytes;
    live.reserve(changes.size());
    __uint128_t sum = 0;
    for (const __uint128_t change : changes) {
        sum += change;
        live.push_back(static_cast<std::uint64_t>(std::min<__uint128_t>(sum, UINT64_MAX)));
    }
    lifetimes.peakStep = static_cast<std::size_t>(std::max_element(live.begin(), live.end()) - live.begin());
    lifetimes.peakBytes = live[lifetimes.peakStep];
}

/// What a run showed that types cannot.
struct Evidence {
    Evidence(const Graph& graph, const Trace* trace)
        : bytes(trace != nullptr ? graph.values.size() : 0), watched(graph.nodes.size()), entered(graph.blocks.size()) {
        if (trace == nullptr) return;
        const auto note = [&](ValueId value, Bytes size) {
            if (value && value.index() < bytes.size()) bytes[value.index()] = std::max(bytes[value.index()], size);
        };
        for (const ObservedValue& seen : trace->values) note(seen.value, bytesOf(seen.type, seen.shape));
        for (const AllocationEvent& event : trace->allocations) {
            if (event.kind == AllocationKind::Value && !event.byBackend && event.bytes > 0)
                note(event.value, static_cast<std::uint64_t>(event.bytes));
        }
        for (const KernelEvent& kernel : trace->kernels) {
            for (const NodeId node : kernel.nodes) {
                if (node.index() >= watched.size()) continue;
                entered[graph[node].block.index()] = true;
                if (kernel.backend == kReferenceBackend) watched[node.index()] = true;
            }
        }
    }

    std::vector<Bytes> bytes;   ///< By value index: the largest that it was.
    std::vector<bool> watched;  ///< By node index: it ran on the reference, which shows what its bodies do.
    std::vector<bool> entered;  ///< By block index.
};

/// A block's lifetimes while they are worked out.
struct Draft {
    Lifetimes plan;
    std::unordered_map<std::uint32_t, std::size_t> rows;  ///< From value index to an index into plan.tensors.
    std::vector<bool> isOutput;                           ///< By row.
    std::vector<bool> readOnly;                           ///< By buffer: it holds an input, an output or a weight.
    std::vector<bool> borrowed;                           ///< By buffer: the memory is counted elsewhere.

    Lifetime* find(ValueId value) {
        const auto found = value ? rows.find(value.index()) : rows.end();
        return found != rows.end() ? &plan.tensors[found->second] : nullptr;
    }

    std::size_t addBuffer(std::size_t step, bool isReadOnly = false, bool isBorrowed = false) {
        plan.buffers.push_back({step, step});
        readOnly.push_back(isReadOnly);
        borrowed.push_back(isBorrowed);
        return plan.buffers.size() - 1;
    }

    void place(std::size_t row, std::size_t index, Sharing sharing) {
        Lifetime& tensor = plan.tensors[row];
        tensor.buffer = index;
        tensor.sharing = sharing;
        Buffer& buffer = plan.buffers[index];
        buffer.last = std::max(buffer.last, tensor.lastUse);
        if (!borrowed[index]) buffer.bytes = std::max(buffer.bytes, tensor.bytes.value_or(0));
        buffer.tensors.push_back(row);
        if (isOutput[row]) readOnly[index] = true;
    }
};

class LifetimePlanner {
public:
    LifetimePlanner(const Graph& graph, const GraphTypes& types, const LifetimeOptions& options)
        : graph_(graph),
          types_(types),
          aliasing_(options.aliasing),
          evidence_(graph, options.trace),
          bodies_(graph.blocks.size()) {}

    Lifetimes plan(BlockId id, std::vector<NodeId> steps, Facts facts) {
        Draft draft{.plan = {.steps = std::move(steps)}};
        // A function's arguments are its caller's tensors.
        if (id == Graph::kMain || graph_[id].owner) {
            for (const ValueId input : graph_[id].inputs) {
                if (!graph_[input].weight || !facts[input.index()].constant) addTensor(draft, input, 0, facts);
            }
        }
        const std::size_t inputs = draft.plan.tensors.size();
        findLastUses(draft, id, facts);
        for (std::size_t row = 0; row < inputs; ++row) draft.place(row, draft.addBuffer(0, true), Sharing::None);
        for (std::size_t step = 0; step < draft.plan.steps.size(); ++step) {
            placeResults(draft, step, facts);
            placeBody(draft, step, facts);
        }
        for (const Lifetime& tensor : draft.plan.tensors) {
            if (!tensor.bytes && !draft.borrowed[tensor.buffer]) ++draft.plan.unknownSizes;
        }
        addUp(draft.plan);
        return std::move(draft.plan);
    }

private:
    struct Body {
        std::uint64_t peakBytes = 0;
        std::size_t unknownSizes = 0;
        bool settled = true;  ///< Whether types alone give all its sizes.
    };

    Bytes sizeOf(ValueId value, Facts facts) const {
        const Bytes known = bytesOf(facts[value.index()].type);
        return known || evidence_.bytes.empty() ? known : evidence_.bytes[value.index()];
    }

    void addTensor(Draft& draft, ValueId value, std::size_t step, Facts facts) {
        const Bytes known = bytesOf(facts[value.index()].type);
        const Bytes bytes = known ? known : sizeOf(value, facts);
        settled_ = settled_ && known;
        draft.rows[value.index()] = draft.plan.tensors.size();
        draft.plan.tensors.push_back({value, step, step, bytes, bytes && !known});
    }

    void findLastUses(Draft& draft, BlockId id, Facts facts) {
        const std::vector<NodeId>& steps = draft.plan.steps;
        for (std::size_t step = 0; step < steps.size(); ++step) {
            forEachRead(graph_[steps[step]], [&](ValueId value) {
                if (Lifetime* tensor = draft.find(value)) tensor->lastUse = step;
            });
            for (const ValueId output : graph_[steps[step]].outputs) {
                if (output) addTensor(draft, output, step, facts);
            }
        }
        draft.isOutput.resize(draft.plan.tensors.size());
        for (const ValueId output : graph_[id].outputs) {
            Lifetime* tensor = draft.find(output);
            if (tensor == nullptr) continue;
            tensor->lastUse = std::max<std::size_t>(steps.size(), 1) - 1;
            draft.isOutput[draft.rows[output.index()]] = true;
        }
    }

    /// The buffer that a step's first result may be written over.
    std::optional<std::size_t> findOverwritten(Draft& draft, std::size_t step, Bytes bytes, Facts facts) const {
        const Node& node = graph_[draft.plan.steps[step]];
        for (std::size_t position = 0; bytes && position < node.inputs.size(); ++position) {
            const Lifetime* operand = draft.find(node.inputs[position]);
            if (operand == nullptr || operand->bytes != bytes || draft.readOnly[operand->buffer] ||
                draft.plan.buffers[operand->buffer].last != step) {
                continue;
            }
            const Overwriting allowed = overwritingOf(graph_, node, position, facts);
            if (allowed == Overwriting::Never) continue;
            const auto liesThere = [&](ValueId value) {
                const Lifetime* other = draft.find(value);
                return other != nullptr && other->buffer == operand->buffer;
            };
            if (allowed == Overwriting::Always || std::count_if(node.inputs.begin(), node.inputs.end(), liesThere) == 1)
                return operand->buffer;
        }
        return std::nullopt;
    }

    void placeResults(Draft& draft, std::size_t step, Facts facts) const {
        const Node& node = graph_[draft.plan.steps[step]];
        for (std::size_t position = 0; position < node.outputs.size(); ++position) {
            if (!node.outputs[position]) continue;
            const std::size_t row = draft.rows[node.outputs[position].index()];
            const bool mayShare = aliasing_ && position == 0;
            if (mayShare && makesView(graph_, node, facts)) {
                const Lifetime* viewed = draft.find(node.inputs[0]);
                draft.place(row, viewed != nullptr ? viewed->buffer : draft.addBuffer(step, true, true), Sharing::View);
                continue;
            }
            const std::optional<std::size_t> overwritten =
                mayShare ? findOverwritten(draft, step, draft.plan.tensors[row].bytes, facts) : std::nullopt;
            if (overwritten) {
                draft.place(row, *overwritten, Sharing::InPlace);
            } else {
                draft.place(row, draft.addBuffer(step), Sharing::None);
            }
        }
    }

    void placeBody(Draft& draft, std::size_t step, Facts facts) {
        const NodeId id = draft.plan.steps[step];
        const Node& node = graph_[id];
        std::uint64_t working = 0;
        const auto consider = [&](const Body& body, std::uint64_t collected) {
            working = std::max(working, saturatedSum(body.peakBytes, collected));
            draft.plan.unknownSizes = saturatedSum(draft.plan.unknownSizes, body.unknownSizes);
            settled_ = settled_ && body.settled;
        };
        if (const Function* function = graph_.calledFunction(node)) {
            consider(planCall(*function, node, facts), 0);
        } else {
            for (const BlockId block : subgraphsOf(node)) {
                if (mayRun(id, block, facts)) consider(planBody(block, facts), collectedBytes(node, block, facts));
            }
        }
        if (working == 0) return;
        // A body's outputs become the node's results, which have buffers of their own.
        for (const ValueId output : node.outputs) {
            if (output) working = excess(working, draft.find(output)->bytes.value_or(0));
        }
        if (working > 0) draft.plan.buffers[draft.addBuffer(step)].bytes = working;
    }

    bool mayRun(NodeId id, BlockId block, Facts facts) const {
        if (evidence_.watched[id.index()] && !graph_[block].nodes.empty() && !evidence_.entered[block.index()])
            return false;
        const Node& node = graph_[id];
        if (node.op != "If" || !node.domain.empty() || node.inputs.empty() || !node.inputs[0]) return true;
        const std::optional<bool> condition = knownCondition(facts[node.inputs[0].index()]);
        const Attribute* taken = condition ? node.attributes.find(*condition ? "then_branch" : "else_branch") : nullptr;
        return taken == nullptr || taken->kind() != AttributeKind::Block || taken->asBlock() == block;
    }

    /// What a loop has kept of its earlier trips when the last one runs.
    std::uint64_t collectedBytes(const Node& node, BlockId body, Facts facts) const {
        const std::vector<ValueId>& outputs = graph_[body].outputs;
        std::uint64_t bytes = 0;
        for (std::size_t result = 0; result < node.outputs.size(); ++result) {
            const std::optional<std::size_t> item = collectedOutput(node, result);
            if (!item || *item >= outputs.size()) continue;
            bytes = saturatedSum(bytes, excess(sizeOf(node.outputs[result], facts).value_or(0),
                                               sizeOf(outputs[*item], facts).value_or(0)));
        }
        return bytes;
    }

    Body planBody(BlockId block, Facts facts) {
        const bool common = facts.data() == types_.facts.data();
        std::optional<Body>& cached = bodies_[block.index()];
        if (common && cached) return *cached;
        const bool outer = std::exchange(settled_, true);
        const Lifetimes inner = plan(block, graph_[block].nodes, facts);
        const Body body{inner.peakBytes, inner.unknownSizes, std::exchange(settled_, outer)};
        if (common) cached = body;
        return body;
    }

    /// A function that is called with several shapes has no sizes of its own, so it is inferred again for each call.
    Body planCall(const Function& function, const Node& node, Facts facts) {
        const Body common = planBody(function.body, types_.facts);
        std::vector<Fact> arguments(graph_[function.body].inputs.size());
        if (common.settled || callWork_ > kMostCallWork || node.inputs.size() > arguments.size()) return common;
        callWork_ += graph_.values.size();
        for (std::size_t position = 0; position < node.inputs.size(); ++position) {
            if (node.inputs[position]) arguments[position] = facts[node.inputs[position].index()];
        }
        if (callFacts_.empty()) callFacts_ = types_.facts;
        Attributes attributes;
        try {
            const std::optional<Node> resolved = resolveReferences(node, call_);
            attributes = callAttributes(function, resolved ? *resolved : node);
            inferSubgraph(graph_, function.body, std::move(arguments), callFacts_, &attributes);
        } catch (const Error&) {
            return common;  // Inference has reported the bad call.
        }
        const Attributes* outer = std::exchange(call_, &attributes);
        const Body body = planBody(function.body, callFacts_);
        call_ = outer;
        return body;
    }

    const Graph& graph_;
    const GraphTypes& types_;
    bool aliasing_;
    Evidence evidence_;
    std::vector<std::optional<Body>> bodies_;  // By block index.
    bool settled_ = true;                      // Of the body that is being planned.
    std::vector<Fact> callFacts_;
    const Attributes* call_ = nullptr;
    std::size_t callWork_ = 0;
};

void countFixedMemory(const Graph& graph, const GraphTypes& types, Lifetimes& lifetimes) {
    std::vector<bool> counted(graph.values.size());
    for (const Lifetime& tensor : lifetimes.tensors) counted[tensor.value.index()] = true;
    for (std::size_t index = 0; index < graph.values.size(); ++index) {
        const LazyTensor& weight = graph.values[index].weight;
        if (!weight || counted[index]) continue;
        counted[index] = true;
        lifetimes.weightBytes = saturatedSum(lifetimes.weightBytes, bytesOf(weight.type(), weight.shape()).value_or(0));
    }
    for (const NodeId node : lifetimes.steps) {
        forEachRead(graph[node], [&](ValueId value) {
            if (counted[value.index()]) return;
            counted[value.index()] = true;
            lifetimes.constantBytes = saturatedSum(lifetimes.constantBytes, bytesOf(types[value]).value_or(0));
        });
    }
}

}  // namespace

Lifetimes computeLifetimes(const Graph& graph, const GraphTypes& types, const LifetimeOptions& options) {
    Lifetimes result =
        LifetimePlanner(graph, types, options).plan(Graph::kMain, nodesLeftAfterFolding(graph, types), types.facts);
    countFixedMemory(graph, types, result);
    return result;
}

std::vector<std::size_t> liveAt(const Lifetimes& lifetimes, std::size_t step) {
    const std::vector<Buffer>& buffers = lifetimes.buffers;
    std::vector<std::size_t> live;
    for (std::size_t index = 0; index < buffers.size() && buffers[index].first <= step; ++index) {
        if (buffers[index].last >= step) live.push_back(index);
    }
    std::stable_sort(live.begin(), live.end(),
                     [&](std::size_t a, std::size_t b) { return buffers[a].bytes > buffers[b].bytes; });
    return live;
}

std::optional<std::size_t> occupantAt(const Lifetimes& lifetimes, std::size_t buffer, std::size_t step) {
    const std::vector<std::size_t>& rows = lifetimes.buffers[buffer].tensors;
    if (rows.empty()) return std::nullopt;
    // The youngest that is live: a view may die before the tensor that it was taken from.
    auto next = std::partition_point(rows.begin(), rows.end(),
                                     [&](std::size_t row) { return lifetimes.tensors[row].birth <= step; });
    while (next != rows.begin()) {
        if (lifetimes.tensors[*--next].lastUse >= step) break;
    }
    return *next;
}

}  // namespace opscope
