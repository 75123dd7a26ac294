#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opscope/analysis/compare/error_pattern.h>
#include <opscope/analysis/compare/judge.h>
#include <opscope/base/text.h>

namespace opscope {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A bound wider than this share of the element, and of the tensor's typical magnitude, would pass nearly anything.
constexpr double kWidestUsefulBound = 0.05;

/// A value with more than this share of such elements is unchecked.
constexpr double kMostUnjudged = 0.05;

/// Of the part of a tolerance that is not given. It is Polygraphy's.
constexpr double kDefaultTolerance = 1e-5;

constexpr std::string_view kToleranceNote = "a tolerance replaced the rounding bound: ";

template <class Visit>
void forEachPair(const Tensor& actual, const Tensor& expected, const Visit& visit) {
    std::array<double, 1024> got;
    std::array<double, 1024> wanted;
    for (std::size_t first = 0; first < actual.size(); first += got.size()) {
        const std::size_t count = std::min(got.size(), actual.size() - first);
        actual.read(first, std::span(got.data(), count));
        expected.read(first, std::span(wanted.data(), count));
        for (std::size_t i = 0; i < count; ++i) visit(first + i, got[i], wanted[i]);
    }
}

double distance(double got, double wanted) {
    const double off = std::abs(got - wanted);
    if (off < kInfinity) return off;
    return got == wanted || (std::isnan(got) && std::isnan(wanted)) ? 0 : kInfinity;
}

bool isReal(const Tensor& tensor) {
    return tensor.type() != ElementType::String && !isComplex(tensor.type());
}

/// The sizes of a reference value, and of an actual one's difference from it.
struct Sizes {
    double furthest = 0;
    double largest = 0;  ///< Of the finite elements.
    double typical = 0;  ///< Their root mean square, without the huge ones that stand for minus infinity in a mask.

    double relativeDifference() const { return std::abs(largest > 0 ? furthest / largest : furthest); }
};

/// Nearly all that is compared is float32 of moderate size, for which this is several times faster.
std::optional<Sizes> measureFloats(std::span<const float> got, std::span<const float> wanted) {
    using Lanes = float __attribute__((vector_size(16)));
    constexpr std::size_t kBlock = 64;  // Short enough to be summed in float32.
    if (got.empty() || got.size() % kBlock != 0) return std::nullopt;
    const auto larger = [](Lanes a, Lanes b) { return a > b ? a : b; };
    Lanes furthest{};
    Lanes largest{};
    Lanes total{};
    double squares = 0;
    for (std::size_t first = 0; first < got.size(); first += kBlock) {
        Lanes sum{};
        for (std::size_t i = first; i < first + kBlock; i += 4) {
            const Lanes y{wanted[i], wanted[i + 1], wanted[i + 2], wanted[i + 3]};
            const Lanes off = Lanes{got[i], got[i + 1], got[i + 2], got[i + 3]} - y;
            furthest = larger(furthest, larger(off, -off));
            largest = larger(largest, larger(y, -y));
            total += off;
            sum += y * y;
        }
        squares += static_cast<double>(sum[0] + sum[1] + sum[2] + sum[3]);
    }
    if (!std::isfinite(squares) || !std::isfinite(total[0] + total[1] + total[2] + total[3]) || squares < 1e-20)
        return std::nullopt;
    const auto most = [](Lanes a) { return static_cast<double>(std::max({a[0], a[1], a[2], a[3]})); };
    return Sizes{most(furthest), most(largest), std::sqrt(squares / static_cast<double>(got.size()))};
}

Sizes measure(const Tensor& actual, const Tensor& expected) {
    if (actual.type() == ElementType::Float32 && expected.type() == ElementType::Float32) {
        if (const std::optional<Sizes> sizes = measureFloats(actual.as<float>(), expected.as<float>())) return *sizes;
    }
    const double huge = std::min(highestValue(expected.type()) / 2, 1e150);
    Sizes sizes;
    double squares = 0;
    double count = 0;
    forEachPair(actual, expected, [&](std::size_t, double got, double wanted) {
        sizes.furthest = std::max(sizes.furthest, distance(got, wanted));
        if (std::isfinite(wanted)) sizes.largest = std::max(sizes.largest, std::abs(wanted));
        if (!(std::abs(wanted) < huge)) return;
        squares += wanted * wanted;
        ++count;
    });
    sizes.typical = count > 0 ? std::sqrt(squares / count) : 0;
    return sizes;
}

/// Decides whether an element's bound is narrow enough for passing it to mean something.
class Usefulness {
public:
    Usefulness(const Datum& expected, double typical) {
        const ElementType type = expected.tensor.type();
        if (isFloat(type)) {
            share_ = std::max(kWidestUsefulBound, 8 * unitRoundoff(type));
            floor_ = std::max(expected.bound ? share_ * typical : 0, 8 * smallestNormal(type));
        } else if (type != ElementType::Bool && bitWidth(type) <= 16) {
            floor_ = 1;  // One step at a quantisation boundary.
        }
    }

