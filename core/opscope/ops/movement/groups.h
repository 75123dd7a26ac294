#pragma once

#include <opscope/ops/registry.h>

namespace opscope::movement {

void registerSources(OpRegistry& ops);
void registerReshapes(OpRegistry& ops);
void registerRearrangements(OpRegistry& ops);
void registerSlice(OpRegistry& ops);
void registerPad(OpRegistry& ops);
void registerGathers(OpRegistry& ops);

}  // namespace opscope::movement
