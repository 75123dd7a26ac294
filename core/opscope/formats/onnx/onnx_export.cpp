#include <algorithm>
#include <climits>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/eval/inference.h>
#include <opscope/formats/onnx/conversions.h>
#include <opscope/formats/onnx/ir_version.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/formats/onnx/onnx_provenance.h>
#include <opscope/formats/onnx/stated_origin.h>
#include <opscope/formats/onnx/tensor_writer.h>
#include <opscope/formats/unique_names.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace onnx {
namespace {

/// Whether it says all that onnx.checker asks of a model's input or output.
bool isComplete(const Type& type) {
    if (type.isTensor()) return type.element != ElementType::Undefined && type.dims;
    return type.kind != TypeKind::Unknown;
}

AttributeProto::Kind kindOf(const Attribute& attribute) {
    switch (attribute.kind()) {
    case AttributeKind::Bool:
    case AttributeKind::Int:
        return AttributeProto::INT;
    case AttributeKind::Float:
        return AttributeProto::FLOAT;
    case AttributeKind::String:
        return AttributeProto::STRING;
    case AttributeKind::Ints:
        return AttributeProto::INTS;
    case AttributeKind::Floats:
        return AttributeProto::FLOATS;
    case AttributeKind::Strings:
        return AttributeProto::STRINGS;
    case AttributeKind::Tensor:
        return AttributeProto::TENSOR;
    case AttributeKind::Type:
        return AttributeProto::TYPE;
    case AttributeKind::Block:
        return AttributeProto::GRAPH;
    case AttributeKind::List: {
        const AttributeKind item = attribute.asList().empty() ? AttributeKind::Tensor : attribute.asList()[0].kind();
        if (item == AttributeKind::Tensor) return AttributeProto::TENSORS;
        if (item == AttributeKind::Block) return AttributeProto::GRAPHS;
        return item == AttributeKind::Type ? AttributeProto::TYPES : AttributeProto::UNDEFINED;
    }
    default:
        return AttributeProto::UNDEFINED;
    }
}

class Exporter {
public:
    Exporter(const Graph& graph, TensorWriter& tensors, std::vector<Diagnostic>& warnings)
        : graph_(graph),
          tensors_(tensors),
          warnings_(warnings),
          names_(graph.values.size()),
          local_(graph.blocks.size()) {
        for (std::size_t index = 0; index < graph.values.size(); ++index) {
            local_[graph.values[index].block.index()].emplace_back(index);
        }
    }

    void run(ModelProto& model) {
        const ModelInfo& info = graph_.info;
        writeGraph(Graph::kMain, *model.mutable_graph());
        const std::vector<Opset> opsets = writeOpsets(info.opsets, model);
        for (const Function& function : graph_.functions) writeFunction(function, *model.add_functions());

        const auto main = std::find_if(opsets.begin(), opsets.end(), [](const Opset& o) { return o.domain.empty(); });
        const std::int64_t least = info.irVersion == 0 || statesOrigins_ ? kFirstIrWithMetadata : 0;
        model.set_ir_version(
            std::max({info.irVersion, least, irVersionNeeded(graph_, main == opsets.end() ? 0 : main->version)}));
        if (model.ir_version() < kFirstIrWithConstants) {
            for (const auto& [value, block] : constants_) {
                const LazyTensor& weight = graph_[value].weight;
                writeValueInfo(value, Type::fixed(weight.type(), weight.shape()), *block->add_input());
            }
        }
        if (!info.producer.empty()) model.set_producer_name(info.producer);
        if (!info.producerVersion.empty()) model.set_producer_version(info.producerVersion);
        if (!info.domain.empty()) model.set_domain(info.domain);
        if (info.modelVersion != 0) model.set_model_version(info.modelVersion);
        writeAnnotations(info.annotations, model);
    }

private:
    /// Writes the versions that the nodes written since the last call have, and `declared` for other domains.
    template <class Message>
    std::vector<Opset> writeOpsets(std::vector<Opset> declared, Message& proto) {
        for (const Opset& used : std::exchange(used_, {})) {
            const auto same = std::find_if(declared.begin(), declared.end(),
                                           [&](const Opset& opset) { return opset.domain == used.domain; });
            if (same == declared.end()) {
                declared.push_back(used);
            } else {
                *same = used;
            }
        }
        if (declared.empty()) declared.push_back({"", kLatestOpset});
        for (const Opset& opset : declared) {
            OpsetProto& written = *proto.add_opset_import();
            written.set_domain(opset.domain);
            written.set_version(opset.version);
        }
        return declared;
    }

