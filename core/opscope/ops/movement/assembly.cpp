#include <algorithm>
#include <cstring>

#include <opscope/base/parallel.h>
#include <opscope/ops/movement/assembly.h>

namespace opscope {
namespace {

constexpr std::size_t kGrain = std::size_t{1} << 16;  // Elements.

template <std::int64_t Width>
void copyApart(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t step) {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * Width, from + i * step * Width, Width);
}

}  // namespace

Assembly::Assembly(ElementType type, Shape shape) : shape_(std::move(shape)) {
    if (type == ElementType::String) {
        strings_.resize(elementCount(shape_));
    } else {
        numbers_ = Tensor::uninitialised(type, shape_);
    }
}

void Assembly::copy(std::size_t to, const Tensor& source, std::size_t from, std::size_t count, std::int64_t step) {
    if (count == 0) return;
    if (!numbers_) {
        const std::string* first = &source.strings()[from];
        for (std::size_t i = 0; i < count; ++i) strings_[to + i] = first[static_cast<std::int64_t>(i) * step];
        return;
    }
    const std::size_t width = byteWidth(numbers_.type());
    std::byte* out = numbers_.mutableBytes().data() + to * width;
    const std::byte* in = source.bytes().data() + from * width;
    const auto length = static_cast<std::int64_t>(count);
    if (step == 1) {
        std::memcpy(out, in, count * width);
    } else if (width == 1) {
        copyApart<1>(out, in, length, step);
    } else if (width == 2) {
        copyApart<2>(out, in, length, step);
    } else if (width == 4) {
        copyApart<4>(out, in, length, step);
    } else if (width == 8) {
        copyApart<8>(out, in, length, step);
    } else {
        copyApart<16>(out, in, length, step);
    }
}

Tensor Assembly::finish() {
    return numbers_ ? std::move(numbers_) : Tensor::fromStrings(shape_, std::move(strings_));
}

Tensor copyStrided(const Tensor& source, const Shape& shape, std::span<const std::int64_t> strides,
                   std::int64_t offset) {
    const std::size_t count = elementCount(shape);
    if (count == 0) return Assembly(source.type(), shape).finish();

    // Axes that continue each other are merged, to make the runs as long as they can be.
    Shape sizes;
    Shape steps;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) continue;
        if (!sizes.empty() && steps.back() == strides[axis] * shape[axis]) {
            sizes.back() *= shape[axis];
            steps.back() = strides[axis];
        } else {
            sizes.push_back(shape[axis]);
            steps.push_back(strides[axis]);
        }
    }
    if (sizes.empty()) sizes = steps = {1};
    const auto run = static_cast<std::size_t>(sizes.back());
    if (run == count && count == source.size() && steps.back() == 1) return source.reshaped(shape);
    sizes.pop_back();

    Assembly result(source.type(), shape);
    parallelFor(count / run, kGrain / run + 1, [&](std::size_t first, std::size_t last) {
        Shape index = coordinatesOf(first, sizes);
        for (std::size_t row = first; row < last; ++row, nextIndex(index, sizes)) {
            std::int64_t from = offset;
            for (std::size_t axis = 0; axis < index.size(); ++axis) from += index[axis] * steps[axis];
            result.copy(row * run, source, static_cast<std::size_t>(from), run, steps.back());
        }
    });
    return result.finish();
}

std::size_t countOfAxes(const Shape& shape, std::size_t first, std::size_t last) {
    return elementCount(std::span(shape).subspan(first, last - first));
}

}  // namespace opscope
