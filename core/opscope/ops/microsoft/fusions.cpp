// Products with an activation or a transposition folded in, and the Gelu family.
#include <algorithm>
#include <array>
#include <numeric>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/microsoft/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::microsoft {
namespace {

/// An activation that may be fused, and the names of its parameters in order.
struct Activation {
    std::string_view name;
    std::size_t count = 0;
    std::array<const char*, 2> parameters{};
};

constexpr std::array<Activation, 14> kActivations{{{"Relu"},
                                                   {"Sigmoid"},
                                                   {"Tanh"},
                                                   {"Softplus"},
                                                   {"Softsign"},
                                                   {"HardSwish"},
                                                   {"LeakyRelu", 1, {"alpha"}},
                                                   {"Elu", 1, {"alpha"}},
                                                   {"ThresholdedRelu", 1, {"alpha"}},
                                                   {"HardSigmoid", 2, {"alpha", "beta"}},
                                                   {"Selu", 2, {"alpha", "gamma"}},
                                                   {"Clip", 2, {"min", "max"}},
                                                   {"ScaledTanh", 2, {"alpha", "beta"}},
                                                   {"ParametricSoftplus", 2, {"alpha", "beta"}}}};

/// Applies the node's activation. Its parameters are the list activation_params, or else activation_alpha and so on.
ValueId activate(Expander& e, ValueId x) {
    const std::string& name = e.stringAttribute("activation");
    if (name.empty()) return x;
    const auto* found = std::find_if(kActivations.begin(), kActivations.end(),
                                     [&](const Activation& known) { return known.name == name; });
    if (found == kActivations.end()) fail(fmt::format("activation {} is not supported", quote(name)));
    const bool listed = found->count > 0 && e.hasAttribute("activation_params");
    if (listed && e.floatsAttribute("activation_params").size() != found->count) {
        fail(fmt::format("activation_params must hold {} for {}", countOf(found->count, "value"), name));
    }
    const auto attributeOf = [&](std::size_t i) { return std::string("activation_") + found->parameters[i]; };
    const auto parameter = [&](std::size_t i) {
        return listed ? e.floatsAttribute("activation_params")[i] : e.floatAttribute(attributeOf(i));
    };
    if (name == "Clip") {
        return e.emit("Clip", {x, e.scalar(e.elementType(x), parameter(0)), e.scalar(e.elementType(x), parameter(1))});
    }
    if (name == "ScaledTanh" || name == "ParametricSoftplus") {
        return times(e, e.emit(name == "ScaledTanh" ? "Tanh" : "Softplus", {times(e, x, parameter(1))}), parameter(0));
    }
    Attributes attributes;
    for (std::size_t i = 0; i < found->count; ++i) {
        if (listed || e.hasAttribute(attributeOf(i))) attributes.set(found->parameters[i], parameter(i));
    }
    return e.emit(name, {x}, std::move(attributes));
}

void expandFusedConv(Expander& e) {
    Attributes window =
        checkAttributes(e, {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides", "activation_params"});
    window.erase("activation_params");
    const ValueId y = e.emit("Conv", {e.input(0), e.input(1), e.input(2)}, std::move(window));
    e.setOutput(0, activate(e, plus(e, y, e.input(3))));
}

void expandFusedGemm(Expander& e) {
    checkAttributes(e, {"activation_alpha", "activation_beta", "activation_gamma"});
    Attributes attributes;
    for (const char* name : {"alpha", "beta", "transA", "transB"}) attributes.set(name, e.attribute(name));
    e.setOutput(0, activate(e, e.emit("Gemm", {e.input(0), e.input(1), e.input(2)}, std::move(attributes))));
}

/// With `batchFlag` the rows are stored first, ahead of the batch axes. A vector is never transposed.
ValueId arranged(Expander& e, ValueId x, std::string_view flag, std::string_view batchFlag) {
    const bool swaps = e.intAttribute(flag) != 0;
    const bool rowsFirst = e.intAttribute(batchFlag) != 0;
    if (!swaps && !rowsFirst) return x;
    Ints order(e.dims(x).size());
    std::iota(order.begin(), order.end(), 0);
    if (rowsFirst) {
        if (order.size() < 3) fail(fmt::format("{} needs an operand of rank 3 or more", batchFlag), "set it to 0");
        std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    }
    if (swaps && order.size() >= 2) std::swap(order[order.size() - 2], order.back());
    return steps::transposed(e, x, order);
}

void expandFusedMatMul(Expander& e) {
    checkAttributes(e);
    const ElementType element = e.elementType(e.input(0));
    const double alpha = e.floatAttribute("alpha");
    // The product may overflow float16 though its scaled value does not.
    const ElementType wide = element == ElementType::Float16 && alpha != 1 ? ElementType::Float32 : element;
    const ValueId a = steps::castTo(e, arranged(e, e.input(0), "transA", "transBatchA"), wide);
    const ValueId b = steps::castTo(e, arranged(e, e.input(1), "transB", "transBatchB"), wide);
    e.setOutput(0, steps::castTo(e, times(e, e.emit("MatMul", {a, b}), alpha), element));
}

void expandGelu(Expander& e) {
    checkAttributes(e);
    const char* approximate = e.definition().name == "FastGelu" ? "tanh" : "none";
    e.setOutput(0, e.emit("Gelu", {plus(e, e.input(0), e.input(1))}, {{"approximate", approximate}}));
}

void expandQuickGelu(Expander& e) {
    checkAttributes(e);
    const ValueId x = e.input(0);
    e.setOutput(0, e.emit("Mul", {x, e.emit("Sigmoid", {times(e, x, e.floatAttribute("alpha"))})}));
}

}  // namespace

void registerFusions(OpRegistry& ops) {
    define(ops, "FusedConv", OpCategory::Convolution, {2, 4}, 1, expandFusedConv, {{"activation", ""}});
    define(ops, "FusedGemm", OpCategory::MatrixProduct, {2, 3}, 1, expandFusedGemm,
           {{"activation", ""}, {"alpha", 1.0F}, {"beta", 1.0F}, {"transA", 0}, {"transB", 0}});
    define(ops, "FusedMatMul", OpCategory::MatrixProduct, 2, 1, expandFusedMatMul,
           {{"alpha", 1.0F}, {"transA", 0}, {"transB", 0}, {"transBatchA", 0}, {"transBatchB", 0}});
    define(ops, "Gelu", OpCategory::Activation, 1, 1, expandGelu);
    define(ops, "BiasGelu", OpCategory::Activation, 2, 1, expandGelu);
    define(ops, "FastGelu", OpCategory::Activation, {1, 2}, 1, expandGelu);
    define(ops, "QuickGelu", OpCategory::Activation, 1, 1, expandQuickGelu, {{"alpha", 1.702F}});
}

}  // namespace opscope::microsoft
