#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include <opscope/base/random.h>
#include <opscope/eval/inference.h>
#include <opscope/load/input_flags.h>
#include <opscope/load/input_roles.h>
#include <opscope/load/input_uses.h>

namespace opscope {

/// Makes up the elements of inputs, so that the model can run on them.
class InputGenerator {
public:
    /// `shapes` has that of every input. Both it and the graph must outlive the generator.
    InputGenerator(const Graph& graph, const std::map<ValueId, Shape>& shapes, std::uint64_t seed)
        : graph_(graph), shapes_(shapes), seed_(seed), sequence_(findSequenceAxes(graph)) {}

    /// Uniform in `range`, or with none, whatever suits the input's type, name and readers.
    /// The elements depend on the seed and the input's position, so a renamed model gets the same ones.
    Tensor generate(ValueId input, const std::optional<ValueRange>& range);

private:
    void fillWhole(Tensor& tensor, ValueId input, const InputUses& uses, Random& random) const;
    std::int64_t sizeOf(InputAxis axis) const;
    std::int64_t paddedLength(ValueId lengths) const;

    const Graph& graph_;
    const std::map<ValueId, Shape>& shapes_;
    std::uint64_t seed_;
    SequenceAxes sequence_;
    std::optional<GraphTypes> types_;  // Inferred when an input first needs them.
};

}  // namespace opscope
