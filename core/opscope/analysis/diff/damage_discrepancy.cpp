#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opscope/analysis/diff/damage.h>

namespace opscope {
namespace {

constexpr std::size_t kChunk = 4096;

/// Shares the elements of `complex`, which must outlive it.
Tensor partsOf(Tensor& complex) {
    const ElementType part = complex.type() == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64;
    return Tensor::wrap(part, {static_cast<std::int64_t>(complex.size()), 2}, complex.mutableBytes().data());
}

}  // namespace

void Discrepancy::addReal(const Tensor& a, const Tensor& b) {
    std::vector<double> left;
    std::vector<double> right;
    for (std::size_t first = 0; first < a.size(); first += kChunk) {
        left.resize(std::min(kChunk, a.size() - first));
        right.resize(left.size());
        a.read(first, left);
        b.read(first, right);
        for (std::size_t i = 0; i < left.size(); ++i) {
            const double x = left[i];
            const double y = right[i];
            if (std::isfinite(x) && std::isfinite(y)) {
                energyA_ += x * x;
                energyB_ += y * y;
                product_ += x * y;
                noise_ += (x - y) * (x - y);
                largest_ = std::max(largest_, std::abs(x - y));
            } else if (note_.empty() && x != y && std::isnan(x) + std::isnan(y) < 2) {
                note_ = fmt::format("{:.4g} became {:.4g}", std::isnan(x) ? NAN : x, std::isnan(y) ? NAN : y);
            }
        }
    }
}

void Discrepancy::add(const Datum& a, const Datum& b) {
    Tensor x = a.tensor;
    Tensor y = b.tensor;
    const bool text = x.type() == ElementType::String;
    if (a.kind != b.kind || x.shape() != y.shape() || text != (y.type() == ElementType::String) ||
        isComplex(x.type()) != isComplex(y.type())) {
        note_ = fmt::format("{} became {}", toString(typeOf(a)), toString(typeOf(b)));
    } else if (a.items.size() != b.items.size()) {
        note_ = fmt::format("{} members became {}", a.items.size(), b.items.size());
    } else if (!x) {
        for (std::size_t i = 0; i < a.items.size(); ++i) add(a.items[i], b.items[i]);
    } else if (isComplex(x.type())) {
        addReal(partsOf(x), partsOf(y));
    } else if (isFloat(x.type()) || isFloat(y.type())) {
        addReal(x, y);
    } else {
        if (!text) addReal(x, y);
        exactElements_ += x.size();
        for (std::size_t i = 0; i < x.size(); ++i) {
            if (text ? x.strings()[i] != y.strings()[i] : x.getInt(i) != y.getInt(i)) ++unequalElements_;
        }
    }
}

void Discrepancy::add(const Discrepancy& other) {
    energyA_ += other.energyA_;
    energyB_ += other.energyB_;
    noise_ += other.noise_;
    product_ += other.product_;
    largest_ = std::max(largest_, other.largest_);
    exactElements_ += other.exactElements_;
    unequalElements_ += other.unequalElements_;
    if (note_.empty()) note_ = other.note_;
}

double Discrepancy::relative() const {
    if (!note_.empty() || std::isinf(noise_)) return std::numeric_limits<double>::infinity();
    if (exactElements_ > 0) return static_cast<double>(unequalElements_) / static_cast<double>(exactElements_);
    if (noise_ == 0) return 0;
    return energyA_ == 0 ? 1 : std::sqrt(noise_ / energyA_);
}

double Discrepancy::sqnrDb() const {
    return 20 * std::log10(1 / relative());
}

double Discrepancy::cosine() const {
    if (!note_.empty()) return std::numeric_limits<double>::quiet_NaN();
    if (energyA_ == 0 || energyB_ == 0) return relative() == 0 ? 1 : 0;
    return std::clamp(product_ / std::sqrt(energyA_) / std::sqrt(energyB_), -1.0, 1.0);
}

}  // namespace opscope