    void noteVersion(const Node& node) {
        for (const Opset& used : used_) {
            if (used.domain != node.domain) continue;
            if (used.version == node.version) return;
            fail(fmt::format("this node has version {} of its domain and an earlier one {}, but ONNX allows only one",
                             node.version, used.version));
        }
        used_.push_back({node.domain, node.version});
    }

    /// Names a block's values. Its inputs and outputs choose first, since those are the names that users know.
    void nameValues(BlockId block) {
        const std::vector<ValueId>& all = local_[block.index()];
        for (const auto* values : {&graph_[block].inputs, &graph_[block].outputs, &all}) {
            for (const ValueId value : *values) {
                std::string& name = names_[value.index()];
                if (name.empty() && unique_.claim(graph_[value].name)) name = graph_[value].name;
            }
        }
        for (const ValueId value : local_[block.index()]) {
            std::string& name = names_[value.index()];
            if (name.empty()) name = unique_.claimLike(graph_[value].name.empty() ? "value" : graph_[value].name);
        }
    }

    /// Other subgraphs and functions may use the same names again.
    void releaseNames(BlockId block) {
        for (const ValueId value : local_[block.index()]) unique_.release(names_[value.index()]);
    }

    std::string nameOf(ValueId value) const { return value ? names_[value.index()] : std::string(); }

    bool isInput(ValueId value) const {
        const std::vector<ValueId>& inputs = graph_[graph_[value].block].inputs;
        return std::find(inputs.begin(), inputs.end(), value) != inputs.end();
    }

    void writeValueInfo(ValueId id, const Type& type, ValueInfoProto& proto) const {
        proto.set_name(nameOf(id));
        if (type.kind != TypeKind::Unknown) writeType(type, *proto.mutable_type());
        if (!graph_[id].weight || isInput(id)) writeAnnotations(graph_[id].annotations, proto);
    }

    /// The main graph's inputs and outputs must have types, which a recorded or edited graph need not declare.
    Type portType(BlockId block, ValueId value, std::string_view role) {
        Type type = graph_[value].declared;
        if (block != Graph::kMain || isComplete(type)) return type;
        if (!inferred_) inferred_ = inferTypes(graph_);
        if (!contradicts(type, (*inferred_)[value])) type = refine(type, (*inferred_)[value]);
        if (!isComplete(type)) {
            warnings_.push_back(
                {.cause =
                     fmt::format("{} {} is only known to be {}, and onnx.checker asks for its element type and rank",
                                 role, quote(nameOf(value)), printable(toString(type))),
                 .remedy = "declare its type where the model is made"});
        }
        return type;
    }

    /// The name of an output of a subgraph or function. Runtimes want a node of that very block to compute it.
    template <class Message>
    std::string ownOutput(BlockId block, ValueId value, Message& proto) {
        if (graph_[value].block == block && (graph_[value].producer || graph_[block].owner)) return nameOf(value);
        NodeProto& copy = *proto.add_node();
        copy.set_op_type("Identity");
        copy.add_input(nameOf(value));
        copy.add_output(unique_.claimLike(nameOf(value)));
        return copy.output(0);
    }

