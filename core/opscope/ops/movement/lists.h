#pragma once

#include <optional>
#include <string_view>

#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/registry.h>

namespace opscope::movement {

/// A list of integers that steers an op, such as its axes or sizes. Many were attributes before they became
/// operands, so each is read from whichever the node has.
struct List {
    std::size_t position;
    std::string_view name;  ///< Of the attribute, and in errors.

    bool given(const OpContext& context) const { return context.hasInput(position) || context.hasAttribute(name); }

    /// Nothing if not even the length is known. Throws if the list is missing, or is no vector of integers.
    std::optional<Dims> sizes(const InferContext& context) const;

    /// The same, for a list whose entries must not be negative.
    std::optional<Dims> counts(const InferContext& context) const;

    /// Nothing unless every entry is known.
    std::optional<Ints> ints(const InferContext& context) const;
    Ints ints(const KernelContext& context) const;

    /// Throws unless the list has the `expected` length, which `reason` explains: "one for each axis".
    void requireLength(std::size_t length, std::size_t expected, std::string_view reason) const;
};

/// 0, 1, ..., count - 1.
Ints firstAxes(std::size_t count);

/// Adds `op`, which takes one operand and attributes, and from version `since` on takes `operands` instead.
void addWithOperandsSince(OpRegistry& ops, OpDef op, int since, Arity operands);

}  // namespace opscope::movement
