#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/analysis/diff/damage.h>
#include <opscope/analysis/diff/damage_study.h>
#include <opscope/analysis/diff/stepped_run.h>
#include <opscope/analysis/measures.h>
#include <opscope/analysis/profile/kernel_calls.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

/// The tensors that a trace holds of its main block.
class Recorded {
public:
    Recorded(const Trace& trace, DamageSide& side, const char* name)
        : side_(side), name_(name), tensors_(trace.graph->values.size()) {
        for (const ObservedValue& value : trace.values) {
            if (!value.instance.empty()) continue;
            if (value.data && !value.data.whyUnavailable()) {
                tensors_[value.value.index()] = value.data;
                side.observe(value.value, value.data.load());
            }
        }
    }

    Datum stored(ValueId value) const {
        const LazyTensor& tensor = tensors_[value.index()] ? tensors_[value.index()] : side_.graph[value].weight;
        if (!tensor) {
            fail(fmt::format("trace {} does not hold the elements of {}", name_, quote(labelOf(side_.graph, value))),
                 "record a run that finishes with --values all, or give --inputs or --seed to run both graphs anew");
        }
        return tensor.load();
    }

    Datum real(ValueId value) const { return side_.decoded(value, stored(value)); }

    Feeds feeds() const {
        Feeds feeds;
        for (const ValueId input : side_.graph.main().inputs) {
            if (tensors_[input.index()] || !side_.graph[input].weight) feeds.emplace_back(input, stored(input));
        }
        return feeds;
    }

private:
    const DamageSide& side_;
    const char* name_;
    std::vector<LazyTensor> tensors_;
};

void requireSameInputs(const DamageStudy& study, const Recorded& a, const Recorded& b) {
    for (const auto& [inA, inB] : study.inputs) {
        if (!inA || !inB) continue;
        const Datum x = a.stored(inA);
        const Datum y = b.stored(inB);
        Discrepancy difference;
        difference.add(x, y);
        const bool sameType = x.tensor.type() == y.tensor.type();
        if (difference.relative() > (sameType ? 0 : unitRoundoff(x.tensor.type()) + unitRoundoff(y.tensor.type()))) {
            fail(fmt::format("the traces were recorded with different values of input {}",
                             quote(labelOf(study.a.graph, inA))),
                 "record both with the same --inputs, or give --inputs or --seed to run both graphs anew");
        }
    }
}

bool canRun(const Graph& graph) try {
    requireRunnable(graph);
    return true;
} catch (const Error&) {
    return false;
}

/// B's value less the error that it inherited, which is what A's nodes make of the two traces' earlier values.
/// A fault of either backend stays in it, and what both share does not.
Datum localValue(const Datum& a, const Datum& b, const Datum& fromA, const Datum& fromB) {
    if (const Tensor local = withoutInherited(b.tensor, fromA.tensor, fromB.tensor, a.tensor)) return local;
    Discrepancy unexplained;
    unexplained.add(fromB, b);
    return unexplained.relative() == 0 ? a : b;
}

DamagePass measureRecorded(const DamageStudy& study, const Recorded& a, const Recorded& b, bool evaluate) {
    DamagePass pass = study.newPass();
    for (std::size_t i = 0; i < study.outputs.size(); ++i) {
        const auto [inA, inB] = study.outputs[i];
        if (inA && inB) pass.outputs[i].add(a.real(inA), b.real(inB));
    }
    std::multimap<std::size_t, std::size_t> byStep;
    for (std::size_t i = 0; i < study.layers.size(); ++i)
        byStep.emplace(study.a.readyAfter(study.layers[i].layer.valueA), i);
    SteppedRun fromA(study.a.graph, evaluate ? a.feeds() : Feeds(), study.running());
    SteppedRun fromB = fromA;
    for (const auto& [step, index] : byStep) {
        advance(study.running().progress, "comparing values", step, study.a.graph.main().nodes.size());
        const ValueId value = study.layers[index].layer.valueA;
        const Datum x = a.real(value);
        const Datum y = b.real(study.layers[index].layer.valueB);
        Datum local;
        if (evaluate) {
            while (fromA.done() < step) {
                fromA.step();
                fromB.step();
            }
            local = localValue(x, y, study.a.decoded(value, fromA.value(value)),
                               study.a.decoded(value, fromB.value(value)));
            fromA.replace(value, study.a.encoded(value, x, fromA.value(value)));
            fromB.replace(value, study.a.encoded(value, y, fromB.value(value)));
        }
        study.record(pass, index, x, y, local);
    }
    return pass;
}

