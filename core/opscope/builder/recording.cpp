#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/base/version.h>
#include <opscope/builder/builder_debug_info.h>
#include <opscope/builder/recording.h>
#include <opscope/eval/inference.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

[[noreturn]] void failAt(const DebugContext& context, std::string cause, std::string remedy = {}) {
    throw Error({.cause = std::move(cause), .place = toString(context.location()), .remedy = std::move(remedy)});
}

/// Most of the time of a long recording goes to touching fresh memory, and each doubling of a table touches it anew.
/// Reserved memory costs nothing until it is used, so a table grows in larger steps while it is of a modest size.
template <class T>
void growAhead(std::vector<T>& table) {
    if (table.size() < 100'000 && table.size() + 8 > table.capacity()) table.reserve(8 * (table.size() + 8));
}

/// The call's arguments as its record shows them. A Constant's tensor is left to its node, to be saved once.
Attributes argumentsOf(const OpCall& call) {
    if (call.op == "Constant" || call.op == "constant") return {};
    Attributes arguments = call.attributes;
    for (const auto& [name, tensor] : call.literals) {
        if (tensor) arguments.set(std::string(name), tensor.rank() == 0 ? Attribute(tensor) : tensor.toInts());
    }
    return arguments;
}

/// A subgraph whose body or op threw has no owner, and so nothing to capture from. It gets inputs in place of the
/// values around it, which keeps it in the graph to be looked at.
void detachUnownedBlocks(Graph& graph, const std::vector<Fact>& facts) {
    const auto rootOf = [&](BlockId block) {
        while (graph[block].owner) block = graph[graph[block].owner].block;
        return block;
    };
    for (std::size_t index = 1; index < graph.blocks.size(); ++index) {
        const BlockId root = rootOf(BlockId(index));
        if (root == Graph::kMain) continue;
        std::map<ValueId, ValueId> standIns;
        const auto detach = [&](std::vector<ValueId>& values) {
            for (ValueId& value : values) {
                if (!value || rootOf(graph[value].block) == root) continue;
                ValueId& standIn = standIns[value];
                if (!standIn) standIn = graph.addInput(root, graph[value].name, facts[value.index()].type);
                value = standIn;
            }
        };
        for (const NodeId node : graph.blocks[index].nodes) detach(graph[node].inputs);
        detach(graph.blocks[index].outputs);
    }
}

}  // namespace

Recording::Recording(BuilderOptions options) : options_(std::move(options)), blocks_(1) {
    if (options_.opset < 1 || options_.opset > kLatestOpset) {
        fail(fmt::format("ONNX opset {} is not known", options_.opset),
             fmt::format("use one from 1 to {}", kLatestOpset));
    }
    graph_.main().name = options_.name;
    graph_.info = {.format = "builder", .producer = "opscope", .producerVersion = version()};
    graph_.info.opsets = options_.domains;
    std::erase_if(graph_.info.opsets, [](const Opset& opset) { return opset.domain.empty(); });
    graph_.info.opsets.insert(graph_.info.opsets.begin(), {"", options_.opset});
}

void Recording::setScope(ScopeId scope) {
    scope_ = scope;
    scopePath_ = graph_.provenance.scopePath(scope);
}

int Recording::versionOf(std::string_view domain) const {
    for (const Opset& opset : graph_.info.opsets) {
        if (opset.domain == domain) return opset.version;
    }
    return 0;
}

void Recording::requireValue(ValueId value, const DebugContext& context) const {
    if (!has(value)) failAt(context, "the value was not made by this builder");
}

std::string Recording::claim(const std::string& name) {
    const auto claims = [&](const std::string& text) -> std::uint32_t& {
        const StringId id = graph_.provenance.intern(text);
        if (id >= claims_.size()) claims_.resize(id + 1);
        return claims_[id];
    };
    while (const std::uint32_t earlier = claims(name)++) {
        std::string suffix = '/' + std::to_string(earlier);
        if (claims(name + suffix)++ == 0) return suffix;
    }
    return {};
}

