#include <bit>
#include <numbers>

#include <opscope/ops/signal/fft.h>

namespace opscope {
namespace {

/// exp(-2πi part / whole). A quarter turn is exact, so that small transforms of integers are.
std::complex<double> root(std::size_t part, std::size_t whole) {
    if (4 * part == whole) return {0, -1};
    return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
}

}  // namespace

Fft::Fft(std::size_t length) {
    const std::size_t padded = std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1);
    roots_.resize(padded / 2);
    for (std::size_t k = 0; k < roots_.size(); ++k) roots_[k] = root(k, padded);
    if (padded == length) return;

    chirp_.resize(length);
    filter_.resize(padded);
    std::size_t square = 0;  // k² modulo the chirp's period: a large angle would lose digits.
    for (std::size_t k = 0; k < length; ++k) {
        chirp_[k] = root(square, 2 * length);
        filter_[k] = filter_[(padded - k) % padded] = std::conj(chirp_[k]) / static_cast<double>(padded);
        square = (square + 2 * k + 1) % (2 * length);
    }
    transformPowerOfTwo(filter_);
}

void Fft::transform(Signal& values) const {
    if (chirp_.empty()) return transformPowerOfTwo(values);
    for (std::size_t k = 0; k < chirp_.size(); ++k) values[k] *= chirp_[k];
    values.resize(filter_.size());
    transformPowerOfTwo(values);
    // Between two conjugations, the forward transform runs backwards.
    for (std::size_t k = 0; k < filter_.size(); ++k) values[k] = std::conj(values[k] * filter_[k]);
    transformPowerOfTwo(values);
    values.resize(chirp_.size());
    for (std::size_t k = 0; k < chirp_.size(); ++k) values[k] = std::conj(values[k]) * chirp_[k];
}

void Fft::transformPowerOfTwo(Signal& values) const {
    const std::size_t count = values.size();
    for (std::size_t i = 1, reversed = 0; i < count; ++i) {
        std::size_t bit = count / 2;
        for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
        reversed |= bit;
        if (i < reversed) std::swap(values[i], values[reversed]);
    }
    for (std::size_t half = 1; half < count; half *= 2) {
        const std::size_t step = roots_.size() / half;
        for (std::size_t first = 0; first < count; first += 2 * half) {
            for (std::size_t k = 0; k < half; ++k) {
                const std::complex<double> odd = values[first + half + k] * roots_[k * step];
                values[first + half + k] = values[first + k] - odd;
                values[first + k] += odd;
            }
        }
    }
}

}  // namespace opscope
