#include <fmt/core.h>

#include <opscope/conv/plan.h>

namespace opscope::conv {

std::string toString(const ConvPlan& plan) {
    std::string text;
    const auto add = [&](const std::string& words) { text += (text.empty() ? "" : "; ") + words; };
    const auto addList = [&](const char* label, const std::vector<std::int64_t>& dims) {
        if (dims.empty()) return;
        add(label);
        for (std::size_t i = 0; i < dims.size(); ++i) text += fmt::format("{} {}", i == 0 ? "" : ",", dims[i]);
    };
    const auto addFactor = [&](const char* label, std::int64_t factor) {
        if (factor != 1) add(fmt::format("{} {}", label, factor));
    };
    if (plan.extraFieldDims != 0) {
        add(fmt::format("{} extra dim{}", plan.extraFieldDims, plan.extraFieldDims == 1 ? "" : "s"));
    }
    addList("dilate after", plan.dilatePostConv);
    if (plan.swapOperands) add("swap");
    addList("expand", plan.expandDims);
    addList("into out channels", plan.outChanFlattenDims);
    if (!plan.flattenDims.empty()) add("flatten");
    addFactor("combine groups by", plan.combineConvGroupsFactor);
    addFactor("group grain", plan.convGroupGrainSize);
    addFactor("in grain", plan.inChanGrainSize);
    addFactor("out grain", plan.outChanGrainSize);
    return text.empty() ? "direct" : text;
}

}  // namespace opscope::conv
