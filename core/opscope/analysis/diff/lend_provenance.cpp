// Lending takes one sweep over the optimised graph, from its outputs to its inputs.
// 1. Each value gets the value of the original that it stands for, its "meaning": its partner, the value of the same
//    name, or what the partner of one of its readers reads in its place.
// 2. A node stands for the unpaired nodes of the original that serve only to make its result's meaning.
//    If one of them is the op that it grew from, that one gives a meaning to its operands, so chains of fusions unwind.
// 3. A node whose result means nothing, such as a MatMulInteger, is a step towards its readers and takes theirs.
#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include <opscope/analysis/diff/canonical.h>
#include <opscope/analysis/diff/lend_provenance.h>
#include <opscope/analysis/diff/match.h>
#include <opscope/base/text.h>
#include <opscope/eval/inference.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

/// No fusion is larger. It keeps the work linear when the graphs are unrelated.
constexpr std::size_t kLargestFusion = 64;

OpCategory categoryOf(const Node& node) {
    const OpDef* definition = OpRegistry::global().find(node);
    return definition != nullptr ? definition->category : OpCategory::Other;
}

/// 2 for an op that others are fused into, 1 for other arithmetic, 0 for what only moves or converts.
int heftOf(const Node& node) {
    switch (categoryOf(node)) {
    case OpCategory::Convolution:
    case OpCategory::MatrixProduct:
    case OpCategory::Attention:
    case OpCategory::Recurrent:
        return 2;
    case OpCategory::Movement:
    case OpCategory::Shape:
    case OpCategory::Constant:
    case OpCategory::Quantisation:
        return 0;
    default:
        return 1;
    }
}

/// As FusedConv, QLinearConv and ConvInteger did from Conv, and Gemm from MatMul.
bool grewFrom(const Node& node, const Node& original) {
    const auto has = [&](std::string_view part) { return node.op.find(part) != std::string::npos; };
    if (original.op == "Mul" && has("MatMul")) return false;
    return has(original.op) || (original.op == "MatMul" && has("Gemm"));
}

ValueId resultOf(const Node& node) {
    return node.outputs.empty() ? ValueId() : node.outputs.front();
}

struct Lenders {
    std::vector<NodeId> nodes;  ///< Of the original, the heaviest first.
    bool guess = true;
};

/// Finds what each node of an optimised graph stands for.
class Tracer {
public:
    Tracer(const Graph& graph, const Graph& original, Progress* progress)
        : graph_(graph),
          original_(original),
          match_(matchGraphs(original, graph, progress)),
          types_(inferTypes(graph, {}, progress)),
          originalTypes_(inferTypes(original, {}, progress)),
          meanings_(match_.valueInA),
          named_(graph.values.size()),
          meant_(original.values.size()),
          lenders_(graph.nodes.size()) {}

    std::vector<Lenders> run() {
        for (const ValueId meaning : meanings_) {
            if (meaning) meant_[meaning.index()] = true;
        }
        readNames();
        readOutputs();
        for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
            if (const NodeId partner = match_.nodeInA[index]) readOperands(graph_.nodes[index], original_[partner]);
        }
        for (const Block& block : graph_.blocks) {
            for (std::size_t left = block.nodes.size(); left > 0; --left) trace(block.nodes[left - 1]);
        }
        for (const Block& block : graph_.blocks) {
            for (const NodeId id : block.nodes) followOperands(id);
        }
        return std::move(lenders_);
    }

