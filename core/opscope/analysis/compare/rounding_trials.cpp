// A worst-case bound grows some tenfold at each matrix product, as it lets every error pull the same way. So a long
// region is also run a few more times, with each node's result moved by the whole of that node's own rounding bound,
// which is well past what a correct kernel does. A multiple of the largest drift in any trial then caps the bound.
//
// Trials can miss a jump. So they stop at each op that has one (a comparison, a rounding, a quantisation) and at each
// singularity. Such an op keeps its worst-case bound, and trials begin afresh from both ends of that.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string_view>

#include <opscope/analysis/compare/rounding_trials.h>
#include <opscope/base/hash.h>
#include <opscope/base/progress.h>
#include <opscope/base/words.h>

namespace opscope {
namespace {

/// In the units of lengthOf(): two products in a row.
constexpr int kLongRegion = 16;

/// The cap is (kSafety + kSmallSampleSafety / √n) times the largest drift, where n drifts are of about that size.
constexpr double kSafety = 3;
constexpr double kSmallSampleSafety = 8;

/// The share of a bound that may be a bias, as of a polynomial that approximates exp.
constexpr double kBias = 0.25;

enum class Noise : std::uint8_t {
    Random,
    Mirrored,  ///< The opposite of Random with the same seed.
    ByValue,   ///< Equal elements move alike, as they do in a kernel, so that averaging does not cancel them.
    Bias,
    Up,
    Down
};
constexpr std::array kRoundingNoise{Noise::Random, Noise::Random, Noise::ByValue, Noise::Bias};
constexpr std::array kStartingNoise{Noise::Random, Noise::Mirrored, Noise::Up, Noise::Down};

int lengthOf(OpCategory category) {
    switch (category) {
    case OpCategory::Constant:
    case OpCategory::Shape:
    case OpCategory::Movement:
        return 0;
    case OpCategory::Activation:
    case OpCategory::Elementwise:
    case OpCategory::Quantisation:
        return 1;
    case OpCategory::Pooling:
    case OpCategory::Normalisation:
    case OpCategory::Reduction:
        return kLongRegion / 4;
    case OpCategory::ControlFlow:
        return kLongRegion;
    default:
        return kLongRegion / 2;
    }
}

/// Whether a float result may jump as a float operand moves.
bool jumps(const Graph& graph, const Node& node) {
    const OpCategory category = categoryOf(graph, node);
    if (category == OpCategory::Other || category == OpCategory::Quantisation) return true;
    if (node.domain == "stablehlo") {
        return isOneOf(node.op, {"floor", "ceil", "round_nearest_even", "round_nearest_afz", "sign", "remainder",
                                 "atan2", "reduce_precision", "bitcast_convert"});
    }
    return isOneOf(node.op,
                   {"Floor", "Ceil", "Round", "Sign", "Mod", "Hardmax", "Shrink", "BitCast", "ThresholdedRelu"});
}

/// Whether the operands after the first say where to read it, so that the result may jump as they move.
bool samples(const Node& node) {
    return isOneOf(node.op, {"Resize", "Upsample", "GridSample", "RoiAlign", "MaxRoiPool", "DeformConv"});
}

/// From here on a number stands for infinity in a mask, and absorbs whatever is added to it.
double maskMagnitude(ElementType type) {
    return highestValue(type) / 2;
}

bool hasFiniteBound(const Datum& datum) {
    const std::span<const double> bounds = datum.bound.as<double>();
    for (std::size_t i = 0; i < bounds.size(); ++i) {
        if (!std::isfinite(bounds[i]) && !(std::abs(datum.tensor.get(i)) >= maskMagnitude(datum.tensor.type())))
            return false;
    }
    return true;
}

/// Whether trials can stand for all that is uncertain about a datum.
bool canMove(const Datum& datum) {
    return datum.items.empty() && (!datum.bound || (isFloat(datum.tensor.type()) && hasFiniteBound(datum)));
}

/// Of size 0.5 to 1.5, and either sign.
double randomStep(std::uint64_t key) {
    for (int round = 0; round < 2; ++round) key = (key ^ (key >> 31)) * 0x9E3779B97F4A7C15U;
    const double centred = static_cast<double>(key >> 40) * 0x1p-23 - 1;
    return centred + std::copysign(0.5, centred);
}

Datum moved(const Datum& datum, const Tensor& bound, Noise noise, std::uint64_t seed) {
    if (!bound || bound.size() != datum.tensor.size()) return datum.tensor ? Datum(datum.tensor) : datum;
    const std::span<const double> widths = bound.as<double>();
    const double mask = maskMagnitude(datum.tensor.type());
    std::vector<double> elements = datum.tensor.toDoubles();
    for (std::size_t i = 0; i < elements.size(); ++i) {
        double& x = elements[i];
        if (!(std::abs(x) < mask)) continue;
        double step = noise == Noise::Bias ? std::copysign(kBias, x) : 1;
        if (noise == Noise::ByValue) step = randomStep(seed ^ std::bit_cast<std::uint64_t>(x));
        if (noise == Noise::Random || noise == Noise::Mirrored) step = randomStep(seed + i);
        x += (noise == Noise::Mirrored || noise == Noise::Down ? -step : step) * widths[i];
    }
    return Tensor::fromDoubles(datum.tensor.type(), datum.tensor.shape(), elements);
}

/// Moves the results of the nodes inside a body, and notes whether any of them could jump.
class BodyNoise final : public NodeObserver {
public:
    BodyNoise(const Graph& graph, const std::vector<Datum>& outer, std::size_t trial)
        : graph_(graph), outer_(outer), noise_(kRoundingNoise[trial]), seed_(trial), whole_(graph.values.size()) {}

