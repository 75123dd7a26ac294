#include <algorithm>
#include <climits>
#include <deque>

#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/formats/onnx/conversions.h>
#include <opscope/formats/onnx/onnx_import.h>
#include <opscope/formats/onnx/onnx_provenance.h>
#include <opscope/formats/onnx/tensor_reader.h>
#include <opscope/formats/onnx/value_table.h>

namespace opscope {
namespace onnx {
namespace {

template <class Message>
using List = google::protobuf::RepeatedPtrField<Message>;

std::string readDomain(const std::string& domain) {
    return domain == "ai.onnx" ? std::string() : domain;
}

std::vector<Opset> readOpsets(const List<OpsetProto>& protos) {
    std::vector<Opset> opsets;
    for (const OpsetProto& proto : protos) {
        const Opset opset{readDomain(proto.domain()), int(std::clamp<std::int64_t>(proto.version(), 0, INT_MAX))};
        // The specification binds a domain that is imported twice to the higher version.
        const auto same = std::find_if(opsets.begin(), opsets.end(), [&](auto& o) { return o.domain == opset.domain; });
        if (same == opsets.end()) {
            opsets.push_back(opset);
        } else {
            same->version = std::max(same->version, opset.version);
        }
    }
    return opsets;
}

std::optional<int> versionIn(const std::vector<Opset>& opsets, const std::string& domain) {
    for (const Opset& opset : opsets) {
        if (opset.domain == domain) return opset.version;
    }
    return std::nullopt;
}

/// The oldest files state no kind, and leave it to the field that is set.
int kindOf(const AttributeProto& proto) {
    if (proto.type() != AttributeProto::UNDEFINED) return proto.type();
    if (proto.has_f()) return AttributeProto::FLOAT;
    if (proto.has_i()) return AttributeProto::INT;
    if (proto.has_s()) return AttributeProto::STRING;
    if (proto.has_t()) return AttributeProto::TENSOR;
    if (proto.has_g()) return AttributeProto::GRAPH;
    if (proto.floats_size() > 0) return AttributeProto::FLOATS;
    if (proto.strings_size() > 0) return AttributeProto::STRINGS;
    if (proto.tensors_size() > 0) return AttributeProto::TENSORS;
    return proto.graphs_size() > 0 ? AttributeProto::GRAPHS : AttributeProto::INTS;
}

template <class Message, class Read>
Attribute listOfAttributes(const List<Message>& protos, const Read& read) {
    std::vector<Attribute> items;
    for (const Message& proto : protos) items.emplace_back(read(proto));
    return Attribute::list(std::move(items));
}

/// A block, and the names that its nodes can read.
struct NameScope {
    BlockId block;
    const GraphProto* graph = nullptr;  ///< Null for a function's body.
    const FunctionProto* function = nullptr;
    const NameScope* outer = nullptr;
    std::size_t depth = 0;
    std::vector<Opset> opsets;  ///< Of the enclosing function, which override the model's.
    ValueTable values;
};

/// An operand that its block had not defined when its node was read: a later result, or an outer value.
struct LateOperand {
    NodeId node;
    std::size_t position = 0;
    std::string name;
};

std::string nodePlace(std::string_view op, std::string_view name, std::size_t index) {
    return fmt::format("{} {} (#{})", printable(op), quote(name), index);
}

std::size_t countResults(const List<NodeProto>& nodes) {
    std::size_t count = 0;
    for (const NodeProto& node : nodes) count += node.output_size();
    return count;
}

/// Reads a block at a time, outer ones first. So a subgraph sees every outer name however the nodes are ordered,
/// and the ids of the main graph's nodes are their positions in the file.
class Importer {
public:
    Importer(const InputFile& file, const ModelProto& model, std::span<const SkippedNode> skipped,
             TensorReader& tensors, Progress* progress)
        : file_(file), model_(model), skipped_(skipped), tensors_(tensors), progress_(progress) {}

