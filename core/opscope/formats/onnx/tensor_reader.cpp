#include <cstring>

#include <fmt/core.h>

#include <opscope/base/number_text.h>
#include <opscope/base/text.h>
#include <opscope/formats/onnx/conversions.h>
#include <opscope/formats/onnx/packing.h>
#include <opscope/formats/onnx/tensor_reader.h>

namespace opscope::onnx {
namespace {

/// The list that holds a type's elements where raw_data does not, and how many packed bytes each entry gives.
struct ListForm {
    int field;
    std::size_t entryBytes;
};

ListForm listFormOf(ElementType type) {
    switch (type) {
    case ElementType::Float32:
    case ElementType::Complex64:
        return {TensorProto::kFloatDataFieldNumber, 4};
    case ElementType::Float64:
    case ElementType::Complex128:
        return {TensorProto::kDoubleDataFieldNumber, 8};
    case ElementType::Int64:
        return {TensorProto::kInt64DataFieldNumber, 8};
    case ElementType::UInt32:
    case ElementType::UInt64:
        return {TensorProto::kUint64DataFieldNumber, byteWidth(type)};
    default:
        return {TensorProto::kInt32DataFieldNumber, byteWidth(type)};
    }
}

void requireCount(std::uint64_t found, std::uint64_t needed, std::string_view unit, ElementType type,
                  const Shape& shape) {
    if (found == needed) return;
    fail(fmt::format("a tensor of {}{} needs {}, but the file gives {}", toString(type), toString(std::span(shape)),
                     countOf(needed, unit), withCommas(found)),
         "export the model again");
}

/// Each entry's low bytes are packed data: a number, a bit pattern, or several narrow elements.
template <class List>
Tensor decodeList(const List& list, ElementType type, const Shape& shape) {
    const std::size_t width = listFormOf(type).entryBytes;
    requireCount(list.size(), packedSize(type, shape) / width, "value", type, shape);
    return unpackTensor(type, shape, [&](std::span<std::byte> out) {
        for (int i = 0; i < list.size(); ++i) std::memcpy(&out[i * width], list.data() + i, width);
    });
}

Tensor decode(const TensorProto& proto, ElementType type, const Shape& shape) {
    if (type == ElementType::String) {
        requireCount(proto.string_data_size(), elementCount(shape), "string", type, shape);
        return Tensor::fromStrings(shape, {proto.string_data().begin(), proto.string_data().end()});
    }
    if (const std::string& raw = proto.raw_data(); !raw.empty()) {
        requireCount(raw.size(), packedSize(type, shape), "byte", type, shape);
        return unpackTensor(type, shape,
                            [&](std::span<std::byte> out) { std::memcpy(out.data(), raw.data(), out.size()); });
    }
    switch (listFormOf(type).field) {
    case TensorProto::kFloatDataFieldNumber:
        return decodeList(proto.float_data(), type, shape);
    case TensorProto::kDoubleDataFieldNumber:
        return decodeList(proto.double_data(), type, shape);
    case TensorProto::kInt64DataFieldNumber:
        return decodeList(proto.int64_data(), type, shape);
    case TensorProto::kUint64DataFieldNumber:
        return decodeList(proto.uint64_data(), type, shape);
    default:
        return decodeList(proto.int32_data(), type, shape);
    }
}

/// Whether a field's bytes are the packed elements themselves, rather than variable-length integers.
bool isPlain(const FieldExtent& field) {
    return field.number == TensorProto::kRawDataFieldNumber || field.number == TensorProto::kFloatDataFieldNumber ||
           field.number == TensorProto::kDoubleDataFieldNumber;
}

/// Checks what can be checked without reading the field.
void requireFits(const FieldExtent& field, ElementType type, const Shape& shape) {
    const ListForm form = listFormOf(type);
    if (type == ElementType::String ||
        (field.number != TensorProto::kRawDataFieldNumber && field.number != form.field)) {
        fail(fmt::format("a tensor of {} has its data in the field of another type", toString(type)),
             "export the model again");
    }
    const std::uint64_t bytes = packedSize(type, shape);
    if (isPlain(field)) return requireCount(field.length(), bytes, "byte", type, shape);
    const std::uint64_t entries = bytes / form.entryBytes;
    if (field.length() < entries || field.length() > entries * 10) {
        fail(fmt::format("a tensor of {}{} needs {}, which a list of {} cannot be", toString(type),
                         toString(std::span(shape)), countOf(entries, "value"), countOf(field.length(), "byte")),
             "export the model again");
    }
}

class EmbeddedSource final : public TensorSource {
public:
    EmbeddedSource(std::shared_ptr<const InputFile> file, const FieldExtent& field)
        : file_(std::move(file)), field_(field) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        // Checking first explains a file that has shrunk; checking after catches a write during the read.
        file_->requireUnchanged();
        Tensor tensor = read(type, shape);
        file_->requireUnchanged();
        return tensor;
    }

private:
    Tensor read(ElementType type, const Shape& shape) const {
        if (isPlain(field_)) {
            return unpackTensor(type, shape, [&](std::span<std::byte> out) { file_->read(field_.begin, out); });
        }
        TensorProto proto;
        if (!proto.ParseFromString(file_->readText(field_.tag, field_.end - field_.tag))) {
            fail(fmt::format("a tensor's data in {} is damaged", printable(file_->path())), "export the model again");
        }
        return decode(proto, type, shape);
    }

