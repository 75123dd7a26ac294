// Causal attention over a cache in which each sequence of the batch has its own length.
//
// seqlens_k holds the position of each sequence's last token, and total_sequence_length the longest one's length.
// If that equals the number of queries, they are a prompt, padded at the end, and the cache holds nothing yet.
// Otherwise the new tokens end at seqlens_k. The cache may be longer than what it holds.
#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/microsoft/heads.h>
#include <opscope/ops/steps.h>

namespace opscope::microsoft {
namespace {

enum Operand : std::uint8_t {
    Query,
    Key,
    Value,
    PastKey,
    PastValue,
    LastPositions,
    TotalLength,
    Cosines,
    Sines,
    PositionIds,
    Bias,
    HeadSink
};

/// Where the lengths are known, as they are before a run, rejects those that point outside the cache.
void checkLengths(const Expander& e) {
    const LazyTensor& lasts = e.fact(e.input(LastPositions)).constant;
    const LazyTensor& totals = e.fact(e.input(TotalLength)).constant;
    const Dim& queries = e.dims(e.input(Query))[1];
    const Dim room = e.hasInput(PastKey) ? dimsOfRank(e, e.input(PastKey), 4, "past_key")[2] : Dim(0);
    if (!lasts || !totals || lasts.whyUnavailable() || totals.whyUnavailable()) return;
    if (!queries.isConstant() || !room.isConstant()) return;
    const std::int64_t total = totals.load().getInt(0);
    const std::int64_t count = queries.value();
    for (const std::int64_t last : lasts.load().toInts()) {
        const bool inside = last >= 0 && last < total && total <= room.value() + count;
        if (inside && (total == count || last + 1 >= count)) continue;
        fail(fmt::format("seqlens_k of {} and total_sequence_length of {} do not fit {} new and {} cached positions",
                         last, total, count, room.value()),
             "set seqlens_k to each sequence's length less 1, and total_sequence_length to the longest length");
    }
}

/// The lengths of one call, as int64.
struct Lengths {
    explicit Lengths(Expander& e)
        : queries(sizeOf(e, e.input(Query), 1)),
          total(steps::castTo(e, reshape(e, requiredOperand(e, TotalLength, "total_sequence_length"), {}),
                              ElementType::Int64)),
          isPrompt(e.emit("Equal", {total, queries})) {
        const ValueId given = steps::castTo(e, requiredOperand(e, LastPositions, "seqlens_k"), ElementType::Int64);
        const ValueId batch = steps::unsqueezed(e, sizeOf(e, e.input(Query), 0), {0});
        last = e.emit("Reshape", {given, e.emit("Concat", {batch, e.ints({1})}, {{"axis", 0}})});
        past = e.emit("Where", {isPrompt, integer(e, 0), e.emit("Sub", {plus(e, last, integer(e, 1)), queries})});
        positions = plus(e, past, countTo(e, queries));
    }

