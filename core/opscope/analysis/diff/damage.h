#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <opscope/analysis/diff/diff.h>
#include <opscope/base/function_ref.h>
#include <opscope/eval/interpreter.h>
#include <opscope/trace/trace.h>

// Where the results of two graphs part, and by how much. See docs/damage.md.
namespace opscope {

/// How B's elements differ from A's, summed over any number of tensors.
class Discrepancy {
public:
    void add(const Datum& a, const Datum& b);
    void add(const Discrepancy& other);
    void setIncomparable(std::string why) { note_ = std::move(why); }

    /// The norm of the difference as a share of A's. Of integers and strings, the share of elements that differ.
    /// Infinite where there is a note.
    double relative() const;
    double sqnrDb() const;
    double cosine() const;
    double largest() const { return largest_; }

    /// Why no number can describe it: the shapes differ, or only one side is finite. Usually empty.
    const std::string& note() const { return note_; }

private:
    void addReal(const Tensor& a, const Tensor& b);

    double energyA_ = 0;
    double energyB_ = 0;
    double noise_ = 0;
    double product_ = 0;
    double largest_ = 0;
    std::uint64_t exactElements_ = 0;
    std::uint64_t unequalElements_ = 0;
    std::string note_;
};

/// A value of each graph that are the same quantity, with the nodes that compute them from the pairs before.
struct DamageLayer {
    NodeId a;  ///< The node that does most of the work in each region.
    NodeId b;
    ValueId valueA;
    ValueId valueB;
    std::vector<NodeId> regionA;  ///< In execution order.
    std::vector<NodeId> regionB;
};

struct Damage {
    DamageLayer layer;
    double added = 0;                  ///< The relative error that the layer adds.
    std::optional<Discrepancy> local;  ///< What `added` was measured from. Nothing if it is an estimate.
    Discrepancy accumulated;           ///< With each graph run from its inputs.
    std::optional<double> atOutputs;   ///< The relative error of A's worst output, with only this error put in.
    std::optional<double> clipped;     ///< The share of A's elements outside the range that B's can hold.
};

struct OutputDifference {
    ValueId a;  ///< One of them is none for an output that only the other graph has.
    ValueId b;
    Discrepancy difference;
    bool exceeded = false;
};

struct LayerTime {
    DamageLayer layer;
    double msA = 0;
    double msB = 0;
};

struct DamageTimes {
    double msA = 0;  ///< Of all kernels, also those that belong to no layer.
    double msB = 0;
    std::vector<LayerTime> layers;  ///< The biggest change first.
};

struct DamageReport {
    std::vector<OutputDifference> outputs;
    std::vector<Damage> damage;  ///< The pairs that add more than rounding does, worst first.
    std::size_t pairs = 0;
    std::size_t samples = 0;
    double threshold = 0;
    bool exceeded = false;             ///< By some output.
    std::optional<DamageTimes> times;  ///< Of two traces.
    std::vector<std::string> notes;    ///< Limits of this comparison, as printable phrases.
};

struct DamageOptions {
    double threshold = 1e-3;  ///< For Discrepancy::relative() of each output.
    std::uint64_t seed = 0;   ///< For random ops.
    Progress* progress = nullptr;
};

/// Runs both graphs on the reference. `feedsOf` gives A's inputs for each sample, and is called once for each.
DamageReport measureDamage(const Graph& a, const Graph& b, const GraphDiff& diff, std::size_t samples,
                           FunctionRef<Feeds(std::size_t)> feedsOf, const DamageOptions& options = {});

/// The same from what two runs recorded. Throws if their inputs differ or their outputs were not kept.
DamageReport measureDamage(const Trace& a, const Trace& b, const GraphDiff& diff, const DamageOptions& options = {});

}  // namespace opscope
