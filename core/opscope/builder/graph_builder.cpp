#include <filesystem>
#include <utility>

#include <opscope/base/file.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/builder/recording.h>
#include <opscope/trace/trace_file.h>

namespace opscope {

OpCall genericCall(std::string_view api, std::string_view name, std::vector<ValueId> operands, Attributes attributes) {
    OpCall call{api, name, std::move(operands), std::move(attributes)};
    if (const std::size_t separator = name.rfind("::"); separator != std::string_view::npos) {
        call.domain = name.substr(0, separator);
        call.op = name.substr(separator + 2);
    }
    if (call.domain == "ai.onnx") call.domain = {};
    return call;
}

NameScope::~NameScope() {
    recording_.returnToScope(outer_);
}

GraphBuilder::GraphBuilder(BuilderOptions options) : recording_(std::make_unique<Recording>(std::move(options))) {}
GraphBuilder::GraphBuilder(GraphBuilder&& other) noexcept = default;
GraphBuilder& GraphBuilder::operator=(GraphBuilder&& other) noexcept = default;
GraphBuilder::~GraphBuilder() = default;

ValueId GraphBuilder::input(ElementType element, Dims dims, const DebugContext& context) {
    return input(Type::tensor(element, std::move(dims)), context);
}

ValueId GraphBuilder::input(const Type& type, const DebugContext& context) {
    return recording_->addInput(type, context);
}

ValueId GraphBuilder::weight(LazyTensor tensor, const DebugContext& context) {
    return recording_->addWeight(std::move(tensor), context);
}

ValueId GraphBuilder::constant(Tensor tensor, const DebugContext& context) {
    if (!tensor) throw Error({.cause = "the constant holds no tensor", .place = toString(context.location())});
    return recording_->add({"GraphBuilder::constant", "Constant", {}, {{"value", std::move(tensor)}}}, context);
}

void GraphBuilder::output(ValueId value, const DebugContext& context) {
    recording_->addOutput(value, context);
}

ValueId GraphBuilder::op(std::string_view name, std::vector<ValueId> operands, Attributes attributes,
                         const DebugContext& context) {
    return recording_->add(genericCall("GraphBuilder::op", name, std::move(operands), std::move(attributes)), context);
}

std::vector<ValueId> GraphBuilder::multiOp(std::string_view name, std::size_t results, std::vector<ValueId> operands,
                                           Attributes attributes, const DebugContext& context) {
    OpCall call = genericCall("GraphBuilder::multiOp", name, std::move(operands), std::move(attributes));
    call.results = results;
    return recording_->addWithResults(std::move(call), context);
}

void GraphBuilder::declare(ValueId value, const Type& type, const DebugContext& context) {
    recording_->declare(value, type, context);
}

BlockId GraphBuilder::subgraph(FunctionRef<void()> body, const DebugContext& context) {
    return recording_->addSubgraph(body, context);
}

NameScope GraphBuilder::scope(std::string_view name, std::string_view kind) {
    return {*recording_, recording_->enterScope(name, kind)};
}

Type GraphBuilder::type(ValueId value, const DebugContext& context) const {
    recording_->requireValue(value, context);
    return recording_->type(value);
}

std::string GraphBuilder::name(ValueId value, const DebugContext& context) const {
    recording_->requireValue(value, context);
    return recording_->name(value);
}

Provenance& GraphBuilder::provenance() {
    return recording_->provenance();
}

std::shared_ptr<const Graph> GraphBuilder::graph() const {
    return std::make_shared<const Graph>(recording_->sealedCopy());
}

void GraphBuilder::save(const std::string& path) const {
    saveRecorded(recording_->sealedCopy(), recording_->options(), path);
}

void saveRecorded(Graph graph, const BuilderOptions& options, const std::string& path) {
    // A relative source path starts where the compiler ran: most often at or above the program, else here.
    SourceFinder own{.modelFolder = programFolder(), .roots = options.sourceRoots};
    own.roots.emplace_back("/");  // The program's own source may be copied from wherever it lies.
    graph.provenance.excerpts() = collectExcerpts(graph.provenance, own);
    saveTrace({.graph = std::make_shared<const Graph>(std::move(graph))}, path,
              {.sources = {.modelFolder = std::filesystem::current_path().string()}});
}

}  // namespace opscope
