#include <opscope/ops/families.h>
#include <opscope/ops/linear/register.h>

namespace opscope {

void registerLinearOps(OpRegistry& registry) {
    registerMatrixProducts(registry);
    registerConvolutions(registry);
}

}  // namespace opscope
