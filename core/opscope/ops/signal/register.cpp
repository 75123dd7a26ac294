#include <opscope/ops/families.h>
#include <opscope/ops/signal/register.h>

namespace opscope {

void registerSignalOps(OpRegistry& ops) {
    registerFourierTransforms(ops);
    registerSignalWeights(ops);
}

}  // namespace opscope
