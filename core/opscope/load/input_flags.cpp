#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/number_text.h>
#include <opscope/base/spelling.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/load/input_flags.h>

namespace opscope {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// One argument of a flag, which knows how to say that it is malformed.
struct Argument {
    std::string_view flag;
    std::string_view text;
    std::string_view example;

    [[noreturn]] void reject() const {
        fail(fmt::format("cannot read {} {}", flag, quote(text)), fmt::format("write it like {} {}", flag, example));
    }

    template <class Number>
    Number number(std::string_view digits) const {
        Number value{};
        if (!parseWhole(trim(digits), value)) reject();
        return value;
    }

    std::int64_t size(std::string_view digits) const {
        const auto value = number<std::int64_t>(digits);
        if (value < 0) reject();
        return value;
    }

    /// Of "name:[a,b]", where the name may hold colons itself or be left out.
    std::string_view name() const {
        const std::size_t open = text.rfind('[');
        if (open == kNowhere || !text.ends_with(']') || (open > 0 && text[open - 1] != ':')) reject();
        return text.substr(0, open == 0 ? 0 : open - 1);
    }

    std::vector<std::string_view> items() const {
        const std::size_t first = text.rfind('[') + 1;
        const std::string_view list = trim(text.substr(first, text.size() - 1 - first));
        return list.empty() ? std::vector<std::string_view>() : split(list, ',');
    }
};

void parseDim(const Graph& graph, const Argument& argument, InputFlags& flags) {
    const std::size_t equals = argument.text.rfind('=');
    if (equals == kNowhere) argument.reject();
    const std::string name(argument.text.substr(0, equals));
    const std::vector<std::string> names = dimensionNames(graph);
    if (std::count(names.begin(), names.end(), name) == 0) {
        fail(fmt::format("--dim names {}, which is no dimension of the model's inputs", quote(name)),
             names.empty() ? "none has a name; set dynamic ones with --input-shapes"
                           : suggestSpelling(name, names, "the named dimensions are " + listOf(names)));
    }
    flags.dims[name] = argument.size(argument.text.substr(equals + 1));
}

void parseShape(const Graph& graph, const Argument& argument, InputFlags& flags) {
    const std::string_view name = argument.name();
    const std::vector<ValueId> required = requiredInputs(graph);
    if (name.empty() && required.size() != 1) argument.reject();
    Shape shape;
    for (const std::string_view size : argument.items()) shape.push_back(argument.size(size));
    flags.shapes[name.empty() ? required.front() : requireInput(graph, name, argument.flag)] = shape;
}

void parseRange(const Graph& graph, const Argument& argument, InputFlags& flags) {
    const std::string_view name = argument.name();
    const std::vector<std::string_view> ends = argument.items();
    if (ends.size() != 2) argument.reject();
    const ValueRange range{argument.number<double>(ends[0]), argument.number<double>(ends[1])};
    if (!std::isfinite(range.high - range.low) || range.low > range.high) argument.reject();
    if (name.empty()) {
        flags.defaultRange = range;
    } else {
        flags.ranges[requireInput(graph, name, argument.flag)] = range;
    }
}

}  // namespace

std::vector<std::string> dimensionNames(const Graph& graph) {
    std::vector<std::string> names;
    for (const ValueId input : graph.main().inputs) {
        for (const Dim& dim : graph[input].declared.dims.value_or(Dims())) {
            for (const std::string& name : dim.symbols()) {
                if (std::count(names.begin(), names.end(), name) == 0) names.push_back(name);
            }
        }
    }
    return names;
}

InputFlags parseInputFlags(const Graph& graph, const InputOptions& options) {
    InputFlags flags;
    for (const std::string& text : options.dims) parseDim(graph, {"--dim", text, "batch=4"}, flags);
    for (const std::string& text : options.shapes) {
        parseShape(graph, {"--input-shapes", text, "x:[1,3,224,224]"}, flags);
    }
    for (const std::string& text : options.valueRanges) {
        parseRange(graph, {"--val-range", text, "[0,1] or ids:[0,100], the lower end first"}, flags);
    }
    return flags;
}

ValueId findInput(const Graph& graph, std::string_view name) {
    for (const ValueId input : graph.main().inputs) {
        if (labelOf(graph, input) == name) return input;
    }
    return {};
}

ValueId requireInput(const Graph& graph, std::string_view name, std::string_view flag) {
    const ValueId input = findInput(graph, name);
    if (input) return input;
    fail(fmt::format("{} names {}, which is no input", flag, quote(name)), suggestInput(graph, name));
}

std::string describeInputs(const Graph& graph) {
    std::vector<std::string> names;
    for (const ValueId input : requiredInputs(graph)) names.push_back(labelOf(graph, input));
    if (names.empty()) return "the model needs no inputs";
    return (names.size() == 1 ? "the model's input is " : "the model's inputs are ") + listOf(names);
}

std::string suggestInput(const Graph& graph, std::string_view name) {
    std::vector<std::string> names;
    for (const ValueId input : graph.main().inputs) names.push_back(labelOf(graph, input));
    return suggestSpelling(name, names, describeInputs(graph));
}

std::string describeInput(const Graph& graph, ValueId input) {
    return "input " + quote(labelOf(graph, input));
}

}  // namespace opscope
