#include <opscope/ops/control/groups.h>
#include <opscope/ops/families.h>

namespace opscope {

void registerControlOps(OpRegistry& ops) {
    control::registerIfAndLoop(ops);
    control::registerScans(ops);
    control::registerContainers(ops);
}

}  // namespace opscope
