#include <algorithm>
#include <map>
#include <set>

#include <gtest/gtest.h>

#include <opscope/base/random.h>
#include <opscope/conv/execute.h>

#include "support/tensors.h"

namespace opscope::conv {
namespace {

using Positions = std::vector<std::int64_t>;

struct Sample {
    ConvParams params;
    ConvPlan plan;
};

/// Draws valid parameters and legal plans. Most fields keep their identity, or few steps would ever be legal.
class Sampler {
public:
    explicit Sampler(std::uint64_t seed) : random_(seed) {}

    /// Never a zero convolution unless `allowZero`, since that takes no steps.
    Sample sample(bool allowZero) {
        ConvParams drawn = params();
        while (!allowZero && isZero(canonicalise(drawn))) drawn = params();
        return {drawn, plan(drawn)};
    }

    Tensor integers(const Shape& shape) {
        Tensor tensor(ElementType::Float32, shape);
        for (float& value : tensor.mutableAs<float>()) value = static_cast<float>(random_.integer(-9, 9));
        return tensor;
    }

private:
    bool oneIn(std::int64_t n) { return random_.integer(1, n) == 1; }
    std::int64_t sometimes(std::int64_t usual, std::int64_t most) {
        return oneIn(4) ? random_.integer(usual + 1, most) : usual;
    }

    OperandTransform operandTransform() {
        return {sometimes(0, 2), sometimes(0, 2), sometimes(1, 3), sometimes(0, 2), sometimes(0, 2), oneIn(3)};
    }

    FieldDim fieldDim() {
        while (true) {
            FieldDim dim{random_.integer(1, 5),
                         random_.integer(1, 3),
                         operandTransform(),
                         operandTransform(),
                         {sometimes(0, 2), sometimes(0, 2), sometimes(1, 3), sometimes(0, 2), sometimes(0, 2)}};
            if (oneIn(10)) dim = {dim.kernelSize, dim.kernelSize, {.flip = oneIn(2)}, {.flip = oneIn(2)}, {}};
            if (dim.keptInputSize() < 0 || dim.keptKernelSize() < 0 || dim.transformedKernelSize() == 0) continue;
            if (dim.rawOutputSize() >=
                std::max<std::int64_t>(1, dim.output.truncationLower + dim.output.truncationUpper)) {
                return dim;
            }
        }
    }

    ConvParams params() {
        ConvParams drawn;
        drawn.batchSize = random_.integer(1, 2);
        drawn.inputChannelsPerConvGroup = random_.integer(1, 3);
        drawn.outputChannelsPerConvGroup = random_.integer(1, 3);
        drawn.numConvGroups = random_.integer(1, 3);
        drawn.dims.resize(static_cast<std::size_t>(random_.integer(1, 3)));
        for (FieldDim& dim : drawn.dims) dim = fieldDim();
        return drawn;
    }

    /// Each number below `count` with a chance of one in `n`, shuffled.
    Positions someOf(std::int64_t count, std::int64_t n) {
        Positions chosen;
        for (std::int64_t d = 0; d < count; ++d) {
            if (oneIn(n)) chosen.insert(chosen.begin() + random_.integer(0, std::ssize(chosen)), d);
        }
        return chosen;
    }

    static FieldDim dimUnder(const ConvParams& params, const ConvPlan& plan, std::int64_t d) {
        const std::vector<ConvStep> steps = planSteps(params, plan);
        const auto last = std::find_if(steps.begin(), steps.end(), [](const ConvStep& step) { return !step.weights; });
        return last->before.dims[static_cast<std::size_t>(d)];
    }

    /// The preconditions are restated here, so that refusing a legal plan fails the test.
    ConvPlan plan(const ConvParams& params) {
        ConvPlan drawn;
        if (isZero(canonicalise(params))) return {.swapOperands = oneIn(2), .expandDims = {0}};
        drawn.extraFieldDims = sometimes(0, 2);
        const std::int64_t count = std::ssize(params.dims) + drawn.extraFieldDims;
        for (const std::int64_t d : someOf(count, 2)) {
            const FieldDim dim = dimUnder(params, drawn, d);
            const std::int64_t ends = dim.input.paddingLower + dim.input.paddingUpper + dim.output.truncationLower +
                                      dim.output.truncationUpper;
            if (ends == 0 && dim.output.stride == 1 && dim.transformedKernelSize() == 1)
                drawn.dilatePostConv.push_back(d);
        }
        drawn.swapOperands = oneIn(3);
        drawn.expandDims = someOf(count, 2);
        drawn.outChanFlattenDims = someOf(count, 4);
        Positions flattened;
        if (!oneIn(3)) flattened.push_back(0);
        for (std::int64_t d = 0; d < count; ++d) {
            const FieldDim dim = dimUnder(params, drawn, d);
            const bool plain = dim.input == OperandTransform{} && dim.output == OutputTransform{};
            if (plain && dim.transformedKernelSize() == 1 && !oneIn(4)) flattened.push_back(d + 1);
        }
        if (flattened.size() > 1) drawn.flattenDims = flattened;
        drawn.combineConvGroupsFactor = sometimes(1, 4);
        drawn.convGroupGrainSize = sometimes(1, 3);
        drawn.inChanGrainSize = sometimes(1, 5);
        drawn.outChanGrainSize = sometimes(1, 5);
        return drawn;
    }

