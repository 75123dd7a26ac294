#include <algorithm>

#include <opscope/base/parallel.h>
#include <opscope/ops/reduce/lanes.h>

namespace opscope {

Lanes::Lanes(const Shape& shape, std::span<const std::size_t> axes) {
    const Shape strides = stridesOf(shape);
    Shape sizes;
    Shape steps;
    bool adjacent = true;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) continue;
        const bool along = std::find(axes.begin(), axes.end(), axis) != axes.end();
        (along ? sizes : keptSizes_).push_back(shape[axis]);
        (along ? steps : keptStrides_).push_back(strides[axis]);
        if (!along && !sizes.empty()) adjacent = false;
    }
    count_ = elementCount(keptSizes_);
    length_ = count_ == 0 ? 0 : elementCount(sizes);
    if (adjacent || length_ == 0) return;
    offsets_.reserve(length_);
    Shape index(sizes.size());
    do {
        std::size_t offset = 0;
        for (std::size_t axis = 0; axis < sizes.size(); ++axis) offset += index[axis] * steps[axis];
        offsets_.push_back(offset);
    } while (nextIndex(index, sizes));
}

std::size_t Lanes::start(std::size_t lane) const {
    std::size_t position = 0;
    for (std::size_t axis = keptSizes_.size(); axis-- > 0;) {
        position += lane % keptSizes_[axis] * keptStrides_[axis];
        lane /= keptSizes_[axis];
    }
    return position;
}

void Lanes::read(const Tensor& tensor, std::size_t lane, std::span<double> out) const {
    const std::size_t first = start(lane);
    if (offsets_.empty() && length_ > 0) tensor.read(first, out);
    for (std::size_t i = 0; i < offsets_.size(); ++i) out[i] = tensor.get(first + offsets_[i]);
}

void Lanes::read(const Tensor& tensor, std::size_t lane, std::span<std::int64_t> out) const {
    const std::size_t first = start(lane);
    if (offsets_.empty() && length_ > 0) tensor.read(first, out);
    for (std::size_t i = 0; i < offsets_.size(); ++i) out[i] = tensor.getInt(first + offsets_[i]);
}

void Lanes::forEach(const Tensor& values, const Tensor& bounds,
                    FunctionRef<void(std::size_t, const Terms&)> visit) const {
    parallelFor(count_, grainFor(length_), [&](std::size_t first, std::size_t last) {
        std::vector<double> laneValues(length_);
        std::vector<double> laneBounds(bounds ? length_ : 0);
        for (std::size_t lane = first; lane < last; ++lane) {
            read(values, lane, laneValues);
            if (bounds) read(bounds, lane, laneBounds);
            visit(lane, {laneValues, laneBounds});
        }
    });
}

void Lanes::reduce(const Tensor& values, const Tensor& bounds, Tensor& result,
                   FunctionRef<double(const Terms&)> combine) const {
    forEach(values, bounds, [&](std::size_t lane, const Terms& terms) { result.set(lane, combine(terms)); });
}

void Lanes::map(const Tensor& values, const Tensor& bounds, Tensor& result,
                FunctionRef<void(const Terms&, std::span<double>)> transform) const {
    if (length_ == 0) return;
    forEach(values, bounds, [&](std::size_t lane, const Terms& terms) {
        std::vector<double> out(length_);
        transform(terms, out);
        const std::size_t first = start(lane);
        if (offsets_.empty()) result.write(first, out);
        for (std::size_t i = 0; i < offsets_.size(); ++i) result.set(first + offsets_[i], out[i]);
    });
}

std::vector<std::size_t> axesFrom(std::size_t first, std::size_t rank) {
    std::vector<std::size_t> axes;
    for (std::size_t axis = first; axis < rank; ++axis) axes.push_back(axis);
    return axes;
}

std::size_t grainFor(std::size_t work) {
    constexpr std::size_t kStepsPerTask = 1 << 15;
    return kStepsPerTask / (work + 1) + 1;
}

}  // namespace opscope
