// Sequences and optionals.
#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/ops/control/groups.h>
#include <opscope/ops/control/parts.h>
#include <opscope/ops/scalars.h>

namespace opscope::control {
namespace {

void requirePosition(const InferContext& context, std::size_t operand) {
    context.requireInteger(operand);
    requireOneElement(context, operand, "the position");
}

/// The place in operand 0 that an operand names, or else the last. `pastEnd` allows the place after the last member.
std::ptrdiff_t placeOf(const KernelContext& context, std::size_t operand, bool pastEnd) {
    const std::int64_t length = std::ssize(context.datum(0).items);
    const std::int64_t last = pastEnd ? length : length - 1;
    if (last < 0) fail("the sequence is empty", "test its SequenceLength first");
    const std::int64_t place = context.hasInput(operand) ? context.input(operand).getInt(0) : last;
    if (place < -length || place > last) {
        fail(fmt::format("position {} is outside a sequence of length {}", place, length),
             fmt::format("use a position from {} to {}", -length, last));
    }
    return place < 0 ? place + length : place;
}

/// For an op that goes by the length of operand 0 and by a position.
void doubtWithPlace(KernelContext& context, std::size_t operand) {
    doubtResults(context, context.datum(0).bound || context.datum(operand).bound);
}

void setSequence(KernelContext& context, std::vector<Datum> members) {
    const ElementType element = context.outputType(0).items[0].element;
    context.setOutput(0, Datum::container(TypeKind::Sequence, std::move(members), element));
}

void inferEmpty(InferContext& context) {
    context.setOutput(0, Type::sequence(Type::unranked(context.elementTypeAttribute("dtype"))));
}

void inferConstruct(InferContext& context) {
    const ElementType element = context.commonElementType(Operands::all());
    Type member = context.type(0);
    for (std::size_t k = 1; k < context.inputCount(); ++k) {
        if (!context.hasInput(k)) fail(fmt::format("operand {} is omitted", k), "remove it from the node's inputs");
        member = generalise(member, context.type(k));
    }
    context.setOutput(0, Type::sequence(refine(std::move(member), Type::unranked(element))));
}

void runConstruct(KernelContext& context) {
    std::vector<Datum> members;
    for (std::size_t k = 0; k < context.inputCount(); ++k) members.push_back(context.datum(k));
    setSequence(context, std::move(members));
}

void inferInsert(InferContext& context) {
    const Type member = memberType(context, 0);
    context.requireElementType(1, member.element);
    requirePosition(context, 2);
    const ElementType element = member.element != ElementType::Undefined ? member.element : context.elementType(1);
    context.setOutput(0, Type::sequence(refine(generalise(member, context.type(1)), Type::unranked(element))));
}

void runInsert(KernelContext& context) {
    std::vector<Datum> members = context.datum(0).items;
    members.insert(members.begin() + placeOf(context, 2, true), context.datum(1));
    setSequence(context, std::move(members));
    doubtWithPlace(context, 2);
}

void inferAt(InferContext& context) {
    requirePosition(context, 1);
    context.setOutput(0, memberType(context, 0));
}

void runAt(KernelContext& context) {
    context.setOutput(0, context.datum(0).items[static_cast<std::size_t>(placeOf(context, 1, false))]);
    doubtWithPlace(context, 1);
}

void inferErase(InferContext& context) {
    requirePosition(context, 1);
    context.setOutput(0, Type::sequence(memberType(context, 0)));
}

void runErase(KernelContext& context) {
    std::vector<Datum> members = context.datum(0).items;
    members.erase(members.begin() + placeOf(context, 1, false));
    setSequence(context, std::move(members));
    doubtWithPlace(context, 1);
}

void inferLength(InferContext& context) {
    memberType(context, 0);
    context.setOutput(0, ElementType::Int64, {});
}

void runLength(KernelContext& context) {
    context.output(0).setInt(0, std::ssize(context.datum(0).items));
    doubtResults(context, static_cast<bool>(context.datum(0).bound));
}

bool dropsAxis(const OpContext& context) {
    return !context.hasInput(1) && context.intAttribute("keepdims") == 0;
}

/// The size that all parts of an axis share, if they do. Throws if the split does not fit the axis.
Dim commonPartSize(const InferContext& context, const Dim& total) {
    if (!context.hasInput(1)) return 1;
    const std::optional<Ints> split = context.ints(1);
    if (!split) return {};
    if (context.rank(1) == 0) {
        const std::int64_t size = split->front();
        if (size <= 0) fail(fmt::format("the parts' size is {}", size), "make it 1 or more");
        return size == 1 || (total.isConstant() && total.value() % size == 0) ? Dim(size) : Dim();
    }
    Dim sum = 0;
    for (const std::int64_t size : *split) sum = size < 0 ? Dim() : sum + size;
    if (sum.isUnknown() || provablyDifferent(sum, total)) {
        fail(fmt::format("an axis of size {} does not split into {}", printable(toString(total)), toString(*split)),
             "give sizes of 0 or more that add up to the axis");
    }
    const bool alike =
        !split->empty() && std::count(split->begin(), split->end(), split->front()) == std::ssize(*split);
    return alike ? Dim(split->front()) : Dim();
}

void inferSplit(InferContext& context) {
    context.requireInteger(1);
    context.requireRank(1, 0, 1);
    context.setOutput(0, Type::sequence(Type::unranked(context.elementType(0))));
    Dims dims = context.dims(0);
    const std::int64_t axis = context.intAttribute("axis");
    Dim& size = dims[checkedAxis(axis, dims.size())];
    size = commonPartSize(context, size);
    const Type part = Type::tensor(context.elementType(0), std::move(dims));
    context.setOutput(0, Type::sequence(dropsAxis(context) ? itemType(part, axis) : part));
}

void runSplit(KernelContext& context) {
    const Datum& whole = context.datum(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), whole.tensor.rank());
    const std::int64_t total = whole.tensor.shape()[axis];
    Ints sizes = context.hasInput(1) ? context.input(1).toInts() : Ints{1};
    if (context.input(1).rank() == 0) {
        const std::int64_t size = sizes.front();
        if (total / size > limits::kSequenceMembers)
            fail(fmt::format("the sequence would be past the limit of {} members",
                             withCommas(limits::kSequenceMembers)));
        sizes.assign(static_cast<std::size_t>(total / size), size);
        if (total % size != 0) sizes.push_back(total % size);
    }
    std::vector<Datum> members;
    std::int64_t start = 0;
    for (const std::int64_t size : sizes) {
        members.push_back(dropsAxis(context) ? itemOf(whole, axis, start) : sliceOf(whole, axis, start, size));
        start += size;
    }
    setSequence(context, std::move(members));
    doubtResults(context, static_cast<bool>(context.datum(1).bound));
}

void inferConcat(InferContext& context) {
    Type member = memberType(context, 0);
    const std::int64_t axis = context.intAttribute("axis");
    if (context.intAttribute("new_axis") == 0) member = itemType(std::move(member), axis);
    context.setOutput(0, stackedType(member, axis, Dim()));
}

void runConcat(KernelContext& context) {
    const Datum& sequence = context.datum(0);
    if (sequence.items.empty()) fail("the sequence is empty, so the result has no shape", "give it a member");
    context.setOutput(0, join(sequence.items, context.intAttribute("axis"), context.intAttribute("new_axis") != 0,
                              "the sequence's members"));
    doubtResults(context, static_cast<bool>(sequence.bound));
}

void inferOptional(InferContext& context) {
    context.setOutput(0, Type::optional(context.hasInput(0) ? context.type(0) : context.attribute("type").asType()));
}

void runOptional(KernelContext& context) {
    std::vector<Datum> held;
    if (context.hasInput(0)) held.push_back(context.datum(0));
    context.setOutput(0, Datum::container(TypeKind::Optional, std::move(held), context.outputType(0).items[0].element));
}

// A plain tensor or sequence counts as a full optional. The specification says so from opset 18, but before that too
// a Loop may hand one to a body that takes an optional.
void inferHasElement(InferContext& context) {
    context.setOutput(0, ElementType::Bool, {});
}

void runHasElement(KernelContext& context) {
    const Datum& operand = context.datum(0);
    const bool optional = operand.kind == TypeKind::Optional;
    context.output(0).setInt(0, operand && !(optional && operand.items.empty()) ? 1 : 0);
    doubtResults(context, optional && operand.bound);
}

void inferGetElement(InferContext& context) {
    const Type& type = context.type(0);
    if (type.kind != TypeKind::Optional) return context.setOutputFact(0, context.fact(0));
    if (!type.items.empty()) context.setOutput(0, type.items.front());
}

void runGetElement(KernelContext& context) {
    const Datum& operand = context.datum(0);
    if (operand.kind != TypeKind::Optional) return context.setOutput(0, operand);
    if (operand.items.empty()) fail("the optional is empty", "test it with OptionalHasElement first");
    context.setOutput(0, operand.items.front());
}

void keepBounds(BoundContext& /*context*/) {}

}  // namespace

