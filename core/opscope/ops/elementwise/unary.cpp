#include <bit>
#include <numbers>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/elementwise/groups.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/kernel_context.h>

namespace opscope::elementwise {
namespace {

/// An op's float attributes, in the order of its defaults.
struct Settings {
    double a = 0;
    double b = 0;
};

/// The error of a correct implementation, in units of roundoff, as multiples of |y|, 1, |x| and |x y|.
/// Polynomials for exp, erf and tanh have an absolute error, which remains where the result cancels.
struct Slack {
    double result = 0;
    double absolute = 0;
    double operand = 0;
    double product = 0;

    bool none() const { return result == 0; }
};

constexpr Slack kExact{};
constexpr Slack kFewRoundings{.result = 4};
constexpr Slack kPolynomial{.result = 16, .absolute = 16};
constexpr Slack kExponential{.result = 16, .product = 2};  // x log2(e) is rounded before it is raised.
constexpr Slack kHyperbolic{.result = 16, .absolute = 8, .product = 2};
constexpr Slack kGated{.result = 16, .operand = 16};  // x times a polynomial.

enum class Course : std::uint8_t {
    Monotonic,  ///< Except at zero, or at plus or minus the op's turn.
    Wave,       ///< Within [-1, 1], and never steeper than 1.
    Tangent
};

struct Unary {
    const char* name;
    int since;
    double (*formula)(double x, Settings settings);
    Slack slack;
    Attributes defaults;
    double (*turn)(Settings settings) = nullptr;
    Course course = Course::Monotonic;
    bool takesIntegers = false;
    std::int64_t (*signedFormula)(std::int64_t x) = nullptr;  ///< Where a double would lose the low bits.
    std::int64_t (*unsignedFormula)(std::int64_t x) = nullptr;
    Dim (*sizeFormula)(const Dim& x) = nullptr;
    OpCategory category = OpCategory::Elementwise;
};

std::int64_t negated(std::int64_t x) {
    return static_cast<std::int64_t>(0 - static_cast<std::uint64_t>(x));
}

std::int64_t unchanged(std::int64_t x) {
    return x;
}

// By a bit mask: std::max compiles to a branch, which activations of random sign make several times slower.
double relu(double x, Settings /*unused*/) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & (static_cast<std::uint64_t>(x < 0) - 1));
}

double sigmoid(double x) {
    return 1 / (1 + std::exp(-x));
}

