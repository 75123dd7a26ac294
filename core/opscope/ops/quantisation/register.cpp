#include <opscope/ops/families.h>
#include <opscope/ops/quantisation/groups.h>

namespace opscope {

void registerQuantisationOps(OpRegistry& ops) {
    quantisation::registerConversions(ops);
    quantisation::registerProducts(ops);
}

}  // namespace opscope