    std::shared_ptr<const InputFile> file_;
    FieldExtent field_;
};

class SparseSource final : public TensorSource {
public:
    SparseSource(LazyTensor values, LazyTensor indices) : values_(std::move(values)), indices_(std::move(indices)) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        const Tensor values = values_.load();
        const std::vector<std::size_t> targets = positions(shape);
        if (type == ElementType::String) {
            std::vector<std::string> strings(elementCount(shape));
            for (std::size_t i = 0; i < targets.size(); ++i) strings[targets[i]] = values.strings()[i];
            return Tensor::fromStrings(shape, std::move(strings));
        }
        Tensor dense(type, shape);
        const std::size_t width = byteWidth(type);
        for (std::size_t i = 0; i < targets.size(); ++i) {
            std::memcpy(&dense.mutableBytes()[targets[i] * width], &values.bytes()[i * width], width);
        }
        return dense;
    }

    std::optional<Diagnostic> whyUnavailable() const override {
        const std::optional<Diagnostic> why = values_.whyUnavailable();
        return why ? why : indices_.whyUnavailable();
    }

private:
    /// The indices are either row-major positions or rows of coordinates.
    std::vector<std::size_t> positions(const Shape& shape) const {
        const Shape extents = indices_.shape().size() == 1 ? Shape{std::int64_t(elementCount(shape))} : shape;
        const std::vector<std::int64_t> indices = indices_.load().toInts();
        std::vector<std::size_t> result(values_.size());
        for (std::size_t i = 0; i < indices.size(); ++i) {
            const std::int64_t extent = extents[i % extents.size()];
            if (indices[i] < 0 || indices[i] >= extent) {
                fail(fmt::format("index {} lies outside a sparse tensor of shape {}", indices[i],
                                 toString(std::span(shape))));
            }
            std::size_t& position = result[i / extents.size()];
            position = position * extent + indices[i];
        }
        return result;
    }

    LazyTensor values_;
    LazyTensor indices_;
};

std::uint64_t parseByteCount(const EntryProto& entry) {
    const std::string& text = entry.value();
    std::uint64_t count = 0;
    if (!parseWhole(text, count)) {
        fail(fmt::format("the {} of a tensor's external data is {}, not a number of bytes", entry.key(), quote(text)));
    }
    return count;
}

}  // namespace

TensorReader::TensorReader(std::shared_ptr<const InputFile> file, SkippedData skipped)
    : file_(std::move(file)), skipped_(std::move(skipped)), external_(file_->path()) {}

LazyTensor TensorReader::read(const TensorProto& proto) {
    const Shape shape(proto.dims().begin(), proto.dims().end());
    elementCount(shape);
    if (proto.data_type() <= 0) fail("a tensor has no element type", "export the model again");
    const ElementType type = readElementType(proto.data_type());
    if (type == ElementType::Undefined) {
        return LazyTensor::unavailable(
            type, shape,
            {.cause = fmt::format("element type {} of ONNX is unknown to this version of Opscope", proto.data_type())});
    }
    if (proto.has_segment()) {
        return LazyTensor::unavailable(type, shape, {.cause = "tensors stored in segments cannot be read"});
    }
    if (proto.is_external()) return readExternal(proto, type, shape);
    const auto skipped = skipped_.find(&proto);
    if (skipped == skipped_.end()) return decode(proto, type, shape);
    requireFits(skipped->second, type, shape);
    return {type, shape, std::make_shared<EmbeddedSource>(file_, skipped->second)};
}

LazyTensor TensorReader::readExternal(const TensorProto& proto, ElementType type, const Shape& shape) {
    if (type == ElementType::String) fail("a tensor of strings cannot have external data");
    std::string location;
    std::uint64_t offset = 0;
    for (const EntryProto& entry : proto.external_data()) {
        if (entry.key() == "location") location = entry.value();
        if (entry.key() == "offset") offset = parseByteCount(entry);
        // Some writers give a length of 0 to mean none.
        if (entry.key() == "length" && entry.value() != "0") {
            requireCount(parseByteCount(entry), packedSize(type, shape), "byte", type, shape);
        }
    }
    if (location.empty()) fail("a tensor has external data but names no file", "export the model again");
    return external_.tensor(type, shape, location, offset);
}

LazyTensor TensorReader::read(const SparseTensorProto& proto) {
    const Shape shape(proto.dims().begin(), proto.dims().end());
    elementCount(shape);
    const LazyTensor values = read(proto.values());
    const LazyTensor indices = proto.has_indices() ? read(proto.indices()) : Tensor(ElementType::Int64, {0});
    const auto count = static_cast<std::int64_t>(values.size());
    if (!isInteger(indices.type()) ||
        (indices.shape() != Shape{count} && indices.shape() != Shape{count, std::ssize(shape)})) {
        fail(fmt::format("indices of {}{} do not place {} in a sparse tensor of shape {}", toString(indices.type()),
                         toString(std::span(indices.shape())), countOf(values.size(), "value"),
                         toString(std::span(shape))));
    }
    return {values.type(), shape, std::make_shared<SparseSource>(values, indices)};
}

}  // namespace opscope::onnx
