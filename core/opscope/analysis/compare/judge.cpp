#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opscope/analysis/compare/judge.h>
#include <opscope/base/text.h>

namespace opscope {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A bound wider than this share of the element, and of the tensor's typical magnitude, would pass nearly anything.
constexpr double kWidestUsefulBound = 0.05;

/// A value with more than this share of such elements is unchecked.
constexpr double kMostUnjudged = 0.05;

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
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) return 0;
    return std::isfinite(got) && std::isfinite(wanted) ? std::abs(got - wanted) : kInfinity;
}

bool isReal(const Tensor& tensor) {
    return tensor.type() != ElementType::String && !isComplex(tensor.type());
}

/// The root mean square of the finite elements, leaving out the huge ones that stand for minus infinity in a mask.
double typicalMagnitude(const Tensor& tensor) {
    const double huge = std::min(highestValue(tensor.type()) / 2, 1e150);
    double squares = 0;
    double count = 0;
    forEachPair(tensor, tensor, [&](std::size_t, double value, double) {
        if (!(std::abs(value) < huge)) return;
        squares += value * value;
        ++count;
    });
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

Judgement judge(const Tensor& actual, const Datum& expected) {
    Judgement result{.localError = relativeDifference(actual, expected.tensor), .elements = actual.size()};
    const ElementType type = expected.tensor.type();
    if (actual.shape() != expected.tensor.shape() || actual.type() != type) {
        // Where rounding may decide a loop's trips or a selection's size, nothing is known of any element.
        const std::span<const double> widths = expected.bound.as<double>();
        const bool inDoubt = actual.type() == type && actual.rank() == expected.tensor.rank() && !widths.empty() &&
                             std::all_of(widths.begin(), widths.end(), [](double width) { return width == kInfinity; });
        result.verdict = inDoubt ? Verdict::Unchecked : Verdict::Fault;
        result.boundRatio = inDoubt ? 0 : kInfinity;
        result.note = fmt::format("it is {}, and {} {}", describe(actual),
                                  inDoubt ? "rounding may explain why the reference gives" : "should be",
                                  toString(typeOf(expected)));
        return result;
    }
    if (!isReal(actual)) {
        result.verdict = result.localError == 0 ? Verdict::Ok : Verdict::Unchecked;
        if (result.localError != 0)
            result.note = fmt::format("it differs, and {} values have no rounding bound", toString(type));
        return result;
    }

    const std::span<const double> bounds = expected.bound.as<double>();
    const Usefulness useful(expected);
    const bool longIntegers = isInteger(type) && bitWidth(type) == 64;  // Doubles cannot tell all of them apart.
    const double highest = highestValue(type);
    std::size_t unjudged = 0;
    std::size_t worst = 0;
    forEachPair(actual, expected.tensor, [&](std::size_t position, double got, double wanted) {
        const double bound = bounds.empty() ? 0 : bounds[position];
        double off = distance(got, wanted);
        if (longIntegers && off == 0 && actual.getInt(position) != expected.tensor.getInt(position)) off = 1;
        if (off == 0 && !std::isfinite(wanted)) return;
        // At the very end of the range, rounding decides between the largest number and infinity.
        if (off == kInfinity && !std::isnan(got) && !std::isnan(wanted)) {
            const double clamped = std::abs(std::clamp(got, -highest, highest) - std::clamp(wanted, -highest, highest));
            if (bound > 0 && clamped <= bound) off = clamped;
        }
        const bool wrong = off > bound;
        result.wrongElements += wrong ? 1 : 0;
        unjudged += !wrong && !useful(bound, wanted) ? 1 : 0;
        if (off > result.boundRatio * bound || (wrong && bound == 0 && result.boundRatio < kInfinity)) {
            result.boundRatio = bound > 0 ? off / bound : kInfinity;
            worst = position;
        }
    });
    if (actual.size() > 0) {
        result.worstIndex = coordinatesOf(worst, actual.shape());
        result.worstActual = actual.get(worst);
        result.worstExpected = expected.tensor.get(worst);
    }
    const bool tooMany = static_cast<double>(unjudged) > kMostUnjudged * static_cast<double>(actual.size());
    result.verdict = result.wrongElements > 0 ? Verdict::Fault : tooMany ? Verdict::Unchecked : Verdict::Ok;
    if (unjudged > 0) {
        result.note = fmt::format("the rounding bound is too wide to judge {} of its {}", withCommas(unjudged),
                                  countOf(actual.size(), "element"));
    }
    return result;
}

}  // namespace opscope
