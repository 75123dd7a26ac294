#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include <opscope/analysis/diff/damage_study.h>
#include <opscope/analysis/diff/stepped_run.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>

namespace opscope {
namespace {

constexpr double kRounding = 1e-5;  ///< The relative error that reordering float32 arithmetic may add in a layer.
constexpr double kLargeError = 0.1;
constexpr int kMostTrials = 4;

/// Following an error costs up to a run of A. Small graphs get as many runs as compute this many elements.
constexpr std::size_t kFollowedElements = 40'000'000;
constexpr std::size_t kFewestFollowed = 8;

double localError(const LayerErrors& errors) {
    return errors.local ? errors.local->relative() : 0;
}

/// The mean over the channels of each one's relative error, which one large channel cannot hide.
double channelError(const Tensor& a, const Tensor& b) {
    if (!isFloat(a.type()) || !isFloat(b.type()) || a.shape() != b.shape() || a.rank() < 2 || a.size() == 0) return 0;
    const std::vector<double> x = a.toDoubles();
    const std::vector<double> y = b.toDoubles();
    double worst = 0;
    for (const std::size_t axis : std::set<std::size_t>{1, a.rank() - 1}) {
        const auto channels = static_cast<std::size_t>(a.shape()[axis]);
        const std::size_t run = axis == 1 ? a.size() / static_cast<std::size_t>(a.shape()[0]) / channels : 1;
        std::vector<double> noise(channels);
        std::vector<double> energy(channels);
        for (std::size_t first = 0, c = 0; first < x.size(); first += run, c = c + 1 == channels ? 0 : c + 1) {
            for (std::size_t i = first; i < first + run; ++i) {
                noise[c] += (x[i] - y[i]) * (x[i] - y[i]);
                energy[c] += x[i] * x[i] + y[i] * y[i];
            }
        }
        double sum = 0;
        for (std::size_t c = 0; c < channels; ++c) {
            if (energy[c] > 0 && std::isfinite(energy[c])) sum += 2 * noise[c] / energy[c];
        }
        worst = std::max(worst, std::sqrt(sum / static_cast<double>(channels)));
    }
    return worst;
}

void countClipped(LayerErrors& errors, const Tensor& a, const QuantisedGrid& grid) {
    const double low = (lowestValue(grid.type) - grid.zero - 0.5) * grid.scale;
    const double high = (highestValue(grid.type) - grid.zero + 0.5) * grid.scale;
    for (const double element : a.toDoubles()) errors.clipped += element < low || element > high ? 1 : 0;
    errors.clippable += a.size();
}

}  // namespace

Tensor withoutInherited(const Tensor& value, const Tensor& clean, const Tensor& hurt, const Tensor& fallback) {
    for (const Tensor* tensor : {&value, &clean, &hurt, &fallback}) {
        if (!isFloat(tensor->type()) || tensor->shape() != value.shape()) return {};
    }
    std::vector<double> result = value.toDoubles();
    const std::vector<double> before = clean.toDoubles();
    const std::vector<double> after = hurt.toDoubles();
    for (std::size_t i = 0; i < result.size(); ++i) {
        const double inherited = after[i] - before[i];
        result[i] = std::isfinite(inherited) ? result[i] - inherited : fallback.get(i);
    }
    return Tensor::fromDoubles(ElementType::Float64, value.shape(), result);
}

DamageStudy::DamageStudy(const Graph& graphA, const Graph& graphB, const GraphDiff& diff, const DamageOptions& options)
    : a(graphA, diff.match.nodeInB),
      b(graphB, diff.match.nodeInA),
      inputs(pairPorts(graphA, requiredInputs(graphA), graphB, requiredInputs(graphB), diff.match)),
      outputs(pairPorts(graphA, graphA.main().outputs, graphB, graphB.main().outputs, diff.match)),
      diff_(diff),
      options_(options) {
    if (std::none_of(outputs.begin(), outputs.end(), [](const ValuePair& pair) { return pair.a && pair.b; }))
        fail("one of the graphs has no outputs, so there are no results to compare", "leave out --run");
}

double DamageStudy::rounding() const {
    return std::min(kRounding, options_.threshold / 10);
}

bool DamageStudy::unpair(const std::vector<std::size_t>& dropped) {
    bool any = false;
    for (const std::size_t index : dropped) {
        const ValueId value = layers[index].layer.valueB;
        if (std::any_of(outputs.begin(), outputs.end(), [&](const ValuePair& pair) { return pair.b == value; }))
            continue;
        inA_[value.index()] = {};
        any = true;
    }
    if (any) layers = layersOf(a, b, inA_, diff_);
    return any;
}

/// A layer that does worse on A's values than on B's own expects something else than A's values: the pairs before it
/// that differ by more than it does are not the same quantity.
std::vector<std::size_t> DamageStudy::refutedLayers(const DamagePass& pass) const {
    std::set<std::size_t> refuted;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const double limit = 2 * pass.layers[i].accumulated.relative() + kRounding;
        if (localError(pass.layers[i]) <= 1.5 * limit) continue;
        std::vector<std::size_t> open = layers[i].before;
        while (!open.empty()) {
            const std::size_t earlier = open.back();
            open.pop_back();
            if (pass.layers[earlier].accumulated.relative() > limit && refuted.insert(earlier).second)
                open.insert(open.end(), layers[earlier].before.begin(), layers[earlier].before.end());
        }
    }
    return {refuted.begin(), refuted.end()};
}

