#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/formats/file_kind.h>
#include <opscope/formats/stablehlo/hlo_import.h>
#include <opscope/formats/stablehlo/mlir_parser.h>

namespace opscope {
namespace {

using namespace mlir_text;

std::string stringOf(const Operation& op, std::string_view name) {
    const Attribute* value = op.attributes.find(name);
    return value != nullptr && value->kind() == AttributeKind::String ? value->asString() : std::string();
}

std::string regionName(const Operation& op, std::size_t index) {
    static const std::map<std::string_view, std::vector<std::string_view>> kNames = {
        {"while", {"cond", "body"}},
        {"if", {"true_branch", "false_branch"}},
        {"reduce", {"body"}},
        {"reduce_window", {"body"}},
        {"sort", {"comparator"}},
        {"scatter", {"update_computation"}},
        {"select_and_scatter", {"select", "scatter"}},
        {"map", {"computation"}},
        {"all_reduce", {"computation"}},
        {"reduce_scatter", {"computation"}}};
    const auto found = kNames.find(op.name);
    if (!op.isHlo() || found == kNames.end() || index >= found->second.size()) return fmt::format("region{}", index);
    return std::string(found->second[index]);
}

/// JAX calls the module of "jit(f)" jit_f.
bool namesModule(std::string_view segment, std::string_view module) {
    const auto plain = [](std::string_view text) {
        std::string kept(text);
        std::erase_if(kept, [](char c) { return std::string_view("()<>_ .-").find(c) != std::string_view::npos; });
        return kept;
    };
    return segment.ends_with(')') && plain(segment) == plain(module);
}

bool namesCall(std::string_view segment, std::string_view callee) {
    for (const std::string_view primitive :
         {"jit", "pjit", "checkpoint", "remat2", "composite", "while", "scan", "cond"}) {
        if (segment == primitive) return true;
    }
    return segment.ends_with(')') || segment.ends_with("_call") || segment.starts_with(callee);
}

/// What a node keeps of an op's attributes. Those of Shardy name a mesh, which the graph does not have.
Attributes attributesOf(const Operation& op) {
    Attributes kept;
    for (const auto& [name, value] : op.attributes) {
        if (!name.starts_with("sdy.")) kept.set(name, value);
    }
    return kept;
}

/// Where an op or a call came from.
struct Site {
    std::vector<std::string> scopes;
    std::vector<SourceLocation> frames;  ///< Outermost first.
    bool inSource = false;               ///< Otherwise the frames are lines of the module's own text.
    std::string primitive;
};

/// One copy of a function, while it is built.
struct Activation {
    std::string function;
    std::string label;  ///< The calls that led here, such as "leaky_relu/_where/".
    Site call;
    std::unordered_map<std::string_view, std::vector<ValueId>> visible;
    std::vector<std::string_view> defined;  ///< The keys of `visible`, oldest first.
};

struct Callee {
    const Operation* definition = nullptr;
    BlockId first;
    std::size_t copies = 0;
    std::size_t expandedOps = 0;
    bool active = false;
};

class Importer {
public:
    Importer(const Scanner& in, const Locations& locations)
        : in_(in), locations_(locations), ownFile_(in.fileName().substr(in.fileName().rfind('/') + 1)) {}

    ImportedGraph run(const std::vector<Operation>& file) {
        collectFunctions(file);
        Callee& entry = entryFunction();
        entry.active = true;
        Activation main{.function = stringOf(*entry.definition, "sym_name")};
        graph_.main().name = module_.empty() ? main.function : module_;
        fillBlock(Graph::kMain, entry.definition->regions.front(), main, {}, "arg");
        nameResults();
        lendOriginsToConstants();
        graph_.info.format = "stablehlo";
        for (const std::string& domain : domains_) graph_.info.opsets.push_back({domain, 1});
        for (Function& function : graph_.functions) function.opsets = graph_.info.opsets;
        graph_.seal();
        if (shared_) {
            warnings_.push_back({.cause = "there are too many calls to copy a function for each, so the ops of some "
                                          "show the scope and source line of their function's first call",
                                 .place = printable(in_.fileName())});
        }
        if (elided_) {
            elided_->cause = fmt::format("the file does not give the values of {}, so it cannot be run",
                                         countOf(elidedAt_.size(), "constant"));
            warnings_.push_back(*elided_);
        }
        return {.graph = std::move(graph_), .warnings = std::move(warnings_)};
    }

private:
    void collectFunctions(const std::vector<Operation>& operations) {
        for (const Operation& op : operations) {
            if (op.is("builtin", "module")) {
                if (module_.empty()) module_ = stringOf(op, "sym_name");
                for (const Region& body : op.regions) collectFunctions(body.operations);
            } else if (op.is("func", "func") && !functions_.emplace(stringOf(op, "sym_name"), Callee{&op}).second) {
                in_.failAt(op.offset, fmt::format("function {} is defined twice", quote(stringOf(op, "sym_name"))));
            }
        }
    }