std::string Recording::variableName(const DebugContext& context, std::string_view fallback) {
    const std::string path = context.pathName();
    const std::string name = joinNames(scopePath_, context.name().empty() ? joinNames(path, fallback) : path);
    return name + claim(name);
}

ValueId Recording::addInput(const Type& type, const DebugContext& context, std::string_view api) {
    if (type.dims) {
        const auto negative = [](const Dim& dim) { return dim.isConstant() && dim.value() < 0; };
        if (std::any_of(type.dims->begin(), type.dims->end(), negative)) {
            failAt(context, fmt::format("the input's type, {}, has a negative size", toString(type)),
                   "write a size that varies as Dim::symbol(\"batch\")");
        }
        if (type.dims->size() > limits::kRank) {
            failAt(context, fmt::format("a rank of {} is past the limit of {}", type.dims->size(), limits::kRank));
        }
    }
    std::string name = variableName(context, "input");
    const BuilderVarDebugInfo info(graph_.provenance, context, api, name, type, scope_);
    const ValueId value = graph_.addInput(block_, std::move(name), type);
    graph_[value].debug = info.id();
    facts_.push_back(factOf(graph_[value]));
    return value;
}

ValueId Recording::addWeight(LazyTensor tensor, const DebugContext& context) {
    if (!tensor) failAt(context, "the weight holds no tensor");
    std::string name = variableName(context, "weight");
    const BuilderVarDebugInfo info(graph_.provenance, context, "GraphBuilder::weight", name,
                                   Type::fixed(tensor.type(), tensor.shape()), scope_);
    const ValueId value = graph_.addWeight(block_, std::move(name), std::move(tensor));
    graph_[value].debug = info.id();
    facts_.push_back(factOf(graph_[value]));
    return value;
}

void Recording::rename(ValueId value, const std::string& name) {
    Provenance& provenance = graph_.provenance;
    const StringId before = provenance.intern(graph_[value].name);
    const StringId after = provenance.intern(name);
    for (DebugId id = graph_[graph_[value].producer].debug; id <= provenance.recordCount(); ++id) {
        DebugRecord& record = provenance.record(id);
        std::replace(record.inputs.begin(), record.inputs.end(), before, after);
        std::replace(record.outputs.begin(), record.outputs.end(), before, after);
    }
    graph_[value].name = name;
}

void Recording::addOutput(ValueId value, const DebugContext& context) {
    constexpr std::string_view kApi = "GraphBuilder::output";
    requireValue(value, context);
    const bool renamed = !context.name().empty() && joinNames(scopePath_, context.pathName()) != name(value);
    const std::vector<ValueId>& outputs = graph_[block_].outputs;
    // Others rely on the name of an input, a weight or an earlier output, and ONNX lets no block return a capture.
    const bool keepsName = !graph_[value].producer || std::find(outputs.begin(), outputs.end(), value) != outputs.end();
    if ((renamed && keepsName) || graph_[value].block != block_) {
        value = add({kApi, "Identity", {value}}, context);
    }
    if (renamed) rename(value, variableName(context, {}));
    const BuilderVarDebugInfo info(graph_.provenance, context, kApi, name(value), type(value), scope_);
    graph_[value].declared = type(value);
    graph_[block_].outputs.push_back(value);
}

void Recording::addReturned(ValueId value, const DebugContext& context, std::string_view api) {
    requireValue(value, context);
    try {
        requireVisible(value);
    } catch (...) {
        rethrowAt(toString(context.location()));
    }
    std::vector<ValueId>& outputs = graph_[block_].outputs;
    const bool fresh = graph_[value].producer && std::find(outputs.begin(), outputs.end(), value) == outputs.end();
    if (fresh && block_ == Graph::kMain) rename(value, variableName(context, {}));
    const BuilderVarDebugInfo info(graph_.provenance, context, api, name(value), type(value), scope_);
    noteRead(value);
    outputs.push_back(value);
}