private:
    /// Element types may differ, since optimisers narrow them.
    bool shapesAgree(ValueId value, ValueId inOriginal) const {
        if (!value || !inOriginal) return true;
        Type type = types_[value];
        type.element = originalTypes_[inOriginal].element;
        return !contradicts(type, originalTypes_[inOriginal]);
    }

    bool isUnpaired(NodeId inOriginal) const {
        return inOriginal && !match_.nodeInB[inOriginal.index()] && !isWeightNode(original_[inOriginal]);
    }

    /// A paired node's result changes its meaning only to that of a node that was folded into it.
    void offer(ValueId value, ValueId meaning) {
        if (!value || !meaning || named_[value.index()] || !shapesAgree(value, meaning)) return;
        const ValueId known = meanings_[value.index()];
        if (known && (known != match_.valueInA[value.index()] || !isUnpaired(original_[meaning].producer))) return;
        meanings_[value.index()] = meaning;
        meant_[meaning.index()] = true;
    }

    /// Optimisers keep the names of the values that survive. Names count unless the paired values belie them.
    void readNames() {
        std::unordered_map<std::string_view, ValueId> byName;
        for (std::size_t index = 0; index < original_.values.size(); ++index) {
            const auto [entry, isNew] = byName.try_emplace(original_.values[index].name, index);
            if (!isNew || entry->first.empty()) entry->second = {};
        }
        std::vector<std::pair<ValueId, ValueId>> namesakes;
        std::ptrdiff_t trust = 0;
        for (std::size_t index = 0; index < graph_.values.size(); ++index) {
            const auto entry = byName.find(graph_.values[index].name);
            if (entry == byName.end() || !entry->second || !graph_.values[index].producer) continue;
            namesakes.emplace_back(index, entry->second);
            if (meanings_[index]) trust += meanings_[index] == entry->second ? 1 : -1;
        }
        if (trust < 0) return;
        for (const auto& [value, namesake] : namesakes) {
            offer(value, namesake);
            named_[value.index()] = meanings_[value.index()] == namesake;
        }
    }

    void readOutputs() {
        const std::vector<ValueId>& outputs = graph_.main().outputs;
        if (outputs.size() != original_.main().outputs.size()) return;
        for (std::size_t i = 0; i < outputs.size(); ++i) offer(outputs[i], original_.main().outputs[i]);
    }

    void readOperands(const Node& node, const Node& counterpart) {
        std::vector<ValueId> theirs = counterpart.inputs;
        const OpDef* definition = OpRegistry::global().find(counterpart);
        if (definition != nullptr && definition->commutative && theirs.size() == 2 && node.inputs.size() == 2) {
            const auto means = [&](std::size_t own, std::size_t other) {
                return node.inputs[own] && meanings_[node.inputs[own].index()] == theirs[other];
            };
            if (means(0, 1) || means(1, 0)) std::swap(theirs[0], theirs[1]);
        }
        for (std::size_t i = 0; i < std::min(theirs.size(), node.inputs.size()); ++i) offer(node.inputs[i], theirs[i]);
    }

    /// The unpaired nodes that make `end` and nothing else that survives, the last first.
    std::vector<NodeId> fusedInto(const Node& node, ValueId end, bool paired) const {
        if (!end || !isUnpaired(original_[end].producer)) return {};
        std::vector<NodeId> fused{original_[end].producer};
        const auto isIn = [&](NodeId id) { return std::find(fused.begin(), fused.end(), id) != fused.end(); };
        const bool takesMany = categoryOf(node) == OpCategory::Attention || categoryOf(node) == OpCategory::Other;
        bool hasHeavy = paired || heftOf(original_[fused[0]]) == 2;
        for (std::size_t next = 0; next < fused.size(); ++next) {
            const Node& member = original_[fused[next]];
            // What comes before the heavy op belongs to the fusion before, unless it only rearranges an operand.
            const bool movesOnly = !takesMany && heftOf(member) != 1 && hasHeavy;
            for (const ValueId input : member.inputs) {
                if (!input || meant_[input.index()] || fused.size() == kLargestFusion) continue;
                const Value& value = original_[input];
                if (!isUnpaired(value.producer) || isIn(value.producer)) continue;
                const int heft = heftOf(original_[value.producer]);
                if ((heft == 2 && hasHeavy && !takesMany) || (heft == 1 && movesOnly)) continue;
                if (!std::all_of(value.consumers.begin(), value.consumers.end(), isIn)) continue;
                hasHeavy = hasHeavy || heft == 2;
                fused.push_back(value.producer);
            }
        }
        const auto rank = [&](NodeId id) { return std::pair(grewFrom(node, original_[id]), heftOf(original_[id])); };
        std::stable_sort(fused.begin(), fused.end(), [&](NodeId a, NodeId b) { return rank(a) > rank(b); });
        return fused;
    }

    void trace(NodeId id) {
        const Node& node = graph_[id];
        const NodeId partner = match_.nodeInA[id.index()];
        const ValueId end = resultOf(node) ? meanings_[resultOf(node).index()] : ValueId();
        Lenders& lenders = lenders_[id.index()];
        lenders.nodes = fusedInto(node, end, static_cast<bool>(partner));
        if (partner) {
            lenders.nodes.insert(lenders.nodes.begin(), partner);
            lenders.guess = !shapesAgree(resultOf(node), resultOf(original_[partner]));
            return;
        }
        if (lenders.nodes.empty() && end && original_[end].producer &&
            !isWeightNode(original_[original_[end].producer]))
            lenders.nodes = {original_[end].producer};
        const bool direct = !lenders.nodes.empty();
        if (!direct) followReaders(id);
        if (lenders.nodes.empty() || !grewFrom(node, original_[lenders.nodes[0]])) return;
        const Node& counterpart = original_[lenders.nodes[0]];
        if (!isUnpaired(lenders.nodes[0])) return;
        lenders.guess = !direct && heftOf(counterpart) < 2;
        // Later operands move about: QLinearConv's second is a scale.
        if (heftOf(counterpart) == 2 && !node.inputs.empty() && !counterpart.inputs.empty() &&
            !(node.inputs[0] && meanings_[node.inputs[0].index()])) {
            offer(node.inputs[0], counterpart.inputs[0]);
        }
    }

    void takeFrom(NodeId other, std::vector<NodeId>& nodes) const {
        for (const NodeId lender : lenders_[other.index()].nodes) {
            if (nodes.size() < kLargestFusion && std::find(nodes.begin(), nodes.end(), lender) == nodes.end())
                nodes.push_back(lender);
        }
    }

    void followReaders(NodeId id) {
        for (const ValueId output : graph_[id].outputs) {
            if (!output) continue;
            for (const NodeId reader : graph_[output].consumers) takeFrom(reader, lenders_[id.index()].nodes);
        }
    }

    /// For what was added after the last node that stands for anything.
    void followOperands(NodeId id) {
        for (const ValueId input : graph_[id].inputs) {
            if (!lenders_[id.index()].nodes.empty()) return;
            if (input && graph_[input].producer) takeFrom(graph_[input].producer, lenders_[id.index()].nodes);
        }
    }

    const Graph& graph_;
    const Graph& original_;
    GraphMatch match_;
    GraphTypes types_;
    GraphTypes originalTypes_;
    std::vector<ValueId> meanings_;  // By value index.
    std::vector<bool> named_;        // By value index: its meaning has its name, and is settled.
    std::vector<bool> meant_;        // By the original's value index.
    std::vector<Lenders> lenders_;   // By node index.
};

