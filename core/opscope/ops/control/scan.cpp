// Ops that run a body once for each item of their operands.
#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ops/control/body.h>
#include <opscope/ops/control/groups.h>
#include <opscope/ops/control/parts.h>
#include <opscope/ops/control/trips.h>

namespace opscope::control {
namespace {

constexpr int kScanLosesBatchAxis = 9;

Ints listFor(const OpContext& context, std::string_view name, std::size_t count) {
    Ints list = context.intsAttributeOr(name, Ints(count));
    if (list.size() != count) {
        fail(fmt::format("{} is {}, but must have length {}", name, toString(list), count),
             "give one entry for each scan input or output");
    }
    const bool flags = std::all_of(list.begin(), list.end(), [](std::int64_t flag) { return flag == 0 || flag == 1; });
    if (name.ends_with("directions") && !flags)
        fail(fmt::format("{} is {}", name, toString(list)), "use 0 for forwards and 1 for backwards");
    return list;
}

/// A Scan's operands are its states and then its scan inputs; its results, the states and then the scan outputs.
/// In opset 8 the sequences' lengths come first, and all the rest have a leading batch axis, which is not counted here.
struct ScanLayout {
    explicit ScanLayout(const OpContext& context)
        : batched(context.version() < kScanLosesBatchAxis), first(batched ? 1 : 0) {
        const std::int64_t count = context.intAttribute("num_scan_inputs");
        const std::size_t operands = context.inputCount() - first;
        if (count < 1 || static_cast<std::size_t>(count) > operands) {
            fail(fmt::format("num_scan_inputs is {}, with {} to scan or carry", count, countOf(operands, "operand")),
                 "scan at least one operand, and no more than there are");
        }
        const auto inputs = static_cast<std::size_t>(count);
        states = operands - inputs;
        const std::size_t outputs = std::max(context.outputCount(), states) - states;
        inputAxes = listFor(context, "scan_input_axes", inputs);
        inputBackwards = listFor(context, batched ? "directions" : "scan_input_directions", inputs);
        outputAxes = listFor(context, "scan_output_axes", outputs);
        outputBackwards = listFor(context, "scan_output_directions", outputs);
    }

