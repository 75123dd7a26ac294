// Plants single faults in models and counts how often compare names the right node. See docs/performance.md.
//   opscope-bench-mutations FOLDER...    each holds model.onnx and inputs.npz
// A faulty run is oneDNN's, with one node's result replaced by what the faulty node gives for oneDNN's operands.
#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/ir/describe.h>
#include <opscope/load/inputs.h>

#include "mutations_faults.h"

namespace opscope::bench {
namespace {

constexpr std::size_t kFaultsOfEachKind = 42;
constexpr std::size_t kLeastFaults = 300;
constexpr double kLeastMove = 1e-4;
constexpr std::array<const char*, 3> kModes{"every value", "fusion on", "one in ten"};

Trace runOnOneDnn(const std::shared_ptr<const Graph>& graph, const Feeds& feeds, Record record) {
    return runGraph(graph, feeds, {.backend = "onednn", .threads = 1, .record = record});
}

/// A model and its correct run.
struct Subject {
    explicit Subject(const std::string& folder) : name(folder.substr(folder.rfind('/') + 1)) {
        const Model model = openModel(folder + "/model.onnx");
        graph = model.graph;
        feeds = prepareInputs(model, {.files = {folder + "/inputs.npz"}}).feeds;
        values.resize(graph->values.size());
        materialised.resize(values.size());
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (graph->values[i].weight) values[i] = graph->values[i].weight.load();
        }
        const Trace clean = runOnOneDnn(graph, feeds, Record::Everything);
        for (const ObservedValue& seen : clean.values) {
            if (seen.instance.empty()) values[seen.value.index()] = seen.data.load();
            if (seen.type != ElementType::Bool && bitWidth(seen.type) < 32) float32 = false;
        }
        for (const ObservedValue& seen : runOnOneDnn(graph, feeds, Record::Statistics).values)
            materialised[seen.value.index()] = true;
        const std::vector<NodeId>& folded = clean.run->foldedNodes;
        for (const NodeId id : graph->main().nodes) {
            const ValueId output = (*graph)[id].outputs[0];
            if (!output || std::find(folded.begin(), folded.end(), id) != folded.end()) continue;
            const Tensor& result = values[output.index()].tensor;
            if (result.type() == ElementType::Float32 && result.size() > 0) sites.push_back(id);
        }
    }

    std::string name;
    std::shared_ptr<const Graph> graph;
    Feeds feeds;
    std::vector<Datum> values;
    std::vector<bool> materialised;  ///< By value: whether oneDNN shows it with fusion on.
    std::vector<NodeId> sites;
    bool float32 = true;
};

/// A trace of the original graph in which, as in a dump, every node's result is the backend's.
Trace faultyRun(const Subject& subject, NodeId planted, const Tensor& wrong) {
    Graph graph = *subject.graph;
    const ValueId result = graph[planted].outputs[0];
    const ValueId unused = graph.addValue(Graph::kMain, "unused");
    graph[planted].outputs[0] = unused;
    graph[unused].producer = planted;
    graph[result].producer = {};
    graph[result].declared = typeOf(wrong);
    graph.main().inputs.push_back(result);
    graph.seal();
    Feeds feeds = subject.feeds;
    feeds.emplace_back(result, wrong);

    Trace trace = runOnOneDnn(std::make_shared<const Graph>(std::move(graph)), feeds, Record::Everything);
    trace.graph = subject.graph;
    trace.kernels.clear();
    trace.run->fallbackNodes.clear();
    std::erase_if(trace.values,
                  [&](const ObservedValue& seen) { return seen.value == unused || !seen.instance.empty(); });
    for (ObservedValue& seen : trace.values) {
        if ((*trace.graph)[seen.value].producer) seen.producer = Producer::Backend;
    }
    return trace;
}

Trace observedIn(std::size_t mode, Trace trace, const Subject& subject, Random& random) {
    const std::vector<ValueId>& outputs = subject.graph->main().outputs;
    std::erase_if(trace.values, [&](const ObservedValue& seen) {
        if (mode == 0 || seen.producer != Producer::Backend) return false;
        if (std::find(outputs.begin(), outputs.end(), seen.value) != outputs.end()) return false;
        return mode == 1 ? !subject.materialised[seen.value.index()] : random.bits() % 10 != 0;
    });
    trace.judgements = judgeTrace(trace);
    return trace;
}

struct Tally {
    std::size_t planted = 0;
    std::size_t moved = 0;
    std::size_t wrongBlames = 0;
    std::array<std::vector<std::size_t>, kModes.size()> regions;  ///< The sizes of those that hold the node.

    void add(const Tally& other) {
        planted += other.planted;
        moved += other.moved;
        wrongBlames += other.wrongBlames;
        for (std::size_t mode = 0; mode < kModes.size(); ++mode)
            regions[mode].insert(regions[mode].end(), other.regions[mode].begin(), other.regions[mode].end());
    }

