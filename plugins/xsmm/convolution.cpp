// A plan acts on two streams. What descends from the weights is rearranged once, at packing. What descends from the
// input is rearranged on each run, from one half of the scratch memory to the other. A swap makes the input the
// kernel's weights, which must then be packed on each run.
#include "convolution.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "convolution_kernel.h"

namespace opscope::xsmm {
namespace {

struct Move {
    std::string name;
    std::optional<RunCopy> copy;  ///< None if the buffer serves as it is.
};

std::optional<RunCopy> copyFor(const std::optional<conv::ElementMap>& map) {
    if (!map || map->keepsOrder) return std::nullopt;
    return RunCopy(conv::copyRuns(*map));
}

std::int64_t copyCount(const std::vector<Move>& moves) {
    return std::count_if(moves.begin(), moves.end(), [](const Move& move) { return move.copy.has_value(); });
}

std::int64_t elementsOf(const Shape& shape) {
    return static_cast<std::int64_t>(elementCount(shape));
}

}  // namespace

struct Convolution::Program {
    conv::ConvParams params;
    int threads = 1;
    std::vector<Move> before;
    std::string convolveName;
    std::vector<Move> after;
    std::vector<RunCopy> weightCopies;
    std::optional<ConvolutionKernel> kernel;  ///< None in a zero convolution.
    bool swapped = false;
    bool separatesGroups = false;    ///< The input must become [G][N][field...][C] first.
    bool interleavesGroups = false;  ///< The output must be brought back from that layout.
    bool writesTiles = false;        ///< The kernel's output is the final one, row for row.
    std::int64_t bufferSize = 0;     ///< Of each half of the scratch memory, in floats.
    std::int64_t weightSize = 0;
    AlignedFloats weights;

