#include <cmath>

#include <opscope/ops/indexing/common.h>
#include <opscope/ops/reduce/term_error.h>

namespace opscope::indexing {

Assembly copyOf(const Tensor& source) {
    Assembly result(source.type(), source.shape());
    result.copy(0, source, 0, source.size());
    return result;
}

void TrackedProduct::multiply(double factor, double bound) {
    const double carried =
        (bound == 0 ? 0 : (std::abs(product_) + error_) * bound) + (error_ == 0 ? 0 : std::abs(factor) * error_);
    product_ *= factor;
    const bool rounds = std::isfinite(product_) && product_ != 0;
    error_ = carried + (rounds ? 2 * unit_ * (std::abs(product_) + carried) + underflowOf(unit_) : 0);
}

}  // namespace opscope::indexing