void registerContainers(OpRegistry& ops) {
    const auto add = [&](const char* name, int since, Arity inputs, void (*infer)(InferContext&),
                         void (*kernel)(KernelContext&), Attributes defaults = {}) {
        ops.add({.name = name,
                 .since = since,
                 .category = OpCategory::Movement,
                 .inputs = inputs,
                 .defaults = std::move(defaults),
                 .infer = infer,
                 .kernel = kernel,
                 .bound = keepBounds});
    };
    add("SequenceEmpty", 11, 0, inferEmpty, runConstruct, {{"dtype", static_cast<int>(ElementType::Float32)}});
    add("SequenceConstruct", 11, {1, kAnyNumber}, inferConstruct, runConstruct);
    add("SequenceInsert", 11, {2, 3}, inferInsert, runInsert);
    add("SequenceAt", 11, 2, inferAt, runAt);
    add("SequenceErase", 11, {1, 2}, inferErase, runErase);
    add("SequenceLength", 11, 1, inferLength, runLength);
    add("SplitToSequence", 11, {1, 2}, inferSplit, runSplit, {{"axis", 0}, {"keepdims", 1}});
    add("ConcatFromSequence", 11, 1, inferConcat, runConcat, {{"new_axis", 0}});
    add("Optional", 15, {0, 1}, inferOptional, runOptional);
    add("OptionalHasElement", 15, {0, 1}, inferHasElement, runHasElement);
    add("OptionalGetElement", 15, 1, inferGetElement, runGetElement);
}

}  // namespace opscope::control
