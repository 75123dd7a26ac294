#include <opscope/ops/families.h>
#include <opscope/ops/spatial/register.h>

namespace opscope {

void registerSpatialOps(OpRegistry& registry) {
    registerPools(registry);
    registerResizes(registry);
}

}  // namespace opscope
