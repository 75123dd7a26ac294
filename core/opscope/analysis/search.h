#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/ir/id.h>

namespace opscope {

struct Graph;
struct GraphTypes;
class Progress;

/// A node, or a weight or input: exactly one of the two is set. A node's results are found as the node.
struct SearchMatch {
    NodeId node;
    ValueId value;
    bool operator==(const SearchMatch&) const = default;
};

/// Finds what matches every term of `query`, best first and otherwise in the graph's order. Case is ignored.
///
/// A term is part of a name, op or scope; a node's number, `#12`; a shape, `1x64x56x56`, `56x56` or `[1, 64]`; an
/// element type, alone or as in `int64[1]`; an attribute, `group=8`; or any frame of the stack, `resnet.py:22`.
/// Spaces separate terms, except in brackets or double quotes. A quoted file must be the whole recorded path.
std::vector<SearchMatch> searchGraph(const Graph& graph, const GraphTypes& types, std::string_view query,
                                     Progress* progress = nullptr);

/// Why each term matched, such as "op Conv · group = 8". Not yet made printable.
std::string explainMatch(const Graph& graph, const GraphTypes& types, std::string_view query, const SearchMatch& match);

/// The query for what was made at, or under a call on, one line of a recorded file.
std::string queryForLine(std::string_view file, std::uint32_t line);

/// The lines of a recorded file that are in some node's stack, sorted, each once.
std::vector<std::uint32_t> linesWithNodes(const Graph& graph, std::string_view file);

}  // namespace opscope
