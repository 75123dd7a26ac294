// Nothing is copied whole and then cleaned: each field is taken by name, so one that is added later stays out.
#include <algorithm>
#include <map>
#include <set>

#include <opscope/analysis/redact.h>
#include <opscope/analysis/redact_data.h>
#include <opscope/base/words.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

/// Gives equal names equal aliases, numbered as they are met. A hash could be undone by guessing.
class Aliases {
public:
    Aliases(const char* prefix, bool active) : prefix_(prefix), active_(active) {}

    std::string operator()(const std::string& name) {
        if (!active_ || name.empty()) return name;
        return prefix_ + std::to_string(numbers_.try_emplace(name, numbers_.size()).first->second);
    }

private:
    const char* prefix_;
    bool active_;
    std::map<std::string, std::size_t> numbers_;
};

class GraphRedactor {
public:
    GraphRedactor(const Graph& graph, const Redaction& hide, WeightStandIn standIn)
        : graph_(graph), hide_(hide), standIn_(standIn) {
        if (hide.weights) standIns_.emplace(graph);
        for (const Node& node : graph.nodes) {
            if (graph.calledFunction(node) == nullptr) opDomains_.insert(node.domain);
        }
    }

    Graph run(const SourceFinder& sources) {
        const ModelInfo& info = graph_.info;
        out_.info = {.format = info.format,
                     .producer = hide_.names ? "" : info.producer,
                     .producerVersion = hide_.names ? "" : info.producerVersion,
                     .domain = hide_.names ? "" : info.domain,
                     .modelVersion = hide_.names ? 0 : info.modelVersion,
                     .irVersion = info.irVersion,
                     .opsets = copy(info.opsets),
                     .annotations = copy(info.annotations)};
        for (const Value& value : graph_.values) {
            out_.values.push_back({.name = values_(value.name),
                                   .declared = copy(value.declared),
                                   .weight = copy(value.weight, ValueId(out_.values.size())),
                                   .block = value.block,
                                   .debug = value.debug,
                                   .annotations = copy(value.annotations)});
        }
        for (const Node& node : graph_.nodes) addNode(node);
        out_.blocks.clear();
        for (const Block& block : graph_.blocks) {
            out_.blocks.push_back(
                {blocks_(block.name), block.inputs, block.outputs, block.nodes, copy(block.annotations)});
        }
        for (const Function& function : graph_.functions) {
            out_.functions.push_back({domainOf(function.domain), functions_(function.name),
                                      overloads_(function.overload), function.body,
                                      copy(function.parameters, {.isCall = true}), copy(function.opsets)});
        }
        addScopes();
        if (!hide_.source) addSource(sources);
        for (DebugId id = 1; id <= graph_.provenance.recordCount(); ++id) addRecord(graph_.provenance.record(id));
        out_.seal();
        return std::move(out_);
    }

private:
    /// What has some attributes.
    struct Holder {
        bool isCall = false;     // Or a function: the attributes have the names that its author chose.
        bool isUnknown = false;  // An op with no definition here, whose attributes may be anything.
        bool isCustom = false;   // And it is not ONNX's.
        bool isMlir = false;
        ValueId result;  // Of a Constant.
    };

    std::string domainOf(const std::string& domain) { return opDomains_.contains(domain) ? domain : domains_(domain); }

    std::vector<Opset> copy(std::vector<Opset> opsets) {
        for (Opset& opset : opsets) opset.domain = domainOf(opset.domain);
        return opsets;
    }

    /// Unknown fields always go: they may be anything, such as ONNX's training state with its weights.
    Annotations copy(const Annotations& annotations) const {
        return hide_.hidesText() ? Annotations() : Annotations{annotations.doc, annotations.properties};
    }

    Type copy(const Type& type) {
        Type result{type.kind, type.element, type.dims};
        for (const Type& item : type.items) result.items.push_back(copy(item));
        if (!hide_.names || !result.dims) return result;
        for (Dim& dim : *result.dims)
            dim = dim.substitute([&](const std::string& name) { return std::optional(Dim::symbol(dims_(name))); });
        return result;
    }

    LazyTensor copy(const LazyTensor& tensor, ValueId value) const {
        if (!tensor) return {};
        if (hide_.weights && !standIns_->isStructural(value, tensor)) {
            if (standIn_ == WeightStandIn::Synthetic) return standIns_->weight(value, tensor);
            return LazyTensor::unavailable(tensor.type(), tensor.shape(),
                                           {.cause = "the weights were redacted",
                                            .remedy = "use the original model, or export an .onnx file with `--redact "
                                                      "weights`, which has synthetic ones"});
        }
        if (!tensor.whyUnavailable()) return tensor;
        // The reason names a file and a tensor.
        return LazyTensor::unavailable(tensor.type(), tensor.shape(),
                                       {.cause = "a weight of the original could not be read",
                                        .remedy = "`opscope info` on the original model says why"},
                                       hide_.weights ? std::nullopt : tensor.knownHash());
    }

