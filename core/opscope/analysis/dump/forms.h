#pragma once

#include <vector>

#include <opscope/tensor/lazy_tensor.h>

// The forms in which a runtime may have saved a value, and how alike two tensors are.
namespace opscope::dump {

/// `shape` with axis 1 moved to the end.
Shape channelsLast(Shape shape);

/// Whether `saved` is `shape`, give or take axes of size 1, or with all axes or all but the first flattened.
bool fits(const Shape& saved, const Shape& shape);

/// The same for channelsLast(shape), where that order of elements is another one.
bool fitsChannelsLast(const Shape& saved, const Shape& shape);

bool isNumeric(ElementType type);

/// `saved` as a tensor of the graph's type, shape and layout. Raw uint16 stands for bfloat16 where `type` is a float.
/// The shape must have as many elements. A type that would lose whole numbers or fractions is left as it is.
LazyTensor restore(const LazyTensor& saved, ElementType type, const Shape& shape, bool isChannelsLast);

/// Which 16-bit floats hold every element.
struct Narrowness {
    bool float16 = true;
    bool bfloat16 = true;
    bool telling = false;  ///< It has too many different fractions for that to be chance.
};
Narrowness narrownessOf(const Tensor& tensor);

/// Elements at places that depend only on the element count. Those that are huge or not finite count as zero.
struct Sample {
    std::vector<float> elements;
    double mean = 0;  ///< Of the whole tensor, like `peak`.
    double peak = 0;
};
Sample sampleOf(const Tensor& tensor, bool asChannelsLast = false);

struct Likeness {
    double distance = 1e9;  ///< The norm of the samples' difference, over the larger of their norms.
    double rank = 1e9;      ///< The same, plus what the whole tensors' means and peaks differ by.
    double correlation = 0;
};
Likeness likenessOf(const Sample& a, const Sample& b);

/// Whether each channel of `b` is a multiple of that of `a` plus a constant, as after BatchNorm, within `tolerance`.
bool isScaledByChannel(const Tensor& a, const Tensor& b, double tolerance);

}  // namespace opscope::dump