    void beforeNode(NodeId /*node*/, const Instance& /*instance*/) override {}

    void afterNode(NodeId id, const Instance& /*instance*/, std::vector<Datum>& results) override {
        const Node& node = graph_[id];
        const OpCategory category = categoryOf(graph_, node);
        const bool readsFloats = std::any_of(node.inputs.begin(), node.inputs.end(),
                                             [&](ValueId input) { return input && !isWhole(input); });
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (!node.outputs[i]) continue;
            const bool whole = results[i].tensor && !isFloat(results[i].tensor.type());
            whole_[node.outputs[i].index()] = whole;
            const bool computes = category != OpCategory::Shape && category != OpCategory::ControlFlow;
            const bool coarse = !whole && results[i].tensor && bitWidth(results[i].tensor.type()) < 16;
            smooth_ = smooth_ && canMove(results[i]) &&
                      !(readsFloats && computes && (whole || coarse || jumps(graph_, node) || samples(node)));
            seed_ = hashCombine(seed_, id.index());
            if (smooth_) results[i] = moved(results[i], results[i].bound, noise_, seed_);
        }
    }

    bool smooth() const { return smooth_; }

private:
    bool isWhole(ValueId value) const {
        ElementType type = outer_[value.index()].tensor.type();
        if (type == ElementType::Undefined)
            type = graph_[value].weight ? graph_[value].weight.type() : graph_[value].declared.element;
        return whole_[value.index()] || isInteger(type) || type == ElementType::Bool;
    }

    const Graph& graph_;
    const std::vector<Datum>& outer_;
    Noise noise_;
    std::uint64_t seed_;
    std::vector<bool> whole_;  // By value index: it is a tensor, and not of floats.
    bool smooth_ = true;
};

/// How far a correct result may lie from `centre`, to judge by the trials. Not finite if one of them went astray.
double capFrom(const Tensor& centre, std::span<const Tensor> trials) {
    const std::vector<double> wanted = centre.toDoubles();
    const double mask = maskMagnitude(centre.type());
    std::vector<double> got(wanted.size());
    double largest = 0;
    double squares = 0;
    for (const Tensor& trial : trials) {
        if (trial.shape() != centre.shape()) return std::numeric_limits<double>::infinity();
        trial.read(0, got);
        for (std::size_t i = 0; i < got.size(); ++i) {
            const double drift = std::abs(wanted[i]) < mask ? std::abs(got[i] - wanted[i]) : 0;
            largest = std::max(largest, drift);
            squares += drift * drift;
        }
    }
    if (!std::isfinite(squares)) return squares;
    return squares > 0 ? largest * (kSafety + kSmallSampleSafety * largest / std::sqrt(squares)) : 0;
}

Tensor capped(const Datum& datum, double cap) {
    Tensor bound = datum.bound.clone();
    const std::span<double> widths = bound.mutableAs<double>();
    const std::vector<double> elements = datum.tensor.toDoubles();
    const double mask = maskMagnitude(datum.tensor.type());
    for (std::size_t i = 0; i < widths.size(); ++i) {
        if (std::abs(elements[i]) < mask && !(widths[i] < cap)) widths[i] = cap;
    }
    return bound;
}

}  // namespace

RoundingTrials::RoundingTrials(const Graph& graph, const Observations& observed, const InterpreterOptions& options)
    : graph_(graph), options_(options), inLongRegion_(graph.nodes.size()) {
    const auto forEachHiddenProducer = [&](NodeId id, const auto& visit) {
        forEachRead(graph[id], [&](ValueId value) {
            if (graph[value].producer && observed.find(value) == nullptr) visit(graph[value].producer.index());
        });
    };
    const std::vector<NodeId>& order = graph.main().nodes;
    std::vector<int> length(graph.nodes.size());
    for (const NodeId id : order) {
        int& own = length[id.index()];
        forEachHiddenProducer(id, [&](std::size_t producer) { own = std::max(own, length[producer]); });
        own += lengthOf(categoryOf(graph, graph[id]));
        for (const ValueId output : graph[id].outputs) {
            const ObservedValue* seen = output ? observed.find(output) : nullptr;
            if (seen != nullptr && seen->producer == Producer::Backend && own >= kLongRegion)
                inLongRegion_[id.index()] = true;
        }
    }
    for (std::size_t step = order.size(); step-- > 0;) {
        if (!inLongRegion_[order[step].index()]) continue;
        forEachHiddenProducer(order[step], [&](std::size_t producer) { inLongRegion_[producer] = true; });
        for (std::vector<Datum>& values : values_) values.resize(graph.values.size());
    }
}

