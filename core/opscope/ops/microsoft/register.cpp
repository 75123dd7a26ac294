#include <opscope/ops/families.h>

namespace opscope {

void registerMicrosoftOps(OpRegistry& /*ops*/) {}

}  // namespace opscope
