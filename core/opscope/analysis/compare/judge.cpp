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

/// The root mean square of the finite elements, leaving out the huge ones that stand for minus infinity in a mask.
double typicalMagnitude(const Tensor& tensor) {
    const double huge = std::min(highestValue(tensor.type()) / 2, 1e150);
    double squares = 0;
    double count = 0;
    std::array<double, 1024> block;
    for (std::size_t first = 0; first < tensor.size(); first += block.size()) {
        const std::span<double> part(block.data(), std::min(block.size(), tensor.size() - first));
        tensor.read(first, part);
        for (const double value : part) {
            if (!(std::abs(value) < huge)) continue;
            squares += value * value;
            ++count;
        }
    }
    return count > 0 ? std::sqrt(squares / count) : 0;
}

/// Decides whether an element's bound is narrow enough for passing it to mean something.
class Usefulness {
public:
    explicit Usefulness(const Datum& expected) {
        const ElementType type = expected.tensor.type();
        if (isFloat(type)) {
            share_ = std::max(kWidestUsefulBound, 8 * unitRoundoff(type));
            floor_ =
                std::max(expected.bound ? share_ * typicalMagnitude(expected.tensor) : 0, 8 * smallestNormal(type));
        } else if (type != ElementType::Bool && bitWidth(type) <= 16) {
            floor_ = 1;  // One step at a quantisation boundary.
        }
    }

    bool operator()(double bound, double wanted) const {
        return bound <= floor_ || (bound < kInfinity && bound <= share_ * std::abs(wanted));
    }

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
    const Usefulness useful(expected);
    const bool longIntegers = isInteger(actual.type()) && bitWidth(actual.type()) == 64;  // Too fine for doubles.
    const double mask = highestValue(actual.type()) / 2;
    std::vector<std::size_t> wrong;
    std::size_t unjudged = 0;
    std::size_t worst = 0;
    double ratio = 0;
    double furthest = 0;
    double largest = 0;
    forEachPair(actual, expected.tensor, [&](std::size_t position, double got, double wanted) {
        const double bound = bounds.empty() ? 0 : bounds[position];
        double off = distance(got, wanted);
        furthest = std::max(furthest, off);
        if (longIntegers && off == 0 && actual.getInt(position) != expected.tensor.getInt(position)) off = 1;
        if (std::isfinite(wanted)) {
            largest = std::max(largest, std::abs(wanted));
        } else if (off == 0) {
            return;
        }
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
        if (off > ratio * bound) {
            ratio = bound > 0 ? off / bound : kInfinity;
            worst = position;
        }
    });
    result.localError = largest > 0 ? furthest / largest : furthest;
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
    double worst = 0;
    double largest = 0;
    forEachPair(actual, expected, [&](std::size_t, double got, double wanted) {
        worst = std::max(worst, distance(got, wanted));
        if (std::isfinite(wanted)) largest = std::max(largest, std::abs(wanted));
    });
    return largest > 0 ? worst / largest : worst;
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
