#include "activation.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace opscope::onednn {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr Eltwise kHardSwish{Algorithm::eltwise_hardswish, 1.0F / 6, 0.5F};

/// Within the last bit of a float32, as exporters round a constant in different ways.
bool isNear(std::optional<float> actual, double expected) {
    return actual && std::abs(*actual - expected) <= expected * std::numeric_limits<float>::epsilon();
}

/// Whether `node` is `op` of `x` and the scalar `constant`, and keeps the shape.
bool applies(const Node* node, std::string_view op, const Value& x, double constant) {
    return node && node->op() == op && (op != "Div" || node->input(0) == x) && node->output().rank() == x.rank() &&
           isNear(scalarOf(partnerOf(*node, x)), constant);
}

bool multiplies(const Node* node, const Value& a, const Value& b) {
    return node && node->op() == "Mul" && partnerOf(*node, a) == b;
}

/// 0.5 * x * (1 + erf(x / sqrt 2)), with the three factors in any grouping. `first` is the division.
Nodes matchGelu(const Lowering& lowering, const Value& x, const Node* first) {
    if (!applies(first, "Div", x, std::numbers::sqrt2) && !applies(first, "Mul", x, 1 / std::numbers::sqrt2)) return {};
    const Node* erf = lowering.soleReader(first->output());
    if (!erf || erf->op() != "Erf") return {};
    const Node* add = lowering.soleReader(erf->output());
    if (!applies(add, "Add", erf->output(), 1)) return {};
    const Value gate = add->output();
    const Node* inner = lowering.soleReader(gate);
    if (!inner || inner->op() != "Mul") return {};

    const Node* outer = lowering.soleReader(inner->output());
    if ((applies(inner, "Mul", gate, 0.5) && multiplies(outer, inner->output(), x)) ||
        (multiplies(inner, gate, x) && applies(outer, "Mul", inner->output(), 0.5))) {
        return {first, erf, add, inner, outer};
    }
    for (const Node* half : lowering.readers(x)) {
        if (!lowering.isLowered(*half) && applies(half, "Mul", x, 0.5) &&
            lowering.soleReader(half->output()) == inner) {
            return {first, erf, add, half, inner};
        }
    }
    return {};
}

}  // namespace

Eltwise Clamp::asEltwise() const {
    if (low == 0 && high == kInfinity) return {Algorithm::eltwise_relu};
    return {Algorithm::eltwise_clip, low, high};
}

Operation Clamp::exactly(const View& x, const View& y) const {
    return loopOperation(y, x, x, rowOf([least = low, most = high](float a, float) {
                             const float raised = a < least ? least : a;
                             return raised > most ? most : raised;
                         }));
}

bool Activation::needsFiniteValues() const {
    return clamp || (function && function->algorithm == Algorithm::eltwise_gelu_erf);
}

Operation Activation::lastStepExactly(const View& x, const View& y) const {
    if (clamp) return clamp->exactly(x, y);
    return loopOperation(y, x, x, rowOf([](float a, float) {
                             return static_cast<float>(0.5 * a * std::erfc(-a / std::numbers::sqrt2));
                         }));
}

std::optional<Activation> activationOf(const Node& node) {
    const std::string_view op = node.op();
    const auto made = [&](const char* name, std::optional<Eltwise> function, std::optional<Clamp> clamp = {}) {
        return Activation{name, function, clamp, {&node}};
    };
    if (op == "Relu") return made("relu", {}, Clamp{0, kInfinity});
    if (op == "Sigmoid") return made("sigmoid", Eltwise{Algorithm::eltwise_logistic});
    if (op == "Tanh") return made("tanh", Eltwise{Algorithm::eltwise_tanh});
    if (op == "HardSwish") return made("hardswish", kHardSwish);
    if (op == "Abs") return made("abs", Eltwise{Algorithm::eltwise_abs});
    if (op == "Gelu") {
        const bool tanh = node.attribute("approximate").stringOr("none") == "tanh";
        return made("gelu", Eltwise{tanh ? Algorithm::eltwise_gelu_tanh : Algorithm::eltwise_gelu_erf});
    }
    if (op == "LeakyRelu") {
        const float slope = floatAttribute(node, "alpha", 0.01F);
        if (!std::isfinite(slope)) return std::nullopt;
        return slope == 0 ? made("relu", {}, Clamp{0, kInfinity})
                          : made("leaky_relu", Eltwise{Algorithm::eltwise_relu, slope});
    }
    if (op == "HardSigmoid") {
        const Eltwise line{Algorithm::eltwise_linear, floatAttribute(node, "alpha", 0.2F),
                           floatAttribute(node, "beta", 0.5F)};
        return made("hardsigmoid", line, Clamp{0, 1});
    }
    if (op == "Clip") {
        if (const auto bounds = boundsOf(node)) return made("clip", {}, Clamp{bounds->first, bounds->second});
    }
    return std::nullopt;
}

std::optional<Activation> spelledActivation(const Lowering& lowering, const Value& x) {
    // Each reader of `x` starts a search, so a value with very many would take quadratic time.
    constexpr std::size_t kMostReaders = 8;
    if (lowering.readers(x).size() > kMostReaders) return std::nullopt;
    for (const Node* first : lowering.readers(x)) {
        if (lowering.isLowered(*first)) continue;
        if (const Nodes nodes = matchGelu(lowering, x, first); !nodes.empty()) {
            return Activation{"gelu", Eltwise{Algorithm::eltwise_gelu_erf}, {}, nodes};
        }
        const Node* product = lowering.soleReader(first->output());
        if (!multiplies(product, first->output(), x)) continue;
        if (first->op() == "Sigmoid")
            return Activation{"silu", Eltwise{Algorithm::eltwise_swish, 1}, {}, {first, product}};
        if (first->op() == "HardSigmoid" && isNear(floatAttribute(*first, "alpha", 0.2F), kHardSwish.alpha) &&
            floatAttribute(*first, "beta", 0.5F) == kHardSwish.beta) {
            return Activation{"hardswish", kHardSwish, {}, {first, product}};
        }
    }
    return std::nullopt;
}

}  // namespace opscope::onednn
