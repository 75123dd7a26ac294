#include <algorithm>

#include <opscope/base/limits.h>
#include <opscope/base/number_text.h>
#include <opscope/formats/onnx/stated_origin.h>
#include <opscope/ir/model_notes.h>

namespace opscope::onnx {
namespace {

constexpr const char* kScope = "opscope.scope";
constexpr const char* kStack = "opscope.stack";
constexpr const char* kInferred = "opscope.inferred";

using Row = std::vector<std::string>;

/// Rows are given innermost first, and written outermost first.
std::string formatRows(std::vector<Row> rows) {
    std::reverse(rows.begin(), rows.end());
    std::string text;
    for (const Row& row : rows) {
        for (const std::string& field : row) {
            for (const char c : field) {
                if (c == '\\' || c == '\t' || c == '\n') text += '\\';
                text += c == '\t' ? 't' : c == '\n' ? 'n' : c;
            }
            text += &field == &row.back() ? '\n' : '\t';
        }
    }
    return text;
}

/// Nothing unless every row has `width` fields.
std::optional<std::vector<Row>> parseRows(std::string_view text, std::size_t width) {
    std::vector<Row> rows;
    Row row(1);
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '\n') {
            if (row.size() != width) return std::nullopt;
            rows.push_back(row);
            row.assign(1, {});
        } else if (text[i] == '\t') {
            row.emplace_back();
        } else if (text[i] == '\\' && i + 1 < text.size()) {
            const char c = text[++i];
            row.back() += c == 't' ? '\t' : c == 'n' ? '\n' : c;
        } else {
            row.back() += text[i];
        }
    }
    if (row != Row(1)) return std::nullopt;
    return rows;
}

void eraseOrigin(Annotations& annotations) {
    std::erase_if(annotations.properties, [](const Property& property) {
        return property.key == kScope || property.key == kStack || property.key == kInferred;
    });
}

}  // namespace

void stateOrigin(const Provenance& provenance, const Origin& origin, Annotations& annotations) {
    eraseOrigin(annotations);
    std::vector<Row> scopes;
    for (ScopeId id = origin.scope; id != 0; id = provenance.scope(id).parent) {
        scopes.push_back({provenance.text(provenance.scope(id).name), provenance.text(provenance.scope(id).kind)});
    }
    annotations.properties.push_back({kScope, formatRows(std::move(scopes))});
    std::vector<Row> frames;
    for (const SourceLocation& frame : provenance.stack(origin.stack)) {
        frames.push_back({frame.file, std::to_string(frame.line), frame.function, frame.text});
    }
    if (!frames.empty()) annotations.properties.push_back({kStack, formatRows(std::move(frames))});
    if (origin.inferred) annotations.properties.push_back({kInferred, "true"});
}

std::optional<Origin> takeStatedOrigin(Annotations& annotations, Provenance& provenance) {
    const std::string* scopeText = findProperty(annotations, kScope);
    if (scopeText == nullptr) return std::nullopt;
    const std::string* stackText = findProperty(annotations, kStack);
    auto scopes = parseRows(*scopeText, 2);
    const auto frames = parseRows(stackText != nullptr ? std::string_view(*stackText) : "", 4);
    if (!scopes || !frames) return std::nullopt;

    Origin origin{.inferred = findProperty(annotations, kInferred) != nullptr};
    for (const Row& row : *frames) {
        SourceLocation frame{.function = row[2], .file = row[0], .text = row[3]};
        if (!parseWhole(row[1], frame.line)) return std::nullopt;
        origin.stack = provenance.pushFrame(origin.stack, frame);
    }
    scopes->resize(std::min(scopes->size(), limits::kNesting));
    for (const Row& row : *scopes) origin.scope = provenance.childScope(origin.scope, row[0], row[1]);
    eraseOrigin(annotations);
    return origin;
}

}  // namespace opscope::onnx
