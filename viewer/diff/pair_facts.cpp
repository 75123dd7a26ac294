#include "diff/pair_facts.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include <opscope/analysis/diff/canonical.h>
#include <opscope/base/result.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "shell/document.h"

namespace opscope::viewer {
namespace {

constexpr std::size_t kBins = 41;  // Odd, so that zero is in the middle of one.
constexpr std::size_t kMostHistograms = 2;
constexpr std::size_t kMostElements = std::size_t{1} << 26;
constexpr std::size_t kMostOperands = 100;

/// The weight or constant behind `value`, seen through Identity nodes.
LazyTensor constantOf(const Graph& graph, ValueId value) {
    while (value && graph[value].producer) {
        const Node& node = graph[graph[value].producer];
        if (node.op != "Identity" || node.inputs.empty()) break;
        value = node.inputs.front();
    }
    return weightBehind(graph, value);
}

DeltaHistogram histogramOf(const Tensor& a, const Tensor& b) {
    const auto forEachChange = [&](const auto& visit) {
        constexpr std::size_t kRun = 4096;
        std::vector<double> before;
        std::vector<double> after;
        for (std::size_t first = 0; first < a.size(); first += kRun) {
            before.resize(std::min(kRun, a.size() - first));
            after.resize(before.size());
            a.read(first, before);
            b.read(first, after);
            for (std::size_t i = 0; i < before.size(); ++i) {
                const double change = after[i] - before[i];
                if (change != 0 && std::isfinite(change)) visit(change);
            }
        }
    };
    DeltaHistogram histogram{.bins = std::vector<std::uint64_t>(kBins)};
    forEachChange([&](double change) { histogram.reach = std::max(histogram.reach, std::abs(change)); });
    forEachChange([&](double change) {
        ++histogram.bins[std::min(kBins - 1, static_cast<std::size_t>((change / histogram.reach + 1) / 2 * kBins))];
    });
    return histogram;
}

std::string codeAt(const Document& document, const SourceLocation& location) {
    if (!location.text.empty() || !location.isValid()) return std::string(trim(location.text));
    const std::optional<SourceText> source = readSource(location, document.provenance(), document.model.sources);
    if (!source || location.line < source->excerpt.firstLine) return {};
    const std::size_t line = location.line - source->excerpt.firstLine;
    return line < source->excerpt.lines.size() ? std::string(trim(source->excerpt.lines[line])) : std::string();
}

class FactFinder {
public:
    FactFinder(const ModelDiff& models, const SelectedPair& pair) : models_(models), pair_(pair) {}

    PairFacts take() { return std::move(facts_); }

    void addChange(const Change& change) {
        const bool plain = change.kind == ChangeKind::Attribute || change.kind == ChangeKind::Input ||
                           change.kind == ChangeKind::Output;
        std::string kind(toString(change.kind));
        std::replace(kind.begin(), kind.end(), '_', ' ');
        PairRow row{change.subject, {change.inA, change.inB}, true};
        if (!plain && change.subject != kind)
            row.label = change.subject.empty() ? kind : change.subject + " (" + kind + ")";
        if (const std::optional<WeightDelta>& delta = change.delta) {
            row.size =
                fmt::format("{:.3g}% of its norm, at most {:.3g}; {} of {}", 100 * delta->relative, delta->largest,
                            withCommas(delta->changedElements), countOf(delta->elements, "element"));
            addHistogram(change);
        }
        facts_.rows.push_back(std::move(row));
        told_.insert(change.subject);
    }

    void addNodes() {
        const NodeId a = pair_[kSideA].node;
        const NodeId b = pair_[kSideB].node;
        const bool matched = a && b && models_.partner(kSideA, a) == b;
        add("Node", !matched, [&](std::size_t side) { return nodeTitle(models_.graph(side), pair_[side].node); });
        if (!a) facts_.rows.back().sides[kSideA] = "not in A";
        if (!b) facts_.rows.back().sides[kSideB] = "not in B";
        addSource();
        for (const ChangedNode& changed : models_.diff.changed) {
            if (changed.a != a || !matched) continue;
            for (const Change& change : changed.changes) addChange(change);
        }
        if (a && b && !matched) facts_.rows.push_back({"Weights", {"not compared", "not compared"}});
        addAttributes(matched);
        addValues("operand ", &Node::inputs);
        addValues("result ", &Node::outputs);
    }

    void addValue() {
        add("Value", false, [&](std::size_t side) { return describeValue(side, pair_[side].value); });
        addSource();
    }

