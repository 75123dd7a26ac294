#pragma once

#include <initializer_list>

#include <opscope/ops/expander.h>
#include <opscope/ops/registry.h>

/// ONNX Runtime's own ops, each written out as standard ones.
namespace opscope::microsoft {

void registerFusions(OpRegistry& ops);
void registerNorms(OpRegistry& ops);
void registerAttention(OpRegistry& ops);
void registerGroupQueryAttention(OpRegistry& ops);
void registerQuantised(OpRegistry& ops);
void registerBlockQuantised(OpRegistry& ops);

/// Adds an op to the domain com.microsoft.
void define(OpRegistry& ops, const char* name, OpCategory category, Arity inputs, Arity outputs,
            void (*expand)(Expander&), Attributes defaults = {});

/// These ops gain attributes without a new version, so one that we do not know may change the result. This refuses
/// any that has no default and is not in `others`, and returns those of `others` that the node has.
Attributes checkAttributes(const Expander& e, std::initializer_list<std::string_view> others = {});

/// Each throws, naming the attribute or operand.
void refuseUnlessDefault(const Expander& e, std::string_view attribute);
void refuseOperand(const Expander& e, std::size_t position, std::string_view name);
ValueId requiredOperand(const Expander& e, std::size_t position, std::string_view name);
const Dims& dimsOfRank(const Expander& e, ValueId value, std::size_t rank, std::string_view name);
std::int64_t positiveAttribute(const Expander& e, std::string_view name);

// Shorthands for emitting. Those marked "optional" pass an omitted value through.
ValueId plus(Expander& e, ValueId value, ValueId addend);  ///< The addend is optional.
ValueId times(Expander& e, ValueId value, double factor);
ValueId reshape(Expander& e, ValueId value, const Ints& shape);
ValueId slice(Expander& e, ValueId value, std::int64_t axis, std::int64_t first, std::int64_t last);  ///< Optional.
ValueId integer(Expander& e, std::int64_t value);                                                     ///< int64.
ValueId sizeOf(Expander& e, ValueId value, std::int64_t axis);  ///< An int64 scalar.
ValueId countTo(Expander& e, ValueId limit);                    ///< 0, 1, ..., limit - 1.

/// Integer sums of products as float32, scaled by both factors' scales.
ValueId scaledSums(Expander& e, ValueId sums, ValueId aScale, ValueId bScale);

}  // namespace opscope::microsoft
