#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/ir/graph.h>
#include <opscope/tensor/precision.h>
#include <opscope/tensor/statistics.h>

namespace opscope {

/// Who computed a value. Only what a backend computed can be judged against the reference.
enum class Producer : std::uint8_t { Input, Reference, Backend };

/// A tensor as it was in a run.
struct ObservedValue {
    ValueId value;
    Instance instance;
    Producer producer = Producer::Reference;
    ElementType type = ElementType::Undefined;
    Shape shape;
    Statistics statistics;
    LazyTensor data;  ///< No tensor if only the statistics were kept.

    /// A float type narrower than `type` that the elements passed through, as in a float16 dump of a float32 value.
    ElementType storedAs = ElementType::Undefined;
};

/// A named part of a kernel's time, such as packing its input.
struct KernelStep {
    std::string name;
    std::int64_t durationNs = 0;
};

/// One call of a kernel, which computed one node, several fused ones, or none (a change of layout).
struct KernelEvent {
    std::string name;
    std::string backend;
    std::vector<NodeId> nodes;
    Instance instance;
    std::uint32_t pass = 0;    ///< 0 is the pass whose values were observed; timed repeats count from 1.
    std::int64_t startNs = 0;  ///< From the start of the run.
    std::int64_t durationNs = 0;
    std::vector<KernelStep> steps;
};

enum class AllocationKind : std::uint8_t { Value, Weight, Reorder, Scratch };

/// Memory taken (positive bytes) or given back (negative) during preparation and pass 0.
struct AllocationEvent {
    AllocationKind kind = AllocationKind::Value;
    ValueId value;  ///< The value that it holds, if one.
    std::int64_t bytes = 0;
    std::int64_t timeNs = 0;
    bool byBackend = false;
};

enum class Outcome : std::uint8_t {
    Unfinished,  ///< The trace ends before the run does.
    Finished,
    Failed,  ///< Refused with an error.
    Crashed,
    TimedOut
};

struct RunInfo {
    std::string backend;
    std::string backendVersion;
    std::vector<Property> options;
    int threads = 0;
    std::uint64_t seed = 0;
    std::vector<NodeId> fallbackNodes;  ///< Not claimed by the backend, so run on the reference.
    std::vector<NodeId> foldedNodes;    ///< Constant for these input shapes, so computed once, on the reference.
    std::vector<std::int64_t> passNs;   ///< The time of each pass, without that of recording values.
    Outcome outcome = Outcome::Unfinished;
    Diagnostic failure;                        ///< Unless it finished.
    std::vector<NodeId> runningNodes;          ///< Unless it finished: the nodes of the kernel that had begun.
    Precision precision = Precision::Float32;  ///< The arithmetic that its judgements allow for.
};

/// From best to worst.
enum class Verdict : std::uint8_t {
    Ok,         ///< Rounding explains its local error, and no fault lies upstream.
    Unchecked,  ///< Rounding could explain too much for the check to mean anything.
    Inherited,  ///< It follows from its operands, but a fault lies upstream.
    Fault       ///< Its local error is more than rounding explains.
};

std::string_view toString(Verdict verdict);
std::string_view toString(Outcome outcome);

/// The comparison of one value that a backend computed with the reference.
struct Judgement {
    ValueId value;
    Instance instance;
    Verdict verdict = Verdict::Unchecked;

    /// The nodes between the nearest observed values and this one, in execution order. They share the verdict.
    std::vector<NodeId> region;

    /// The largest absolute differences, as shares of the reference's largest magnitude. The local one is against
    /// the reference run from the nearest observed values; the accumulated one, from the graph's inputs.
    double localError = 0;
    double accumulatedError = 0;

    /// At the element that uses most of its rounding bound: the local difference as a multiple of that bound.
    double boundRatio = 0;
    Shape worstIndex;
    double worstActual = 0;
    double worstExpected = 0;

    std::uint64_t elements = 0;
    std::uint64_t wrongElements = 0;
    std::string note;     ///< Why it is unchecked, or what differs if not the elements.
    std::string pattern;  ///< Where the wrong elements lie, as a phrase: "on the border of axes 2 and 3".
};

/// A graph and what happened when it ran. A recording with no run is a trace too.
struct Trace {
    std::shared_ptr<const Graph> graph;
    std::optional<RunInfo> run;
    std::vector<ObservedValue> values;  ///< The inputs, then the rest as they were computed.
    std::vector<KernelEvent> kernels;
    std::vector<AllocationEvent> allocations;
    std::vector<Judgement> judgements;  ///< In execution order. Empty unless it was compared.
    bool cutShort = false;              ///< The file ends in a broken record, and holds what came before.
};

/// The value as observed in the main block, or null. This searches; build a table for many look-ups.
const ObservedValue* findValue(const Trace& trace, ValueId value);

/// By node index: the worst verdict of the regions that hold the node. Nothing for a node that was not judged.
std::vector<std::optional<Verdict>> nodeVerdicts(const Trace& trace);

/// The graph's provenance, with a "kernel" record for each kernel call of pass 0, whose parents are its nodes'.
Provenance provenanceWithKernels(const Trace& trace);

}  // namespace opscope
