#include "memory/memory_plan.h"

#include <algorithm>

#include <fmt/core.h>

#include <opscope/analysis/compare/regions.h>
#include <opscope/analysis/memory/measured_memory.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/load/sized_types.h>
#include <opscope/ops/op.h>

#include "shell/document.h"

namespace opscope::viewer {
namespace {

/// A setting ends at a comma or a space after its number or closing bracket, so names may hold both.
InputOptions parseSizes(const std::string& text) {
    InputOptions options;
    std::string word;
    const auto finish = [&] {
        const std::string setting(trim(word));
        if (!setting.empty()) (setting.back() == ']' ? options.shapes : options.dims).push_back(setting);
        word.clear();
    };
    for (const char letter : text) {
        const bool complete = word.empty() || word.back() == ']' ||
                              (word.find('=') != std::string::npos && word.back() >= '0' && word.back() <= '9');
        if (complete && (letter == ',' || letter == ' ')) {
            finish();
        } else {
            word += letter;
        }
    }
    finish();
    return options;
}

std::string describeMeasured(const Trace& trace) {
    const MeasuredMemory measured = measureMemory(trace);
    if (measured.samples.empty()) return {};
    const auto peak = [&](AllocationKind kind) { return formatBytes(measured.peaks[static_cast<std::size_t>(kind)]); };
    return fmt::format("{}{} in the recorded run · values up to {}, reorders {}, scratch {}",
                       measured.partial ? "at least " : "", formatBytes(measured.peakBytes),
                       peak(AllocationKind::Value), peak(AllocationKind::Reorder), peak(AllocationKind::Scratch));
}

std::string describeArena(const Arena& arena) {
    if (arena.bytes <= arena.lowerBound) return formatBytes(arena.bytes) + ", the least possible";
    const double gap = static_cast<double>(arena.bytes - arena.lowerBound) / static_cast<double>(arena.lowerBound);
    return fmt::format("{}, {:.2f}% above the lower bound of {}", formatBytes(arena.bytes), 100 * gap,
                       formatBytes(arena.lowerBound));
}

}  // namespace

MemoryPlan::MemoryPlan(std::shared_ptr<const Document> document, const std::string& sizes, bool aliasing,
                       Progress& progress)
    : document_(std::move(document)), types_(sizeTypes(document_->model, parseSizes(sizes), &progress).types) {
    // The sizes that depended on a run's data say nothing about inputs of other shapes.
    const std::vector<ValueId>& inputs = graph().main().inputs;
    const bool asRun = std::all_of(inputs.begin(), inputs.end(),
                                   [this](ValueId input) { return types_[input] == document_->types[input]; });
    lifetimes_ =
        computeLifetimes(graph(), types_, {.aliasing = aliasing, .trace = asRun ? document_->trace() : nullptr});
    arena_ = planArena(lifetimes_.buffers, kArenaAlignment, &progress);
    if (document_->trace() != nullptr) measured_ = describeMeasured(*document_->trace());
    if (!measured_.empty() && !asRun) measured_ = "with other sizes, " + measured_;

    steps_.resize(graph().nodes.size());
    categories_.resize(graph().nodes.size());
    scopes_.resize(graph().nodes.size());
    for (std::size_t step = 0; step < lifetimes_.steps.size(); ++step) {
        const NodeId node = lifetimes_.steps[step];
        steps_[node.index()] = step;
        categories_[node.index()] = opscope::categoryOf(graph(), graph()[node]);
        scopes_[node.index()] = originOf(graph(), node).scope;
    }
    tensors_.resize(graph().values.size());
    for (std::size_t index = 0; index < lifetimes_.tensors.size(); ++index) {
        tensors_[lifetimes_.tensors[index].value.index()] = index;
    }
}

const Graph& MemoryPlan::graph() const {
    return document_->graph();
}

std::string MemoryPlan::title() const {
    if (lifetimes_.steps.empty()) return "No node depends on an input";
    return fmt::format("Peak of {}{} at {}", lifetimes_.unknownSizes > 0 ? "at least " : "",
                       formatBytes(lifetimes_.peakBytes), nodeTitle(graph(), lifetimes_.steps[lifetimes_.peakStep]));
}

std::vector<std::pair<std::string, std::string>> MemoryPlan::facts() const {
    std::vector<std::pair<std::string, std::string>> facts;
    const auto add = [&](const char* name, const std::string& text) {
        if (!text.empty()) facts.emplace_back(name, text);
    };
    if (!lifetimes_.steps.empty()) {
        add("Source", printable(describeOrigin(graph(), originOf(graph(), lifetimes_.steps[lifetimes_.peakStep]))));
        add("Arena", describeArena(arena_));
    }
    const std::uint64_t constants = lifetimes_.constantBytes;
    add("Weights", formatBytes(lifetimes_.weightBytes) +
                       (constants > 0 ? ", and " + formatBytes(constants) + " of constants" : "") + ", counted apart");
    if (lifetimes_.unknownSizes > 0) {
        add("Unknown", "the size of " + countOf(lifetimes_.unknownSizes, "tensor") + ", counted as empty");
    }
    add("Measured", measured_);
    return facts;
}

std::string MemoryPlan::sizesUsed() const {
    std::vector<std::string> settings;
    const auto add = [&](const std::string& setting) {
        if (std::count(settings.begin(), settings.end(), setting) == 0) settings.push_back(setting);
    };
    for (const ValueId input : requiredInputs(graph())) {
        const std::optional<Dims>& declared = graph()[input].declared.dims;
        const std::optional<Shape> shape = types_[input].fixedShape();
        if (!shape) continue;
        bool unnamed = !declared || declared->size() != shape->size();
        for (std::size_t axis = 0; !unnamed && axis < shape->size(); ++axis) {
            const Dim& dim = (*declared)[axis];
            if (const auto name = dim.asSymbol()) add(fmt::format("{}={}", *name, (*shape)[axis]));
            unnamed = dim.isUnknown();
        }
        if (unnamed) add(labelOf(graph(), input) + ":" + toString(std::span<const std::int64_t>(*shape)));
    }
    return listOf(settings, settings.size());
}

Tenancy MemoryPlan::tenancyAt(std::size_t buffer, std::size_t step) const {
    return {buffer, occupantAt(lifetimes_, buffer, step)};
}

std::optional<std::size_t> MemoryPlan::tensorOf(const Selection& selection) const {
    if (selection.value) return tensors_[selection.value.index()];
    if (!selection.node) return std::nullopt;
    for (const ValueId result : graph()[selection.node].outputs) {
        if (result && tensors_[result.index()]) return tensors_[result.index()];
    }
    return std::nullopt;
}

std::optional<std::size_t> MemoryPlan::stepOf(NodeId node) const {
    // A node of a subgraph runs during its owner's step.
    while (node && graph()[node].block != Graph::kMain) node = graph()[graph()[node].block].owner;
    return node ? steps_[node.index()] : std::nullopt;
}

std::optional<std::size_t> MemoryPlan::stepOf(const Selection& selection, std::size_t current) const {
    if (selection.value) {
        const std::optional<std::size_t> tensor = tensorOf(selection);
        if (!tensor) return stepOf(graph()[selection.value].producer);
        const Lifetime& life = lifetimes_.tensors[*tensor];
        return life.birth <= current && current <= life.lastUse ? current : life.birth;
    }
    if (!selection.group) return stepOf(selection.node);
    std::optional<std::size_t> fullest;
    for (const NodeId node : document_->hierarchy.nodesOf(selection.group)) {
        const std::optional<std::size_t> step = stepOf(node);
        if (step && (!fullest || lifetimes_.liveBytes[*step] > lifetimes_.liveBytes[*fullest])) fullest = step;
    }
    return fullest;
}

NodeId MemoryPlan::makerOf(const Tenancy& tenancy) const {
    if (tenancy.tensor) return graph()[lifetimes_.tensors[*tenancy.tensor].value].producer;
    return lifetimes_.steps[lifetimes_.buffers[tenancy.buffer].first];
}

Selection MemoryPlan::selectionOf(const Tenancy& tenancy) const {
    if (tenancy.tensor) return {.value = lifetimes_.tensors[*tenancy.tensor].value};
    return {.node = makerOf(tenancy)};
}

OpCategory MemoryPlan::categoryOf(NodeId maker) const {
    return maker ? categories_[maker.index()] : OpCategory::Other;
}

ScopeId MemoryPlan::scopeOf(NodeId maker) const {
    return maker ? scopes_[maker.index()] : 0;
}

std::string MemoryPlan::nameOf(const Tenancy& tenancy) const {
    if (!tenancy.tensor) return "body of " + printable(labelOf(graph(), makerOf(tenancy)));
    return printable(labelOf(graph(), lifetimes_.tensors[*tenancy.tensor].value));
}

std::string MemoryPlan::typeOf(const Tenancy& tenancy) const {
    return tenancy.tensor ? printable(toString(types_[lifetimes_.tensors[*tenancy.tensor].value])) : "working memory";
}

std::string MemoryPlan::sizeOf(const Tenancy& tenancy) const {
    const std::uint64_t bytes = lifetimes_.buffers[tenancy.buffer].bytes;
    const bool unknown = bytes == 0 && tenancy.tensor && !lifetimes_.tensors[*tenancy.tensor].bytes;
    return unknown ? "unknown" : formatBytes(bytes);
}

std::string MemoryPlan::describe(const Tenancy& tenancy) const {
    const Buffer& buffer = lifetimes_.buffers[tenancy.buffer];
    std::string text = fmt::format("{}\n{} · {}", nameOf(tenancy), typeOf(tenancy), sizeOf(tenancy));
    if (tenancy.tensor) {
        const Lifetime& life = lifetimes_.tensors[*tenancy.tensor];
        if (life.sizeFromTrace) text += ", as in the recorded run";
        text += fmt::format("\nBorn at step {}, last used at {}", withCommas(life.birth), withCommas(life.lastUse));
        if (life.sharing != Sharing::None) {
            text += life.sharing == Sharing::View ? "\nA view, in the buffer of " : "\nIn place, in the buffer of ";
            text += nameOf({tenancy.buffer, buffer.tensors.front()});
        }
    }
    text += fmt::format("\nAt offset {} for steps {} to {}\n", withCommas(arena_.offsets[tenancy.buffer]),
                        withCommas(buffer.first), withCommas(buffer.last));
    const NodeId maker = makerOf(tenancy);
    return text + (maker ? describeNode(graph(), maker) : "An input");
}

std::string MemoryPlan::describeStep(std::size_t step) const {
    return fmt::format("{} live at step {} · {}", formatBytes(lifetimes_.liveBytes[step]), withCommas(step),
                       nodeTitle(graph(), lifetimes_.steps[step]));
}

}  // namespace opscope::viewer
