// Ops on the bit patterns of elements. Tensors are little-endian, as StableHLO's are on every CPU.
#include <bit>
#include <cstring>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/elementwise/inference.h>
#include <opscope/ops/elementwise/interval.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/stablehlo/tensor_ops.h>

namespace opscope::hlo_tensor {
namespace {

void inferBitCount(InferContext& context) {
    context.requireInteger(0);
    checkResult(context, context.type(0));
    elementwise::inferSameShape(context, context.elementType(0));
}

void runBitCount(KernelContext& context) {
    const int spare = 64 - bitWidth(context.input(0).type());
    const bool ones = context.definition().name == "popcnt";
    const auto count = [&](std::uint64_t x) {
        return ones ? std::popcount(x << spare) : std::min(std::countl_zero(x << spare), 64 - spare);
    };
    mapElements<std::uint64_t>(context.output(0), count, context.input(0));
}

int bitsOf(ElementType type) {
    return type == ElementType::Bool ? 1 : bitWidth(type);
}

// The parts of a wider element lie along a last axis.
void inferBitcast(InferContext& context) {
    const ElementType from = context.elementType(0);
    const ElementType to = resultType(context).element;
    context.setOutput(0, resultType(context));
    if (from == ElementType::Undefined) return;
    const int wide = std::max(bitsOf(from), bitsOf(to));
    const int narrow = std::min(bitsOf(from), bitsOf(to));
    if (narrow == 0 || wide % narrow != 0) {
        fail(fmt::format("the bits of {} cannot be regrouped as {}", toString(from), toString(to)));
    }
    Dims dims = context.dims(0);
    if (bitsOf(from) > narrow) dims.emplace_back(wide / narrow);
    if (bitsOf(to) > narrow) {
        if (dims.empty() || provablyDifferent(dims.back(), wide / narrow)) {
            fail(fmt::format("{} needs a last axis of size {} to become {}", toString(context.type(0)), wide / narrow,
                             toString(to)));
        }
        dims.pop_back();
    }
    checkResult(context, Type::tensor(to, dims));
    context.setOutput(0, to, std::move(dims));
}

void runBitcast(KernelContext& context) {
    const Tensor& x = context.input(0);
    Tensor& y = context.output(0);
    const auto from = static_cast<std::size_t>(bitsOf(x.type()));
    const auto to = static_cast<std::size_t>(bitsOf(y.type()));
    if (from >= 8 && to >= 8) {
        std::memcpy(y.mutableBytes().data(), x.bytes().data(), x.byteSize());
        return;
    }
    // A narrow element has a byte to itself, whose spare bits repeat the sign of an integer.
    const std::size_t usedOfSource = std::min<std::size_t>(from, 8);
    const std::size_t used = std::min<std::size_t>(to, 8);
    const bool hasSign = isInteger(y.type()) && !isUnsigned(y.type());
    std::size_t next = 0;
    for (std::byte& byte : y.mutableBytes()) {
        unsigned bits = 0;
        for (std::size_t k = 0; k < used; ++k, ++next) {
            bits |= ((std::to_integer<unsigned>(x.bytes()[next / usedOfSource]) >> (next % usedOfSource)) & 1U) << k;
        }
        if (hasSign && (bits >> (used - 1)) != 0) bits |= ~0U << used;
        byte = static_cast<std::byte>(bits);
    }
}

void inferNextAfter(InferContext& context) {
    context.requireFloat(0);
    requireAlike(context.type(0), context.type(1));
    const ElementType type = context.elementType(0);
    if (isFloat(type) && bitWidth(type) < 16) fail(fmt::format("next_after of {} is not supported", toString(type)));
    checkResult(context, context.type(0));
    elementwise::inferSameShape(context, type);
}

void runNextAfter(KernelContext& context) {
    const Tensor& x = context.input(0);
    Tensor& y = context.output(0);
    const std::size_t width = byteWidth(x.type());
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double from = x.get(i);
        const double towards = context.input(1).get(i);
        if (std::isnan(from) || std::isnan(towards) || from == towards) {
            y.set(i, std::isnan(from) ? from : towards);
            continue;
        }
        std::uint64_t bits = 0;
        if (from == 0) {
            bits = (static_cast<std::uint64_t>(towards < 0) << (8 * width - 1)) | 1U;
        } else {
            std::memcpy(&bits, &x.bytes()[i * width], width);
            bits = (towards > from) == (from > 0) ? bits + 1 : bits - 1;
        }
        std::memcpy(&y.mutableBytes()[i * width], &bits, width);
    }
}

}  // namespace

void registerBitOps(OpRegistry& ops) {
    OpDef op{.category = OpCategory::Elementwise, .bound = boundExact};
    const auto add = [&](const char* name, int operands, auto infer, auto kernel) {
        op.name = name;
        op.inputs = operands;
        op.infer = infer;
        op.kernel = kernel;
        define(ops, op);
    };
    add("popcnt", 1, inferBitCount, runBitCount);
    add("count_leading_zeros", 1, inferBitCount, runBitCount);
    add("bitcast_convert", 1, inferBitcast, runBitcast);
    add("chlo.next_after", 2, inferNextAfter, runNextAfter);
}

}  // namespace opscope::hlo_tensor
