#pragma once

#include <vector>

#include <opscope/ir/id.h>
#include <opscope/tensor/datum.h>

namespace opscope {

struct Graph;

/// How an op looks into its regions. An Expander is also this.
class RegionSource {
public:
    virtual ~RegionSource() = default;
    virtual const Graph& graph() const = 0;
};

/// How it runs one that works on single elements. The contexts of kernels and bounds are also this.
class RegionHost : public RegionSource {
public:
    /// No observer hears of the call. Error bounds travel with the data only when an op's `bound` is the caller.
    virtual std::vector<Datum> callRegion(BlockId block, std::vector<Datum> arguments) = 0;
};

}  // namespace opscope
