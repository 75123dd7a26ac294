// An input element, a kernel element and an output are "live" together when the first two meet in the third's sum.
// Each of the three sits on an arithmetic progression, so the live triples of a dimension are the solutions of
// a*x + b*y + c*z = total inside a box. We walk the box's shortest side and solve for the other two by a modular
// inverse, so the cost is the least of the three sizes: for a usual layer, the kernel's.

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include <opscope/conv/params.h>

namespace opscope::conv {
namespace {

/// One unknown of the equation, in [0, count), with the least and greatest values that it takes in a solution.
struct Unknown {
    std::int64_t step = 1;
    std::int64_t count = 0;
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    std::int64_t greatest = -1;

    void include(std::int64_t low, std::int64_t high) {
        least = std::min(least, low);
        greatest = std::max(greatest, high);
    }
};

std::int64_t productModulo(std::int64_t a, std::int64_t b, std::int64_t modulus) {
    __extension__ using Wide = __int128;
    return static_cast<std::int64_t>(static_cast<Wide>(a) * b % modulus);
}

std::int64_t modulo(std::int64_t value, std::int64_t modulus) {
    return (value % modulus + modulus) % modulus;
}

/// By the extended Euclidean algorithm. The two must be coprime.
std::int64_t inverseModulo(std::int64_t value, std::int64_t modulus) {
    std::int64_t remainder = modulus;
    std::int64_t factor = 1;
    std::int64_t nextFactor = 0;
    while (remainder != 0) {
        factor = std::exchange(nextFactor, factor - value / remainder * nextFactor);
        value = std::exchange(remainder, value % remainder);
    }
    return modulo(factor, modulus);
}

/// Returns the number of solutions, and notes their extremes in the unknowns.
double solve(Unknown& x, Unknown& y, Unknown& z, std::int64_t total) {
    const std::int64_t divisor = std::gcd(x.step, y.step);
    const std::int64_t period = y.step / divisor;
    const std::int64_t inverse = inverseModulo(x.step / divisor, period);
    double solutions = 0;
    for (std::int64_t value = 0; value < z.count && value * z.step <= total; ++value) {
        const std::int64_t rest = total - value * z.step;
        if (rest % divisor != 0) continue;
        const std::int64_t residue = productModulo(rest / divisor, inverse, period);
        std::int64_t low = (std::max<std::int64_t>(rest - y.step * (y.count - 1), 0) + x.step - 1) / x.step;
        std::int64_t high = std::min(x.count - 1, rest / x.step);
        low += modulo(residue - low, period);
        high -= modulo(high - residue, period);
        if (low > high) continue;
        x.include(low, high);
        y.include((rest - high * x.step) / y.step, (rest - low * x.step) / y.step);
        z.include(value, value);
        const std::int64_t found = (high - low) / period + 1;
        solutions += static_cast<double>(found);
    }
    return solutions;
}

/// How many kept elements at each end of a stored axis are in no live triple.
struct DeadEnds {
    std::int64_t lower = 0;
    std::int64_t upper = 0;
};

DeadEnds deadEnds(const Unknown& unknown, bool reversed) {
    const std::int64_t above = unknown.count - 1 - unknown.greatest;
    return reversed ? DeadEnds{above, unknown.least} : DeadEnds{unknown.least, above};
}

struct Liveness {
    double triples = 0;
    DeadEnds input;
    DeadEnds kernel;
    DeadEnds output;
};

/// The padding that lies at one end once the flip is done.
std::int64_t& paddingAt(OperandTransform& transform, bool front) {
    return front != transform.flip ? transform.paddingLower : transform.paddingUpper;
}

Liveness livenessOf(FieldDim dim) {
    // The input counts from the front and the other two from the back, which makes every step positive.
    Unknown input{.step = dim.input.dilation, .count = dim.keptInputSize()};
    Unknown kernel{.step = dim.kernel.dilation, .count = dim.keptKernelSize()};
    Unknown output{.step = dim.output.stride, .count = dim.unpaddedOutputSize()};
    const std::int64_t total = dim.output.truncationLower + output.step * (output.count - 1) +
                               paddingAt(dim.kernel, true) + kernel.step * (kernel.count - 1) -
                               paddingAt(dim.input, true);
    std::array order{&input, &kernel, &output};
    for (std::size_t i = 0; i < 2; ++i) {
        if (order[i]->count < order[2]->count) std::swap(order[i], order[2]);
    }
    const double triples = solve(*order[0], *order[1], *order[2], total);
    return {triples, deadEnds(input, dim.input.flip), deadEnds(kernel, !dim.kernel.flip), deadEnds(output, true)};
}

void trimOutput(FieldDim& dim, DeadEnds dead) {
    OutputTransform& output = dim.output;
    output.truncationLower += dead.lower * output.stride;
    output.paddingLower += dead.lower;
    output.truncationUpper += dead.upper * output.stride;
    output.paddingUpper += dead.upper;
    const std::int64_t kept = dim.rawOutputSize() - output.truncationLower - output.truncationUpper;
    const std::int64_t unread = (kept - 1) % output.stride;
    output.truncationUpper += unread;
    if (kept - unread == 1) output.stride = 1;
}

void trimOperand(OperandTransform& transform, DeadEnds dead) {
    transform.truncationLower += dead.lower;
    transform.paddingLower += dead.lower * transform.dilation;
    transform.truncationUpper += dead.upper;
    transform.paddingUpper += dead.upper * transform.dilation;
}

void cancel(std::int64_t& first, std::int64_t& second, std::int64_t most) {
    const std::int64_t common = std::min({first, second, most});
    first -= common;
    second -= common;
}

/// A lone element has no neighbours to dilate and no order to reverse.
void simplifyLone(OperandTransform& transform) {
    transform.dilation = 1;
    if (std::exchange(transform.flip, false)) std::swap(transform.paddingLower, transform.paddingUpper);
}

void tighten(FieldDim& dim, const Liveness& live) {
    trimOutput(dim, live.output);
    trimOperand(dim.input, live.input);
    trimOperand(dim.kernel, live.kernel);
    for (const bool front : {true, false}) {
        cancel(paddingAt(dim.input, front), paddingAt(dim.kernel, front), dim.transformedKernelSize() - 1);
    }
    cancel(paddingAt(dim.input, true), dim.output.truncationLower, dim.rawOutputSize() - 1);
    cancel(paddingAt(dim.input, false), dim.output.truncationUpper, dim.rawOutputSize() - 1);
    if (dim.keptInputSize() <= 1) simplifyLone(dim.input);
    if (dim.keptKernelSize() <= 1) simplifyLone(dim.kernel);
}

ConvParams zeroForm(ConvParams params) {
    for (FieldDim& dim : params.dims) {
        const std::int64_t outputSize = dim.outputSize();
        dim.input = {.truncationUpper = dim.inputSize, .paddingLower = 1};
        dim.kernel = {.truncationUpper = dim.kernelSize, .paddingLower = 1};
        dim.output = {.truncationUpper = 1, .paddingUpper = outputSize};
    }
    return params;
}

/// The multiplications for each combination of live triples.
double channelProducts(const ConvParams& params) {
    return static_cast<double>(params.numConvGroups) * static_cast<double>(params.batchSize) *
           static_cast<double>(params.inputChannelsPerConvGroup) *
           static_cast<double>(params.outputChannelsPerConvGroup);
}

}  // namespace

ConvParams canonicalise(ConvParams params) {
    validate(params);
    for (FieldDim& dim : params.dims) {
        const Liveness live = livenessOf(dim);
        if (live.triples == 0) return zeroForm(std::move(params));
        tighten(dim, live);
    }
    return params;
}

bool isZero(const ConvParams& params) {
    return usefulMultiplications(params) == 0;
}

double usefulMultiplications(const ConvParams& params) {
    validate(params);
    double count = channelProducts(params);
    for (const FieldDim& dim : params.dims) count *= livenessOf(dim).triples;
    return count;
}

}  // namespace opscope::conv
