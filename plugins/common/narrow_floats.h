// float16 and bfloat16 tensors are computed in float32, since few processors have kernels for them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <opscope/runtime/plugin_helper.h>

namespace opscope::common {

inline bool isNarrow(std::int32_t type) {
    return type == OPSCOPE_FLOAT16 || type == OPSCOPE_BFLOAT16;
}

/// The nearest number of a narrow type, ties to even; an infinity past its range.
float roundTo(std::int32_t type, float number);

void roundAll(std::int32_t type, std::span<float> numbers);

void widen(const plugin::Tensor& narrow, float* to);

/// `from` holds only numbers of that type.
void narrow(std::int32_t type, std::span<const float> from, void* to);

/// A float constant's elements in float32. Only those of a narrow one are copied.
class Floats {
public:
    explicit Floats(const plugin::Value& constant);

    std::span<const float> all() const { return widened_.empty() ? original_ : widened_; }
    float operator[](std::size_t position) const { return all()[position]; }

private:
    std::span<const float> original_;
    std::vector<float> widened_;
};

}  // namespace opscope::common
