#pragma once

#include <optional>

#include <opscope/trace/trace.h>

namespace opscope {

struct NonFinite {
    const ObservedValue* value = nullptr;  ///< In the trace.
    NodeId node;                           ///< None if an input holds it.
    bool isNan = false;                    ///< Else an infinity.
};

/// The first value whose statistics show a NaN, or an infinity that its operands did not have. So the minus infinity
/// of a mask, which comes from a constant or an input, is no finding, and an overflow is.
std::optional<NonFinite> findFirstNonFinite(const Trace& trace);

}  // namespace opscope
