// Matrix products and convolutions of quantised operands. Each hands its operands, as float64, to the inference and
// the kernel of MatMul or Conv. Sums of products of 8-bit integers are exact there.
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ir/graph.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/elementwise/broadcast.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/quantisation/grid.h>
#include <opscope/ops/quantisation/groups.h>
#include <opscope/ops/reduce/term_error.h>

namespace opscope::quantisation {
namespace {

constexpr std::size_t kAbsent = kAnyNumber;
constexpr std::size_t kResultScale = 6;
constexpr std::size_t kResultZero = 7;
constexpr std::size_t kBias = 8;

/// Where one factor's parts are among the operands.
struct Factor {
    std::size_t values;
    std::size_t scale;
    std::size_t zero;
    /// The axis along which a vector of scales or zero points runs, if one may. Negative ones count from the end.
    std::optional<int> axis;
};

/// Which of the four ops a node is.
struct Form {
    explicit Form(const OpContext& context)
        : convolves(context.definition().category == OpCategory::Convolution),
          scaled(context.definition().name.starts_with("QLinear")),
          x(scaled ? Factor{0, 1, 2} : Factor{0, kAbsent, 2}),
          w(scaled ? Factor{3, 4, 5} : Factor{1, kAbsent, 3}) {
        if (!convolves) x.axis = -2;
        w.axis = convolves ? 0 : -1;
    }

    bool convolves;
    bool scaled;
    Factor x;
    Factor w;
};

/// The node as the MatMul or Conv of its two factors.
class PlainNode {
public:
    explicit PlainNode(const OpContext& context)
        : node_{.op = Form(context).convolves ? "Conv" : "MatMul",
                .inputs = {ValueId(0), ValueId(1)},
                .outputs = {ValueId(2)},
                .attributes = context.node().attributes} {}

    OpContext context() const { return {node_, *OpRegistry::global().find(node_)}; }

private:
    Node node_;
};

class PlainInference final : public InferContext {
public:
    using InferContext::InferContext;
    std::vector<Fact> inferBlock(BlockId /*block*/, std::vector<Fact> arguments) override { return arguments; }
};

class PlainCall final : public KernelContext {
public:
    using KernelContext::KernelContext;
    std::vector<Datum> callBlock(BlockId /*block*/, std::vector<Datum> arguments, std::int64_t /*iteration*/) override {
        return arguments;
    }
    std::uint64_t seed() const override { return 0; }
};

Tensor multiply(const OpContext& context, const Tensor& x, const Tensor& w, const Shape& shape) {
    const PlainNode plain(context);
    const std::array<Datum, 2> operands{x, w};
    PlainCall call(plain.context(), operands, {Type::fixed(ElementType::Float64, shape)});
    call.definition().kernel(call);
    return call.output(0);
}

/// The sizes under which a factor's scale or zero point broadcasts to it.
Dims alignedDims(Dims parameter, const Factor& factor, std::size_t rank) {
    if (parameter.size() == 1 && factor.axis) {
        parameter.resize(*factor.axis < 0 ? static_cast<std::size_t>(-*factor.axis) : rank, 1);
    }
    return parameter;
}

void checkParameter(const InferContext& context, const Factor& factor, std::size_t position) {
    if (!context.hasInput(position) || mayBeSingle(context.dims(position))) return;
    const Dims& values = context.dims(factor.values);
    const Dims aligned = alignedDims(context.dims(position), factor, values.size());
    bool fits = factor.axis && values.size() >= 2 && aligned.size() <= values.size();
    for (std::size_t back = 1; fits && back <= aligned.size(); ++back) {
        // A parameter must not vary along an axis that is summed over.
        const int axis = *factor.axis;
        const bool summed = axis == 0 ? back != values.size() : back == (axis == -1 ? 2U : 1U);
        const Dim& size = aligned[aligned.size() - back];
        fits = !provablyDifferent(size, 1) || (!summed && !provablyDifferent(size, values[values.size() - back]));
    }
    if (fits) return;
    fail(
        fmt::format("operand {}, of shape {}, does not fit operand {}, of shape {}", position,
                    toString(context.dims(position)), factor.values, toString(values)),
        factor.axis ? fmt::format("give one value, or one for each index of axis {}", *factor.axis) : "give one value");
}

void requireQuantised(const InferContext& context, std::size_t position, bool allowFloat) {
    const ElementType element = context.elementType(position);
    if (element == ElementType::Undefined) return;
    if ((isInteger(element) || (allowFloat && isFloat(element))) && bitWidth(element) == 8) return;
    fail(fmt::format("operand {} must be of an 8-bit {}type, but is {}", position, allowFloat ? "" : "integer ",
                     toString(element)),
         "quantise it first");
}

void inferProduct(InferContext& context) {
    const Form form(context);
    const ElementType element = form.scaled ? context.elementType(kResultZero) : ElementType::Int32;
    context.setOutput(0, Type::unranked(element));
    const bool allowFloat = form.scaled && !form.convolves;
    for (const Factor& factor : {form.x, form.w}) {
        requireQuantised(context, factor.values, allowFloat);
        context.requireElementType(factor.zero, context.elementType(factor.values));
        context.requireFloat(factor.scale);
    }

    const PlainNode plain(context);
    const Fact x{Type::tensor(ElementType::Float64, context.dims(form.x.values))};
    const Fact w{Type::tensor(ElementType::Float64, context.dims(form.w.values))};
    const std::array<const Fact*, 2> operands{&x, &w};
    PlainInference inner(plain.context(), operands);
    inner.definition().infer(inner);
    context.constraints() = inner.constraints();
    const Dims& dims = *inner.results()[0].type.dims;
    context.setOutput(0, element, dims);

    for (const Factor& factor : {form.x, form.w}) {
        checkParameter(context, factor, factor.scale);
        checkParameter(context, factor, factor.zero);
    }
    if (!form.scaled) return;
    requireQuantised(context, kResultZero, allowFloat);
    context.requireFloat(kResultScale);
    for (const std::size_t position : {kResultScale, kResultZero}) {
        if (mayBeSingle(context.dims(position))) continue;
        fail(fmt::format("operand {} has shape {}", position, toString(context.dims(position))),
             "give the result one scale and one zero point");
    }
    if (!context.hasInput(kBias)) return;
    context.requireElementType(kBias, ElementType::Int32);
    context.requireRank(kBias, 1, 1);
    context.unify(dims[1], context.dims(kBias)[0], "channel counts of the result and the bias");
}

/// One call's operands, with their bounds where those are being tracked.
class Product {
public:
    Product(const OpContext& context, std::vector<Datum> operands, Shape shape)
        : context_(context), form_(context), operands_(std::move(operands)), shape_(std::move(shape)) {}

