#include <cstring>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/conv/tensor_helpers.h>

namespace opscope::conv {
namespace {

std::size_t fixedWidth(const Tensor& tensor) {
    if (!tensor || tensor.type() == ElementType::String) fail("a convolution's tensors must hold numbers");
    return byteWidth(tensor.type());
}

}  // namespace

Tensor withAxesInOrder(const Tensor& tensor, const std::vector<std::size_t>& order) {
    const std::size_t width = fixedWidth(tensor);
    const std::vector<std::int64_t> oldStrides = stridesOf(tensor.shape());
    Shape shape;
    shape.reserve(order.size());
    Shape sizes;  // Of the axes that are longer than 1: only those move anything.
    std::vector<std::int64_t> strides;
    for (const std::size_t axis : order) {
        shape.push_back(tensor.shape().at(axis));
        if (shape.back() == 1) continue;
        sizes.push_back(shape.back());
        strides.push_back(oldStrides[axis]);
    }
    if (tensor.size() == 0 || strides == stridesOf(sizes)) return tensor.reshaped(shape);

    Tensor result = Tensor::uninitialised(tensor.type(), shape);
    const std::int64_t rowSize = sizes.back();
    const std::size_t step = static_cast<std::size_t>(strides.back()) * width;
    sizes.pop_back();
    std::vector<std::int64_t> index(sizes.size());
    std::byte* out = result.mutableBytes().data();
    do {
        std::int64_t first = 0;
        for (std::size_t axis = 0; axis < index.size(); ++axis) first += index[axis] * strides[axis];
        const std::byte* row = tensor.bytes().data() + static_cast<std::size_t>(first) * width;
        for (std::int64_t i = 0; i < rowSize; ++i, out += width) {
            const std::byte* element = row + static_cast<std::size_t>(i) * step;
            // A constant size compiles to one move.
            if (width == sizeof(float)) {
                std::memcpy(out, element, sizeof(float));
            } else {
                std::memcpy(out, element, width);
            }
        }
    } while (nextIndex(index, sizes));
    return result;
}

void requireOperandShape(const Tensor& tensor, const Shape& expected, std::string_view name) {
    if (tensor && tensor.shape() == expected) return;
    fail(fmt::format("the convolution needs {} of shape {}, but got {}", name, opscope::toString(expected),
                     tensor ? opscope::toString(tensor.shape()) : "no tensor"));
}

}  // namespace opscope::conv
