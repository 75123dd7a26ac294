#include "epilogue.h"

#include <algorithm>
#include <cmath>

namespace opscope::onednn {
namespace {

/// y = scale * x + shift for each channel. Empty lists change nothing.
struct Affine {
    std::vector<double> scale;
    std::vector<double> shift;
};

/// Whether folding this factor keeps the weights far from overflow and underflow.
bool isModerate(double factor) {
    return factor == 0 || (std::abs(factor) > 1e-12 && std::abs(factor) < 1e12);
}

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

void compose(Epilogue& epilogue, const Affine& affine) {
    if (!affine.scale.empty()) epilogue.scale.resize(affine.scale.size(), 1);
    for (std::size_t c = 0; c < affine.scale.size(); ++c) {
        epilogue.scale[c] *= affine.scale[c];
        if (!epilogue.bias.empty()) epilogue.bias[c] *= affine.scale[c];
    }
    if (!affine.shift.empty()) epilogue.bias.resize(affine.shift.size(), 0);
    for (std::size_t c = 0; c < affine.shift.size(); ++c) epilogue.bias[c] += affine.shift[c];
}

/// Multiplication or division by a constant scalar, as in attention, where there are no weights to take it.
std::optional<Activation> scalingOf(const Node& node, const Value& x) {
    const bool divides = node.op() == "Div" && node.input(0) == x;
    if ((node.op() != "Mul" && !divides) || node.output().rank() != x.rank()) return std::nullopt;
    const auto factor = scalarOf(partnerOf(node, x));
    if (!factor || *factor == 0 || !isModerate(*factor)) return std::nullopt;
    return Activation{"scale", Eltwise{Algorithm::eltwise_linear, divides ? 1 / *factor : *factor}, {}, {&node}};
}

std::optional<Activation> activationAfter(const Lowering& lowering, const Value& x) {
    if (const Node* next = lowering.soleReader(x)) {
        const auto activation = activationOf(*next);
        return activation ? activation : scalingOf(*next, x);
    }
    if (x.isInternal() && lowering.readers(x).size() == 2) return spelledActivation(lowering, x);
    return std::nullopt;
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

void Epilogue::extend(const Lowering& lowering, std::optional<std::size_t> channelAxis, bool constantWeights) {
    const Node* next = lowering.soleReader(result());
    for (; next && channelAxis && !runTimeBias; next = lowering.soleReader(result())) {
        const auto affine = affineOf(*next, result(), *channelAxis);
        if (!affine || (!constantWeights && !affine->scale.empty())) break;
        if (!std::all_of(affine->scale.begin(), affine->scale.end(), isModerate)) break;
        compose(*this, *affine);
        nodes.push_back(next);
    }

    if (next && next->op() == "Add") {
        // Of two branches that meet, the later one takes the Add.
        const Value other = partnerOf(*next, result());
        if (lowering.isAvailable(other) && dimsOf(other) == dimsOf(result())) {
            residual = other;
            nodes.push_back(next);
        }
    }

    activation = activationAfter(lowering, result());
    if (activation) nodes.insert(nodes.end(), activation->nodes.begin(), activation->nodes.end());
}

}  // namespace opscope::onednn
