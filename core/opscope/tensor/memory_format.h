#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <opscope/tensor/tensor.h>

namespace opscope {

/// The numbers are Ascend's.
enum class MemoryFormat : std::uint8_t {
    NCHW = 0,
    NHWC = 1,
    ND = 2,
    NC1HWC0 = 3,
    FractalZ = 4,
    HWCN = 16,
    FractalNZ = 29
};

/// "NC1HWC0", "FRACTAL_Z". Empty for a number that is no format.
std::string_view toString(MemoryFormat format);

/// Whether the format rounds sizes up to blocks, so that the stored shape does not tell the logical one.
bool isBlocked(MemoryFormat format);

/// C0: 32 for elements of one byte, otherwise 16.
std::int64_t defaultC0(ElementType type);

/// Where each element of a logical tensor lies in a buffer. The logical axes are n, c, h, w, but FRACTAL_NZ takes
/// [..., rows, columns], and ND and NCHW store any shape as it is.
class StoredLayout {
public:
    /// Throws if the shape does not suit the format. Only FRACTAL_Z has groups.
    StoredLayout(MemoryFormat format, Shape logical, std::int64_t c0 = 16, std::int64_t groups = 1);

    /// For a format that is not blocked, from the sizes in the format's own axis order.
    static StoredLayout fromStored(MemoryFormat format, const Shape& stored);

    MemoryFormat format() const { return format_; }
    const Shape& logical() const { return logical_; }
    const Shape& stored() const { return stored_; }
    std::int64_t c0() const { return c0_; }

    /// In elements. The index is logical, and must lie in the shape.
    std::size_t offsetOf(std::span<const std::int64_t> index) const;

    /// A new tensor of the stored shape, with zeros in the padding slots.
    Tensor pack(const Tensor& logical) const;

    /// Shares the elements where the format moves none.
    Tensor unpack(const Tensor& stored) const;

    /// The offsets of the padding slots that do not hold zero, of either sign.
    std::vector<std::size_t> dirtyPadding(const Tensor& stored) const;

private:
    bool isPlain() const { return format_ == MemoryFormat::ND || format_ == MemoryFormat::NCHW; }
    Shape storedShape() const;
    std::int64_t fractalZOffset(std::span<const std::int64_t> index) const;
    std::int64_t fractalNZOffset(std::span<const std::int64_t> index) const;
    std::vector<std::size_t> offsets() const;

    MemoryFormat format_;
    Shape logical_;
    std::int64_t c0_;
    std::int64_t groups_;
    std::int64_t groupsPerPack_ = 1;  // How many groups lie on the diagonal of one FRACTAL_Z matrix.
    Shape stored_;
};

}  // namespace opscope