    /// Numbers and text that an attribute holds in place of a tensor.
    Attribute copyData(const Attribute& attribute, ValueId value) const {
        const AttributeKind kind = attribute.kind();
        const bool real = kind == AttributeKind::Float || kind == AttributeKind::Floats;
        Tensor held;
        if (real) {
            const Floats items = kind == AttributeKind::Float ? Floats{attribute.asFloat()} : attribute.asFloats();
            held = Tensor::fromDoubles(ElementType::Float32, {std::ssize(items)}, items);
        } else {
            held = Tensor::fromInts(ElementType::Int64, {std::ssize(attribute.asInts())}, attribute.asInts());
        }
        if (standIns_->isStructural(value, held)) return attribute;
        const Tensor made = standIns_->weight(value, held).load();
        if (kind == AttributeKind::Float) return made.get(0);
        return real ? Attribute(made.toDoubles()) : Attribute(made.toInts());
    }

    Attribute copy(const std::string& name, const Attribute& attribute, const Holder& holder) {
        const bool isData = hide_.weights && holder.result;
        const bool isVocabulary = name.ends_with("_strings") || isOneOf(name, {"stopwords", "categories"});
        const bool hideText =
            isData || (hide_.weights && isVocabulary) || (holder.isCustom && (hide_.weights || hide_.hidesText()));
        switch (attribute.kind()) {
        case AttributeKind::Float:
        case AttributeKind::Ints:
            return isData ? copyData(attribute, holder.result) : attribute;
        case AttributeKind::Floats:
            return isData || (hide_.weights && (holder.isUnknown || holder.isCall || name == "weights"))
                       ? copyData(attribute, holder.result)
                       : attribute;
        case AttributeKind::String:
            return hideText ? Attribute(texts_(attribute.asString())) : attribute;
        case AttributeKind::Strings: {
            Strings items = attribute.asStrings();
            for (std::string& item : items) item = hideText ? texts_(item) : item;
            return items;
        }
        case AttributeKind::Tensor:
            // What ConstantOfShape fills with is as much a part of the structure as a shape.
            return !holder.result && !holder.isUnknown && !holder.isCall && attribute.asTensor().size() == 1 &&
                           !isFloat(attribute.asTensor().type())
                       ? attribute
                       : Attribute(copy(attribute.asTensor(), holder.result));
        case AttributeKind::Type:
            return copy(attribute.asType());
        case AttributeKind::List: {
            std::vector<Attribute> items;
            for (const Attribute& item : attribute.asList()) items.push_back(copy(name, item, holder));
            return Attribute::list(std::move(items));
        }
        case AttributeKind::Dictionary:
            return Attribute::dictionary(copy(attribute.asDictionary(), holder));
        case AttributeKind::Reference:
            return Attribute::reference(parameters_(attribute.asString()));
        default:
            return attribute;
        }
    }

    /// Any MLIR op may carry attributes that are not its own, with anything in them.
    static bool isFreeText(const std::string& name, const Attribute& value) {
        if (value.kind() == AttributeKind::Dictionary) return value.asDictionary().find("mlir") != nullptr;
        return (value.kind() == AttributeKind::String || value.kind() == AttributeKind::Strings) &&
               !isOneOf(name, {"comparison_direction", "compare_type", "precision_config", "call_target_name"});
    }

    Attributes copy(const Attributes& attributes, const Holder& holder) {
        Attributes result;
        for (const auto& [name, value] : attributes) {
            if (holder.isMlir && (hide_.weights || hide_.hidesText()) && isFreeText(name, value)) continue;
            result.set(holder.isCall ? parameters_(name) : name, copy(name, value, holder));
        }
        return result;
    }

