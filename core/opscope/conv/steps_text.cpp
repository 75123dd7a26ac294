#include <functional>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/conv/steps.h>

namespace opscope::conv {
namespace {

std::string_view nameOf(StepKind kind) {
    switch (kind) {
    case StepKind::Canonicalize:
        return "canonicalize";
    case StepKind::ExtraFieldDims:
        return "extraFieldDims";
    case StepKind::DilatePostConv:
        return "dilatePostConv";
    case StepKind::SwapOperands:
        return "swapOperands";
    case StepKind::ExpandDims:
        return "expandDims";
    case StepKind::OutChanFlattenDims:
        return "outChanFlattenDims";
    case StepKind::FlattenDims:
        return "flattenDims";
    case StepKind::CombineConvGroups:
        return "combineConvGroups";
    case StepKind::GrainPadding:
        return "grainPadding";
    case StepKind::Convolve:
        return "convolve";
    case StepKind::Zero:
        return "zero";
    }
    return {};
}

std::string counted(std::int64_t count, std::string_view noun) {
    return countOf(static_cast<std::uint64_t>(count), noun);
}

/// "a, b and c".
std::string inWords(const std::vector<std::string>& parts) {
    std::string text;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (i > 0) text += i + 1 == parts.size() ? " and " : ", ";
        text += parts[i];
    }
    return text;
}

/// "56x56".
template <class Size>
std::string extent(const ConvParams& params, Size size) {
    std::string text;
    for (const FieldDim& dim : params.dims)
        text += fmt::format("{}{}", text.empty() ? "" : "x", std::invoke(size, dim));
    return text.empty() ? "1" : text;
}

std::string outputField(const ConvParams& params) {
    return extent(params, &FieldDim::outputSize);
}

/// Appends "stride from 2 to 1" if the two differ.
void noteChange(std::vector<std::string>& changes, std::string_view what, const std::string& from,
                const std::string& to) {
    if (from != to) changes.push_back(fmt::format("{} from {} to {}", what, from, to));
}

template <class Transform>
std::string paddingOf(const Transform& transform) {
    return fmt::format("({},{})", transform.paddingLower, transform.paddingUpper);
}

std::string explainCanonical(const ConvParams& given, const ConvParams& canonical) {
    if (isZero(canonical)) return "Finds that no input element meets a weight in any output.";
    if (given == canonical) return fmt::format("Finds nothing to trim for an output field of {}.", outputField(given));
    std::vector<std::string> changes;
    const auto note = [&](std::string_view what, auto size) {
        noteChange(changes, what, extent(given, size), extent(canonical, size));
    };
    note("the input in use", &FieldDim::keptInputSize);
    note("the kernel in use", &FieldDim::keptKernelSize);
    note("the computed output", &FieldDim::unpaddedOutputSize);
    note("input padding", [](const FieldDim& dim) { return paddingOf(dim.input); });
    note("kernel padding", [](const FieldDim& dim) { return paddingOf(dim.kernel); });
    if (changes.empty()) {
        return fmt::format("Clears settings that have no effect on the {} output.", outputField(given));
    }
    return fmt::format("Trims what cannot affect the result: {}.", inWords(changes));
}

std::string explainExpansion(const ConvStep& step) {
    const std::int64_t index = step.dim.value_or(0);
    const FieldDim& dim = step.before.dims[static_cast<std::size_t>(index)];
    const std::string channels =
        fmt::format("{} to {}", step.before.inputChannelsPerConvGroup, step.after.inputChannelsPerConvGroup);
    if (step.viewOnly) {
        return fmt::format(
            "The kernel covers all of dimension {}, so its {} can join the input channels ({}) uncopied.", index,
            counted(dim.inputSize, "position"), channels);
    }
    const std::int64_t taps = dim.keptKernelSize();
    if (taps == 1) {
        return fmt::format("Picks the one element that each output reads along dimension {}, which goes from {} to {}.",
                           index, counted(dim.inputSize, "position"), dim.outputSize());
    }
    return fmt::format(
        "Lays the {} that each output reads along dimension {} side by side as input channels ({}), "
        "leaving {} and a kernel of size 1.",
        counted(taps, "element"), index, channels, counted(dim.outputSize(), "position"));
}

/// "channels from 3 to 8", for each size that differs.
std::string grainChanges(const ConvParams& from, const ConvParams& to, bool withInputs) {
    std::vector<std::string> changes;
    const auto note = [&](std::string_view what, std::int64_t ConvParams::* size) {
        noteChange(changes, what, std::to_string(from.*size), std::to_string(to.*size));
    };
    note("groups", &ConvParams::numConvGroups);
    if (withInputs) note("input channels", &ConvParams::inputChannelsPerConvGroup);
    note("output channels", &ConvParams::outputChannelsPerConvGroup);
    return inWords(changes);
}

std::string explainForward(const ConvStep& step) {
    const ConvParams& from = step.before;
    const ConvParams& to = step.after;
    switch (step.kind) {
    case StepKind::Canonicalize:
        return explainCanonical(from, to);
    case StepKind::ExtraFieldDims:
        return fmt::format("Puts {} of size 1 in front, which makes the field {}.",
                           countOf(to.dims.size() - from.dims.size(), "dimension"), extent(to, &FieldDim::inputSize));
    case StepKind::DilatePostConv:
        if (from == to)
            return fmt::format("Finds no dilation or padding to postpone in the {} output.", outputField(to));
        return fmt::format("Leaves dilation and output padding until afterwards, so the output field is {}, not {}.",
                           outputField(to), outputField(from));
    case StepKind::SwapOperands:
        return fmt::format(
            "Slides the {} input over the {} kernel instead, so the batch of {} and the {} trade places.",
            extent(from, &FieldDim::inputSize), extent(from, &FieldDim::kernelSize), from.batchSize,
            counted(from.outputChannelsPerConvGroup, "output channel"));
    case StepKind::ExpandDims:
        return explainExpansion(step);
    case StepKind::OutChanFlattenDims:
        return fmt::format(
            "Moves output positions into the output channels ({} to {}) and input positions into the "
            "input channels ({} to {}), which makes the weights a banded matrix.",
            from.outputChannelsPerConvGroup, to.outputChannelsPerConvGroup, from.inputChannelsPerConvGroup,
            to.inputChannelsPerConvGroup);
    case StepKind::FlattenDims:
        return fmt::format(
            "Merges dimensions that the kernel does not slide along: a batch of {} over {} becomes {} "
            "over {}.",
            from.batchSize, extent(from, &FieldDim::inputSize), to.batchSize, extent(to, &FieldDim::inputSize));
    case StepKind::CombineConvGroups:
        return fmt::format(
            "Packs {}, {} at a time, into {} of {} input and {} output channels, with zero weights "
            "between the old groups.",
            counted(from.numConvGroups, "group"), to.inputChannelsPerConvGroup / from.inputChannelsPerConvGroup,
            to.numConvGroups, to.inputChannelsPerConvGroup, to.outputChannelsPerConvGroup);
    case StepKind::GrainPadding:
        return fmt::format("Appends zeros to reach whole grains: {}.", grainChanges(from, to, true));
    case StepKind::Convolve:
        return fmt::format("Convolves {} into {} with a kernel of {}, for {}, a batch of {} and an output field of {}.",
                           counted(to.inputChannelsPerConvGroup, "channel"), to.outputChannelsPerConvGroup,
                           extent(to, &FieldDim::kernelSize), counted(to.numConvGroups, "group"), to.batchSize,
                           outputField(to));
    case StepKind::Zero:
        return fmt::format("Fills the output, {}, with zeros: there is nothing to multiply.",
                           opscope::toString(to.outputShape()));
    }
    return {};
}

std::string explainUndoing(const ConvStep& step) {
    const ConvParams& from = step.before;
    const ConvParams& to = step.after;
    switch (step.kind) {
    case StepKind::ExtraFieldDims:
        return fmt::format("Removes the {} of size 1, which leaves an output field of {}.",
                           countOf(from.dims.size() - to.dims.size(), "added dimension"), outputField(to));
    case StepKind::DilatePostConv:
        return fmt::format("Inserts the postponed zeros, which spread the output field from {} to {}.",
                           outputField(from), outputField(to));
    case StepKind::SwapOperands:
        return fmt::format("Exchanges batch and channels again, for a batch of {} with {}.", to.batchSize,
                           counted(to.outputChannelsPerConvGroup, "channel"));
    case StepKind::OutChanFlattenDims:
        return fmt::format("Takes the positions back out of the {}, for a field of {} with {}.",
                           counted(from.outputChannelsPerConvGroup, "channel"), outputField(to),
                           counted(to.outputChannelsPerConvGroup, "channel"));
    case StepKind::FlattenDims:
        return fmt::format("Splits the merged field of {} back into a batch of {} over {}.", outputField(from),
                           to.batchSize, outputField(to));
    case StepKind::CombineConvGroups:
        return fmt::format("Deals the channels of {} back to the original {} of {}.",
                           counted(from.numConvGroups, "combined group"), counted(to.numConvGroups, "group"),
                           counted(to.outputChannelsPerConvGroup, "channel"));
    case StepKind::GrainPadding:
        return fmt::format("Drops what the grains added: {}.", grainChanges(from, to, false));
    default:
        return {};
    }
}

}  // namespace

std::string ConvStep::name() const {
    return fmt::format("{}{}", undo ? "undo " : "", nameOf(kind));
}

std::string ConvStep::explanation() const {
    return undo ? explainUndoing(*this) : explainForward(*this);
}

}  // namespace opscope::conv