    /// The real value of each sum.
    Tensor sums() const {
        Tensor result = multiply(context_, real(form_.x), real(form_.w), shape_);
        if (!operand(kBias)) return result;
        Tensor biased = Tensor::uninitialised(ElementType::Float64, shape_);
        const auto formula = [](double sum, double bias, double xScale, double wScale) {
            return sum + bias * xScale * wScale;
        };
        mapElements<double>(biased, formula, result, perChannel(kBias).tensor, perChannel(form_.x.scale).tensor,
                            perChannel(form_.w.scale).tensor);
        return biased;
    }

    /// How far the operands' bounds, and a relative error `perTerm` in each term, may move the sums.
    /// A term is off by at most dx (|w| + dw) + |x| dw.
    Tensor sumsBound(double perTerm) const {
        const Tensor dx = dequantisationBound(operand(form_.x.values), grid(form_.x), perTerm);
        const Tensor dw = dequantisationBound(operand(form_.w.values), grid(form_.w), 0);
        const auto widened = [&](const Factor& factor, const Tensor& error) {
            const Tensor values = real(factor);
            Tensor size = Tensor::uninitialised(ElementType::Float64, values.shape());
            mapElements<double>(size, [](double v, double e) { return std::abs(v) + e; }, values, error);
            return size;
        };
        Tensor bound = Tensor::uninitialised(ElementType::Float64, shape_);
        const auto formula = [](double fromX, double fromW, double bias, double biasError, double xScale, double xError,
                                double wScale, double wError) {
            const double most =
                (std::abs(bias) + biasError) * (std::abs(xScale) + xError) * (std::abs(wScale) + wError);
            return fromX + fromW + (most - std::abs(bias * xScale * wScale));
        };
        const bool biased = static_cast<bool>(operand(kBias));
        const Datum bias = perChannel(kBias);
        const Datum xScale = perChannel(biased ? form_.x.scale : kAbsent);
        const Datum wScale = perChannel(biased ? form_.w.scale : kAbsent);
        mapElements<double>(bound, formula, multiply(context_, dx, widened(form_.w, dw), shape_),
                            multiply(context_, widened(form_.x, {}), dw, shape_), bias.tensor, bias.bound,
                            xScale.tensor, xScale.bound, wScale.tensor, wScale.bound);
        return bound;
    }