    void addStep(const conv::ConvStep& step);
    void addKernel(const conv::ConvParams& left);
    std::int64_t packingSize() const { return swapped && kernel ? AlignedFloats::roundUp(kernel->packedSize()) : 0; }
    void finishAll(float* output, FunctionRef<void(const Tile&)> finish) const;
};

void Convolution::Program::addStep(const conv::ConvStep& step) {
    if (step.undo) {
        after.push_back({step.name(), copyFor(step.output)});
        return;
    }
    if (step.activations && step.activations->from == conv::Operand::Weights) swapped = !swapped;
    before.push_back({step.name(), copyFor(swapped ? step.weights : step.activations)});
    if (std::optional<RunCopy> copy = copyFor(swapped ? step.activations : step.weights)) {
        weightCopies.push_back(std::move(*copy));
    }
}

void Convolution::Program::addKernel(const conv::ConvParams& left) {
    const bool grouped = params.numConvGroups > 1;
    const bool sameGroups = left.numConvGroups == params.numConvGroups;
    const bool readsInput = sameGroups && !swapped && copyCount(before) == 0 &&
                            left.inputChannelsPerConvGroup == params.inputChannelsPerConvGroup;
    writesTiles =
        sameGroups && copyCount(after) == 0 && left.outputChannelsPerConvGroup == params.outputChannelsPerConvGroup;
    separatesGroups = grouped && !readsInput;
    interleavesGroups = grouped && !writesTiles;
    const ConvolutionKernel& made = kernel.emplace(left, grouped && readsInput, grouped && writesTiles, threads);

    if (separatesGroups) bufferSize = elementsOf(params.activationShape());
    if (!writesTiles) bufferSize = std::max(bufferSize, elementsOf(left.outputShape()));
    for (const std::vector<Move>* moves : {&before, &after}) {
        for (const Move& move : *moves) bufferSize = std::max(bufferSize, move.copy ? move.copy->size() : 0);
    }
    bufferSize = AlignedFloats::roundUp(bufferSize);
    weightSize = swapped ? elementsOf(left.activationShape()) : made.packedSize();
    weights = AlignedFloats(weightSize);
}

void Convolution::Program::finishAll(float* output, FunctionRef<void(const Tile&)> finish) const {
    constexpr std::int64_t kTileElements = 16384;
    const std::int64_t channels = params.numConvGroups * params.outputChannelsPerConvGroup;
    if (channels == 0) return;
    const std::int64_t rows = elementsOf(params.outputShape()) / channels;
    const std::int64_t band = std::max<std::int64_t>(1, kTileElements / channels);
    forEachTask((rows + band - 1) / band, threads, [&](std::int64_t task) {
        const std::int64_t first = task * band;
        finish({output + first * channels, first, std::min(band, rows - first), 0, channels, channels});
    });
}

Convolution::Convolution(const conv::ConvParams& params, const conv::ConvPlan& plan, const float* weights, int threads)
    : program_(std::make_unique<Program>()) {
    Program& program = *program_;
    program.params = params;
    program.threads = std::max(1, threads);
    std::optional<conv::ConvParams> left;
    for (const conv::ConvStep& step : conv::planSteps(params, plan)) {
        if (step.kind == conv::StepKind::Convolve) left = step.before;
        if (step.kind == conv::StepKind::Convolve || step.kind == conv::StepKind::Zero) {
            program.convolveName = step.name();
        } else {
            program.addStep(step);
        }
    }
    if (left) program.addKernel(*left);
    if (weights != nullptr) repack(weights);
}

Convolution::Convolution(Convolution&&) noexcept = default;
Convolution& Convolution::operator=(Convolution&&) noexcept = default;
Convolution::~Convolution() = default;

void Convolution::repack(const float* weights) {
    Program& program = *program_;
    if (!program.kernel) return;
    AlignedFloats held;
    for (const RunCopy& copy : program.weightCopies) {
        AlignedFloats next(copy.size());
        copy(weights, next.data(), program.threads);
        held = std::move(next);
        weights = held.data();
    }
    if (program.swapped) {
        std::copy_n(weights, program.weightSize, program.weights.data());
    } else {
        program.kernel->pack(weights, program.weights.data());
    }
}

std::size_t Convolution::scratchBytes() const {
    const Program& program = *program_;
    const std::int64_t staging = program.kernel ? program.kernel->scratchSize() : 0;
    const std::int64_t size = 2 * program.bufferSize + program.packingSize() + staging;
    return size == 0 ? 0 : static_cast<std::size_t>(size + AlignedFloats::kLine) * sizeof(float);
}

std::size_t Convolution::weightBytes() const {
    return static_cast<std::size_t>(program_->weightSize) * sizeof(float);
}

void Convolution::run(const float* input, float* output, void* scratch, FunctionRef<void(const Tile&)> finish,
                      FunctionRef<void(const char*)> step) const {
    const Program& program = *program_;
    const conv::ConvParams& params = program.params;
    if (!program.kernel) {
        for (const Move& move : program.before) step(move.name.c_str());
        std::fill_n(output, elementsOf(params.outputShape()), 0.0F);
        program.finishAll(output, finish);
        step(program.convolveName.c_str());
        return;
    }

    float* const buffers = AlignedFloats::align(scratch);
    float* const packing = buffers + 2 * program.bufferSize;
    const std::int64_t groups = params.numConvGroups;
    const float* current = input;
    // The last to write goes straight to the output, and the others to the half that is not being read.
    std::int64_t writesLeft = (program.separatesGroups ? 1 : 0) + copyCount(program.before) + 1 +
                              copyCount(program.after) + (program.interleavesGroups ? 1 : 0);
    const auto write = [&](const auto& action) {
        float* to = --writesLeft == 0 ? output : buffers + writesLeft % 2 * program.bufferSize;
        action(to);
        current = to;
    };
    const auto perform = [&](const std::vector<Move>& moves) {
        for (const Move& move : moves) {
            if (const auto& copy = move.copy) write([&](float* to) { (*copy)(current, to, program.threads); });
            step(move.name.c_str());
        }
    };

    if (program.separatesGroups) {
        const std::int64_t channels = params.inputChannelsPerConvGroup;
        const std::int64_t rows = elementsOf(params.activationShape()) / (groups * channels);
        write([&](float* to) { exchangeAxes(current, to, rows, groups, channels, program.threads); });
        step("separate groups");
    }
    perform(program.before);
    const float* packed = program.weights.data();
    if (program.swapped) {
        program.kernel->pack(current, packing);
        current = std::exchange(packed, packing);
        step("pack input");
    }
    write([&](float* to) {
        const auto finishEarly = [&](const Tile& tile) {
            if (program.writesTiles) finish(tile);
        };
        program.kernel->run(current, packed, to, packing + program.packingSize(), finishEarly);
    });
    step(program.convolveName.c_str());
    perform(program.after);
    if (program.interleavesGroups) {
        const std::int64_t channels = params.outputChannelsPerConvGroup;
        const std::int64_t rows = elementsOf(params.outputShape()) / (groups * channels);
        write([&](float* to) { exchangeAxes(current, to, groups, rows, channels, program.threads); });
        step("interleave groups");
    }
    if (!program.writesTiles) {
        program.finishAll(output, finish);
        step("finish");
    }
}

}  // namespace opscope::xsmm
