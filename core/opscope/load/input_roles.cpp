#include <algorithm>

#include <opscope/base/words.h>
#include <opscope/load/input_roles.h>

namespace opscope {
namespace {

bool isCache(const Graph& graph, const Value& input) {
    if (input.declared.dims->size() < 3) return false;
    if (nameHas(input.name, {"past", "cache"})) return true;
    const auto extends = [&](NodeId id) {
        const Node& node = graph[id];
        return node.op == "Concat" && node.inputs.size() == 2 && node.inputs[0] && &graph[node.inputs[0]] == &input;
    };
    return input.declared.dims->size() >= 4 && nameHas(input.name, {"key", "kv", "k_", "mem"}) &&
           std::any_of(input.consumers.begin(), input.consumers.end(), extends);
}

/// The last dynamic axis that is not the batch. The last axis of all is a head's size, unless no other is dynamic.
InputAxis growingAxis(ValueId input, const Dims& dims) {
    InputAxis found;
    for (std::size_t axis = 1; axis < dims.size(); ++axis) {
        const std::string name = toString(dims[axis]);
        if (dims[axis].isConstant() || nameHas(name, {"batch"})) continue;
        if (nameHas(name, {"past", "seq"})) return {input, axis};
        if (!found.input || axis + 1 < dims.size()) found = {input, axis};
    }
    return found;
}

}  // namespace

bool nameHas(std::string_view name, std::initializer_list<std::string_view> words) {
    const std::string lower = lowerCase(name);
    return std::any_of(words.begin(), words.end(),
                       [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

SequenceAxes findSequenceAxes(const Graph& graph) {
    const std::vector<ValueId> inputs = requiredInputs(graph);
    // Beside decoder_input_ids, plain input_ids and attention_mask are the encoder's.
    const bool twoStacks =
        std::any_of(inputs.begin(), inputs.end(), [&](ValueId id) { return graph[id].name.starts_with("decoder_"); });
    SequenceAxes axes;
    for (const ValueId id : inputs) {
        const Value& input = graph[id];
        if (!input.declared.dims || input.declared.dims->size() < 2) continue;
        if (nameHas(input.name, {"encoder", "cross"})) continue;
        const Dims& dims = *input.declared.dims;
        const bool mask = nameHas(input.name, {"mask"});
        if (!mask && isCache(graph, input)) {
            if (!axes.past.input) axes.past = growingAxis(id, dims);
        } else if (twoStacks && !input.name.starts_with("decoder_")) {
            continue;
        } else if (mask) {
            if (!axes.mask.input) axes.mask = {id, dims.size() - 1};
        } else if (!axes.tokens.input) {
            const bool ids = dims.size() == 2 && isInteger(input.declared.element);
            if (ids || (dims.size() == 3 && nameHas(input.name, {"embed", "hidden"}))) axes.tokens = {id, 1};
        }
    }
    return axes;
}

}  // namespace opscope
