#include <opscope/base/progress.h>
#include <opscope/formats/onnx/conversions.h>
#include <opscope/formats/onnx/packing.h>
#include <opscope/formats/onnx/tensor_writer.h>

namespace opscope::onnx {
namespace {

/// Smaller tensors stay in the model, since ONNX's shape inference cannot read external ones.
constexpr std::uint64_t kLargeTensor = 1024;

/// The data's tag and length, and the longer lengths of the messages around it.
constexpr std::uint64_t kFramingBytes = 64;

/// A page, so that runtimes can map the data.
constexpr std::uint64_t kAlignment = 4096;

void addExternalEntry(TensorProto& proto, const char* key, const std::string& value) {
    EntryProto& entry = *proto.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
}

}  // namespace

void TensorWriter::add(const LazyTensor& tensor, TensorProto& proto) {
    if (const std::optional<Diagnostic> why = tensor.whyUnavailable()) throw Error(*why);
    proto.set_data_type(writeElementType(tensor.type()));
    for (const std::int64_t size : tensor.shape()) proto.add_dims(size);
    if (tensor.type() == ElementType::String) {
        const Tensor loaded = tensor.load();
        for (const std::string& text : loaded.strings()) proto.add_string_data(text);
    } else if (tensor.packedBytes() < kLargeTensor) {
        proto.set_raw_data(packTensor(tensor.load()));
    } else {
        waiting_.emplace_back(tensor, &proto);
        waitingBytes_ += tensor.packedBytes() + kFramingBytes;
    }
}

void TensorWriter::embed(Progress* progress) {
    std::size_t done = 0;
    for (const auto& [tensor, proto] : waiting_) {
        advance(progress, "writing weights", done++, waiting_.size());
        proto->set_raw_data(packTensor(tensor.load()));
    }
}

void TensorWriter::stream(OutputFile& file, const std::string& location, Progress* progress) {
    std::size_t done = 0;
    std::uint64_t offset = 0;
    for (const auto& [lazy, proto] : waiting_) {
        advance(progress, "writing weights", done++, waiting_.size());
        const std::string padding((kAlignment - offset % kAlignment) % kAlignment, '\0');
        file.write(padding);
        offset += padding.size();
        const Tensor tensor = lazy.load();
        if (bitWidth(tensor.type()) < 8) {
            file.write(packTensor(tensor));
        } else {
            file.write(tensor.bytes());
        }
        proto->set_is_external(true);
        addExternalEntry(*proto, "location", location);
        addExternalEntry(*proto, "offset", std::to_string(offset));
        addExternalEntry(*proto, "length", std::to_string(lazy.packedBytes()));
        offset += lazy.packedBytes();
    }
}

}  // namespace opscope::onnx
