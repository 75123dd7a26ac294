#include <algorithm>
#include <bit>
#include <cmath>

#include <opscope/eval/narrowing.h>

namespace opscope {
namespace {

/// The roundoffs allowed on the root of the sum of the squared products. Each factor's relative rounding error has a
/// deviation of about 0.42 u, so this is nearly seven deviations of the sum's error.
constexpr double kRoundoffsPerNorm = 4;

bool isSingle(const Tensor& tensor) {
    return tensor.type() == ElementType::Float32;
}

bool isPlainProduct(const OpDef& op) {
    return op.domain.empty() &&
           (op.name == "Conv" || op.name == "ConvTranspose" || op.name == "MatMul" || op.name == "Gemm");
}

std::vector<double> widthsOf(const Datum& datum) {
    return datum.bound ? datum.bound.toDoubles() : std::vector<double>(datum.tensor.size());
}

void setWidths(Datum& datum, const std::vector<double>& widths) {
    const bool exact = std::all_of(widths.begin(), widths.end(), [](double width) { return width == 0; });
    datum.bound = exact ? Tensor() : Tensor::fromDoubles(ElementType::Float64, datum.tensor.shape(), widths);
}

/// Widens `widths` to cover the rounding of any number within them. Rounding is monotonic, so the ends decide.
void coverRounding(const Tensor& tensor, Precision precision, std::vector<double>& widths) {
    const std::span<const float> values = tensor.as<float>();
    const double highest = highestValue(ElementType::Float32);
    const double least = smallestNormal(storageOf(precision));
    const std::vector<double> given = widths;
    Tensor ends = Tensor::uninitialised(ElementType::Float32, tensor.shape());
    for (const double side : {-1.0, 1.0}) {
        const std::span<float> end = ends.mutableAs<float>();
        for (std::size_t i = 0; i < end.size(); ++i)
            end[i] = static_cast<float>(std::clamp(values[i] + side * given[i], -highest, highest));
        const Tensor rounded = narrowed(ends, precision);
        for (std::size_t i = 0; i < end.size(); ++i) {
            if (!std::isfinite(values[i])) continue;
            // An infinity counts as float32's largest number, as it does when a value is judged.
            const double stored = std::clamp<double>(rounded.as<float>()[i], -highest, highest);
            widths[i] = std::max(widths[i], std::abs(stored - values[i]));
            if (std::isinf(rounded.as<float>()[i]))
                widths[i] = std::max(widths[i], unitRoundoff(precision) * std::abs(values[i]));
            const bool flushable = std::abs(end[i]) < least && stored != values[i];
            if (flushable) widths[i] = std::max<double>(widths[i], std::abs(values[i]));
        }
    }
}

Tensor squared(const Tensor& tensor) {
    if (!tensor) return {};
    Tensor squares = tensor.converted(ElementType::Float64);
    for (double& value : squares.mutableAs<double>()) value *= value;
    return squares;
}

/// Adds what rounding the factors does to a sum of products: the change that rounding these very operands makes,
/// which covers errors that share a sign, and a random walk, for a runtime that rescales the weights first.
void coverFactors(BoundContext& context, Precision precision, std::vector<double>& widths) {
    std::vector<Tensor> rounded;
    std::vector<Tensor> squares;
    for (std::size_t position = 0; position < context.inputCount(); ++position) {
        rounded.push_back(narrowed(context.input(position), precision));
        squares.push_back(squared(context.input(position)));
    }
    Attributes factors;
    if (context.definition().name == "Gemm") {
        for (const char* name : {"alpha", "beta"})
            factors.set(name, context.floatAttribute(name) * context.floatAttribute(name));
    }
    const Tensor moved = context.rerun(std::move(rounded), {}).front();
    const Tensor energy = context.rerun(std::move(squares), factors).front();
    const double unit = unitRoundoff(precision);
    // Tensor cores may truncate to TF32, which shrinks both factors of every term.
    const double shrinkage = precision == Precision::TensorFloat32 ? 4 * unit : 0;
    const std::span<const float> y = context.output(0).as<float>();
    for (std::size_t i = 0; i < y.size(); ++i) {
        if (!std::isfinite(y[i])) continue;
        widths[i] += std::abs(double{moved.as<float>()[i]} - y[i]) + shrinkage * std::abs(y[i]) +
                     kRoundoffsPerNorm * unit * std::sqrt(energy.as<double>()[i]);
    }
}

}  // namespace

ElementType storageOf(Precision precision) {
    if (precision == Precision::Float16) return ElementType::Float16;
    return precision == Precision::BFloat16 ? ElementType::BFloat16 : ElementType::Float32;
}

double unitRoundoff(Precision precision) {
    return unitRoundoff(precision == Precision::TensorFloat32 ? ElementType::Float16 : storageOf(precision));
}

Tensor narrowed(const Tensor& tensor, Precision precision) {
    if (!isSingle(tensor)) return tensor;
    if (precision != Precision::TensorFloat32)
        return tensor.converted(storageOf(precision)).converted(ElementType::Float32);
    constexpr std::uint32_t kDropped = (1U << 13) - 1;
    Tensor result = tensor.clone();
    for (float& value : result.mutableAs<float>()) {
        const auto bits = std::bit_cast<std::uint32_t>(value);
        const auto rounded = std::bit_cast<float>((bits + kDropped / 2 + ((bits >> 13) & 1U)) & ~kDropped);
        if (std::isfinite(value) && std::isfinite(rounded)) value = rounded;
    }
    return result;
}

bool narrowsOperand(const OpDef& op, std::size_t position, Precision precision) {
    if (precision == Precision::Float32 || op.typeOnly.contains(position)) return false;
    if (op.category == OpCategory::ControlFlow) return false;
    if (precision != Precision::TensorFloat32) {
        // Scales and regions that decide a result's size or grid stay in float32.
        const bool scaled = op.name == "Resize" || op.name == "Upsample" || op.category == OpCategory::Quantisation;
        return position == 0 || !scaled;
    }
    if (op.category == OpCategory::Attention || op.category == OpCategory::Recurrent) return position < 3;
    return (op.category == OpCategory::Convolution || op.category == OpCategory::MatrixProduct) && position < 2;
}

std::vector<Datum> widenOperands(const OpDef& op, std::span<const Datum> operands, Precision precision) {
    std::vector<Datum> widened(operands.begin(), operands.end());
    if (op.bound == nullptr) return widened;  // What only moves elements is covered by its result's rounding.
    for (std::size_t position = 0; position < widened.size(); ++position) {
        Datum& operand = widened[position];
        if (!isSingle(operand.tensor) || !narrowsOperand(op, position, precision)) continue;
        if (isPlainProduct(op) && !operand.bound) continue;
        std::vector<double> rounding(operand.tensor.size());
        coverRounding(operand.tensor, precision, rounding);
        std::vector<double> widths = widthsOf(operand);
        for (std::size_t i = 0; i < widths.size(); ++i) {
            if (!isPlainProduct(op)) {
                widths[i] = std::max(widths[i], rounding[i]);
            } else if (widths[i] <= rounding[i]) {
                widths[i] = 0;  // As for a transposed weight: coverFactors() allows for this, and more tightly.
            }
        }
        setWidths(operand, widths);
    }
    return widened;
}

void widenResults(BoundContext& context, std::span<Datum> results, Precision precision) {
    const OpDef& op = context.definition();
    const bool stored = storageOf(precision) != ElementType::Float32;
    if (op.category == OpCategory::ControlFlow || (!stored && !isPlainProduct(op))) return;
    // Kernels of several steps may round between them, or approximate a function only as well as the type needs.
    const bool steps = op.category == OpCategory::Activation || op.category == OpCategory::Normalisation ||
                       op.category == OpCategory::Pooling || op.category == OpCategory::Reduction;
    for (Datum& result : results) {
        if (!isSingle(result.tensor)) continue;
        std::vector<double> widths = widthsOf(result);
        if (isPlainProduct(op)) coverFactors(context, precision, widths);
        for (std::size_t i = 0; steps && i < widths.size(); ++i) {
            const double size = std::abs(result.tensor.as<float>()[i]);
            if (widths[i] > 0 && std::isfinite(size)) widths[i] += 2 * unitRoundoff(precision) * size;
        }
        if (stored) coverRounding(result.tensor, precision, widths);
        setWidths(result, widths);
    }
}

Precision allowForAccuracyLevel(const Node& node, std::span<Datum> operands, Precision precision) {
    const Attribute* level = node.op == "MatMulNBits" ? node.attributes.find("accuracy_level") : nullptr;
    if (level == nullptr || operands[0].tensor.size() == 0) return precision;
    if (level->asInt() == 2 && precision != Precision::BFloat16) return Precision::Float16;
    if (level->asInt() == 3) return Precision::BFloat16;
    if (level->asInt() != 4) return precision;

    // Each block of a row becomes int8, scaled by its largest magnitude, and so is off by up to half a step.
    const std::vector<double> values = operands[0].tensor.toDoubles();
    std::vector<double> widths = widthsOf(operands[0]);
    const auto depth = static_cast<std::size_t>(operands[0].tensor.shape().back());
    const auto block = static_cast<std::size_t>(node.attributes.find("block_size")->asInt());
    for (std::size_t first = 0; first < values.size();) {
        const std::size_t last = first + std::min(block, depth - first % depth);
        double largest = 0;
        for (std::size_t i = first; i < last; ++i) largest = std::max(largest, std::abs(values[i]) + widths[i]);
        for (; first < last; ++first) widths[first] += largest / 254;
    }
    setWidths(operands[0], widths);
    return precision;
}

}  // namespace opscope
