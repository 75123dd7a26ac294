#include <algorithm>
#include <cstring>
#include <utility>

#include <opscope/base/hash.h>
#include <opscope/builder/builder_debug_info.h>
#include <opscope/builder/journal.h>
#include <opscope/eval/inference.h>
#include <opscope/ir/call_stack.h>
#include <opscope/ir/context_links.h>

namespace opscope {
namespace {

constexpr std::string_view kFirstResult = ":0";

std::uint64_t hashOf(const Type& type) {
    if (!type.isTensor() || !type.dims) return hashText(toString(type));
    auto hash = static_cast<std::uint64_t>(type.element);
    for (const Dim& dim : *type.dims) {
        hash = dim.isSymbolic() ? hashText(toString(dim), hash) : hashCombine(hash, dim.value());
    }
    return hashCombine(hash, type.dims->size());
}

}  // namespace

std::uint32_t Journal::keepType(Type type) {
    if (type == types_.front()) return 0;
    const auto fresh = static_cast<std::uint32_t>(types_.size());
    const std::uint32_t id =
        typeIds_.findOrAdd(hashOf(type), fresh, [&](std::uint32_t old) { return types_[old] == type; });
    if (id == fresh) types_.push_back(std::move(type));
    return id;
}

FactRef Journal::keep(Fact fact) {
    const std::uint32_t type = keepType(std::move(fact.type));
    if (!fact.constant && !fact.elements) return {type};
    contents_.push_back({std::move(fact.constant), std::move(fact.elements)});
    return {type, static_cast<std::uint32_t>(contents_.size() - 1)};
}

Fact Journal::fact(FactRef known) const {
    const Contents& contents = contents_[known.contents];
    return {types_[known.type], contents.constant, contents.elements};
}

const Type& Journal::type(ValueId value) const {
    return value.index() < facts_.size() ? facts_[value.index()].type : types_[(*this)[value].fact.type];
}

void Journal::declare(ValueId value, Type type) {
    if (value.index() < graph_.values.size()) graph_[value].declared = type;
    if (value.index() < facts_.size()) facts_[value.index()].type = type;
    ValueEntry& entry = values_[value.index()];
    entry.fact.type = entry.declared = keepType(std::move(type));
}

void Journal::rename(ValueId value, UniqueName name) {
    Provenance& provenance = graph_.provenance;
    ValueEntry& entry = values_[value.index()];
    if (const DebugId made = nodes_[entry.producer.index()].debug; made <= provenance.recordCount()) {
        const StringId before = provenance.intern(names_.text(entry.name));
        const StringId after = provenance.intern(names_.text(name));
        for (DebugId id = made; id <= provenance.recordCount(); ++id) {
            DebugRecord& record = provenance.record(id);
            std::replace(record.inputs.begin(), record.inputs.end(), before, after);
            std::replace(record.outputs.begin(), record.outputs.end(), before, after);
        }
    }
    entry.name = name;
    if (value.index() < graph_.values.size()) graph_[value].name = names_.text(name);
}

CallPlace Journal::placeOf(const DebugContext& context, ScopeId scope) {
    CallPlace place{.name = context.name(), .scope = scope};
    if (!context.parents().empty()) {
        flushRecords();
        place.parents = parentsOf(graph_.provenance, context);
    }
    const CallSite* site = context.callSite();
    if (site == nullptr || recordingCallStacks()) {
        place.stack = stackOf(graph_.provenance, context);
        return place;
    }
    // The text is compared, and not its address: a caller may fill a CallSite from a buffer that it reuses.
    KnownSite& known = sites_[site->line % sites_.size()];
    if (known.stack == 0 || known.line != site->line || std::strcmp(known.file.c_str(), site->file) != 0 ||
        std::strcmp(known.function.c_str(), site->function) != 0) {
        known = {site->file, site->function, site->line, stackOf(graph_.provenance, context)};
    }
    place.stack = known.stack;
    return place;
}

std::uint32_t Journal::nextRecord() const {
    return static_cast<std::uint32_t>(graph_.provenance.recordCount() + records_.size() + 1);
}

void Journal::finishRecord(const CallPlace& place) {
    RecordEntry& entry = records_.back();
    entry.nameSize = static_cast<std::uint32_t>(place.name.size());
    entry.scope = place.scope;
    entry.stack = place.stack;
    if (!place.name.empty()) recordNames_ += place.name;
    if (!watched_ && place.parents.empty()) return;
    flushRecords();
    graph_.provenance.record(graph_.provenance.recordCount()).parents = place.parents;
}

ValueId Journal::addValue(const ValueEntry& entry) {
    values_.push_back(entry);
    return ValueId(values_.size() - 1);
}

void Journal::recordVariable(ValueId value, std::string_view api, const CallPlace& place) {
    ValueEntry& entry = values_[value.index()];
    if (!entry.producer && entry.debug == 0) entry.debug = nextRecord();
    records_.push_back({.value = value, .type = entry.fact.type, .api = graph_.provenance.intern(api)});
    finishRecord(place);
}

ValueId Journal::addCall(const CallForm& form, std::span<const ValueId> operands, std::string& stem, BlockId block,
                         const CallPlace& place) {
    const NodeId id(nodes_.size());
    NodeEntry node{.form = &form,
                   .firstOperand = static_cast<std::uint32_t>(operands_.size()),
                   .operandCount = static_cast<std::uint32_t>(operands.size()),
                   .block = block,
                   .debug = nextRecord()};
    for (const ValueId operand : operands) operands_.push_back(operand);
    for (const BlockId subgraph : form.subgraphs) graph_[subgraph].owner = id;

    stem += kFirstResult;
    node.name = form.results.empty() ? names_.unclaimed(stem) : names_.claim(stem);
    for (const auto& [name, fact] : form.literals) {
        if (!fact) continue;
        const UniqueName own = names_.claim(joinNames(names_.text(node.name, kFirstResult.size()), name));
        addValue({.name = own, .fact = *fact, .declared = fact->type, .block = block, .debug = node.debug});
    }
    node.firstResult = ValueId(values_.size());
    const std::size_t digits = stem.size() - 1;
    for (std::size_t position = 0; position < form.results.size(); ++position) {
        const UniqueName own =
            position == 0 ? node.name : names_.claim(stem.erase(digits).append(std::to_string(position)));
        values_.push_back({own, form.results[position].fact, form.results[position].declared, block, id});
    }
    nodes_.push_back(node);
    records_.emplace_back().node = id;
    finishRecord(place);
    return node.firstResult;
}

void Journal::writeRecords(Provenance& provenance) const {
    if (records_.empty()) return;
    const StringId layer = provenance.intern(kBuilderLayer);
    const StringId category = provenance.intern(kBuilderCallCategory);
    const auto nameOf = [&](ValueId value) { return value ? provenance.intern(name(value)) : 0; };
    std::string_view recordNames = recordNames_;
    for (const RecordEntry& entry : records_) {
        const std::string_view own = recordNames.substr(0, entry.nameSize);
        recordNames.remove_prefix(entry.nameSize);
        if (!entry.node) {
            const BuilderVarDebugInfo info(provenance, {std::string(own), SourceLocation()}, provenance.text(entry.api),
                                           name(entry.value), types_[entry.type], entry.scope);
            provenance.record(info.id()).stack = entry.stack;
            continue;
        }
        const NodeEntry& node = nodes_[entry.node.index()];
        DebugRecord record{.layer = layer,
                           .category = category,
                           .api = provenance.intern(node.form->api),
                           .name = provenance.intern(own),
                           .scope = entry.scope,
                           .stack = entry.stack,
                           .inputs = std::vector<StringId>(node.operandCount),
                           .outputs = std::vector<StringId>(node.form->results.size()),
                           .attributes = node.form->arguments};
        for (std::size_t i = 0; i < record.inputs.size(); ++i)
            record.inputs[i] = nameOf(operands_[node.firstOperand + i]);
        for (std::size_t i = 0; i < record.outputs.size(); ++i) {
            record.outputs[i] = nameOf(ValueId(node.firstResult.index() + i));
        }
        provenance.add(std::move(record));
    }
}

void Journal::writeValuesAndNodes(Graph& graph) const {
    for (std::size_t index = graph.values.size(); index < values_.size(); ++index) {
        const ValueEntry& entry = values_[index];
        Value& value = graph[graph.addValue(entry.block, names_.text(entry.name), types_[entry.declared])];
        if (!entry.producer) value.weight = contents_[entry.fact.contents].constant;
        value.debug = entry.debug;
    }
    for (std::size_t index = graph.nodes.size(); index < nodes_.size(); ++index) {
        const NodeEntry& entry = nodes_[index];
        const CallForm& form = *entry.form;
        Node node = form.node;
        node.name = names_.text(entry.name, kFirstResult.size());
        node.block = entry.block;
        node.debug = entry.debug;
        const auto operands = operands_.begin() + entry.firstOperand;
        node.inputs.assign(operands, operands + entry.operandCount);
        std::size_t next = entry.firstResult.index();
        for (const CallForm::Literal& literal : form.literals) next -= literal.fact ? 1 : 0;
        for (const CallForm::Literal& literal : form.literals) {
            node.inputs.push_back(literal.fact ? ValueId(next++) : ValueId());
        }
        while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
        node.outputs.resize(form.results.size());
        for (ValueId& output : node.outputs) output = ValueId(next++);
        graph.addNode(std::move(node));
    }
}

void Journal::flushRecords() {
    writeRecords(graph_.provenance);
    records_.clear();
    recordNames_.clear();
}

Provenance& Journal::watchedProvenance() {
    watched_ = true;
    flushRecords();
    return graph_.provenance;
}

const Graph& Journal::writtenOut() {
    flushRecords();
    writeValuesAndNodes(graph_);
    return graph_;
}

Graph Journal::copy() const {
    Graph graph = graph_;
    graph.values.reserve(values_.size());
    graph.nodes.reserve(nodes_.size());
    writeRecords(graph.provenance);
    writeValuesAndNodes(graph);
    return graph;
}

std::vector<Fact> Journal::inferInGraph(const Node& node) {
    while (facts_.size() < values_.size()) facts_.push_back(fact(values_[facts_.size()].fact));
    return inferNode(writtenOut(), node, facts_);
}

}  // namespace opscope