    ValueId queries;
    ValueId total;
    ValueId isPrompt;
    ValueId last;       ///< [batch, 1]
    ValueId past;       ///< [batch, 1]: the tokens before the new ones.
    ValueId positions;  ///< [batch, queries]: where the new ones go.
};

ValueId rotate(Expander& e, ValueId x, const Lengths& lengths) {
    const ValueId cosines = requiredOperand(e, Cosines, "cos_cache");
    const std::int64_t pairs = steps::fixedSize(dimsOfRank(e, cosines, 2, "cos_cache")[1]);
    ValueId positions = lengths.positions;
    if (const ValueId given = e.input(PositionIds)) {  // A prompt heeds only the first, and counts on from it.
        const ValueId first = e.emit("Gather", {reshape(e, given, {-1}), integer(e, 0)});
        positions = e.emit("Where", {lengths.isPrompt, plus(e, positions, first), given});
    }
    return e.emit("RotaryEmbedding", {x, cosines, requiredOperand(e, Sines, "sin_cache"), positions},
                  {{"interleaved", e.attribute("rotary_interleaved")}, {"rotary_embedding_dim", 2 * pairs}});
}

/// Each sequence's cached tokens, then its new ones, then zeros. The cache never shrinks.
ValueId updatedCache(Expander& e, ValueId cache, ValueId fresh, const Lengths& lengths) {
    const ValueId room = cache ? sizeOf(e, cache, 2) : integer(e, 0);
    const ValueId joined = cache ? e.emit("Concat", {cache, fresh}, {{"axis", 2}}) : fresh;
    const ValueId rows = e.emit("Pad", {joined, e.ints({0, 0, 0, 0, 0, 0, 1, 0})});
    const ValueId slots = countTo(e, e.emit("Max", {lengths.total, room}));
    const ValueId amongNew = e.emit("Min", {e.emit("Sub", {slots, lengths.past}), lengths.queries});
    const ValueId sources = e.emit("Where", {e.emit("Less", {slots, lengths.past}), slots, plus(e, room, amongNew)});
    const ValueId picked =
        e.emit("GatherND", {steps::transposed(e, rows, {0, 2, 1, 3}), steps::unsqueezed(e, sources, {2})},
               {{"batch_dims", 1}});
    return steps::transposed(e, picked, {0, 2, 1, 3});
}

/// The filled part of a cache, with each head repeated for the query heads that share it.
ValueId sharedOut(Expander& e, ValueId cache, const Lengths& lengths, std::int64_t heads, std::int64_t group) {
    const ValueId filled = e.emit("Slice", {cache, e.ints({0}), steps::unsqueezed(e, lengths.total, {0}), e.ints({2})});
    if (group == 1) return filled;
    const ValueId owners = e.emit("Div", {countTo(e, integer(e, heads)), integer(e, group)});
    return e.emit("Gather", {filled, owners}, {{"axis", 1}});
}

ValueId visibleKeys(Expander& e, const Lengths& lengths) {
    const ValueId keys = countTo(e, lengths.total);
    const ValueId newest = steps::unsqueezed(e, e.emit("Min", {lengths.positions, lengths.last}), {1, 3});
    const ValueId causal = e.emit("LessOrEqual", {keys, newest});
    if (e.intAttribute("local_window_size") == -1) return causal;
    // The window counts the query's own position.
    const ValueId window = integer(e, positiveAttribute(e, "local_window_size"));
    return e.emit("And", {causal, e.emit("Greater", {keys, e.emit("Sub", {newest, window})})});
}

/// A sink is one more score in each row, which takes its share of the softmax and has no value.
ValueId weightsOf(Expander& e, ValueId scores) {
    if (!e.hasInput(HeadSink) && e.intAttribute("smooth_softmax") != 1) return e.emit("Softmax", {scores});
    const ValueId sink =
        e.hasInput(HeadSink) ? reshape(e, widen(e, e.input(HeadSink)), {-1, 1, 1}) : e.scalar(e.elementType(scores), 0);
    const ValueId shape = e.emit("Concat", {e.emit("Shape", {scores}, {{"end", 3}}), e.ints({1})}, {{"axis", 0}});
    const ValueId all = e.emit("Concat", {scores, e.emit("Expand", {sink, shape})}, {{"axis", 3}});
    return slice(e, e.emit("Softmax", {all}), 3, 0, -1);
}

void expandGroupQuery(Expander& e) {
    checkAttributes(e, {"num_heads", "kv_num_heads"});
    refuseUnlessDefault(e, "qk_output");
    const std::int64_t heads = positiveAttribute(e, "num_heads");
    const std::int64_t shared = positiveAttribute(e, "kv_num_heads");
    if (heads % shared != 0) {
        fail(fmt::format("{} query heads cannot share {} key heads", heads, shared),
             "make num_heads a multiple of kv_num_heads");
    }
    const bool packed = !e.hasInput(Key) && !e.hasInput(Value);
    const ValueId all = splitHeads(e, e.input(Query), packed ? heads + 2 * shared : heads, "query");
    ValueId query = packed ? slice(e, all, 1, 0, heads) : all;
    ValueId key =
        packed ? slice(e, all, 1, heads, heads + shared) : splitHeads(e, requiredOperand(e, Key, "key"), shared, "key");
    ValueId value = packed ? slice(e, all, 1, heads + shared, heads + 2 * shared)
                           : splitHeads(e, requiredOperand(e, Value, "value"), shared, "value");
    for (const ValueId fresh : {key, value}) {
        if (!provablyDifferent(e.dims(fresh)[2], e.dims(query)[2])) continue;
        fail("key and value must have as many positions as query", "use MultiHeadAttention for cross-attention");
    }
    if (e.hasInput(PastKey) != e.hasInput(PastValue)) fail("only one of past_key and past_value is given", "give both");

    const Lengths lengths(e);
    checkLengths(e);
    if (e.intAttribute("do_rotary") != 0) {
        query = rotate(e, query, lengths);
        key = rotate(e, key, lengths);
    }
    key = updatedCache(e, e.input(PastKey), key, lengths);
    value = updatedCache(e, e.input(PastValue), value, lengths);
    e.setOutput(1, key);
    e.setOutput(2, value);

    ValueId scores = scoresOf(e, query, sharedOut(e, key, lengths, heads, heads / shared));
    if (const double cap = e.floatAttribute("softcap"); cap > 0) {
        scores = times(e, e.emit("Tanh", {times(e, scores, 1 / cap)}), cap);
    }
    scores = hide(e, plus(e, scores, widen(e, e.input(Bias))), visibleKeys(e, lengths));
    e.setOutput(0, mixValues(e, weightsOf(e, scores), sharedOut(e, value, lengths, heads, heads / shared)));
}

}  // namespace

void registerGroupQueryAttention(OpRegistry& ops) {
    define(ops, "GroupQueryAttention", OpCategory::Attention, {1, 12}, {1, 4}, expandGroupQuery,
           {{"do_rotary", 0},
            {"local_window_size", -1},
            {"qk_output", 0},
            {"rotary_interleaved", 0},
            {"scale", 0.0F},
            {"smooth_softmax", -1},
            {"softcap", 0.0F}});
}

}  // namespace opscope::microsoft
