#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include <opscope/ir/graph.h>

namespace opscope {

/// Whether `name` holds one of these lower-case words, in any case.
bool nameHas(std::string_view name, std::initializer_list<std::string_view> words);

struct InputAxis {
    ValueId input;  ///< None where the model has no such axis.
    std::size_t axis = 0;
};

/// The axes of a transformer's inputs along which mask = past + tokens. A graph need not state that sum anywhere:
/// it may only index the mask.
struct SequenceAxes {
    InputAxis tokens;
    InputAxis past;  ///< Of the first cache that grows.
    InputAxis mask;
};

/// Goes by the names that exporters use, and by which inputs are concatenated.
SequenceAxes findSequenceAxes(const Graph& graph);

}  // namespace opscope