/// Copies the tables of one Provenance into another, and the records that are asked for.
class RecordCopier {
public:
    RecordCopier(const Provenance& from, Provenance& to)
        : from_(from), to_(to), stacks_(from.frameCount()), scopes_(from.scopeCount()) {
        for (StackId id = 1; id < stacks_.size(); ++id)
            stacks_[id] = to.pushFrame(stacks_[from.frame(id).caller], from.location(id));
        to.excerpts().insert(to.excerpts().end(), from.excerpts().begin(), from.excerpts().end());
    }

    DebugId copy(DebugId id) {
        std::vector<DebugId> chain = from_.chain(id);
        std::sort(chain.begin(), chain.end());  // Parents first.
        for (const DebugId link : chain) {
            if (records_.contains(link)) continue;
            DebugRecord record = from_.record(link);
            for (StringId* text : {&record.layer, &record.category, &record.api, &record.name}) translate(*text);
            for (StringId& text : record.inputs) translate(text);
            for (StringId& text : record.outputs) translate(text);
            for (DebugId& parent : record.parents) parent = records_.at(parent);
            record.scope = copyScope(record.scope);
            record.stack = stacks_[record.stack];
            records_[link] = to_.add(std::move(record));
        }
        return records_.at(id);
    }

private:
    void translate(StringId& text) { text = to_.intern(from_.text(text)); }

    ScopeId copyScope(ScopeId id) {
        std::vector<ScopeId> missing;
        for (ScopeId up = id; up != 0 && scopes_[up] == 0; up = from_.scope(up).parent) missing.push_back(up);
        for (; !missing.empty(); missing.pop_back()) {
            const Scope& scope = from_.scope(missing.back());
            scopes_[missing.back()] =
                to_.childScope(scopes_[scope.parent], from_.text(scope.name), from_.text(scope.kind));
        }
        return scopes_[id];
    }

    const Provenance& from_;
    Provenance& to_;
    std::vector<StackId> stacks_;  // These three are by the ids of `from_`.
    std::vector<ScopeId> scopes_;
    std::unordered_map<DebugId, DebugId> records_;
};

/// Quantising may triple the nodes and fusing may halve them, so the share is of the smaller graph.
bool areRelated(const Graph& graph, const Graph& original, const std::vector<Lenders>& lenders) {
    const auto working = [](const Graph& of) {
        return std::count_if(of.nodes.begin(), of.nodes.end(), [](const Node& node) { return !isWeightNode(node); });
    };
    std::ptrdiff_t sure = 0;
    for (std::size_t index = 0; index < lenders.size(); ++index)
        sure += !lenders[index].guess && !isWeightNode(graph.nodes[index]) ? 1 : 0;
    return 2 * sure >= std::min(working(graph), working(original));
}

