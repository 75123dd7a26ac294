#pragma once

#include <optional>
#include <string_view>

#include <opscope/eval/interpreter.h>
#include <opscope/trace/trace.h>

namespace opscope {

struct NonFinite {
    const ObservedValue* value = nullptr;  ///< In the trace.
    NodeId node;                           ///< None if an input holds it.
    bool isNan = false;                    ///< Else an infinity.

    /// For an overflow: the finite number that did not fit, and the type that it did not fit in.
    std::optional<double> unfit;
    ElementType type = ElementType::Undefined;

    /// "nan", "overflow" or "infinity".
    std::string_view kind() const;
};

/// The first value whose statistics show a NaN, or an infinity that its operands did not have. So the minus infinity
/// of a mask, which comes from a constant or an input, is no finding, and an overflow is.
std::optional<NonFinite> findFirstNonFinite(const Trace& trace);

/// Whether the node is a step in applying a mask: it adds, scales, selects or moves, and its result reaches nothing
/// but softmaxes through such steps. A huge negative number and minus infinity then mean the same.
bool masksSoftmax(const Graph& graph, NodeId node);

/// Tells an overflow from a true infinity, as of 1 / 0, by running the reference with the finding's node in float64.
void measureOverflow(const Graph& graph, const Feeds& feeds, const InterpreterOptions& options, NonFinite& finding);

/// The finite element of the largest magnitude, with its sign.
double extremeOf(const Statistics& statistics);

}  // namespace opscope