    static bool hasBody(const Callee& callee) {
        return !callee.definition->regions.empty() && !callee.definition->regions.front().operations.empty();
    }

    Callee& entryFunction() {
        std::vector<std::string> candidates;
        for (auto& [name, callee] : functions_) {
            if (!hasBody(callee)) continue;
            if (name == "main") return callee;
            if (stringOf(*callee.definition, "sym_visibility") != "private") candidates.push_back(name);
        }
        if (candidates.size() == 1) return functions_.at(candidates.front());
        throw Error({.cause = "the module has no function @main",
                     .place = printable(in_.fileName()),
                     .remedy = candidates.empty() ? "give the whole text of a module, as JAX's as_text() returns it"
                                                  : "rename one of these to @main: " + listOf(candidates)});
    }

    /// `around` is the op whose region this is in, or else the call.
    Site siteOf(LocationId location, std::size_t offset, const Activation& activation, const Site& around,
                std::string_view callee = {}) const {
        const Whereabouts stated = locations_.resolve(location);
        const Site& call = activation.call;
        std::vector<std::string_view> path = segmentsOf(stated.name);
        Site site{.scopes = around.scopes, .primitive = std::string(path.back())};
        // Where JAX makes a function of one primitive, such as argmax, the call's name is all scopes.
        const bool allScopes = !callee.empty() && namesModule(path.front(), module_) && !namesCall(path.back(), callee);
        if (!allScopes) path.pop_back();
        if (!path.empty()) {
            if (namesModule(path.front(), module_)) path.erase(path.begin());
            path.resize(std::min(path.size(), limits::kNesting));
            // JAX names a function's ops from the function, and other writers from the top.
            const bool whole =
                path.size() >= call.scopes.size() && std::equal(call.scopes.begin(), call.scopes.end(), path.begin());
            site.scopes = whole ? std::vector<std::string>() : call.scopes;
            site.scopes.insert(site.scopes.end(), path.begin(), path.end());
        }

        site.inSource = around.inSource || !stated.frames.empty();
        if (stated.frames.empty()) {
            site.frames = around.inSource ? around.frames : call.frames;
            if (!site.inSource) site.frames.push_back({activation.function, ownFile_, in_.lineAt(offset)});
            return site;
        }
        // A shared function may carry the whole stack of the call that traced it first, which gives way to this one's.
        if (call.inSource) site.frames = call.frames;
        std::size_t common = 0;
        for (; common < std::min(site.frames.size(), stated.frames.size()); ++common) {
            const SourceLocation& ours = site.frames[common];
            const SourceLocation& theirs = stated.frames[common];
            const bool innermost = common + 1 == stated.frames.size();
            if (ours.file != theirs.file || ours.function != theirs.function || (innermost && ours.line != theirs.line))
                break;
        }
        site.frames.insert(site.frames.end(), stated.frames.begin() + static_cast<std::ptrdiff_t>(common),
                           stated.frames.end());
        return site;
    }

    DebugRecord recordAt(const Site& site, std::string_view category, const std::string& name, std::size_t offset) {
        Provenance& provenance = graph_.provenance;
        DebugRecord record{.layer = provenance.intern("stablehlo"),
                           .category = provenance.intern(category),
                           .name = provenance.intern(name)};
        for (const std::string& scope : site.scopes) record.scope = provenance.childScope(record.scope, scope);
        for (const SourceLocation& frame : site.frames) record.stack = provenance.pushFrame(record.stack, frame);
        record.values.set("mlir_line", in_.lineAt(offset));
        return record;
    }

    /// Names come from the structure, since %0 and %cst change with the syntax and repeat in every function.
    std::string uniqueName(const std::string& wanted) {
        std::string name = wanted;
        std::size_t& repeats = repeats_[wanted];
        while (!names_.insert(name).second) name = fmt::format("{}_{}", wanted, ++repeats);
        return name;
    }

