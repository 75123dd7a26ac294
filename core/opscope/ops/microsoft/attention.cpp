// Attention, QAttention, MultiHeadAttention and RotaryEmbedding.
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/ops/microsoft/heads.h>
#include <opscope/ops/steps.h>

namespace opscope::microsoft {

ValueId widen(Expander& e, ValueId value) {
    const ElementType element = e.elementType(value);
    return isFloat(element) && bitWidth(element) < 32 ? steps::castTo(e, value, ElementType::Float32) : value;
}

ValueId splitHeads(Expander& e, ValueId x, std::int64_t heads, std::string_view name) {
    const std::int64_t width = steps::fixedSize(dimsOfRank(e, x, 3, name)[2]);
    if (width == 0 || width % heads != 0) {
        fail(fmt::format("the {} features of {} do not split into {} heads", width, name, heads),
             "make the number of heads a divisor of the last size");
    }
    return steps::transposed(e, reshape(e, x, {0, 0, heads, width / heads}), {0, 2, 1, 3});
}

ValueId scoresOf(Expander& e, ValueId query, ValueId key) {
    double scale = e.floatAttribute("scale");
    if (scale == 0) scale = 1 / std::sqrt(static_cast<double>(steps::fixedSize(e.dims(query).back())));
    return times(e, e.emit("MatMul", {widen(e, query), steps::transposed(e, widen(e, key), {0, 1, 3, 2})}), scale);
}

ValueId hide(Expander& e, ValueId scores, ValueId visible) {
    const ElementType element = e.elementType(scores);
    return e.emit("Where", {visible, scores, e.scalar(element, lowestValue(element))});
}

ValueId mixValues(Expander& e, ValueId weights, ValueId value) {
    const ValueId mixed = steps::transposed(e, e.emit("MatMul", {weights, widen(e, value)}), {0, 2, 1, 3});
    return steps::castTo(e, reshape(e, mixed, {0, 0, -1}), e.elementType(value));
}

namespace {

/// Which keys a padding mask lets through, in a shape that broadcasts to the scores.
ValueId unpaddedKeys(Expander& e, ValueId mask, ValueId key) {
    const Dims& dims = e.dims(mask);
    if (dims.size() == 2 || dims.size() == 3) {
        const ValueId kept = e.emit("Greater", {mask, e.scalar(e.elementType(mask), 0)});
        return steps::unsqueezed(e, kept, dims.size() == 2 ? Ints{1, 2} : Ints{1});
    }
    // A vector holds each sequence's end, and then perhaps each one's start.
    const Dim& batch = e.dims(key)[0];
    const bool hasStarts = dims.size() == 1 && provablyEqual(dims[0], batch * 2);
    if (dims.size() != 1 || (!hasStarts && provablyDifferent(dims[0], batch))) {
        fail(fmt::format("a padding mask of shape {} is not supported", toString(dims)),
             "use [batch], [2 * batch], [batch, keys] or [batch, queries, keys]");
    }
    const ValueId shape = e.emit(
        "Concat", {e.ints({-1}), steps::unsqueezed(e, sizeOf(e, key, 0), {0}), e.ints({1, 1, 1})}, {{"axis", 0}});
    const ValueId limits = e.emit("Reshape", {steps::castTo(e, mask, ElementType::Int64), shape});
    const ValueId keys = countTo(e, sizeOf(e, key, 2));
    const ValueId beforeEnd = e.emit("Less", {keys, e.emit("Gather", {limits, integer(e, 0)})});
    if (!hasStarts) return beforeEnd;
    return e.emit("And", {beforeEnd, e.emit("GreaterOrEqual", {keys, e.emit("Gather", {limits, integer(e, 1)})})});
}

/// Queries, keys and values by head.
struct Heads {
    ValueId query;
    ValueId key;
    ValueId value;
    ValueId pastLength;  ///< How many of the keys came from a cache, if any did.

