#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <opscope/tensor/tensor.h>

namespace opscope {

/// A tensor that is put together from runs of other tensors' elements, of any one type, strings included.
/// Every element must be written. Threads may write to different elements.
class Assembly {
public:
    Assembly(ElementType type, Shape shape);

    /// Copies `count` elements of `source`, `step` apart from `from` on, to consecutive positions from `to` on.
    /// A step of zero repeats one element.
    void copy(std::size_t to, const Tensor& source, std::size_t from, std::size_t count, std::int64_t step = 1);

    Tensor finish();

private:
    Shape shape_;
    Tensor numbers_;
    std::vector<std::string> strings_;
};

/// The tensor whose element at `index` is the source's at position `offset + Σ index[k] strides[k]`.
Tensor copyStrided(const Tensor& source, const Shape& shape, std::span<const std::int64_t> strides,
                   std::int64_t offset = 0);

/// The product of the sizes of the axes from `first` up to `last`.
std::size_t countOfAxes(const Shape& shape, std::size_t first, std::size_t last);

}  // namespace opscope
