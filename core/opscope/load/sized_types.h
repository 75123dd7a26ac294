#pragma once

#include <string>
#include <utility>
#include <vector>

#include <opscope/eval/inference.h>
#include <opscope/load/inputs.h>

namespace opscope {

struct SizedTypes {
    GraphTypes types;
    std::vector<std::string> notes;    ///< Choices made for the user, such as "chose batch=2, sequence=5".
    std::vector<Diagnostic> warnings;  ///< About the options. Bad nodes are in `types`.
};

/// The graph's types once its inputs have the shapes that prepareInputs() would give them. It generates no data,
/// reads no large weight, and takes an unknown op's results as declared. Sizes that depend on data stay unknown.
/// Throws, naming the input and the flag to set, if an option does not fit the graph.
SizedTypes sizeTypes(const Model& model, const InputOptions& options = {}, Progress* progress = nullptr);

struct SizedInputs {
    std::vector<std::pair<ValueId, Type>> types;  ///< Without inputs that keep their default, or have no known rank.
    std::vector<std::string> notes;
    std::vector<Diagnostic> warnings;
};

/// The first half of sizeTypes().
SizedInputs sizeInputs(const Model& model, const InputOptions& options);

}  // namespace opscope
