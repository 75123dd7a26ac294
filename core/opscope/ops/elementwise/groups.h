#pragma once

#include <opscope/ops/registry.h>

namespace opscope::elementwise {

void registerUnary(OpRegistry& ops);
void registerArithmetic(OpRegistry& ops);
void registerVariadic(OpRegistry& ops);
void registerLogic(OpRegistry& ops);
void registerSelection(OpRegistry& ops);
void registerCasts(OpRegistry& ops);

/// Before this version, binary ops aligned their operands by an `axis` attribute, not by NumPy's rules.
inline constexpr int kNumpyBroadcasting = 7;

}  // namespace opscope::elementwise
