#pragma once

#include <span>
#include <string>
#include <string_view>

#include <opscope/base/error.h>
#include <opscope/ir/graph.h>

namespace opscope {

/// "Conv", or "com.microsoft::FusedConv" outside the main domain.
std::string qualifiedOp(const Node& node);

/// The node's name, or "#12" if it has none. Not yet made printable.
std::string labelOf(const Graph& graph, NodeId node);

/// The value's name, or "%12" if it has none. Not yet made printable.
std::string labelOf(const Graph& graph, ValueId value);

Origin originOf(const Graph& graph, NodeId node);
Origin originOf(const Graph& graph, ValueId value);

/// The user's line that made the node; invalid if there is none.
SourceLocation sourceOf(const Graph& graph, NodeId node);

/// "src/resnet.py:22 in forward", followed by " (inferred)" where it is; empty if there is no line.
std::string describeOrigin(const Graph& graph, const Origin& origin);

/// "Conv 'conv1' (#3)", printable.
std::string nodeTitle(const Graph& graph, NodeId node);

/// "Conv 'conv1' (#3), from src/resnet.py:22 in forward", printable.
std::string describeNode(const Graph& graph, NodeId node);

/// "operand 1 is 'w', float32[8, 3], from src/resnet.py:12 in init", for an error's notes.
std::string describeOperand(const Graph& graph, std::size_t position, ValueId value, const Type& type);

/// `why`, placed at `node` unless it already names a node. An earlier place becomes a note.
Diagnostic atNode(Diagnostic why, const Graph& graph, NodeId node);

/// The same, at the first of the nodes that a backend was working on. With none, `why` stays as it is.
Diagnostic atNodes(Diagnostic why, const Graph& graph, std::span<const NodeId> nodes);

/// Finds a node by name or "#id". Throws, with a suggestion, if there is none or more than one.
NodeId findNode(const Graph& graph, std::string_view nameOrId);

}  // namespace opscope
