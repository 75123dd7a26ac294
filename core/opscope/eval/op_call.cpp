#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/eval/expansion.h>
#include <opscope/eval/narrowing.h>
#include <opscope/eval/op_call.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/stablehlo/region_host.h>
#include <opscope/tensor/allocation.h>

namespace opscope {
namespace {

/// Only where every size is known. In floating point, since the product may overflow.
bool hasTooManyElements(const Dims& sizes) {
    double count = 1;
    for (const Dim& size : sizes) count *= size.isConstant() ? static_cast<double>(size.value()) : 0;
    return count > static_cast<double>(limits::kElements);
}

class Inference final : public InferContext {
public:
    Inference(const OpContext& context, std::span<const Fact* const> operands, BlockCaller& caller)
        : InferContext(context, operands), caller_(caller) {}

    std::vector<Fact> inferBlock(BlockId block, std::vector<Fact> arguments) override {
        return caller_.inferBlock(block, std::move(arguments));
    }

    void run() {
        checkArity(definition(), node());
        try {
            definition().infer(*this);
        } catch (const RankUnknown&) {
            for (Fact& result : results()) {
                if (result.type.kind == TypeKind::Unknown) result.type = Type::unranked(type(0).element);
            }
        }
        for (const Fact& result : results()) {
            if (!result.type.dims) continue;
            const Dims& sizes = *result.type.dims;
            if (sizes.size() > limits::kRank)
                fail(fmt::format("a result's rank is past the limit of {}", limits::kRank));
            if (std::any_of(sizes.begin(), sizes.end(),
                            [](const Dim& dim) { return dim.isConstant() && dim.value() < 0; })) {
                fail(fmt::format("a result would have a negative size: {}", toString(result.type)),
                     "check the node's attributes against its operands' shapes");
            }
            if (hasTooManyElements(sizes)) {
                fail(fmt::format("the result {} {}", toString(result.type), kPastElementLimit),
                     "check the sizes of the node's operands, and those that it is given as values");
            }
        }
    }

private:
    BlockCaller& caller_;
};

class Regions : public RegionHost {
public:
    Regions(BlockCaller& caller, bool trackErrors) : runner_(caller), trackErrors_(trackErrors) {}

    const Graph& graph() const override { return runner_.graph(); }
    std::vector<Datum> callRegion(BlockId block, std::vector<Datum> arguments) override {
        return runner_.callUnobserved(block, std::move(arguments), trackErrors_);
    }

private:
    BlockCaller& runner_;
    bool trackErrors_;
};

class KernelCall final : public KernelContext, public Regions {
public:
    KernelCall(const OpContext& context, std::span<const Datum> operands, std::vector<Type> types, BlockCaller& caller)
        : KernelContext(context, operands, std::move(types)), Regions(caller, false), caller_(caller) {}

    std::vector<Datum> callBlock(BlockId block, std::vector<Datum> arguments, std::int64_t iteration) override {
        return caller_.callBlock(block, std::move(arguments), iteration);
    }
    std::uint64_t seed() const override { return caller_.seed(); }

private:
    BlockCaller& caller_;
};

class BoundCall final : public BoundContext, public Regions {
public:
    BoundCall(const OpContext& context, std::span<const Datum> operands, std::span<Datum> results, double roundoff,
              BlockCaller& caller)
        : BoundContext(context, operands, results, roundoff), Regions(caller, true), caller_(caller) {}

