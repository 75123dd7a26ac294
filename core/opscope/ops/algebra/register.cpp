#include <opscope/ops/algebra/groups.h>
#include <opscope/ops/families.h>

namespace opscope {

void registerAlgebraOps(OpRegistry& ops) {
    algebra::registerEinsum(ops);
    algebra::registerDeterminant(ops);
    algebra::registerScalings(ops);
    algebra::registerTfIdf(ops);
}

}  // namespace opscope
