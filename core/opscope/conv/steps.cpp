#include <algorithm>
#include <cassert>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/conv/element_map.h>
#include <opscope/conv/steps.h>

namespace opscope::conv {
namespace {

using DimList = std::vector<std::int64_t>;

// Where the field dimensions start in the internal layouts.
constexpr std::size_t kFieldAxis = 2;
constexpr std::size_t kKernelAxis = 1;

void checkDimList(std::string_view field, const DimList& list, std::int64_t count, std::string_view numbering) {
    for (auto entry = list.begin(); entry != list.end(); ++entry) {
        if (*entry < 0 || *entry >= count) {
            fail(fmt::format("{} lists {}, which is out of range", field, *entry),
                 count == 0 ? "add a field dimension with extraFieldDims"
                            : fmt::format("use 0 to {}: {}", count - 1, numbering));
        }
        if (std::find(list.begin(), entry, *entry) != entry) {
            fail(fmt::format("{} lists {} twice", field, *entry), "list each dimension once");
        }
    }
}

void checkFactor(std::string_view field, std::int64_t value) {
    if (value < 1) fail(fmt::format("{} must be at least 1, but is {}", field, value), "use 1 to change nothing");
    if (value > limits::kElements) {
        fail(fmt::format("{} is {}, past the limit of {} elements in a tensor", field, value,
                         withCommas(limits::kElements)));
    }
}

/// What can be told without taking the steps, and so holds for a zero convolution too.
void checkForm(const ConvPlan& plan, std::int64_t fieldDims) {
    const std::int64_t room = static_cast<std::int64_t>(limits::kRank) - 3 - fieldDims;
    if (plan.extraFieldDims < 0 || plan.extraFieldDims > room) {
        fail(fmt::format("extraFieldDims must be from 0 to {}, but is {}", room, plan.extraFieldDims));
    }
    const std::int64_t count = fieldDims + plan.extraFieldDims;
    const std::string_view numbering = "field dimensions are counted after the extra ones are added";
    checkDimList("dilatePostConv", plan.dilatePostConv, count, numbering);
    checkDimList("expandDims", plan.expandDims, count, numbering);
    checkDimList("outChanFlattenDims", plan.outChanFlattenDims, count, numbering);
    checkDimList("flattenDims", plan.flattenDims, count + 1, "0 is the batch, and d + 1 is field dimension d");
    if (plan.flattenDims.size() == 1) {
        fail("flattenDims needs two or more entries, but has one", "add the dimension to flatten into, or list none");
    }
    if (!std::is_sorted(plan.flattenDims.begin(), plan.flattenDims.end())) {
        fail(fmt::format("flattenDims must be ascending, but is {}", opscope::toString(plan.flattenDims)),
             "sort it: the last entry receives the others");
    }
    checkFactor("combineConvGroupsFactor", plan.combineConvGroupsFactor);
    checkFactor("convGroupGrainSize", plan.convGroupGrainSize);
    checkFactor("inChanGrainSize", plan.inChanGrainSize);
    checkFactor("outChanGrainSize", plan.outChanGrainSize);
}

void checkDilatePostConv(const FieldDim& dim, std::int64_t index) {
    const auto require = [index](bool holds, std::string_view need, const std::string& found) {
        if (holds) return;
        fail(fmt::format("dilatePostConv needs {} in field dimension {}, but it is {}", need, index, found),
             fmt::format("take {} out of dilatePostConv", index));
    };
    const auto pair = [](std::int64_t lower, std::int64_t upper) { return fmt::format("{} and {}", lower, upper); };
    require(dim.transformedKernelSize() == 1, "a transformed kernel size of 1",
            std::to_string(dim.transformedKernelSize()));
    require(dim.input.paddingLower == 0 && dim.input.paddingUpper == 0, "no input padding",
            pair(dim.input.paddingLower, dim.input.paddingUpper));
    require(dim.output.stride == 1, "a stride of 1", std::to_string(dim.output.stride));
    require(dim.output.truncationLower == 0 && dim.output.truncationUpper == 0, "no output truncation",
            pair(dim.output.truncationLower, dim.output.truncationUpper));
}

void checkFlatten(const FieldDim& dim, std::int64_t entry) {
    const auto require = [entry](bool holds, const std::string& need) {
        if (holds) return;
        fail(fmt::format("flattenDims entry {} (field dimension {}) needs {}", entry, entry - 1, need),
             fmt::format("add {} to expandDims, or take {} out of flattenDims", entry - 1, entry));
    };
    require(dim.transformedKernelSize() == 1,
            fmt::format("a transformed kernel size of 1, but it is {}", dim.transformedKernelSize()));
    require(dim.output == OutputTransform{}, "an identity output transform: no truncation, stride or padding");
    require(dim.input == OperandTransform{}, "an identity input transform: no truncation, dilation, padding or flip");
}

bool isViewOnly(FieldDim dim) {
    dim.input.flip = dim.kernel.flip = false;
    return dim.inputSize == dim.kernelSize && dim.input == OperandTransform{} && dim.kernel == OperandTransform{} &&
           dim.output == OutputTransform{};
}

ConvParams swapped(ConvParams params) {
    std::swap(params.batchSize, params.outputChannelsPerConvGroup);
    for (FieldDim& dim : params.dims) {
        const std::int64_t excess = dim.transformedInputSize() - dim.transformedKernelSize();
        std::swap(dim.inputSize, dim.kernelSize);
        std::swap(dim.input, dim.kernel);
        dim.input.flip = !dim.input.flip;
        dim.kernel.flip = !dim.kernel.flip;
        dim.input.paddingLower += excess;
        dim.input.paddingUpper += excess;
    }
    return canonicalise(std::move(params));
}

/// Expands one dimension. `reader` is the tensor in the role of the input, and `taps` that in the role of the kernel;
/// each comes with the axis at which its field starts.
void expand(ConvParams& params, std::size_t index, ElementMapBuilder& reader, std::size_t readerField,
            ElementMapBuilder& taps, std::size_t tapsField) {
    FieldDim& dim = params.dims[index];
    const std::int64_t kept = dim.keptKernelSize();
    const std::size_t axis = readerField + index;
    reader.patches(axis, dim);
    reader.flatten(axis + 1, reader.lastAxis()).squeeze(axis + 1);
    taps.resize(tapsField + index, kept, dim.kernel.truncationLower).flatten(tapsField + index, taps.lastAxis());
    params.inputChannelsPerConvGroup *= kept;
    const std::int64_t outputs = dim.outputSize();
    dim = FieldDim{};
    dim.inputSize = outputs;
}

std::int64_t roundedUp(std::int64_t size, std::int64_t grain) {
    return (size + grain - 1) / grain * grain;
}

/// One for every computed output and kept kernel element, whether it meets an input element or a zero.
double denseMultiplications(const ConvParams& params) {
    double count = static_cast<double>(params.numConvGroups) * static_cast<double>(params.batchSize) *
                   static_cast<double>(params.inputChannelsPerConvGroup) *
                   static_cast<double>(params.outputChannelsPerConvGroup);
    for (const FieldDim& dim : params.dims) {
        count *= static_cast<double>(dim.unpaddedOutputSize()) * static_cast<double>(dim.keptKernelSize());
    }
    return count;
}

/// Takes the steps in turn. Each states its effect on the parameters and the operands, and how it is undone.
class Lowering {
public:
    Lowering(const ConvParams& params, const ConvPlan& plan) : plan_(plan), params_(params) {}