    ImportedGraph run() {
        readInfo();
        const GraphProto& main = model_.graph();
        graph_.nodes.reserve(main.node_size() + skipped_.size());
        // Most nodes have one result, and room that is never used costs nothing.
        graph_.values.reserve(countResults(main.node()) + skipped_.size() * 5 / 4 + main.initializer_size() +
                              main.input_size());
        scopes_.push_back({.block = Graph::kMain, .graph = &main});
        for (const FunctionProto& function : model_.functions()) declareFunction(function);
        // NOLINTNEXTLINE(modernize-loop-convert): reading a scope adds those of its subgraphs.
        for (std::size_t next = 0; next < scopes_.size(); ++next) {
            NameScope& scope = scopes_[next];
            if (scope.graph != nullptr) {
                readGraph(*scope.graph, scope);
            } else {
                readFunctionBody(*scope.function, scope);
            }
        }
        graph_.seal();
        return {std::move(graph_), std::move(warnings_), tensors_.external().paths()};
    }

private:
    void readInfo() {
        graph_.info = {.format = "onnx",
                       .producer = model_.producer_name(),
                       .producerVersion = model_.producer_version(),
                       .domain = model_.domain(),
                       .modelVersion = model_.model_version(),
                       .irVersion = model_.ir_version(),
                       .opsets = readOpsets(model_.opset_import()),
                       .annotations = readAnnotations(model_)};
        constexpr std::int64_t kFirstIrWithOpsets = 3;
        // The opsets follow the graph, so this is also what a file that is cut off just there looks like.
        if (graph_.info.opsets.empty() && model_.ir_version() >= kFirstIrWithOpsets) {
            fail("the ONNX model names no opset, so it is truncated or was written wrongly",
                 "download, copy or export it again");
        }
        if (const int version = versionIn(graph_.info.opsets, "").value_or(0); version > kLatestOpset) {
            warnings_.push_back({.cause = fmt::format("opset {} is newer than {}, whose meanings its ops are given",
                                                      version, kLatestOpset),
                                 .remedy = fmt::format("export the model with opset {} or lower", kLatestOpset)});
        }
    }

    void declareFunction(const FunctionProto& proto) {
        Function function{.domain = readDomain(proto.domain()),
                          .name = proto.name(),
                          .overload = proto.overload(),
                          .body = graph_.addBlock(proto.name()),
                          .opsets = readOpsets(proto.opset_import())};
        const NameScope& scope =
            scopes_.emplace_back(NameScope{.block = function.body, .function = &proto, .opsets = function.opsets});
        for (const std::string& name : proto.attribute()) function.parameters.set(name, {});
        for (const AttributeProto& parameter : proto.attribute_proto()) {
            function.parameters.set(parameter.name(), readAttribute(parameter, scope));
        }
        graph_.functions.push_back(std::move(function));
    }

    void readFunctionBody(const FunctionProto& proto, NameScope& scope) {
        graph_[scope.block].annotations = readAnnotations(proto);
        scope.values = ValueTable(countResults(proto.node()) + proto.input_size());
        for (const std::string& name : proto.input()) define(scope, graph_.addInput(scope.block, name, {}));
        readNodes(proto.node(), scope);
        for (const ValueInfoProto& info : proto.value_info()) describe(scope.values.find(graph_, info.name()), info);
        for (const std::string& name : proto.output()) addOutput(scope, name);
    }

    void readGraph(const GraphProto& proto, NameScope& scope) {
        graph_[scope.block].name = proto.name();
        graph_[scope.block].annotations = readAnnotations(proto);
        scope.values = ValueTable(countResults(proto.node()) + proto.input_size() + proto.initializer_size() +
                                  proto.sparse_initializer_size() + skippedIn(scope).size());
        for (const ValueInfoProto& input : proto.input()) {
            const ValueId value = graph_.addInput(scope.block, input.name(), {});
            define(scope, value);
            describe(value, input);
        }
        for (const TensorProto& weight : proto.initializer()) addWeight(scope, weight, weight);
        for (const SparseTensorProto& weight : proto.sparse_initializer()) addWeight(scope, weight, weight.values());
        if (model_.ir_version() < kFirstIrWithConstants) {
            std::erase_if(graph_[scope.block].inputs, [&](ValueId input) { return bool(graph_[input].weight); });
        }
        readNodes(proto.node(), scope);
        for (const ValueInfoProto& info : proto.value_info()) describe(scope.values.find(graph_, info.name()), info);
        for (const ValueInfoProto& output : proto.output()) {
            addOutput(scope, output.name());
            describe(scope.values.find(graph_, output.name()), output);
        }
    }

    template <class Message>
    void addWeight(NameScope& scope, const Message& proto, const TensorProto& named) {
        LazyTensor tensor;
        try {
            tensor = tensors_.read(proto);
        } catch (...) {
            rethrowAt("weight " + quote(named.name()));
        }
        if (const ValueId listed = scope.values.find(graph_, named.name())) {
            if (graph_[listed].weight) {
                warnings_.push_back(
                    {.cause = fmt::format("weight {} is stored twice; the later one is used", quote(named.name()))});
            }
            if (graph_[listed].weight || model_.ir_version() < kFirstIrWithConstants) {
                graph_[listed].declared = Type::fixed(tensor.type(), tensor.shape());
            }
            graph_[listed].weight = std::move(tensor);
            return;
        }
        const ValueId value = graph_.addWeight(scope.block, named.name(), std::move(tensor));
        graph_[value].annotations = readAnnotations(named);
        define(scope, value);
    }

