#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <opscope/base/file.h>
#include <opscope/ir/graph.h>

/// Writes ONNX messages straight from the specification's field numbers, sharing nothing with the library's schema.
/// A message is its fields joined with +.
namespace opscope::test::wire {

using Bytes = std::string;
using Names = std::vector<std::string>;

Bytes varint(std::uint64_t value);
Bytes number(int field, std::int64_t value);
Bytes nested(int field, const Bytes& content);
Bytes entry(int field, const std::string& key, const std::string& value);
Bytes floats(const std::vector<float>& values);
Bytes varints(const std::vector<std::int64_t>& values);

/// A TensorProto whose remaining fields are `data`.
Bytes tensor(const std::string& name, int type, const Shape& shape, const Bytes& data);

/// A ValueInfoProto of a float tensor; `dims` are Dimension messages.
Bytes valueInfo(const std::string& name, const std::vector<Bytes>& dims = {});

Bytes nodeMessage(const std::string& op, const Names& inputs, const Names& outputs, const Bytes& more = {});

// Fields of a NodeProto.
Bytes named(const std::string& name);
Bytes attribute(const std::string& name, int kind, const Bytes& value);

// Fields of a GraphProto.
Bytes node(const std::string& op, const Names& inputs, const Names& outputs, const Bytes& more = {});
Bytes input(const std::string& name);
Bytes output(const std::string& name);
Bytes weight(const std::string& name, int type, const Shape& shape, const Bytes& data);
Bytes scalarWeight(const std::string& name);

Bytes opset(int field, const std::string& domain, int version);

/// A ModelProto of opset 18.
Bytes model(const Bytes& graph, const Bytes& more = {}, int irVersion = 10);

Graph importPath(const std::string& path);

/// Imports from a file that is gone afterwards, though its weights can still be read.
Graph import(const Bytes& model);

const Value& valueNamed(const Graph& graph, const std::string& name);

}  // namespace opscope::test::wire