void Recording::declare(ValueId value, const Type& type, const DebugContext& context) {
    requireValue(value, context);
    Type& known = facts_[value.index()].type;
    if (contradicts(known, type)) {
        failAt(context, fmt::format("{} is {}, not {}", quote(name(value)), toString(known), toString(type)));
    }
    graph_[value].declared = known = refine(known, type);
}

BlockId Recording::addSubgraph(FunctionRef<void()> body, const DebugContext& context) {
    std::size_t depth = 0;
    for (BlockId block = block_; block; block = blocks_[block.index()].parent) ++depth;
    if (depth > limits::kNesting) failAt(context, fmt::format("subgraphs nest past the limit of {}", limits::kNesting));

    const BlockId outer = block_;
    const BlockId inner = block_ = graph_.addBlock(variableName(context, "subgraph"));
    blocks_.push_back({.parent = outer});
    const auto close = [&] {
        blocks_[inner.index()].open = false;
        block_ = outer;
    };
    try {
        body();
    } catch (...) {
        close();
        throw;
    }
    close();
    return inner;
}

void Recording::requireVisible(ValueId value) const {
    if (blocks_[graph_[value].block.index()].open) return;
    fail(fmt::format("{} belongs to a subgraph that has ended", quote(name(value))),
         "make it an output of the subgraph, and use the result of the op that owns it");
}

void Recording::inferResults(Node& node, const OpCall& call) {
    std::vector<Type> written(call.results);
    if (call.writtenTypes != nullptr) {
        written = (*call.writtenTypes)();
        node.attributes.set("result_types", Attribute::list({written.begin(), written.end()}));
    }
    for (const Type& type : written) node.outputs.push_back(graph_.addValue(block_, {}, type));
    facts_.resize(graph_.values.size());
    std::vector<Fact> results = call.infer ? inferNode(graph_, node, facts_) : std::vector<Fact>();
    results.resize(written.size());
    for (std::size_t position = 0; position < results.size(); ++position) {
        Fact& fact = results[position];
        if (contradicts(fact.type, written[position])) {
            fail(fmt::format("result {} is {}, not {}", position, toString(fact.type), toString(written[position])));
        }
        if (call.writtenTypes != nullptr) fact.type = written[position];
        facts_[node.outputs[position].index()] = std::move(fact);
    }
}

/// Adds the literals and results to the graph's values, and their facts; the caller removes them if this throws.
Node Recording::checkedNode(OpCall& call, DebugId debug) {
    Node node{.domain = std::string(call.domain),
              .op = std::string(call.op),
              .version = std::max(1, versionOf(call.domain)),
              .inputs = call.operands,
              .attributes = std::move(call.attributes),
              .block = block_,
              .debug = debug};
    if (node.op.empty()) fail("the op has no name");
    if (node.version < call.since) {
        fail(fmt::format("{} needs opset {}, and the builder has {}", call.api, call.since, node.version),
             "raise BuilderOptions::opset, or use op()");
    }
    for (std::size_t position = 0; position < node.inputs.size(); ++position) {
        const ValueId operand = node.inputs[position];
        if (!operand) continue;
        if (!has(operand)) fail(fmt::format("operand {} was not made by this builder", position));
        requireVisible(operand);
    }
    const std::vector<BlockId> subgraphs = subgraphsOf(node);
    for (const BlockId block : subgraphs) {
        if (block.index() >= blocks_.size() || blocks_[block.index()].parent != block_ || graph_[block].owner ||
            std::count(subgraphs.begin(), subgraphs.end(), block) > 1) {
            fail("a subgraph is already in use, or was not recorded beside this op",
                 "call subgraph() once for each use, where the op is made");
        }
        const std::vector<ValueId>& captures = blocks_[block.index()].captures;
        node.captures.insert(node.captures.end(), captures.begin(), captures.end());
    }
    std::sort(node.captures.begin(), node.captures.end());
    node.captures.erase(std::unique(node.captures.begin(), node.captures.end()), node.captures.end());

    for (const auto& [name, tensor] : call.literals) {
        node.inputs.push_back(tensor ? graph_.addWeight(block_, std::string(name), tensor) : ValueId());
        if (!tensor) continue;
        graph_.values.back().debug = debug;
        facts_.push_back(factOf(graph_.values.back()));
    }
    while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
    inferResults(node, call);
    return node;
}

