// A symbolic size is kept as a sum of terms in a canonical order, so that equal polynomials are written alike.
// A factor is a name, or an operation that does not simplify (a quotient, minimum or maximum) on two other sizes.
#include <algorithm>
#include <numeric>

#include <opscope/tensor/dim.h>

namespace opscope {
namespace {

enum class Operation : std::uint8_t { Name, Quotient, Minimum, Maximum };

struct Factor {
    std::string text;  // Identifies it.
    Operation operation = Operation::Name;
    Dim left;
    Dim right;
    bool operator==(const Factor& other) const { return text == other.text; }
    bool operator<(const Factor& other) const { return text < other.text; }
};

struct Term {
    std::int64_t coefficient = 0;
    std::vector<Factor> factors;  // Sorted. None in the constant term.
    bool operator==(const Term&) const = default;
};

// Past these, an expression tells a reader nothing, and a long chain of ops would make it grow without end.
constexpr std::size_t kMostTerms = 12;
constexpr std::size_t kMostFactors = 8;
constexpr std::size_t kLongestFactor = 96;

}  // namespace

struct Dim::Terms {
    std::vector<Term> list;
};

struct DimAlgebra {
    static std::vector<Term> termsOf(const Dim& dim) {
        std::vector<Term> terms = dim.terms_ ? dim.terms_->list : std::vector<Term>{};
        if (dim.value_ != 0) terms.push_back({dim.value_, {}});
        return terms;
    }

    static Dim sum(std::vector<Term> terms) {
        Dim dim(0);
        std::vector<Term> merged;
        for (Term& term : terms) {
            if (term.factors.size() > kMostFactors) return {};
            std::int64_t* total = &dim.value_;
            if (!term.factors.empty()) {
                auto at = std::find_if(merged.begin(), merged.end(),
                                       [&](const Term& other) { return !(other.factors < term.factors); });
                if (at == merged.end() || at->factors != term.factors) {
                    at = merged.insert(at, {0, std::move(term.factors)});
                }
                total = &at->coefficient;
            }
            if (__builtin_add_overflow(*total, term.coefficient, total) || *total == INT64_MIN) return {};
        }
        std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
        if (merged.size() > kMostTerms) return {};
        if (!merged.empty()) dim.terms_ = std::make_shared<Dim::Terms>(Dim::Terms{std::move(merged)});
        return dim;
    }

