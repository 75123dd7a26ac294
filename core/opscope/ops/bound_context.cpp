#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <limits>

#include <opscope/base/parallel.h>
#include <opscope/ops/bound_context.h>

namespace opscope {
namespace {

const Datum& at(std::span<const Datum> data, std::size_t position) {
    static const Datum omitted;
    return position < data.size() ? data[position] : omitted;
}

// Nesting is bounded by that of the types.
void makeUnbounded(Datum& datum) {
    if (datum.tensor) {
        datum.bound =
            Tensor::filled(ElementType::Float64, datum.tensor.shape(), std::numeric_limits<double>::infinity());
    }
    for (Datum& item : datum.items) makeUnbounded(item);
}

}  // namespace

BoundContext::BoundContext(const OpContext& context, std::span<const Datum> inputs, std::span<Datum> outputs,
                           double unit)
    : OpContext(context), inputs_(inputs), outputs_(outputs), unit_(unit) {}

BoundContext::~BoundContext() = default;

const Tensor& BoundContext::input(std::size_t position) const {
    return at(inputs_, position).tensor;
}

const Tensor& BoundContext::inputBound(std::size_t position) const {
    return at(inputs_, position).bound;
}

const Tensor& BoundContext::output(std::size_t position) const {
    return at(outputs_, position).tensor;
}

bool BoundContext::exact(Operands operands) const {
    for (std::size_t position = 0; position < inputs_.size(); ++position) {
        const bool matters = operands.contains(position) && !definition().typeOnly.contains(position);
        if (matters && inputs_[position].bound) return false;
    }
    return true;
}

void BoundContext::setBound(std::size_t position, Tensor bound) {
    const Tensor& result = output(position);
    if (isFloat(result.type())) {
        if (!bound) bound = Tensor(ElementType::Float64, result.shape());
        // Two values that are each rounded can lie a whole step apart. Wide types may also flush subnormals to zero.
        const double step = 2 * unitRoundoff(result.type());
        const bool flushes = bitWidth(result.type()) > 16 || result.type() == ElementType::BFloat16;
        const double least = smallestNormal(result.type()) * (flushes ? 1 : step);
        const std::span<double> widths = bound.mutableAs<double>();
        parallelFor(result.size(), 1 << 16, [&](std::size_t first, std::size_t last) {
            std::array<double, 1024> block;
            for (; first < last; first += block.size()) {
                const std::span<double> values(block.data(), std::min(block.size(), last - first));
                result.read(first, values);
                for (std::size_t i = 0; i < values.size(); ++i) {
                    widths[first + i] += std::isfinite(values[i]) ? step * std::abs(values[i]) + least : 0;
                }
            }
        });
    }
    setUnroundedBound(position, std::move(bound));
}

void BoundContext::setUnroundedBound(std::size_t position, Tensor bound) {
    if (!output(position)) return;
    assert(!bound || (bound.type() == ElementType::Float64 && bound.size() == output(position).size()));
    const std::span<const double> widths = bound.as<double>();
    const bool exactly = std::all_of(widths.begin(), widths.end(), [](double width) { return width == 0; });
    bound = exactly ? Tensor() : bound.reshaped(output(position).shape());
    outputs_[position].bound = std::move(bound);
}

void BoundContext::setUnbounded() {
    for (Datum& result : outputs_) makeUnbounded(result);
}

void boundExact(BoundContext& context) {
    if (!context.exact()) context.setUnbounded();
}

}  // namespace opscope
