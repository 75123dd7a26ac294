#include <algorithm>

#include <fmt/core.h>

#include <opscope/analysis/diff/damage.h>
#include <opscope/analysis/diff/damage_study.h>
#include <opscope/analysis/diff/stepped_run.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

Datum fedAs(const DamageSide& side, ValueId input, const Datum& datum) {
    const Type& declared = side.graph[input].declared;
    Datum fed = datum;
    if (datum.tensor && declared.element != ElementType::Undefined && declared.element != datum.tensor.type()) {
        const bool quantised = isFloat(datum.tensor.type()) && side.gridOf(input);
        fed = quantised ? side.encoded(input, datum, Tensor(declared.element, datum.tensor.shape()))
                        : Datum(datum.tensor.converted(declared.element));
    }
    if (contradicts(declared, typeOf(fed))) {
        fail(fmt::format("B's input {} is {}, but A's is given {}", quote(labelOf(side.graph, input)),
                         toString(declared), toString(typeOf(datum))),
             "choose sizes that fit both with --input-shapes or --dim");
    }
    return fed;
}

Feeds feedsForB(const DamageStudy& study, const Feeds& feedsA) {
    Feeds feeds;
    for (const auto& [input, datum] : feedsA) {
        ValueId partner;
        for (const ValuePair& pair : study.inputs) {
            if (pair.a == input) partner = pair.b;
        }
        for (const ValueId other : study.b.graph.main().inputs) {  // One that overrides a default.
            if (!partner && study.b.graph[other].weight && study.b.graph[other].name == study.a.graph[input].name)
                partner = other;
        }
        if (partner) feeds.emplace_back(partner, fedAs(study.b, partner, datum));
    }
    return feeds;
}

void observeRun(DamageSide& side, const char* name, const Feeds& feeds, const InterpreterOptions& options) try {
    for (const auto& [input, datum] : feeds) side.observe(input, datum);
    for (SteppedRun run(side.graph, feeds, options); !run.finished();) {
        advance(options.progress, "running", run.done(), side.graph.main().nodes.size());
        for (const ValueId result : run.step().outputs) {
            if (result) side.observe(result, run.value(result));
        }
    }
} catch (const Error& error) {
    Diagnostic why = error.diagnostic();
    why.notes.push_back(fmt::format("while running {}", name));
    throw Error(std::move(why));
}

/// A's value can only be put into B's integers rounded, and that rounding is the earlier layer's error. This runs A
/// from the same rounded values, so that what it causes can be taken out of the next layer's.
class RoundedRun {
public:
    RoundedRun(const DamageStudy& study, SteppedRun run) : study_(study), run_(std::move(run)) {
        for (const PairedLayer& paired : study.layers) {
            const ValueId value = paired.layer.valueB;
            const bool real = study.b.graph[study.b.graph[value].producer].op == "DequantizeLinear";
            const std::optional<QuantisedGrid> grid = real ? std::nullopt : study.b.gridOf(value);
            if (grid) integers_[paired.layer.valueA] = {value, grid->type};
        }
    }

    void step(const SteppedRun& exact) {
        if (!integers_.empty()) run_.step(&exact);
    }

    /// Returns what was computed for a paired value, or no datum if B has no integers, and puts `exact` in its place.
    Datum exchange(ValueId value, const Datum& exact) {
        if (integers_.empty()) return {};
        Datum computed = study_.a.decoded(value, run_.value(value));
        Datum real = study_.a.decoded(value, exact);
        if (const auto found = integers_.find(value); found != integers_.end() && isFloat(real.tensor.type())) {
            const auto [inB, type] = found->second;
            real = study_.b.decoded(inB, study_.b.encoded(inB, real, Tensor(type, real.tensor.shape())));
        }
        run_.replace(value, study_.a.encoded(value, real, exact));
        return computed;
    }

private:
    const DamageStudy& study_;
    SteppedRun run_;
    std::map<ValueId, std::pair<ValueId, ElementType>> integers_;
};

