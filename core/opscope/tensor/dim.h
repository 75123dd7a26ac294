#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/tensor/shape.h>

namespace opscope {

/// One size before running: a number, a polynomial of named sizes such as `batch*12`, or unknown.
/// Arithmetic with an unknown Dim, or that overflows, gives an unknown one.
class Dim {
public:
    Dim() = default;  ///< Unknown.
    Dim(std::int64_t value) : value_(value), known_(true) {}
    static Dim symbol(std::string_view name);

    /// Reads sums and products of names and integers, as exporters write them. Other text becomes one symbol.
    static Dim parse(std::string_view text);

    bool isUnknown() const { return !known_; }
    bool isConstant() const { return known_ && !terms_; }
    bool isSymbolic() const { return terms_ != nullptr; }
    bool is(std::int64_t number) const { return isConstant() && value_ == number; }
    std::int64_t value() const { return value_; }  ///< Only of a constant.

    /// The name, if this is one symbol and nothing more.
    std::optional<std::string> asSymbol() const;

    /// The names that it depends on, sorted, each once.
    std::vector<std::string> symbols() const;

    /// Replaces each symbol for which `lookup` has a value.
    Dim substitute(FunctionRef<std::optional<Dim>(const std::string&)> lookup) const;

    /// Whether the two are written alike. Two unknown Dims are, though their sizes may differ: see provablyEqual.
    bool operator==(const Dim& other) const;

    friend Dim operator+(const Dim& a, const Dim& b);
    friend Dim operator-(const Dim& a, const Dim& b);
    friend Dim operator*(const Dim& a, const Dim& b);

    /// Division, rounded down. It cancels where it can; otherwise the quotient stays as a factor, such as `(h+1)/2`.
    friend Dim floorDiv(const Dim& a, const Dim& b);
    friend Dim minDim(const Dim& a, const Dim& b);
    friend Dim maxDim(const Dim& a, const Dim& b);

    /// "3", "batch*12", "past+sequence" or "?". parse() reads it back.
    friend std::string toString(const Dim& dim);

    struct Terms;

private:
    friend struct DimAlgebra;
    std::int64_t value_ = 0;  // The constant term.
    bool known_ = false;
    std::shared_ptr<const Terms> terms_;
};

using Dims = std::vector<Dim>;

Dim floorDiv(const Dim& a, const Dim& b);
Dim ceilDiv(const Dim& a, const Dim& b);
Dim minDim(const Dim& a, const Dim& b);
Dim maxDim(const Dim& a, const Dim& b);
std::string toString(const Dim& dim);
bool provablyEqual(const Dim& a, const Dim& b);
bool provablyDifferent(const Dim& a, const Dim& b);

Dim product(std::span<const Dim> dims);
Dims toDims(std::span<const std::int64_t> shape);

/// The sizes, if all are constants.
std::optional<Shape> toShape(std::span<const Dim> dims);

/// "[batch, 3, ?]".
std::string toString(std::span<const Dim> dims);

}  // namespace opscope