    ValueId findVisible(const NameScope& innermost, std::string_view name) const {
        for (const NameScope* scope = &innermost; scope != nullptr; scope = scope->outer) {
            if (const ValueId value = scope->values.find(graph_, name)) return value;
        }
        return {};
    }

    void define(NameScope& scope, ValueId value) const {
        const std::string& name = graph_[value].name;
        if (name.empty() || scope.values.add(graph_, value)) return;
        fail(fmt::format("more than one input, weight or node defines the value {}", quote(name)),
             "give each value a name of its own");
    }

    /// A value may be described several times: as an input or weight, in value_info, and as an output.
    void describe(ValueId id, const ValueInfoProto& info) {
        if (!id) return;
        Value& value = graph_[id];
        Type type = readType(info.type());
        if (value.declared.kind == TypeKind::Unknown) {
            value.declared = std::move(type);
        } else if (value.producer) {
            value.declared = contradicts(type, value.declared) ? type : refine(type, value.declared);
        }
        Annotations more = readAnnotations(info);
        Annotations& known = value.annotations;
        if (known.doc.empty()) known.doc = std::move(more.doc);
        if (known.unknownFields.empty() && !value.weight) known.unknownFields = std::move(more.unknownFields);
        if (known.properties.empty()) known.properties = std::move(more.properties);
    }

    void addOutput(const NameScope& scope, const std::string& name) {
        const ValueId value = findVisible(scope, name);
        if (!value) {
            fail(fmt::format("nothing computes the output {} of {} {}", quote(name),
                             scope.graph != nullptr ? "graph" : "function", quote(graph_[scope.block].name)));
        }
        graph_[scope.block].outputs.push_back(value);
    }

    std::span<const SkippedNode> skippedIn(const NameScope& scope) const {
        return scope.block == Graph::kMain ? skipped_ : std::span<const SkippedNode>();
    }

    void readNodes(const List<NodeProto>& protos, NameScope& scope) {
        const std::size_t count = protos.size() + skippedIn(scope).size();
        std::size_t done = 0;
        const auto add = [&](const NodeProto& proto) {
            if (done++ % 4096 == 0) advance(progress_, "reading nodes", done - 1, count);
            std::vector<ValueId> results;
            results.reserve(proto.output_size());
            for (const std::string& name : proto.output()) {
                results.push_back(name.empty() ? ValueId() : graph_.addValue(scope.block, name));
                if (!name.empty()) define(scope, results.back());
            }
            try {
                Node node = readNode(proto, scope);
                node.outputs = std::move(results);
                graph_.addNode(std::move(node));
            } catch (...) {
                rethrowAt(nodePlace(proto.op_type(), proto.name(), graph_.nodes.size()));
            }
        };
        if (scope.block == Graph::kMain) {
            forEachNode(file_, *scope.graph, skipped_, add);
        } else {
            for (const NodeProto& proto : protos) add(proto);
        }
        for (const LateOperand& operand : std::exchange(late_, {})) {
            Node& node = graph_[operand.node];
            node.inputs[operand.position] = findVisible(scope, operand.name);
            if (node.inputs[operand.position]) continue;
            throw Error(
                {.cause = fmt::format("the operand {} is no input, weight or node's result", quote(operand.name)),
                 .place = nodePlace(node.op, node.name, operand.node.index()),
                 .remedy = "if the graph was edited, restore the node that made it"});
        }
    }

    Node readNode(const NodeProto& proto, const NameScope& scope) {
        Node node{.name = proto.name(),
                  .domain = readDomain(proto.domain()),
                  .op = proto.op_type(),
                  .overload = proto.overload(),
                  .block = scope.block,
                  .annotations = readAnnotations(proto)};
        node.version = versionIn(scope.opsets, node.domain).value_or(modelVersion(node.domain));
        node.inputs.reserve(proto.input_size());
        for (const std::string& name : proto.input()) {
            const ValueId operand = name.empty() ? ValueId() : scope.values.find(graph_, name);
            if (!name.empty() && !operand) late_.push_back({NodeId(graph_.nodes.size()), node.inputs.size(), name});
            node.inputs.push_back(operand);
        }
        for (const AttributeProto& attribute : proto.attribute()) {
            // Sparse tensors load as dense ones, which a Constant holds under its usual name.
            const bool densified = attribute.name() == "sparse_value" && node.op == "Constant" && node.domain.empty();
            if (!node.attributes.set(densified ? "value" : attribute.name(), readAttribute(attribute, scope))) {
                fail(fmt::format("the attribute {} is given twice", quote(attribute.name())));
            }
        }
        return node;
    }

