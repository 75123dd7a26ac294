#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <opscope/ir/graph.h>

/// How types, constants and attributes are written in MLIR. Each function throws for what it cannot express.
namespace opscope::hlo_spelling {

/// In double quotes, with escapes.
std::string spellString(std::string_view text);

/// Bare if MLIR allows that, else as a string. For attribute names, and for symbols after their `@`.
std::string spellName(std::string_view name);

/// "tensor<2x?xf32>", "tuple<...>", "!stablehlo.token".
std::string spellType(const Type& type);

/// "dense<...> : tensor<...>", bit for bit.
std::string spellTensor(const LazyTensor& tensor);

/// "{name = value, ...}" without the node's regions and result types; empty if nothing else is left.
std::string spellAttributes(const Node& node);

/// The node's regions, in the order that its op has them.
std::vector<BlockId> regionsInOrder(const Node& node);

/// Adds an item to a list that is separated by commas.
void appendItem(std::string& list, std::string_view item);

}  // namespace opscope::hlo_spelling
