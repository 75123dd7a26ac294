#pragma once

#include <string>

#include <opscope/ir/graph.h>

namespace opscope {

/// A sealed StableHLO graph as an MLIR module, with its ops in generic form and its provenance as locations.
/// Constants are exact; one whose elements cannot be had is written as elided. Throws for a graph of another format.
std::string stablehloText(const Graph& graph);

/// Writes what stablehloText() gives. The file is not replaced unless all of it can be written.
void saveStablehlo(const Graph& graph, const std::string& path);

}  // namespace opscope
