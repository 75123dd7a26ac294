#include <climits>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/file_kind.h>
#include <opscope/formats/onnx/onnx_datum.h>
#include <opscope/formats/onnx/tensor_reader.h>

namespace opscope {
namespace onnx {
namespace {

[[noreturn]] void failNotA(std::string_view kind) {
    fail(fmt::format("the file is not an ONNX {}, or is cut short or damaged", kind), "copy or save it again");
}

template <class Message>
Message parse(const InputFile& file, std::string_view kind) {
    if (file.size() > INT_MAX) fail("the file is larger than 2 GiB, which no ONNX message can be");
    // An optional with no name and no member is a file of no bytes.
    if (file.size() > 0) readFileStart(file);
    Message message;
    if (!message.ParseFromString(file.readText(0, file.size()))) failNotA(kind);
    return message;
}

ElementType innermostElement(const Type& declared) {
    const Type* type = &declared;
    while (!type->items.empty()) type = &type->items.front();
    return type->element;
}

/// The parser bounds the depth of the messages, and so of this recursion.
Datum readContainer(const ContainerProto& proto, TypeKind kind, ElementType element, TensorReader& reader) {
    const std::string_view noun = kind == TypeKind::Sequence ? "sequence" : "optional";
    // A TensorProto parses as a container too, but with fields left over.
    if (!proto.unknown_fields().empty()) failNotA(noun);
    if (!proto.maps().empty()) fail(fmt::format("the {} holds maps, which cannot be read", noun));
    std::vector<Datum> items;
    for (const TensorProto& tensor : proto.tensors()) items.emplace_back(reader.read(tensor).load());
    for (const SparseTensorProto& tensor : proto.sparse_tensors()) items.emplace_back(reader.read(tensor).load());
    if (!items.empty()) element = items.front().tensor.type();
    for (const ContainerProto& item : proto.sequences()) {
        items.push_back(readContainer(item, TypeKind::Sequence, element, reader));
    }
    for (const ContainerProto& item : proto.optionals()) {
        items.push_back(readContainer(item, TypeKind::Optional, element, reader));
    }
    if (kind == TypeKind::Optional && items.size() > 1) failNotA(noun);
    return Datum::container(kind, std::move(items), element);
}

}  // namespace
}  // namespace onnx

bool looksLikeOnnxTensor(std::string_view start) {
    // The tags of the sizes, one by one or packed, of the element type and of the name.
    return start.find_first_of("\x08\x0a\x10\x42") == 0;
}

NamedTensor readOnnxTensor(const std::string& path) {
    try {
        const auto file = std::make_shared<const InputFile>(path);
        const auto proto = onnx::parse<onnx::TensorProto>(*file, "tensor");
        if (proto.data_type() <= 0) onnx::failNotA("tensor");
        return {proto.name(), onnx::TensorReader(file, {}).read(proto)};
    } catch (...) {
        rethrowAt(printable(path));
    }
}

Datum readOnnxDatum(const std::string& path, const Type& declared) {
    try {
        if (declared.kind == TypeKind::Unknown || declared.isTensor()) return readOnnxTensor(path).tensor.load();
        if (declared.kind != TypeKind::Sequence && declared.kind != TypeKind::Optional) {
            fail(fmt::format("a value of type {} cannot be read from a file", toString(declared)));
        }
        const auto file = std::make_shared<const InputFile>(path);
        const auto proto =
            onnx::parse<onnx::ContainerProto>(*file, declared.kind == TypeKind::Sequence ? "sequence" : "optional");
        onnx::TensorReader reader(file, {});
        return onnx::readContainer(proto, declared.kind, onnx::innermostElement(declared), reader);
    } catch (...) {
        rethrowAt(printable(path));
    }
}

}  // namespace opscope