    void addGroup() {
        const auto groupOf = [&](std::size_t side) -> const Group& {
            return document(side).hierarchy[pair_[side].group];
        };
        add("Group", false, [&](std::size_t side) { return groupOf(side).name; });
        add("Nodes", false, [&](std::size_t side) { return withCommas(groupOf(side).nodeCount); });
        bool any = false;
        add("Of which differ", false, [&](std::size_t side) {
            std::size_t count = 0;
            for (const NodeId node : document(side).hierarchy.nodesOf(pair_[side].group)) {
                count += models_.sides[side].stopOf[node.index()] ? 1U : 0U;
            }
            any = any || count > 0;
            return withCommas(count);
        });
        facts_.rows.back().differs = any;
    }

private:
    const Document& document(std::size_t side) const { return *models_.sides[side].document; }

    /// Asks `textOf` for each side that has a selection. A row with no text is left out.
    template <class TextOf>
    void add(const std::string& label, bool differs, const TextOf& textOf) {
        PairRow row{.label = label, .differs = differs};
        for (const std::size_t side : {kSideA, kSideB}) {
            if (!pair_[side].empty()) row.sides[side] = textOf(side);
        }
        if (!row.sides[kSideA].empty() || !row.sides[kSideB].empty()) facts_.rows.push_back(std::move(row));
    }

    const Node& node(std::size_t side) const { return models_.graph(side)[pair_[side].node]; }

    std::string describeValue(std::size_t side, ValueId value) const {
        return value ? toString(document(side).types[value]) + "  " + labelOf(models_.graph(side), value) : "";
    }

    void addSource() {
        const auto origin = [&](std::size_t side) {
            const Graph& graph = models_.graph(side);
            return pair_[side].node ? originOf(graph, pair_[side].node) : originOf(graph, pair_[side].value);
        };
        add("Source", false, [&](std::size_t side) { return describeOrigin(models_.graph(side), origin(side)); });
        add("Code", false, [&](std::size_t side) {
            return codeAt(document(side), document(side).provenance().location(origin(side).userFrame));
        });
    }

    void addAttributes(bool matched) {
        for (const std::size_t owner : {kSideA, kSideB}) {
            if (!pair_[owner].node) continue;
            for (const NamedAttribute& attribute : node(owner).attributes) {
                if (!told_.insert(attribute.name).second) continue;
                add(attribute.name, false, [&](std::size_t side) {
                    const Attribute* value = node(side).attributes.find(attribute.name);
                    return value != nullptr ? toString(*value) : std::string(matched ? "default" : "");
                });
                // For matched nodes the diff has the last word: it knows the defaults.
                if (matched || !pair_[1 - owner].node || facts_.rows.back().label != attribute.name) continue;
                PairRow& row = facts_.rows.back();
                row.differs = row.sides[kSideA] != row.sides[kSideB];
            }
        }
    }

    void addValues(const std::string& noun, std::vector<ValueId> Node::* list) {
        for (std::size_t i = 0; i < kMostOperands; ++i) {
            const std::string label = noun + std::to_string(i);
            if (told_.contains(label)) continue;
            add(label, false, [&](std::size_t side) {
                const std::vector<ValueId>& values = node(side).*list;
                return describeValue(side, i < values.size() ? values[i] : ValueId());
            });
        }
    }

    void addHistogram(const Change& change) {
        const LazyTensor a = constantOf(models_.graph(kSideA), change.valueA);
        const LazyTensor b = constantOf(models_.graph(kSideB), change.valueB);
        if (!a || !b || a.size() != b.size() || a.size() > kMostElements) return;
        if (facts_.histograms.size() == kMostHistograms) return;
        // Strings and complex numbers have no histogram, and the row has already said how much they changed.
        auto histogram = catching([&] { return histogramOf(a.load(), b.load()); });
        if (!histogram || (*histogram).reach == 0) return;
        facts_.histograms.push_back(std::move(*histogram));
        facts_.histograms.back().label = change.subject;
    }

    const ModelDiff& models_;
    const SelectedPair& pair_;
    PairFacts facts_;
    std::set<std::string> told_;  // Subjects that already have a row.
};

}  // namespace

PairFacts factsOf(const ModelDiff& models, const SelectedPair& pair, std::optional<std::size_t> stop) {
    FactFinder finder(models, pair);
    const Selection& either = pair[kSideA].empty() ? pair[kSideB] : pair[kSideA];
    if (either.node) finder.addNodes();
    if (either.value) finder.addValue();
    if (either.group) finder.addGroup();
    if (const std::optional<std::size_t> change = stop ? models.stops[*stop].interface : std::nullopt) {
        finder.addChange(models.diff.interface[*change]);
    } else if (either.value) {
        // A weight's change is recorded at the nodes that read it, and once is enough.
        for (const ChangedNode& changed : models.diff.changed) {
            for (const Change& each : changed.changes) {
                if (each.kind != ChangeKind::Weight || each.valueA != pair[kSideA].value) continue;
                finder.addChange(each);
                return finder.take();
            }
        }
    }
    return finder.take();
}

}  // namespace opscope::viewer
