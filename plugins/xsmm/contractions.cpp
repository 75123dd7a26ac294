// Conv, ConvTranspose, Gemm and MatMul. A product with constant weights runs as a 1x1 convolution.
#include <algorithm>

#include <opscope/base/error.h>
#include <opscope/conv/from_onnx.h>
#include <opscope/conv/planner.h>
#include <opscope/conv/steps.h>

#include "gemm.h"
#include "lowering.h"

namespace opscope::xsmm {
namespace {

/// The weights, and the transpositions that take them to the internal layout.
struct Weights {
    Value value;
    std::vector<Transposition> route;
};

ElementType storedType(const Lowering& lowering, const Node& node) {
    const std::int32_t type = lowering.settings().storageOf(node.output());
    if (type == OPSCOPE_FLOAT16) return ElementType::Float16;
    return type == OPSCOPE_BFLOAT16 ? ElementType::BFloat16 : ElementType::Float32;
}

conv::OnnxConv describeConv(const Node& node) {
    const auto list = [&](std::string_view name) {
        const auto given = node.attribute(name).ints();
        return Dims(given.begin(), given.end());
    };
    return {.transposed = node.op() == "ConvTranspose",
            .input = dimsOf(node.input(0)),
            .weights = dimsOf(node.input(1)),
            .group = node.attribute("group").intOr(1),
            .autoPad = std::string(node.attribute("auto_pad").stringOr("NOTSET")),
            .strides = list("strides"),
            .dilations = list("dilations"),
            .pads = list("pads"),
            .outputPadding = list("output_padding"),
            .outputShape = list("output_shape")};
}

conv::ConvPlan choosePlan(const Settings& settings, const Node& node, const conv::ConvParams& params) {
    const auto named = settings.nodePlans.find(node.name());
    const std::optional<conv::ConvPlan> forced = named == settings.nodePlans.end() ? settings.plan : named->second;
    if (!forced) return conv::weighPlans(params).front().plan;
    try {
        conv::planSteps(params, *forced);
    } catch (const Error& error) {
        throw std::invalid_argument("the plan is illegal for " + std::string(node.op()) + " '" +
                                    std::string(node.name()) + "' (#" + std::to_string(node.id()) +
                                    "): " + error.diagnostic().cause);
    }
    return *forced;
}

std::vector<float> arrangedWeights(const Weights& weights) {
    std::vector<float> arranged(static_cast<std::size_t>(elementCount(weights.value.shape())));
    weights.route.front()(Floats(weights.value).all().data(), arranged.data());
    for (std::size_t i = 1; i < weights.route.size(); ++i) {
        const std::vector<float> before = arranged;
        weights.route[i](before.data(), arranged.data());
    }
    return arranged;
}

void emitConvolution(Lowering& lowering, const char* what, const conv::ConvParams& params, const conv::ConvPlan& plan,
                     BufferId x, const Weights& weights, Epilogue epilogue) {
    Schedule& schedule = lowering.schedule();
    const bool repacks = !weights.value.isConstant();
    const auto convolution = std::make_shared<Convolution>(
        params, plan, repacks ? nullptr : arrangedWeights(weights).data(), lowering.settings().threads);
    schedule.needScratch(convolution->scratchBytes());

    BufferId w = x;
    if (repacks) {
        w = lowering.operand(weights.value, Layout::Plain);
        for (const Transposition& transposition : weights.route) w = schedule.addReorder(w, transposition);
    }
    schedule.report(repacks ? OPSCOPE_MEMORY_REORDER : OPSCOPE_MEMORY_WEIGHT, convolution->weightBytes(),
                    weights.value);

    const auto sums = [=](const Frame& frame, float* y, const Finish& finish, const plugin::KernelScope& kernel) {
        if (repacks) {
            convolution->repack(frame[w]);
            kernel.step("pack weights");
        }
        convolution->run(
            frame[x], y, frame.scratch, [&](const Tile& tile) { finish(tile.data, tile); },
            [&](const char* step) { kernel.step(step); });
    };
    lowering.emit(what, " plan=" + conv::toJson(plan), std::move(epilogue), {x, w}, sums);
}

/// Puts Gemm's alpha and beta * C into the epilogue.
void addGemmTerms(Lowering& lowering, const Node& node, Epilogue& epilogue) {
    const Dims dims = dimsOf(node.output());
    const float alpha = floatAttribute(node, "alpha", 1);
    const float beta = floatAttribute(node, "beta", 1);
    if (alpha != 1) epilogue.affine.scale.assign(static_cast<std::size_t>(dims[1]), alpha);
    const Value c = node.input(2);
    if (!c || beta == 0) return;
    if (const auto bias = perChannel(c, dims, 1)) {
        for (const double term : *bias) epilogue.affine.shift.push_back(beta * term);
        return;
    }
    const BufferId given = lowering.operand(c, Layout::Plain);
    const BufferId spread = lowering.schedule().addTemporary(elementCount(dims), OPSCOPE_MEMORY_REORDER);
    const std::int64_t width = c.rank() == 0 ? 1 : c.shape().back();
    const std::int64_t height = elementCount(c.shape()) / width;
    lowering.schedule().addKernel("broadcast", {}, {given, spread},
                                  [=](const Frame& frame, const plugin::KernelScope&) {
                                      float* next = frame[spread];
                                      for (std::int64_t row = 0; row < dims[0]; ++row) {
                                          const float* terms = frame[given] + row % height * width;
                                          for (std::int64_t column = 0; column < dims[1]; ++column)
                                              *next++ = beta * terms[width == 1 ? 0 : column];
                                      }
                                  });
    epilogue.residual = spread;
}

/// For each matrix of a result with these batch sizes, the number of the operand's matrix that broadcasts to it.
Dims matrixNumbers(const Dims& batch, const Value& operand) {
    const std::size_t missing = batch.size() + 2 - std::max<std::size_t>(operand.rank(), 2);
    Dims numbers{0};
    for (std::size_t axis = 0; axis < batch.size(); ++axis) {
        const std::int64_t size = axis < missing ? 1 : operand.shape()[axis - missing];
        Dims longer;
        longer.reserve(numbers.size() * static_cast<std::size_t>(batch[axis]));
        for (const std::int64_t number : numbers) {
            for (std::int64_t i = 0; i < batch[axis]; ++i) longer.push_back(number * size + i % size);
        }
        numbers = std::move(longer);
    }
    return numbers;
}

struct Matrices {
    std::int64_t rows;
    std::int64_t depth;
    std::int64_t columns;
    Dims left;  ///< From matrixNumbers().
    Dims right;
};

void multiply(const Matrices& m, const float* a, const float* b, float* c, const Finish& finish) {
    constexpr std::int64_t kRowBlock = 48;
    const std::size_t count = m.left.size();
    const bool large = std::ssize(m.left) * m.rows * m.columns > 16 * kParallelGrain / m.depth;
#pragma omp parallel for collapse(2) schedule(static) if (large)
    for (std::size_t i = 0; i < count; ++i) {
        for (std::int64_t top = 0; top < m.rows; top += kRowBlock) {
            const std::int64_t firstRow = static_cast<std::int64_t>(i) * m.rows + top;
            const std::int64_t rows = std::min(kRowBlock, m.rows - top);
            float* y = c + firstRow * m.columns;
            gemm(rows, m.depth, m.columns, a + (m.left[i] * m.rows + top) * m.depth,
                 b + m.right[i] * m.depth * m.columns, y);
            finish(y, {y, firstRow, rows, 0, m.columns, m.columns});
        }
    }
}

}  // namespace

bool acceptsConvolution(const Node& node) {
    if (node.input(0).rank() < 3 || node.input(0).rank() > 5) return false;
    try {
        conv::paramsOf(describeConv(node));
    } catch (const Error&) {
        return false;  // The reference runs it, or says what is wrong with it.
    }
    return true;
}

void lowerConvolution(Lowering& lowering, const Node& node) {
    const conv::OnnxConv described = describeConv(node);
    const conv::ConvParams params = conv::paramsOf(described, storedType(lowering, node));
    const std::int64_t groups = params.numConvGroups;
    const std::int64_t in = params.inputChannelsPerConvGroup;
    const std::int64_t out = params.outputChannelsPerConvGroup;
    const std::int64_t taps = product(described.weights, 2, described.weights.size());
    Weights weights{node.input(1), {{groups, in * out, taps}}};
    if (described.transposed) weights.route.push_back({groups * taps, in, out});

    Epilogue epilogue{{&node}, Layout::ChannelsLast, 1};
    if (const Value bias = node.input(2); bias.isConstant()) {
        const Floats terms(bias);
        epilogue.affine.shift.assign(terms.all().begin(), terms.all().end());
    } else if (bias) {
        epilogue.runTimeBias = lowering.operand(bias, Layout::Plain);
    }
    emitConvolution(lowering, "convolution", params, choosePlan(lowering.settings(), node, params),
                    lowering.operand(node.input(0), Layout::ChannelsLast), weights, std::move(epilogue));
}

void lowerProduct(Lowering& lowering, const Node& node) {
    const Value left = node.input(0);
    const Value right = node.input(1);
    const Dims result = dimsOf(node.output());
    const bool transposesLeft = node.attribute("transA").intOr(0) != 0;
    const bool transposesRight = node.attribute("transB").intOr(0) != 0;
    const std::int64_t depth = transposesLeft ? left.shape().front() : left.shape().back();
    const std::int64_t columns = right.rank() > 1 ? result.back() : 1;

    Epilogue epilogue{{&node}};
    if (right.rank() > 1) epilogue.channelAxis = result.size() - 1;
    if (node.op() == "Gemm") addGemmTerms(lowering, node, epilogue);
    BufferId a = lowering.operand(left, Layout::Plain);
    if (transposesLeft) a = lowering.schedule().addReorder(a, {1, depth, result[0]});

    const bool oneRightMatrix = elementCount(right.shape()) == depth * columns;
    const std::int64_t allRows = elementCount(result) / columns;
    if (oneRightMatrix && right.isConstant()) {
        const ElementType type = storedType(lowering, node);
        const conv::ConvParams params{type, type, 1, depth, columns, 1, {{.inputSize = allRows}}};
        const Transposition route =
            transposesRight ? Transposition{1, 1, depth * columns} : Transposition{1, depth, columns};
        return emitConvolution(lowering, "matmul", params, conv::weighPlans(params).front().plan, a, {right, {route}},
                               std::move(epilogue));
    }

    BufferId b = lowering.operand(right, Layout::Plain);
    if (transposesRight) b = lowering.schedule().addReorder(b, {1, columns, depth});
    Matrices matrices{allRows, depth, columns, {0}, {0}};
    if (!oneRightMatrix) {
        const Dims batch(result.begin(), result.end() - (left.rank() > 1 ? 2 : 1));
        matrices = {allRows / elementCount(batch), depth, columns, matrixNumbers(batch, left),
                    matrixNumbers(batch, right)};
    }
    lowering.emit("matmul", "", std::move(epilogue), {a, b},
                  [=](const Frame& frame, float* c, const Finish& finish, const plugin::KernelScope&) {
                      multiply(matrices, frame[a], frame[b], c, finish);
                  });
}

}  // namespace opscope::xsmm