    void define(Activation& activation, std::string_view name, std::vector<ValueId> values, std::size_t offset) const {
        if (!activation.visible.emplace(name, std::move(values)).second) {
            in_.failAt(offset, fmt::format("{} is defined twice", printable(name)));
        }
        activation.defined.push_back(name);
    }

    std::vector<ValueId> operandsOf(const Operation& op, const Activation& activation) const {
        std::vector<ValueId> operands;
        operands.reserve(op.operands.size());
        for (const Use& use : op.operands) {
            const auto found = activation.visible.find(use.name);
            if (found == activation.visible.end())
                in_.failAt(use.offset, fmt::format("{} is not defined here", printable(use.name)));
            if (use.index >= found->second.size()) {
                in_.failAt(use.offset, fmt::format("{} has {}, so there is no #{}", printable(use.name),
                                                   countOf(found->second.size(), "result"), use.index));
            }
            operands.push_back(found->second[use.index]);
        }
        return operands;
    }

    void fillBlock(BlockId block, const Region& region, Activation& activation, const Site& around,
                   const std::string& argumentPrefix) {
        const std::size_t outer = activation.defined.size();
        for (const Argument& argument : region.arguments) {
            const std::string name = argumentPrefix + std::to_string(graph_[block].inputs.size());
            const ValueId input = graph_.addInput(block, name, argument.type);
            define(activation, argument.name, {input}, argument.offset);
            DebugRecord record =
                recordAt(siteOf(0, argument.offset, activation, around), "variable", name, argument.offset);
            if (block == Graph::kMain) {
                const std::string parameter = locations_.resolve(argument.location).name;
                if (!parameter.empty()) record.values.set("parameter", parameter);
            }
            graph_[input].debug = graph_.provenance.add(std::move(record));
        }
        bool returned = false;
        for (const Operation& op : region.operations) {
            if (returned) in_.failAt(op.offset, "an op follows the return of its block");
            returned = op.name == "return" || (op.name == "yield" && &op == &region.operations.back());
            if (returned) {
                graph_[block].outputs = operandsOf(op, activation);
                if (block == Graph::kMain) resultSite_ = {siteOf(0, op.offset, activation, around), op.offset};
            } else {
                addOperation(block, op, activation, around);
            }
        }
        if (!returned && block == Graph::kMain) {
            in_.failAt(region.operations.back().offset, "the function ends without a return");
        }
        for (; activation.defined.size() > outer; activation.defined.pop_back())
            activation.visible.erase(activation.defined.back());
    }

    BlockId addNestedBlock(const std::string& name, const Region& region, Activation& activation, const Site& around,
                           const std::string& prefix, std::size_t offset) {
        if (++depth_ > limits::kNesting) {
            in_.failAt(offset, fmt::format("calls and regions nest past the limit of {} levels", limits::kNesting));
        }
        const BlockId block = graph_.addBlock(name);
        fillBlock(block, region, activation, around, prefix + "/arg");
        --depth_;
        return block;
    }

    void addRegions(Node& node, const Operation& op, Activation& activation, const Site& site) {
        const bool isCase = op.is("stablehlo", "case");
        std::vector<Attribute> branches;
        for (std::size_t i = 0; i < op.regions.size(); ++i) {
            const std::string name = isCase ? fmt::format("branch{}", i) : regionName(op, i);
            const BlockId block =
                addNestedBlock(name, op.regions[i], activation, site, node.name + "/" + name, op.offset);
            if (isCase) {
                branches.emplace_back(block);
            } else {
                node.attributes.set(name, block);
            }
        }
        if (isCase) node.attributes.set("branches", Attribute::list(std::move(branches)));
    }