    std::vector<Tensor> rerun(std::vector<Tensor> operands, const Attributes& replaced) override {
        Node changed = node();
        changed.inputs.clear();
        for (const Tensor& operand : operands) changed.inputs.push_back(operand ? ValueId(0) : ValueId());
        for (const NamedAttribute& attribute : replaced) changed.attributes.set(attribute.name, attribute.value);
        const std::vector<Datum> data(operands.begin(), operands.end());
        std::vector<Tensor> tensors;
        for (Datum& result : callKernel(definition(), changed, data, caller_))
            tensors.push_back(std::move(result.tensor));
        return tensors;
    }

private:
    BlockCaller& caller_;
};

void boundMovement(BoundContext& context) {
    if (context.exact()) return;
    std::vector<Tensor> operands;
    for (std::size_t position = 0; position < context.inputCount(); ++position) {
        const Tensor& operand = context.input(position);
        const Tensor& bound = context.inputBound(position);
        if (operand && context.definition().moves.contains(position)) {
            operands.push_back(bound ? bound : Tensor(ElementType::Float64, operand.shape()));
        } else if (bound && !context.definition().typeOnly.contains(position)) {
            return context.setUnbounded();  // An index or a size is in doubt.
        } else {
            operands.push_back(operand);
        }
    }
    std::vector<Tensor> bounds = context.rerun(std::move(operands), {});
    for (std::size_t position = 0; position < bounds.size(); ++position) {
        if (bounds[position].type() == ElementType::Float64) context.setUnroundedBound(position, bounds[position]);
    }
}

bool isSmall(const Type& type) {
    if (!type.dims || type.element == ElementType::Undefined) return false;
    const Dim count = product(*type.dims);
    return count.isConstant() && count.value() <= static_cast<std::int64_t>(kMostTrackedElements);
}

/// Runs the kernel during inference, where operands and results are small and the operands are known. Symbolic
/// sizes pass through a kernel that only moves elements as indices into a table.
void fold(Inference& context, BlockCaller& caller) {
    const OpDef& op = context.definition();
    if (op.kernel == nullptr || op.random || op.category == OpCategory::ControlFlow) return;
    if (!subgraphsOf(context.node()).empty()) return;  // Inference cannot run a region.
    bool symbolic = false;
    for (std::size_t position = 0; position < context.inputCount(); ++position) {
        if (!context.hasInput(position)) continue;
        const Fact& operand = context.fact(position);
        if (op.typeOnly.contains(position)) {
            if (!operand.type.fixedShape() || operand.type.element == ElementType::Undefined) return;
            continue;
        }
        const bool moved = op.moves.contains(position) && isInteger(operand.type.element);
        if ((!operand.constant && !moved && !(op.moves.contains(position) && operand.elements)) ||
            !isSmall(operand.type))
            return;
        symbolic = symbolic || !operand.constant;
    }
    for (const Fact& result : context.results()) {
        if (result.constant || result.elements || !isSmall(result.type)) return;
    }

    Dims table{0};
    std::vector<Datum> operands(context.inputCount());
    for (std::size_t position = 0; position < operands.size(); ++position) {
        if (!context.hasInput(position)) continue;
        const Type& type = context.type(position);
        if (op.typeOnly.contains(position)) {
            operands[position] = Tensor::wrap(type.element, *type.fixedShape(), nullptr);
        } else if (symbolic && op.moves.contains(position)) {
            Ints handles;
            const std::optional<Dims> elements =
                isFloat(type.element) ? elementwise::realSizes(context, position) : context.elements(position);
            if (!elements) return;
            for (const Dim& element : *elements) {
                handles.push_back(std::ssize(table));
                table.push_back(element);
            }
            operands[position] = Tensor::fromInts(ElementType::Int64, *type.fixedShape(), handles);
        } else {
            operands[position] = context.constant(position);
        }
        if (!operands[position] || type.element == ElementType::String || isComplex(type.element)) return;
    }
    const std::vector<Datum> results = callKernel(op, context.node(), operands, caller);
    for (std::size_t position = 0; position < results.size(); ++position) {
        if (!symbolic) {
            context.results()[position].constant = results[position].tensor;
        } else if (results[position].tensor) {
            Dims elements;
            for (const std::int64_t handle : results[position].tensor.toInts()) {
                elements.push_back(handle >= 0 && handle < std::ssize(table) ? table[handle] : Dim());
            }
            context.setElements(position, std::move(elements));
        }
    }
}

std::string describeArity(Arity arity) {
    if (arity.least == arity.most) return std::to_string(arity.least);
    return arity.most == kAnyNumber ? fmt::format("{} or more", arity.least)
                                    : fmt::format("{} to {}", arity.least, arity.most);
}

}  // namespace

std::vector<Fact> BlockCaller::inferBlock(
    BlockId block, std::vector<Fact> /*arguments*/) {  // NOLINT(performance-unnecessary-value-param)
    return std::vector<Fact>(graph()[block].outputs.size());
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::vector<Datum> BlockCaller::callBlock(BlockId /*block*/, std::vector<Datum> /*arguments*/,
                                          std::int64_t /*iteration*/) {
    fail("a subgraph cannot run here");
}

std::vector<Datum> BlockCaller::callUnobserved(BlockId block, std::vector<Datum> arguments, bool /*trackErrors*/) {
    return callBlock(block, std::move(arguments), 0);
}

void checkArity(const OpDef& op, const Node& node) {
    const auto check = [&](const std::vector<ValueId>& values, Arity arity, const char* noun) {
        std::ptrdiff_t count = std::ssize(values);
        while (count > arity.most && !values[count - 1]) --count;
        if (count < arity.least || count > arity.most) {
            fail(fmt::format("the node has {}, and {} takes {}", countOf(count, noun), op.name, describeArity(arity)));
        }
    };
    check(node.inputs, op.inputs, "operand");
    check(node.outputs, op.outputs, "result");
    if (op.category == OpCategory::ControlFlow) return;  // Loop's leading operands are optional.
    for (int position = 0; position < op.inputs.least; ++position) {
        if (!node.inputs[position]) fail(fmt::format("operand {} is omitted, and {} needs it", position, op.name));
    }
}

OperandFacts::OperandFacts(std::span<const Datum> operands) {
    facts.reserve(operands.size());
    for (const Datum& operand : operands) {
        facts.push_back({typeOf(operand), operand.tensor});
        pointers.push_back(operand ? &facts.back() : nullptr);
    }
}

std::vector<Fact> inferOp(const OpDef& op, const Node& node, std::span<const Fact* const> operands, BlockCaller& caller,
                          std::vector<DimConstraint>* constraints) {
    if (op.infer == nullptr) {
        std::vector<Fact> results(node.outputs.size());
        const std::optional<Expansion> expansion = expandNode(caller.graph(), node, operands);
        for (std::size_t position = 0, next = 0; expansion && position < results.size(); ++position) {
            if (node.outputs[position])
                results[position] = expansion->facts[expansion->graph.main().outputs[next++].index()];
        }
        return results;
    }
    Inference context(OpContext(node, op), operands, caller);
    context.run();
    fold(context, caller);
    if (constraints != nullptr) *constraints = std::move(context.constraints());
    return std::move(context.results());
}

std::vector<Datum> callKernel(const OpDef& op, const Node& node, std::span<const Datum> operands, BlockCaller& caller) {
    const OperandFacts known(operands);
    Inference inference(OpContext(node, op), known.pointers, caller);
    inference.run();
    std::vector<Type> types;
    bool allEmpty = op.category != OpCategory::ControlFlow;
    for (Fact& result : inference.results()) {
        const std::optional<Shape> shape = result.type.fixedShape();
        allEmpty = allEmpty && shape && elementCount(*shape) == 0;
        types.push_back(std::move(result.type));
    }
    KernelCall call(OpContext(node, op), operands, std::move(types), caller);
    if (!allEmpty) op.kernel(call);
    for (std::size_t position = 0; position < node.outputs.size(); ++position) {
        if (allEmpty) call.output(position);
        if (node.outputs[position] && !call.results()[position]) {
            fail(fmt::format("the reference kernel of {} does not compute result {}", op.name, position));
        }
    }
    return std::move(call.results());
}

void addBounds(const OpDef& op, const Node& node, std::span<const Datum> operands, std::span<Datum> results,
               Precision precision, BlockCaller& caller) {
    bool floats = false;
    bool narrow = false;
    bool containers = false;
    bool empty = true;
    const auto note = [&](const Datum& datum) {
        floats = floats || isFloat(datum.tensor.type());
        narrow = narrow || (isFloat(datum.tensor.type()) && datum.tensor.type() != ElementType::Float64);
        containers = containers || (datum && !datum.tensor);
    };
    for (std::size_t position = 0; position < operands.size(); ++position) {
        if (!op.typeOnly.contains(position)) note(operands[position]);
    }
    for (const Datum& result : results) {
        if (op.category != OpCategory::Constant) note(result);
        empty = empty && result.tensor.size() == 0 && result.items.empty();
    }
    if (empty) return;
    double unit = unitRoundoff(floats && !narrow ? ElementType::Float64 : ElementType::Float32);
    const bool lowered = narrow && precision != Precision::Float32;
    // A recurrent op rounds its state at each step. A sum allows 32 units a term, so this is two narrow roundoffs.
    if (lowered && op.category == OpCategory::Recurrent) unit = unitRoundoff(precision) / 16;
    // Batch normalisation may be folded into a factor and an offset of the narrow type. It allows 8 units on each.
    if (lowered && op.name == "BatchNormalization" && narrowsOperand(op, 0, precision))
        unit = unitRoundoff(precision) / 8;
    const std::vector<Datum> widened = lowered ? widenOperands(op, operands, precision) : std::vector<Datum>();
    BoundCall context(OpContext(node, op), lowered ? std::span<const Datum>(widened) : operands, results, unit, caller);
    if (op.bound != nullptr) {
        op.bound(context);
    } else if (!containers && op.category != OpCategory::ControlFlow) {  // Else the bounds travel with the data.
        if (!op.moves.empty()) {
            boundMovement(context);
        } else if (floats || op.random || !context.exact()) {
            context.setUnbounded();
        }
    }
    if (precision != Precision::Float32) widenResults(context, results, precision);
}

Attributes callAttributes(const Function& function, const Node& call) {
    Attributes attributes = function.parameters;
    for (const NamedAttribute& given : call.attributes) attributes.set(given.name, given.value);
    return attributes;
}

std::optional<Node> resolveReferences(const Node& node, const Attributes* call) {
    std::optional<Node> resolved;
    for (const NamedAttribute& attribute : node.attributes) {
        if (attribute.value.kind() != AttributeKind::Reference) continue;
        if (!resolved) resolved = node;
        const Attribute* given = call != nullptr ? call->find(attribute.value.asString()) : nullptr;
        if (given != nullptr && given->kind() != AttributeKind::None) {
            resolved->attributes.set(attribute.name, *given);
        } else {
            resolved->attributes.erase(attribute.name);
        }
    }
    return resolved;
}

void checkCall(const Block& block, std::size_t inputs, std::size_t outputs) {
    if (block.inputs.size() != inputs) {
        fail(fmt::format("the body {} takes {}, but is given {}", quote(block.name),
                         countOf(block.inputs.size(), "input"), inputs));
    }
    if (block.outputs.size() < outputs) {
        fail(fmt::format("the body {} gives {}, but {} are used", quote(block.name),
                         countOf(block.outputs.size(), "output"), outputs));
    }
}

}  // namespace opscope
