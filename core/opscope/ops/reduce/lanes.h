#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/ops/reduce/term_error.h>
#include <opscope/tensor/tensor.h>

namespace opscope {

/// A tensor's elements in groups, or lanes, within which only the coordinates on some axes differ.
/// Lanes, and the elements of each, are numbered in row-major order.
class Lanes {
public:
    Lanes(const Shape& shape, std::span<const std::size_t> axes);

    std::size_t count() const { return count_; }
    std::size_t length() const { return length_; }

    /// Fills `out`, of length(), with one lane of a tensor of this shape.
    void read(const Tensor& tensor, std::size_t lane, std::span<double> out) const;
    void read(const Tensor& tensor, std::size_t lane, std::span<std::int64_t> out) const;

    /// Visits every lane, in parallel. `bounds` may be no tensor.
    void forEach(const Tensor& values, const Tensor& bounds, FunctionRef<void(std::size_t, const Terms&)> visit) const;

    /// Sets one element of `result` from each lane.
    void reduce(const Tensor& values, const Tensor& bounds, Tensor& result,
                FunctionRef<double(const Terms&)> combine) const;

    /// Sets each lane of `result`, which has this shape too, from the same lane of `values`.
    void map(const Tensor& values, const Tensor& bounds, Tensor& result,
             FunctionRef<void(const Terms&, std::span<double>)> transform) const;

private:
    std::size_t start(std::size_t lane) const;

    Shape keptSizes_;
    Shape keptStrides_;
    std::vector<std::size_t> offsets_;  // From a lane's start. Empty where its elements lie side by side.
    std::size_t count_ = 0;
    std::size_t length_ = 0;
};

/// The axes from `first` to the last.
std::vector<std::size_t> axesFrom(std::size_t first, std::size_t rank);

/// How many items, of `work` simple steps each, make a task worth handing to a thread.
std::size_t grainFor(std::size_t work);

}  // namespace opscope
