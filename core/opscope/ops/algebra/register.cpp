#include <opscope/ops/families.h>

namespace opscope {

void registerAlgebraOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
