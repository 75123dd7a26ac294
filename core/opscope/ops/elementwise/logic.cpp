#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/elementwise/groups.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/kernel_context.h>

namespace opscope::elementwise {
namespace {

/// A comparison is the set of orders for which it holds. NaN is in none of them.
enum Order : unsigned { Below = 1, Same = 2, Above = 4 };

template <unsigned Holds>
struct Compare {
    template <class T>
    bool operator()(T a, T b) const {
        return ((Holds & Below) != 0 && a < b) || ((Holds & Same) != 0 && a == b) || ((Holds & Above) != 0 && a > b);
    }
};

unsigned possibleOrders(const Dim& a, const Dim& b) {
    unsigned orders = Below | Same | Above;
    if (provablyAtLeast(a, b)) orders &= Same | Above;
    if (provablyAtLeast(b, a)) orders &= Below | Same;
    if (provablyAtLeast(a - 1, b) || provablyAtLeast(b - 1, a) || provablyDifferent(a, b)) orders &= Below | Above;
    return orders;
}

unsigned possibleOrders(Interval a, Interval b) {
    if (!a.bounded() || !b.bounded()) return Below | Same | Above;
    const bool overlap = a.low() <= b.high() && b.low() <= a.high();
    return (a.low() < b.high() ? Below : 0U) | (overlap ? Same : 0U) | (a.high() > b.low() ? Above : 0U);
}

template <unsigned Holds>
void inferComparison(InferContext& context) {
    const ElementType element = context.commonElementType({0, 1});
    if (element != ElementType::Bool && !(Holds == Same && element == ElementType::String)) context.requireNumber(0);
    inferBroadcast(context, ElementType::Bool);
    followSizes(context, [](std::span<const Dim> x) {
        const unsigned orders = possibleOrders(x[0], x[1]);
        if ((orders & Holds) == 0) return Dim(0);
        return (orders & ~Holds) == 0 ? Dim(1) : Dim();
    });
}

void compareStrings(const Tensor& a, const Tensor& b, Tensor& equal) {
    const Broadcast left(a.shape(), equal.shape());
    const Broadcast right(b.shape(), equal.shape());
    for (std::size_t i = 0; i < equal.size(); ++i) {
        equal.setInt(i, a.strings()[left.sourceOf(i)] == b.strings()[right.sourceOf(i)] ? 1 : 0);
    }
}

template <unsigned Holds>
void runComparison(KernelContext& context) {
    const Tensor& a = context.input(0);
    if (a.type() == ElementType::String) {
        compareStrings(a, context.input(1), context.output(0));
    } else {
        mapExactly(a.type(), context.output(0), Compare<Holds>(), a, context.input(1));
    }
}

template <unsigned Holds>
void boundComparison(BoundContext& context) {
    if (context.exact()) return;
    boundByIntervals<0, 1>(context, [](Interval a, Interval b) {
        if (!a.bounded() || !b.bounded()) return kUnbounded;
        const unsigned orders = possibleOrders(a, b);
        return (orders & Holds) != 0 && (orders & ~Holds) != 0 ? 1.0 : 0.0;
    });
}

constexpr auto kAnd = [](std::int64_t a, std::int64_t b) { return a & b; };
constexpr auto kOr = [](std::int64_t a, std::int64_t b) { return a | b; };
constexpr auto kXor = [](std::int64_t a, std::int64_t b) { return a ^ b; };

/// Whether one operand's value settles the result, as false does for And.
template <const auto& Gate>
bool settles(std::int64_t value) {
    return Gate(value, 0) == Gate(value, 1);
}

template <const auto& Gate>
void inferLogic(InferContext& context) {
    context.requireElementType(0, ElementType::Bool);
    context.requireElementType(1, ElementType::Bool);
    inferBroadcast(context, ElementType::Bool);
    followSizes(context, [](std::span<const Dim> x) {
        if (x[0].isConstant() && x[1].isConstant()) return Dim(Gate(x[0].value(), x[1].value()));
        for (const Dim& operand : x) {
            if (operand.isConstant() && settles<Gate>(operand.value())) return operand;
        }
        return Dim();
    });
}

template <const auto& Gate>
void runLogic(KernelContext& context) {
    const auto formula = [](std::int64_t a, std::int64_t b) { return Gate(a != 0, b != 0); };
    mapElements<std::int64_t>(context.output(0), formula, context.input(0), context.input(1));
}

template <const auto& Gate>
void boundLogic(BoundContext& context) {
    if (context.exact()) return;
    boundByIntervals<0, 1>(context, [](Interval a, Interval b) {
        const auto decides = [](Interval x) { return x.exact() && settles<Gate>(x.value != 0); };
        if (decides(a) || decides(b)) return 0.0;
        return a.bounded() && b.bounded() ? std::max(a.error, b.error) : kUnbounded;
    });
}

void inferNot(InferContext& context) {
    context.requireElementType(0, ElementType::Bool);
    inferSameShape(context, ElementType::Bool);
    followSizes(context, [](std::span<const Dim> x) { return 1 - x[0]; });
}

void runNot(KernelContext& context) {
    mapElements<std::int64_t>(context.output(0), [](std::int64_t x) { return x == 0; }, context.input(0));
}

/// For Not and BitwiseNot, which both subtract their operand from a constant.
void boundComplement(BoundContext& context) {
    if (!context.exact()) context.setUnroundedBound(0, context.inputBound(0));
}

void inferBitwise(InferContext& context) {
    context.requireInteger(0);
    inferBroadcast(context, context.commonElementType(Operands::all()));
}

template <const auto& Gate>
void runBitwise(KernelContext& context) {
    mapElements<std::int64_t>(context.output(0), Gate, context.input(0), context.input(1));
}

void runBitwiseNot(KernelContext& context) {
    mapElements<std::int64_t>(context.output(0), [](std::int64_t x) { return ~x; }, context.input(0));
}

void boundBitwise(BoundContext& context) {
    if (context.exact()) return;
    boundByIntervals<0, 1>(context, [](Interval a, Interval b) { return a.exact() && b.exact() ? 0 : kUnbounded; });
}

bool shiftsLeft(const OpContext& context) {
    const std::string& direction = context.stringAttribute("direction");
    if (direction != "LEFT" && direction != "RIGHT") {
        fail(fmt::format("direction is {}", quote(direction)), "use 'LEFT' or 'RIGHT'");
    }
    return direction == "LEFT";
}

void inferBitShift(InferContext& context) {
    shiftsLeft(context);
    inferBitwise(context);
}

// A shift by the type's width or more moves every bit out. A signed number keeps its sign as it moves right.
void runBitShift(KernelContext& context) {
    const bool left = shiftsLeft(context);
    const bool hasSign = !isUnsigned(context.input(0).type());
    const auto formula = [&](std::uint64_t x, std::uint64_t places) -> std::uint64_t {
        if (left) return places < 64 ? x << places : 0;
        if (hasSign) return static_cast<std::uint64_t>(static_cast<std::int64_t>(x) >> (places < 64 ? places : 63));
        return places < 64 ? x >> places : 0;
    };
    mapElements<std::uint64_t>(context.output(0), formula, context.input(0), context.input(1));
}

void inferClassification(InferContext& context) {
    context.requireFloat(0);
    inferSameShape(context, ElementType::Bool);
}

void runIsNaN(KernelContext& context) {
    mapElements<double>(context.output(0), [](double x) { return std::isnan(x); }, context.input(0));
}

void runIsInf(KernelContext& context) {
    const bool negative = context.intAttribute("detect_negative") != 0;
    const bool positive = context.intAttribute("detect_positive") != 0;
    const auto formula = [&](double x) { return std::isinf(x) && (x < 0 ? negative : positive); };
    mapElements<double>(context.output(0), formula, context.input(0));
}

void boundClassification(BoundContext& context) {
    if (context.exact()) return;
    boundByIntervals<0>(context, [](Interval x) { return x.bounded() ? 0 : kUnbounded; });
}

}  // namespace

void registerLogic(OpRegistry& ops) {
    const auto add = [&](OpDef op) {
        op.category = OpCategory::Elementwise;
        ops.add(std::move(op));
    };
    const auto comparison = [&]<unsigned Holds>(const char* name, int since, Compare<Holds>) {
        add({.name = name,
             .since = since,
             .inputs = 2,
             .infer = inferComparison<Holds>,
             .kernel = runComparison<Holds>,
             .bound = boundComparison<Holds>,
             .commutative = Holds == Same});
    };
    comparison("Equal", kNumpyBroadcasting, Compare<Same>());
    comparison("Less", kNumpyBroadcasting, Compare<Below>());
    comparison("Greater", kNumpyBroadcasting, Compare<Above>());
    comparison("LessOrEqual", 12, Compare<Below | Same>());
    comparison("GreaterOrEqual", 12, Compare<Above | Same>());

    const auto gate = [&](const char* name, int since, auto infer, auto kernel, auto bound) {
        add({.name = name,
             .since = since,
             .inputs = 2,
             .infer = infer,
             .kernel = kernel,
             .bound = bound,
             .commutative = true});
    };
    gate("And", kNumpyBroadcasting, inferLogic<kAnd>, runLogic<kAnd>, boundLogic<kAnd>);
    gate("Or", kNumpyBroadcasting, inferLogic<kOr>, runLogic<kOr>, boundLogic<kOr>);
    gate("Xor", kNumpyBroadcasting, inferLogic<kXor>, runLogic<kXor>, boundLogic<kXor>);
    gate("BitwiseAnd", 18, inferBitwise, runBitwise<kAnd>, boundBitwise);
    gate("BitwiseOr", 18, inferBitwise, runBitwise<kOr>, boundBitwise);
    gate("BitwiseXor", 18, inferBitwise, runBitwise<kXor>, boundBitwise);

    add({.name = "Not", .infer = inferNot, .kernel = runNot, .bound = boundComplement});
    add({.name = "BitwiseNot", .since = 18, .infer = inferBitwise, .kernel = runBitwiseNot, .bound = boundComplement});
    add({.name = "BitShift",
         .since = 11,
         .inputs = 2,
         .infer = inferBitShift,
         .kernel = runBitShift,
         .bound = boundBitwise});
    add({.name = "IsNaN", .since = 9, .infer = inferClassification, .kernel = runIsNaN, .bound = boundClassification});
    add({.name = "IsInf",
         .since = 10,
         .defaults = {{"detect_negative", 1}, {"detect_positive", 1}},
         .infer = inferClassification,
         .kernel = runIsInf,
         .bound = boundClassification});
}

}  // namespace opscope::elementwise
