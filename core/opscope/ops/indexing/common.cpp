#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/indexing/common.h>
#include <opscope/ops/reduce/term_error.h>

namespace opscope::indexing {

Dim singleValue(const InferContext& context, std::size_t position, std::string_view what) {
    context.requireNumber(position);
    if (context.ranked(position) && provablyDifferent(product(context.dims(position)), 1))
        fail(fmt::format("{} must be one number, but is {}", what, toString(context.type(position))));
    if (const Tensor known = context.constant(position)) return known.getInt(0);
    const std::optional<Dims> elements = context.elements(position);
    return elements ? elements->front() : Dim();
}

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
