#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>

/// Data taken apart and put together with their error bounds, which the ops of this family carry in their kernels.
namespace opscope::control {

/// `length` places of a tensor's axis, from `start` on. They must exist.
Datum sliceOf(const Datum& whole, std::size_t axis, std::int64_t start, std::int64_t length);

/// One place of an axis, without that axis.
Datum itemOf(const Datum& whole, std::size_t axis, std::int64_t index);

/// Joins one or more tensors along `axis`, or along a new axis there. Throws, calling them `what`, unless they fit.
Datum join(std::span<const Datum> parts, std::int64_t axis, bool newAxis, std::string_view what);

/// The type of `count` tensors joined along a new axis.
Type stackedType(const Type& item, std::int64_t axis, const Dim& count);

/// The type of itemOf(). Throws if there is no such axis.
Type itemType(Type whole, std::int64_t axis);

/// The type of a sequence's members, as far as it is known. Throws if the operand is no sequence.
Type memberType(const InferContext& context, std::size_t position);

/// If a correct implementation may have chosen otherwise, says that nothing is known of the results. A sequence or
/// optional then gets a bound of its own, which means that even its length is in doubt.
void doubtResults(KernelContext& context, bool inDoubt);

}  // namespace opscope::control
