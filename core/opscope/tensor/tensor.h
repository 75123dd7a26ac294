#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <opscope/tensor/element_type.h>
#include <opscope/tensor/shape.h>

namespace opscope {

/// A dense row-major array. Copies share their elements, so only the code that made a tensor writes to it.
///
/// Types narrower than a byte take a byte an element (signed ones sign-extended); files pack them.
/// The numeric accessors work on every real type and bool, and throw for strings and complex numbers.
class Tensor {
public:
    Tensor() = default;                     ///< No tensor at all: false in a condition.
    Tensor(ElementType type, Shape shape);  ///< Zeros.
    Tensor(const Tensor& other);
    Tensor(Tensor&& other) noexcept;
    Tensor& operator=(const Tensor& other);
    Tensor& operator=(Tensor&& other) noexcept;
    ~Tensor();

    static Tensor uninitialised(ElementType type, Shape shape);
    static Tensor filled(ElementType type, Shape shape, double value);
    static Tensor fromDoubles(ElementType type, Shape shape, std::span<const double> values);
    static Tensor fromInts(ElementType type, Shape shape, std::span<const std::int64_t> values);
    static Tensor fromStrings(Shape shape, std::vector<std::string> values);

    /// Wraps memory that `owner` keeps alive; with no owner, the caller does.
    static Tensor wrap(ElementType type, Shape shape, void* data, const std::shared_ptr<const void>& owner = {});

    explicit operator bool() const { return type_ != ElementType::Undefined; }
    ElementType type() const { return type_; }
    const Shape& shape() const { return shape_; }
    std::size_t rank() const { return shape_.size(); }
    std::size_t size() const { return size_; }  ///< In elements.
    std::size_t byteSize() const { return size_ * byteWidth(type_); }

    std::span<const std::byte> bytes() const { return {static_cast<const std::byte*>(data_.get()), byteSize()}; }
    std::span<std::byte> mutableBytes() { return {static_cast<std::byte*>(data_.get()), byteSize()}; }
    std::span<const std::string> strings() const;

    /// The elements as stored. T must have the element type's width.
    template <class T>
    std::span<const T> as() const {
        return {static_cast<const T*>(data_.get()), size_};
    }
    template <class T>
    std::span<T> mutableAs() {
        return {static_cast<T*>(data_.get()), size_};
    }

    /// One element. In a loop over a large tensor, read() and write() are many times faster.
    double get(std::size_t position) const;
    std::int64_t getInt(std::size_t position) const;
    void set(std::size_t position, double value);
    void setInt(std::size_t position, std::int64_t value);

    /// Converts a run of elements that starts at `first`. As integers, a uint64 keeps its bits and a float truncates.
    void read(std::size_t first, std::span<double> out) const;
    void read(std::size_t first, std::span<std::int64_t> out) const;

    /// Floats round to nearest, ties to even. Integers truncate towards zero and saturate, and NaN becomes 0.
    void write(std::size_t first, std::span<const double> values);

    /// Integers wrap, as in two's complement.
    void write(std::size_t first, std::span<const std::int64_t> values);

    std::vector<double> toDoubles() const;
    std::vector<std::int64_t> toInts() const;

    /// The same elements, shared, under another shape.
    Tensor reshaped(Shape shape) const;

    /// The elements in another type, by the rules of write(). Shared if the type is already that one.
    Tensor converted(ElementType type) const;

    Tensor clone() const;

private:
    ElementType type_ = ElementType::Undefined;
    Shape shape_;
    std::size_t size_ = 0;
    std::shared_ptr<void> data_;
};

/// "float32[1, 3]".
std::string describe(const Tensor& tensor);

/// A hash of type, shape and contents that is the same on every machine.
std::uint64_t contentHash(const Tensor& tensor);

/// The first elements as text, such as "[1, 2.5, ...]", or a scalar's value alone.
std::string previewElements(const Tensor& tensor, std::size_t most = 8);

/// One element as the shortest text that tells it from its neighbours in its type.
std::string formatElement(const Tensor& tensor, std::size_t position);

}  // namespace opscope