    void writeGraph(BlockId id, GraphProto& proto) {
        const Block& block = graph_[id];
        nameValues(id);
        proto.set_name(block.name.empty() ? "graph" : block.name);
        writeAnnotations(block.annotations, proto);
        for (const ValueId input : block.inputs)
            writeValueInfo(input, portType(id, input, "input"), *proto.add_input());
        for (const ValueId value : local_[id.index()]) {
            const LazyTensor& weight = graph_[value].weight;
            if (!weight) continue;
            TensorProto& tensor = *proto.add_initializer();
            tensor.set_name(nameOf(value));
            tensors_.add(weight, tensor);
            if (isInput(value)) continue;
            writeAnnotations(graph_[value].annotations, tensor);
            constants_.emplace_back(value, &proto);
        }
        writeNodes(block, block.outputs, proto);
        for (const ValueId output : block.outputs) {
            ValueInfoProto& info = *proto.add_output();
            writeValueInfo(output, portType(id, output, "output"), info);
            if (id != Graph::kMain) info.set_name(ownOutput(id, output, proto));
        }
        releaseNames(id);
    }

    void writeFunction(const Function& function, FunctionProto& proto) {
        const Block& body = graph_[function.body];
        function_ = &function;
        nameValues(function.body);
        proto.set_name(function.name);
        proto.set_domain(function.domain);
        if (!function.overload.empty()) proto.set_overload(function.overload);
        writeAnnotations(body.annotations, proto);
        for (const auto& [name, fallback] : function.parameters) {
            if (fallback.kind() == AttributeKind::None) {
                proto.add_attribute(name);
            } else {
                writeAttribute(name, fallback, *proto.add_attribute_proto());
            }
        }
        for (const ValueId input : body.inputs) {
            proto.add_input(nameOf(input));
            writeIfDescribed(input, proto);
        }
        // A function has no initializers.
        for (const ValueId value : local_[function.body.index()]) {
            if (!graph_[value].weight || isInput(value)) continue;
            NodeProto& constant = *proto.add_node();
            constant.set_op_type("Constant");
            constant.add_output(nameOf(value));
            writeAttribute("value", graph_[value].weight, *constant.add_attribute());
        }
        writeNodes(body, {}, proto);
        for (const ValueId output : body.outputs) proto.add_output(ownOutput(function.body, output, proto));
        writeOpsets(function.opsets, proto);
        releaseNames(function.body);
    }

    template <class Message>
    void writeIfDescribed(ValueId id, Message& proto) const {
        const Value& value = graph_[id];
        if (value.declared.kind != TypeKind::Unknown || !value.annotations.doc.empty() ||
            !value.annotations.properties.empty()) {
            writeValueInfo(id, value.declared, *proto.add_value_info());
        }
    }

    /// Writes the nodes, and what is declared of their results other than those `describedElsewhere`.
    template <class Message>
    void writeNodes(const Block& block, std::vector<ValueId> describedElsewhere, Message& proto) {
        std::sort(describedElsewhere.begin(), describedElsewhere.end());
        // ONNX Runtime refuses a name that repeats within a block. The first node to have one keeps it.
        TakenNames taken;
        TakenNames seen;
        for (const NodeId id : block.nodes) taken.claim(graph_[id].name);
        for (const NodeId id : block.nodes) {
            const std::string& name = graph_[id].name;
            try {
                writeNode(graph_[id], name.empty() || seen.claim(name) ? name : taken.claimLike(name),
                          *proto.add_node());
            } catch (const Error& error) {
                throw Error(atNode(error.diagnostic(), graph_, id));
            }
            for (const ValueId result : graph_[id].outputs) {
                if (result && !std::binary_search(describedElsewhere.begin(), describedElsewhere.end(), result)) {
                    writeIfDescribed(result, proto);
                }
            }
        }
    }

