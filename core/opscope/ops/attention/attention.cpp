#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/attention/heads.h>
#include <opscope/ops/reduce/spread.h>
#include <opscope/ops/steps.h>

namespace opscope::attention {
namespace {

using namespace steps;

enum Operand : unsigned { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kLengths };
constexpr std::size_t kScoresResult = 3;

// From this version on, a mask with too few columns hides the remaining keys. Before, it must broadcast.
constexpr int kShortMasksSince = 24;
constexpr double kHidden = -std::numeric_limits<double>::infinity();

void checkOptions(const InferContext& context) {
    if (context.hasInput(kPastKey) != context.hasInput(kPastValue)) {
        fail("only one of past_key and past_value is given", "give both or neither");
    }
    if (context.hasInput(kPastKey) && context.hasInput(kLengths)) {
        fail("nonpad_kv_seqlen is given together with past_key", "keep the cache either inside the op or outside it");
    }
    if (const std::int64_t mode = context.intAttribute("qk_matmul_output_mode"); mode < 0 || mode > 3) {
        fail(fmt::format("qk_matmul_output_mode is {}", mode), "use 0, 1, 2 or 3");
    }
    if (context.hasAttribute("softmax_precision") && !isFloat(context.elementTypeAttribute("softmax_precision"))) {
        fail("softmax_precision is not a float type", "name a float type, or leave it out");
    }
}

/// The sizes of the new keys or values once the past ones are put before them.
Dims withPast(InferContext& context, Dims dims, Operand position) {
    if (!context.hasInput(position)) return dims;
    context.requireRank(position, 4, 4);
    const Dims past = context.ranked(position) ? context.dims(position) : Dims(4);
    for (const std::size_t axis : {0, 1, 3}) {
        dims[axis] = context.unify(dims[axis], past[axis], fmt::format("new and past sizes of axis {}", axis));
    }
    dims[2] = past[2] + dims[2];
    return dims;
}

void checkMask(InferContext& context, Dims scores) {
    if (!context.hasInput(kMask)) return;
    if (context.elementType(kMask) != ElementType::Bool) context.requireNumber(kMask);
    if (!context.ranked(kMask) || context.rank(kMask) == 0) return;
    const Dim& columns = context.dims(kMask).back();
    const Dim missing = scores.back() - columns;
    if (context.version() >= kShortMasksSince && missing.isConstant() && missing.value() > 0) scores.back() = columns;
    requireSpreadsOver(context, kMask, scores, "attn_mask");
    // A mask that is an input is nearly always meant to cover every key, which tells how large to generate it.
    if (columns.isSymbolic() && missing.isSymbolic()) context.unify(columns, scores.back(), "mask and key lengths");
}

void inferAttention(InferContext& context) {
    const ElementType element = context.commonElementType({kQuery, kKey, kPastKey});
    const ElementType valueElement = context.commonElementType({kValue, kPastValue});
    context.requireFloat(kQuery);
    context.requireFloat(kValue);
    checkOptions(context);
    context.setOutput(2, Type::unranked(valueElement));

    const Dims q = dimsByHead(context, kQuery, "q_num_heads");
    for (const Operand other : {kKey, kValue}) context.requireRank(other, context.rank(kQuery), context.rank(kQuery));
    const Dims k = withPast(context, dimsByHead(context, kKey, "kv_num_heads"), kPastKey);
    const Dims v = withPast(context, dimsByHead(context, kValue, "kv_num_heads"), kPastValue);
    const Dim batch = context.unify(context.unify(q[0], k[0], "batch sizes"), v[0], "batch sizes");
    const Dim shared = context.unify(k[1], v[1], "the numbers of key and value heads");
    const Dim keys = context.unify(k[2], v[2], "the lengths of the keys and values");
    context.unify(q[3], k[3], "the head sizes of the queries and keys");
    if (shared.is(0) || (shared.isConstant() && q[1].isConstant() && q[1].value() % shared.value() != 0)) {
        fail(fmt::format("{} query heads cannot share {} key heads", toString(q[1]), toString(shared)),
             "make the first a multiple of the second");
    }
    const Dims scores{batch, q[1], q[2], keys};
    checkMask(context, scores);
    if (context.hasInput(kLengths)) {
        context.requireElementType(kLengths, ElementType::Int64);
        context.requireRank(kLengths, 1, 1);
        if (context.ranked(kLengths)) context.unify(batch, context.dims(kLengths)[0], "batch sizes");
    }
    const bool packed = context.rank(kQuery) == 3;
    context.setOutput(0, element, packed ? Dims{batch, q[2], q[1] * v[3]} : Dims{batch, q[1], q[2], v[3]});
    context.setOutput(1, element, k);
    context.setOutput(2, valueElement, v);
    context.setOutput(kScoresResult, element, scores);
}

/// 0, 1, 2, ... along one axis of `value`.
ValueId positionsAlong(Expander& e, ValueId value, std::int64_t axis) {
    const ValueId size = e.emit("Squeeze", {sizeOfAxis(e, value, axis)});
    return e.emit("Range", {e.scalar(ElementType::Int64, 0), size, e.scalar(ElementType::Int64, 1)});
}

/// The past and new keys or values, which are also a result, with each head repeated for the queries that share it.
ValueId present(Expander& e, Operand fresh, Operand past, ValueId q) {
    ValueId all = splitHeads(e, e.input(fresh), "kv_num_heads");
    if (e.hasInput(past)) all = e.emit("Concat", {e.input(past), all}, {{"axis", 2}});
    e.setOutput(fresh, all);
    all = castTo(e, all, e.elementType(q));
    if (provablyEqual(e.dims(all)[1], e.dims(q)[1])) return all;
    const ValueId group = e.emit("Div", {sizeOfAxis(e, q, 1), sizeOfAxis(e, all, 1)});
    return e.emit("Gather", {all, e.emit("Div", {positionsAlong(e, q, 1), group})}, {{"axis", 1}});
}

ValueId scaled(Expander& e, ValueId q) {
    const ElementType type = e.elementType(q);
    if (e.hasAttribute("scale")) return e.emit("Mul", {q, e.scalar(type, e.floatAttribute("scale"))});
    return e.emit("Div", {q, e.emit("Sqrt", {castTo(e, sizeOfAxis(e, q, 3), type)})});
}

ValueId keepWhere(Expander& e, ValueId visible, ValueId scores) {
    return e.emit("Where", {visible, scores, e.scalar(e.elementType(scores), kHidden)});
}

ValueId applyMask(Expander& e, ValueId scores) {
    ValueId mask = e.input(kMask);
    const bool flags = e.elementType(mask) == ElementType::Bool;
    if (!flags) mask = castTo(e, mask, e.elementType(scores));
    const Dims& dims = e.dims(mask);
    if (e.version() >= kShortMasksSince && !dims.empty() && !provablyEqual(dims.back(), e.dims(scores)[3])) {
        const ValueId missing = e.emit("Sub", {sizeOfAxis(e, scores, 3), sizeOfAxis(e, mask, -1)});
        const ValueId pads = e.emit("Concat", {e.ints({0}), missing}, {{"axis", 0}});
        mask = e.emit("Pad", {mask, pads, e.scalar(e.elementType(mask), flags ? 0 : kHidden), e.ints({-1})});
    }
    return flags ? keepWhere(e, mask, scores) : e.emit("Add", {scores, mask});
}

ValueId hideKeys(Expander& e, ValueId scores) {
    if (e.hasInput(kMask)) scores = applyMask(e, scores);
    if (e.intAttribute("is_causal") != 0) {
        // Query i sees the past, and new keys up to number i.
        ValueId last = unsqueezed(e, positionsAlong(e, scores, 2), {1});
        if (e.hasInput(kPastKey)) last = e.emit("Add", {last, sizeOfAxis(e, e.input(kPastKey), 2)});
        scores = keepWhere(e, e.emit("LessOrEqual", {positionsAlong(e, scores, 3), last}), scores);
    }
    if (e.hasInput(kLengths)) {
        const ValueId lengths = unsqueezed(e, e.input(kLengths), {1, 2, 3});
        scores = keepWhere(e, e.emit("Less", {positionsAlong(e, scores, 3), lengths}), scores);
    }
    return scores;
}

ValueId capped(Expander& e, ValueId scores) {
    if (!(e.floatAttribute("softcap") > 0)) return scores;
    const ValueId cap = e.scalar(e.elementType(scores), e.floatAttribute("softcap"));
    return e.emit("Mul", {e.emit("Tanh", {e.emit("Div", {scores, cap})}), cap});
}

ValueId softmax(Expander& e, ValueId scores) {
    const ElementType type = e.elementType(scores);
    // A wider type would leave the value as it is, but hold backends to an accuracy that the scores do not have.
    const ElementType asked = e.hasAttribute("softmax_precision") ? e.elementTypeAttribute("softmax_precision") : type;
    return castTo(e, e.emit("Softmax", {bitWidth(asked) < bitWidth(type) ? castTo(e, scores, asked) : scores}), type);
}

void expandAttention(Expander& e) {
    const ValueId q = widened(e, splitHeads(e, e.input(kQuery), "q_num_heads"));
    const ValueId k = present(e, kKey, kPastKey, q);
    const ValueId v = present(e, kValue, kPastValue, q);
    const ValueId products = e.emit("MatMul", {scaled(e, q), e.emit("Transpose", {k}, {{"perm", Ints{0, 1, 3, 2}}})});
    // The specification caps after masking, so a cap raises a hidden score from -infinity to -softcap.
    const ValueId masked = hideKeys(e, products);
    const ValueId limited = capped(e, masked);
    const ValueId weights = softmax(e, limited);
    setNarrowed(e, 0, joinHeads(e, e.emit("MatMul", {weights, v})));
    const std::vector<ValueId> stages{products, masked, limited, weights};
    setNarrowed(e, kScoresResult, stages.at(static_cast<std::size_t>(e.intAttribute("qk_matmul_output_mode"))));
}

}  // namespace

void registerScaledDotProduct(OpRegistry& ops) {
    for (const int since : {23, kShortMasksSince}) {
        ops.add({.name = "Attention",
                 .since = since,
                 .category = OpCategory::Attention,
                 .inputs = {3, since < kShortMasksSince ? 6 : 7},
                 .outputs = {1, 4},
                 .defaults = {{"is_causal", 0}, {"qk_matmul_output_mode", 0}, {"softcap", 0.0F}},
                 .infer = inferAttention,
                 .expand = expandAttention});
    }
}

}  // namespace opscope::attention
