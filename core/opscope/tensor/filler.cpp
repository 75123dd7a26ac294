#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include <opscope/base/parallel.h>
#include <opscope/base/random.h>
#include <opscope/base/text.h>
#include <opscope/tensor/filler.h>

namespace opscope {
namespace {

constexpr std::array<std::string_view, 10> kFillers{"constant", "uniform", "rand", "random01",          "gaussian",
                                                    "caffe",    "xavier",  "msra", "positive_unitball", "bilinear"};

std::string folded(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return result;
}

/// A filler with its fans worked out: each element is `offset + scale * draw`.
struct Distribution {
    enum class Draw : std::uint8_t { None, Uniform, Normal, UnitRows, Bilinear };
    Draw draw = Draw::None;
    double offset = 0;
    double scale = 1;
    double density = 1;  ///< The chance that an element is not zeroed.
};
using Draw = Distribution::Draw;

double sizeAlong(const Shape& shape, std::size_t axis) {
    return axis < shape.size() ? static_cast<double>(std::max<std::int64_t>(shape[axis], 1)) : 1;
}

double fanOf(const Filler& filler, const Shape& shape) {
    const auto count = static_cast<double>(std::max<std::size_t>(elementCount(shape), 1));
    const double in = count / sizeAlong(shape, 0);
    const double out = count / sizeAlong(shape, 1) / static_cast<double>(std::max<std::int64_t>(filler.group, 1));
    const std::string norm = folded(filler.varianceNorm);
    if (norm == "fan_in") return in;
    if (norm == "fan_out") return out;
    if (norm == "average") return (in + out) / 2;
    fail(fmt::format("variance_norm is {}", quote(filler.varianceNorm)), "use FAN_IN, FAN_OUT or AVERAGE");
}

Distribution uniformOn(double low, double high, ElementType type) {
    if (!isFloat(type)) {  // Half a step more at each end, so that rounding makes the ends as likely as the rest.
        low = std::ceil(low) - 0.5;
        high = std::floor(high) + 0.5;
    }
    if (!std::isfinite(high - low) || high < low || (high == low && !isFloat(type))) {
        fail(fmt::format("no {} lies between the filler's min and max", toString(type)), "give finite ends, min first");
    }
    return {Draw::Uniform, low, high - low};
}

Distribution distributionOf(const Filler& filler, ElementType type, const Shape& shape) {
    const std::string name = folded(filler.type);
    if (name == "constant") return {Draw::None, filler.value};
    if (name == "uniform") return uniformOn(filler.min, filler.max, type);
    if (name == "rand" || name == "random01") return uniformOn(0, 1, type);
    if (name == "msra") return {Draw::Normal, 0, std::sqrt(2 / fanOf(filler, shape))};
    if (name == "positive_unitball") return {Draw::UnitRows};
    if (name == "xavier") {
        const double reach = std::sqrt(3 / fanOf(filler, shape));
        return {Draw::Uniform, -reach, 2 * reach};
    }
    if (name == "gaussian" || name == "caffe") {
        if (!(filler.deviation >= 0)) fail(fmt::format("the filler's std is {}", filler.deviation), "use 0 or more");
        return {Draw::Normal, name == "caffe" ? 0 : filler.mean, filler.deviation,
                filler.sparse < 0 ? 1 : static_cast<double>(filler.sparse) / sizeAlong(shape, 0)};
    }
    if (name != "bilinear") {
        fail(fmt::format("there is no filler {}", quote(filler.type)),
             "use constant, uniform, rand, gaussian, xavier, msra, positive_unitball or bilinear");
    }
    if (shape.size() != 4 || shape[2] != shape[3]) {
        fail(fmt::format("a bilinear filler cannot fill shape {}", toString(shape)), "use it for a square 2-D kernel");
    }
    return {Draw::Bilinear};
}

/// The sum of twelve uniforms, as Random::normal, but of 16 bits each: a quarter of the work.
double standardNormal(Random& random) {
    std::uint64_t sum = 0;
    for (int word = 0; word < 3; ++word) {
        const std::uint64_t bits = random.bits();
        sum += (bits & 0xFFFFU) + ((bits >> 16) & 0xFFFFU) + ((bits >> 32) & 0xFFFFU) + (bits >> 48);
    }
    return static_cast<double>(static_cast<std::int64_t>(sum) + 6) * 0x1p-16 - 6;
}

/// The triangle that interpolates linearly when it is the kernel of a transposed convolution.
double tent(std::size_t position, std::size_t size) {
    const auto width = static_cast<double>(size);
    return 1 - std::abs(static_cast<double>(position) - (width - 1) / 2) / std::ceil(width / 2);
}

class GeneratedSource final : public TensorSource {
public:
    GeneratedSource(const Distribution& distribution, std::uint64_t seed) : of_(distribution), seed_(seed) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        const bool whole = !isFloat(type);
        if (of_.draw == Draw::None) return Tensor::filled(type, shape, whole ? std::round(of_.offset) : of_.offset);
        Tensor result = Tensor::uninitialised(type, shape);
        if (result.size() == 0) return result;
        // Each block has a generator of its own, so the elements do not depend on the number of threads.
        const std::size_t block = of_.draw == Draw::UnitRows && !shape.empty() ? result.size() / shape[0] : kBlock;
        const std::uint64_t base = Random(seed_).bits();
        parallelFor((result.size() + block - 1) / block, 16, [&](std::size_t first, std::size_t last) {
            std::vector<double> values;
            for (std::size_t index = first; index < last; ++index) {
                values.resize(std::min(block, result.size() - index * block));
                fill(values, index * block, shape, Random(Random(base + index).bits()));
                for (std::size_t i = 0; whole && i < values.size(); ++i) values[i] = std::floor(values[i] + 0.5);
                result.write(index * block, std::span<const double>(values));
            }
        });
        return result;
    }

private:
    static constexpr std::size_t kBlock = 4096;

