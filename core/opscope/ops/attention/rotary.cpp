#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/attention/heads.h>
#include <opscope/ops/reduce/spread.h>
#include <opscope/ops/steps.h>

namespace opscope::attention {
namespace {

using namespace steps;

enum Operand : unsigned { kInput, kCosines, kSines, kPositions };

void inferRotary(InferContext& context) {
    context.commonElementType({kInput, kCosines, kSines});
    context.requireFloat(kInput);
    const Dims x = dimsByHead(context, kInput, "num_heads");
    context.setOutput(0, context.type(kInput));
    const std::int64_t asked = context.intAttribute("rotary_embedding_dim");
    const Dim rotated = asked != 0 ? Dim(asked) : x[3];
    if (asked < 0 || (rotated.isConstant() && rotated.value() % 2 != 0) ||
        (x[3].isConstant() && asked > x[3].value())) {
        fail(fmt::format("{} of a head's {} elements cannot be rotated in pairs", toString(rotated), toString(x[3])),
             "make rotary_embedding_dim even, and no larger than the head size");
    }
    const bool indexed = context.hasInput(kPositions);
    if (indexed) {
        context.requireInteger(kPositions);
        context.requireRank(kPositions, 2, 2);
        requireSpreadsOver(context, kPositions, {x[0], x[2]}, "position_ids");
    }
    for (const Operand cache : {kCosines, kSines}) {
        context.requireRank(cache, indexed ? 2 : 3, indexed ? 2 : 3);
        const Dim pairs = context.unify(context.dims(cache).back(), floorDiv(rotated, 2),
                                        "a cache's last size and the number of rotated pairs");
        if (!indexed) requireSpreadsOver(context, cache, {x[0], x[2], pairs}, "a cache");
    }
}

/// As [batch, 1, sequence, pairs].
ValueId factorsFrom(Expander& e, Operand cache) {
    ValueId rows = e.input(cache);
    if (e.hasInput(kPositions)) rows = e.emit("Gather", {rows, e.input(kPositions)});
    return unsqueezed(e, widened(e, rows), {1});
}

void expandRotary(Expander& e) {
    const ValueId x = widened(e, splitHeads(e, e.input(kInput), "num_heads"));
    const ValueId cosines = factorsFrom(e, kCosines);
    const ValueId sines = factorsFrom(e, kSines);
    const ValueId pairs = sizeOfAxis(e, cosines, 3);
    const ValueId rotated = e.emit("Add", {pairs, pairs});
    const auto part = [&](ValueId start, ValueId end, std::int64_t step) {
        return e.emit("Slice", {x, start, end, e.ints({3}), e.ints({step})});
    };
    const bool interleaved = e.intAttribute("interleaved") != 0;
    const ValueId first = interleaved ? part(e.ints({0}), rotated, 2) : part(e.ints({0}), pairs, 1);
    const ValueId second = interleaved ? part(e.ints({1}), rotated, 2) : part(pairs, rotated, 1);
    const ValueId real = e.emit("Sub", {e.emit("Mul", {cosines, first}), e.emit("Mul", {sines, second})});
    const ValueId imaginary = e.emit("Add", {e.emit("Mul", {sines, first}), e.emit("Mul", {cosines, second})});

    const std::int64_t axis = interleaved ? 4 : 3;
    const ValueId stacked =
        e.emit("Concat", {unsqueezed(e, real, {axis}), unsqueezed(e, imaginary, {axis})}, {{"axis", axis}});
    ValueId y = e.emit("Reshape", {stacked, e.ints({0, 0, 0, -1})});
    if (e.intAttribute("rotary_embedding_dim") != 0) {
        y = e.emit("Concat", {y, part(rotated, sizeOfAxis(e, x, 3), 1)}, {{"axis", 3}});
    }
    setNarrowed(e, 0, joinHeads(e, y));
}

}  // namespace

void registerRotaryEmbedding(OpRegistry& ops) {
    ops.add({.name = "RotaryEmbedding",
             .since = 23,
             .category = OpCategory::Attention,
             .inputs = {3, 4},
             .defaults = {{"interleaved", 0}, {"rotary_embedding_dim", 0}},
             .infer = inferRotary,
             .expand = expandRotary});
}

}  // namespace opscope::attention
