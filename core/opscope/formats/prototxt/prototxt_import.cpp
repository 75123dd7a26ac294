// Layers are added in file order, and each one's types are inferred at once, since the next one's weights depend on
// them. Where a file leaves its phase or its pooling rounding open, the other reading is tried if the usual one fails.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include <opscope/base/hash.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/eval/inference.h>
#include <opscope/formats/prototxt/input_recipe.h>
#include <opscope/formats/prototxt/layers.h>
#include <opscope/formats/prototxt/prototxt_import.h>
#include <opscope/formats/unique_names.h>
#include <opscope/ir/model_notes.h>

namespace opscope {
namespace prototxt {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Source {
    std::string file;
    std::vector<std::string_view> lines;
};

struct Attempt {
    Graph graph;
    Warnings warnings;
    std::size_t badNodes = 0;
    std::optional<Diagnostic> failure;
};

bool meets(const Fields& rule, const Fields& state, bool training) {
    const Strings stages = state.texts("stage");
    const auto isActive = [&](const std::string& stage) { return std::count(stages.begin(), stages.end(), stage) > 0; };
    const Strings wanted = rule.texts("stage");
    const Strings unwanted = rule.texts("not_stage");
    const std::int64_t level = state.integer("level");
    return (!rule.has("phase") || (rule.text("phase") == "TRAIN") == training) &&
           level >= rule.integer("min_level", level) && level <= rule.integer("max_level", level) &&
           std::all_of(wanted.begin(), wanted.end(), isActive) &&
           std::none_of(unwanted.begin(), unwanted.end(), isActive);
}

class Assembler {
public:
    Assembler(const NetworkText& network, const Source& source, Reading reading, Attempt& attempt)
        : network_(network), source_(source), reading_(reading), attempt_(attempt), graph_(attempt.graph) {}

    void run() {
        graph_.info.format = network_.gxm ? "gxm" : "caffe";
        graph_.main().name = network_.fields.text("name");
        try {
            for (const InputPlan& input : planTopLevelInputs(network_.fields))
                addInput(input, "input", input.name, network_.inputLine);
        } catch (...) {
            rethrowAt(fmt::format("line {}", std::max(network_.inputLine, 1U)));
        }
        for (const Entry& entry : network_.entries) {
            try {
                if (isIncluded(entry.fields)) addLayer({network_, entry, reading_, attempt_.warnings});
            } catch (...) {
                rethrowAt(fmt::format("line {}, {} {}", entry.line, network_.gxm ? "node" : "layer",
                                      quote(entry.fields.text("name"))));
            }
        }
        if (graph_.values.empty())
            fail("the file has no layers", "give a network with `layer { }` or `node { }` entries");
        graph_.seal();
        for (const Node& node : graph_.nodes) {
            for (const ValueId top : node.outputs) {
                if (graph_[top].consumers.empty()) graph_.main().outputs.push_back(top);
            }
        }
        if (graph_.nodes.empty()) graph_.main().outputs = graph_.main().inputs;
    }

private:
    bool isIncluded(const Fields& layer) const {
        const Fields state = network_.fields.message("state");
        const auto anyMet = [&](std::string_view field) {
            const std::vector<Fields> rules = layer.messages(field);
            return std::any_of(rules.begin(), rules.end(),
                               [&](const Fields& rule) { return meets(rule, state, reading_.training); });
        };
        return (!layer.has("include") || anyMet("include")) && !anyMet("exclude");
    }

    DebugRecord recordAt(std::string_view category, const std::string& type, const std::string& name,
                         std::uint32_t line) {
        constexpr std::size_t kLongestLine = 200;
        constexpr std::size_t kDeepestScope = 32;
        Provenance& provenance = graph_.provenance;
        DebugRecord record{.layer = provenance.intern(graph_.info.format),
                           .category = provenance.intern(category),
                           .api = provenance.intern(type),
                           .name = provenance.intern(name)};
        const std::vector<std::string_view> parts = split(name, '/');
        for (std::size_t i = 0; i + 1 < std::min(parts.size(), kDeepestScope); ++i) {
            if (!parts[i].empty()) record.scope = provenance.childScope(record.scope, parts[i]);
        }
        const std::string_view text = line > 0 && line <= source_.lines.size() ? trim(source_.lines[line - 1]) : "";
        record.stack = provenance.pushFrame(0, {.function = name,
                                                .file = source_.file,
                                                .line = line,
                                                .text = std::string(text.size() <= kLongestLine ? text : "")});
        return record;
    }

