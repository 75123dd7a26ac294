#pragma once

#include <map>
#include <optional>
#include <vector>

#include <opscope/analysis/diff/value_pairs.h>

namespace opscope {

/// What was measured at one layer.
struct LayerErrors {
    std::optional<Discrepancy> local;
    Discrepancy accumulated;
    std::vector<Discrepancy> atOutputs;  ///< One for each of A's outputs, or none.
    std::uint64_t clipped = 0;
    std::uint64_t clippable = 0;
};

/// What one sample showed.
struct DamagePass {
    std::vector<LayerErrors> layers;
    std::vector<Discrepancy> outputs;

    /// By layer: B's local value, for the few layers whose error is worth following to the outputs.
    std::map<std::size_t, Datum> followed;
    std::multimap<double, std::size_t> suspicion;
};

/// `value` - (`hurt` - `clean`) in float64, with the element of `fallback` wherever that difference is not finite.
/// No tensor unless all four are floats of one shape.
Tensor withoutInherited(const Tensor& value, const Tensor& clean, const Tensor& hurt, const Tensor& fallback);

/// The steps that comparing two models and comparing two traces share.
class DamageStudy {
public:
    DamageStudy(const Graph& graphA, const Graph& graphB, const GraphDiff& diff, const DamageOptions& options);

    /// Pairs the values that were observed, and returns what `measure` finds at the pairs that it confirms.
    DamagePass pairUp(FunctionRef<DamagePass()> measure);

    DamagePass newPass() const;

    /// Takes real values. `localB` is B's value as computed from A's at the pairs before, or no datum.
    void record(DamagePass& pass, std::size_t layer, const Datum& valueA, const Datum& valueB,
                const Datum& localB) const;

    /// Puts each followed value into A, alone, and measures the outputs.
    void followToOutputs(DamagePass& pass, const Feeds& feedsA) const;

    void add(const DamagePass& pass);
    DamageReport report() const;

    InterpreterOptions running() const { return {.seed = options_.seed, .progress = options_.progress}; }

    DamageSide a;
    DamageSide b;
    std::vector<ValuePair> inputs;
    std::vector<ValuePair> outputs;
    std::vector<PairedLayer> layers;

private:
    bool unpair(const std::vector<std::size_t>& dropped);
    std::vector<std::size_t> refutedLayers(const DamagePass& pass) const;
    std::vector<std::size_t> layersSinceLargeError(const DamagePass& pass, std::size_t layer) const;
    double addedBy(std::size_t layer) const;
    double rounding() const;

    const GraphDiff& diff_;
    DamageOptions options_;
    std::vector<ValueId> inA_;
    std::size_t mostFollowed_ = 0;
    DamagePass total_;
    std::size_t samples_ = 0;
};

}  // namespace opscope
