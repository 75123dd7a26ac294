#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/random.h>
#include <opscope/base/text.h>
#include <opscope/formats/prototxt/input_recipe.h>
#include <opscope/ir/model_notes.h>

namespace opscope {
namespace {

constexpr const char* kFiller = "opscope.filler";
constexpr const char* kClasses = "opscope.classes";

template <class Number>
Number parsed(std::string_view text) {
    Number number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

std::optional<Filler> fillerOf(const Value& input) {
    const std::string* text = findProperty(input.annotations, kFiller);
    if (text == nullptr) return std::nullopt;
    const std::vector<std::string_view> words = split(*text, ' ');
    if (words.size() != 8) return std::nullopt;
    return Filler{.type = std::string(words[0]),
                  .value = parsed<double>(words[1]),
                  .min = parsed<double>(words[2]),
                  .max = parsed<double>(words[3]),
                  .mean = parsed<double>(words[4]),
                  .deviation = parsed<double>(words[5]),
                  .sparse = parsed<std::int64_t>(words[6]),
                  .varianceNorm = std::string(words[7])};
}

std::int64_t classesOf(const Value& input) {
    const std::string* text = findProperty(input.annotations, kClasses);
    return text == nullptr ? 0 : parsed<std::int64_t>(*text);
}

}  // namespace

void setInputFiller(Value& input, const Filler& filler) {
    input.annotations.properties.push_back(
        {kFiller, fmt::format("{} {} {} {} {} {} {} {}", filler.type, filler.value, filler.min, filler.max, filler.mean,
                              filler.deviation, filler.sparse, filler.varianceNorm)});
}

void limitInputToClasses(Value& input, std::int64_t classes) {
    if (const std::int64_t before = classesOf(input); before > 0) classes = std::min(classes, before);
    std::erase_if(input.annotations.properties, [](const Property& property) { return property.key == kClasses; });
    input.annotations.properties.push_back({kClasses, std::to_string(classes)});
}

bool holdsLabels(const Value& input) {
    return classesOf(input) > 0;
}

std::optional<Tensor> generateFromRecipe(const Value& input, const Shape& shape, std::uint64_t seed) {
    const std::optional<Filler> filler = fillerOf(input);
    const std::int64_t classes = classesOf(input);
    const auto isLabel = [&](double value) {
        return value >= 0 && value < double(classes) && value == std::floor(value);
    };
    if (filler && (classes <= 0 || (filler->type == "constant" && isLabel(filler->value))))
        return generatedTensor(*filler, input.declared.element, shape, seed).load();
    if (classes <= 0) return std::nullopt;
    Tensor labels(input.declared.element, shape);
    Random random(seed);
    for (std::size_t i = 0; i < labels.size(); ++i) labels.set(i, double(random.integer(0, classes - 1)));
    return labels;
}

}  // namespace opscope
