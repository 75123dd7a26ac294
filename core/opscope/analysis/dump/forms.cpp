#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <set>

#include <opscope/analysis/dump/forms.h>

namespace opscope::dump {
namespace {

constexpr std::size_t kSampleSize = 384;

Shape squeezed(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

/// A shape of rank 2 or more as [batch, channels, plane].
struct Planes {
    explicit Planes(const Shape& shape)
        : channels(static_cast<std::size_t>(shape[1])), plane(elementCount(std::span(shape).subspan(2))) {}

    /// Where the element at a position in channels-last order lies in the graph's order.
    std::size_t fromLast(std::size_t at) const {
        return (at / (channels * plane) * channels + at % channels) * plane + at / channels % plane;
    }

    std::size_t channels;
    std::size_t plane;
};

class Restored final : public TensorSource {
public:
    Restored(LazyTensor saved, bool isChannelsLast) : saved_(std::move(saved)), channelsLast_(isChannelsLast) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        Tensor tensor = saved_.load();
        if (tensor.type() == ElementType::UInt16 && isFloat(type)) {
            Tensor raw = Tensor::uninitialised(ElementType::BFloat16, shape);
            std::copy(tensor.bytes().begin(), tensor.bytes().end(), raw.mutableBytes().begin());
            tensor = raw;
        }
        tensor = tensor.converted(type).reshaped(shape);
        if (!channelsLast_) return tensor;
        Tensor moved = Tensor::uninitialised(type, shape);
        const Planes planes(shape);
        const std::size_t width = byteWidth(type);
        for (std::size_t at = 0; at < tensor.size(); ++at)
            std::memcpy(&moved.mutableBytes()[planes.fromLast(at) * width], &tensor.bytes()[at * width], width);
        return moved;
    }

private:
    LazyTensor saved_;
    bool channelsLast_;
};

double tamed(double x) {
    return std::abs(x) < 1e30 ? x : 0;
}

/// Sums over pairs of numbers.
struct Moments {
    double count = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;

    void add(double a, double b) {
        count += 1;
        x += a;
        y += b;
        xx += a * a;
        yy += b * b;
        xy += a * b;
    }
    double spreadX() const { return xx - x * x / count; }
    double spreadY() const { return yy - y * y / count; }
    double covariance() const { return xy - x * y / count; }
};

}  // namespace

Shape channelsLast(Shape shape) {
    if (shape.size() > 2) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    return shape;
}

bool fits(const Shape& saved, const Shape& shape) {
    if (elementCount(saved) != elementCount(shape)) return false;
    if (squeezed(saved) == squeezed(shape) || saved.size() == 1) return true;
    return saved.size() == 2 && shape.size() > 2 && saved[0] == shape[0];
}

bool fitsChannelsLast(const Shape& saved, const Shape& shape) {
    return shape.size() > 2 && shape[1] > 1 && Planes(shape).plane > 1 && fits(saved, channelsLast(shape));
}

bool isNumeric(ElementType type) {
    return isFloat(type) || isInteger(type) || type == ElementType::Bool;
}

LazyTensor restore(const LazyTensor& saved, ElementType type, const Shape& shape, bool isChannelsLast) {
    if (!isNumeric(saved.type()) || !isNumeric(type)) return saved;
    if (!isFloat(type) && type != saved.type()) {
        const Tensor loaded = saved.load();
        if (loaded.converted(type).toDoubles() != loaded.toDoubles()) type = saved.type();
    }
    if (type == saved.type() && shape == saved.shape() && !isChannelsLast) return saved;
    return {type, shape, std::make_shared<Restored>(saved, isChannelsLast)};
}

Narrowness narrownessOf(const Tensor& tensor) {
    Narrowness result;
    std::set<double> fractions;
    constexpr std::size_t kTelling = 6;
    for (std::size_t i = 0; i < tensor.size() && (result.float16 || result.bfloat16); ++i) {
        const double x = tensor.get(i);
        if (!std::isfinite(x)) continue;
        const auto bits = std::bit_cast<std::uint64_t>(x);
        const double steps = x * 0x1p24;  // Of the smallest float16.
        result.bfloat16 = result.bfloat16 && bits << 19 == 0;
        result.float16 = result.float16 && bits << 22 == 0 && std::abs(x) <= 65504 && steps == std::floor(steps);
        if (fractions.size() < kTelling && x * 4 != std::floor(x * 4)) fractions.insert(x);
    }
    result.telling = fractions.size() == kTelling || (!result.float16 && !result.bfloat16);
    return result;
}

Sample sampleOf(const Tensor& tensor, bool asChannelsLast) {
    Sample sample;
    const std::size_t size = tensor.size();
    if (!tensor || size == 0 || !isNumeric(tensor.type())) return sample;
    const std::vector<double> all = tensor.toDoubles();
    for (std::size_t i = 0; i < std::min(size, kSampleSize); ++i) {
        // A large prime stride visits no place twice, and falls in step with no axis.
        const std::size_t at = size <= kSampleSize ? i : i * 2654435761U % size;
        sample.elements.push_back(
            static_cast<float>(tamed(all[asChannelsLast ? Planes(tensor.shape()).fromLast(at) : at])));
    }
    for (const double x : all) {
        sample.mean += tamed(x) / static_cast<double>(size);
        sample.peak = std::max(sample.peak, std::abs(tamed(x)));
    }
    return sample;
}

Likeness likenessOf(const Sample& a, const Sample& b) {
    if (a.elements.empty() || a.elements.size() != b.elements.size()) return {};
    Moments sums;
    double squares = 0;
    for (std::size_t i = 0; i < a.elements.size(); ++i) {
        const double difference = double{a.elements[i]} - b.elements[i];
        sums.add(a.elements[i], b.elements[i]);
        squares += difference * difference;
    }
    const double distance = squares > 0 ? std::sqrt(squares / std::max(sums.xx, sums.yy)) : 0;
    const double whole = std::abs(a.mean - b.mean) + std::abs(a.peak - b.peak);
    const bool varies = sums.spreadX() > 1e-12 * sums.xx && sums.spreadY() > 1e-12 * sums.yy;
    return {distance, distance + (whole > 0 ? whole / std::max(a.peak, b.peak) : 0),
            varies ? sums.covariance() / std::sqrt(sums.spreadX() * sums.spreadY()) : 0};
}

bool isScaledByChannel(const Tensor& a, const Tensor& b, double tolerance) {
    if (a.shape() != b.shape() || a.rank() < 2 || a.size() == 0) return false;
    const Planes planes(a.shape());
    std::vector<Moments> channels(planes.channels);
    const std::vector<double> x = a.toDoubles();
    const std::vector<double> y = b.toDoubles();
    for (std::size_t i = 0; i < x.size(); ++i) channels[i / planes.plane % planes.channels].add(x[i], y[i]);
    double unexplained = 0;
    double total = 0;
    for (const Moments& sums : channels) {
        unexplained += sums.spreadY() - (sums.spreadX() > 0 ? std::pow(sums.covariance(), 2) / sums.spreadX() : 0);
        total += sums.yy;
    }
    return unexplained <= tolerance * tolerance * total;
}

}  // namespace opscope::dump
