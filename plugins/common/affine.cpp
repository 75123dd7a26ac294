#include "affine.h"

#include <cmath>

namespace opscope::common {
namespace {

std::optional<Affine> batchNormAffine(const Node& node, const Value& x) {
    if (node.input(0) != x) return std::nullopt;
    for (std::size_t i = 1; i <= 4; ++i) {
        if (!node.input(i).isConstant()) return std::nullopt;
    }
    const Floats gain(node.input(1)), offset(node.input(2)), mean(node.input(3)), variance(node.input(4));
    const double epsilon = node.attribute("epsilon").floatOr(1e-5);
    Affine affine;
    for (std::size_t c = 0; c < gain.all().size(); ++c) {
        affine.scale.push_back(gain[c] / std::sqrt(variance[c] + epsilon));
        affine.shift.push_back(offset[c] - mean[c] * affine.scale.back());
    }
    return affine;
}

}  // namespace

std::optional<std::vector<double>> perChannel(const Value& value, const Dims& dims, std::size_t channelAxis) {
    if (!value.isConstant() || value.rank() > dims.size()) return std::nullopt;
    const std::int64_t count = elementCount(value.shape());
    const std::size_t added = dims.size() - value.rank();
    const bool alongChannels =
        count == dims[channelAxis] && channelAxis >= added && value.shape()[channelAxis - added] == count;
    if (count != 1 && !alongChannels) return std::nullopt;
    const Floats elements(value);
    std::vector<double> numbers(elements.all().begin(), elements.all().end());
    numbers.resize(static_cast<std::size_t>(dims[channelAxis]), elements[0]);
    return numbers;
}

std::optional<Affine> affineOf(const Node& node, const Value& x, std::size_t channelAxis) {
    const std::string_view op = node.op();
    if (op == "BatchNormalization") return channelAxis == 1 ? batchNormAffine(node, x) : std::nullopt;
    if (op != "Add" && op != "Mul" && !((op == "Sub" || op == "Div") && node.input(0) == x)) return std::nullopt;
    auto numbers = perChannel(partnerOf(node, x), dimsOf(x), channelAxis);
    if (!numbers) return std::nullopt;
    for (double& number : *numbers) {
        if (op == "Sub") number = -number;
        if (op == "Div") number = 1 / number;
    }
    return op == "Add" || op == "Sub" ? Affine{{}, *numbers} : Affine{*numbers, {}};
}

void compose(std::vector<double>& scale, std::vector<double>& shift, const Affine& next) {
    if (!next.scale.empty()) scale.resize(next.scale.size(), 1);
    for (std::size_t c = 0; c < next.scale.size(); ++c) {
        scale[c] *= next.scale[c];
        if (!shift.empty()) shift[c] *= next.scale[c];
    }
    if (!next.shift.empty()) shift.resize(next.shift.size(), 0);
    for (std::size_t c = 0; c < next.shift.size(); ++c) shift[c] += next.shift[c];
}

bool isModerate(double factor) {
    return factor == 0 || (std::abs(factor) > 1e-12 && std::abs(factor) < 1e12);
}

}  // namespace opscope::common
