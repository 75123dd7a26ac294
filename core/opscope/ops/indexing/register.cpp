#include <opscope/ops/families.h>
#include <opscope/ops/indexing/groups.h>

namespace opscope {

void registerIndexingOps(OpRegistry& ops) {
    indexing::registerScatters(ops);
    indexing::registerSearches(ops);
    indexing::registerCumulativeOps(ops);
    indexing::registerPatterns(ops);
}

}  // namespace opscope
