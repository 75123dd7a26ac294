#include <algorithm>
#include <cmath>

#include <opscope/ops/recurrent/bytes.h>

namespace opscope::recurrent {

// The op stores its state and scale as float32, and which byte a value gets depends on that.
void roundToBytes(Estimates& values) {
    constexpr float kMost = 255;
    float low = 0;
    float high = 0;
    for (const Estimate& element : values) {
        low = std::min(low, static_cast<float>(element.value));
        high = std::max(high, static_cast<float>(element.value));
    }
    const float scale = high == low ? 1 : (high - low) / kMost;
    const float zero = std::nearbyint(std::clamp(-low / scale, 0.0F, kMost));
    for (Estimate& element : values) {
        const float byte = std::clamp(std::nearbyint(static_cast<float>(element.value) / scale) + zero, 0.0F, kMost);
        element.value = static_cast<double>(byte - zero) * scale;
    }
}

Tensor roundedSequence(const Tensor& x, const Tensor& lengths) {
    const Shape& shape = x.shape();
    std::int64_t longest = lengths ? 0 : shape[0];
    for (std::size_t row = 0; row < lengths.size(); ++row) longest = std::max(longest, lengths.getInt(row));
    Estimates reached(static_cast<std::size_t>(std::min(longest, shape[0]) * shape[1] * shape[2]));
    for (std::size_t i = 0; i < reached.size(); ++i) reached[i].value = x.get(i);
    roundToBytes(reached);
    Tensor rounded(ElementType::Float64, shape);
    const std::span<double> out = rounded.mutableAs<double>();
    for (std::size_t i = 0; i < reached.size(); ++i) out[i] = reached[i].value;
    return rounded;
}

Tensor realWeights(const Tensor& weights, const Tensor& scale, const Tensor& zeroPoint) {
    const Shape& shape = weights.shape();
    const auto depth = static_cast<std::size_t>(shape[1]);
    const auto rows = static_cast<std::size_t>(shape[2]);
    const Tensor stored = weights.converted(ElementType::Float64);
    const std::span<const double> in = stored.as<double>();
    Tensor real(ElementType::Float64, {shape[0], shape[2], shape[1]});
    const std::span<double> out = real.mutableAs<double>();
    for (std::size_t row = 0; row * depth < out.size(); ++row) {  // Counted through all directions.
        const std::size_t direction = row / rows;
        const std::size_t parameter = scale.shape().size() == 1 ? direction : row;
        const double step = scale.get(parameter);
        const double zero = zeroPoint.get(parameter);
        for (std::size_t k = 0; k < depth; ++k)
            out[row * depth + k] = (in[(direction * depth + k) * rows + row % rows] - zero) * step;
    }
    return real;
}

}  // namespace opscope::recurrent