    void writeNode(const Node& node, const std::string& uniqueName, NodeProto& proto) {
        noteVersion(node);
        proto.set_op_type(node.op);
        if (!uniqueName.empty()) proto.set_name(uniqueName);
        if (!node.domain.empty()) proto.set_domain(node.domain);
        if (!node.overload.empty()) proto.set_overload(node.overload);
        for (const ValueId input : node.inputs) proto.add_input(nameOf(input));
        for (const ValueId output : node.outputs) proto.add_output(nameOf(output));
        for (const auto& [name, value] : node.attributes) writeAttribute(name, value, *proto.add_attribute());
        Annotations annotations = restoredAnnotations(graph_, node);
        if (node.debug != 0 && (uniqueName != node.name || !originSurvivesExport(graph_, node))) {
            stateOrigin(graph_.provenance, graph_.provenance.origin(node.debug), annotations);
            statesOrigins_ = true;
        }
        writeAnnotations(annotations, proto);
    }

    void writeAttribute(const std::string& name, const Attribute& value, AttributeProto& proto) {
        proto.set_name(name);
        if (value.kind() == AttributeKind::Reference) {
            proto.set_ref_attr_name(value.asString());
            return proto.set_type(kindOfParameter(function_, value.asString()));
        }
        proto.set_type(kindOf(value));
        switch (proto.type()) {
        case AttributeProto::INT:
            return proto.set_i(value.asInt());
        case AttributeProto::FLOAT:
            return proto.set_f(static_cast<float>(value.asFloat()));
        case AttributeProto::STRING:
            return proto.set_s(value.asString());
        case AttributeProto::TENSOR:
            return tensors_.add(value.asTensor(), *proto.mutable_t());
        case AttributeProto::TYPE:
            return writeType(value.asType(), *proto.mutable_tp());
        case AttributeProto::GRAPH:
            return writeGraph(value.asBlock(), *proto.mutable_g());
        case AttributeProto::INTS:
            for (const std::int64_t item : value.asInts()) proto.add_ints(item);
            return;
        case AttributeProto::FLOATS:
            for (const double item : value.asFloats()) proto.add_floats(static_cast<float>(item));
            return;
        case AttributeProto::STRINGS:
            for (const std::string& item : value.asStrings()) proto.add_strings(item);
            return;
        case AttributeProto::TENSORS:
            for (const Attribute& item : value.asList()) tensors_.add(item.asTensor(), *proto.add_tensors());
            return;
        case AttributeProto::TYPES:
            for (const Attribute& item : value.asList()) writeType(item.asType(), *proto.add_type_protos());
            return;
        case AttributeProto::GRAPHS:
            for (const Attribute& item : value.asList()) writeGraph(item.asBlock(), *proto.add_graphs());
            return;
        default:
            fail(fmt::format("ONNX has no attribute like {}, a {}", quote(name), toString(value.kind())));
        }
    }

    const Function* functionAround(const Node& node) const {
        BlockId block = node.block;
        while (graph_[block].owner) block = graph_[graph_[block].owner].block;
        for (const Function& function : graph_.functions) {
            if (function.body == block) return &function;
        }
        return nullptr;
    }

    /// ONNX wants a reference to state its kind, which is that of the default or of what some call passes.
    AttributeProto::Kind kindOfParameter(const Function* function, const std::string& name) const {
        std::vector<std::pair<const Function*, std::string>> parameters = {{function, name}};
        for (std::size_t next = 0; next < parameters.size(); ++next) {
            const auto [owner, parameter] = parameters[next];
            if (owner == nullptr) continue;
            const Attribute* fallback = owner->parameters.find(parameter);
            if (fallback != nullptr && fallback->kind() != AttributeKind::None) return kindOf(*fallback);
            for (const Node& call : graph_.nodes) {
                const Attribute* passed = call.op == owner->name ? call.attributes.find(parameter) : nullptr;
                if (passed == nullptr || graph_.calledFunction(call) != owner) continue;
                if (passed->kind() != AttributeKind::Reference) return kindOf(*passed);
                const std::pair outer(functionAround(call), passed->asString());
                if (std::count(parameters.begin(), parameters.end(), outer) == 0) parameters.push_back(outer);
            }
        }
        return AttributeProto::UNDEFINED;
    }

