#pragma once

#include <cstdint>

namespace opscope {

/// SplitMix64. Unlike the standard distributions, it gives the same numbers with every standard library.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    std::uint64_t bits();
    double uniform(double low = 0, double high = 1);            ///< In [low, high).
    std::int64_t integer(std::int64_t low, std::int64_t high);  ///< In [low, high].
    double normal(double mean = 0, double deviation = 1);

private:
    std::uint64_t state_;
};

}  // namespace opscope
