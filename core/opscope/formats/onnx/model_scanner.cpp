// Protobuf's parser copies every byte and stops at 2 GiB. So this walks the fields of the large messages on the way
// to a tensor, hands each run of other fields to that parser, and steps over the tensor's data.

#include <algorithm>
#include <climits>
#include <initializer_list>

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>

#include <opscope/base/error.h>
#include <opscope/base/function_ref.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/formats/onnx/model_scanner.h>

namespace opscope::onnx {
namespace {

using google::protobuf::MessageLite;

constexpr std::uint64_t kLargeField = 1024;  // Smaller tensors, such as shapes, are read at once.
constexpr std::uint64_t kWindow = 8192;
constexpr std::uint64_t kLongestRun = 1 << 20;

/// Each subgraph is three messages deep. The slack lets the importer be the one to name the limit.
constexpr int kDeepestMessage = 3 * limits::kNesting + 16;

enum WireType { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

class Scanner {
public:
    explicit Scanner(const InputFile& file) : file_(file) {}

    SkippedParts run(ModelProto& model) {
        const FieldExtent whole{.end = file_.size()};
        walk(model, whole, {ModelProto::kGraphFieldNumber, ModelProto::kFunctionsFieldNumber}, [&](const auto& field) {
            if (field.number == ModelProto::kGraphFieldNumber) return scan(*model.mutable_graph(), field, true);
            scan(*model.add_functions(), field);
        });
        return std::move(skipped_);
    }

    void parse(NodeProto& node, const SkippedNode& skipped) {
        node.Clear();
        merge(node, skipped.begin, skipped.end);
    }

private:
    void scan(GraphProto& graph, const FieldExtent& extent, bool isMain = false) {
        const auto fields = {+GraphProto::kNodeFieldNumber, +GraphProto::kInitializerFieldNumber,
                             +GraphProto::kSparseInitializerFieldNumber};
        const auto enter = [&](const FieldExtent& field) {
            if (field.length() < kLargeField)
                return skipped_.nodes.push_back({field.begin, field.end, graph.node_size()});
            if (field.number == GraphProto::kNodeFieldNumber) return scan(*graph.add_node(), field);
            if (field.number == GraphProto::kInitializerFieldNumber) return scan(*graph.add_initializer(), field);
            scan(*graph.add_sparse_initializer(), field);
        };
        walk(graph, extent, fields, enter, isMain ? +GraphProto::kNodeFieldNumber : 0);
    }

    void scan(FunctionProto& function, const FieldExtent& extent) {
        walk(function, extent, {FunctionProto::kNodeFieldNumber},
             [&](const FieldExtent& field) { scan(*function.add_node(), field); });
    }

    void scan(NodeProto& node, const FieldExtent& extent) {
        walk(node, extent, {NodeProto::kAttributeFieldNumber},
             [&](const FieldExtent& field) { scan(*node.add_attribute(), field); });
    }

    void scan(AttributeProto& attribute, const FieldExtent& extent) {
        using Proto = AttributeProto;
        const auto fields = {+Proto::kTFieldNumber, +Proto::kGFieldNumber, +Proto::kTensorsFieldNumber,
                             +Proto::kGraphsFieldNumber, +Proto::kSparseTensorFieldNumber};
        walk(attribute, extent, fields, [&](const FieldExtent& field) {
            if (field.number == Proto::kTFieldNumber) return scan(*attribute.mutable_t(), field);
            if (field.number == Proto::kGFieldNumber) return scan(*attribute.mutable_g(), field);
            if (field.number == Proto::kTensorsFieldNumber) return scan(*attribute.add_tensors(), field);
            if (field.number == Proto::kGraphsFieldNumber) return scan(*attribute.add_graphs(), field);
            scan(*attribute.mutable_sparse_tensor(), field);
        });
    }

    void scan(SparseTensorProto& sparse, const FieldExtent& extent) {
        using Proto = SparseTensorProto;
        walk(sparse, extent, {Proto::kValuesFieldNumber, Proto::kIndicesFieldNumber}, [&](const FieldExtent& field) {
            scan(field.number == Proto::kValuesFieldNumber ? *sparse.mutable_values() : *sparse.mutable_indices(),
                 field);
        });
    }

    void scan(TensorProto& tensor, const FieldExtent& extent) {
        using Proto = TensorProto;
        const auto fields = {+Proto::kRawDataFieldNumber,    +Proto::kFloatDataFieldNumber,
                             +Proto::kInt32DataFieldNumber,  +Proto::kInt64DataFieldNumber,
                             +Proto::kDoubleDataFieldNumber, +Proto::kUint64DataFieldNumber};
        std::vector<FieldExtent> data;
        walk(tensor, extent, fields, [&](const FieldExtent& field) { data.push_back(field); });
        if (data.empty()) return;
        const bool partlyRead = !tensor.raw_data().empty() || !tensor.float_data().empty() ||
                                !tensor.int32_data().empty() || !tensor.int64_data().empty() ||
                                !tensor.double_data().empty() || !tensor.uint64_data().empty();
        if (data.size() == 1 && !partlyRead) {
            skipped_.data[&tensor] = data.front();
            return;
        }
        // A writer may split a list into several fields, which only the parser puts together again.
        tensor.Clear();
        merge(tensor, extent.begin, extent.end);
    }

