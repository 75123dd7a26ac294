#include <algorithm>
#include <cmath>
#include <numeric>

#include <opscope/base/limits.h>
#include <opscope/ops/algebra/groups.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/lanes.h>

namespace opscope::algebra {
namespace {

/// Gaussian elimination with partial pivoting, P A = L U, in O(n^3).
class Factorisation {
public:
    Factorisation(std::span<const double> matrix, std::size_t n) : n_(n), lu_(matrix.begin(), matrix.end()), rows_(n) {
        std::iota(rows_.begin(), rows_.end(), 0);
        for (std::size_t k = 0; k < n; ++k) {
            pivot(k);
            for (std::size_t i = k + 1; i < n && at(k, k) != 0; ++i) {
                const double factor = lu_[i * n + k] /= at(k, k);
                for (std::size_t j = k + 1; j < n; ++j) lu_[i * n + j] -= factor * at(k, j);
            }
        }
    }

    double determinant() const {
        // With the exponent kept apart, a partial product cannot overflow where the whole does not.
        double fraction = sign_;
        int exponent = 0;
        for (std::size_t k = 0; k < n_; ++k) {
            int shift = 0;
            fraction = std::frexp(fraction * at(k, k), &shift);
            exponent += shift;
        }
        return std::ldexp(fraction, exponent);
    }

    /// An implementation gives the exact determinant of A + E, where E is the operand's own error plus some roundoffs
    /// of |L| |U| (Higham, Accuracy and Stability of Numerical Algorithms, theorem 9.3). Two bounds follow from that.
    double bound(const Terms& matrix, double unit) const {
        const std::vector<double> errors = backwardErrors(matrix, unit);
        const double size = std::abs(determinant());
        // Some implementations sum the pivots' logarithms.
        double logarithms = 0;
        for (std::size_t k = 0; k < n_ && size > 0; ++k) logarithms += 2 + 2 * std::abs(std::log(std::abs(at(k, k))));
        return std::fmin(boundByRows(matrix, errors), size * relativeBound(errors)) + unit * logarithms * size;
    }

private:
    double at(std::size_t row, std::size_t column) const { return lu_[row * n_ + column]; }

    void pivot(std::size_t k) {
        std::size_t best = k;
        for (std::size_t i = k + 1; i < n_; ++i) {
            if (std::abs(at(i, k)) > std::abs(at(best, k)) || std::isnan(at(i, k))) best = i;
        }
        if (best == k) return;
        std::swap_ranges(&lu_[k * n_], &lu_[k * n_] + n_, &lu_[best * n_]);
        std::swap(rows_[k], rows_[best]);
        sign_ = -sign_;
    }

    /// |E|, with its rows in pivoted order.
    std::vector<double> backwardErrors(const Terms& matrix, double unit) const {
        std::vector<double> errors(n_ * n_);
        for (std::size_t i = 0; i < n_; ++i) {
            for (std::size_t j = 0; j < n_; ++j) {
                double magnitude = i <= j ? std::abs(at(i, j)) : std::abs(at(i, j) * at(j, j));
                for (std::size_t k = 0; k < std::min(i, j); ++k) magnitude += std::abs(at(i, k) * at(k, j));
                errors[i * n_ + j] = kRoundoffsPerTerm * unit * magnitude + matrix.bound(rows_[i] * n_ + j);
            }
        }
        return errors;
    }

    /// By Hadamard's inequality on the rows: loose for a large matrix, but it holds for a singular one.
    double boundByRows(const Terms& matrix, std::span<const double> errors) const {
        double volume = 1;
        double excess = 0;
        for (std::size_t i = 0; i < n_; ++i) {
            const double length = lpNormOf(matrix.values.subspan(rows_[i] * n_, n_), 2);
            const double error = lpNormOf(errors.subspan(i * n_, n_), 2);
            excess = excess * (length + error) + volume * error;
            volume *= length;
        }
        return excess;
    }

    /// det(A + E) / det(A) is det(I + M) with M = inverse(A) E. Its first-order term is M's trace, and the rest is
    /// within that of exp(sum of |M|). NaN or infinite for a singular matrix.
    double relativeBound(std::span<const double> errors) const {
        double trace = 0;
        double total = 0;
        for (std::size_t column = 0; column < n_; ++column) {
            const std::vector<double> inverse = inverseColumn(column);
            const std::span<const double> row = errors.subspan(column * n_, n_);
            for (std::size_t i = 0; i < n_; ++i) trace += std::abs(inverse[i]) * row[i];
            total += lpNormOf(inverse, 1) * sumOf(row);
        }
        return trace + (std::expm1(total) - total);
    }

    /// Of L U.
    std::vector<double> inverseColumn(std::size_t column) const {
        std::vector<double> x(n_);
        x[column] = 1;
        for (std::size_t i = column + 1; i < n_; ++i) {
            for (std::size_t k = column; k < i; ++k) x[i] -= at(i, k) * x[k];
        }
        for (std::size_t i = n_; i-- > 0;) {
            for (std::size_t k = i + 1; k < n_; ++k) x[i] -= at(i, k) * x[k];
            x[i] /= at(i, i);
        }
        return x;
    }

    std::size_t n_;
    std::vector<double> lu_;         // L below the diagonal, without its ones, and U from there up.
    std::vector<std::size_t> rows_;  // The row of A that each came from.
    double sign_ = 1;
};

void inferDeterminant(InferContext& context) {
    context.requireFloat(0);
    context.requireRank(0, 2, limits::kRank);
    Dims dims = context.dims(0);
    context.unify(dims[dims.size() - 2], dims.back(), "the numbers of rows and columns");
    dims.resize(dims.size() - 2);
    context.setOutput(0, context.elementType(0), std::move(dims));
}

Lanes matricesOf(const Tensor& x) {
    return {x.shape(), axesFrom(x.rank() - 2, x.rank())};
}

void runDeterminant(KernelContext& context) {
    const Tensor& x = context.input(0);
    matricesOf(x).reduce(x, {}, context.output(0), [&](const Terms& matrix) {
        return Factorisation(matrix.values, x.shape().back()).determinant();
    });
}

void boundDeterminant(BoundContext& context) {
    const Tensor& x = context.input(0);
    Tensor bound = Tensor::uninitialised(ElementType::Float64, context.output(0).shape());
    matricesOf(x).reduce(x, context.inputBound(0), bound, [&](const Terms& matrix) {
        return Factorisation(matrix.values, x.shape().back()).bound(matrix, context.unit());
    });
    context.setBound(0, std::move(bound));
}

double determinantFlops(const CostContext& context) {
    const Shape& x = context.inputShape(0);
    return 2 * static_cast<double>(elementCount(x)) * static_cast<double>(x.back()) / 3;
}

}  // namespace

void registerDeterminant(OpRegistry& ops) {
    ops.add({.name = "Det",
             .since = 11,
             .category = OpCategory::Reduction,
             .infer = inferDeterminant,
             .kernel = runDeterminant,
             .bound = boundDeterminant,
             .flops = determinantFlops});
}

}  // namespace opscope::algebra
