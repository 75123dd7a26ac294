#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <opscope/ops/bound_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/stablehlo/region_host.h>

/// Regions that work on single elements, and the ways to run them without the interpreter.
namespace opscope::hlo_regions {

/// A node with its data, as its kernel or its bound sees it.
struct Site {
    explicit Site(KernelContext& kernel);  ///< Without the operands' bounds.
    explicit Site(BoundContext& bound);

    const OpContext& context;
    RegionHost& host;
    std::vector<Datum> operands;
};

/// An element of any real type, without loss: an integer or bool as it is, a float as the bits of a double.
using Word = std::int64_t;
std::vector<Word> wordsOf(const Tensor& tensor);
Tensor fromWords(ElementType type, const Shape& shape, std::span<const Word> words);

/// One element, with its bound, as a scalar.
Datum elementOf(const Datum& whole, std::size_t position);

/// Writes a scalar into a tensor of its type, and its bound into `whole.bound` if there is one.
void storeElement(Datum& whole, std::size_t position, const Datum& scalar);

/// Zero where the datum is exact.
inline double boundAt(const Datum& datum, std::size_t position) {
    return datum.bound ? datum.bound.as<double>()[position] : 0;
}

/// What a region of two arguments does, if it is one of these. Of bools, sums and products are Or and And.
enum class Combiner : std::uint8_t { Other, Sum, Product, Maximum, Minimum, And, Or, First, Second };

Combiner combinerOf(const Graph& graph, BlockId region, ElementType type);

class ScalarRegion {
public:
    ScalarRegion(const Site& site, std::string_view name);

    const Graph& graph() const { return host_->graph(); }
    BlockId block() const { return block_; }

    /// Runs it on the interpreter. Throws unless it returns scalars of these types.
    std::vector<Datum> call(std::vector<Datum> arguments, std::span<const ElementType> results) const;

private:
    RegionHost* host_;
    BlockId block_;
};

/// A region that only compares and selects, as JAX writes for argmax and sort, compiled to steps on words.
class Choice {
public:
    /// Nothing if the region does anything else, or does not have these types.
    static std::optional<Choice> compile(const ScalarRegion& region, std::span<const ElementType> arguments,
                                         std::span<const ElementType> results);

    Word& argument(std::size_t position) { return slots_[position]; }
    void run();
    Word result(std::size_t position) const { return slots_[results_[position]]; }

private:
    enum class Kind : std::uint8_t { Float, TotalOrder, Signed, Unsigned, Select, And, Or, Not };
    struct Step {
        Kind kind = Kind::Select;
        unsigned outcomes = 0;  // Of a comparison: the set for which it holds.
        std::size_t a = 0;
        std::size_t b = 0;
        std::size_t c = 0;
        std::size_t result = 0;
    };
    class Compiler;

    std::vector<Word> slots_;
    std::vector<Step> steps_;
    std::vector<std::size_t> results_;
};

/// A region that compares two positions of some tensors. It takes both elements of the first, then of the next.
class Predicate {
public:
    Predicate(const ScalarRegion& region, std::span<const Datum> columns);

    bool operator()(std::size_t a, std::size_t b);
    bool onlyCompares() const { return choice_.has_value(); }
    bool reads(std::size_t column) const { return read_[column]; }

private:
    ScalarRegion region_;
    std::vector<Datum> columns_;
    std::vector<bool> read_;
    std::optional<Choice> choice_;
    std::vector<std::vector<Word>> words_;
};

}  // namespace opscope::hlo_regions