/// Milliseconds for each layer, and last for all kernels together: medians over the timed passes, if there are any.
std::vector<double> timesOf(const Trace& trace, const std::vector<PairedLayer>& layers,
                            std::vector<NodeId> DamageLayer::* region) {
    std::vector<std::size_t> layerOf(trace.graph->nodes.size(), layers.size());
    for (std::size_t i = 0; i < layers.size(); ++i) {
        for (const NodeId node : layers[i].layer.*region) layerOf[node.index()] = std::min(layerOf[node.index()], i);
    }
    const std::vector<MeasuredPass> passes = measuredPasses(trace);
    if (passes.empty()) return {};
    std::vector<std::vector<double>> times(layers.size() + 1, std::vector<double>(passes.size()));
    for (std::size_t pass = 0; pass < passes.size(); ++pass) {
        for (const NestedCall& call : nestCalls(trace, passes[pass].kernels)) {
            const KernelEvent& kernel = trace.kernels[call.kernel];
            // Its time is part of its owner's, unless the owner was inlined and so has no kernel.
            if (!kernel.instance.empty() && call.host != NestedCall::kNoHost) continue;
            const double ms = static_cast<double>(kernel.durationNs) / 1e6;
            times.back()[pass] += ms;
            std::size_t layer = kernel.instance.empty() ? layers.size() : layerOf[kernel.instance.front().node.index()];
            for (const NodeId node : kernel.nodes) layer = std::min(layer, layerOf[node.index()]);
            if (layer < layers.size()) times[layer][pass] += ms;
        }
    }
    std::vector<double> medians;
    medians.reserve(times.size());
    for (std::vector<double>& ofLayer : times) medians.push_back(medianOf(std::move(ofLayer)).value_or(0));
    return medians;
}

std::optional<DamageTimes> compareTimes(const Trace& a, const Trace& b, const std::vector<PairedLayer>& layers) {
    const std::vector<double> inA = timesOf(a, layers, &DamageLayer::regionA);
    const std::vector<double> inB = timesOf(b, layers, &DamageLayer::regionB);
    if (inA.empty() || inB.empty()) return std::nullopt;
    DamageTimes times{inA.back(), inB.back(), {}};
    for (std::size_t i = 0; i < layers.size(); ++i) {
        if (inA[i] > 0 || inB[i] > 0) times.layers.push_back({layers[i].layer, inA[i], inB[i]});
    }
    std::stable_sort(times.layers.begin(), times.layers.end(), [](const LayerTime& x, const LayerTime& y) {
        return std::abs(x.msB - x.msA) > std::abs(y.msB - y.msA);
    });
    return times;
}

}  // namespace

DamageReport measureDamage(const Trace& a, const Trace& b, const GraphDiff& diff, const DamageOptions& options) {
    DamageStudy study(*a.graph, *b.graph, diff, options);
    const Recorded recordedA(a, study.a, "A");
    const Recorded recordedB(b, study.b, "B");
    requireSameInputs(study, recordedA, recordedB);
    const bool evaluate = canRun(*a.graph);
    DamagePass pass = study.pairUp([&] { return measureRecorded(study, recordedA, recordedB, evaluate); });
    if (evaluate) study.followToOutputs(pass, recordedA.feeds());
    study.add(pass);
    DamageReport report = study.report();
    report.times = compareTimes(a, b, study.layers);
    const auto lacksElements = [](const Trace& trace) {
        return std::any_of(trace.values.begin(), trace.values.end(),
                           [](const ObservedValue& one) { return !one.data; });
    };
    if (lacksElements(a) || lacksElements(b)) {
        report.notes.emplace_back(
            "a trace holds only the statistics of some values, so a layer may span many nodes, any of which may be to "
            "blame; record both with --values all");
    }
    if (!evaluate) {
        report.notes.emplace_back(
            "A cannot be run (it lacks weights or ops), so the error added is estimated from the growth of the "
            "accumulated error");
    }
    return report;
}

}  // namespace opscope
