#include <algorithm>
#include <charconv>
#include <optional>
#include <ranges>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/onnx/torch_text.h>

namespace opscope::onnx {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool consume(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

bool consumeNumber(std::string_view& text, std::uint32_t& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(end - text.data());
    return error == std::errc();
}

/// `File "model.py", line 12, in forward`, where the function may be left out.
std::optional<SourceLocation> parseFrameHeader(std::string_view line) {
    constexpr std::string_view kAfterFile = "\", line ";
    if (!consume(line, "File \"")) return std::nullopt;
    const std::size_t end = line.rfind(kAfterFile);
    if (end == kNowhere || end == 0) return std::nullopt;
    SourceLocation frame{.file = std::string(line.substr(0, end))};
    line.remove_prefix(end + kAfterFile.size());
    if (!consumeNumber(line, frame.line)) return std::nullopt;
    if (consume(line, ", in ")) frame.function = line;
    return frame;
}

std::optional<SourceLocation> parseTracerFrame(std::string_view line) {
    const std::size_t close = line.rfind("):");
    const std::size_t open = close == kNowhere ? kNowhere : line.rfind('(', close);
    if (open == kNowhere || open == 0) return std::nullopt;
    SourceLocation frame{.function = std::string(trim(line.substr(close + 2))),
                         .file = std::string(line.substr(0, open))};
    std::string_view number = line.substr(open + 1, close - open - 1);
    if (!consumeNumber(number, frame.line) || !number.empty()) return std::nullopt;
    // A function's name has no spaces, unlike the prose of a comment such as "see (1): the bias".
    if (frame.function.find(' ') != kNowhere) return std::nullopt;
    return frame;
}

void appendParts(std::vector<std::string_view>& parts, std::string_view path, char separator) {
    constexpr std::size_t kUsualDepth = 16;
    parts.reserve(kUsualDepth);
    for (std::size_t start = 0; start < path.size();) {
        const std::size_t end = std::min(path.find(separator, start), path.size());
        if (end > start) parts.push_back(path.substr(start, end - start));
        start = end + 1;
    }
}

}  // namespace

std::vector<SourceLocation> parseTraceback(std::string_view text) {
    std::vector<SourceLocation> stack;
    const bool marked = text.find("<--- HERE") != kNowhere;
    bool wantsCode = false;
    std::string_view previous;
    for (const std::string_view untrimmed : split(text, '\n')) {
        const std::string_view line = trim(untrimmed);
        if (std::optional<SourceLocation> frame = parseFrameHeader(line)) {
            stack.push_back(std::move(*frame));
            wantsCode = true;
        } else if (wantsCode && (!marked || line.ends_with("<--- HERE"))) {
            stack.back().text = marked ? previous : line;
            wantsCode = false;
        }
        previous = line;
    }
    return stack;
}

std::string formatTraceback(std::span<const SourceLocation> stack) {
    std::string text;
    for (const SourceLocation& frame : stack) {
        text += fmt::format("{}File \"{}\", line {}", text.empty() ? "" : "\n  ", frame.file, frame.line);
        if (!frame.function.empty()) text += ", in " + frame.function;
        if (!frame.text.empty()) text += "\n    " + frame.text;
    }
    return text;
}

std::vector<SourceLocation> parseTracerStack(std::string_view text) {
    std::vector<SourceLocation> stack;
    for (const std::string_view line : split(text, '\n')) {
        std::optional<SourceLocation> frame = parseTracerFrame(trim(line));
        if (!frame) break;
        stack.push_back(std::move(*frame));
    }
    std::reverse(stack.begin(), stack.end());
    return stack;
}

std::string formatTracerStack(std::span<const SourceLocation> stack) {
    std::string text;
    for (const SourceLocation& frame : std::views::reverse(stack)) {
        text += fmt::format("{}({}): {}\n", frame.file, frame.line, frame.function);
    }
    return text;
}

std::vector<std::string> parseStringList(std::string_view text) {
    std::vector<std::string> items;
    if (!consume(text, "[")) return {};
    while (text.starts_with('\'') || text.starts_with('"')) {
        std::string& item = items.emplace_back();
        std::size_t at = 1;
        for (; at < text.size() && text[at] != text.front(); ++at) {
            if (text[at] == '\\' && at + 1 < text.size()) ++at;
            item += text[at];
        }
        if (at == text.size()) return {};
        text = trim(text.substr(at + 1));
        if (consume(text, ",")) text = trim(text);
    }
    return text == "]" ? items : std::vector<std::string>();
}

std::string formatStringList(std::span<const std::string> items) {
    std::string text = "[";
    for (const std::string& item : items) text += fmt::format("{}'{}'", text.size() == 1 ? "" : ", ", item);
    return text + "]";
}

std::vector<std::string_view> modulesInNodeName(std::string_view name) {
    if (name.find('/') == kNowhere) return {};
    // TensorFlow's converters join the names of the nodes that they fuse with semicolons.
    std::vector<std::string_view> segments;
    appendParts(segments, name.substr(0, name.find(';')), '/');
    // ONNX Runtime adds its pass to the name of a node that it fuses: ".../MatMul/MatMulScaleFusion/".
    while (!segments.empty() && segments.back().find("Fusion") != kNowhere) segments.pop_back();
    if (!segments.empty()) segments.pop_back();
    if (!name.starts_with('/')) return segments;

    // PyTorch repeats a container's name before an index, and leaves out a list, which is never called:
    // "/layer1/layer1.0" and "/encoder/layer.0".
    std::vector<std::string_view> modules;
    std::string_view parent;
    for (const std::string_view segment : segments) {
        std::string_view own = segment;
        const bool repeatsParent = !parent.empty() && consume(own, parent) && consume(own, ".");
        appendParts(modules, repeatsParent ? own : segment, '.');
        parent = segment;
    }
    return modules;
}

std::vector<std::string_view> modulesInWeightName(std::string_view name) {
    // Exporters also make up names with dots, such as "onnx::Conv_7.1", "input.3" and "/a.0/Constant_output_0".
    const std::size_t dot = name.rfind('.');
    if (dot == kNowhere || name.find_first_of(":/ ") != kNowhere) return {};
    if (dot + 1 == name.size() || (name[dot + 1] >= '0' && name[dot + 1] <= '9')) return {};
    std::vector<std::string_view> modules;
    appendParts(modules, name.substr(0, dot), '.');
    return modules;
}

}  // namespace opscope::onnx