    bool batched;
    std::size_t first;
    std::size_t states = 0;
    Ints inputAxes;
    Ints inputBackwards;
    Ints outputAxes;
    Ints outputBackwards;
};

void inferScan(InferContext& context) {
    const ScanLayout layout(context);
    Dim batch;
    Dim length;
    if (layout.batched && context.hasInput(0)) {
        context.requireInteger(0);
        context.requireRank(0, 1, 1);
        if (context.ranked(0)) batch = context.dims(0)[0];
    }
    const auto removeAxis = [&](Type& type, std::int64_t axis, Dim& size, std::string_view what) {
        if (type.dims) size = context.unify(size, (*type.dims)[checkedAxis(axis, type.dims->size())], what);
        type = itemType(std::move(type), axis);
    };
    std::vector<Fact> arguments;
    for (std::size_t position = layout.first; position < context.inputCount(); ++position) {
        if (!context.hasInput(position)) fail(fmt::format("operand {} is omitted, and Scan needs it", position));
        context.elementType(position);
        Type type = context.type(position);
        if (layout.batched) removeAxis(type, 0, batch, "batch sizes");
        if (arguments.size() >= layout.states)
            removeAxis(type, layout.inputAxes[arguments.size() - layout.states], length, "lengths of the scan inputs");
        arguments.push_back({std::move(type)});
    }
    const std::vector<Fact> results = inferTrips(context, std::move(arguments), {.count = layout.states});
    for (std::size_t k = 0; k < context.outputCount(); ++k) {
        const Type type = k < layout.states
                              ? context.results()[k].type
                              : stackedType(results[k].type, layout.outputAxes[k - layout.states], length);
        context.setOutput(k, layout.batched ? stackedType(type, 0, batch) : type);
    }
}

/// Scans the first `length` items. Returns, for each result, the last state or what every trip gave.
std::vector<std::vector<Datum>> scan(KernelContext& context, const ScanLayout& layout, std::vector<Datum> operands,
                                     std::int64_t length, std::int64_t firstTrip) {
    const BlockId body = context.attribute("body").asBlock();
    std::vector<std::vector<Datum>> given(context.outputCount());
    for (std::int64_t trip = 0; trip < length; ++trip) {
        std::vector<Datum> arguments(operands.begin(), operands.begin() + static_cast<std::ptrdiff_t>(layout.states));
        for (std::size_t k = 0; k < layout.inputAxes.size(); ++k) {
            const Datum& whole = operands[layout.states + k];
            arguments.push_back(itemOf(whole, checkedAxis(layout.inputAxes[k], whole.tensor.rank()),
                                       layout.inputBackwards[k] != 0 ? length - 1 - trip : trip));
        }
        std::vector<Datum> results = context.callBlock(body, std::move(arguments), firstTrip + trip);
        for (std::size_t k = 0; k < layout.states; ++k) operands[k] = std::move(results[k]);
        for (std::size_t k = layout.states; k < given.size(); ++k) given[k].push_back(std::move(results[k]));
    }
    for (std::size_t k = 0; k < std::min(layout.states, given.size()); ++k) given[k].push_back(std::move(operands[k]));
    return given;
}

void runScan(KernelContext& context) {
    const ScanLayout layout(context);
    std::vector<Datum> operands;
    for (std::size_t k = 0; k < context.inputCount(); ++k) operands.push_back(context.datum(k));
    const Shape& shape = context.input(layout.states).shape();
    const std::int64_t length = shape[checkedAxis(layout.inputAxes[0], shape.size())];
    TripCount count;
    count.reach(length);
    std::vector<std::vector<Datum>> given = scan(context, layout, std::move(operands), length, 0);
    for (std::size_t k = 0; k < given.size(); ++k) {
        if (!context.wantsOutput(k)) continue;
        if (k < layout.states) {
            context.setOutput(k, std::move(given[k].front()));
        } else if (length == 0) {
            context.setOutput(k, resultOfNoTrips(context, k));
        } else {
            if (layout.outputBackwards[k - layout.states] != 0) std::reverse(given[k].begin(), given[k].end());
            context.setOutput(k, join(given[k], layout.outputAxes[k - layout.states], true, "the trips' scan outputs"));
        }
    }
}

/// Joins each batch entry's scan outputs, padded with zeros to `longest`. Returns nothing if no entry has any.
std::vector<Datum> padded(std::vector<std::vector<Datum>> entries, std::int64_t longest) {
    const auto sample = std::find_if(entries.begin(), entries.end(), [](const auto& items) { return !items.empty(); });
    if (sample == entries.end()) return {};
    const Tensor& model = sample->front().tensor;
    const Datum zeros = model ? Tensor(model.type(), model.shape()) : Tensor();
    std::vector<Datum> rows;
    for (std::vector<Datum>& items : entries) {
        items.resize(static_cast<std::size_t>(longest), zeros);
        rows.push_back(join(items, 0, true, "the trips' scan outputs"));
    }
    return rows;
}

void runBatchedScan(KernelContext& context) {
    const ScanLayout layout(context);
    const Shape& shape = context.input(layout.first + layout.states).shape();
    const std::int64_t longest = shape[1];
    TripCount count;
    count.reach(shape[0]);
    count.reach(shape[0] * longest);
    std::vector<std::vector<std::vector<Datum>>> byResult(context.outputCount());
    for (std::int64_t entry = 0; entry < shape[0]; ++entry) {
        const std::int64_t length =
            context.hasInput(0) ? context.input(0).getInt(static_cast<std::size_t>(entry)) : longest;
        if (length < 0 || length > longest) {
            fail(fmt::format("sequence {} is given the length {}", entry, length),
                 fmt::format("use lengths from 0 to {}", longest));
        }
        std::vector<Datum> operands;
        for (std::size_t k = layout.first; k < context.inputCount(); ++k)
            operands.push_back(itemOf(context.datum(k), 0, entry));
        std::vector<std::vector<Datum>> given = scan(context, layout, std::move(operands), length, entry * longest);
        for (std::size_t k = 0; k < given.size(); ++k) byResult[k].push_back(std::move(given[k]));
    }
    for (std::size_t k = 0; k < byResult.size(); ++k) {
        if (!context.wantsOutput(k)) continue;
        std::vector<Datum> rows;
        if (k < layout.states) {
            for (std::vector<Datum>& state : byResult[k]) rows.push_back(std::move(state.front()));
        } else {
            rows = padded(std::move(byResult[k]), longest);
        }
        const Datum& start = context.datum(layout.first + k);
        if (rows.empty()) {
            context.setOutput(k, k < layout.states ? start : Datum(resultOfNoTrips(context, k)));
        } else {
            context.setOutput(k, join(rows, 0, true, "the results of the batch's entries"));
        }
    }
    doubtResults(context, static_cast<bool>(context.datum(0).bound));
}

void inferSequenceMap(InferContext& context) {
    std::vector<Fact> arguments;
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        if (!context.hasInput(k)) fail(fmt::format("operand {} is omitted, and SequenceMap needs it", k));
        arguments.push_back(k > 0 && context.type(k).isTensor() ? context.fact(k) : Fact{memberType(context, k)});
    }
    const std::vector<Fact> results = inferTrips(context, std::move(arguments), {});
    for (std::size_t k = 0; k < context.outputCount(); ++k) context.setOutput(k, Type::sequence(results[k].type));
}

void runSequenceMap(KernelContext& context) {
    const std::size_t length = context.datum(0).items.size();
    bool inDoubt = false;
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        const Datum& operand = context.datum(k);
        if (operand.tensor) continue;
        inDoubt = inDoubt || operand.bound;
        if (operand.items.size() != length) {
            fail(fmt::format("operand {} has {}, and operand 0 has {}", k, countOf(operand.items.size(), "member"),
                             length),
                 "give the sequences one length");
        }
    }
    const BlockId body = context.attribute("body").asBlock();
    std::vector<std::vector<Datum>> mapped(context.outputCount());
    for (std::size_t trip = 0; trip < length; ++trip) {
        std::vector<Datum> arguments;
        for (std::size_t k = 0; k < context.inputCount(); ++k) {
            const Datum& operand = context.datum(k);
            arguments.push_back(operand.tensor ? operand : operand.items[trip]);
        }
        std::vector<Datum> results = context.callBlock(body, std::move(arguments), static_cast<std::int64_t>(trip));
        for (std::size_t k = 0; k < mapped.size(); ++k) mapped[k].push_back(std::move(results[k]));
    }
    for (std::size_t k = 0; k < mapped.size(); ++k) {
        const ElementType element = length > 0 ? mapped[k][0].tensor.type() : context.outputType(k).items[0].element;
        if (length == 0 && element == ElementType::Undefined) throw BodyTypesNeeded();
        context.setOutput(k, Datum::container(TypeKind::Sequence, std::move(mapped[k]), element));
    }
    doubtResults(context, inDoubt);
}

}  // namespace

void registerScans(OpRegistry& ops) {
    const auto add = [&](const char* name, int since, int leastOperands, auto infer, auto kernel) {
        ops.add({.name = name,
                 .since = since,
                 .category = OpCategory::ControlFlow,
                 .inputs = {leastOperands, kAnyNumber},
                 .outputs = {1, kAnyNumber},
                 .infer = infer,
                 .kernel = kernel});
    };
    add("Scan", 8, 2, inferScan, runBatchedScan);
    add("Scan", kScanLosesBatchAxis, 1, inferScan, runScan);
    add("SequenceMap", 17, 1, inferSequenceMap, runSequenceMap);
}

}  // namespace opscope::control