Diagnostic Recording::blame(Diagnostic why, const OpCall& call, const DebugInfo& info) const {
    if (!why.place.empty()) why.notes.insert(why.notes.begin(), "in " + why.place);
    why.node.reset();
    const std::string name = joinNames(scopePath_, info.pathName());
    why.place = fmt::format("{}{}, from {}", printable(call.op), name.empty() ? "" : " " + quote(name),
                            describeOrigin(graph_, graph_.provenance.origin(info.id())));
    if (const StackId own = info.record().stack; own != graph_.provenance.origin(info.id()).stack) {
        why.notes.push_back("the call is at " + toString(graph_.provenance.location(own)));
    }
    for (std::size_t position = 0; position < call.operands.size(); ++position) {
        const ValueId operand = call.operands[position];
        if (has(operand)) why.notes.push_back(describeOperand(graph_, position, operand, type(operand)));
    }
    return why;
}

void Recording::noteRead(ValueId value) {
    if (value && graph_[value].block != block_) blocks_[block_.index()].captures.push_back(value);
}

/// Takes note of what a node that is about to be added reads, owns and imports.
void Recording::link(const Node& node) {
    for (const ValueId value : node.inputs) noteRead(value);
    for (const ValueId value : node.captures) noteRead(value);
    for (const BlockId block : subgraphsOf(node)) graph_[block].owner = NodeId(graph_.nodes.size());
    if (versionOf(node.domain) == 0) graph_.info.opsets.push_back({node.domain, node.version});
}

ValueId Recording::add(OpCall call, const DebugContext& context) {
    while (call.literals.empty() && !call.operands.empty() && !call.operands.back()) call.operands.pop_back();
    std::vector<std::string_view> names;
    names.reserve(call.operands.size());
    for (const ValueId operand : call.operands) names.push_back(has(operand) ? name(operand) : std::string_view());
    BuilderDebugInfo info(graph_.provenance, context, call.api, names, argumentsOf(call), scope_);

    growAhead(graph_.nodes);
    growAhead(graph_.values);
    growAhead(facts_);
    const std::size_t firstNew = graph_.values.size();
    Node node;
    try {
        node = checkedNode(call, info.id());
    } catch (...) {
        graph_.values.resize(firstNew);
        facts_.resize(firstNew);
        const Diagnostic why = currentDiagnostic();
        info.setValue("error", why.cause);
        throw Error(blame(why, call, info));
    }

    const std::string& path = info.pathName();
    const std::string stem = joinNames(scopePath_, context.name().empty() ? joinNames(path, call.op) : path);
    node.name = stem;
    names.clear();
    for (std::size_t position = 0; position < node.outputs.size(); ++position) {
        std::string& name = graph_[node.outputs[position]].name;
        name = stem + ':' + std::to_string(position);
        const std::string suffix = claim(name);
        name += suffix;
        if (position == 0) node.name += suffix;
        names.emplace_back(name);
    }
    info.setOutputs(names);

    const std::size_t firstResult = graph_.values.size() - node.outputs.size();
    for (std::size_t index = firstNew; index < firstResult; ++index) {
        std::string& name = graph_.values[index].name;
        name = joinNames(node.name, name);
        name += claim(name);
    }
    link(node);
    graph_.addNode(std::move(node));
    return ValueId(firstResult);
}

std::vector<ValueId> Recording::addWithResults(OpCall call, const DebugContext& context) {
    add(std::move(call), context);
    return graph_.nodes.back().outputs;
}

Graph Recording::sealedCopy() const {
    Graph graph = graph_;
    detachUnownedBlocks(graph, facts_);
    graph.seal();
    return graph;
}

}  // namespace opscope
