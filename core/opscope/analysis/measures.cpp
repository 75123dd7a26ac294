#include <algorithm>
#include <cmath>

#include <opscope/analysis/measures.h>

namespace opscope {

std::optional<double> medianOf(std::vector<double> numbers, std::size_t zeros) {
    const std::size_t count = numbers.size() + zeros;
    if (count == 0) return std::nullopt;
    std::sort(numbers.begin(), numbers.end());
    const auto at = [&](std::size_t rank) { return rank < zeros ? 0 : numbers[rank - zeros]; };
    return (at((count - 1) / 2) + at(count / 2)) / 2;
}

std::optional<double> packedBytesOf(const Type& type) {
    const std::optional<Shape> shape = type.fixedShape();
    if (!shape || type.element == ElementType::Undefined || type.element == ElementType::String) return std::nullopt;
    double bits = bitWidth(type.element);
    for (const std::int64_t size : *shape) bits *= static_cast<double>(size);
    return std::ceil(bits / 8);
}

}  // namespace opscope