    /// Gives a call its own copy of the function. One that is only declared stays an op that nothing defines.
    void bindCall(Node& node, const Operation& op, const Activation& caller, const Site& site) {
        const auto found = functions_.find(node.op);
        if (found == functions_.end()) in_.failAt(op.offset, fmt::format("there is no function {}", quote(node.op)));
        Callee& callee = found->second;
        if (!hasBody(callee)) return;
        if (callee.active) {
            in_.failAt(op.offset, fmt::format("function {} is recursive", quote(node.op)),
                       "write the repetition as a while loop");
        }
        BlockId body = callee.first;
        if (body && (copies_ >= limits::kFunctionCopies || copiedOps_ >= limits::kCopiedOps)) {
            shared_ = true;
            expandedOps_ += callee.expandedOps;
        } else {
            if (body) {
                node.overload = std::to_string(++callee.copies);
                ++copies_;
                copiedOps_ += callee.definition->regions.front().operations.size();
            }
            const std::size_t before = expandedOps_;
            Activation activation{.function = node.op, .label = caller.label + node.op + "/", .call = site};
            callee.active = true;
            body = addNestedBlock(node.op, callee.definition->regions.front(), activation, site, node.name, op.offset);
            callee.active = false;
            callee.expandedOps = expandedOps_ - before;
            if (!callee.first) callee.first = body;
            graph_.functions.push_back({.domain = "func", .name = node.op, .overload = node.overload, .body = body});
        }
        if (expandedOps_ > limits::kCalledNodes) {
            in_.failAt(op.offset, fmt::format("with its calls written out, the program passes the limit of {} ops",
                                              withCommas(limits::kCalledNodes)));
        }
        if (graph_[body].inputs.size() != node.inputs.size() || graph_[body].outputs.size() != op.resultTypes.size()) {
            in_.failAt(op.offset, fmt::format("function {} has {} and {}, but this call has {} and {}", quote(node.op),
                                              countOf(graph_[body].inputs.size(), "argument"),
                                              countOf(graph_[body].outputs.size(), "result"), node.inputs.size(),
                                              op.resultTypes.size()));
        }
    }

    void addOperation(BlockId block, const Operation& op, Activation& activation, const Site& around) {
        ++expandedOps_;
        const Site site = siteOf(op.location, op.offset, activation, around, stringOf(op, "callee"));
        // A composite means what its decomposition does.
        const bool calls = op.is("func", "call") || op.is("stablehlo", "composite");
        Node node{.domain = calls ? "func" : op.dialect,
                  .op = calls ? stringOf(op, op.name == "call" ? "callee" : "decomposition") : op.name,
                  .version = 1,
                  .inputs = operandsOf(op, activation),
                  .block = block};
        std::string path;
        for (const std::string& scope : site.scopes) path += scope + "/";
        node.name = uniqueName(path + activation.label + node.op);
        if (calls) {
            bindCall(node, op, activation, site);
        } else if (op.is("sdy", "sharding_constraint") || op.is("sdy", "reshard")) {
            // StableHLO's own way to mark a sharding, which changes no value.
            node.domain = "stablehlo";
            node.op = "custom_call";
            node.attributes.set("call_target_name", "Sharding");
        } else {
            node.attributes = attributesOf(op);
            addRegions(node, op, activation, site);
        }
        for (std::size_t i = 0; i < op.resultTypes.size(); ++i) {
            const std::string name = op.resultTypes.size() == 1 ? node.name : fmt::format("{}:{}", node.name, i);
            node.outputs.push_back(graph_.addValue(block, name, op.resultTypes[i]));
        }
        auto next = node.outputs.begin();
        for (const ResultGroup& group : op.results) {
            const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(group.count));
            define(activation, group.name, {first, next}, op.offset);
        }

        DebugRecord record = recordAt(site, "op", node.name, op.offset);
        record.api = graph_.provenance.intern(op.dialect + "." + op.name);
        if (!site.primitive.empty()) record.values.set("primitive", site.primitive);
        for (const auto& [name, value] : op.attributes) {
            // Tensors belong to the node alone, or a trace would store them twice.
            if (value.kind() != AttributeKind::Tensor && value.kind() != AttributeKind::List)
                record.attributes.set(name, value);
            if (value.kind() != AttributeKind::Tensor || !value.asTensor().whyUnavailable()) continue;
            elidedAt_.insert(op.offset);
            if (!elided_) elided_ = value.asTensor().whyUnavailable();
        }
        // A constant that JAX moved to the top has only the module's name, and the line that lowered it.
        const bool hoisted = op.name == "constant" && namesModule(site.primitive, module_);
        finishNode(std::move(node), std::move(record), site.inSource && !hoisted);
    }

