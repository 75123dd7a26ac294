#include <opscope/ops/elementwise/groups.h>
#include <opscope/ops/families.h>

namespace opscope {

void registerElementwiseOps(OpRegistry& ops) {
    elementwise::registerUnary(ops);
    elementwise::registerArithmetic(ops);
    elementwise::registerVariadic(ops);
    elementwise::registerLogic(ops);
    elementwise::registerSelection(ops);
    elementwise::registerCasts(ops);
}

}  // namespace opscope
