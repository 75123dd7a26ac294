#include <algorithm>
#include <cassert>
#include <limits>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/conv/element_map.h>

namespace opscope::conv {
namespace {

using Indices = std::vector<std::int64_t>;

Stretch elementAt(std::int64_t index, std::int64_t count = 1) {
    return {{index, Zero::None}, count};
}

Stretch zeros(Zero kind, std::int64_t count = 1) {
    return {{-1, kind}, count};
}

Shape::iterator at(Shape& shape, std::size_t axis) {
    return shape.begin() + static_cast<std::ptrdiff_t>(axis);
}

void checkPosition(std::int64_t position, const Shape& shape) {
    if (position >= 0 && static_cast<std::size_t>(position) < elementCount(shape)) return;
    fail(fmt::format("position {} is outside a tensor of shape {}", position, opscope::toString(shape)));
}

/// An axis before and after it is truncated, dilated, padded and flipped.
class TransformedAxis {
public:
    TransformedAxis(std::int64_t stored, const OperandTransform& transform)
        : transform_(transform),
          kept_(stored - transform.truncationLower - transform.truncationUpper),
          span_((kept_ - 1) * transform.dilation + 1),
          size_(transform.paddingLower + span_ + transform.paddingUpper) {}

    std::int64_t kept() const { return kept_; }
    std::int64_t size() const { return size_; }

    /// Where a kept element lands, counting from the first that is kept.
    std::int64_t placeOf(std::int64_t index) const {
        return flipped(transform_.paddingLower + index * transform_.dilation);
    }

    /// The stored index of what is at a place.
    Stretch source(std::int64_t place) const {
        const std::int64_t offset = flipped(place) - transform_.paddingLower;
        if (offset < 0 || offset >= span_) return zeros(Zero::Padding);
        if (offset % transform_.dilation != 0) return zeros(Zero::Dilation);
        return elementAt(transform_.truncationLower + offset / transform_.dilation);
    }

private:
    std::int64_t flipped(std::int64_t place) const { return transform_.flip ? size_ - 1 - place : place; }

    OperandTransform transform_;
    std::int64_t kept_;
    std::int64_t span_;
    std::int64_t size_;
};

/// Which input element each pair of an output and a kept kernel element (a tap) reads, in one dimension.
class Patches {
public:
    explicit Patches(const FieldDim& dim)
        : dim_(dim),
          input_(dim.inputSize, dim.input),
          kernel_(dim.kernelSize, dim.kernel),
          outputs_(dim.outputSize()) {}

    std::int64_t outputs() const { return outputs_; }
    std::int64_t taps() const { return kernel_.kept(); }

    Stretch source(std::int64_t output, std::int64_t tap) const {
        const OutputTransform& out = dim_.output;
        if (output < out.paddingLower || output >= outputs_ - out.paddingUpper) return zeros(Zero::Padding);
        return input_.source(out.truncationLower + (output - out.paddingLower) * out.stride + kernel_.placeOf(tap));
    }

    /// As output * taps() + tap.
    Indices readersOf(std::int64_t stored) const {
        const OutputTransform& out = dim_.output;
        const std::int64_t index = stored - dim_.input.truncationLower;
        Indices readers;
        if (index < 0 || index >= input_.kept()) return readers;
        for (std::int64_t tap = 0; tap < taps(); ++tap) {
            const std::int64_t offset = input_.placeOf(index) - kernel_.placeOf(tap) - out.truncationLower;
            if (offset < 0 || offset % out.stride != 0) continue;
            const std::int64_t output = out.paddingLower + offset / out.stride;
            if (output < outputs_ - out.paddingUpper) readers.push_back(output * taps() + tap);
        }
        return readers;
    }

    bool isView() const {
        // The place read is linear in output and tap, so the extremes and one step along each find any zero.
        for (const std::int64_t output : {std::int64_t{0}, second(outputs_), outputs_ - 1}) {
            for (const std::int64_t tap : {std::int64_t{0}, second(taps()), taps() - 1}) {
                if (source(output, tap).source.zero != Zero::None) return false;
            }
        }
        // Two pairs meet where some strides equal some kernel dilations.
        const std::int64_t common = std::gcd(dim_.output.stride, dim_.kernel.dilation);
        return outputs_ <= dim_.kernel.dilation / common || taps() <= dim_.output.stride / common;
    }

