#include <opscope/ops/families.h>
#include <opscope/ops/spatial/register.h>

namespace opscope {

void registerSpatialOps(OpRegistry& ops) {
    registerPools(ops);
    registerResizes(ops);
}

}  // namespace opscope