    const Type& typeOf(ValueId value) {
        while (facts_.size() < graph_.values.size()) facts_.push_back(factOf(graph_.values[facts_.size()]));
        return facts_[value.index()].type;
    }

    std::string unique(const std::string& name) { return names_.claim(name) ? name : names_.claimLike(name); }

    void addInput(const InputPlan& plan, const std::string& type, const std::string& layer, std::uint32_t line) {
        if (const auto before = tops_.find(plan.name); before != tops_.end()) {
            // A GxM file has a data node for each mode, with the same tops.
            if (!network_.gxm)
                attempt_.warnings.add(line, fmt::format("{} is declared again; the first counts", quote(plan.name)));
            return;
        }
        const ValueId input = graph_.addInput(Graph::kMain, unique(plan.name), Type::tensor(plan.type, plan.dims));
        tops_[plan.name] = input;
        typeOf(input);  // Layers are planned with the file's own batch.
        if (!plan.dims.empty()) {
            if (batch_ == 0) setDefaultSize(graph_, "batch", batch_ = plan.dims[0].value());
            Dims named = plan.dims;
            if (named[0].is(batch_)) named[0] = Dim::symbol("batch");
            graph_[input].declared = Type::tensor(plan.type, named);
        }
        if (plan.filler) setInputFiller(graph_[input], *plan.filler);
        if (plan.classes > 0) limitInputToClasses(graph_[input], plan.classes);
        DebugRecord record = recordAt("variable", type, layer, line);
        record.values = plan.facts;
        graph_[input].debug = graph_.provenance.add(std::move(record));
    }

    void addLayer(const LayerContext& layer) {
        const Fields& fields = layer.entry.fields;
        Node node{.name = fields.text("name"), .domain = graph_.info.format, .op = fields.text("type"), .version = 1};
        if (node.op.empty()) {
            fail("the entry has no type", layer.entry.unknown.find("op") != nullptr
                                              ? "this looks like a TensorFlow graph; convert it to ONNX"
                                              : "add one, as in type: \"ReLU\"");
        }
        if (const std::optional<std::vector<InputPlan>> inputs = planInputs(layer)) {
            if (fields.has("bottom")) fail(fmt::format("{} cannot have a bottom", node.op));
            for (const InputPlan& input : *inputs) addInput(input, node.op, node.name, layer.entry.line);
            return;
        }

        DebugRecord record = recordAt("op", node.op, node.name, layer.entry.line);
        std::vector<Type> bottoms;
        for (const std::string& name : fields.texts("bottom")) {
            node.inputs.push_back(findTop(name));
            bottoms.push_back(typeOf(node.inputs.back()));
            record.inputs.push_back(graph_.provenance.intern(name));
        }
        LayerPlan plan = planLayer(layer, bottoms);
        node.attributes = std::move(plan.attributes);
        for (const NamedAttribute& unknown : layer.entry.unknown) {
            if (unknown.name.find('.') != std::string::npos) node.attributes.set(unknown.name, unknown.value);
        }
        node.inputs.resize(std::max(node.inputs.size(), plan.bottomSlots));
        const std::vector<Fields> params = fields.messages("param");
        for (std::size_t i = 0; i < plan.weights.size(); ++i)
            node.inputs.push_back(weightFor(layer, plan.weights[i], i < params.size() ? params[i].text("name") : ""));

        const Strings tops = fields.texts("top");
        if (tops.empty() && (node.op == "Accuracy" || node.op.ends_with("Loss")))
            node.outputs.push_back(graph_.addValue(Graph::kMain, unique(node.name)));
        for (const std::string& name : tops) {
            node.outputs.push_back(addTop(name, node.name));
            record.outputs.push_back(graph_.provenance.intern(name));
        }
        node.debug = graph_.provenance.add(std::move(record));
        limitLabels(node);
        infer(graph_.addNode(std::move(node)));
    }

