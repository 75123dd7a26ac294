#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <opscope/tensor/statistics.h>

namespace opscope {

Statistics computeStatistics(const Tensor& tensor) {
    Statistics result;
    if (tensor.type() == ElementType::String || isComplex(tensor.type())) return result;
    // Sums are taken about the first finite element, so that a large mean does not cancel the variance.
    double pivot = 0;
    double sum = 0;
    double squares = 0;
    std::size_t finite = 0;
    std::array<double, 1024> block;
    for (std::size_t at = 0; at < tensor.size(); at += block.size()) {
        const std::span<double> part(block.data(), std::min(block.size(), tensor.size() - at));
        tensor.read(at, part);
        for (const double value : part) {
            if (!std::isfinite(value)) {
                ++(std::isnan(value) ? result.nans : value > 0 ? result.positiveInfinities : result.negativeInfinities);
                continue;
            }
            if (finite++ == 0) pivot = result.minimum = result.maximum = value;
            result.minimum = std::min(result.minimum, value);
            result.maximum = std::max(result.maximum, value);
            result.zeros += value == 0 ? 1 : 0;
            sum += value - pivot;
            squares += (value - pivot) * (value - pivot);
        }
    }
    if (finite == 0) return result;
    const double shift = sum / static_cast<double>(finite);
    result.mean = pivot + shift;
    result.deviation = std::sqrt(std::max(squares / static_cast<double>(finite) - shift * shift, 0.0));
    return result;
}

}  // namespace opscope
