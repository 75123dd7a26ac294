#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/ir/attribute.h>

namespace opscope {

class InferContext;
class KernelContext;
class BoundContext;
class CostContext;
class Expander;

enum class OpCategory : std::uint8_t {
    Other,
    Convolution,
    MatrixProduct,
    Pooling,
    Normalisation,
    Activation,
    Elementwise,
    Reduction,
    Movement,  ///< Copies or rearranges elements.
    Shape,     ///< Computes with shapes, or only relabels one.
    Constant,
    Quantisation,
    Attention,
    Recurrent,
    ControlFlow
};

std::string_view toString(OpCategory category);

inline constexpr int kAnyNumber = 1 << 30;

/// How many operands or results a node may have. The first `least` operands cannot be omitted.
struct Arity {
    constexpr Arity(int exactly) : least(exactly), most(exactly) {}
    constexpr Arity(int atLeast, int atMost) : least(atLeast), most(atMost) {}
    int least;
    int most;
};

/// A set of operand positions. Position 31 stands for all from there on.
class Operands {
public:
    constexpr Operands() = default;
    constexpr Operands(std::initializer_list<unsigned> positions) {
        for (const unsigned position : positions) bits_ |= 1U << position;
    }
    static constexpr Operands all() {
        Operands every;
        every.bits_ = ~0U;
        return every;
    }
    constexpr bool contains(std::size_t position) const {
        return ((bits_ >> (position < 31 ? position : 31)) & 1U) != 0;
    }
    constexpr bool empty() const { return bits_ == 0; }

private:
    std::uint32_t bits_ = 0;
};

/// One meaning of an op, which holds from version `since` until the next definition's.
/// Where versions differ little, one definition serves them all and asks its context for the version.
struct OpDef {
    std::string domain;
    std::string name;
    int since = 1;
    OpCategory category = OpCategory::Other;
    Arity inputs = 1;
    Arity outputs = 1;

    /// The values of attributes that a node leaves out. Write a float as `1e-5F`: ONNX stores single precision.
    Attributes defaults;

    /// Sets the results' types and rejects bad nodes. It also runs before each kernel call, with every operand
    /// known, so the kernel need not check again. An op with an expansion may leave it out.
    void (*infer)(InferContext&) = nullptr;

    /// An op has a reference kernel, an expansion into other ops, or both.
    void (*kernel)(KernelContext&) = nullptr;
    void (*expand)(Expander&) = nullptr;

    /// How far a correct implementation may stray from the kernel. Without it, results computed from floats or
    /// from inexact operands cannot be judged. An op that `moves` or expands needs none.
    void (*bound)(BoundContext&) = nullptr;

    /// Floating-point operations. Without it: none for the Movement, Shape and Constant categories, and otherwise
    /// one for each element of the largest operand or result.
    double (*flops)(const CostContext&) = nullptr;

    /// If every result element is zero or a copy of an element of these operands, the kernel is also run on their
    /// error bounds (as float64) and their symbolic sizes (as int64), so it must take them in any element type.
    Operands moves;

    /// Operands whose type and shape matter, but not their elements: Shape's input, CastLike's second.
    Operands typeOnly;

    bool commutative = false;
    bool random = false;  ///< Never folded into a constant.
};

}  // namespace opscope
