#include "mutations_faults.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <opscope/eval/interpreter.h>

namespace opscope::bench {
namespace {

bool isOneOf(const Site& site, std::initializer_list<std::string_view> ops) {
    return std::find(ops.begin(), ops.end(), site.node().op) != ops.end();
}

std::int64_t intOf(const Site& site, const char* name, std::int64_t fallback) {
    const Attribute* attribute = site.node().attributes.find(name);
    return attribute != nullptr ? attribute->asInt() : fallback;
}

Ints intsOf(const Site& site, const char* name, const Ints& fallback) {
    const Attribute* attribute = site.node().attributes.find(name);
    return attribute != nullptr ? attribute->asInts() : fallback;
}

Tensor withAttribute(const Site& site, const char* name, const Attribute& value) {
    Graph graph = site.graph;
    graph[site.id].attributes.set(name, value);
    return evaluateNode(graph, site.id, site.values)[0].tensor;
}

Tensor withOperand(const Site& site, std::size_t position, const Tensor& operand) {
    std::vector<Datum> values = site.values;
    values[site.node().inputs[position].index()] = operand;
    return evaluateNode(site.graph, site.id, values)[0].tensor;
}

bool isWeight(const Site& site, std::size_t position) {
    return site.operand(position) && site.graph[site.node().inputs[position]].weight;
}

/// One row or column of padding moves to the other side, which keeps the shape.
Tensor wrongPadding(const Site& site, Random& random) {
    Ints pads = intsOf(site, "pads", {});
    if (pads.empty() || site.node().op == "Pad") return {};
    const std::size_t axis = random.bits() % (pads.size() / 2);
    if (pads[axis] == 0) return {};
    --pads[axis];
    ++pads[axis + pads.size() / 2];
    return withAttribute(site, "pads", pads);
}

Tensor wrongEpsilon(const Site& site, Random& random) {
    if (!site.node().op.ends_with("Normalization")) return {};
    return withAttribute(site, "epsilon", random.bits() % 2 == 0 ? 1e-3 : 1e-4);
}

Tensor wrongAxis(const Site& site, Random&) {
    if (!isOneOf(site, {"Softmax", "LogSoftmax", "LayerNormalization"})) return {};
    const auto rank = static_cast<std::int64_t>(site.result().rank());
    return withAttribute(site, "axis", (intOf(site, "axis", -1) + 2 * rank - 1) % rank);
}

/// The weight is read in the other order: its last two axes, or the channels of a pointwise convolution.
Tensor transposedWeight(const Site& site, Random&) {
    if (!isOneOf(site, {"Conv", "FusedConv", "ConvTranspose", "MatMul", "Gemm", "FusedGemm"}) || !isWeight(site, 1))
        return {};
    const Tensor weight = site.operand(1);
    Shape shape = weight.shape();
    std::erase(shape, 1);
    if (shape.size() < 2) return {};
    const auto columns = static_cast<std::size_t>(shape.back());
    const auto rows = static_cast<std::size_t>(shape[shape.size() - 2]);
    Tensor wrong = weight.clone();
    for (std::size_t i = 0; i < weight.size(); ++i) {
        const std::size_t within = i % (rows * columns);
        wrong.mutableAs<float>()[i - within + within % columns * rows + within / columns] = weight.as<float>()[i];
    }
    return withOperand(site, 1, wrong);
}

Tensor droppedBias(const Site& site, Random&) {
    const bool third = isOneOf(site, {"Conv", "FusedConv", "ConvTranspose", "Gemm", "FusedGemm", "BatchNormalization",
                                      "InstanceNormalization", "LayerNormalization"});
    if (!third && site.node().op != "Add") return {};
    const std::size_t position = third ? 2 : isWeight(site, 0) ? 0 : 1;
    if (!isWeight(site, position)) return {};
    return withOperand(site, position, Tensor(ElementType::Float32, site.operand(position).shape()));
}

/// By between 1e-4 and 1 times the largest magnitude, evenly on a logarithmic scale.
Tensor wrongElement(const Site& site, Random& random) {
    Tensor wrong = site.result().clone();
    float largest = 0;
    for (const float value : wrong.as<float>()) largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
    const std::size_t position = random.bits() % wrong.size();
    wrong.set(position, wrong.get(position) + largest * std::pow(10.0, random.uniform(-4, 0)));
    return wrong;
}

Tensor wrongScale(const Site& site, Random&) {
    Tensor wrong = site.result().clone();
    for (float& value : wrong.mutableAs<float>()) value *= 1.001F;
    return wrong;
}

/// To float16's precision, ties to even. Subnormal numbers have the spacing that float32 has near 0.75.
float toHalf(float value) {
    if (std::abs(value) < 0x1p-14F) return (value + 0.75F) - 0.75F;
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return std::bit_cast<float>((bits + 0xFFFU + ((bits >> 13U) & 1U)) & ~0x1FFFU);
}

Tensor halfProduct(const Site& site) {
    const Tensor a = site.operand(0);
    const Tensor b = site.operand(1);
    const Tensor bias = site.operand(2);
    if (a.rank() < 2 || b.rank() < 2 || intOf(site, "transA", 0) != 0) return {};
    Tensor y = site.result().clone();
    const auto inner = static_cast<std::size_t>(a.shape().back());
    const auto columns = static_cast<std::size_t>(y.shape().back());
    const auto rows = static_cast<std::size_t>(y.shape()[y.rank() - 2]);
    const bool transposed = intOf(site, "transB", 0) != 0;
    for (std::size_t i = 0; i < y.size(); ++i) {
        const std::size_t left = i / columns * inner % a.size();
        const std::size_t right = i / (rows * columns) * inner * columns % b.size();
        float sum = 0;
        for (std::size_t k = 0; k < inner; ++k) {
            const std::size_t offset = transposed ? i % columns * inner + k : k * columns + i % columns;
            sum = toHalf(sum + a.as<float>()[left + k] * b.as<float>()[right + offset]);
        }
        y.mutableAs<float>()[i] = sum + (bias ? bias.as<float>()[i % bias.size()] : 0);
    }
    return y;
}

Tensor halfConvolution(const Site& site) {
    const Tensor x = site.operand(0);
    const Tensor w = site.operand(1);
    const Tensor bias = site.operand(2);
    if (x.rank() != 4) return {};
    Tensor y = site.result().clone();
    const Ints pads = intsOf(site, "pads", {0, 0});
    const Ints strides = intsOf(site, "strides", {1, 1});
    const Ints dilations = intsOf(site, "dilations", {1, 1});
    const Shape& in = x.shape();
    const Shape& kernel = w.shape();
    const Shape& out = y.shape();
    const std::int64_t perGroup = out[1] / intOf(site, "group", 1);
    for (std::int64_t i = 0; i < static_cast<std::int64_t>(y.size()); ++i) {
        const std::int64_t plane = i / (out[2] * out[3]);
        const std::int64_t filter = plane % out[1];
        const std::int64_t firstChannel = plane / out[1] * in[1] + filter / perGroup * kernel[1];
        float sum = 0;
        for (std::int64_t tap = 0; tap < kernel[2] * kernel[3]; ++tap) {
            const std::int64_t row = i / out[3] % out[2] * strides[0] - pads[0] + tap / kernel[3] * dilations[0];
            const std::int64_t column = i % out[3] * strides[1] - pads[1] + tap % kernel[3] * dilations[1];
            if (row < 0 || row >= in[2] || column < 0 || column >= in[3]) continue;
            for (std::int64_t c = 0; c < kernel[1]; ++c) {
                sum = toHalf(sum + x.as<float>()[((firstChannel + c) * in[2] + row) * in[3] + column] *
                                       w.as<float>()[(filter * kernel[1] + c) * kernel[2] * kernel[3] + tap]);
            }
        }
        y.mutableAs<float>()[i] = sum + (bias ? bias.as<float>()[filter] : 0);
    }
    return y;
}

/// The running sum is rounded to float16 after each term.
Tensor halfAccumulation(const Site& site, Random&) {
    if (site.node().op == "Conv") return halfConvolution(site);
    return isOneOf(site, {"MatMul", "Gemm"}) ? halfProduct(site) : Tensor();
}

}  // namespace

Tensor Site::operand(std::size_t position) const {
    const std::vector<ValueId>& inputs = node().inputs;
    return position < inputs.size() && inputs[position] ? values[inputs[position].index()].tensor : Tensor();
}

const std::array<FaultKind, 8> kFaultKinds{{{"padding", wrongPadding},
                                            {"epsilon", wrongEpsilon},
                                            {"axis", wrongAxis},
                                            {"transposed weight", transposedWeight},
                                            {"dropped bias", droppedBias},
                                            {"one element", wrongElement},
                                            {"0.1% scale", wrongScale},
                                            {"float16 sum", halfAccumulation}}};

}  // namespace opscope::bench
