#include <opscope/ops/families.h>
#include <opscope/ops/reduce/register.h>

namespace opscope {

void registerReduceOps(OpRegistry& registry) {
    registerReductions(registry);
    registerArgExtrema(registry);
    registerSoftmaxes(registry);
    registerNormalisations(registry);
}

}  // namespace opscope
