#include <opscope/ops/families.h>

namespace opscope {

void registerQuantisationOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
