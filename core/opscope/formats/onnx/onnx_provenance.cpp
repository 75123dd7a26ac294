#include <algorithm>
#include <ranges>
#include <unordered_map>

#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/formats/onnx/borrowed_origins.h>
#include <opscope/formats/onnx/onnx_provenance.h>
#include <opscope/formats/onnx/stated_origin.h>
#include <opscope/formats/onnx/torch_text.h>
#include <opscope/ir/describe.h>

namespace opscope::onnx {
namespace {

// The dynamo exporter's metadata.
constexpr std::string_view kNamespace = "namespace";
constexpr std::string_view kClasses = "pkg.torch.onnx.class_hierarchy";
constexpr std::string_view kFxNode = "pkg.torch.onnx.fx_node";
constexpr std::string_view kNames = "pkg.torch.onnx.name_scopes";
constexpr std::string_view kStack = "pkg.torch.onnx.stack_trace";

/// What stands in place of the modules for a node that one of PyTorch's passes added.
constexpr std::string_view kNoModule = "_empty_nn_module_stack_from_metadata_hook";

/// The fact that marks an "onnx" record whose origin an earlier export stated.
constexpr const char* kOriginFrom = "origin_from";

/// The "exporter" of a "pytorch" record. One with none is from the TorchScript exporter.
constexpr const char* kDynamo = "dynamo";

std::string_view propertyOf(const Annotations& annotations, std::string_view key) {
    for (const Property& property : annotations.properties) {
        if (property.key == key) return property.value;
    }
    return {};
}

std::string factOf(const DebugRecord& record, std::string_view key) {
    const Attribute* value = record.values.find(key);
    return value != nullptr && value->kind() == AttributeKind::String ? value->asString() : std::string();
}

/// The calls that led to an op: the model, whose name is empty, each module by its full path, and the op itself.
struct CallPath {
    std::vector<std::string> names;
    std::vector<std::string> classes;
};

CallPath readCallPath(const Annotations& annotations) {
    CallPath path{parseStringList(propertyOf(annotations, kNames)), parseStringList(propertyOf(annotations, kClasses))};
    if (path.names.empty()) {
        path.classes.clear();
        for (const std::string_view segment : split(propertyOf(annotations, kNamespace), '/')) {
            const std::size_t colon = segment.find(": ");
            if (colon == std::string_view::npos) return {};
            path.names.emplace_back(segment.substr(0, colon));
            path.classes.emplace_back(segment.substr(colon + 2));
        }
    }
    path.classes.resize(path.names.size());
    return path;
}

CallPath callPathOf(const Provenance& provenance, const DebugRecord& record) {
    std::vector<const Scope*> scopes;
    for (ScopeId id = record.scope; id != 0; id = provenance.scope(id).parent) scopes.push_back(&provenance.scope(id));
    CallPath path;
    if (record.values.find("model") != nullptr) path = {{""}, {factOf(record, "model")}};
    std::string dotted;
    for (const Scope* scope : std::views::reverse(scopes)) {
        dotted += (dotted.empty() ? "" : ".") + provenance.text(scope->name);
        if (scope->kind == 0) continue;
        path.names.push_back(dotted);
        path.classes.push_back(provenance.text(scope->kind));
    }
    path.names.push_back(provenance.text(record.name));
    path.classes.push_back(provenance.text(record.api));
    return path;
}

/// What the exporter would have written for a "pytorch" record.
Annotations annotationsOf(const Provenance& provenance, const DebugRecord& record) {
    std::vector<SourceLocation> stack = provenance.stack(record.stack);
    std::reverse(stack.begin(), stack.end());
    if (factOf(record, "exporter") != kDynamo) return {.doc = formatTracerStack(stack)};

    Annotations annotations;
    const auto add = [&](std::string_view key, std::string value) {
        if (!value.empty()) annotations.properties.push_back({std::string(key), std::move(value)});
    };
    if (record.api != 0) {
        const CallPath path = callPathOf(provenance, record);
        std::string joined;
        for (std::size_t i = 0; i < path.names.size(); ++i) {
            joined += (i == 0 ? "" : "/") + path.names[i] + ": " + path.classes[i];
        }
        add(kNamespace, joined);
        add(kClasses, formatStringList(path.classes));
        add(kNames, formatStringList(path.names));
    }
    add(kFxNode, factOf(record, "fx_node"));
    add(kStack, formatTraceback(stack));
    std::sort(annotations.properties.begin(), annotations.properties.end(),
              [](const Property& a, const Property& b) { return a.key < b.key; });
    return annotations;
}

class Recorder {
public:
    explicit Recorder(Graph& graph)
        : graph_(graph),
          provenance_(graph.provenance),
          onnx_(provenance_.intern("onnx")),
          op_(provenance_.intern("op")),
          origins_(graph.nodes.size()),
          stated_(graph.nodes.size()),
          exported_(graph.nodes.size()) {}