    /// Parses `extent` into `message`, except that each large field of the given numbers goes to `enter`,
    /// as does each message of the number `evenSmall`.
    void walk(MessageLite& message, const FieldExtent& extent, std::initializer_list<int> numbers,
              FunctionRef<void(const FieldExtent&)> enter, int evenSmall = 0) {
        if (++depth_ > kDeepestMessage) {
            fail(fmt::format("subgraphs are nested more than {} deep, which is the limit", limits::kNesting));
        }
        std::uint64_t unparsed = extent.begin;
        for (std::uint64_t position = extent.begin; position < extent.end;) {
            const FieldExtent field = readField(position, extent.end);
            position = field.end;
            if ((field.number == evenSmall && field.delimited) ||
                (field.length() >= kLargeField && std::count(numbers.begin(), numbers.end(), field.number) > 0)) {
                merge(message, unparsed, field.tag);
                enter(field);
                unparsed = position;
            } else if (position - unparsed >= kLongestRun) {
                merge(message, unparsed, position);
                unparsed = position;
            }
        }
        merge(message, unparsed, extent.end);
        --depth_;
    }

    FieldExtent readField(std::uint64_t position, std::uint64_t end) {
        FieldExtent field{.tag = position};
        const std::uint64_t tag = readVarint(position, end);
        if (tag >> 3 == 0 || tag > UINT32_MAX) failDamaged(field.tag);
        field.number = static_cast<int>(tag >> 3);
        std::uint64_t length = 0;
        switch (tag & 7) {
        case Varint:
            readVarint(position, end);
            break;
        case Fixed64:
            length = 8;
            break;
        case Delimited:
            length = readVarint(position, end);
            field.delimited = true;
            break;
        case Fixed32:
            length = 4;
            break;
        default:
            failDamaged(field.tag);
        }
        if (length > end - position) failOverrun(field.tag, length - (end - position));
        field.begin = position;
        field.end = position + length;
        return field;
    }

    std::uint64_t readVarint(std::uint64_t& position, std::uint64_t end) {
        const std::string_view bytes = view(position, std::min(end, position + 10));
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < bytes.size(); ++i) {
            value |= static_cast<std::uint64_t>(bytes[i] & 0x7F) << (7 * i);
            if ((bytes[i] & 0x80) != 0) continue;
            position += i + 1;
            return value;
        }
        if (bytes.size() < 10) failOverrun(position, 1);
        failDamaged(position);
    }

    void merge(MessageLite& message, std::uint64_t begin, std::uint64_t end) {
        if (begin == end) return;
        if (end - begin > INT_MAX) failDamaged(begin);
        const std::string_view bytes = view(begin, end);
        google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                      static_cast<int>(bytes.size()));
        stream.SetRecursionLimit(kDeepestMessage);
        if (!message.MergePartialFromCodedStream(&stream) || !stream.ConsumedEntireMessage()) failDamaged(begin);
    }

    /// Valid until the next call.
    std::string_view view(std::uint64_t begin, std::uint64_t end) {
        if (begin < windowOffset_ || end > windowOffset_ + window_.size()) {
            windowOffset_ = begin;
            window_.resize(std::max(end, std::min(file_.size(), begin + kWindow)) - begin);
            file_.read(begin, std::as_writable_bytes(std::span(window_)));
        }
        return std::string_view(window_).substr(begin - windowOffset_, end - begin);
    }

    /// A field runs past the end of its message, which for the outermost one is the end of the file.
    [[noreturn]] void failOverrun(std::uint64_t position, std::uint64_t missing) const {
        if (depth_ > 1) failDamaged(position);
        fail(fmt::format("the ONNX model is truncated: it ends after {}, and at least {} more should follow",
                         countOf(file_.size(), "byte"), withCommas(missing)),
             "download, copy or export it again");
    }

    [[noreturn]] static void failDamaged(std::uint64_t position) {
        fail(fmt::format("the file is not an ONNX model, or is damaged from byte {} on", withCommas(position)),
             "download, copy or export it again");
    }

    const InputFile& file_;
    std::string window_;
    std::uint64_t windowOffset_ = 0;
    int depth_ = 0;
    SkippedParts skipped_;
};

bool hasSubgraph(const NodeProto& node) {
    return std::any_of(node.attribute().begin(), node.attribute().end(), [](const AttributeProto& attribute) {
        return attribute.type() == AttributeProto::GRAPH || attribute.has_g() || attribute.graphs_size() > 0;
    });
}

}  // namespace

SkippedParts scanModel(const InputFile& file, ModelProto& model) {
    return Scanner(file).run(model);
}

void forEachNode(const InputFile& file, const GraphProto& graph, std::span<const SkippedNode> skipped,
                 FunctionRef<void(const NodeProto&)> visit) {
    Scanner scanner(file);
    NodeProto* node = nullptr;
    int parsed = 0;
    for (const SkippedNode& next : skipped) {
        while (parsed < next.parsedBefore) visit(graph.node(parsed++));
        if (node == nullptr || hasSubgraph(*node)) node = NodeProto::default_instance().New(graph.GetArena());
        scanner.parse(*node, next);
        visit(*node);
    }
    while (parsed < graph.node_size()) visit(graph.node(parsed++));
}

}  // namespace opscope::onnx
