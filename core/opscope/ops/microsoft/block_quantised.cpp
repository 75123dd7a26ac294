// The ops whose weights are a few bits each, with a scale for each block of them.
#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/microsoft/parts.h>
#include <opscope/ops/steps.h>

namespace opscope::microsoft {
namespace {

std::int64_t bitsOf(const Expander& e) {
    const std::int64_t bits = e.intAttribute("bits");
    if (bits != 2 && bits != 4 && bits != 8) {
        fail(fmt::format("attribute 'bits' = {} is not supported", bits), "use 2, 4 or 8");
    }
    return bits;
}

/// Bytes as numbers of `bits` bits each along the last axis, the low bits first.
ValueId unpacked(Expander& e, ValueId bytes, std::int64_t bits) {
    if (bits == 8) return bytes;
    const Dims& dims = e.dims(bytes);
    if (dims.empty()) fail("packed numbers must have an axis, but are a scalar");
    Ints shape(dims.size(), 0);
    shape.back() = steps::fixedSize(dims.back() * (8 / bits));
    Ints shifts;
    for (std::int64_t shift = 0; shift < 8; shift += bits) shifts.push_back(shift);
    const ValueId amounts = e.constant(Tensor::fromInts(ElementType::UInt8, {8 / bits}, shifts));
    const ValueId shifted = e.emit("BitShift", {steps::unsqueezed(e, bytes, {-1}), amounts}, {{"direction", "RIGHT"}});
    return reshape(e, e.emit("BitwiseAnd", {shifted, e.scalar(ElementType::UInt8, (1 << bits) - 1)}), shape);
}

// B holds the N columns one after another, each in blocks that have a scale and a zero point of their own.
// accuracy_level allows a runtime to round A to fewer bits, and does not oblige it to.
void expandNBits(Expander& e) {
    checkAttributes(e, {"K", "N", "block_size"});
    refuseOperand(e, 4, "g_idx");
    const std::int64_t bits = bitsOf(e);
    const std::int64_t depth = positiveAttribute(e, "K");
    const std::int64_t columns = positiveAttribute(e, "N");
    const std::int64_t block = positiveAttribute(e, "block_size");
    const std::int64_t blocks = (depth + block - 1) / block;
    const ElementType element = e.elementType(e.input(0));

    ValueId zero = e.input(3);
    if (!zero) {
        zero = e.scalar(element, 1 << (bits - 1));
    } else {
        // Packed zero points fill a whole number of bytes for each column.
        if (e.elementType(zero) == ElementType::UInt8)
            zero = slice(e, unpacked(e, reshape(e, zero, {columns, -1}), bits), 1, 0, blocks);
        zero = steps::castTo(e, reshape(e, zero, {columns, blocks, 1}), element);
    }
    const ValueId stored =
        reshape(e, unpacked(e, reshape(e, e.input(1), {columns, -1}), bits), {columns, blocks, block});
    const ValueId real = e.emit("Mul", {e.emit("Sub", {steps::castTo(e, stored, element), zero}),
                                        reshape(e, e.input(2), {columns, blocks, 1})});
    const ValueId weights = steps::transposed(e, slice(e, reshape(e, real, {columns, -1}), 1, 0, depth), {1, 0});
    e.setOutput(0, plus(e, e.emit("MatMul", {e.input(0), weights}), e.input(5)));
}

// Four-bit types hold one number in each element and default to a zero point of 0. Bytes are packed along the last
// axis, and default to the middle of the range.
void expandGather(Expander& e) {
    checkAttributes(e);
    const std::size_t rank = e.dims(e.input(0)).size();
    const auto along = static_cast<std::int64_t>(checkedAxis(e.intAttribute("gather_axis"), rank));
    auto blocked = static_cast<std::int64_t>(checkedAxis(e.intAttribute("quantize_axis"), rank));
    const bool packed = e.elementType(e.input(0)) == ElementType::UInt8;
    if (packed && (along == blocked || blocked + 1 != static_cast<std::int64_t>(rank))) {
        fail("uint8 data must be quantised along its last axis, and gathered along another",
             "set gather_axis to 0 and quantize_axis to -1");
    }
    const auto gather = [&](ValueId from) { return e.emit("Gather", {from, e.input(1)}, {{"axis", along}}); };
    ValueId data = e.input(0);
    ValueId scales = e.input(2);
    dimsOfRank(e, scales, rank, "scales");
    ValueId zeros = e.input(3);
    // Gathering first spares dequantising a whole vocabulary. It cannot be done across the blocks.
    const bool gatherFirst = along != blocked;
    if (gatherFirst) {
        data = gather(data);
        scales = gather(scales);
        if (zeros) zeros = gather(zeros);
        if (blocked > along) blocked += std::ssize(e.dims(e.input(1))) - 1;
    }
    if (packed) {
        const std::int64_t bits = bitsOf(e);
        data = unpacked(e, data, bits);
        zeros = zeros ? slice(e, unpacked(e, zeros, bits), -1, 0, steps::fixedSize(e.dims(scales).back()))
                      : e.emit("Expand", {e.scalar(ElementType::UInt8, 1 << (bits - 1)), e.emit("Shape", {scales})});
    }
    const ValueId real = e.emit("DequantizeLinear", {data, scales, zeros},
                                {{"axis", blocked}, {"block_size", positiveAttribute(e, "block_size")}});
    e.setOutput(0, gatherFirst ? real : gather(real));
}

}  // namespace

void registerBlockQuantised(OpRegistry& ops) {
    define(ops, "MatMulNBits", OpCategory::MatrixProduct, {3, 6}, 1, expandNBits, {{"accuracy_level", 0}, {"bits", 4}});
    define(ops, "GatherBlockQuantized", OpCategory::Quantisation, {3, 4}, 1, expandGather,
           {{"bits", 4}, {"block_size", 128}, {"gather_axis", 0}, {"quantize_axis", 1}});
}

}  // namespace opscope::microsoft
