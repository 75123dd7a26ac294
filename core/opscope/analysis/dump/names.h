#pragma once

#include <string>
#include <vector>

#include <opscope/analysis/dump/dump_match.h>

namespace opscope::dump {

/// The module that an entry seems to be named after.
struct ModuleHint {
    std::string path;            ///< Empty if there is none.
    std::vector<ValueId> exits;  ///< The values that leave it, over all its calls, in execution order.
    std::size_t call = 0;        ///< The entry's place among the entries of that module.
    std::size_t calls = 0;
};

/// A hint for each entry. One prefix, on the dump's side or the graph's, is allowed for.
std::vector<ModuleHint> findModules(const Graph& graph, const Dump& dump);

/// Pairs what the map, the format and the names settle. A value gets one entry at most.
std::vector<EntryMatch> matchNames(const Graph& graph, const Dump& dump, const std::vector<Property>& map);

}  // namespace opscope::dump
