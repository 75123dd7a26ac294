#include <opscope/eval/holdings.h>

namespace opscope {

std::int64_t heldBytes(const Datum& datum) {
    auto bytes = static_cast<std::int64_t>(datum.tensor ? datum.tensor.byteSize() : 0);
    for (const Datum& item : datum.items) bytes += heldBytes(item);
    return bytes;
}

std::optional<std::size_t> collectedOutput(const Node& node, std::size_t result) {
    if (!node.domain.empty() || !node.outputs[result]) return std::nullopt;
    if (node.op == "SequenceMap") return result;
    // A Loop's first two operands are not carried, and its body's first output is the condition.
    if (node.op == "Loop" && result + 2 >= node.inputs.size()) return result + 1;
    const Attribute* scanned = node.attributes.find("num_scan_inputs");
    if (node.op != "Scan" || scanned == nullptr || scanned->kind() != AttributeKind::Int) return std::nullopt;
    constexpr int kScanLosesLengths = 9;
    const std::int64_t operands = std::ssize(node.inputs) - (node.version < kScanLosesLengths ? 1 : 0);
    if (scanned->asInt() < operands - static_cast<std::int64_t>(result)) return std::nullopt;
    return result;
}

}  // namespace opscope
