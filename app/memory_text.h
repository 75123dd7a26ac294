#pragma once

#include <cstddef>

#include <opscope/load/model.h>
#include <opscope/report/memory_json.h>

namespace opscope::cli {

/// The totals, then the `top` largest shares of the peak, then with `all` every tensor.
void printMemory(const Model& model, const MemoryReport& report, std::size_t top, bool all);

/// "'a', 'b' and 3 more": the tensors whose size is unknown.
std::string nameUnknownSizes(const Graph& graph, const Lifetimes& lifetimes);

}  // namespace opscope::cli