    bool operator()(double bound, double wanted) const {
        return bound <= floor_ || (bound < kInfinity && bound <= share_ * std::abs(wanted));
    }

    /// A bound up to this is useful whatever the element.
    double floor() const { return floor_; }

private:
    double share_ = 0;
    double floor_ = 0.5;
};

/// How far rounding a number to a float type, in any direction, can move it.
class RoundingStep {
public:
    explicit RoundingStep(ElementType type) : step_(2 * unitRoundoff(type)), least_(step_ * smallestNormal(type)) {}
    double operator()(double value) const { return std::isfinite(value) ? step_ * std::abs(value) + least_ : 0; }

private:
    double step_;
    double least_;
};

/// The reference's value with the bound that `actual` is held to.
Datum withAllowance(Datum expected, ElementType storedAs, const std::optional<Tolerance>& tolerance) {
    if (!tolerance && !isFloat(storedAs)) return expected;
    std::vector<double> widths = expected.tensor.toDoubles();
    if (tolerance) {
        const double absolute = tolerance->absolute.value_or(kDefaultTolerance);
        const double relative = tolerance->relative.value_or(kDefaultTolerance);
        for (double& width : widths) width = absolute + (std::isfinite(width) ? relative * std::abs(width) : 0);
    } else {
        const std::span<const double> bounds = expected.bound.as<double>();
        const RoundingStep step(storedAs);
        for (std::size_t i = 0; i < widths.size(); ++i) {
            const double bound = bounds.empty() ? 0 : bounds[i];
            widths[i] = bound + step(std::abs(widths[i]) + bound);
        }
    }
    expected.bound = Tensor::fromDoubles(ElementType::Float64, expected.tensor.shape(), widths);
    return expected;
}

Judgement judgeMisfit(const Tensor& actual, const Datum& expected) {
    // Where rounding may decide a loop's trips or a selection's size, nothing is known of any element.
    const std::span<const double> widths = expected.bound.as<double>();
    const bool inDoubt = actual.type() == expected.tensor.type() && expected.bound &&
                         std::all_of(widths.begin(), widths.end(), [](double width) { return width == kInfinity; });
    return {.verdict = inDoubt ? Verdict::Unchecked : Verdict::Fault,
            .localError = relativeDifference(actual, expected.tensor),
            .boundRatio = inDoubt ? 0 : kInfinity,
            .elements = actual.size(),
            .note = fmt::format("it is {}, and {} {}", describe(actual),
                                inDoubt ? "rounding may explain why the reference gives" : "should be",
                                toString(typeOf(expected)))};
}

/// `highest` ends the range of the type that the elements were kept in. With `anyWidth`, no bound is too wide.
Judgement judgeElements(const Tensor& actual, const Datum& expected, double highest, bool anyWidth) {
    Judgement result{.elements = actual.size()};
    const std::span<const double> bounds = expected.bound.as<double>();
    const Sizes sizes = measure(actual, expected.tensor);
    const Usefulness useful(expected, sizes.typical);
    const bool longIntegers = isInteger(actual.type()) && bitWidth(actual.type()) == 64;  // Too fine for doubles.
    const double mask = highestValue(actual.type()) / 2;
    std::vector<std::size_t> wrong;
    std::size_t unjudged = 0;
    std::size_t worst = 0;
    double worstOff = 0;
    double ratio = 0;
    const auto inspect = [&](std::size_t position, double got, double wanted) {
        const double bound = bounds.empty() ? 0 : bounds[position];
        double off = distance(got, wanted);
        if (longIntegers && off == 0 && actual.getInt(position) != expected.tensor.getInt(position)) off = 1;
        if (off == 0 && !std::isfinite(wanted)) return;
        // Past the end of the range, rounding gives the largest number or infinity, and hides the true size.
        if (off > bound && bound > 0 && std::max(std::abs(got), std::abs(wanted)) >= highest && !std::isnan(got) &&
            !std::isnan(wanted)) {
            const double clamped = std::abs(std::clamp(got, -highest, highest) - std::clamp(wanted, -highest, highest));
            if (clamped <= bound) {
                off = clamped;
                unjudged += std::abs(wanted) < mask ? 1 : 0;
            }
        }
        if (off > bound) {
            wrong.push_back(position);
        } else if (!useful(bound, wanted) && !anyWidth) {
            ++unjudged;
        }
        // Wrong elements that have no allowance all share an infinite ratio, so their distance ranks them.
        if (off > ratio * bound || (bound == 0 && off > worstOff)) {
            ratio = bound > 0 ? off / bound : kInfinity;
            worst = position;
            worstOff = off;
        }
    };
    if (actual.type() == ElementType::Float32) {
        const std::span<const float> got = actual.as<float>();
        const std::span<const float> wanted = expected.tensor.as<float>();
        // Hardly an element is wrong, unjudged or the worst so far.
        for (std::size_t at = 0; at < got.size(); ++at) {
            const double bound = bounds.empty() ? 0 : bounds[at];
            const double off = std::abs(static_cast<double>(got[at]) - static_cast<double>(wanted[at]));
            if (!(off <= std::min(ratio, 1.0) * bound && bound <= useful.floor())) inspect(at, got[at], wanted[at]);
        }
    } else {
        forEachPair(actual, expected.tensor, inspect);
    }
    result.localError = sizes.relativeDifference();
    result.boundRatio = ratio;
    result.wrongElements = wrong.size();
    result.pattern = describePattern(actual, expected, wrong);
    if (actual.size() > 0) {
        result.worstIndex = coordinatesOf(worst, actual.shape());
        result.worstActual = actual.get(worst);
        result.worstExpected = expected.tensor.get(worst);
    }
    const bool tooMany = static_cast<double>(unjudged) > kMostUnjudged * static_cast<double>(actual.size());
    result.verdict = !wrong.empty() ? Verdict::Fault : tooMany ? Verdict::Unchecked : Verdict::Ok;
    if (unjudged > 0) {
        result.note = fmt::format("the rounding bound is too wide to judge {} of its {}", withCommas(unjudged),
                                  countOf(actual.size(), "element"));
    }
    return result;
}

}  // namespace