/// Runs B twice in step, once by itself and once with A's value put in at every pair, and A as far as they need it.
DamagePass measureSample(const DamageStudy& study, const Feeds& feedsA, const Feeds& feedsB) {
    const InterpreterOptions options = study.running();
    SteppedRun runA(study.a.graph, feedsA, options);
    SteppedRun runB(study.b.graph, feedsB, options);
    SteppedRun guided = runB;
    RoundedRun roundedA(study, runA);
    std::vector<std::size_t> uses(study.a.graph.values.size());
    for (const PairedLayer& paired : study.layers) ++uses[paired.layer.valueA.index()];
    std::map<ValueId, std::pair<Datum, Datum>> waiting;  // A's values that B has not reached, exact and rounded.

    DamagePass pass = study.newPass();
    for (std::size_t i = 0; i < study.layers.size(); ++i) {
        advance(options.progress, "comparing values", i, study.layers.size());
        const DamageLayer& layer = study.layers[i].layer;
        while (runA.done() < study.a.readyAfter(layer.valueA)) {
            const Node& node = runA.step();
            roundedA.step(runA);
            for (const ValueId result : node.outputs) {
                if (result && uses[result.index()] > 0)
                    waiting[result] = {runA.value(result), roundedA.exchange(result, runA.value(result))};
            }
        }
        while (runB.done() < study.b.readyAfter(layer.valueB)) {
            runB.step();
            guided.step(&runB);
        }
        const auto [exact, rounded] = waiting.at(layer.valueA);
        const Datum expected = study.a.decoded(layer.valueA, exact);
        if (--uses[layer.valueA.index()] == 0) waiting.erase(layer.valueA);
        const Datum local = guided.value(layer.valueB);
        Datum own = study.b.decoded(layer.valueB, local);
        if (const Tensor net = withoutInherited(own.tensor, expected.tensor, rounded.tensor, own.tensor))
            own = net.converted(own.tensor.type());
        study.record(pass, i, expected, study.b.decoded(layer.valueB, runB.value(layer.valueB)), own);
        const LayerErrors& errors = pass.layers[i];
        if (errors.accumulated.relative() > 0 || (errors.local && errors.local->relative() > 0))
            guided.replace(layer.valueB, study.b.encoded(layer.valueB, expected, local));
    }
    while (!runA.finished()) runA.step();
    while (!runB.finished()) runB.step();
    for (std::size_t i = 0; i < study.outputs.size(); ++i) {
        const auto [inA, inB] = study.outputs[i];
        if (inA && inB)
            pass.outputs[i].add(study.a.decoded(inA, runA.value(inA)), study.b.decoded(inB, runB.value(inB)));
    }
    return pass;
}

}  // namespace

DamageReport measureDamage(const Graph& a, const Graph& b, const GraphDiff& diff, std::size_t samples,
                           FunctionRef<Feeds(std::size_t)> feedsOf, const DamageOptions& options) {
    if (samples == 0) fail("there are no samples to run", "give at least one");
    DamageStudy study(a, b, diff, options);
    for (const ValuePair& input : study.inputs) {
        if (!input.a) {
            fail(fmt::format("B's input {} has no counterpart in A", quote(labelOf(b, input.b))),
                 "swap the models, so that the first has every input");
        }
    }
    for (std::size_t sample = 0; sample < samples; ++sample) {
        const Feeds feedsA = feedsOf(sample);
        const Feeds feedsB = feedsForB(study, feedsA);
        const auto measure = [&] { return measureSample(study, feedsA, feedsB); };
        if (sample == 0) {
            observeRun(study.a, "A", feedsA, study.running());
            observeRun(study.b, "B", feedsB, study.running());
        }
        DamagePass pass = sample == 0 ? study.pairUp(measure) : measure();
        study.followToOutputs(pass, feedsA);
        study.add(pass);
    }
    return study.report();
}

}  // namespace opscope
