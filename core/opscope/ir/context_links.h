#pragma once

#include <vector>

#include <opscope/ir/debug_context.h>
#include <opscope/ir/provenance.h>

// What a record takes from its context, for those who make it later than DebugInfo would.
namespace opscope {

/// Each once. Throws if one is not a record of `provenance`.
std::vector<DebugId> parentsOf(const Provenance& provenance, const DebugContext& context);

/// The context's line, with its callers if call stacks are being recorded.
StackId stackOf(Provenance& provenance, const DebugContext& context);

}  // namespace opscope
