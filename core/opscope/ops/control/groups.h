#pragma once

#include <opscope/ops/registry.h>

namespace opscope::control {

void registerIfAndLoop(OpRegistry& ops);
void registerScans(OpRegistry& ops);
void registerContainers(OpRegistry& ops);

}  // namespace opscope::control
