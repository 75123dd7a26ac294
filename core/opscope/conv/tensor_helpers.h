#pragma once

#include <cstddef>
#include <vector>

#include <opscope/conv/plan.h>
#include <opscope/ir/id.h>
#include <opscope/tensor/tensor.h>

namespace opscope {
class Provenance;
}

// Each helper has a form for shapes alone, and throws for an axis or a size that does not fit.
namespace opscope::conv {

/// Where a helper that succeeds adds a record of its call. By default it adds none.
struct RecordUnder {
    Provenance* provenance = nullptr;
    DebugId parent = 0;
};

/// Makes axis `from` the major part of axis `to`, and leaves it with size 1.
Shape flattenDims(const Shape& shape, std::size_t from, std::size_t to, RecordUnder under = {});
Tensor flattenDims(const Tensor& tensor, std::size_t from, std::size_t to, RecordUnder under = {});

/// The inverse: axis `from` gets `size` back.
Shape unflattenDims(const Shape& shape, std::size_t from, std::size_t to, std::int64_t size, RecordUnder under = {});
Tensor unflattenDims(const Tensor& tensor, std::size_t from, std::size_t to, std::int64_t size, RecordUnder under = {});

/// A plan's flattenDims: merges the listed axes (0 is the batch, d + 1 field dimension d) into the last of them.
/// The second form returns the new activations. `field` and `batchSize` change only if nothing is thrown.
void doFlatten(const std::vector<std::int64_t>& dims, Shape& field, std::int64_t& batchSize, RecordUnder under = {});
Tensor doFlatten(const std::vector<std::int64_t>& dims, const Tensor& activations, Shape& field,
                 std::int64_t& batchSize, RecordUnder under = {});

/// Puts `dilation` - 1 zeros between neighbours.
Shape dilate(const Shape& shape, std::int64_t dilation, std::size_t axis, RecordUnder under = {});
Tensor dilate(const Tensor& tensor, std::int64_t dilation, std::size_t axis, RecordUnder under = {});

/// Has the nearest element, the upper one in a tie, where dilate() has a zero. It says beside which element each
/// zero is best stored, and is never an operand.
Shape dilateWithNearestNeighbour(const Shape& shape, std::int64_t dilation, std::size_t axis, RecordUnder under = {});
Tensor dilateWithNearestNeighbour(const Tensor& tensor, std::int64_t dilation, std::size_t axis,
                                  RecordUnder under = {});

/// Runs of `size` elements along `axis` are contiguous in memory.
struct AxisGrouping {
    std::size_t axis = 0;
    std::int64_t size = 1;

    bool operator==(const AxisGrouping&) const = default;
};

/// The grouping that a plan prefers for either operand of `params`. If the plan adds field dimensions, the axis
/// counts them only when `params` already has them.
AxisGrouping determinePreprocessedGroupingFromPlan(const ConvParams& params, const ConvPlan& plan,
                                                   RecordUnder under = {});

}  // namespace opscope::conv
