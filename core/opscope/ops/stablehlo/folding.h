#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/stablehlo/scalar_region.h>

/// reduce, reduce_window, scatter and select_and_scatter all fold terms into result elements through a region.
/// They differ only in which terms go where.
namespace opscope::hlo_regions {

/// The terms of one result element, by position.
struct Group {
    std::size_t result = 0;
    std::span<const std::size_t> terms;
    bool continues = false;  ///< The previous group's terms count too, as in a running sum.
};

using GroupVisitor = FunctionRef<void(const Group&)>;
using Walk = std::function<void(GroupVisitor)>;

struct Folding {
    std::string_view region;    ///< Its attribute's name.
    Shape shape;                ///< Of each result.
    std::vector<Datum> starts;  ///< For each result: a scalar, or a tensor of its shape.
    std::vector<Datum> terms;   ///< For each result.
    Walk walk;                  ///< Visits no element twice. One that it leaves out keeps its start.

    /// By result element, or empty: the total size of the terms that a correct implementation may send elsewhere,
    /// or bring here from elsewhere.
    std::vector<double> strays;
};

/// The walk over pairs of a result's position and a term's.
Walk walkOfPairs(std::vector<std::pair<std::size_t, std::size_t>> pairs);

/// Sets the results, whose element types are the first operands' unless written wider, and infers the region.
void inferFolding(InferContext& context, std::string_view region, const std::optional<Shape>& shape);

void runFolding(KernelContext& context, Folding (*plan)(const Site&));
void boundFolding(BoundContext& context, Folding (*plan)(const Site&));

}  // namespace opscope::hlo_regions
