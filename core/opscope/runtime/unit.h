#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <opscope/eval/inference.h>
#include <opscope/runtime/plugin.h>
#include <opscope/tensor/datum.h>

namespace opscope {

class Recorder;

/// Whether the plugin interface can carry a value of this type. Strings and containers stay inside a unit.
bool canCrossToBackend(const Type& type);

/// Some nodes of the main block, as a backend is shown them.
struct Unit {
    struct Port {
        std::uint32_t flags = 0;
        Shape dims;
        Tensor constant;  ///< While the backend holds it.
    };

    /// `members` are in execution order.
    Unit(const Graph& graph, const GraphTypes& types, std::vector<NodeId> members, Recorder& recorder);

    /// Throws if no node of the unit reads or writes this value.
    Port& port(std::uint32_t value);

    /// The unit by itself, with values named "v12" and nodes "n7" after their ids in the whole graph.
    Graph extract() const;

    const Graph& graph;
    const GraphTypes& types;
    Recorder& recorder;
    std::vector<NodeId> nodes;
    std::vector<ValueId> inputs;
    std::vector<ValueId> outputs;
    std::map<std::uint32_t, Port> ports;  ///< By value index.
};

/// The flat forms of what the C interface points into. They last as long as the unit.
struct UnitStorage {
    struct FlatAttribute {
        NamedAttribute source;
        Ints ints;
        Floats floats;
        std::vector<const char*> strings;
        Tensor tensor;
        OpscopeTensor view{};
    };
    struct FlatNode {
        std::vector<std::uint32_t> inputs;
        std::vector<std::uint32_t> outputs;
        std::vector<FlatAttribute> attributes;
    };
    std::map<std::size_t, FlatNode> nodes;
    std::optional<std::string> onnx;
    bool readAsOnnx = false;
};

}  // namespace opscope

struct OpscopeUnit : opscope::Unit {
    using Unit::Unit;
    opscope::UnitStorage storage;
    std::vector<std::int64_t> runStartsNs;  ///< Of each run so far.
};

struct OpscopeRun {
    OpscopeUnit& unit;
    std::vector<opscope::Datum>& values;  ///< The executor's, by value index.
    const std::string& backend;
    bool paused = false;
    std::vector<opscope::NodeId> lastKernel;
    std::map<std::uint32_t, opscope::Tensor> pending;  ///< Handed out by output(), and not yet published.
};