    Random random_;
};

/// Calls `check` with every map of some random plans that is small enough to try element by element.
void forRandomMaps(FunctionRef<void(const ElementMap&)> check) {
    int tried = 0;
    for (std::uint64_t seed = 0; seed < 300 && !::testing::Test::HasFailure(); ++seed) {
        const auto [params, plan] = Sampler(seed).sample(false);
        for (const ConvStep& step : planSteps(params, plan)) {
            SCOPED_TRACE(toJson(params) + " " + toJson(plan) + " " + step.name());
            for (const std::optional<ElementMap>& map : {step.activations, step.weights, step.output}) {
                if (!map || elementCount(map->before) + elementCount(map->after) > 2000) continue;
                check(*map);
                ++tried;
            }
        }
    }
    EXPECT_GT(tried, 2000);
}

Positions sourcesOf(const ElementMap& map) {
    Positions sources(elementCount(map.after));
    for (std::size_t i = 0; i < sources.size(); ++i) {
        const Source source = map.sourceOf(static_cast<std::int64_t>(i));
        EXPECT_EQ(source.position < 0, source.zero != Zero::None);
        sources[i] = source.position;
    }
    return sources;
}

TEST(RandomConvPlans, EqualTheDirectConvolution) {
    std::map<std::string, int> seen;
    for (std::uint64_t seed = 0; seed < 2200; ++seed) {
        Sampler sampler(seed);
        const auto [params, plan] = sampler.sample(seed >= 2000);
        SCOPED_TRACE(toJson(params) + " " + toJson(plan));
        ConvState state{sampler.integers(params.activationShape()), sampler.integers(params.weightShape()), {}};
        const Tensor direct = convolve(params, state.activations, state.weights);
        for (const ConvStep& step : planSteps(params, plan)) {
            state = applyStep(step, state);
            ++seen[step.name() + (step.viewOnly ? " as a view" : "")];
            ASSERT_TRUE(step.explanation().ends_with('.')) << step.name();
            ASSERT_TRUE(step.usefulShare > 0 && step.usefulShare <= 1) << step.name();
            ASSERT_TRUE(step.isView() || !step.viewOnly);
        }
        ASSERT_TRUE(test::same(state.output, direct));
    }
    for (const std::string name : {"extraFieldDims", "dilatePostConv", "swapOperands", "outChanFlattenDims",
                                   "flattenDims", "combineConvGroups", "grainPadding"}) {
        EXPECT_GE(seen[name], 50) << name;
        EXPECT_GE(seen["undo " + name], 50) << name;
    }
    for (const char* name : {"expandDims", "expandDims as a view", "zero"}) EXPECT_GE(seen[name], 50) << name;
    EXPECT_GE(seen["convolve"], 2000);
}

TEST(RandomConvPlans, DestinationsInvertSources) {
    forRandomMaps([](const ElementMap& map) {
        std::vector<Positions> expected(elementCount(map.before));
        std::int64_t position = 0;
        for (const std::int64_t source : sourcesOf(map)) {
            if (source >= 0) expected.at(static_cast<std::size_t>(source)).push_back(position);
            ++position;
        }
        for (std::size_t old = 0; old < expected.size(); ++old) {
            ASSERT_EQ(map.destinationsOf(static_cast<std::int64_t>(old)), expected[old]) << old;
        }
    });
}

TEST(RandomConvPlans, FewestRunsAgreeWithApplyAndSources) {
    forRandomMaps([](const ElementMap& map) {
        Positions copied;
        for (const CopyRun& run : copyRuns(map)) {
            ASSERT_GT(run.count, 0);
            if (!copied.empty()) {
                ASSERT_NE(run.from, copied.back() < 0 ? -1 : copied.back() + 1) << "two runs could be one";
            }
            for (std::int64_t i = 0; i < run.count; ++i) copied.push_back(run.from < 0 ? -1 : run.from + i);
        }
        ASSERT_EQ(copied, sourcesOf(map));

        // Numbered from 1, so that an inserted zero differs from every element.
        Tensor old(ElementType::Int16, map.before);
        for (std::size_t i = 0; i < old.size(); ++i) old.setInt(i, static_cast<std::int64_t>(i) + 1);
        for (std::int64_t& source : copied) ++source;
        ASSERT_EQ(conv::apply(map, old).toInts(), copied);
    });
}

TEST(RandomConvPlans, ViewsAndOrderAreToldTruly) {
    forRandomMaps([](const ElementMap& map) {
        const Positions sources = sourcesOf(map);
        const std::set<std::int64_t> distinct(sources.begin(), sources.end());
        const bool view = distinct.size() == sources.size() && !distinct.contains(-1);
        const bool whole = sources.size() == elementCount(map.before);
        EXPECT_EQ(map.isView, view);
        EXPECT_EQ(map.keepsOrder, view && whole && std::is_sorted(sources.begin(), sources.end()));
        EXPECT_EQ(map.bytesCopied, view ? 0 : 4 * sources.size());
    });
}

}  // namespace
}  // namespace opscope::conv