double softplus(double x) {
    return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

double hardSigmoid(double x, Settings s) {
    return std::clamp(s.a * x + s.b, 0.0, 1.0);
}

double gelu(double x, Settings byTanh) {
    if (byTanh.a == 0) return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
    // (1 + tanh(z)) / 2 is sigmoid(2 z), which does not cancel.
    return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

double shrink(double x, Settings s) {
    if (x < -s.a) return x + s.b;
    return x > s.a ? x - s.b : 0;
}

double sign(double x, Settings /*unused*/) {
    if (x > 0) return 1;
    return x < 0 ? -1 : x;
}

double pastThreshold(Settings s) {
    return std::nextafter(s.a, kUnbounded);
}

std::vector<Unary> mathematics() {
    return {
        {.name = "Abs",
         .since = 1,
         .formula = [](double x, Settings) { return std::abs(x); },
         .takesIntegers = true,
         .signedFormula = [](std::int64_t x) { return x < 0 ? negated(x) : x; },
         .unsignedFormula = unchanged,
         .sizeFormula = [](const Dim& x) { return maxDim(x, 0 - x); }},
        {.name = "Neg",
         .since = 1,
         .formula = [](double x, Settings) { return -x; },
         .takesIntegers = true,
         .signedFormula = negated,
         .unsignedFormula = negated,
         .sizeFormula = [](const Dim& x) { return 0 - x; }},
        {.name = "Sign", .since = 9, .formula = sign, .takesIntegers = true},
        {"Floor", 1, [](double x, Settings) { return std::floor(x); }, kExact},
        {"Ceil", 1, [](double x, Settings) { return std::ceil(x); }, kExact},
        {"Round", 11, [](double x, Settings) { return std::nearbyint(x); }, kExact},
        {"Reciprocal", 1, [](double x, Settings) { return 1 / x; }, kFewRoundings},
        {"Sqrt", 1, [](double x, Settings) { return std::sqrt(x); }, kFewRoundings},
        {"Exp", 1, [](double x, Settings) { return std::exp(x); }, kExponential},
        {"Log", 1, [](double x, Settings) { return std::log(x); }, kPolynomial},
        {.name = "Erf",
         .since = 9,
         .formula = [](double x, Settings) { return std::erf(x); },
         .slack = kPolynomial,
         .takesIntegers = true},
        {"Sin", 7, [](double x, Settings) { return std::sin(x); }, kPolynomial, {}, nullptr, Course::Wave},
        {"Cos", 7, [](double x, Settings) { return std::cos(x); }, kPolynomial, {}, nullptr, Course::Wave},
        {"Tan", 7, [](double x, Settings) { return std::tan(x); }, kPolynomial, {}, nullptr, Course::Tangent},
        {"Asin", 7, [](double x, Settings) { return std::asin(x); }, kPolynomial},
        {"Acos", 7, [](double x, Settings) { return std::acos(x); }, kPolynomial},
        {"Atan", 7, [](double x, Settings) { return std::atan(x); }, kPolynomial},
        {"Sinh", 9, [](double x, Settings) { return std::sinh(x); }, kHyperbolic},
        {"Cosh", 9, [](double x, Settings) { return std::cosh(x); }, kHyperbolic},
        {"Asinh", 9, [](double x, Settings) { return std::asinh(x); }, kPolynomial},
        {"Acosh", 9, [](double x, Settings) { return std::acosh(x); }, kPolynomial},
        {"Atanh", 9, [](double x, Settings) { return std::atanh(x); }, kPolynomial},
    };
}

// A turn that is written as a number is where the activation has its minimum.
std::vector<Unary> activations() {
    return {
        {.name = "Relu",
         .since = 1,
         .formula = relu,
         .takesIntegers = true,
         .signedFormula = [](std::int64_t x) { return std::max<std::int64_t>(x, 0); },
         .unsignedFormula = unchanged},
        {"LeakyRelu", 1, [](double x, Settings s) { return x < 0 ? s.a * x : x; }, kFewRoundings, {{"alpha", 0.01F}}},
        {"ThresholdedRelu",
         1,
         [](double x, Settings s) { return x > s.a ? x : 0; },
         kExact,
         {{"alpha", 1.0F}},
         pastThreshold},
        {.name = "Shrink",
         .since = 9,
         .formula = shrink,
         .slack = {.result = 2, .operand = 2},
         .defaults = {{"lambd", 0.5F}, {"bias", 0.0F}},
         .turn = pastThreshold,
         .takesIntegers = true},
        {"Sigmoid", 1, [](double x, Settings) { return sigmoid(x); }, {.result = 16, .absolute = 8}},
        {"Tanh", 1, [](double x, Settings) { return std::tanh(x); }, {.result = 16, .absolute = 8}},
        {"Softplus", 1, [](double x, Settings) { return softplus(x); }, kPolynomial},
        {"Softsign", 1, [](double x, Settings) { return x / (1 + std::abs(x)); }, kFewRoundings},
        {"HardSigmoid", 1, hardSigmoid, {.result = 4, .absolute = 4}, {{"alpha", 0.2F}, {"beta", 0.5F}}},
        {"HardSwish",
         14,
         [](double x, Settings) { return x * hardSigmoid(x, {1.0 / 6, 0.5}); },
         {.result = 4, .operand = 4},
         {},
         [](Settings) { return -1.5; }},
        {"Elu",
         1,
         [](double x, Settings s) { return x < 0 ? s.a * std::expm1(x) : x; },
         kPolynomial,
         {{"alpha", 1.0F}}},
        {"Celu",
         12,
         [](double x, Settings s) { return x < 0 ? s.a * std::expm1(x / s.a) : x; },
         kPolynomial,
         {{"alpha", 1.0F}}},
        {"Selu",
         6,
         [](double x, Settings s) { return s.b * (x < 0 ? s.a * std::expm1(x) : x); },
         kPolynomial,
         {{"alpha", 1.6732632F}, {"gamma", 1.050701F}}},
        {"Gelu", 20, gelu, kGated, {{"approximate", "none"}}, [](Settings) { return -0.75179152; }},
        {"Mish",
         18,
         [](double x, Settings) { return x * std::tanh(softplus(x)); },
         kGated,
         {},
         [](Settings) { return -1.19243121; }},
        {"Swish",
         24,
         [](double x, Settings s) { return x * sigmoid(s.a * x); },
         kGated,
         {{"alpha", 1.0F}},
         [](Settings s) { return -1.27846454 / s.a; }},
    };
}

const std::vector<Unary>& table() {
    static const std::vector<Unary> rows = [] {
        std::vector<Unary> all = activations();
        for (Unary& row : all) row.category = OpCategory::Activation;
        for (Unary& row : mathematics()) all.push_back(std::move(row));
        return all;
    }();
    return rows;
}

const Unary& rowOf(const OpContext& context) {
    const std::string& name = context.definition().name;
    return *std::find_if(table().begin(), table().end(), [&](const Unary& row) { return name == row.name; });
}

Settings settingsOf(const OpContext& context) {
    const Attributes& defaults = context.definition().defaults;
    if (defaults.find("approximate") != nullptr) {
        const std::string& method = context.stringAttribute("approximate");
        if (method != "none" && method != "tanh") {
            fail(fmt::format("approximate is {}", quote(method)), "use 'none' or 'tanh'");
        }
        return {.a = method == "tanh" ? 1.0 : 0.0};
    }
    const auto nth = [&](std::size_t n) {
        return n < defaults.size() ? context.floatAttribute(defaults.begin()[n].name) : 0;
    };
    return {nth(0), nth(1)};
}

void inferUnary(InferContext& context) {
    const Unary& op = rowOf(context);
    if (op.takesIntegers) {
        context.requireNumber(0);
    } else {
        context.requireFloat(0);
    }
    settingsOf(context);
    inferSameShape(context, context.elementType(0));
    if (op.sizeFormula != nullptr) followSizes(context, [&](std::span<const Dim> x) { return op.sizeFormula(x[0]); });
    if (const std::string& name = context.definition().name; name == "Floor" || name == "Ceil") {
        followRealSizes(context, [&](std::span<const Dim> x) {
            return (name == "Floor" ? floorDiv(x[0], kRealUnit) : ceilDiv(x[0], kRealUnit)) * kRealUnit;
        });
    }
}

void runUnary(KernelContext& context) {
    const Unary& op = rowOf(context);
    const Tensor& x = context.input(0);
    if (isInteger(x.type()) && op.signedFormula != nullptr) {
        mapElements<std::int64_t>(context.output(0), isUnsigned(x.type()) ? op.unsignedFormula : op.signedFormula, x);
        return;
    }
    const auto formula = [apply = op.formula, settings = settingsOf(context)](double value) {
        return apply(value, settings);
    };
    mapElements<double>(context.output(0), formula, x);
}

void boundUnary(BoundContext& context) {
    const Unary& op = rowOf(context);
    const bool real = isFloat(context.input(0).type());
    if (context.exact() && (op.slack.none() || !real)) return;

    const Settings settings = settingsOf(context);
    const auto formula = [&](double x) { return op.formula(x, settings); };
    const double turn = op.turn != nullptr ? op.turn(settings) : 0;
    const auto spreadAround = [&](double y, Interval x) {
        if (x.exact()) return 0.0;
        if (op.course == Course::Wave && x.bounded()) return std::min(x.error, 2.0);
        const bool pole = op.course == Course::Tangent && (x.error > 1 || formula(x.high()) < formula(x.low()));
        return pole ? kUnbounded : spread(formula, y, x, turn);
    };

    // Elu's kin multiply the exponential, and so its absolute error, by their attributes.
    const double absolute = op.slack.absolute * std::max(1.0, std::abs(settings.a)) * std::max(1.0, settings.b);
    const Rounding rounding(context);
    boundByIntervals<0>(context, [&](Interval x) {
        const double y = formula(x.value);
        if (op.slack.none() && real) return spreadAround(y, x);
        const double size = magnitude(x.value);
        const double scale = (op.slack.result + op.slack.product * size) * std::abs(y) + op.slack.operand * size;
        return rounding(y, spreadAround(y, x), scale + absolute);
    });
}

}  // namespace

void registerUnary(OpRegistry& ops) {
    for (const Unary& op : table()) {
        ops.add({.name = op.name,
                 .since = op.since,
                 .category = op.category,
                 .defaults = op.defaults,
                 .infer = inferUnary,
                 .kernel = runUnary,
                 .bound = boundUnary});
    }
}

}  // namespace opscope::elementwise