    int modelVersion(const std::string& domain) const { return versionIn(graph_.info.opsets, domain).value_or(1); }

    Attribute readAttribute(const AttributeProto& proto, const NameScope& scope) {
        if (!proto.ref_attr_name().empty()) return Attribute::reference(proto.ref_attr_name());
        const auto tensor = [&](const auto& message) { return tensors_.read(message); };
        const auto subgraph = [&](const GraphProto& message) { return declareSubgraph(message, scope); };
        switch (kindOf(proto)) {
        case AttributeProto::FLOAT:
            return double{proto.f()};
        case AttributeProto::INT:
            return proto.i();
        case AttributeProto::STRING:
            return proto.s();
        case AttributeProto::TENSOR:
            return tensor(proto.t());
        case AttributeProto::SPARSE_TENSOR:
            return tensor(proto.sparse_tensor());
        case AttributeProto::GRAPH:
            return subgraph(proto.g());
        case AttributeProto::TYPE:
            return readType(proto.tp());
        case AttributeProto::FLOATS:
            return Floats(proto.floats().begin(), proto.floats().end());
        case AttributeProto::INTS:
            return Ints(proto.ints().begin(), proto.ints().end());
        case AttributeProto::STRINGS:
            return Strings(proto.strings().begin(), proto.strings().end());
        case AttributeProto::TENSORS:
            return listOfAttributes(proto.tensors(), tensor);
        case AttributeProto::SPARSE_TENSORS:
            return listOfAttributes(proto.sparse_tensors(), tensor);
        case AttributeProto::GRAPHS:
            return listOfAttributes(proto.graphs(), subgraph);
        case AttributeProto::TYPES:
            return listOfAttributes(proto.type_protos(), readType);
        default:
            fail(fmt::format("the attribute {} is of kind {}, which is unknown", quote(proto.name()), proto.type()));
        }
    }

    BlockId declareSubgraph(const GraphProto& proto, const NameScope& outer) {
        if (outer.depth >= limits::kNesting) {
            fail(fmt::format("subgraphs are nested more than {} deep, which is the limit", limits::kNesting));
        }
        scopes_.push_back({.block = graph_.addBlock(),
                           .graph = &proto,
                           .outer = &outer,
                           .depth = outer.depth + 1,
                           .opsets = outer.opsets});
        return scopes_.back().block;
    }

    const InputFile& file_;
    const ModelProto& model_;
    std::span<const SkippedNode> skipped_;
    TensorReader& tensors_;
    Progress* progress_;
    Graph graph_;
    std::deque<NameScope> scopes_;  // Growing a deque moves none of them.
    std::vector<LateOperand> late_;
    std::vector<Diagnostic> warnings_;
};

ImportedGraph readStructure(const std::shared_ptr<const InputFile>& file, Progress* progress) {
    google::protobuf::ArenaOptions options;
    options.max_block_size = 1 << 20;
    google::protobuf::Arena arena(options);
    ModelProto& model = *ModelProto::default_instance().New(&arena);
    SkippedParts skipped = scanModel(*file, model);
    TensorReader tensors(file, std::move(skipped.data));
    file->requireUnchanged();
    if (!model.has_graph()) {
        fail("the file holds no graph, so it is truncated or not an ONNX model", "download, copy or export it again");
    }
    ImportedGraph imported = Importer(*file, model, skipped.nodes, tensors, progress).run();
    file->requireUnchanged();
    return imported;
}

}  // namespace
}  // namespace onnx

bool looksLikeOnnx(std::string_view start) {
    // The tags of a model's fields. Nearly every writer starts with the first, but the order is free.
    constexpr std::string_view kTags = "\x08\x12\x1a\x22\x28\x32\x3a\x42\x72\xca";
    return !start.empty() && kTags.find(start.front()) != std::string_view::npos;
}

ImportedGraph importOnnx(const std::shared_ptr<const InputFile>& file, Progress* progress) {
    ImportedGraph imported = onnx::readStructure(file, progress);
    onnx::recordProvenance(imported.graph);
    return imported;
}

}  // namespace opscope
