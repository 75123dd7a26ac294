#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/conv/params.h>

namespace opscope::conv {

/// How a convolution is rewritten before it runs. Field dimensions are counted after the extra ones are added.
struct ConvPlan {
    std::int64_t extraFieldDims = 0;
    std::vector<std::int64_t> dilatePostConv;
    bool swapOperands = false;
    std::vector<std::int64_t> expandDims;
    std::vector<std::int64_t> outChanFlattenDims;
    std::vector<std::int64_t> flattenDims;  ///< 0 is the batch, and d + 1 field dimension d.
    std::int64_t combineConvGroupsFactor = 1;
    std::int64_t convGroupGrainSize = 1;
    std::int64_t inChanGrainSize = 1;
    std::int64_t outChanGrainSize = 1;

    bool operator==(const ConvPlan&) const = default;
};

/// One line of JSON, without the fields that have their identity value. The parsers read it back.
std::string toJson(const ConvPlan& plan);
std::string toJson(const ConvParams& params);
ConvPlan parsePlan(std::string_view json);
ConvParams parseParams(std::string_view json);

/// A few words: "expand 1, 0; flatten", or "direct".
std::string toString(const ConvPlan& plan);

}  // namespace opscope::conv
