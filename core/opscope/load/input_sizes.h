#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <opscope/tensor/dim.h>

namespace opscope {

using Sizes = std::map<std::string, std::int64_t>;

Dim substituted(const Dim& dim, const Sizes& sizes);

/// What a choice of sizes must satisfy.
struct SizeCondition {
    enum class Kind { Equal, Broadcast, AtLeast };
    Dim a;
    Dim b;
    Kind kind = Kind::Equal;
};

/// A name that needs a size.
struct SizeChoice {
    std::string name;
    std::vector<std::int64_t> candidates;  ///< The best first. An equation may give it another size.
    std::int64_t least = 1;
    bool distinct = true;  ///< Whether to pass over candidates that other names have, while there are others.
};

/// Adds to `sizes` each name that a linear equation leaves no choice for.
void solveEquations(const std::vector<SizeCondition>& equations, Sizes& sizes);

/// `fixed` and a size for each of `choices`, or nothing if a search of bounded length finds none.
/// Conditions that no choice affects, or that involve other names, are ignored.
std::optional<Sizes> searchSizes(const std::vector<SizeChoice>& choices, const std::vector<SizeCondition>& conditions,
                                 const Sizes& fixed);

}  // namespace opscope
