#include <opscope/ops/families.h>
#include <opscope/ops/linear/register.h>

namespace opscope {

void registerLinearOps(OpRegistry& ops) {
    registerMatrixProducts(ops);
    registerConvolutions(ops);
}

}  // namespace opscope
