#include <algorithm>
#include <cstring>
#include <numeric>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/tensor/memory_format.h>

namespace opscope {
namespace {

constexpr std::int64_t kFractalRows = 16;
constexpr std::int64_t kLargestC0 = 4096;

std::int64_t blocksOf(std::int64_t size, std::int64_t block) {
    return (size + block - 1) / block;
}

/// Each size is limited too, since a zero beside it would hide it from the count.
std::int64_t checkedCount(const Shape& shape) {
    for (const std::int64_t size : shape) {
        if (size < 0) fail(fmt::format("the shape {} has a negative size", toString(shape)));
        if (size > limits::kElements)
            fail(fmt::format("the shape {} is past the limit of {} elements", toString(shape), limits::kElements));
    }
    return static_cast<std::int64_t>(elementCount(shape));
}

void requireShape(const Tensor& tensor, const Shape& shape) {
    if (byteWidth(tensor.type()) == 0) fail("a memory format needs elements of a fixed size");
    if (tensor.shape() != shape)
        fail(fmt::format("the tensor is {}, and the layout needs {}", describe(tensor), toString(shape)));
}

}  // namespace

std::string_view toString(MemoryFormat format) {
    switch (format) {
    case MemoryFormat::NCHW:
        return "NCHW";
    case MemoryFormat::NHWC:
        return "NHWC";
    case MemoryFormat::ND:
        return "ND";
    case MemoryFormat::NC1HWC0:
        return "NC1HWC0";
    case MemoryFormat::FractalZ:
        return "FRACTAL_Z";
    case MemoryFormat::HWCN:
        return "HWCN";
    case MemoryFormat::FractalNZ:
        return "FRACTAL_NZ";
    }
    return {};
}

bool isBlocked(MemoryFormat format) {
    return format == MemoryFormat::NC1HWC0 || format == MemoryFormat::FractalZ || format == MemoryFormat::FractalNZ;
}

std::int64_t defaultC0(ElementType type) {
    return byteWidth(type) == 1 ? 32 : 16;
}

StoredLayout::StoredLayout(MemoryFormat format, Shape logical, std::int64_t c0, std::int64_t groups)
    : format_(format), logical_(std::move(logical)), c0_(c0), groups_(groups) {
    checkedCount(logical_);
    if (format == MemoryFormat::FractalNZ) {
        if (logical_.empty()) fail("FRACTAL_NZ cannot hold a scalar", "use ND");
    } else if (!isPlain() && logical_.size() != 4) {
        fail(fmt::format("{} needs 4 axes, and the shape is {}", toString(format), toString(logical_)),
             "use ND for other ranks");
    }
    if (c0 < 1 || c0 > kLargestC0) fail(fmt::format("C0 is {}, and must be from 1 to {}", c0, kLargestC0));
    if (groups != 1) {
        if (format != MemoryFormat::FractalZ) fail("only FRACTAL_Z has groups");
        if (groups < 1 || groups > logical_[0] || logical_[0] % groups != 0)
            fail(fmt::format("{} output channels do not make {} groups", logical_[0], groups));
        const std::int64_t toFillColumns = c0 / std::gcd(logical_[1], c0);
        const std::int64_t toFillRows = kFractalRows / std::gcd(logical_[0] / groups, kFractalRows);
        groupsPerPack_ = std::min(std::lcm(toFillColumns, toFillRows), groups);
    }
    stored_ = storedShape();
    checkedCount(stored_);
}

StoredLayout StoredLayout::fromStored(MemoryFormat format, const Shape& stored) {
    if (isBlocked(format)) fail(fmt::format("a stored {} shape does not tell the logical one", toString(format)));
    checkedCount(stored);
    if (stored.size() == 4 && format == MemoryFormat::NHWC)
        return {format, {stored[0], stored[3], stored[1], stored[2]}};
    if (stored.size() == 4 && format == MemoryFormat::HWCN)
        return {format, {stored[3], stored[2], stored[0], stored[1]}};
    return {format, stored};
}

Shape StoredLayout::storedShape() const {
    const Shape& s = logical_;
    switch (format_) {
    case MemoryFormat::ND:
    case MemoryFormat::NCHW:
        return s;
    case MemoryFormat::NHWC:
        return {s[0], s[2], s[3], s[1]};
    case MemoryFormat::HWCN:
        return {s[2], s[3], s[1], s[0]};
    case MemoryFormat::NC1HWC0:
        return {s[0], blocksOf(s[1], c0_), s[2], s[3], c0_};
    case MemoryFormat::FractalZ:
        return {checkedCount({blocksOf(groups_, groupsPerPack_), blocksOf(groupsPerPack_ * s[1], c0_), s[2], s[3]}),
                blocksOf(groupsPerPack_ * (s[0] / groups_), kFractalRows), kFractalRows, c0_};
    case MemoryFormat::FractalNZ: {
        const bool matrix = s.size() > 1;
        Shape stored(s.begin(), s.end() - (matrix ? 2 : 1));
        const std::int64_t rows = matrix ? s[s.size() - 2] : 1;
        for (const std::int64_t size : {blocksOf(s.back(), c0_), blocksOf(rows, kFractalRows), kFractalRows, c0_})
            stored.push_back(size);
        return stored;
    }
    }
    fail(fmt::format("{} is not a memory format", static_cast<int>(format_)));
}

std::int64_t StoredLayout::fractalZOffset(std::span<const std::int64_t> index) const {
    const std::int64_t perGroup = logical_[0] / groups_;
    const std::int64_t group = index[0] / perGroup;
    const std::int64_t n = group % groupsPerPack_ * perGroup + index[0] % perGroup;
    const std::int64_t c = group % groupsPerPack_ * logical_[1] + index[1];
    const std::int64_t block = group / groupsPerPack_ * blocksOf(groupsPerPack_ * logical_[1], c0_) + c / c0_;
    const std::int64_t tap = (block * logical_[2] + index[2]) * logical_[3] + index[3];
    return (tap * stored_[1] * kFractalRows + n) * c0_ + c % c0_;
}

std::int64_t StoredLayout::fractalNZOffset(std::span<const std::int64_t> index) const {
    const std::size_t leading = stored_.size() - 4;
    std::int64_t matrix = 0;
    for (std::size_t axis = 0; axis < leading; ++axis) matrix = matrix * logical_[axis] + index[axis];
    const std::int64_t row = index.size() > 1 ? index[leading] : 0;
    const std::int64_t block = matrix * stored_[leading] + index.back() / c0_;
    return (block * stored_[leading + 1] * kFractalRows + row) * c0_ + index.back() % c0_;
}

std::size_t StoredLayout::offsetOf(std::span<const std::int64_t> index) const {
    const auto rowMajor = [&](std::span<const std::int64_t> at) {
        std::int64_t offset = 0;
        for (std::size_t axis = 0; axis < at.size(); ++axis) offset = offset * stored_[axis] + at[axis];
        return static_cast<std::size_t>(offset);
    };
    const auto at = [&](std::initializer_list<std::int64_t> place) { return rowMajor({place.begin(), place.size()}); };
    switch (format_) {
    case MemoryFormat::NHWC:
        return at({index[0], index[2], index[3], index[1]});
    case MemoryFormat::HWCN:
        return at({index[2], index[3], index[1], index[0]});
    case MemoryFormat::NC1HWC0:
        return at({index[0], index[1] / c0_, index[2], index[3], index[1] % c0_});
    case MemoryFormat::FractalZ:
        return static_cast<std::size_t>(fractalZOffset(index));
    case MemoryFormat::FractalNZ:
        return static_cast<std::size_t>(fractalNZOffset(index));
    default:
        return rowMajor(index);
    }
}

std::vector<std::size_t> StoredLayout::offsets() const {
    std::vector<std::size_t> result(elementCount(logical_));
    Shape index(logical_.size());
    for (std::size_t& offset : result) {
        offset = offsetOf(index);
        nextIndex(index, logical_);
    }
    return result;
}

Tensor StoredLayout::pack(const Tensor& logical) const {
    requireShape(logical, logical_);
    if (isPlain()) return logical.clone();
    Tensor stored(logical.type(), stored_);
    const std::size_t width = byteWidth(logical.type());
    const std::byte* from = logical.bytes().data();
    std::byte* to = stored.mutableBytes().data();
    for (const std::size_t offset : offsets()) {
        std::memcpy(to + offset * width, from, width);
        from += width;
    }
    return stored;
}

Tensor StoredLayout::unpack(const Tensor& stored) const {
    requireShape(stored, stored_);
    if (isPlain()) return stored;
    Tensor logical = Tensor::uninitialised(stored.type(), logical_);
    const std::size_t width = byteWidth(stored.type());
    const std::byte* from = stored.bytes().data();
    std::byte* to = logical.mutableBytes().data();
    for (const std::size_t offset : offsets()) {
        std::memcpy(to, from + offset * width, width);
        to += width;
    }
    return logical;
}

std::vector<std::size_t> StoredLayout::dirtyPadding(const Tensor& stored) const {
    requireShape(stored, stored_);
    if (stored.size() == elementCount(logical_)) return {};
    std::vector<bool> used(stored.size());
    for (const std::size_t offset : offsets()) used[offset] = true;
    const auto isZero = [&](std::size_t slot) {
        if (stored.type() == ElementType::Complex64)
            return stored.as<float>().data()[2 * slot] == 0 && stored.as<float>().data()[2 * slot + 1] == 0;
        if (stored.type() == ElementType::Complex128)
            return stored.as<double>().data()[2 * slot] == 0 && stored.as<double>().data()[2 * slot + 1] == 0;
        return stored.get(slot) == 0;
    };
    std::vector<std::size_t> dirty;
    for (std::size_t slot = 0; slot < used.size(); ++slot) {
        if (!used[slot] && !isZero(slot)) dirty.push_back(slot);
    }
    return dirty;
}

}  // namespace opscope
