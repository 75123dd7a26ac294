#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/base/version.h>
#include <opscope/builder/builder_debug_info.h>
#include <opscope/builder/recording.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

[[noreturn]] void failAt(const DebugContext& context, std::string cause, std::string remedy = {}) {
    throw Error({.cause = std::move(cause), .place = toString(context.location()), .remedy = std::move(remedy)});
}

void appendName(std::string& path, std::string_view name) {
    if (name.empty()) return;
    if (!path.empty()) path += '/';
    path += name;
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
void detachUnownedBlocks(Graph& graph, const Journal& journal) {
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
                if (!standIn) standIn = graph.addInput(root, graph[value].name, journal.type(value));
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
    journal_[Graph::kMain].name = options_.name;
    ModelInfo& info = journal_.info();
    info = {.format = "builder", .producer = "opscope", .producerVersion = version()};
    info.opsets = options_.domains;
    std::erase_if(info.opsets, [](const Opset& opset) { return opset.domain.empty(); });
    info.opsets.insert(info.opsets.begin(), {"", options_.opset});
}

ScopeId Recording::enterScope(std::string_view name, std::string_view kind) {
    if (name.empty()) return scope_;
    appendName(scopePath_, name);
    return std::exchange(scope_, journal_.tables().childScope(scope_, name, kind));
}

void Recording::returnToScope(ScopeId outer) {
    if (outer == scope_) return;
    const Provenance& tables = journal_.tables();
    const Scope& left = tables.scope(std::exchange(scope_, outer));
    if (outer != 0 && left.parent == outer) {
        scopePath_.resize(scopePath_.size() - tables.text(left.name).size() - 1);
    } else {
        scopePath_ = tables.scopePath(outer);
    }
}

int Recording::versionOf(std::string_view domain) const {
    for (const Opset& opset : journal_.info().opsets) {
        if (opset.domain == domain) return opset.version;
    }
    return 0;
}

void Recording::requireValue(ValueId value, const DebugContext& context) const {
    if (!has(value)) failAt(context, "the value was not made by this builder");
}

std::string& Recording::stemOf(const DebugContext& context, std::string_view fallback) {
    stem_.clear();
    appendName(stem_, scopePath_);
    if (!context.parents().empty()) appendName(stem_, context.parents().front().pathName());
    appendName(stem_, context.name().empty() ? fallback : context.name());
    return stem_;
}

UniqueName Recording::variableName(const DebugContext& context, std::string_view fallback) {
    return journal_.names().claim(stemOf(context, fallback));
}

ValueId Recording::addVariable(Fact fact, const DebugContext& context, std::string_view fallback,
                               std::string_view api) {
    const CallPlace place = journal_.placeOf(context, scope_);
    const FactRef known = journal_.keep(std::move(fact));
    const ValueId value = journal_.addValue({variableName(context, fallback), known, known.type, block_});
    journal_.recordVariable(value, api, place);
    return value;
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
    const ValueId value = addVariable({type}, context, "input", api);
    journal_[block_].inputs.push_back(value);
    return value;
}

ValueId Recording::addWeight(LazyTensor tensor, const DebugContext& context) {
    if (!tensor) failAt(context, "the weight holds no tensor");
    Type type = Type::fixed(tensor.type(), tensor.shape());
    return addVariable({std::move(type), std::move(tensor)}, context, "weight", "GraphBuilder::weight");
}

void Recording::addOutput(ValueId value, const DebugContext& context) {
    constexpr std::string_view kApi = "GraphBuilder::output";
    requireValue(value, context);
    const CallPlace place = journal_.placeOf(context, scope_);
    const bool renamed = !context.name().empty() && stemOf(context, {}) != name(value);
    std::vector<ValueId>& outputs = journal_[block_].outputs;
    // Others rely on the name of an input, a weight or an earlier output, and ONNX lets no block return a capture.
    const bool keepsName =
        !journal_[value].producer || std::find(outputs.begin(), outputs.end(), value) != outputs.end();
    if ((renamed && keepsName) || journal_[value].block != block_) {
        value = add({kApi, "Identity", {value}}, context);
    }
    if (renamed) journal_.rename(value, variableName(context, {}));
    journal_.recordVariable(value, kApi, place);
    journal_.declare(value, type(value));
    outputs.push_back(value);
}

void Recording::addReturned(ValueId value, const DebugContext& context, std::string_view api) {
    requireValue(value, context);
    try {
        requireVisible(value);
    } catch (...) {
        rethrowAt(toString(context.location()));
    }
    const CallPlace place = journal_.placeOf(context, scope_);
    std::vector<ValueId>& outputs = journal_[block_].outputs;
    const bool fresh = journal_[value].producer && std::find(outputs.begin(), outputs.end(), value) == outputs.end();
    if (fresh && block_ == Graph::kMain) journal_.rename(value, variableName(context, {}));
    journal_.recordVariable(value, api, place);
    outputs.push_back(value);
}

void Recording::declare(ValueId value, const Type& type, const DebugContext& context) {
    requireValue(value, context);
    const Type& known = journal_.type(value);
    if (contradicts(known, type)) {
        failAt(context, fmt::format("{} is {}, not {}", quote(name(value)), toString(known), toString(type)));
    }
    journal_.declare(value, refine(known, type));
}

BlockId Recording::addSubgraph(FunctionRef<void()> body, const DebugContext& context) {
    std::size_t depth = 0;
    for (BlockId block = block_; block; block = blocks_[block.index()].parent) ++depth;
    if (depth > limits::kNesting) failAt(context, fmt::format("subgraphs nest past the limit of {}", limits::kNesting));

    const BlockId outer = block_;
    const BlockId inner = block_ = journal_.addBlock(variableName(context, "subgraph"));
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
    if (blocks_[journal_[value].block.index()].open) return;
    fail(fmt::format("{} belongs to a subgraph that has ended", quote(name(value))),
         "make it an output of the subgraph, and use the result of the op that owns it");
}

void Recording::checkOperands(const OpCall& call) const {
    for (std::size_t position = 0; position < call.operands.size(); ++position) {
        const ValueId operand = call.operands[position];
        if (!operand) continue;
        if (!has(operand)) fail(fmt::format("operand {} was not made by this builder", position));
        requireVisible(operand);
    }
}

std::vector<Fact> Recording::inferResults(const OpCall& call, CallForm& form) {
    Node node = form.node;
    node.outputs.assign(form.results.size(), ValueId(0));
    if (!form.subgraphs.empty()) {
        node.inputs = call.operands;
        return journal_.inferInGraph(node);
    }
    // Without subgraphs a node sees only its operands, so the graph need not be written out for it.
    std::vector<Fact> operands;
    operands.reserve(call.operands.size() + form.literals.size());
    for (const ValueId operand : call.operands) {
        node.inputs.push_back(operand ? ValueId(operands.size()) : ValueId());
        if (operand) operands.push_back(journal_.fact(journal_[operand].fact));
    }
    const std::size_t watched = operands.size();
    for (const CallForm::Literal& literal : form.literals) {
        node.inputs.push_back(literal.fact ? ValueId(operands.size()) : ValueId());
        if (literal.fact) operands.push_back(journal_.fact(*literal.fact));
    }
    while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
    LoneInference inference = inferAlone(node, std::move(operands), watched);
    form.usedElements = inference.usedElements;
    return std::move(inference.results);
}

CallForm Recording::inferredForm(const OpCall& call) {
    CallForm form{.api = std::string(call.api),
                  .node = {.domain = std::string(call.domain),
                           .op = std::string(call.op),
                           .version = std::max(1, versionOf(call.domain)),
                           .attributes = call.attributes},
                  .arguments = argumentsOf(call)};
    if (call.op.empty()) fail("the op has no name");
    if (form.node.version < call.since) {
        fail(fmt::format("{} needs opset {}, and the builder has {}", call.api, call.since, form.node.version),
             "raise BuilderOptions::opset, or use op()");
    }
    form.subgraphs = subgraphsOf(form.node);
    for (const BlockId block : form.subgraphs) {
        if (block.index() >= blocks_.size() || blocks_[block.index()].parent != block_ || journal_[block].owner ||
            std::count(form.subgraphs.begin(), form.subgraphs.end(), block) > 1) {
            fail("a subgraph is already in use, or was not recorded beside this op",
                 "call subgraph() once for each use, where the op is made");
        }
    }
    for (const auto& [name, tensor] : call.literals) {
        form.literals.push_back({std::string(name)});
        if (tensor) form.literals.back().fact = journal_.keep({Type::fixed(tensor.type(), tensor.shape()), tensor});
    }

    std::vector<Type> written(call.results);
    if (call.writtenTypes != nullptr) {
        written = (*call.writtenTypes)();
        form.node.attributes.set("result_types", Attribute::list({written.begin(), written.end()}));
    }
    form.results.resize(written.size());
    std::vector<Fact> results = call.infer ? inferResults(call, form) : std::vector<Fact>();
    results.resize(written.size());
    for (std::size_t position = 0; position < results.size(); ++position) {
        Fact& fact = results[position];
        if (contradicts(fact.type, written[position])) {
            fail(fmt::format("result {} is {}, not {}", position, toString(fact.type), toString(written[position])));
        }
        if (call.writtenTypes != nullptr) fact.type = written[position];
        form.results[position] = {journal_.keep(std::move(fact)), journal_.keepType(std::move(written[position]))};
    }
    return form;
}

const CallForm& Recording::formOf(const OpCall& call) {
    checkOperands(call);
    const CallForm** const known = memo_.slotOf(call, journal_);
    if (known != nullptr && *known != nullptr) return **known;
    const CallForm& form = journal_.keep(inferredForm(call));
    // An op that is unknown now may be registered before the next call.
    if (known != nullptr && !form.usedElements && OpRegistry::global().find(form.node) != nullptr) *known = &form;
    if (versionOf(call.domain) == 0) journal_.info().opsets.push_back({form.node.domain, form.node.version});
    return form;
}

void Recording::rejectCall(const OpCall& call, const DebugContext& context) {
    Diagnostic why = currentDiagnostic();
    const Graph& graph = journal_.writtenOut();
    std::vector<std::string_view> names;
    names.reserve(call.operands.size());
    for (const ValueId operand : call.operands) {
        names.push_back(has(operand) ? graph[operand].name : std::string_view());
    }
    BuilderDebugInfo info(journal_.tables(), context, call.api, names, argumentsOf(call), scope_);
    info.setValue("error", why.cause);

    if (!why.place.empty()) why.notes.insert(why.notes.begin(), "in " + why.place);
    why.node.reset();
    const std::string name = joinNames(scopePath_, info.pathName());
    const Origin origin = graph.provenance.origin(info.id());
    why.place = fmt::format("{}{}, from {}", printable(call.op), name.empty() ? "" : " " + quote(name),
                            describeOrigin(graph, origin));
    if (const StackId own = info.record().stack; own != origin.stack) {
        why.notes.push_back("the call is at " + toString(graph.provenance.location(own)));
    }
    for (std::size_t position = 0; position < call.operands.size(); ++position) {
        const ValueId operand = call.operands[position];
        if (has(operand)) why.notes.push_back(describeOperand(graph, position, operand, type(operand)));
    }
    throw Error(std::move(why));
}

ValueId Recording::add(OpCall call, const DebugContext& context) {
    while (call.literals.empty() && !call.operands.empty() && !call.operands.back()) call.operands.pop_back();
    const CallPlace place = journal_.placeOf(context, scope_);
    const CallForm* form = nullptr;
    try {
        form = &formOf(call);
    } catch (...) {
        rejectCall(call, context);
    }
    return journal_.addCall(*form, call.operands, stemOf(context, call.op), block_, place);
}

std::vector<ValueId> Recording::addWithResults(OpCall call, const DebugContext& context) {
    std::vector<ValueId> results;
    for (std::size_t index = add(std::move(call), context).index(); index < journal_.valueCount(); ++index) {
        results.emplace_back(index);
    }
    return results;
}

Graph Recording::sealedCopy() const {
    Graph graph = journal_.copy();
    detachUnownedBlocks(graph, journal_);
    graph.seal();
    return graph;
}

}  // namespace opscope