    void print(const char* name) {
        fmt::print("{:18}{:8}{:7}", name, planted, moved);
        for (std::vector<std::size_t>& sizes : regions) {
            std::sort(sizes.begin(), sizes.end());
            const double share = 100.0 * static_cast<double>(sizes.size()) / std::max(static_cast<double>(moved), 1.0);
            fmt::print("{:10.1f}%{:7}{:8}", share, sizes.empty() ? 0 : sizes[sizes.size() / 2],
                       sizes.empty() ? 0 : sizes.back());
        }
        fmt::print("\n");
    }
};

/// What became of the fault in the first region that holds the node, as a reason for a miss.
std::string verdictOn(const Trace& trace, const Site& site) {
    for (const Judgement& judgement : trace.judgements) {
        if (std::find(judgement.region.begin(), judgement.region.end(), site.id) == judgement.region.end()) continue;
        const double move = relativeDifference(findValue(trace, judgement.value)->data.load(),
                                               site.values[judgement.value.index()].tensor);
        return fmt::format("{}, at {:.2g} of the bound; its region of {} ends in a value that moved by {:.2g}",
                           toString(judgement.verdict), judgement.boundRatio, judgement.region.size(), move);
    }
    return "in no region";
}

void measure(const Subject& subject, const Site& site, const FaultKind& kind, const Tensor& wrong, Tally& tally) {
    const double move = relativeDifference(wrong, site.result());
    const bool moved = move > kLeastMove;
    ++tally.planted;
    tally.moved += moved ? 1 : 0;
    const std::string title =
        fmt::format("{} in {} {}, moved by {:.2g}", kind.name, subject.name, nodeTitle(site.graph, site.id), move);
    const Trace everything = faultyRun(subject, site.id, wrong);
    Random random(std::uint64_t{1000} * site.id.index() + tally.planted);
    for (std::size_t mode = 0; mode < kModes.size(); ++mode) {
        const Trace trace = observedIn(mode, everything, subject, random);
        const Comparison comparison = summariseComparison(trace);
        const auto holds = [&](const std::vector<NodeId>& region) {
            return std::find(region.begin(), region.end(), site.id) != region.end();
        };
        for (const std::size_t fault : comparison.faults) {
            const std::vector<NodeId>& region = trace.judgements[fault].region;
            if (holds(region)) continue;
            ++tally.wrongBlames;
            fmt::print("WRONG BLAME ({}): {}: {}\n", kModes[mode], title, nodeTitle(site.graph, region.back()));
        }
        if (!moved) continue;
        if (mode == 0 ? comparison.culprit == site.id : holds(comparison.culpritRegion)) {
            tally.regions[mode].push_back(comparison.culpritRegion.size());
        } else {
            fmt::print("miss ({}): {}: {}\n", kModes[mode], title, verdictOn(trace, site));
        }
    }
}

/// The models take turns, each drawing from its nodes without replacement.
Tally plantAll(const std::vector<Subject>& subjects, const FaultKind& kind, Random& random) {
    Tally tally;
    std::vector<std::vector<NodeId>> left;
    for (const Subject& subject : subjects) left.push_back(subject.sites);
    const auto any = [](const std::vector<NodeId>& sites) { return !sites.empty(); };
    for (std::size_t turn = 0; tally.planted < kFaultsOfEachKind && std::any_of(left.begin(), left.end(), any);
         ++turn) {
        const Subject& subject = subjects[turn % subjects.size()];
        std::vector<NodeId>& sites = left[turn % subjects.size()];
        while (!sites.empty()) {
            std::swap(sites[random.bits() % sites.size()], sites.back());
            const Site site{*subject.graph, sites.back(), subject.values};
            sites.pop_back();
            const Tensor wrong = kind.plant(site, random);
            if (!wrong) continue;
            measure(subject, site, kind, wrong, tally);
            break;
        }
    }
    return tally;
}

int run(const std::vector<std::string>& folders) {
    std::vector<Subject> subjects;
    for (const std::string& folder : folders) {
        if (!subjects.emplace_back(folder).float32) subjects.pop_back();
    }
    Random random(1);
    std::vector<Tally> tallies;
    for (const FaultKind& kind : kFaultKinds) tallies.push_back(plantAll(subjects, kind, random));

    fmt::print("\n{:33}{:>26}{:>26}{:>26}\n{:18}{:>8}{:>7}", fmt::format("{} float32 models", subjects.size()),
               kModes[0], kModes[1], kModes[2], "fault", "planted", "moved");
    for (std::size_t mode = 0; mode < kModes.size(); ++mode)
        fmt::print("{:>11}{:>7}{:>8}", "found", "median", "largest");
    fmt::print("\n");
    Tally total;
    for (std::size_t kind = 0; kind < tallies.size(); ++kind) {
        tallies[kind].print(kFaultKinds[kind].name);
        total.add(tallies[kind]);
    }
    total.print("all");
    const bool met =
        total.planted >= kLeastFaults && 100 * total.regions[0].size() >= 99 * total.moved && total.wrongBlames == 0;
    fmt::print("\nRegions blamed wrongly: {}.\nTargets ({} faults, 99% found with every value, no wrong blame): {}.\n",
               total.wrongBlames, kLeastFaults, met ? "met" : "MISSED");
    return met ? 0 : 1;
}

}  // namespace
}  // namespace opscope::bench

int main(int argc, char** argv) {
    try {
        return opscope::bench::run({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        fmt::print(stderr, "error: {}\n", error.what());
        return 2;
    }
}