    void run() {
        for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
            stated_[index] = takeStatedOrigin(graph_.nodes[index].annotations, provenance_);
            readOrigin(index);
            // An origin that was itself borrowed is not lent on.
            if (const std::optional<Origin>& stated = stated_[index]; stated && !stated->inferred) {
                origins_[index] = {.scope = stated->scope, .stack = stated->stack};
            }
        }
        // Only now does every scope have its class, which the text of any node inside it depends on.
        for (std::size_t index = 0; index < graph_.nodes.size(); ++index) dropReproducible(index);
        stacks_.clear();
        names_.reserve(graph_.values.size());
        for (Value& value : graph_.values) {
            names_.push_back(provenance_.intern(value.name));
            if (!value.producer) recordVariable(value, names_.back());
        }
        for (std::size_t index = 0; index < graph_.nodes.size(); ++index) placeByWeights(index);
        borrowOrigins(graph_, origins_);
        for (std::size_t index = 0; index < graph_.nodes.size(); ++index) recordNode(index);
    }

private:
    ScopeId scopeOf(std::span<const std::string_view> modules, std::string_view kind = {}) {
        modules = modules.first(std::min(modules.size(), limits::kNesting));
        ScopeId scope = 0;
        for (std::size_t i = 0; i < modules.size(); ++i) {
            const std::string_view ownKind = i + 1 == modules.size() ? kind : "";
            if (i == recent_.size() || !ownKind.empty() ||
                provenance_.text(provenance_.scope(recent_[i]).name) != modules[i]) {
                recent_.resize(i);
                recent_.push_back(provenance_.childScope(scope, modules[i], ownKind));
            }
            scope = recent_[i];
        }
        return scope;
    }

    StackId stackOf(std::string_view text) {
        if (text.empty()) return 0;
        const auto [known, isNew] = stacks_.try_emplace(text, 0);
        if (!isNew) return known->second;
        std::vector<SourceLocation> frames = parseTracerStack(text);
        if (frames.empty()) frames = parseTraceback(text);
        for (const SourceLocation& frame : frames) known->second = provenance_.pushFrame(known->second, frame);
        return known->second;
    }

    void readOrigin(std::size_t index) {
        const Node& node = graph_.nodes[index];
        NodeOrigin& origin = origins_[index];
        DebugRecord record;
        bool dynamo = false;
        if (!node.annotations.properties.empty()) dynamo = readDynamo(node.annotations, record, origin);
        if (origin.stack == 0) origin.stack = stackOf(node.annotations.doc);

        // Only PyTorch's older exporter starts a name with a slash, which alone says that the node is at the top.
        const bool rooted = node.name.starts_with('/');
        if (const std::optional<Origin>& stated = stated_[index]; stated && !stated->inferred)
            origin.scope = stated->scope;
        if (!origin.scope) {
            const std::vector<std::string_view> modules = modulesInNodeName(node.name);
            if (rooted || !modules.empty()) origin.scope = scopeOf(modules);
        }
        if (!dynamo && !rooted && origin.stack == 0) return;
        record.layer = provenance_.intern("pytorch");
        record.category = op_;
        record.scope = origin.scope.value_or(0);
        record.stack = origin.stack;
        if (dynamo) record.values.set("exporter", kDynamo);
        exported_[index] = provenance_.add(std::move(record));
    }

    /// Returns whether the dynamo exporter left anything.
    bool readDynamo(const Annotations& annotations, DebugRecord& record, NodeOrigin& origin) {
        origin.stack = stackOf(propertyOf(annotations, kStack));
        const CallPath path = readCallPath(annotations);
        if (!path.names.empty()) {
            if (path.names.front() != kNoModule) origin.scope = 0;
            for (std::size_t i = 0; i + 1 < path.names.size(); ++i) {
                if (path.names[i].empty()) {
                    record.values.set("model", path.classes[i]);
                } else if (path.names[i] != kNoModule) {
                    origin.scope = scopeOf(split(path.names[i], '.'), path.classes[i]);
                }
            }
            record.name = provenance_.intern(path.names.back());
            record.api = provenance_.intern(path.classes.back());
        }
        const std::string_view fxNode = propertyOf(annotations, kFxNode);
        if (!fxNode.empty()) record.values.set("fx_node", std::string(fxNode));
        return !path.names.empty() || origin.stack != 0 || !fxNode.empty();
    }

    void dropReproducible(std::size_t index) {
        Annotations& annotations = graph_.nodes[index].annotations;
        if (exported_[index] == 0 || (annotations.doc.empty() && annotations.properties.empty())) return;
        const Annotations reproduced = annotationsOf(provenance_, provenance_.record(exported_[index]));
        if (annotations.doc == reproduced.doc) std::string().swap(annotations.doc);
        for (const Property& property : reproduced.properties) std::erase(annotations.properties, property);
        annotations.properties.shrink_to_fit();
    }

