#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/builder/node_def_graph.h>
#include <opscope/testing/run_node.h>

// What running and checking a node share. Private to testing/.
namespace opscope {

/// Thrown for a failure whose status is not KERNEL_STATUS_PARAM_INVALID, which an Error stands for.
struct KernelFailure {
    std::uint32_t status;
    Diagnostic why;
};

/// Calls `work`, and gives the status and message of what it throws.
NodeRun statusOf(const NodeDef& node, FunctionRef<void()> work);

struct CpuKernelResult {
    std::vector<Tensor> stored;       ///< The outputs.
    std::vector<std::string> strays;  ///< Its writes outside them, as phrases.
    std::int64_t durationNs = 0;
};

/// Runs a kernel on copies of the inputs, and on outputs of its own that start as `fill`. Throws unless it returns OK.
CpuKernelResult callCpuKernel(const CpuKernelFactory& factory, const NodeDef& node, const NodeGraph& graph,
                              std::byte fill);

/// Calls `run`, once it is known that the backend exists and that the op has a reference.
Trace runOnBackend(const NodeDef& node, const NodeGraph& graph, const std::string& backend, FunctionRef<Trace()> run);

/// Whether any of the node's results came from the reference.
bool ranOnReference(const Trace& trace);

/// A run's outputs in their stored formats. Throws if one does not fit its buffer.
std::vector<Tensor> packedOutputs(const NodeGraph& graph, const Trace& trace);

void deliverOutputs(const NodeGraph& graph, const std::vector<Tensor>& stored);

}  // namespace opscope