/// The few layers before this one, back to one that adds a large error. Empty if there is none so near.
std::vector<std::size_t> DamageStudy::layersSinceLargeError(const DamagePass& pass, std::size_t layer) const {
    for (std::size_t earlier : layers[layer].before) {
        std::vector<std::size_t> path;
        while (path.size() < 4) {
            path.push_back(earlier);
            if (localError(pass.layers[earlier]) > kLargeError) return path;
            if (layers[earlier].before.size() != 1) break;
            earlier = layers[earlier].before[0];
        }
    }
    return {};
}

DamagePass DamageStudy::pairUp(FunctionRef<DamagePass()> measure) {
    std::size_t elements = 1;
    for (std::size_t i = 0; i < a.graph.values.size(); ++i) elements += 100 + elementCount(a.shape(ValueId(i)));
    mostFollowed_ = std::max(kFewestFollowed, kFollowedElements / elements);

    std::vector<ValuePair> known = inputs;
    known.insert(known.end(), outputs.begin(), outputs.end());
    inA_ = pairValues(a, b, known, options_.progress);
    layers = layersOf(a, b, inA_, diff_);
    DamagePass pass = measure();
    for (int round = 0; round < kMostTrials && unpair(refutedLayers(pass)); ++round) pass = measure();

    // Behind a real fault everything differs, which hides the sign above. So where one large error closely follows
    // another, see whether the second undoes the first.
    std::set<ValueId> tried;
    for (std::size_t i = 0; i < layers.size() && tried.size() < kMostTrials; ++i) {
        const ValueId value = layers[i].layer.valueB;
        const double error = localError(pass.layers[i]);
        if (error <= kLargeError || tried.contains(value)) continue;
        const std::vector<ValueId> kept = inA_;
        if (!unpair(layersSinceLargeError(pass, i))) continue;
        tried.insert(value);
        DamagePass trial = measure();
        std::size_t moved = 0;
        while (layers[moved].layer.valueB != value) ++moved;
        if (localError(trial.layers[moved]) < error / 3) {
            pass = std::move(trial);
            i = moved;
        } else {
            inA_ = kept;
            layers = layersOf(a, b, inA_, diff_);
        }
    }
    total_ = newPass();
    return pass;
}

DamagePass DamageStudy::newPass() const {
    DamagePass pass;
    pass.layers.resize(layers.size());
    pass.outputs.resize(outputs.size());
    return pass;
}

void DamageStudy::record(DamagePass& pass, std::size_t layer, const Datum& valueA, const Datum& valueB,
                         const Datum& localB) const {
    LayerErrors& errors = pass.layers[layer];
    errors.accumulated.add(valueA, valueB);
    std::optional<QuantisedGrid> grid = b.gridOf(layers[layer].layer.valueB);
    if (valueB.tensor.type() == ElementType::Float16) grid = QuantisedGrid{1, 0, ElementType::Float16};
    if (grid && isFloat(valueA.tensor.type())) countClipped(errors, valueA.tensor, *grid);
    if (!localB) return;
    errors.local.emplace().add(valueA, localB);
    const double error = localError(errors);
    if (error == 0 || std::isinf(error) || !valueA.tensor) return;
    const double suspicion = std::max(error, error > rounding() ? channelError(valueA.tensor, localB.tensor) : 0);
    if (suspicion <= rounding()) return;
    pass.followed[layer] = localB;
    pass.suspicion.emplace(suspicion, layer);
    if (pass.followed.size() > mostFollowed_) {
        pass.followed.erase(pass.suspicion.begin()->second);
        pass.suspicion.erase(pass.suspicion.begin());
    }
}