    void fill(std::span<double> values, std::size_t position, const Shape& shape, Random random) const {
        if (of_.draw == Draw::Uniform) {
            for (double& value : values) value = of_.offset + of_.scale * random.uniform();
        } else if (of_.draw == Draw::Normal) {
            for (double& value : values) {
                const bool zeroed = of_.density < 1 && random.uniform() >= of_.density;
                value = zeroed ? 0 : of_.offset + of_.scale * standardNormal(random);
            }
        } else if (of_.draw == Draw::UnitRows) {
            for (double& value : values) value = 1 - random.uniform();
            const double sum = std::accumulate(values.begin(), values.end(), 0.0);
            for (double& value : values) value /= sum;
        } else {
            const auto size = static_cast<std::size_t>(shape.back());
            for (double& value : values) {
                value = tent(position % size, size) * tent(position / size % size, size);
                ++position;
            }
        }
    }

    Distribution of_;
    std::uint64_t seed_;
};

}  // namespace

bool isKnownFiller(std::string_view type) {
    return std::find(kFillers.begin(), kFillers.end(), folded(type)) != kFillers.end();
}

LazyTensor generatedTensor(const Filler& filler, ElementType type, Shape shape, std::uint64_t seed) {
    if (!isFloat(type) && !isInteger(type)) {
        fail(fmt::format("a filler cannot make {} elements", toString(type)), "use a float or integer type");
    }
    elementCount(shape);  // Refuses an impossible shape now, not on loading.
    auto source = std::make_shared<GeneratedSource>(distributionOf(filler, type, shape), seed);
    return {type, std::move(shape), std::move(source)};
}

DummyDataShape dummyDataShape(const std::vector<std::int64_t>& dims) {
    if (dims.empty() || dims.size() == 3 || dims.size() > 5) {
        fail(fmt::format("DummyData's shape {} has {}", toString(dims), countOf(dims.size(), "dim")),
             "give 1, 2 or 4 dims, or 5 with the number of samples first");
    }
    if (*std::min_element(dims.begin(), dims.end()) < 1) {
        fail(fmt::format("DummyData's shape is {}", toString(dims)), "make every dim 1 or more");
    }
    const bool countsSamples = dims.size() == 5 || (dims.size() == 2 && dims[1] > 3);
    DummyDataShape shape{Shape(dims.begin() + (countsSamples ? 1 : 0), dims.end()), countsSamples ? dims[0] : 0};
    shape.data.resize(4, 1);
    return shape;
}

LazyTensor dummyLabels(std::int64_t batch, std::uint64_t seed) {
    return generatedTensor({.type = "uniform", .max = 999}, ElementType::Int32, {batch}, seed);
}

}  // namespace opscope