    Grid resultGrid() const { return {shaped(kResultScale, {}), shaped(kResultZero, {})}; }

private:
    Datum operand(std::size_t position) const { return position < operands_.size() ? operands_[position] : Datum(); }

    /// An operand under another shape, or as a scalar if it has one element.
    Datum shaped(std::size_t position, const Shape& shape) const {
        const auto reshape = [&](const Tensor& tensor) {
            return tensor ? tensor.reshaped(tensor.size() == 1 ? Shape() : shape) : Tensor();
        };
        const Datum given = operand(position);
        return withBound(reshape(given.tensor), reshape(given.bound));
    }

    /// An operand that runs along a convolution's result channels.
    Datum perChannel(std::size_t position) const {
        if (!operand(position)) return {};
        Shape shape(shape_.size() - 1, 1);
        shape[0] = shape_[1];
        return shaped(position, shape);
    }

    Grid grid(const Factor& factor) const {
        const auto part = [&](std::size_t position) {
            const Dims dims = toDims(operand(position).tensor.shape());
            return shaped(position, *toShape(alignedDims(dims, factor, operand(factor.values).tensor.rank())));
        };
        return {form_.scaled ? part(factor.scale) : Tensor::filled(ElementType::Float64, {}, 1), part(factor.zero)};
    }

    Tensor real(const Factor& factor) const {
        const Tensor stored = operand(factor.values).tensor;
        Tensor values = Tensor::uninitialised(ElementType::Float64, stored.shape());
        if (values.size() > 0) dequantise(stored, grid(factor), values);
        return values;
    }

    const OpContext& context_;
    Form form_;
    std::vector<Datum> operands_;
    Shape shape_;
};

void runProduct(KernelContext& context) {
    std::vector<Datum> operands(context.inputCount());
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = withBound(context.input(i), {});
    const Product product(context, std::move(operands), context.outputShape(0));
    if (Form(context).scaled) {
        quantise(product.sums(), product.resultGrid(), ElementType::Float64, true, context.output(0));
    } else {  // Through int64, so that a sum wraps as a 32-bit accumulator does.
        mapElements<std::int64_t>(context.output(0), [](std::int64_t sum) { return sum; }, product.sums());
    }
}

void boundProduct(BoundContext& context) {
    const Form form(context);
    if (!form.scaled && context.exact()) return;
    std::vector<Datum> operands(context.inputCount());
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = withBound(context.input(i), context.inputBound(i));
    const Product product(context, std::move(operands), context.output(0).shape());
    if (!form.scaled) return context.setUnroundedBound(0, product.sumsBound(0));

    // Integers accumulate exactly, which leaves the roundings of the three scales' quotient and of its use.
    const bool rounds = isFloat(context.input(form.x.values).type()) || isFloat(context.input(form.w.values).type());
    const Tensor moved =
        rounds || !context.exact() ? product.sumsBound(rounds ? kRoundoffsPerTerm * context.unit() : 0) : Tensor();
    const double unit = std::max(context.unit(), unitRoundoff(context.input(kResultScale).type()));
    context.setUnroundedBound(0, quantisationBound(withBound(product.sums(), moved), product.resultGrid(), 6 * unit,
                                                   true, context.output(0)));
}

double productFlops(const CostContext& context) {
    const Form form(context);
    const PlainNode plain(context);
    const CostContext cost(plain.context(), {context.inputShape(form.x.values), context.inputShape(form.w.values)},
                           {context.outputShape(0)});
    return cost.definition().flops(cost);
}

}  // namespace

void registerProducts(OpRegistry& ops) {
    const auto add = [&](const char* name, OpCategory category, Arity inputs, const Attributes& defaults) {
        ops.add({.name = name,
                 .since = 10,
                 .category = category,
                 .inputs = inputs,
                 .defaults = defaults,
                 .infer = inferProduct,
                 .kernel = runProduct,
                 .bound = boundProduct,
                 .flops = productFlops});
    };
    const Attributes window{{"auto_pad", "NOTSET"}, {"group", 1}};
    add("MatMulInteger", OpCategory::MatrixProduct, {2, 4}, {});
    add("QLinearMatMul", OpCategory::MatrixProduct, 8, {});
    add("ConvInteger", OpCategory::Convolution, {2, 4}, window);
    add("QLinearConv", OpCategory::Convolution, {8, 9}, window);
}

}  // namespace opscope::quantisation