    std::vector<ConvStep> run() {
        ConvParams canonical = canonicalise(params_);
        checkForm(plan_, std::ssize(params_.dims));
        useful_ = usefulMultiplications(canonical);
        record(StepKind::Canonicalize, std::move(canonical), activations(), weights());
        if (isZero(params_)) return finish(StepKind::Zero);

        if (plan_.extraFieldDims > 0) addFieldDims();
        if (!plan_.dilatePostConv.empty()) postponeDilation();
        if (plan_.swapOperands) swapOperands();
        DimList order = plan_.expandDims;
        std::stable_partition(order.begin(), order.end(), [this](std::int64_t d) { return isViewOnly(dimOf(d)); });
        for (const std::int64_t index : order) expandDim(index);
        if (!plan_.outChanFlattenDims.empty()) flattenIntoChannels();
        if (!plan_.flattenDims.empty()) flattenField();
        if (plan_.combineConvGroupsFactor > 1) combineGroups();
        padToGrains();
        return finish(StepKind::Convolve);
    }

private:
    const FieldDim& dimOf(std::int64_t index) const { return params_.dims[static_cast<std::size_t>(index)]; }
    ElementMapBuilder activations() const {
        return {Operand::Activations, params_.activationShape(), params_.inputType};
    }
    ElementMapBuilder weights() const { return {Operand::Weights, params_.weightShape(), params_.inputType}; }
    ElementMapBuilder output() const { return {Operand::Output, params_.outputShape(), params_.outputType}; }

    ConvStep stepTo(StepKind kind, const ConvParams& after) const {
        ConvStep step;
        step.kind = kind;
        step.before = params_;
        step.after = after;
        return step;
    }

