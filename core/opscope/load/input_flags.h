#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/load/inputs.h>

namespace opscope {

/// Both ends belong to the range of an integer input; only the lower one to that of a float input.
struct ValueRange {
    double low = 0;
    double high = 0;
};

/// The options that steer generation, parsed and checked against a graph's input names.
struct InputFlags {
    std::map<ValueId, Shape> shapes;
    std::map<std::string, std::int64_t> dims;
    std::map<ValueId, ValueRange> ranges;
    std::optional<ValueRange> defaultRange;
};

/// The named dimensions of the main block's inputs, each once, in order of appearance.
std::vector<std::string> dimensionNames(const Graph& graph);

InputFlags parseInputFlags(const Graph& graph, const InputOptions& options);

/// The main block's input of that name, or none.
ValueId findInput(const Graph& graph, std::string_view name);

/// Throws, naming `flag` and the inputs that there are, if there is none.
ValueId requireInput(const Graph& graph, std::string_view name, std::string_view flag);

/// "the model's inputs are x, y".
std::string describeInputs(const Graph& graph);

/// The same, after the input that `name` may be a misspelling of.
std::string suggestInput(const Graph& graph, std::string_view name);

/// "input 'x'".
std::string describeInput(const Graph& graph, ValueId input);

}  // namespace opscope
