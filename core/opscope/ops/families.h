#pragma once

namespace opscope {

class OpRegistry;

// Called explicitly, since a linker drops a registrar that nothing refers to.
void registerElementwiseOps(OpRegistry& ops);
void registerMovementOps(OpRegistry& ops);
void registerLinearOps(OpRegistry& ops);
void registerSpatialOps(OpRegistry& ops);
void registerReduceOps(OpRegistry& ops);
void registerControlOps(OpRegistry& ops);
void registerIndexingOps(OpRegistry& ops);
void registerRandomOps(OpRegistry& ops);
void registerRecurrentOps(OpRegistry& ops);
void registerAttentionOps(OpRegistry& ops);
void registerAlgebraOps(OpRegistry& ops);
void registerLossOps(OpRegistry& ops);
void registerVisionOps(OpRegistry& ops);
void registerSignalOps(OpRegistry& ops);
void registerQuantisationOps(OpRegistry& ops);
void registerMicrosoftOps(OpRegistry& ops);
void registerHloTensorOps(OpRegistry& ops);
void registerHloRegionOps(OpRegistry& ops);
void registerLayerOps(OpRegistry& ops);

}  // namespace opscope