    const Graph& graph_;
    TensorWriter& tensors_;
    std::vector<Diagnostic>& warnings_;
    std::vector<std::string> names_;           // By value index.
    std::vector<std::vector<ValueId>> local_;  // By block index.
    TakenNames unique_;
    std::vector<Opset> used_;
    const Function* function_ = nullptr;  // The one being written.
    std::optional<GraphTypes> inferred_;
    std::vector<std::pair<ValueId, GraphProto*>> constants_;  // The weights that are not inputs, and where they are.
    bool statesOrigins_ = false;
};

void writeContainer(const Datum& datum, TensorWriter& tensors, ContainerProto& proto) {
    constexpr int kOfTensors = 1;
    constexpr int kOfSequences = 3;
    constexpr int kOfOptionals = 5;
    if (datum.kind != TypeKind::Sequence && datum.kind != TypeKind::Optional)
        fail(fmt::format("ONNX's test data cannot hold a value of type {}", toString(typeOf(datum))));
    if (datum.kind == TypeKind::Sequence) proto.set_elem_type(kOfTensors);
    for (const Datum& item : datum.items) {
        const bool isSequence = item.kind == TypeKind::Sequence;
        proto.set_elem_type(item.tensor ? kOfTensors : isSequence ? kOfSequences : kOfOptionals);
        if (item.tensor) {
            tensors.add(item.tensor, *proto.add_tensors());
        } else {
            writeContainer(item, tensors, isSequence ? *proto.add_sequences() : *proto.add_optionals());
        }
    }
}

void requireFits(std::uint64_t bytes) {
    if (bytes > INT_MAX) fail("the model is larger than 2 GiB, the most that one ONNX message holds");
}

}  // namespace
}  // namespace onnx

std::string serializeOnnx(const Graph& graph) {
    onnx::ModelProto model;
    onnx::TensorWriter tensors;
    std::vector<Diagnostic> warnings;
    onnx::Exporter(graph, tensors, warnings).run(model);
    onnx::requireFits(model.ByteSizeLong() + tensors.waitingBytes());
    tensors.embed(nullptr);
    return model.SerializeAsString();
}

std::string serializeOnnxDatum(const Datum& datum, const std::string& name) {
    onnx::TensorWriter tensors;
    const auto finish = [&](auto& proto) {
        proto.set_name(name);
        onnx::requireFits(proto.ByteSizeLong() + tensors.waitingBytes());
        tensors.embed(nullptr);
        return proto.SerializeAsString();
    };
    if (datum.tensor) {
        onnx::TensorProto proto;
        tensors.add(datum.tensor, proto);
        return finish(proto);
    }
    onnx::ContainerProto proto;
    onnx::writeContainer(datum, tensors, proto);
    return finish(proto);
}

SavedOnnx saveOnnx(const Graph& graph, const std::string& path, const OnnxSaveOptions& options) {
    if (options.checkPath) options.checkPath(path);
    OutputFile file(path);
    SavedOnnx saved;
    onnx::ModelProto model;
    onnx::TensorWriter tensors;
    onnx::Exporter(graph, tensors, saved.warnings).run(model);

    std::optional<OutputFile> data;
    const std::uint64_t largest = std::min<std::uint64_t>(options.largestFile, INT_MAX);
    if (tensors.waitingBytes() > 0 && model.ByteSizeLong() + tensors.waitingBytes() > largest) {
        saved.dataPath = path + ".data";
        if (options.checkPath) options.checkPath(saved.dataPath);
        tensors.stream(data.emplace(saved.dataPath), saved.dataPath.substr(path.rfind('/') + 1), options.progress);
    } else {
        tensors.embed(options.progress);
    }
    onnx::requireFits(model.ByteSizeLong());
    file.write(model.SerializeAsString());
    if (data) data->commit();
    file.commit();
    return saved;
}

}  // namespace opscope