void DamageStudy::followToOutputs(DamagePass& pass, const Feeds& feedsA) const {
    if (pass.followed.empty()) return;
    const std::vector<Datum> expected = evaluateGraph(a.graph, feedsA, running());
    std::multimap<std::size_t, std::size_t> byStep;
    for (const auto& entry : pass.followed) byStep.emplace(a.readyAfter(layers[entry.first].layer.valueA), entry.first);
    SteppedRun clean(a.graph, feedsA, running());
    std::size_t done = 0;
    for (const auto& [step, layer] : byStep) {
        advance(options_.progress, "following errors to the outputs", done++, byStep.size());
        while (clean.done() < step) clean.step();
        const ValueId value = layers[layer].layer.valueA;
        SteppedRun hurt = clean;
        hurt.replace(value, a.encoded(value, pass.followed.at(layer), clean.value(value)));
        std::vector<Discrepancy>& found = pass.layers[layer].atOutputs;
        found.resize(expected.size());
        try {
            while (!hurt.finished()) hurt.step();
            for (std::size_t i = 0; i < found.size(); ++i)
                found[i].add(expected[i], hurt.value(a.graph.main().outputs[i]));
        } catch (const Error& error) {  // The error may have become an index that is out of range.
            advance(options_.progress, "following errors to the outputs", done, byStep.size());
            found[0].setIncomparable(error.diagnostic().cause);
        }
    }
}

void DamageStudy::add(const DamagePass& pass) {
    ++samples_;
    for (std::size_t i = 0; i < outputs.size(); ++i) total_.outputs[i].add(pass.outputs[i]);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        LayerErrors& total = total_.layers[i];
        const LayerErrors& errors = pass.layers[i];
        if (errors.local) (total.local ? *total.local : total.local.emplace()).add(*errors.local);
        total.accumulated.add(errors.accumulated);
        total.atOutputs.resize(std::max(total.atOutputs.size(), errors.atOutputs.size()));
        for (std::size_t j = 0; j < errors.atOutputs.size(); ++j) total.atOutputs[j].add(errors.atOutputs[j]);
        total.clipped += errors.clipped;
        total.clippable += errors.clippable;
    }
}

double DamageStudy::addedBy(std::size_t layer) const {
    const LayerErrors& errors = total_.layers[layer];
    if (errors.local) return errors.local->relative();
    double inherited = 0;
    for (const std::size_t earlier : layers[layer].before)
        inherited = std::max(inherited, total_.layers[earlier].accumulated.relative());
    const double error = errors.accumulated.relative();
    return error > inherited ? error - inherited : 0;
}

DamageReport DamageStudy::report() const {
    DamageReport report;
    report.samples = samples_;
    report.threshold = options_.threshold;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        OutputDifference output{outputs[i].a, outputs[i].b, total_.outputs[i]};
        if (!output.a || !output.b) output.difference.setIncomparable(output.a ? "only in A" : "only in B");
        output.exceeded = output.difference.relative() > options_.threshold;
        report.exceeded = report.exceeded || output.exceeded;
        report.outputs.push_back(std::move(output));
    }
    std::set<ValueId> listed;
    std::size_t unfollowed = 0;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        if (!listed.insert(layers[i].layer.valueA).second || addedBy(i) <= rounding()) continue;
        const LayerErrors& errors = total_.layers[i];
        Damage damage{layers[i].layer, addedBy(i), errors.local, errors.accumulated, {}, {}};
        for (const Discrepancy& output : errors.atOutputs)
            damage.atOutputs = std::max(damage.atOutputs.value_or(0), output.relative());
        if (errors.clippable > 0)
            damage.clipped = static_cast<double>(errors.clipped) / static_cast<double>(errors.clippable);
        if (errors.local && !damage.atOutputs && std::isfinite(damage.added)) ++unfollowed;
        report.damage.push_back(std::move(damage));
    }
    report.pairs = listed.size();
    const auto harm = [](const Damage& damage) {
        return std::pair(std::isinf(damage.added) ? damage.added : damage.atOutputs.value_or(-1), damage.added);
    };
    std::stable_sort(report.damage.begin(), report.damage.end(),
                     [&](const Damage& x, const Damage& y) { return harm(x) > harm(y); });
    if (unfollowed > 0) {
        report.notes.push_back(fmt::format("not followed to the outputs, and ranked last: {} with the smallest errors",
                                           countOf(unfollowed, "layer")));
    }
    return report;
}

}  // namespace opscope
