#pragma once

namespace opscope {

class OpRegistry;

// Called explicitly, since a linker drops a registrar that nothing refers to.
void registerElementwiseOps(OpRegistry& ops);
void registerMovementOps(OpRegistry& ops);
void registerLinearOps(OpRegistry& ops);
void registerSpatialOps(OpRegistry& ops);
void registerReduceOps(OpRegistry& ops);

}  // namespace opscope
