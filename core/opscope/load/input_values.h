#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include <opscope/eval/inference.h>
#include <opscope/load/input_flags.h>

namespace opscope {

/// Makes up the elements of inputs, so that the model can run on them.
class InputGenerator {
public:
    /// `shapes` has that of every input. Both it and the graph must outlive the generator.
    InputGenerator(const Graph& graph, const std::map<ValueId, Shape>& shapes, std::uint64_t seed)
        : graph_(graph), shapes_(shapes), seed_(seed) {}

    /// Uniform in `range`, or with none, whatever suits the input's type, name and readers.
    /// The elements depend on the seed and the input's position, so a renamed model gets the same ones.
    Tensor generate(ValueId input, const std::optional<ValueRange>& range);

private:
    std::optional<std::int64_t> indexLimit(ValueId input);
    std::optional<std::int64_t> extentIndexed(const Node& node, std::size_t operand);

    const Graph& graph_;
    const std::map<ValueId, Shape>& shapes_;
    std::uint64_t seed_;
    std::optional<GraphTypes> types_;  // Inferred when an integer input first needs them.
};

}  // namespace opscope