    /// Moves on to the parameters `after`, and returns those before.
    ConvParams record(StepKind kind, ConvParams after, const ElementMapBuilder& newActivations,
                      const ElementMapBuilder& newWeights) {
        std::int64_t outputs = 1;
        for (const std::int64_t size : after.outputShape()) outputs = checkedSize(outputs, size);
        ConvStep step = stepTo(kind, after);
        step.activations = newActivations.build();
        step.weights = newWeights.build();
        assert(step.activations->after == after.activationShape() && step.weights->after == after.weightShape());
        const double dense = denseMultiplications(after);
        if (dense > 0) step.usefulShare = useful_ / dense;
        steps_.push_back(std::move(step));
        return std::exchange(params_, std::move(after));
    }

    /// The undoing of the step just recorded, unless it leaves the output as it is.
    void recordUndoing(const ElementMapBuilder& oldOutput) {
        ElementMap map = oldOutput.build();
        assert(map.after == steps_.back().before.outputShape());
        if (map.keepsOrder && map.before == map.after) return;
        ConvStep step = stepTo(steps_.back().kind, steps_.back().before);
        step.undo = true;
        step.output = std::move(map);
        undoings_.push_back(std::move(step));
    }

    std::vector<ConvStep> finish(StepKind kind) {
        undoings_.push_back(stepTo(kind, params_));
        const double share = steps_.back().usefulShare;
        for (; !undoings_.empty(); undoings_.pop_back()) {
            undoings_.back().usefulShare = share;
            steps_.push_back(std::move(undoings_.back()));
        }
        return std::move(steps_);
    }

    void addFieldDims() {
        ConvParams after = params_;
        after.dims.insert(after.dims.begin(), static_cast<std::size_t>(plan_.extraFieldDims), FieldDim{});
        const ConvParams before =
            record(StepKind::ExtraFieldDims, after, activations().reshape(after.activationShape()),
                   weights().reshape(after.weightShape()));
        recordUndoing(output().reshape(before.outputShape()));
    }

    void postponeDilation() {
        ConvParams after = params_;
        for (const std::int64_t index : plan_.dilatePostConv) {
            FieldDim& dim = after.dims[static_cast<std::size_t>(index)];
            checkDilatePostConv(dim, index);
            dim.input.dilation = 1;
            dim.output.paddingLower = dim.output.paddingUpper = 0;
        }
        const ConvParams before = record(StepKind::DilatePostConv, std::move(after), activations(), weights());
        ElementMapBuilder undoing = output();
        for (const std::int64_t entry : plan_.dilatePostConv) {
            const auto index = static_cast<std::size_t>(entry);
            const FieldDim& dim = before.dims[index];
            undoing.dilateAndPad(kFieldAxis + index, dim.input.dilation, dim.output.paddingLower,
                                 dim.output.paddingUpper);
        }
        recordUndoing(undoing);
    }

    void swapOperands() {
        const std::size_t last = kFieldAxis + params_.dims.size();
        record(StepKind::SwapOperands, swapped(params_), weights().rotate(1, last - 1, last),
               activations().rotate(1, 2, last));
        recordUndoing(output().rotate(1, 2, last + 1).rotate(1, last - 1, last));
    }

    void expandDim(std::int64_t index) {
        const bool viewOnly = isViewOnly(dimOf(index));
        ConvParams after = params_;
        ElementMapBuilder newActivations = activations();
        ElementMapBuilder newWeights = weights();
        expand(after, static_cast<std::size_t>(index), newActivations, kFieldAxis, newWeights, kKernelAxis);
        record(StepKind::ExpandDims, std::move(after), newActivations, newWeights);
        steps_.back().dim = index;
        steps_.back().viewOnly = viewOnly;
    }

    /// An expansion between two swaps. Only the parameters are swapped: the tensors change roles where they lie.
    void flattenIntoChannels() {
        ConvParams turned = swapped(params_);
        ElementMapBuilder newActivations = activations();
        ElementMapBuilder newWeights = weights();
        for (const std::int64_t entry : plan_.outChanFlattenDims) {
            const auto index = static_cast<std::size_t>(entry);
            expand(turned, index, newWeights, kKernelAxis, newActivations, kFieldAxis);
            newWeights.flatten(kKernelAxis + index, newWeights.lastAxis() - 1);
            turned.batchSize *= std::exchange(turned.dims[index].inputSize, 1);
        }
        const ConvParams before = record(StepKind::OutChanFlattenDims, swapped(turned), newActivations, newWeights);
        ElementMapBuilder undoing = output();
        for (std::size_t next = plan_.outChanFlattenDims.size(); next-- > 0;) {
            const auto index = static_cast<std::size_t>(plan_.outChanFlattenDims[next]);
            undoing.unflatten(kFieldAxis + index, undoing.lastAxis(), before.dims[index].outputSize());
        }
        recordUndoing(undoing);
    }

