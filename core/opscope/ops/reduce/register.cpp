#include <opscope/ops/families.h>
#include <opscope/ops/reduce/register.h>

namespace opscope {

void registerReduceOps(OpRegistry& ops) {
    registerReductions(ops);
    registerArgExtrema(ops);
    registerSoftmaxes(ops);
    registerNormalisations(ops);
}

}  // namespace opscope
