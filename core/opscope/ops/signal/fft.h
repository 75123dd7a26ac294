#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace opscope {

/// The forward discrete Fourier transform of one length, in O(n log n) steps. Threads may share it.
///
/// A power of two is halved repeatedly (Cooley and Tukey). Any other length uses jk = (j² + k² - (k - j)²) / 2 to
/// become a convolution with a chirp, which transforms of a larger power of two compute (Bluestein).
class Fft {
public:
    using Signal = std::vector<std::complex<double>>;

    explicit Fft(std::size_t length);  ///< At least 1.

    /// `values` has that length.
    void transform(Signal& values) const;

private:
    void transformPowerOfTwo(Signal& values) const;

    Signal roots_;   // Half a turn of the power of two's roots of unity.
    Signal chirp_;   // exp(-iπk²/n). Empty for a power of two.
    Signal filter_;  // The spectrum of the chirp's conjugate, scaled for the transform back.
};

}  // namespace opscope