/// The node's own record anew, with `parents` before its own.
DebugId recordWith(Provenance& provenance, const Node& node, std::vector<DebugId> parents, bool guess) {
    const Origin own = provenance.origin(node.debug);
    const Origin lent = provenance.origin(parents.front());
    if (guess) {
        // An origin is read along the first parents, so the doubt must stand there.
        const DebugId doubt = provenance.add({.layer = provenance.intern("original"),
                                              .category = provenance.intern("op"),
                                              .api = provenance.intern("guess"),
                                              .scope = lent.scope,
                                              .stack = lent.stack,
                                              .inferred = true});
        parents.insert(parents.begin(), doubt);
    }
    DebugRecord record = node.debug != 0 ? provenance.record(node.debug) : DebugRecord();
    record.parents.insert(record.parents.begin(), parents.begin(), parents.end());
    record.scope = own.inferred ? 0 : own.scope;
    record.stack = 0;
    record.inferred = false;
    record.values.erase("scope_from");
    record.values.erase("line_from");
    record.values.set("origin_from", "the original model");
    return provenance.add(std::move(record));
}

/// Adds, as roots, the folders from which the original's relative paths start.
void adoptSourceFolders(const Model& original, SourceFinder& sources) {
    const Provenance& provenance = original.graph->provenance;
    std::set<StringId> files;
    for (StackId id = 1; id < provenance.frameCount(); ++id) files.insert(provenance.frame(id).file);
    for (const StringId id : files) {
        const std::string& file = provenance.text(id);
        const std::optional<std::string> path = original.sources.resolve(file);
        if (!path || path == sources.resolve(file)) continue;
        const bool whole = path->ends_with('/' + file);
        sources.roots.push_back(path->substr(0, whole ? path->size() - file.size() : path->rfind('/') + 1));
    }
}

}  // namespace

Lending lendProvenance(Graph& graph, const Graph& original, Progress* progress) {
    const std::vector<Lenders> lenders = Tracer(graph, original, progress).run();
    Lending lending{.related = areRelated(graph, original, lenders)};
    RecordCopier copier(original.provenance, graph.provenance);
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        Node& node = graph.nodes[index];
        const std::size_t counted = isWeightNode(node) ? 0 : 1;
        lending.nodes += counted;
        const Origin own = graph.provenance.origin(node.debug);
        if (own.stack != 0 && !own.inferred) {
            lending.ownLines += counted;
            continue;
        }
        std::vector<DebugId> parents;
        for (const NodeId lender : lenders[index].nodes) {
            if (original[lender].debug != 0) parents.push_back(copier.copy(original[lender].debug));
        }
        if (parents.empty()) continue;
        const Origin offered = graph.provenance.origin(parents.front());
        if (offered.stack == 0 && (offered.scope == 0 || own.stack != 0)) continue;
        node.debug = recordWith(graph.provenance, node, std::move(parents), lenders[index].guess || !lending.related);
        if (offered.stack == 0) continue;
        lending.lentLines += counted;
        if (graph.provenance.origin(node.debug).inferred) lending.guesses += counted;
    }
    return lending;
}

Lending lendProvenance(Model& model, const std::string& original, Progress* progress) {
    const Model lender = openModel(original, {.sourceRoots = model.sources.roots, .progress = progress});
    const auto graph = std::make_shared<Graph>(*model.graph);
    const Lending lending = lendProvenance(*graph, *lender.graph, progress);
    model.graph = graph;
    if (model.trace) {
        const auto trace = std::make_shared<Trace>(*model.trace);
        trace->graph = graph;
        model.trace = trace;
    }
    adoptSourceFolders(lender, model.sources);
    model.sideFiles.push_back(original);
    model.sideFiles.insert(model.sideFiles.end(), lender.sideFiles.begin(), lender.sideFiles.end());
    if (lender.graph->provenance.frameCount() <= 1) {
        model.warnings.push_back({.cause = fmt::format("{} has no source lines to lend", quote(original)),
                                  .remedy = "give the model as it was exported, before any tool rewrote it"});
    } else if (!lending.related) {
        model.warnings.push_back(
            {.cause = fmt::format("the model hardly matches {}, so every lent line is a guess", quote(original)),
             .remedy = "give the model that this one was made from"});
    }
    return lending;
}

std::string describeLending(const Lending& lending, const std::string& original) {
    std::string text = fmt::format("{} of {} got a source line from {}", withCommas(lending.lentLines),
                                   countOf(lending.nodes, "node"), quote(original));
    if (lending.guesses > 0) text += fmt::format(" ({} inferred)", withCommas(lending.guesses));
    if (lending.ownLines > 0) text += fmt::format("; {} already had one", withCommas(lending.ownLines));
    return text;
}

}  // namespace opscope