    void finishNode(Node node, DebugRecord record, bool inSource) {
        std::vector<Attribute> types;
        for (const ValueId input : node.inputs) record.inputs.push_back(graph_.provenance.intern(graph_[input].name));
        for (const ValueId output : node.outputs) {
            record.outputs.push_back(graph_.provenance.intern(graph_[output].name));
            types.emplace_back(graph_[output].declared);
        }
        if (node.domain == "stablehlo" || node.domain == "chlo")
            node.attributes.set("result_types", Attribute::list(std::move(types)));
        if (std::find(domains_.begin(), domains_.end(), node.domain) == domains_.end()) domains_.push_back(node.domain);
        node.debug = graph_.provenance.add(std::move(record));
        inSource_.push_back(inSource);
        graph_.addNode(std::move(node));
    }

    /// A value has one name, so an argument that is returned, or a result returned twice, passes through an identity.
    void nameResults() {
        std::unordered_set<std::size_t> named;
        for (std::size_t i = 0; i < graph_.main().outputs.size(); ++i) {
            const ValueId value = graph_.main().outputs[i];
            const std::string name = fmt::format("result{}", i);
            if (graph_[value].producer && named.insert(value.index()).second) {
                renamed_[graph_.provenance.intern(graph_[value].name)] = graph_.provenance.intern(name);
                graph_[value].name = name;
                continue;
            }
            const ValueId copy = graph_.addValue(Graph::kMain, name, graph_[value].declared);
            graph_.main().outputs[i] = copy;
            DebugRecord record = recordAt(resultSite_.first, "op", name, resultSite_.second);
            record.api = graph_.provenance.intern("func.return");
            finishNode({.name = name,
                        .domain = "stablehlo",
                        .op = "optimization_barrier",
                        .version = 1,
                        .inputs = {value},
                        .outputs = {copy}},
                       std::move(record), false);
        }
        for (const Node& node : graph_.nodes) {
            DebugRecord& record = graph_.provenance.record(node.debug);
            for (std::vector<StringId>* names : {&record.inputs, &record.outputs}) {
                for (StringId& name : *names) {
                    if (const auto found = renamed_.find(name); found != renamed_.end()) name = found->second;
                }
            }
        }
    }

    /// JAX gives most constants no source, so each takes the scope and line of the first op that reads it.
    void lendOriginsToConstants() {
        for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
            if (!inSource_[i]) continue;
            const Node& reader = graph_.nodes[i];
            for (const ValueId input : reader.inputs) {
                const NodeId producer = graph_[input].producer;
                if (!producer || inSource_[producer.index()] || graph_[producer].op != "constant") continue;
                inSource_[producer.index()] = true;
                DebugRecord& record = graph_.provenance.record(graph_[producer].debug);
                const DebugRecord& lender = graph_.provenance.record(reader.debug);
                if (record.scope == 0) record.scope = lender.scope;
                record.stack = lender.stack;
                record.inferred = true;
                record.values.set("line_from", reader.name);
            }
        }
    }

    const Scanner& in_;
    const Locations& locations_;
    std::string ownFile_;  // Without its folder, where sources are looked for anyway.
    std::string module_;
    std::map<std::string, Callee> functions_;
    Graph graph_;
    std::vector<Diagnostic> warnings_;
    std::vector<std::string> domains_;
    std::vector<bool> inSource_;  // By node index.
    std::unordered_set<std::string> names_;
    std::unordered_map<std::string, std::size_t> repeats_;
    std::unordered_map<StringId, StringId> renamed_;
    std::pair<Site, std::size_t> resultSite_;  // Of the main block's return, with its offset.
    std::optional<Diagnostic> elided_;
    std::unordered_set<std::size_t> elidedAt_;
    std::size_t depth_ = 0;
    std::size_t copies_ = 0;
    std::size_t copiedOps_ = 0;
    std::size_t expandedOps_ = 0;
    bool shared_ = false;
};

}  // namespace

ImportedGraph importStablehlo(std::string_view text, const std::string& fileName) {
    if (looksLikeMlirBytecode(text)) {
        throw Error(
            {.cause = "the file is MLIR bytecode, and only the text form is read",
             .place = printable(fileName),
             .remedy = "convert it with `stablehlo-translate --deserialize` (a portable artifact) or `stablehlo-opt`, "
                       "or save JAX's lowered.as_text(debug_info=True) or exported.mlir_module()"});
    }
    Scanner in(text, fileName);
    Locations locations(in);
    const std::vector<Operation> file = Parser(in, locations).file();
    return Importer(in, locations).run(file);
}

ImportedGraph importStablehlo(const InputFile& file) {
    const std::string text = file.readText(0, file.size());
    return importStablehlo(text, file.path());
}

}  // namespace opscope
