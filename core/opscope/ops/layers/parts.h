#pragma once

#include <opscope/ops/expander.h>
#include <opscope/ops/registry.h>

/// The layers of Caffe and GxM networks, written out as ONNX ops. A layer's operands are its bottoms and then
/// its weights; its attributes are named as the fields of its `*_param` message, and any other is ignored.
namespace opscope::layers {

void registerDummyData(OpRegistry& ops);
void registerWeighted(OpRegistry& ops);
void registerPooling(OpRegistry& ops);
void registerPointwise(OpRegistry& ops);
void registerArrangements(OpRegistry& ops);
void registerScores(OpRegistry& ops);

enum class Dialect : std::uint8_t { Caffe, Gxm, Both };

void define(OpRegistry& ops, Dialect dialect, const char* name, OpCategory category, Arity inputs, Arity outputs,
            void (*expand)(Expander&), const Attributes& defaults = {});

bool isGxm(const Expander& e);
bool isSet(const Expander& e, std::string_view flag);  ///< False if the attribute is missing.

/// The type that the layer computes in: its data_type, else its first bottom's, else float32 for integers.
ElementType resultType(const Expander& e);

/// An operand in that type. The first passes an omitted one through, and the second throws, naming it.
ValueId operand(Expander& e, std::size_t position);
ValueId neededOperand(Expander& e, std::size_t position, std::string_view name);

/// The first bottom's sizes. Throws if there are fewer than `leastRank`.
const Dims& bottomDims(const Expander& e, std::size_t leastRank = 0);
std::int64_t axisOf(const Expander& e, std::string_view attribute = "axis");  ///< Of the first bottom, from 0.

/// One number, at least `least`, for each spatial axis. The attribute may give one for all, or be missing for `least`.
Ints spatialList(const Expander& e, std::string_view attribute, std::int64_t least);

/// Layers do not broadcast. `what` names the two in the error.
void requireSameShape(const Dims& a, const Dims& b, std::string_view what);

/// Replaces the axes from `first` up to `last` by `sizes`, in which 0 and -1 mean what they do to Reshape.
ValueId replaceAxes(Expander& e, ValueId x, std::int64_t first, std::int64_t last, const Ints& sizes);

}  // namespace opscope::layers
