#pragma once

#include <optional>
#include <vector>

#include <opscope/analysis/non_finite.h>
#include <opscope/runtime/run.h>

namespace opscope {

/// What rounding does to a node's results, or to a weight. A node in a loop counts all its trips.
struct RoundingLoss {
    double extreme = 0;  ///< The finite element of the largest magnitude, before rounding.
    double error = 0;    ///< The largest change, as a share of the largest magnitude. Infinite for an overflow.
    std::uint64_t elements = 0;
    std::uint64_t overflows = 0;   ///< Finite elements that become an infinity or a NaN.
    std::uint64_t underflows = 0;  ///< Elements that become zero.
};

struct NodeRisk {
    NodeId node;
    RoundingLoss loss;  ///< Against the node in float32, on the operands that it gets in the emulated run.
};

struct UnfitOperand {
    ValueId value;
    NodeId reader;  ///< The first.
    RoundingLoss loss;
};

struct OutputError {
    ValueId value;
    double error = 0;  ///< Against the float32 run, as a share of its largest magnitude.
};

struct PrecisionRisk {
    Precision precision = Precision::Float32;
    Trace trace;                        ///< Of the emulated run.
    std::vector<NodeRisk> nodes;        ///< Those that change: overflows in execution order, then by error.
    std::vector<UnfitOperand> weights;  ///< Weights, constants and inputs that overflow, or mostly become zero.
    std::vector<OutputError> outputs;
};

/// Runs the reference as a runtime would that computes the graph's float32 values in `precision`.
/// `baseline` is the finished float32 run on the same feeds.
PrecisionRisk emulatePrecision(const Trace& baseline, const Feeds& feeds, const RunOptions& options,
                               Precision precision);

/// The first NaN, infinity or overflow of the emulated run. It points into `risk`.
std::optional<NonFinite> findFirstNonFinite(const PrecisionRisk& risk);

}  // namespace opscope