    bool isIdentity() const {
        const auto stays = [this](std::int64_t output, std::int64_t tap) {
            return source(output, tap).source.position == output * taps() + tap;
        };
        return outputs_ * taps() == dim_.inputSize && isView() && stays(0, 0) && stays(second(outputs_), 0) &&
               stays(0, second(taps()));
    }

private:
    static std::int64_t second(std::int64_t size) { return size > 1 ? 1 : 0; }

    FieldDim dim_;
    TransformedAxis input_;
    TransformedAxis kernel_;
    std::int64_t outputs_;
};

}  // namespace

std::int64_t checkedSize(std::int64_t a, std::int64_t b) {
    if (b == 0 || a <= limits::kElements / b) return a * b;
    fail(fmt::format("a tensor would have more than the limit of {} elements", withCommas(limits::kElements)),
         "use smaller factors and grains, or expand fewer dimensions");
}

Stretch ElementMap::Rule::stretchAt(std::int64_t position) const {
    std::int64_t count = std::numeric_limits<std::int64_t>::max();
    for (std::size_t next = stages.size(); next-- > 0;) {
        const Stage& stage = stages[next];
        const std::int64_t row = position / stage.inner;
        const std::int64_t within = position % stage.inner;
        const Stretch rows = stage.source(row % stage.newSize);
        count = std::min(count, rows.count * stage.inner - within);
        if (rows.source.zero != Zero::None) return {rows.source, count};
        position = (row / stage.newSize * stage.oldSize + rows.source.position) * stage.inner + within;
    }
    return elementAt(position, count);
}

Source ElementMap::sourceOf(std::int64_t position) const {
    checkPosition(position, after);
    return rule ? rule->stretchAt(position).source : Source{position, Zero::None};
}

std::vector<std::int64_t> ElementMap::destinationsOf(std::int64_t position) const {
    checkPosition(position, before);
    Indices positions{position};
    if (!rule) return positions;
    for (const Rule::Stage& stage : rule->stages) {
        Indices next;
        for (const std::int64_t old : positions) {
            const std::int64_t row = old / stage.inner;
            for (const std::int64_t index : stage.destinations(row % stage.oldSize)) {
                next.push_back((row / stage.oldSize * stage.newSize + index) * stage.inner + old % stage.inner);
            }
        }
        positions = std::move(next);
    }
    std::sort(positions.begin(), positions.end());
    return positions;
}

ElementMapBuilder::ElementMapBuilder(Operand from, const Shape& shape, ElementType type) : shape_(shape), type_(type) {
    map_.from = from;
    map_.before = shape;
}

std::int64_t ElementMapBuilder::product(std::size_t first, std::size_t end) const {
    std::int64_t size = 1;
    for (std::size_t axis = first; axis < end; ++axis) size = checkedSize(size, shape_[axis]);
    return size;
}

void ElementMapBuilder::add(std::size_t first, std::size_t end, ElementMap::Rule::Stage stage) {
    stage.oldSize = product(first, end);
    stage.inner = product(end, shape_.size());
    checkedSize(checkedSize(product(0, first), stage.newSize), stage.inner);
    rule_.stages.push_back(std::move(stage));
}

ElementMapBuilder& ElementMapBuilder::reshape(Shape shape) {
    assert(static_cast<std::int64_t>(elementCount(shape)) == product(0, shape_.size()));
    shape_ = std::move(shape);
    return *this;
}

ElementMapBuilder& ElementMapBuilder::split(std::size_t axis, std::int64_t major) {
    assert(shape_[axis] % major == 0);
    shape_[axis] /= major;
    shape_.insert(at(shape_, axis), major);
    return *this;
}

ElementMapBuilder& ElementMapBuilder::squeeze(std::size_t axis) {
    assert(shape_[axis] == 1);
    shape_.erase(at(shape_, axis));
    return *this;
}

ElementMapBuilder& ElementMapBuilder::rotate(std::size_t first, std::size_t middle, std::size_t end) {
    const std::int64_t rows = product(first, middle);
    const std::int64_t columns = product(middle, end);
    if (rows > 1 && columns > 1) {
        add(first, end,
            {.newSize = rows * columns,
             .source = [=](std::int64_t index) { return elementAt(index % rows * columns + index / rows); },
             .destinations = [=](std::int64_t index) { return Indices{index % columns * rows + index / columns}; }});
    }
    std::rotate(at(shape_, first), at(shape_, middle), at(shape_, end));
    return *this;
}

ElementMapBuilder& ElementMapBuilder::flatten(std::size_t from, std::size_t to) {
    Shape flat = shape_;
    flat[to] *= std::exchange(flat[from], 1);
    rotate(from, from + 1, to);
    shape_ = std::move(flat);
    return *this;
}

ElementMapBuilder& ElementMapBuilder::unflatten(std::size_t from, std::size_t to, std::int64_t size) {
    return split(to, size).squeeze(from).rotate(from, to - 1, to);
}

ElementMapBuilder& ElementMapBuilder::resize(std::size_t axis, std::int64_t size, std::int64_t first) {
    if (size == shape_[axis] && first == 0) return *this;
    const std::int64_t kept = std::min(size, shape_[axis] - first);
    const auto source = [=](std::int64_t index) {
        return index < kept ? elementAt(first + index, kept - index) : zeros(Zero::Grain, size - index);
    };
    const auto destinations = [=](std::int64_t index) {
        return index >= first && index < first + kept ? Indices{index - first} : Indices{};
    };
    add(axis, axis + 1, {.newSize = size, .source = source, .destinations = destinations});
    map_.isView = map_.isView && kept == size;
    shape_[axis] = size;
    return *this;
}

ElementMapBuilder& ElementMapBuilder::dilateAndPad(std::size_t axis, std::int64_t dilation, std::int64_t lower,
                                                   std::int64_t upper) {
    const TransformedAxis spread(shape_[axis], {.dilation = dilation, .paddingLower = lower, .paddingUpper = upper});
    if (spread.size() == shape_[axis]) return *this;
    add(axis, axis + 1,
        {.newSize = spread.size(),
         .source = [spread](std::int64_t index) { return spread.source(index); },
         .destinations = [spread](std::int64_t index) { return Indices{spread.placeOf(index)}; }});
    map_.isView = false;
    shape_[axis] = spread.size();
    return *this;
}

ElementMapBuilder& ElementMapBuilder::patches(std::size_t axis, const FieldDim& dim) {
    const Patches reads(dim);
    const std::int64_t taps = reads.taps();
    const std::int64_t size = checkedSize(reads.outputs(), taps);
    if (!reads.isIdentity()) {
        add(axis, axis + 1,
            {.newSize = size,
             .source = [reads, taps](std::int64_t index) { return reads.source(index / taps, index % taps); },
             .destinations = [reads](std::int64_t index) { return reads.readersOf(index); }});
        map_.isView = map_.isView && reads.isView();
    }
    shape_[axis] = size;
    return split(axis, reads.outputs());
}

ElementMapBuilder& ElementMapBuilder::diagonal(std::size_t axis) {
    const std::int64_t side = shape_[axis];
    const std::int64_t size = checkedSize(side, side);
    if (side > 1) {
        const auto source = [side](std::int64_t index) {
            return index % (side + 1) == 0 ? elementAt(index / side) : zeros(Zero::BetweenGroups);
        };
        const auto destinations = [side](std::int64_t index) { return Indices{index * (side + 1)}; };
        add(axis, axis + 1, {.newSize = size, .source = source, .destinations = destinations});
        map_.isView = false;
    }
    shape_[axis] = size;
    return split(axis, side);
}

ElementMap ElementMapBuilder::build() const {
    ElementMap map = map_;
    map.after = shape_;
    map.keepsOrder = rule_.stages.empty();
    if (!map.keepsOrder) map.rule = std::make_shared<const ElementMap::Rule>(rule_);
    if (!map.isView) map.bytesCopied = elementCount(shape_) * byteWidth(type_);
    return map;
}

}  // namespace opscope::conv