    void addNode(const Node& node) {
        Holder holder{.isCall = graph_.calledFunction(node) != nullptr};
        holder.isUnknown = !holder.isCall && OpRegistry::global().find(node) == nullptr;
        holder.isCustom = holder.isUnknown && !isOneOf(node.domain, {"", "ai.onnx.ml"});
        holder.isMlir = graph_.info.format == "stablehlo";
        if (node.op == "Constant" && !node.outputs.empty()) holder.result = node.outputs[0];
        out_.nodes.push_back({.name = nodes_(node.name),
                              .domain = domainOf(node.domain),
                              .op = holder.isCall ? functions_(node.op) : node.op,
                              .overload = overloads_(node.overload),
                              .version = node.version,
                              .inputs = node.inputs,
                              .outputs = node.outputs,
                              .attributes = copy(node.attributes, holder),
                              .block = node.block,
                              .debug = node.debug,
                              .annotations = copy(node.annotations)});
        if (hide_.names) ops_.try_emplace(qualifiedOp(node), qualifiedOp(out_.nodes.back()));
    }

    const std::string& text(StringId id) const { return graph_.provenance.text(id); }

    void addScopes() {
        for (ScopeId id = 1; id < graph_.provenance.scopeCount(); ++id) {
            const Scope& scope = graph_.provenance.scope(id);
            out_.provenance.childScope(scope.parent, hide_.names ? "scope_" + std::to_string(id) : text(scope.name),
                                       classes_(text(scope.kind)));
        }
    }

    /// A framework's file stays one, so that the same frame is found to be the user's.
    std::string fileOf(const std::string& path) {
        return hide_.paths && isFrameworkFile(path) ? "<" + files_(path) + ">" : files_(path);
    }

    void addSource(const SourceFinder& sources) {
        Provenance& to = out_.provenance;
        for (StackId id = 1; id < graph_.provenance.frameCount(); ++id) {
            const StackFrame& frame = graph_.provenance.frame(id);
            stacks_.push_back(
                to.internFrame({stacks_[frame.caller], to.intern(fileOf(text(frame.file))),
                                to.intern(callers_(text(frame.function))), frame.line, to.intern(text(frame.text))}));
        }
        for (const SourceExcerpt& excerpt : collectExcerpts(graph_.provenance, sources))
            to.excerpts().push_back({fileOf(excerpt.file), excerpt.firstLine, excerpt.lines});
    }

    void addRecord(const DebugRecord& record) {
        Provenance& to = out_.provenance;
        const auto ifOurs = [&](StringId id, std::initializer_list<std::string_view> words) {
            return !hide_.names || isOneOf(text(id), words) ? to.intern(text(id)) : 0;
        };
        const auto op = ops_.find(text(record.api));
        const bool isVariable = text(record.category) == "variable";
        DebugRecord result{
            .layer = ifOurs(record.layer, {"builder", "pytorch", "onnx", "expansion", "kernel"}),
            .category = ifOurs(record.category, {"api", "variable", "op"}),
            .api = op != ops_.end() ? to.intern(op->second) : ifOurs(record.api, {"initializer", "input"}),
            .name = to.intern((isVariable ? values_ : nodes_)(text(record.name))),
            .scope = record.scope,
            .stack = hide_.source ? 0 : stacks_[record.stack],
            .inferred = record.inferred,
            .parents = record.parents};
        for (const StringId name : record.inputs) result.inputs.push_back(to.intern(values_(text(name))));
        for (const StringId name : record.outputs) result.outputs.push_back(to.intern(values_(text(name))));
        // Arguments and facts are free text, or numbers that may be a constant's.
        if (!hide_.hidesText() && !hide_.weights) {
            result.attributes = record.attributes;
            result.values = record.values;
        }
        to.add(std::move(result));
    }

    const Graph& graph_;
    Redaction hide_;
    WeightStandIn standIn_;
    std::optional<StandIns> standIns_;
    std::set<std::string> opDomains_;         // A runtime finds its kernels by these.
    std::map<std::string, std::string> ops_;  // Qualified ops, and what they are called now.
    std::vector<StackId> stacks_{0};
    Graph out_;
    Aliases nodes_{"node_", hide_.names};
    Aliases values_{"value_", hide_.names};
    Aliases blocks_{"graph_", hide_.names};
    Aliases functions_{"function_", hide_.names};
    Aliases overloads_{"overload_", hide_.names};
    Aliases parameters_{"parameter_", hide_.names};
    Aliases domains_{"domain_", hide_.names};
    Aliases dims_{"dim_", hide_.names};
    Aliases classes_{"Class", hide_.names};
    Aliases callers_{"caller_", hide_.names};
    Aliases files_{"redacted_file_", hide_.paths};
    Aliases texts_{"text_", true};
};

}  // namespace

Graph redactGraph(const Graph& graph, const Redaction& redaction, WeightStandIn standIn, const SourceFinder& sources) {
    return GraphRedactor(graph, redaction, standIn).run(sources);
}

}  // namespace opscope
