#pragma once

#include <opscope/ops/movement/assembly.h>

namespace opscope::indexing {

/// An assembly that starts as a copy of `source`.
Assembly copyOf(const Tensor& source);

/// A product, with the error that a correct implementation may make in it.
class TrackedProduct {
public:
    explicit TrackedProduct(double unit) : unit_(unit) {}
    void multiply(double factor, double bound);
    double error() const { return error_; }

private:
    double unit_;
    double product_ = 1;
    double error_ = 0;
};

}  // namespace opscope::indexing
