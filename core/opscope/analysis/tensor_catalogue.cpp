#include <algorithm>

#include <opscope/analysis/diff/canonical.h>
#include <opscope/analysis/phrases.h>
#include <opscope/analysis/tensor_catalogue.h>
#include <opscope/base/text.h>
#include <opscope/base/words.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

bool madeBy(const Graph& graph, ValueId value, std::string_view op) {
    const NodeId producer = graph[value].producer;
    return producer && graph[producer].domain.empty() && graph[producer].op == op;
}

int interestOf(const TensorEntry& entry) {
    if (entry.judgement != nullptr && entry.judgement->verdict == Verdict::Fault) return 6;
    if (entry.observed != nullptr && entry.observed->statistics.nans > 0) return 5;
    if (entry.data == nullptr) return 0;
    const Shape& shape = entry.data->shape();
    if (std::count_if(shape.begin(), shape.end(), [](std::int64_t size) { return size > 1; }) < 2) return 1;
    if (entry.observed == nullptr) return 2;
    return entry.observed->producer == Producer::Input ? 3 : 4;
}

}  // namespace

TensorCatalogue::TensorCatalogue(const Graph& graph, const GraphTypes& types, const Trace* trace)
    : graph_(&graph), types_(&types), byValue_(graph.values.size()) {
    const auto add = [&](const TensorEntry& entry) {
        byValue_[entry.value.index()].push_back(entries_.size());
        entries_.push_back(entry);
    };
    const auto constantOf = [&](ValueId value) {
        const LazyTensor& constant = types.facts[value.index()].constant;
        const NodeId producer = graph[value].producer;
        return constant && producer && isWeightNode(graph[producer]) ? &constant : nullptr;
    };
    if (trace != nullptr) {
        for (const ObservedValue& seen : trace->values) {
            add({seen.value, TensorKind::Recorded, &seen, nullptr, seen.data ? &seen.data : constantOf(seen.value)});
        }
        for (const Judgement& judgement : trace->judgements) {
            for (const std::size_t at : byValue_[judgement.value.index()]) {
                if (entries_[at].observed->instance == judgement.instance) entries_[at].judgement = &judgement;
            }
        }
    }
    for (const TensorKind kind : {TensorKind::Weight, TensorKind::Constant}) {
        for (std::size_t at = 0; at < graph.values.size(); ++at) {
            const LazyTensor* data = kind == TensorKind::Weight ? &graph.values[at].weight : constantOf(ValueId(at));
            if (data != nullptr && *data && byValue_[at].empty())
                add({.value = ValueId(at), .kind = kind, .data = data});
        }
    }
}

std::vector<TensorEntry> TensorCatalogue::of(ValueId value) const {
    std::vector<TensorEntry> result;
    for (const std::size_t at : byValue_[value.index()]) result.push_back(entries_[at]);
    if (result.empty()) result.push_back({.value = value});
    return result;
}

std::vector<TensorEntry> TensorCatalogue::of(NodeId node) const {
    const Graph& graph = *graph_;
    std::vector<TensorEntry> result;
    std::vector<bool> listed(graph.values.size());
    const auto add = [&](ValueId value) {
        if (!value || listed[value.index()]) return;
        listed[value.index()] = true;
        for (const TensorEntry& entry : of(value)) result.push_back(entry);
    };
    for (const ValueId output : graph[node].outputs) add(output);
    for (const ValueId input : graph[node].inputs) {
        ValueId source = input;
        while (source && madeBy(graph, source, "Identity") && graph[graph[source].producer].inputs.size() == 1) {
            source = graph[graph[source].producer].inputs.front();
        }
        add(source && graph[source].weight ? source : input);
    }
    return result;
}

std::vector<TensorEntry> TensorCatalogue::matching(std::string_view query) const {
    if (trim(query).empty()) return entries_;
    const std::string lowered = lowerCase(query);
    const std::vector<std::string_view> words = split(lowered, ' ');
    std::vector<TensorEntry> result;
    for (const TensorEntry& entry : entries_) {
        std::string text = labelOf(*graph_, entry.value) + ' ' + describe(entry);
        if (const NodeId producer = (*graph_)[entry.value].producer) text += ' ' + labelOf(*graph_, producer);
        text = lowerCase(text);
        const auto occurs = [&](std::string_view word) { return text.find(word) != std::string::npos; };
        if (std::all_of(words.begin(), words.end(), occurs)) result.push_back(entry);
    }
    return result;
}

std::optional<TensorEntry> TensorCatalogue::mostInteresting() const {
    if (entries_.empty()) return std::nullopt;
    return *std::max_element(entries_.begin(), entries_.end(),
                             [](const TensorEntry& a, const TensorEntry& b) { return interestOf(a) < interestOf(b); });
}

std::string TensorCatalogue::describe(const TensorEntry& entry) const {
    const ObservedValue* seen = entry.observed;
    std::string text = toString(seen != nullptr         ? Type::fixed(seen->type, seen->shape)
                                : entry.data != nullptr ? Type::fixed(entry.data->type(), entry.data->shape())
                                                        : (*types_)[entry.value]);
    const auto append = [&](std::string_view part) { text.append(" · ").append(part); };
    const NodeId producer = (*graph_)[entry.value].producer;
    append(producer ? qualifiedOp((*graph_)[producer]) : entry.kind == TensorKind::Weight ? "weight" : "input");
    if (seen == nullptr) {
        if (entry.kind == TensorKind::Unrecorded) append("not recorded");
        return text;
    }
    text += instanceSuffix(*graph_, seen->instance, " · ");
    if (entry.judgement != nullptr) append(toString(entry.judgement->verdict));
    if (seen->statistics.nans > 0) append("NaN");
    if (seen->statistics.positiveInfinities + seen->statistics.negativeInfinities > 0) append("Inf");
    if (entry.data == nullptr) append("statistics only");
    return text;
}

}  // namespace opscope