    static Dim of(Factor factor) { return sum({{1, {std::move(factor)}}}); }
};

namespace {

std::string operand(const Dim& dim) {
    return dim.asSymbol() || (dim.isConstant() && dim.value() >= 0) ? toString(dim) : "(" + toString(dim) + ")";
}

Dim unsimplified(Operation operation, const Dim& left, const Dim& right) {
    if (left.isUnknown() || right.isUnknown()) return {};
    std::string text = operation == Operation::Quotient ? operand(left) + "/" + operand(right)
                                                        : (operation == Operation::Minimum ? "min(" : "max(") +
                                                              toString(left) + "," + toString(right) + ")";
    if (text.size() > kLongestFactor) return {};
    return DimAlgebra::of({std::move(text), operation, left, right});
}

std::int64_t floorQuotient(std::int64_t a, std::int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Whether `dim` is that operation on `operand` and something else.
bool applies(const Dim& dim, Operation operation, const Dim& operand) {
    const std::vector<Term> terms = DimAlgebra::termsOf(dim);
    if (terms.size() != 1 || terms[0].coefficient != 1 || terms[0].factors.size() != 1) return false;
    const Factor& factor = terms[0].factors[0];
    return factor.operation == operation && (factor.left == operand || factor.right == operand);
}

bool neverNegative(const Dim& dim);

bool noTermIsNegative(const Dim& dim) {
    for (const Term& term : DimAlgebra::termsOf(dim)) {
        if (term.coefficient < 0) return false;
        for (const Factor& factor : term.factors) {
            if (factor.operation == Operation::Name) continue;
            const int safe = (neverNegative(factor.left) ? 1 : 0) + (neverNegative(factor.right) ? 1 : 0);
            if (safe < (factor.operation == Operation::Maximum ? 1 : 2)) return false;
        }
    }
    return true;
}

/// Whether it is at least zero whenever its names are.
bool neverNegative(const Dim& dim) {
    if (!dim.isSymbolic()) return dim.isConstant() && dim.value() >= 0;
    if (noTermIsNegative(dim)) return true;
    for (const Term& term : DimAlgebra::termsOf(dim)) {
        if (term.factors.size() != 1 || term.factors[0].operation != Operation::Quotient) continue;
        const Dim& x = term.factors[0].left;
        const Dim& k = term.factors[0].right;
        if (!k.isConstant() || k.value() < 0) continue;
        // k*(x/k) lies in [x-k+1, x], which bounds k*dim from below. A whole number above -1 is not negative.
        const Dim least =
            (dim - DimAlgebra::sum({term})) * k + (term.coefficient > 0 ? x - k + 1 : x) * term.coefficient;
        return neverNegative(least + k - 1);
    }
    return false;
}

/// `a / divisor` by way of a simpler dividend, if there is one. `a` is symbolic and the divisor positive.
std::optional<Dim> reducedQuotient(const Dim& a, std::int64_t divisor) {
    std::vector<Term> terms = DimAlgebra::termsOf(a);
    std::int64_t common = divisor;
    bool falls = true;
    for (const Term& term : terms) {
        if (term.factors.empty()) continue;
        if (term.coefficient % divisor == 0) {
            return DimAlgebra::sum({{term.coefficient / divisor, term.factors}}) +
                   floorDiv(a - DimAlgebra::sum({term}), divisor);
        }
        common = std::gcd(common, term.coefficient);
        falls = falls && term.coefficient < 0;
    }
    if (falls) return 0 - floorDiv(Dim(divisor - 1) - a, divisor);
    if (common == 1) return std::nullopt;
    for (Term& term : terms) term.coefficient = floorQuotient(term.coefficient, common);
    return floorDiv(DimAlgebra::sum(std::move(terms)), divisor / common);
}

/// `a / b` where b divides a with no remainder; else unknown. Each round cancels one term of highest degree.
Dim exactQuotient(Dim a, const Dim& b) {
    const auto leading = [](const Dim& dim) {
        const std::vector<Term> terms = DimAlgebra::termsOf(dim);
        return *std::max_element(terms.begin(), terms.end(), [](const Term& x, const Term& y) {
            return x.factors.size() != y.factors.size() ? x.factors.size() < y.factors.size() : y.factors < x.factors;
        });
    };
    const Term divisor = leading(b);
    Dim quotient = 0;
    for (std::size_t round = 0; round <= kMostTerms && !a.isUnknown(); ++round) {
        if (a.is(0)) return quotient;
        Term term = leading(a);
        if (term.coefficient == INT64_MIN || term.coefficient % divisor.coefficient != 0) return {};
        term.coefficient /= divisor.coefficient;
        for (const Factor& factor : divisor.factors) {
            const auto at = std::find(term.factors.begin(), term.factors.end(), factor);
            if (at == term.factors.end()) return {};
            term.factors.erase(at);
        }
        const Dim part = DimAlgebra::sum({std::move(term)});
        quotient = quotient + part;
        a = a - part * b;
    }
    return {};
}

Dim extreme(Operation operation, const Dim& a, const Dim& b) {
    const bool least = operation == Operation::Minimum;
    if (a.isConstant() && b.isConstant())
        return least ? std::min(a.value(), b.value()) : std::max(a.value(), b.value());
    if (a.isUnknown() || b.isUnknown()) return {};
    const auto atMost = [](const Dim& x, const Dim& y) {
        return neverNegative(y - x) || applies(x, Operation::Minimum, y) || applies(y, Operation::Maximum, x);
    };
    if (atMost(a, b)) return least ? a : b;
    if (atMost(b, a)) return least ? b : a;
    return toString(a) < toString(b) ? unsimplified(operation, a, b) : unsimplified(operation, b, a);
}

}  // namespace

Dim Dim::symbol(std::string_view name) {
    return DimAlgebra::of({std::string(name)});
}

std::optional<std::string> Dim::asSymbol() const {
    if (!terms_ || value_ != 0 || terms_->list.size() != 1) return std::nullopt;
    const Term& term = terms_->list.front();
    if (term.coefficient != 1 || term.factors.size() != 1 || term.factors[0].operation != Operation::Name) {
        return std::nullopt;
    }
    return term.factors[0].text;
}

std::vector<std::string> Dim::symbols() const {
    std::vector<std::string> names;
    substitute([&](const std::string& name) -> std::optional<Dim> {
        const auto at = std::lower_bound(names.begin(), names.end(), name);
        if (at == names.end() || *at != name) names.insert(at, name);
        return std::nullopt;
    });
    return names;
}

Dim Dim::substitute(FunctionRef<std::optional<Dim>(const std::string&)> lookup) const {
    if (!terms_) return *this;
    Dim total = value_;
    for (const Term& term : terms_->list) {
        Dim part = term.coefficient;
        for (const Factor& factor : term.factors) {
            if (factor.operation == Operation::Name) {
                part = part * lookup(factor.text).value_or(DimAlgebra::of(factor));
                continue;
            }
            const Dim left = factor.left.substitute(lookup);
            const Dim right = factor.right.substitute(lookup);
            const bool quotient = factor.operation == Operation::Quotient;
            part = part * (quotient ? floorDiv(left, right) : extreme(factor.operation, left, right));
        }
        total = total + part;
    }
    return total;
}

bool Dim::operator==(const Dim& other) const {
    if (known_ != other.known_ || value_ != other.value_) return false;
    return terms_ == other.terms_ || (terms_ && other.terms_ && terms_->list == other.terms_->list);
}

Dim operator+(const Dim& a, const Dim& b) {
    if (a.isUnknown() || b.isUnknown()) return {};
    if (!a.terms_ || !b.terms_) {
        Dim total = a.terms_ ? a : b;
        return __builtin_add_overflow(a.value_, b.value_, &total.value_) ? Dim() : total;
    }
    std::vector<Term> terms = DimAlgebra::termsOf(a);
    for (Term& term : DimAlgebra::termsOf(b)) terms.push_back(std::move(term));
    return DimAlgebra::sum(std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) {
    return a + b * -1;
}

Dim operator*(const Dim& a, const Dim& b) {
    if (a.is(0) || b.is(1)) return a;
    if (b.is(0) || a.is(1)) return b;
    if (a.isUnknown() || b.isUnknown()) return {};
    std::int64_t coefficient = 0;
    if (!a.terms_ && !b.terms_) return __builtin_mul_overflow(a.value_, b.value_, &coefficient) ? Dim() : coefficient;
    std::vector<Term> terms;
    const std::vector<Term> rightTerms = DimAlgebra::termsOf(b);
    for (const Term& left : DimAlgebra::termsOf(a)) {
        for (const Term& right : rightTerms) {
            if (__builtin_mul_overflow(left.coefficient, right.coefficient, &coefficient)) return {};
            std::vector<Factor> factors = left.factors;
            for (const Factor& factor : right.factors) {
                factors.insert(std::upper_bound(factors.begin(), factors.end(), factor), factor);
            }
            terms.push_back({coefficient, std::move(factors)});
        }
    }
    return DimAlgebra::sum(std::move(terms));
}

Dim floorDiv(const Dim& a, const Dim& b) {
    if (a.isUnknown() || b.isUnknown() || b.is(0)) return {};
    if (b.is(1) || b.is(-1)) return a * b;
    if (a.isConstant() && b.isConstant()) return floorQuotient(a.value_, b.value_);
    if (Dim exact = exactQuotient(a, b); !exact.isUnknown()) return exact;
    if (!b.isConstant() || b.value_ < 0) return unsimplified(Operation::Quotient, a, b);

    if (const std::optional<Dim> reduced = reducedQuotient(a, b.value_)) return *reduced;

    // Whole multiples of the divisor move outside, which leaves a constant term in [0, b).
    const std::int64_t whole = floorQuotient(a.value_, b.value_);
    const Dim variable = a - a.value_;
    const Dim remainder = Dim(a.value_) - Dim(whole) * b;
    if (variable.isUnknown()) return {};
    const Term& term = variable.terms_->list.front();
    const Factor& inner = term.factors.front();
    if (inner.operation == Operation::Quotient && variable == DimAlgebra::of(inner) && inner.right.isConstant() &&
        inner.right.value_ > 0) {
        // (x/p + c)/q = (x + c*p)/(p*q), so a stack of strided layers keeps one short quotient.
        return floorDiv(inner.left + Dim(a.value_) * inner.right, inner.right * b);
    }
    return unsimplified(Operation::Quotient, variable + remainder, b) + whole;
}

Dim ceilDiv(const Dim& a, const Dim& b) {
    if (b.isConstant() && (b.value() < 0 || a.isConstant())) return 0 - floorDiv(0 - a, b);
    return floorDiv(a + b - 1, b);
}

Dim minDim(const Dim& a, const Dim& b) {
    return extreme(Operation::Minimum, a, b);
}

Dim maxDim(const Dim& a, const Dim& b) {
    return extreme(Operation::Maximum, a, b);
}

std::string toString(const Dim& dim) {
    if (!dim.terms_) return dim.known_ ? std::to_string(dim.value_) : "?";
    std::vector<Term> terms = DimAlgebra::termsOf(dim);
    const auto positive = std::find_if(terms.begin(), terms.end(), [](const Term& t) { return t.coefficient > 0; });
    if (positive != terms.end()) std::rotate(terms.begin(), positive, positive + 1);  // "w-n" rather than "-n+w".
    std::string text;
    for (const Term& term : terms) {
        std::string digits = std::to_string(term.coefficient);
        text += term.coefficient < 0 ? "-" : text.empty() ? "" : "+";
        if (term.coefficient < 0) digits.erase(0, 1);
        const bool alone = term.factors.size() == 1 && digits == "1" && text != "-";
        for (const Factor& factor : term.factors) {
            if (&factor != &term.factors.front()) text += "*";
            text += factor.operation == Operation::Quotient && !alone ? "(" + factor.text + ")" : factor.text;
        }
        if (term.factors.empty() || digits != "1") text += (term.factors.empty() ? "" : "*") + digits;
    }
    return text;
}

bool provablyEqual(const Dim& a, const Dim& b) {
    return !a.isUnknown() && a == b;
}

bool provablyDifferent(const Dim& a, const Dim& b) {
    if (a.isConstant() && b.isConstant()) return a.value() != b.value();
    const Dim difference = a - b;
    return difference.isConstant() && difference.value() != 0;
}

Dim product(std::span<const Dim> dims) {
    Dim total = 1;
    for (const Dim& dim : dims) total = total * dim;
    return total;
}

Dims toDims(std::span<const std::int64_t> shape) {
    return {shape.begin(), shape.end()};
}

std::optional<Shape> toShape(std::span<const Dim> dims) {
    Shape shape;
    shape.reserve(dims.size());
    for (const Dim& dim : dims) {
        if (!dim.isConstant()) return std::nullopt;
        shape.push_back(dim.value());
    }
    return shape;
}

std::string toString(std::span<const Dim> dims) {
    std::string text = "[";
    for (std::size_t axis = 0; axis < dims.size(); ++axis) text += (axis > 0 ? ", " : "") + toString(dims[axis]);
    return text + "]";
}

}  // namespace opscope