    ValueId findTop(const std::string& name) const {
        if (const auto found = tops_.find(name); found != tops_.end()) return found->second;
        Strings names;
        names.reserve(tops_.size());
        for (const auto& top : tops_) names.push_back(top.first);
        const std::string meant = closestMatch(name, names);
        fail(fmt::format("bottom {} is not the top of any earlier layer", quote(name)),
             meant.empty() ? "" : fmt::format("did you mean {}?", quote(meant)));
    }

    /// The last version of a top keeps the name, as it does in Caffe's buffer, unless the first is an input.
    ValueId addTop(const std::string& name, const std::string& layer) {
        ValueId& latest = tops_[name];
        std::string label;
        if (!latest) {
            label = unique(name);
        } else if (const NodeId writer = graph_[latest].producer; writer && graph_[latest].name == name) {
            label = name;
            graph_[latest].name = unique(name + "@" + graph_[writer].name);
        } else {
            label = unique(name + "@" + layer);
        }
        latest = graph_.addValue(Graph::kMain, label);
        return latest;
    }

    ValueId weightFor(const LayerContext& layer, const WeightPlan& plan, const std::string& sharedName) {
        const std::optional<Shape> shape = toShape(plan.dims);
        if (const auto found = shared_.find(sharedName); found != shared_.end()) {
            const Type& existing = typeOf(found->second);
            if (!contradicts(existing, Type::tensor(existing.element, plan.dims))) return found->second;
            fail(fmt::format("param {} is {} in an earlier layer, but this one needs {}", quote(sharedName),
                             toString(existing), toString(plan.dims)),
                 "share only weights of one shape");
        }
        const std::string owner = layer.entry.fields.text("name");
        const std::string name = unique(sharedName.empty() ? owner + "." + plan.role : sharedName);
        ValueId weight;
        if (shape) {
            elementCount(*shape);
            weight =
                graph_.addWeight(Graph::kMain, name, generatedTensor(plan.filler, plan.type, *shape, hashText(name)));
        } else {
            layer.warn("weights whose shape the file does not settle are inputs, and are not counted as parameters");
            weight = graph_.addInput(Graph::kMain, name, Type::tensor(plan.type, plan.dims));
            setInputFiller(graph_[weight], plan.filler);
        }
        markWeightsGenerated(graph_);
        if (plan.statistic) markRunningStatistic(graph_[weight]);
        DebugRecord record = recordAt("variable", layer.entry.fields.text("type"), owner, layer.entry.line);
        record.values.set("generated", plan.filler.type);
        graph_[weight].debug = graph_.provenance.add(std::move(record));
        if (!sharedName.empty()) shared_[sharedName] = weight;
        return weight;
    }

    void limitLabels(const Node& node) {
        if ((node.op != "SoftmaxWithLoss" && node.op != "Accuracy") || node.inputs.size() < 2) return;
        ValueId labels = node.inputs[1];
        while (const NodeId writer = graph_[labels].producer) {
            const Node& step = graph_[writer];
            if (step.inputs.empty() || (step.op != "Split" && step.op != "Reshape" && step.op != "Flatten")) return;
            labels = step.inputs[0];
        }
        const Dims scores = typeOf(node.inputs[0]).dims.value_or(Dims());
        std::int64_t axis = node.attributes.find("axis")->asInt();
        if (axis < 0) axis += std::ssize(scores);
        if (axis < 0 || axis >= std::ssize(scores)) return;
        const Dim& classes = scores[static_cast<std::size_t>(axis)];
        if (classes.isConstant()) limitInputToClasses(graph_[labels], classes.value());
    }

    /// A bad node stays in the graph, where it can be seen, and is reported by whoever infers the graph's types.
    void infer(NodeId id) {
        const Node& node = graph_[id];
        try {
            std::vector<Fact> results = inferNode(graph_, node, facts_);
            for (std::size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i)
                facts_[node.outputs[i].index()] = std::move(results[i]);
        } catch (const Error&) {
            ++attempt_.badNodes;
        }
    }

