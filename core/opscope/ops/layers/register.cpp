#include <opscope/ops/families.h>
#include <opscope/ops/layers/parts.h>

namespace opscope {

void registerLayerOps(OpRegistry& ops) {
    layers::registerDummyData(ops);
    layers::registerWeighted(ops);
    layers::registerPooling(ops);
    layers::registerPointwise(ops);
    layers::registerArrangements(ops);
    layers::registerScores(ops);
}

}  // namespace opscope
