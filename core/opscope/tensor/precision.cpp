#include <array>

#include <opscope/base/error.h>
#include <opscope/base/spelling.h>
#include <opscope/base/text.h>
#include <opscope/tensor/precision.h>

namespace opscope {
namespace {

constexpr std::array<std::array<std::string_view, 3>, 4> kSpellings{{{"f32", "fp32", "float32"},
                                                                     {"tf32", "tensorfloat32", "TF32"},
                                                                     {"f16", "fp16", "float16"},
                                                                     {"bf16", "bfloat16", "BF16"}}};

}  // namespace

std::string_view toString(Precision precision) {
    return kSpellings[static_cast<std::size_t>(precision)].front();
}

Precision parsePrecision(std::string_view text) {
    for (std::size_t index = 0; index < kSpellings.size(); ++index) {
        for (const std::string_view spelling : kSpellings[index]) {
            if (spelling == text) return static_cast<Precision>(index);
        }
    }
    fail(quote(text) + " is not a precision",
         suggestSpelling(text, {"f32", "tf32", "f16", "bf16", "float32", "float16", "bfloat16"},
                         "use f32, tf32, f16 or bf16"));
}

}  // namespace opscope