    void prepend(Expander& e, ValueId pastKey, ValueId pastValue) {
        pastLength = sizeOf(e, pastKey, 2);
        key = e.emit("Concat", {pastKey, key}, {{"axis", 2}});
        value = e.emit("Concat", {pastValue, value}, {{"axis", 2}});
    }
};

/// Which keys each query may see in causal attention, as [queries, keys].
/// In ONNX Runtime the last query sees them all, which matters where there are more new keys than queries.
ValueId earlierKeys(Expander& e, const Heads& heads) {
    const ValueId queries = sizeOf(e, heads.query, 2);
    const ValueId keys = sizeOf(e, heads.key, 2);
    const ValueId seen = plus(e, countTo(e, queries), integer(e, 1));
    const ValueId ends = e.emit("Where", {e.emit("Equal", {seen, queries}), keys, plus(e, seen, heads.pastLength)});
    return e.emit("Less", {countTo(e, keys), steps::unsqueezed(e, ends, {1})});
}

ValueId attend(Expander& e, const Heads& heads, ValueId mask, ValueId bias) {
    ValueId scores = plus(e, scoresOf(e, heads.query, heads.key), widen(e, bias));
    if (mask) {
        const ElementType element = e.elementType(scores);
        const ValueId penalty = e.scalar(element, e.floatAttribute("mask_filter_value"));
        scores = plus(e, scores, e.emit("Where", {unpaddedKeys(e, mask, heads.key), e.scalar(element, 0), penalty}));
    }
    if (e.intAttribute("unidirectional") != 0) scores = hide(e, scores, earlierKeys(e, heads));
    return mixValues(e, e.emit("Softmax", {scores}), heads.value);
}

void refuseRotaryAndSharedCache(const Expander& e) {
    refuseUnlessDefault(e, "do_rotary");
    refuseUnlessDefault(e, "past_present_share_buffer");
}

/// Sets the results of an op that projects its input to queries, keys and values at once, by the weights of operand 1.
void attendToProjected(Expander& e, ValueId all, ValueId mask, ValueId past, ValueId bias) {
    const std::int64_t count = positiveAttribute(e, "num_heads");
    const std::int64_t width = steps::fixedSize(dimsOfRank(e, e.input(1), 2, "weights")[1]);
    const Ints sizes = e.intsAttributeOr("qkv_hidden_sizes", Ints(3, width / 3));
    if (sizes.size() != 3 || sizes[0] < 1 || sizes[0] > width / 2 || sizes[1] != sizes[0] ||
        sizes[2] != width - 2 * sizes[0]) {
        fail(fmt::format("the weights' {} columns do not split into queries, keys and values of {}", width,
                         toString(sizes)),
             "set qkv_hidden_sizes to three sizes that add up, the first two equal");
    }
    dimsOfRank(e, e.input(0), 3, "input");
    const auto part = [&](std::size_t i, std::string_view name) {
        const std::int64_t first = static_cast<std::int64_t>(i) * sizes[0];
        return splitHeads(e, slice(e, all, 2, first, first + sizes[i]), count, name);
    };
    Heads heads{part(0, "the queries"), part(1, "the keys"), part(2, "the values")};
    if (past) {
        dimsOfRank(e, past, 5, "past");
        const ValueId pastKey = e.emit("Gather", {past, integer(e, 0)});
        heads.prepend(e, pastKey, e.emit("Gather", {past, integer(e, 1)}));
    }
    e.setOutput(0, attend(e, heads, mask, bias));
    if (!e.wantsOutput(1)) return;
    e.setOutput(1, e.emit("Concat", {steps::unsqueezed(e, heads.key, {0}), steps::unsqueezed(e, heads.value, {0})},
                          {{"axis", 0}}));
}

void expandAttention(Expander& e) {
    checkAttributes(e, {"num_heads", "qkv_hidden_sizes", "rotary_embedding_dim"});
    refuseRotaryAndSharedCache(e);
    refuseOperand(e, 6, "past_sequence_length");
    const ValueId all = plus(e, e.emit("MatMul", {e.input(0), e.input(1)}), e.input(2));
    attendToProjected(e, all, e.input(3), e.input(4), e.input(5));
}

void expandQuantisedAttention(Expander& e) {
    checkAttributes(e, {"num_heads"});
    refuseRotaryAndSharedCache(e);
    const ValueId bias = requiredOperand(e, 2, "bias");
    const ValueId sums = e.emit("MatMulInteger", {e.input(0), e.input(1), e.input(6), e.input(7)});
    const ValueId real = steps::castTo(e, scaledSums(e, sums, e.input(3), e.input(4)), e.elementType(bias));
    attendToProjected(e, plus(e, real, bias), e.input(5), e.input(8), {});
}

/// MultiHeadAttention's first three operands by head, whichever way they come, with their biases added.
Heads headsOfOperands(Expander& e) {
    const std::int64_t count = positiveAttribute(e, "num_heads");
    // A packed operand is [batch, position, head, part, feature].
    const auto unpack = [&](ValueId packed, std::int64_t part) {
        return reshape(e, e.emit("Gather", {packed, integer(e, part)}, {{"axis", 3}}), {0, 0, -1});
    };
    Heads given{e.input(0)};
    if (e.dims(given.query).size() == 5) {
        refuseOperand(e, 1, "key, beside a packed query");
        given = {unpack(e.input(0), 0), unpack(e.input(0), 1), unpack(e.input(0), 2)};
    } else if (e.dims(requiredOperand(e, 1, "key")).size() == 5) {
        refuseOperand(e, 2, "value, beside a packed key");
        given = {e.input(0), unpack(e.input(1), 0), unpack(e.input(1), 1)};
    } else {
        given = {e.input(0), e.input(1), requiredOperand(e, 2, "value")};
    }
    const std::int64_t width = steps::fixedSize(dimsOfRank(e, given.query, 3, "query")[2]);
    const auto biased = [&](ValueId x, std::int64_t first, std::int64_t last, std::string_view name) {
        return splitHeads(e, plus(e, x, slice(e, e.input(3), 0, first, last)), count, name);
    };
    const ValueId query = biased(given.query, 0, width, "query");
    if (e.dims(given.key).size() == 4) {  // Kept from an earlier step of cross-attention, so already biased.
        dimsOfRank(e, given.value, 4, "value");
        refuseOperand(e, 6, "past_key, beside a key of rank 4");
        return {query, given.key, given.value};
    }
    return {query, biased(given.key, width, 2 * width, "key"),
            biased(given.value, 2 * width, limits::kElements, "value")};
}

void expandMultiHead(Expander& e) {
    checkAttributes(e, {"num_heads"});
    refuseOperand(e, 8, "past_sequence_length");
    refuseOperand(e, 9, "cache_indirection");
    Heads heads = headsOfOperands(e);
    if (e.hasInput(6) || e.hasInput(7)) {
        heads.prepend(e, requiredOperand(e, 6, "past_key"), requiredOperand(e, 7, "past_value"));
    }
    e.setOutput(0, attend(e, heads, e.input(4), e.input(5)));
    e.setOutput(1, heads.key);
    e.setOutput(2, heads.value);
}

void expandRotary(Expander& e) {
    checkAttributes(e);
    refuseUnlessDefault(e, "is_packed_batching");
    refuseUnlessDefault(e, "scale");
    const ValueId x = e.input(0);
    const bool byHead = e.dims(x).size() == 4;
    Attributes attributes{{"interleaved", e.attribute("interleaved")},
                          {"rotary_embedding_dim", e.attribute("rotary_embedding_dim")}};
    if (!byHead) {
        const std::int64_t width = steps::fixedSize(dimsOfRank(e, x, 3, "input")[2]);
        const std::int64_t pairs = steps::fixedSize(dimsOfRank(e, e.input(2), 2, "cos_cache")[1]);
        // Where whole heads turn, the cache's width gives their size.
        const bool whole = e.intAttribute("rotary_embedding_dim") == 0 && pairs > 0;
        attributes.set("num_heads", whole && e.intAttribute("num_heads") == 0 ? width / pairs / 2
                                                                              : positiveAttribute(e, "num_heads"));
    }
    const ValueId length = sizeOf(e, x, byHead ? 2 : 1);
    ValueId positions = e.input(1);
    if (e.dims(positions).size() < 2) positions = plus(e, countTo(e, length), reshape(e, positions, {}));  // The first.
    const ValueId shape = e.emit(
        "Concat", {steps::unsqueezed(e, sizeOf(e, x, 0), {0}), steps::unsqueezed(e, length, {0})}, {{"axis", 0}});
    e.setOutput(0, e.emit("RotaryEmbedding", {x, e.input(2), e.input(3), e.emit("Expand", {positions, shape})},
                          std::move(attributes)));
}

}  // namespace

void registerAttention(OpRegistry& ops) {
    Attributes defaults{{"mask_filter_value", -10000.0F}, {"scale", 0.0F}, {"unidirectional", 0}};
    define(ops, "MultiHeadAttention", OpCategory::Attention, {1, 10}, {1, 4}, expandMultiHead, defaults);
    defaults.set("do_rotary", 0);
    defaults.set("past_present_share_buffer", 0);
    define(ops, "Attention", OpCategory::Attention, {2, 7}, {1, 2}, expandAttention, defaults);
    define(ops, "QAttention", OpCategory::Attention, {5, 9}, {1, 2}, expandQuantisedAttention, defaults);
    define(ops, "RotaryEmbedding", OpCategory::Attention, 4, 1, expandRotary,
           {{"interleaved", 0},
            {"is_packed_batching", 0},
            {"num_heads", 0},
            {"rotary_embedding_dim", 0},
            {"scale", 1.0F}});
}

}  // namespace opscope::microsoft
