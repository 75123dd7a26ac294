#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <opscope/base/error.h>
#include <opscope/tensor/tensor.h>

namespace opscope {

/// Where a LazyTensor's elements come from. Its functions may be called from any thread.
class TensorSource {
public:
    virtual ~TensorSource() = default;
    virtual Tensor load(ElementType type, const Shape& shape) const = 0;

    /// Why load() is bound to fail, where that is known without reading the elements.
    virtual std::optional<Diagnostic> whyUnavailable() const { return std::nullopt; }

    /// The contentHash, where it is known without reading the elements.
    virtual std::optional<std::uint64_t> knownHash() const { return std::nullopt; }
};

/// A tensor whose type and shape are known, and whose elements may still be on disk.
class LazyTensor {
public:
    LazyTensor() = default;  ///< No tensor at all: false in a condition.
    LazyTensor(Tensor loaded);
    LazyTensor(ElementType type, Shape shape, std::shared_ptr<const TensorSource> source);

    /// A tensor whose elements cannot be had, such as a weight in a missing file.
    static LazyTensor unavailable(ElementType type, Shape shape, Diagnostic why,
                                  std::optional<std::uint64_t> hash = std::nullopt);

    explicit operator bool() const { return source_ != nullptr; }
    ElementType type() const { return type_; }
    const Shape& shape() const { return shape_; }
    std::size_t size() const { return elementCount(shape_); }

    /// The size when packed, as in a model file.
    std::uint64_t packedBytes() const;

    /// Reads the elements, each time anew: the caller decides how long they stay in memory.
    Tensor load() const;
    std::optional<Diagnostic> whyUnavailable() const;
    std::optional<std::uint64_t> knownHash() const;

    /// The contentHash, which loads the elements unless it is known.
    std::uint64_t hash() const;

private:
    ElementType type_ = ElementType::Undefined;
    Shape shape_;
    std::shared_ptr<const TensorSource> source_;
};

struct NamedTensor {
    std::string name;
    LazyTensor tensor;
};

}  // namespace opscope