double relativeDifference(const Tensor& actual, const Tensor& expected) {
    if (actual.shape() != expected.shape() || !actual || !expected) return kInfinity;
    if (!isReal(actual) || !isReal(expected)) return contentHash(actual) == contentHash(expected) ? 0 : kInfinity;
    return measure(actual, expected).relativeDifference();
}

Judgement judge(const Tensor& actual, const Datum& expected, ElementType storedAs,
                const std::optional<Tolerance>& tolerance) {
    const ElementType type = expected.tensor.type();
    if (actual.shape() != expected.tensor.shape() || actual.type() != type) return judgeMisfit(actual, expected);
    if (!isReal(actual)) {
        Judgement result{.localError = relativeDifference(actual, expected.tensor), .elements = actual.size()};
        result.verdict = result.localError == 0 ? Verdict::Ok : Verdict::Unchecked;
        if (result.localError != 0)
            result.note = fmt::format("it differs, and {} values have no rounding bound", toString(type));
        return result;
    }
    Judgement result = judgeElements(actual, withAllowance(expected, storedAs, tolerance),
                                     highestValue(isFloat(storedAs) ? storedAs : type), tolerance.has_value());
    if (tolerance) {
        result.note =
            fmt::format("{}atol {:g}, rtol {:g}", kToleranceNote, tolerance->absolute.value_or(kDefaultTolerance),
                        tolerance->relative.value_or(kDefaultTolerance));
    }
    return result;
}

std::optional<Tolerance> toleranceFor(const std::vector<Tolerance>& tolerances, ValueId value) {
    Tolerance result{.value = value};
    for (const ValueId owner : {ValueId(), value}) {
        for (const Tolerance& given : tolerances) {
            if (given.value == owner && given.absolute) result.absolute = given.absolute;
            if (given.value == owner && given.relative) result.relative = given.relative;
        }
    }
    return result.absolute || result.relative ? std::optional(result) : std::nullopt;
}

bool usedTolerance(const Judgement& judgement) {
    return judgement.note.starts_with(kToleranceNote);
}

Datum asConsumed(const Tensor& actual, ElementType storedAs, const Datum& expected) {
    const bool stored = isFloat(storedAs);
    if (!isFloat(actual.type()) || (!stored && bitWidth(actual.type()) != 16)) return actual;
    const RoundingStep step(stored ? storedAs : actual.type());
    const double highest = stored ? highestValue(storedAs) : kInfinity;
    const bool comparable = expected.tensor && expected.tensor.shape() == actual.shape();
    std::vector<double> elements = actual.toDoubles();
    Tensor bound(ElementType::Float64, actual.shape());
    const std::span<double> widths = bound.mutableAs<double>();
    for (std::size_t i = 0; i < elements.size(); ++i) {
        widths[i] = step(elements[i]);
        if (!stored || !(std::abs(elements[i]) >= highest)) continue;
        // It overflowed in the dump. A mask's size does not matter; any other's is unknown.
        const double wanted = comparable ? expected.tensor.get(i) : 0;
        const bool mask = std::abs(wanted) >= highestValue(actual.type()) / 2 && wanted * elements[i] > 0;
        elements[i] = mask ? wanted : std::copysign(highest, elements[i]);
        widths[i] = mask ? 0 : kInfinity;
    }
    Datum consumed(stored ? Tensor::fromDoubles(actual.type(), actual.shape(), elements) : actual);
    consumed.bound = std::move(bound);
    return consumed;
}

}  // namespace opscope