void RoundingTrials::release(ValueId value) {
    for (std::vector<Datum>& values : values_) {
        if (!values.empty()) values[value.index()] = {};
    }
}

/// Gives each trial the node's operands. False if they cannot be had, or if there is nothing to narrow.
bool RoundingTrials::prepare(const Node& node, const std::vector<Datum>& values) {
    bool usable = true;
    bool inexact = categoryOf(graph_, node) == OpCategory::ControlFlow;
    forEachRead(node, [&](ValueId value) {
        inexact = inexact || values[value.index()].bound;
        usable = usable && (values_[0][value.index()] || canMove(values[value.index()]));
    });
    if (!usable || !inexact) return false;
    forEachRead(node, [&](ValueId value) {
        if (values_[0][value.index()]) return;
        const Datum& operand = values[value.index()];
        for (std::size_t trial = 0; trial < kTrials; ++trial) {
            values_[trial][value.index()] =
                moved(operand, operand.bound, kStartingNoise[trial], hashCombine(kTrials, value.index()));
        }
    });
    return true;
}

bool RoundingTrials::runTrials(NodeId id, std::array<std::vector<Datum>, kTrials>& results) {
    InterpreterOptions options = options_;
    if (categoryOf(graph_, graph_[id]) == OpCategory::ControlFlow) {
        options.trackErrors = true;
        for (std::size_t trial = 0; trial < kTrials; ++trial) {
            BodyNoise noise(graph_, values_[trial], trial);
            options.observer = &noise;
            results[trial] = evaluateNode(graph_, id, values_[trial], options);
            if (!noise.smooth()) return false;
        }
        return true;
    }
    std::vector<Datum> own;  // The operands of a trial are exact, so these bounds are the node's own rounding.
    for (std::size_t trial = 0; trial < kTrials; ++trial) {
        options.trackErrors = trial == 0;
        results[trial] = evaluateNode(graph_, id, values_[trial], options);
        if (trial == 0) own = results[trial];
        for (std::size_t i = 0; i < own.size(); ++i) {
            if (!canMove(own[i])) return false;
            const std::uint64_t seed = hashCombine(hashCombine(trial, id.index()), i);
            results[trial][i] = moved(results[trial][i], own[i].bound, kRoundingNoise[trial], seed);
        }
    }
    return true;
}

void RoundingTrials::narrow(NodeId id, const std::vector<Datum>& values, std::vector<Datum>& results) {
    const Node& node = graph_[id];
    if (!inLongRegion_[id.index()] || jumps(graph_, node)) return;
    for (std::size_t i = 1; i < node.inputs.size() && samples(node); ++i) {
        if (node.inputs[i] && values[node.inputs[i].index()].bound) return;
    }
    const OpCategory category = categoryOf(graph_, node);
    const auto inexact = [](const Datum& result) { return result.bound && bitWidth(result.tensor.type()) >= 16; };
    if (std::none_of(results.begin(), results.end(), inexact)) return;
    if (category != OpCategory::ControlFlow && !std::all_of(results.begin(), results.end(), canMove)) return;
    std::array<std::vector<Datum>, kTrials> drifted;
    try {
        if (!prepare(node, values) || !runTrials(id, drifted)) return;
    } catch (const Error&) {
        if (options_.progress != nullptr && options_.progress->cancelled()) throw;
        return;  // The op refuses a moved operand, so its worst-case bound stands.
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
        if (!node.outputs[i] || !inexact(results[i]) || !isFloat(results[i].tensor.type())) continue;
        std::array<Tensor, kTrials> trials;
        for (std::size_t trial = 0; trial < kTrials; ++trial) trials[trial] = drifted[trial][i].tensor;
        const double cap = capFrom(results[i].tensor, trials);
        if (!(cap > 0 && std::isfinite(cap))) continue;
        // Every trial may lie on the flat side of an activation, whose worst case is no loss anyway.
        if (category != OpCategory::Activation) results[i].bound = capped(results[i], cap);
        for (std::size_t trial = 0; trial < kTrials; ++trial) values_[trial][node.outputs[i].index()] = trials[trial];
    }
}

}  // namespace opscope
