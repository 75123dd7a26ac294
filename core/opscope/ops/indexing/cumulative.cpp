#include <opscope/ops/bound_context.h>
#include <opscope/ops/indexing/common.h>
#include <opscope/ops/indexing/groups.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/term_error.h>
#include <opscope/ops/scalars.h>

namespace opscope::indexing {
namespace {

bool multiplies(const OpContext& context) {
    return context.definition().name == "CumProd";
}

void inferCumulative(InferContext& context) {
    context.requireNumber(0);
    context.requireInteger(1);
    const Dim axis = singleValue(context, 1, "the axis");
    if (axis.isConstant()) checkedAxis(axis.value(), context.rank(0));
    context.setOutput(0, context.elementType(0), context.dims(0));
}

/// Walks each lane with a running state of its own: `absorb` takes an element in, and `emit` writes one out.
template <class State, class Absorb, class Emit>
void sweep(const OpContext& context, const Shape& shape, const Tensor& listedAxis, const State& start,
           const Absorb& absorb, const Emit& emit) {
    const std::size_t axis = checkedAxis(listedAxis.getInt(0), shape.size());
    const auto length = static_cast<std::size_t>(shape[axis]);
    const std::size_t inner = countOfAxes(shape, axis + 1, shape.size());
    const std::size_t lanes = countOfAxes(shape, 0, axis) * inner;
    const bool exclusive = context.intAttribute("exclusive") != 0;
    const bool reverse = context.intAttribute("reverse") != 0;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
        State state = start;
        for (std::size_t step = 0; step < length; ++step) {
            const std::size_t i = (lane / inner * length + (reverse ? length - 1 - step : step)) * inner + lane % inner;
            if (exclusive) emit(state, i);
            absorb(state, i);
            if (!exclusive) emit(state, i);
        }
    }
}

/// Integers run as unsigned ones, which wrap.
template <class Number, class Running>
void accumulateAs(KernelContext& context) {
    const Tensor& x = context.input(0);
    std::vector<Number> terms(x.size());
    std::vector<Number> results(x.size());
    x.read(0, terms);
    const bool product = multiplies(context);
    sweep(
        context, x.shape(), context.input(1), Running(product ? 1 : 0),
        [&](Running& running, std::size_t i) {
            const auto term = static_cast<Running>(terms[i]);
            running = product ? running * term : running + term;
        },
        [&](Running running, std::size_t i) { results[i] = static_cast<Number>(running); });
    context.output(0).write(0, std::span<const Number>(results));
}

void runCumulative(KernelContext& context) {
    if (isFloat(context.input(0).type())) return accumulateAs<double, double>(context);
    accumulateAs<std::int64_t, std::uint64_t>(context);
}

void boundCumulative(BoundContext& context) {
    const Tensor& x = context.input(0);
    if (!isFloat(x.type()) || !context.exact({1})) return boundExact(context);
    const std::vector<double> terms = x.toDoubles();
    const Terms operand{terms, context.inputBound(0).as<double>()};
    Tensor bound = Tensor::uninitialised(ElementType::Float64, x.shape());
    const std::span<double> widths = bound.mutableAs<double>();
    if (multiplies(context)) {
        sweep(
            context, x.shape(), context.input(1), TrackedProduct(context.unit()),
            [&](TrackedProduct& product, std::size_t i) { product.multiply(terms[i], operand.bound(i)); },
            [&](const TrackedProduct& product, std::size_t i) { widths[i] = product.error(); });
    } else {
        sweep(
            context, x.shape(), context.input(1), TrackedSum(),
            [&](TrackedSum& sum, std::size_t i) { sum.add(terms[i], operand.bound(i)); },
            [&](const TrackedSum& sum, std::size_t i) { widths[i] = sum.error(context.unit()); });
    }
    context.setBound(0, std::move(bound));
}

}  // namespace

void registerCumulativeOps(OpRegistry& ops) {
    OpDef op{.name = "CumSum",
             .since = 11,
             .category = OpCategory::Reduction,
             .inputs = 2,
             .defaults = {{"exclusive", 0}, {"reverse", 0}},
             .infer = inferCumulative,
             .kernel = runCumulative,
             .bound = boundCumulative};
    ops.add(op);
    op.name = "CumProd";
    op.since = 26;
    ops.add(std::move(op));
}

}  // namespace opscope::indexing
