#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/hash.h>
#include <opscope/formats/prototxt/input_recipe.h>
#include <opscope/load/input_shapes.h>
#include <opscope/load/input_values.h>

namespace opscope {
namespace {

using Meaning = InputUses::Meaning;

std::size_t rowLength(const Tensor& tensor) {
    return tensor.rank() == 0 ? 1 : static_cast<std::size_t>(tensor.shape().back());
}

/// Pads the end of every row but the first of several. No row is all padding, which would give NaN.
void fillMask(Tensor& tensor, double kept, double hidden, Random& random) {
    // Fused attention takes the cache's length to be the mask's sum less the new tokens, so the padding is short.
    constexpr std::size_t kMostPadding = 3;
    const std::size_t length = rowLength(tensor);
    const auto most = static_cast<std::int64_t>(std::min(length / 2, kMostPadding));
    for (std::size_t start = 0; start < tensor.size(); start += length) {
        const bool full = most == 0 || (start == 0 && tensor.size() > length);
        const std::size_t padding = full ? 0 : random.integer(1, most);
        for (std::size_t i = 0; i < length; ++i) tensor.set(start + i, i < length - padding ? kept : hidden);
    }
}

void fillMask(Tensor& tensor, std::string_view name, Meaning meaning, Random& random) {
    if (meaning == Meaning::AdditiveMask && isFloat(tensor.type())) {
        constexpr double kHiddenScore = -10'000;  // Finite in float16.
        return fillMask(tensor, 0, std::max(kHiddenScore, lowestValue(tensor.type())), random);
    }
    const bool hides = meaning == Meaning::HidingMask || nameHas(name, {"key_padding"});
    fillMask(tensor, hides ? 0 : 1, hides ? 1 : 0, random);
}

/// Counts from `first` in runs of `length`, going round within `valid`.
void fillCounting(Tensor& tensor, std::int64_t first, std::size_t length, const std::optional<ValueRange>& valid) {
    for (std::size_t i = 0; i < tensor.size(); ++i) {
        const double count = double(first) + double(i % length);
        tensor.set(i, valid ? valid->low + std::fmod(count, valid->high - valid->low + 1) : count);
    }
}

/// The first row is full, since models take the longest length for the padded one. The others are shorter.
void fillLengths(Tensor& tensor, ValueRange valid, Random& random) {
    for (std::size_t i = 0; i < tensor.size(); ++i) {
        const double length = i == 0 ? valid.high : std::floor(random.uniform(valid.high / 2, valid.high));
        tensor.set(i, std::max({length, valid.low, 1.0}));
    }
}

/// The sizes of `source` from last to first, so that the shape changes, with any that are left over in the last place.
void fillShape(Tensor& tensor, Shape source) {
    for (std::size_t i = 0; i < tensor.size(); ++i) {
        const std::int64_t size = source.empty() ? 1 : source.back();
        tensor.setInt(i, i + 1 == tensor.size() ? std::int64_t(elementCount(source)) : size);
        if (!source.empty()) source.pop_back();
    }
}

void fillUniform(Tensor& tensor, ValueRange range, Random& random, bool rounded = false) {
    const ElementType type = tensor.type();
    const bool whole = rounded || !isFloat(type);
    constexpr double kLargestWhole = 0x1p62;  // Converts to int64 exactly.
    const double low = std::max(whole ? std::max(std::ceil(range.low), -kLargestWhole) : range.low, lowestValue(type));
    const double high =
        std::min(whole ? std::min(std::floor(range.high), kLargestWhole) : range.high, highestValue(type));
    if (low > high) {
        fail(fmt::format("no {} lies in the range [{}, {}]", toString(type), range.low, range.high),
             "give this input a range of its own, as in --val-range NAME:[0,100]");
    }
    std::vector<double> run;
    for (std::size_t first = 0; first < tensor.size(); first += run.size()) {
        run.resize(std::min<std::size_t>(4096, tensor.size() - first));
        for (double& value : run) {
            value = whole ? double(random.integer(std::int64_t(low), std::int64_t(high))) : random.uniform(low, high);
        }
        tensor.write(first, run);
    }
}

ValueRange usualRange(ElementType type) {
    if (isFloat(type)) return {-1, 1};
    // Narrow integers are pixels or quantised data. Wide ones are counts, divisors or steps, for which 0 is special.
    return bitWidth(type) <= 8 ? ValueRange{lowestValue(type), highestValue(type)} : ValueRange{1, 4};
}

Tensor randomComplex(ElementType type, const Shape& shape, ValueRange range, Random& random) {
    Tensor tensor(type, shape);
    Tensor parts = Tensor::wrap(type == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64,
                                {2 * std::int64_t(tensor.size())}, tensor.mutableBytes().data());
    fillUniform(parts, range, random);
    return tensor;
}

}  // namespace

Tensor InputGenerator::generate(ValueId input, const std::optional<ValueRange>& range) {
    const std::vector<ValueId>& inputs = graph_.main().inputs;
    const std::uint64_t seed = hashCombine(seed_, std::find(inputs.begin(), inputs.end(), input) - inputs.begin());
    Random random(seed);
    const Value& value = graph_[input];
    const ElementType type = value.declared.element;
    const Shape& shape = shapes_.at(input);
    if (type == ElementType::Undefined || type == ElementType::String) {
        fail(type == ElementType::String ? "strings cannot be generated" : "the model gives no element type for it",
             "give it with --inputs");
    }
    if (isComplex(type)) return randomComplex(type, shape, range.value_or(ValueRange{-1, 1}), random);

    if (const std::optional<Tensor> declared = range ? std::nullopt : generateFromRecipe(value, shape, seed))
        return *declared;

    Tensor tensor(type, shape);
    if (range) {
        fillUniform(tensor, *range, random);
        return tensor;
    }
    const InputUses uses = findUses(graph_, input, [&]() -> const GraphTypes& {
        if (!types_) types_ = inferWithShapes(graph_, shapes_);
        return *types_;
    });
    // Positions such as masked_lm_positions index a longer axis than a mask could.
    if (nameHas(value.name, {"mask"}) && !nameHas(value.name, {"position", "index", "indices"}) &&
        (!uses.valid || (uses.valid->low == 0 && uses.valid->high >= 1))) {
        fillMask(tensor, value.name, uses.meaning, random);
    } else if (type == ElementType::Bool && tensor.size() == 1) {
        // True enters a loop, and picks the branch that reads the cache.
        tensor.set(0, uses.meaning == Meaning::Training || nameHas(value.name, {"training"}) ? 0 : 1);
    } else if (isInteger(type) || (isFloat(type) && uses.valid)) {
        fillWhole(tensor, input, uses, random);
    } else if (uses.meaning == Meaning::Scales) {
        for (std::size_t axis = 0; axis < tensor.size(); ++axis) tensor.set(axis, axis < 2 ? 1 : 2);
    } else {
        const bool positive = uses.meaning == Meaning::Positive ||
                              (tensor.rank() < 2 && nameHas(value.name, {"scale", "speed", "temperature", "sigma"}));
        fillUniform(tensor, positive && isFloat(type) ? ValueRange{0.5, 1.5} : usualRange(type), random);
    }
    return tensor;
}

void InputGenerator::fillWhole(Tensor& tensor, ValueId input, const InputUses& uses, Random& random) const {
    const std::string& name = graph_[input].name;
    const std::int64_t past = sizeOf(sequence_.past);
    const bool perRow = tensor.rank() < 2 || rowLength(tensor) == 1;
    if (uses.meaning == Meaning::LastIndex || uses.meaning == Meaning::TotalLength) {
        const std::int64_t total = past + (sequence_.tokens.input ? sizeOf(sequence_.tokens) : paddedLength(input));
        fillCounting(tensor, uses.meaning == Meaning::LastIndex ? total - 1 : total, 1, {});
    } else if (uses.meaning == Meaning::NewShape) {
        fillShape(tensor, uses.reshaped);
    } else if (nameHas(name, {"position", "pos_id", "input_pos"})) {
        fillCounting(tensor, past, rowLength(tensor), uses.valid);
    } else if (perRow && sequence_.past.input && nameHas(name, {"past", "cache", "offset", "start_pos"})) {
        fillCounting(tensor, past, 1, uses.valid);
    } else if (uses.meaning == Meaning::Targets) {
        fillCounting(tensor, 0, tensor.size(), uses.valid);
    } else if (uses.meaning == Meaning::Count) {
        // Enough for a first, a middle and a last.
        tensor = Tensor::filled(tensor.type(), tensor.shape(),
                                uses.valid ? std::clamp(3.0, uses.valid->low, uses.valid->high) : 3);
    } else if (uses.meaning == Meaning::Lengths && uses.valid) {
        fillLengths(tensor, *uses.valid, random);
    } else if (perRow && (nameHas(name, {"length", "lens"}) || name.ends_with("len")) && paddedLength(input) > 0) {
        const auto padded = static_cast<double>(paddedLength(input));
        fillLengths(tensor, {1, uses.valid ? std::min(padded, uses.valid->high) : padded}, random);
    } else {
        fillUniform(tensor, uses.valid.value_or(usualRange(tensor.type())), random, true);
    }
}

std::int64_t InputGenerator::sizeOf(InputAxis axis) const {
    const auto shape = shapes_.find(axis.input);
    return shape != shapes_.end() && axis.axis < shape->second.size() ? shape->second[axis.axis] : 0;
}

/// The time axis of the input that `lengths` describes: the one whose name it extends, else the first with such an
/// axis.
std::int64_t InputGenerator::paddedLength(ValueId lengths) const {
    std::int64_t found = 0;
    for (const auto& [input, shape] : shapes_) {
        const Value& value = graph_[input];
        if (input == lengths || shape.size() < 2) continue;
        std::size_t time = 1;
        for (std::size_t axis = 1; value.declared.dims && axis < shape.size(); ++axis) {
            const Dim& dim = (*value.declared.dims)[axis];
            if (!dim.isConstant()) time = nameHas(toString(dim), {"batch"}) ? 0 : axis;
        }
        if (graph_[lengths].name.starts_with(value.name)) return shape[time];
        if (found == 0) found = shape[time];
    }
    return found;
}

}  // namespace opscope
