#include "formats/onnx_bytes.h"

#include <opscope/formats/onnx/onnx_import.h>

namespace opscope::test::wire {

Bytes varint(std::uint64_t value) {
    Bytes bytes;
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
}

Bytes number(int field, std::int64_t value) {
    return varint(field << 3) + varint(value);
}

Bytes nested(int field, const Bytes& content) {
    return varint(field << 3 | 2) + varint(content.size()) + content;
}

Bytes entry(int field, const std::string& key, const std::string& value) {
    return nested(field, nested(1, key) + nested(2, value));
}

Bytes floats(const std::vector<float>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

Bytes varints(const std::vector<std::int64_t>& values) {
    Bytes bytes;
    for (const std::int64_t value : values) bytes += varint(value);
    return bytes;
}

Bytes tensor(const std::string& name, int type, const Shape& shape, const Bytes& data) {
    Bytes bytes;
    for (const std::int64_t size : shape) bytes += number(1, size);
    return bytes + number(2, type) + nested(8, name) + data;
}

Bytes valueInfo(const std::string& name, const std::vector<Bytes>& dims) {
    Bytes shape;
    for (const Bytes& dim : dims) shape += nested(1, dim);
    return nested(1, name) + nested(2, nested(1, number(1, 1) + nested(2, shape)));
}

Bytes nodeMessage(const std::string& op, const Names& inputs, const Names& outputs, const Bytes& more) {
    Bytes bytes;
    for (const std::string& name : inputs) bytes += nested(1, name);
    for (const std::string& name : outputs) bytes += nested(2, name);
    return bytes + nested(4, op) + more;
}

Bytes named(const std::string& name) {
    return nested(3, name);
}

Bytes attribute(const std::string& name, int kind, const Bytes& value) {
    return nested(5, nested(1, name) + value + number(20, kind));
}

Bytes node(const std::string& op, const Names& inputs, const Names& outputs, const Bytes& more) {
    return nested(1, nodeMessage(op, inputs, outputs, more));
}

Bytes input(const std::string& name) {
    return nested(11, valueInfo(name));
}

Bytes output(const std::string& name) {
    return nested(12, valueInfo(name));
}

Bytes weight(const std::string& name, int type, const Shape& shape, const Bytes& data) {
    return nested(5, tensor(name, type, shape, data));
}

Bytes scalarWeight(const std::string& name) {
    return weight(name, 1, {}, nested(9, floats({2})));
}

Bytes opset(int field, const std::string& domain, int version) {
    return nested(field, nested(1, domain) + number(2, version));
}

Bytes model(const Bytes& graph, const Bytes& more, int irVersion) {
    return number(1, irVersion) + nested(7, graph) + opset(8, "", 18) + more;
}

Graph importPath(const std::string& path) {
    return importOnnx(std::make_shared<const InputFile>(path)).graph;
}

Graph import(const Bytes& model) {
    const TemporaryFolder folder;
    writeFile(folder.file("model.onnx"), model);
    return importPath(folder.file("model.onnx"));
}

const Value& valueNamed(const Graph& graph, const std::string& name) {
    for (const Value& value : graph.values) {
        if (value.name == name) return value;
    }
    fail("no value is named " + name);
}

}  // namespace opscope::test::wire
