#pragma once

#include <opscope/formats/onnx/onnx.pb.h>
#include <opscope/ir/graph.h>

namespace opscope::onnx {

/// Before this version of the file format, every initializer had to be listed as an input as well.
inline constexpr std::int64_t kFirstIrWithConstants = 4;

/// Undefined for a number that this version does not know.
ElementType readElementType(std::int64_t number);

/// Throws for a type that ONNX lacks.
std::int32_t writeElementType(ElementType type);

Type readType(const TypeProto& proto);
void writeType(const Type& type, TypeProto& proto);

template <class Message>
Annotations readAnnotations(const Message& message) {
    Annotations annotations{.doc = message.doc_string(), .unknownFields = message.unknown_fields()};
    for (const EntryProto& entry : message.metadata_props()) {
        annotations.properties.push_back({entry.key(), entry.value()});
    }
    return annotations;
}

template <class Message>
void writeAnnotations(const Annotations& annotations, Message& message) {
    if (!annotations.doc.empty()) message.set_doc_string(annotations.doc);
    if (!annotations.unknownFields.empty()) *message.mutable_unknown_fields() = annotations.unknownFields;
    for (const Property& property : annotations.properties) {
        EntryProto& entry = *message.add_metadata_props();
        entry.set_key(property.key);
        entry.set_value(property.value);
    }
}

}  // namespace opscope::onnx
