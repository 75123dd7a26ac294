#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ops/control/parts.h>
#include <opscope/ops/control/trips.h>
#include <opscope/ops/stablehlo/region_ops.h>

namespace opscope::hlo_regions {
namespace {

void requireType(const Type& type, const Type& expected, std::string_view what) {
    if (contradicts(type, expected))
        fail(fmt::format("{} must be {}, but is {}", what, toString(expected), toString(type)));
}

void requireCondition(const Type& type) {
    requireType(type, Type::tensor(ElementType::Bool, {}), "the condition");
}

std::vector<Fact> inferReturning(InferContext& context, BlockId block, std::vector<Fact> arguments, std::size_t count,
                                 std::string_view what) {
    std::vector<Fact> results = context.inferBlock(block, std::move(arguments));
    if (results.size() != count)
        fail(fmt::format("{} returns {}, but must return {}", what, countOf(results.size(), "value"), count));
    return results;
}

void inferWhile(InferContext& context) {
    const std::size_t count = context.inputCount();
    requireCounts(context, count, count);
    std::vector<Fact> state;
    for (std::size_t k = 0; k < count; ++k) {
        // A size that is written as dynamic may change from trip to trip.
        const Type written = writtenType(context, k);
        requireType(context.type(k), written, fmt::format("operand {}", k));
        state.push_back({written.kind != TypeKind::Unknown ? written : context.type(k)});
        context.setOutput(k, state[k].type);
    }
    requireCondition(inferReturning(context, context.attribute("cond").asBlock(), state, 1, "the condition")[0].type);
    const std::vector<Fact> next =
        inferReturning(context, context.attribute("body").asBlock(), state, count, "the body");
    for (std::size_t k = 0; k < count; ++k)
        requireType(next[k].type, state[k].type, fmt::format("the body's result {}", k));
}

void runWhile(KernelContext& context) {
    const BlockId condition = context.attribute("cond").asBlock();
    const BlockId body = context.attribute("body").asBlock();
    std::vector<Datum> state;
    for (std::size_t k = 0; k < context.inputCount(); ++k) state.push_back(context.datum(k));
    bool inDoubt = false;
    control::TripCount count;
    for (std::int64_t trip = 0;; ++trip) {
        const Datum going = context.callBlock(condition, state, trip)[0];
        requireCondition(typeOf(going));
        inDoubt = inDoubt || going.bound;
        if (going.tensor.getInt(0) == 0) break;
        count.reach(trip == control::kTripOfDoubt && control::whileConditionIsFixed(context) ? INT64_MAX : trip + 1);
        state = context.callBlock(body, std::move(state), trip);
    }
    context.results() = std::move(state);
    control::doubtResults(context, inDoubt);
}

bool isIf(const OpContext& context) {
    return context.definition().name == "if";
}

/// In the order in which the operand, as a number, chooses them.
std::vector<BlockId> branchesOf(const OpContext& context) {
    if (isIf(context)) return {context.attribute("false_branch").asBlock(), context.attribute("true_branch").asBlock()};
    std::vector<BlockId> branches;
    for (const Attribute& branch : context.attribute("branches").asList()) branches.push_back(branch.asBlock());
    if (branches.empty()) fail("the node has no branches");
    return branches;
}

void inferBranches(InferContext& context) {
    if (!context.hasInput(0)) fail("the operand that chooses the branch is omitted");
    if (isIf(context)) {
        requireCondition(context.type(0));
    } else {
        requireType(context.type(0), Type::tensor(ElementType::Int32, {}), "the index");
    }
    const std::vector<BlockId> branches = branchesOf(context);
    for (const BlockId branch : branches) {
        const std::vector<Fact> given = inferReturning(context, branch, {}, context.outputCount(), "a branch");
        for (std::size_t k = 0; k < given.size(); ++k) {
            requireType(given[k].type, writtenType(context, k), fmt::format("a branch's result {}", k));
            context.setOutput(
                k, branch == branches[0] ? given[k].type : generalise(context.results()[k].type, given[k].type));
        }
    }
}

void runBranch(KernelContext& context) {
    const std::vector<BlockId> branches = branchesOf(context);
    const auto index = static_cast<std::size_t>(context.input(0).getInt(0));
    context.results() = context.callBlock(index < branches.size() ? branches[index] : branches.back(), {}, 0);
    control::doubtResults(context, static_cast<bool>(context.datum(0).bound));
}

void inferTuple(InferContext& context) {
    std::vector<Type> members;
    for (std::size_t k = 0; k < context.inputCount(); ++k) members.push_back(context.type(k));
    context.setOutput(0, Type::tuple(std::move(members)));
}

void runTuple(KernelContext& context) {
    std::vector<Datum> members;
    for (std::size_t k = 0; k < context.inputCount(); ++k) members.push_back(context.datum(k));
    context.setOutput(0, Datum::container(TypeKind::Tuple, std::move(members)));
}

void inferTupleElement(InferContext& context) {
    const Type& tuple = context.type(0);
    const std::int64_t index = context.intAttribute("index");
    if (tuple.kind == TypeKind::Unknown) return context.setOutput(0, writtenType(context, 0));
    if (tuple.kind != TypeKind::Tuple) fail(fmt::format("the operand must be a tuple, but is {}", toString(tuple)));
    if (index < 0 || index >= std::ssize(tuple.items))
        fail(fmt::format("{} has no element {}", toString(tuple), index));
    context.setOutput(0, tuple.items[static_cast<std::size_t>(index)]);
}

void runTupleElement(KernelContext& context) {
    context.setOutput(0, context.datum(0).items[static_cast<std::size_t>(context.intAttribute("index"))]);
}

void inferBarrier(InferContext& context) {
    requireCounts(context, context.inputCount(), context.inputCount());
    for (std::size_t k = 0; k < context.inputCount(); ++k) context.setOutput(k, context.type(k));
}

void runBarrier(KernelContext& context) {
    for (std::size_t k = 0; k < context.inputCount(); ++k) context.setOutput(k, context.datum(k));
}

void inferToken(InferContext& context) {
    for (std::size_t k = 0; k < context.inputCount(); ++k) requireType(context.type(k), Type::token(), "each operand");
    context.setOutput(0, Type::token());
}

void runToken(KernelContext& context) {
    context.setOutput(0, Datum::container(TypeKind::Token, {}));
}

}  // namespace

void registerControl(OpRegistry& ops) {
    const auto add = [&](const char* name, OpCategory category, Arity inputs, Arity outputs,
                         void (*infer)(InferContext&), void (*kernel)(KernelContext&)) {
        addOp(ops, {.name = name,
                    .category = category,
                    .inputs = inputs,
                    .outputs = outputs,
                    .infer = infer,
                    .kernel = kernel});
    };
    add("while", OpCategory::ControlFlow, kAny, kAny, inferWhile, runWhile);
    add("if", OpCategory::ControlFlow, 1, kAny, inferBranches, runBranch);
    add("case", OpCategory::ControlFlow, 1, kAny, inferBranches, runBranch);
    add("optimization_barrier", OpCategory::ControlFlow, kAny, kAny, inferBarrier, runBarrier);
    add("after_all", OpCategory::ControlFlow, kAny, 1, inferToken, runToken);
    add("create_token", OpCategory::ControlFlow, 0, 1, inferToken, runToken);
    add("tuple", OpCategory::Movement, kAny, 1, inferTuple, runTuple);
    add("get_tuple_element", OpCategory::Movement, 1, 1, inferTupleElement, runTupleElement);
}

}  // namespace opscope::hlo_regions