    const NetworkText& network_;
    const Source& source_;
    Reading reading_;
    Attempt& attempt_;
    Graph& graph_;
    std::vector<Fact> facts_;
    std::map<std::string, ValueId> tops_;    // The latest version of each.
    std::map<std::string, ValueId> shared_;  // Weights, by param name.
    TakenNames names_;
    std::int64_t batch_ = 0;
};

Attempt assemble(const NetworkText& network, const Source& source, Reading reading, const Warnings& warnings) {
    Attempt attempt{.warnings = warnings};
    try {
        Assembler(network, source, reading, attempt).run();
    } catch (const Error& error) {
        attempt.failure = error.diagnostic();
    }
    return attempt;
}

/// Caffe tests unless its `state` says otherwise. GxM does what its first data node is for.
bool isForTraining(const NetworkText& network) {
    if (network.gxm) return network.entries.front().fields.text("mode") == "TRAIN";
    return network.fields.message("state").text("phase") == "TRAIN";
}

Attempt assembleLeniently(const NetworkText& network, const Source& source, const Warnings& warnings) {
    Reading reading{.training = isForTraining(network)};
    Attempt usual = assemble(network, source, reading, warnings);
    if (network.gxm ? !usual.failure && usual.badNodes == 0 : !usual.failure || reading.training) return usual;
    (network.gxm ? reading.poolingRoundsUp : reading.training) = true;
    Attempt other = assemble(network, source, reading, warnings);
    if (other.failure || (network.gxm && other.badNodes > 0)) return usual;
    other.warnings.add(0, network.gxm
                              ? "the network fits together only if pooling rounds up, as in Caffe, so it is read so"
                              : "the network is incomplete in the TEST phase, so its TRAIN layers are read");
    return other;
}

}  // namespace
}  // namespace prototxt

bool looksLikePrototxt(const InputFile& file) {
    const std::string start = file.readText(0, std::min<std::uint64_t>(file.size(), 256 << 10));
    std::string_view rest = start;
    if (rest.starts_with(prototxt::kByteOrderMark)) rest.remove_prefix(prototxt::kByteOrderMark.size());
    const auto take = [&](std::size_t length) {
        const std::string_view taken = rest.substr(0, length);
        rest.remove_prefix(taken.size());
        return taken;
    };
    const auto skipBlanks = [&] {
        while (take(rest.find_first_not_of(" \t\r\n\f\v")), rest.starts_with('#')) take(rest.find_first_of("\r\n"));
    };
    // Unknown scalar fields may come first, one to a line.
    for (int fields = 0; fields < 16; ++fields) {
        skipBlanks();
        const std::string_view word = take(rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
        skipBlanks();
        if (word.empty() || rest.find_first_of(":{<") != 0) return false;
        for (const char* known :
             {"layer", "layers", "node", "input", "input_shape", "input_dim", "state", "net", "train_net", "base_lr"}) {
            if (word == known) return true;
        }
        if (word == "name") return rest.find_first_of("\"'") == rest.find_first_not_of(": \t\r\n");
        if (rest[0] != ':') return false;
        take(rest.find_first_of("\r\n"));
    }
    return false;
}

ImportedGraph importPrototxt(std::string text, const std::string& fileName) {
    if (text.starts_with(prototxt::kByteOrderMark)) text.erase(0, prototxt::kByteOrderMark.size());
    // A comment ends only at a line feed.
    if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
    prototxt::Warnings warnings;
    const prototxt::NetworkText network = prototxt::parseNetworkText(text, warnings);
    const prototxt::Source source{fileName, split(text, '\n')};
    prototxt::Attempt attempt = prototxt::assembleLeniently(network, source, warnings);
    if (attempt.failure) throw Error(*attempt.failure);

    ImportedGraph imported{.graph = std::move(attempt.graph), .warnings = attempt.warnings.list()};
    for (Diagnostic& warning : imported.warnings)
        warning.place = printable(fileName) + (warning.place.empty() ? "" : ", ") + warning.place;
    if (!fileName.ends_with(".prototxt")) {
        // Source files are looked for only under their usual extensions, so this one travels with the graph.
        SourceExcerpt& excerpt = imported.graph.provenance.excerpts().emplace_back(SourceExcerpt{.file = fileName});
        for (const std::string_view line : source.lines) excerpt.lines.emplace_back(line.substr(0, line.find('\r')));
    }
    return imported;
}

ImportedGraph importPrototxt(const InputFile& file) {
    if (file.size() > limits::kPrototxtBytes) {
        fail(fmt::format("the file is {}, and a network description may have at most {}", formatBytes(file.size()),
                         formatBytes(limits::kPrototxtBytes)));
    }
    return importPrototxt(file.readText(0, file.size()), file.path().substr(file.path().rfind('/') + 1));
}

}  // namespace opscope
