#pragma once

#include <string>
#include <string_view>

#include <opscope/trace/trace.h>

// Wording that several reports and pages share.
namespace opscope {

struct Change;
struct GraphDiff;

/// "resnet.py:22", for a narrow column; empty if there is no line. Not yet made printable.
std::string fileAndLine(const SourceLocation& location);

/// What tells one instance of a value from the others, to go after its name: "iteration 2" for each loop and
/// "in NAME" for each call, each with `lead` before it. Not yet made printable.
std::string instanceSuffix(const Graph& graph, const Instance& instance, std::string_view lead);

/// "2 nodes removed, 1 added", or "No differences", which it says outright only if everything was compared.
std::string diffHeadline(const GraphDiff& diff);

/// "opset ai.onnx: 17 → 18", for one of GraphDiff::interface. Not yet made printable.
std::string describeInterfaceChange(const Change& change);

}  // namespace opscope
