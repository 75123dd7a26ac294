#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/base/words.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/linear/sum_of_products.h>
#include <opscope/ops/recurrent/arithmetic.h>
#include <opscope/ops/reduce/term_error.h>

namespace opscope::recurrent {
namespace {

struct NamedActivation {
    std::string_view name;
    double (*formula)(double x, double alpha, double beta);
    std::optional<double> alpha;  // The default, if the formula takes one.
    std::optional<double> beta;
};

constexpr std::array<NamedActivation, 11> kActivations{{
    {"Relu", [](double x, double, double) { return x < 0 ? 0 : x; }},
    {"Tanh", [](double x, double, double) { return std::tanh(x); }},
    {"Sigmoid", [](double x, double, double) { return 1 / (1 + std::exp(-x)); }},
    {"Affine", [](double x, double a, double b) { return a * x + b; }, 1, 0},
    {"LeakyRelu", [](double x, double a, double) { return x < 0 ? a * x : x; }, 0.01F},
    {"ThresholdedRelu", [](double x, double a, double) { return x < a ? 0 : x; }, 1},
    {"ScaledTanh", [](double x, double a, double b) { return a * std::tanh(b * x); }, 1, 1},
    {"HardSigmoid", [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, 0.2F, 0.5F},
    {"Elu", [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }, 1},
    {"Softsign", [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"Softplus", [](double x, double, double) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
}};

/// Exporters differ in how they capitalise the names.
const NamedActivation& activationNamed(std::string_view name) {
    const auto sameLetter = [](char a, char b) { return lowerCase(a) == lowerCase(b); };
    std::string names;
    for (const NamedActivation& known : kActivations) {
        if (std::equal(name.begin(), name.end(), known.name.begin(), known.name.end(), sameLetter)) return known;
        names += fmt::format("{}{}", names.empty() ? "" : ", ", known.name);
    }
    fail(fmt::format("there is no activation {}", quote(name)), "use one of " + names);
}

/// Hands out an attribute's values to those activations that take one.
class Parameters {
public:
    Parameters(const OpContext& context, std::string_view name)
        : values_(context.hasAttribute(name) ? context.floatsAttribute(name) : Floats()) {}

    double take(std::optional<double> usual) {
        return usual && next_ < values_.size() ? values_[next_++] : usual.value_or(0);
    }

private:
    Floats values_;
    std::size_t next_ = 0;
};

/// Calls `take` with each element of the product of the formula of `x` and the transposed rows of `factors.w`.
void multiplyRows(const Estimates& x, FunctionRef<double(const Estimate&)> formula, const Factors& factors,
                  const GemmShape& shape, std::size_t firstRow, FunctionRef<void(std::size_t, double)> take) {
    const auto visit = [](const MatrixBlock& block, std::size_t width, const auto& action) {
        for (std::size_t i = 0; i < block.rows; ++i) {
            for (std::size_t j = 0; j < block.columns; ++j) {
                action(i * block.columns + j, (block.row + i) * width + block.column + j);
            }
        }
    };
    const auto readX = [&](const MatrixBlock& block, std::span<double> out) {
        visit(block, shape.depth, [&](std::size_t inBlock, std::size_t at) { out[inBlock] = formula(x[at]); });
    };
    const auto readWeights = [&](const MatrixBlock& block, std::span<double> out) {
        factors.readWeights(firstRow * shape.depth, shape.depth, block, out);
    };
    gemm(shape, readX, readWeights, [&](const MatrixBlock& block, std::span<double> sums) {
        visit(block, shape.columns, [&](std::size_t inBlock, std::size_t at) { take(at, sums[inBlock]); });
    });
}

}  // namespace

std::vector<Activation> activationsOf(const OpContext& context, const Strings& usual, std::size_t directions) {
    const Strings names = context.hasAttribute("activations") ? context.attribute("activations").asStrings() : usual;
    const std::size_t needed = usual.size() * directions;
    // RNN's default in the specification lists two directions' worth, and exporters write it out for one as well.
    if (context.hasAttribute("activations") && names.size() != needed && names.size() != 2 * usual.size()) {
        fail(fmt::format("the node lists {}, and needs {}", countOf(names.size(), "activation"), needed),
             fmt::format("list {} for each direction", usual.size()));
    }
    Parameters alphas(context, "activation_alpha");
    Parameters betas(context, "activation_beta");
    std::vector<Activation> activations;
    for (std::size_t i = 0; i < needed; ++i) {
        const NamedActivation& named = activationNamed(names[i % names.size()]);
        activations.push_back({named.formula, alphas.take(named.alpha), betas.take(named.beta)});
    }
    return activations;
}

Estimate Arithmetic::add(const Estimate& a, const Estimate& b) const {
    return {a.value + b.value, a.bound + b.bound + 2 * unit * (std::abs(a.value) + std::abs(b.value))};
}

Estimate Arithmetic::multiply(const Estimate& a, const Estimate& b) const {
    const double value = a.value * b.value;
    return {value, a.bound * (std::abs(b.value) + b.bound) + std::abs(a.value) * b.bound + 2 * unit * std::abs(value)};
}

Estimate Arithmetic::activate(const Activation& activation, const Estimate& x) const {
    const auto formula = [&](double at) { return activation.formula(at, activation.alpha, activation.beta); };
    const double y = formula(x.value);
    if (unit == 0) return {y};
    // Fast sigmoids and tanhs are accurate to a few roundoffs of their range, not of their result.
    const double rounding = 8 * unit * (1 + std::abs(activation.alpha) + std::abs(activation.beta) + std::abs(y));
    const elementwise::Interval around{x.value, x.bound};
    // A formula may turn at zero, or jump at alpha.
    return {y, rounding + std::max(elementwise::spread(formula, y, around),
                                   elementwise::spread(formula, y, around, activation.alpha))};
}

Estimates Arithmetic::project(const Estimates& x, std::size_t rows, const Weights& weights) const {
    const auto depth = static_cast<std::size_t>(weights.values.shape().back());
    const GemmShape shape{.rows = rows, .depth = depth, .columns = weights.rows, .transposeB = true};
    Estimates y(rows * weights.rows);
    const auto valueOf = [](const Estimate& a) { return a.value; };
    multiplyRows(x, valueOf, {.w = weights.values}, shape, weights.firstRow,
                 [&](std::size_t at, double sum) { y[at].value = sum; });
    if (unit == 0) return y;

    // The terms are those of boundSumOfProducts().
    const auto widen = [&](std::size_t at, double sum) { y[at].bound += sum; };
    // Errors that have grown large are no longer noise: in a chaotic recurrence they follow the worst case.
    const auto small = [](const Estimate& a) { return a.bound < 1e-3 * (1 + std::abs(a.value)); };
    const bool noise = weights.squares && std::all_of(x.begin(), x.end(), small);
    const auto slack = [&](const Estimate& a) {
        return kRoundoffsPerTerm * unit * std::abs(a.value) + (noise ? 0 : a.bound);
    };
    if (noise) {
        // The worst case would multiply the bound by the root of the depth at every step. Roundings add up as a
        // random walk instead, or, where they share a sign, as the signed weights do.
        const auto bound = [](const Estimate& a) { return a.bound; };
        const auto square = [](const Estimate& a) { return a.bound * a.bound; };
        multiplyRows(x, bound, {.w = weights.values}, shape, weights.firstRow, widen);
        multiplyRows(x, square, {.w = weights.squares}, shape, weights.firstRow, [&](std::size_t at, double sum) {
            y[at].bound = std::max(std::abs(y[at].bound), std::sqrt(sum));
        });
    }
    const auto reach = [](const Estimate& a) { return std::abs(a.value) + a.bound; };
    multiplyRows(x, slack, {.w = weights.values, .magnitudes = true}, shape, weights.firstRow, widen);
    if (weights.bounds) multiplyRows(x, reach, {.w = weights.bounds}, shape, weights.firstRow, widen);
    for (Estimate& sum : y) sum.bound += summationError(unit, 0, static_cast<double>(depth), sum.value);
    return y;
}

}  // namespace opscope::recurrent
