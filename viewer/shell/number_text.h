#pragma once

#include <string>

#include <opscope/tensor/tensor.h>

namespace opscope::viewer {

/// Formatted numbers with "nan" and "-nan" as "NaN". A NaN's sign depends on the processor, and means nothing.
inline std::string spellNan(std::string numbers) {
    for (std::size_t at = numbers.find("nan"); at != std::string::npos; at = numbers.find("nan", at)) {
        numbers.replace(at, 3, "NaN");
        if (at == 0 || numbers[at - 1] != '-') continue;
        const bool imaginary = numbers.compare(at, 4, "NaNi") == 0;  // Its sign joins it to the real part.
        numbers.replace(at - 1, 1, imaginary ? "+" : "");
    }
    return numbers;
}

inline std::string elementText(const Tensor& tensor, std::size_t position) {
    const std::string text = formatElement(tensor, position);
    return tensor.type() == ElementType::String ? text : spellNan(text);
}

}  // namespace opscope::viewer
