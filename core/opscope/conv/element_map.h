#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include <opscope/conv/steps.h>

// How ElementMaps are made and walked. Every step is a short chain of stages, and a stage sees its tensor as
// [outer][axis][inner] and changes only the middle index.
namespace opscope::conv {

/// `count` consecutive new elements, which are consecutive old ones from `source` on, or zeros of one kind.
struct Stretch {
    Source source;
    std::int64_t count = 1;
};

struct ElementMap::Rule {
    struct Stage {
        std::int64_t oldSize = 1;
        std::int64_t newSize = 1;
        std::int64_t inner = 1;
        std::function<Stretch(std::int64_t)> source;                          ///< Of a new middle index.
        std::function<std::vector<std::int64_t>(std::int64_t)> destinations;  ///< Of an old one.
    };

    std::vector<Stage> stages;  ///< From the old tensor to the new. None of them is the identity.

    /// A stretch that starts at a new position. It need not be the longest.
    Stretch stretchAt(std::int64_t position) const;
};

/// The product of two sizes. Throws past the limit on a tensor's elements.
std::int64_t checkedSize(std::int64_t a, std::int64_t b);

/// Describes a new tensor by what is done to an old one, which is not empty.
class ElementMapBuilder {
public:
    ElementMapBuilder(Operand from, const Shape& shape, ElementType type);

    std::size_t lastAxis() const { return shape_.size() - 1; }

    /// Another shape for the same elements in the same order.
    ElementMapBuilder& reshape(Shape shape);

    /// Splits an axis into [major][the rest].
    ElementMapBuilder& split(std::size_t axis, std::int64_t major);

    /// Removes an axis of size 1.
    ElementMapBuilder& squeeze(std::size_t axis);

    /// Puts the axes from `middle` up to `end` in front of those from `first` up to `middle`.
    ElementMapBuilder& rotate(std::size_t first, std::size_t middle, std::size_t end);

    /// Axis `from` becomes the major part of the later axis `to`, and is left with size 1.
    ElementMapBuilder& flatten(std::size_t from, std::size_t to);

    /// The inverse, after which `from` has `size` elements.
    ElementMapBuilder& unflatten(std::size_t from, std::size_t to, std::int64_t size);

    /// Keeps `size` elements from `first` on. Those past the old end are grain zeros.
    ElementMapBuilder& resize(std::size_t axis, std::int64_t size, std::int64_t first = 0);

    ElementMapBuilder& dilateAndPad(std::size_t axis, std::int64_t dilation, std::int64_t lower, std::int64_t upper);

    /// Replaces the input axis of `dim` by two, [output][kept kernel element], which hold what each pair reads.
    ElementMapBuilder& patches(std::size_t axis, const FieldDim& dim);

    /// Replaces an axis by two of its size, with zeros off the diagonal.
    ElementMapBuilder& diagonal(std::size_t axis);

    ElementMap build() const;

private:
    /// Adds a stage whose middle index covers the axes from `first` up to `end`.
    void add(std::size_t first, std::size_t end, ElementMap::Rule::Stage stage);
    std::int64_t product(std::size_t first, std::size_t end) const;

    ElementMap map_;
    Shape shape_;
    ElementType type_;
    ElementMap::Rule rule_;
};

}  // namespace opscope::conv