    void flattenField() {
        const DimList& entries = plan_.flattenDims;
        for (const std::int64_t entry : entries) {
            if (entry > 0) checkFlatten(dimOf(entry - 1), entry);
        }
        const auto axisOf = [](std::int64_t entry) { return static_cast<std::size_t>(entry) + 1; };
        ConvParams after = params_;
        const auto sizeOf = [&after](std::int64_t entry) -> std::int64_t& {
            return entry == 0 ? after.batchSize : after.dims[static_cast<std::size_t>(entry - 1)].inputSize;
        };
        ElementMapBuilder newActivations = activations();
        for (std::size_t next = entries.size() - 1; next-- > 0;) {
            newActivations.flatten(axisOf(entries[next]), axisOf(entries.back()));
            sizeOf(entries.back()) *= std::exchange(sizeOf(entries[next]), 1);
        }
        const Shape old = record(StepKind::FlattenDims, after, newActivations, weights()).outputShape();
        ElementMapBuilder undoing = output();
        for (const std::int64_t entry : std::span(entries).first(entries.size() - 1)) {
            undoing.unflatten(axisOf(entry), axisOf(entries.back()), old[axisOf(entry)]);
        }
        recordUndoing(undoing);
    }

    void combineGroups() {
        const std::int64_t factor = plan_.combineConvGroupsFactor;
        const std::int64_t groups = params_.numConvGroups;
        const std::int64_t filled = roundedUp(groups, factor);
        ConvParams after = params_;
        after.numConvGroups = filled / factor;
        after.inputChannelsPerConvGroup = checkedSize(after.inputChannelsPerConvGroup, factor);
        after.outputChannelsPerConvGroup = checkedSize(after.outputChannelsPerConvGroup, factor);

        // Splitting the groups gives an axis of slots, which goes into the channels: for weights, into both kinds.
        const std::size_t last = kFieldAxis + params_.dims.size();
        ElementMapBuilder newActivations = activations();
        newActivations.resize(0, filled).split(0, after.numConvGroups).flatten(1, last + 1).squeeze(1);
        ElementMapBuilder newWeights = weights();
        newWeights.resize(0, filled).split(0, after.numConvGroups).diagonal(1);
        newWeights.flatten(2, last + 2).squeeze(2).flatten(1, last).squeeze(1);
        const ConvParams before = record(StepKind::CombineConvGroups, std::move(after), newActivations, newWeights);

        Shape withFillers = before.outputShape();
        withFillers[0] = filled;
        recordUndoing(output().split(last, factor).rotate(1, last, last + 1).reshape(withFillers).resize(0, groups));
    }

    void padToGrains() {
        const std::int64_t groups = roundedUp(params_.numConvGroups, plan_.convGroupGrainSize);
        const std::int64_t in = roundedUp(params_.inputChannelsPerConvGroup, plan_.inChanGrainSize);
        const std::int64_t out = roundedUp(params_.outputChannelsPerConvGroup, plan_.outChanGrainSize);
        ConvParams after = params_;
        after.numConvGroups = groups;
        after.inputChannelsPerConvGroup = in;
        after.outputChannelsPerConvGroup = out;
        if (after == params_) return;
        const std::size_t last = kFieldAxis + params_.dims.size();
        const ConvParams before =
            record(StepKind::GrainPadding, std::move(after), activations().resize(last, in).resize(0, groups),
                   weights().resize(last, in).resize(last - 1, out).resize(0, groups));
        recordUndoing(output().resize(0, before.numConvGroups).resize(last, before.outputChannelsPerConvGroup));
    }

    const ConvPlan& plan_;
    ConvParams params_;  ///< After the steps so far.
    double useful_ = 0;
    std::vector<ConvStep> steps_;
    std::vector<ConvStep> undoings_;  ///< In the order of the steps they undo.
};

}  // namespace

bool ConvStep::isView() const {
    return (!activations || activations->isView) && (!weights || weights->isView) && (!output || output->isView);
}

std::uint64_t ConvStep::bytesCopied() const {
    return (activations ? activations->bytesCopied : 0) + (weights ? weights->bytesCopied : 0) +
           (output ? output->bytesCopied : 0);
}

std::vector<ConvStep> planSteps(const ConvParams& params, const ConvPlan& plan) {
    validate(params);
    return Lowering(params, plan).run();
}

}  // namespace opscope::conv
