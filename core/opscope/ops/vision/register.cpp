#include <opscope/ops/families.h>
#include <opscope/ops/vision/register.h>

namespace opscope {

void registerVisionOps(OpRegistry& ops) {
    registerGrids(ops);
    registerRegionPools(ops);
    registerSuppression(ops);
    registerDeformConv(ops);
    registerUnfoldings(ops);
}

}  // namespace opscope