    void recordVariable(Value& value, StringId name) {
        value.debug = provenance_.add({.layer = onnx_,
                                       .category = provenance_.intern("variable"),
                                       .api = provenance_.intern(value.weight ? "initializer" : "input"),
                                       .name = name,
                                       .scope = value.weight ? scopeOf(modulesInWeightName(value.name)) : 0,
                                       .outputs = {name},
                                       .values = {{"type", value.declared}}});
    }

    /// A weight that other nodes read too may be tied, or merged with an equal one, so its name is no evidence.
    void placeByWeights(std::size_t index) {
        NodeOrigin& origin = origins_[index];
        for (const ValueId input : graph_.nodes[index].inputs) {
            if (origin.scope) return;
            if (!input || !graph_[input].weight || graph_[input].consumers.size() != 1) continue;
            const ScopeId scope = provenance_.record(graph_[input].debug).scope;
            if (scope == 0) continue;
            origin.scope = scope;
            origin.scopeFromWeight = true;
        }
    }

    std::vector<StringId> namesOf(const std::vector<ValueId>& values) const {
        std::vector<StringId> names;
        names.reserve(values.size());
        for (const ValueId value : values) names.push_back(value ? names_[value.index()] : 0);
        return names;
    }

    void recordNode(std::size_t index) {
        Node& node = graph_.nodes[index];
        const NodeOrigin& origin = origins_[index];
        DebugRecord record{.layer = onnx_,
                           .category = op_,
                           .api = provenance_.intern(qualifiedOp(node)),
                           .name = provenance_.intern(node.name),
                           .scope = origin.scope.value_or(0),
                           .inputs = namesOf(node.inputs),
                           .outputs = namesOf(node.outputs)};
        if (exported_[index] != 0) record.parents = {exported_[index]};
        for (const auto& [name, value] : node.attributes) {
            // Tensors and subgraphs belong to the node alone, or a trace would store them twice.
            const AttributeKind kind = value.kind();
            if (kind != AttributeKind::Tensor && kind != AttributeKind::Block && kind != AttributeKind::List) {
                record.attributes.set(name, value);
            }
        }
        if (const std::optional<Origin>& stated = stated_[index]) {
            record.scope = stated->scope;
            record.stack = stated->stack;
            record.inferred = stated->inferred;
            record.values.set(kOriginFrom, "an export by Opscope");
        } else {
            noteBorrowing(origin, record);
        }
        node.debug = provenance_.add(std::move(record));
    }

    void noteBorrowing(const NodeOrigin& origin, DebugRecord& record) const {
        if (origin.scopeFromWeight) record.values.set("scope_from", "a weight's name");
        if (origin.scopeFromNeighbours) record.values.set("scope_from", "its neighbours");
        if (origin.stackLender) {
            record.stack = origin.stack;
            record.values.set("line_from", labelOf(graph_, origin.stackLender));
        }
        record.inferred = !record.values.empty();
    }

    Graph& graph_;
    Provenance& provenance_;
    StringId onnx_;
    StringId op_;
    std::vector<ScopeId> recent_;                // The last path looked up, most of which the next one shares.
    std::vector<NodeOrigin> origins_;            // By node index.
    std::vector<std::optional<Origin>> stated_;  // By node index: what an export by Opscope says.
    std::vector<DebugId> exported_;              // By node index: its "pytorch" record, or 0.
    std::vector<StringId> names_;                // By value index.
    std::unordered_map<std::string_view, StackId> stacks_;  // By the text in the nodes' annotations.
};

}  // namespace

void recordProvenance(Graph& graph) {
    Recorder(graph).run();
}

bool originSurvivesExport(const Graph& graph, const Node& node) {
    if (node.debug == 0) return true;
    const DebugRecord& record = graph.provenance.record(node.debug);
    return graph.provenance.text(record.layer) == "onnx" && graph.provenance.text(record.name) == node.name &&
           !record.inferred && record.values.find(kOriginFrom) == nullptr;
}

Annotations restoredAnnotations(const Graph& graph, const Node& node) {
    Annotations annotations = node.annotations;
    const Provenance& provenance = graph.provenance;
    if (node.debug == 0) return annotations;
    for (const DebugId id : provenance.chain(node.debug)) {
        const DebugRecord& record = provenance.record(id);
        if (provenance.text(record.layer) != "pytorch") continue;
        Annotations reproduced = annotationsOf(provenance, record);
        if (annotations.doc.empty()) annotations.doc = std::move(reproduced.doc);
        for (Property& property : reproduced.properties) {
            if (propertyOf(annotations, property.key).empty()) annotations.properties.push_back(std::move(property));
        }
        break;
    }
    return annotations;
}

}  // namespace opscope::onnx
