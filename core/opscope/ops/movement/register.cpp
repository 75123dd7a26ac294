#include <opscope/ops/families.h>
#include <opscope/ops/movement/groups.h>

namespace opscope {

void registerMovementOps(OpRegistry& ops) {
    movement::registerSources(ops);
    movement::registerReshapes(ops);
    movement::registerRearrangements(ops);
    movement::registerSlice(ops);
    movement::registerPad(ops);
    movement::registerGathers(ops);
}

}  // namespace opscope
