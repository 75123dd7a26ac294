#include <algorithm>
#include <cstring>
#include <utility>

#include <opscope/builder/call_memo.h>
#include <opscope/eval/inference.h>

namespace opscope {
namespace {

/// Writes a key into a buffer that only grows. Each list follows its length, so different calls have different keys.
class KeyWriter {
public:
    explicit KeyWriter(std::string& buffer) : buffer_(buffer) {}

    std::string_view key() const { return {buffer_.data(), size_}; }

    template <class Number>
    void number(Number value) {
        append(&value, sizeof value);
    }

    template <class List>
    void list(const List& items) {
        number(items.size());
        if (!items.empty()) append(items.data(), items.size() * sizeof(items[0]));
    }

    /// Returns false for a kind that has no key.
    bool attribute(const Attribute& value) {
        number(value.kind());
        switch (value.kind()) {
        case AttributeKind::Bool:
        case AttributeKind::Int:
            number(value.asInt());
            return true;
        case AttributeKind::Float:
            number(value.asFloat());
            return true;
        case AttributeKind::String:
            list(value.asString());
            return true;
        case AttributeKind::Ints:
            list(value.asInts());
            return true;
        case AttributeKind::Floats:
            list(value.asFloats());
            return true;
        default:
            return false;
        }
    }

private:
    /// Inlined, a number is one store and not a call of memcpy.
    [[gnu::always_inline]] void append(const void* bytes, std::size_t count) {
        const std::size_t start = std::exchange(size_, size_ + count);
        if (size_ > buffer_.size()) buffer_.resize(2 * size_);
        std::memcpy(buffer_.data() + start, bytes, count);
    }

    std::string& buffer_;
    std::size_t size_ = 0;
};

class WatchedSource final : public TensorSource {
public:
    WatchedSource(LazyTensor tensor, bool& read) : tensor_(std::move(tensor)), read_(read) {}

    Tensor load(ElementType /*type*/, const Shape& /*shape*/) const override { return read().load(); }
    std::optional<Diagnostic> whyUnavailable() const override { return read().whyUnavailable(); }
    std::optional<std::uint64_t> knownHash() const override { return read().knownHash(); }

private:
    const LazyTensor& read() const {
        read_ = true;
        return tensor_;
    }

    LazyTensor tensor_;
    bool& read_;
};

}  // namespace

const CallForm** CallMemo::slotOf(const OpCall& call, const Journal& journal) {
    if (call.writtenTypes != nullptr || !call.infer) return nullptr;
    KeyWriter key(key_);
    key.list(call.api);
    key.list(call.domain);
    key.list(call.op);
    key.number(call.since);
    key.number(call.results);
    key.number(call.operands.size());
    for (const ValueId operand : call.operands) {
        const FactRef fact = operand ? journal[operand].fact : FactRef();
        if (journal.hasElements(fact)) return nullptr;
        key.number(std::uint64_t{fact.type} << 2 | (fact.contents != 0 ? 2U : 0U) | (operand ? 1U : 0U));
    }
    key.number(call.attributes.size());
    for (const auto& [name, value] : call.attributes) {
        key.list(name);
        if (!key.attribute(value)) return nullptr;
    }
    for (const auto& [name, tensor] : call.literals) {
        key.list(name);
        key.number(static_cast<bool>(tensor));
        if (!tensor) continue;
        if (tensor.type() == ElementType::String) return nullptr;
        key.number(tensor.type());
        key.list(tensor.shape());
        key.list(tensor.bytes());
    }
    const std::uint32_t number = keys_.numberOf(key.key());
    if (number >= forms_.size()) forms_.resize(number + 1);
    return &forms_[number];
}

LoneInference inferAlone(const Node& node, std::vector<Fact> operands, std::size_t watched) {
    static const Graph nothing;
    bool read = false;
    std::vector<std::pair<std::size_t, LazyTensor>> originals;
    for (std::size_t position = 0; position < watched; ++position) {
        LazyTensor& constant = operands[position].constant;
        if (!constant) continue;
        originals.emplace_back(position, constant);
        constant = LazyTensor(constant.type(), constant.shape(), std::make_shared<WatchedSource>(constant, read));
    }
    std::vector<Fact> results = inferNode(nothing, node, operands);
    const auto isConstant = [](const Fact& result) { return static_cast<bool>(result.constant); };
    if (originals.empty() || std::none_of(results.begin(), results.end(), isConstant))
        return {std::move(results), read};

    // A result's constant may be an operand's, passed on unread, and no WatchedSource may outlive this call.
    for (auto& [position, original] : originals) operands[position].constant = std::move(original);
    return {inferNode(nothing, node, operands), true};
}

}  // namespace opscope
