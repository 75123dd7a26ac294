// protobuf's parser stops at an unknown enum value, and passes over unknown and repeated fields without saying which.
// So a survey of the tokens comes first: it warns of all three, bounds the nesting, and renames each field that has
// an unknown enum value, in place, so that the parser skips it and every position stays as it was.

#include <utility>

#include <fmt/core.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/formats/prototxt/network.pb.h>
#include <opscope/formats/prototxt/network_text.h>

namespace opscope::prototxt {
namespace {

namespace protobuf = google::protobuf;
using Field = protobuf::FieldDescriptor;
using protobuf::io::Tokenizer;

/// Turns protobuf's positions, which count bytes from 0 and take a tab to the next multiple of 8, into an editor's.
class Cursor {
public:
    explicit Cursor(std::string_view text) : text_(text) {}

    /// Moves forward only. Returns the offset.
    std::size_t seek(int line, int column) {
        for (; offset_ < text_.size() && (line_ < line || (line_ == line && column_ < column)); ++offset_) {
            const auto byte = static_cast<unsigned char>(text_[offset_]);
            column_ += byte == '\t' ? 8 - column_ % 8 : 1;
            characters_ += (byte & 0xC0U) == 0x80U ? 0 : 1;
            if (byte != '\n') continue;
            ++line_;
            column_ = characters_ = 0;
        }
        return offset_;
    }

    std::string place(int line, int column) {
        seek(line, column);
        return fmt::format("line {}, column {}", line_ + 1, characters_ + 1);
    }

private:
    std::string_view text_;
    std::size_t offset_ = 0;
    int line_ = 0;
    int column_ = 0;
    int characters_ = 0;
};

class FirstError final : public protobuf::io::ErrorCollector {
public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
    void RecordError(int line, int column, absl::string_view message) override { keep(line, column, message); }
#else
    void AddError(int line, int column, const std::string& message) override { keep(line, column, message); }
#endif

    [[noreturn]] void raise(std::string_view text) const {
        std::string cause = message_;
        if (cause.ends_with('.')) cause.pop_back();
        if (cause.ends_with(", got: ")) cause.replace(cause.size() - 2, 2, " the end of the file");
        if (!cause.empty() && cause[0] >= 'A' && cause[0] <= 'Z') cause[0] = static_cast<char>(cause[0] - 'A' + 'a');
        throw Error({.cause = "syntax error: " + printable(cause), .place = Cursor(text).place(line_, column_)});
    }

private:
    void keep(int line, int column, std::string_view message) {
        if (!message_.empty()) return;
        message_ = message.substr(0, 200);
        line_ = line;
        column_ = column;
    }

    std::string message_;
    int line_ = 0;
    int column_ = 0;
};

struct Survey {
    std::vector<std::size_t> skipped;     // The offsets of the names of fields with an unknown enum value.
    std::vector<Entry> entries;           // Without their fields.
    std::vector<std::size_t> separators;  // The parser rejects a comma or semicolon after a field that it skips.
    std::uint32_t inputLine = 0;
};

/// Follows the nesting of well-formed text. Anything else is for the parser to report.
class Surveyor {
public:
    Surveyor(const std::string& text, Warnings& warnings) : text_(text), cursor_(text), warnings_(warnings) {}

    Survey run() {
        protobuf::io::ArrayInputStream stream(text_.data(), static_cast<int>(text_.size()));
        FirstError ignored;
        Tokenizer tokens(&stream, &ignored);
        tokens.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
        tokens.set_allow_f_after_float(true);
        tokens.set_require_space_after_number(false);
        levels_.push_back({.message = pb::Network::descriptor()});
        while (tokens.Next()) {
            const Tokenizer::Token& token = tokens.current();
            if (token.type == Tokenizer::TYPE_SYMBOL) {
                symbol(token);
            } else if (levels_.back().wantsValue || levels_.back().lists > 0) {
                value(token);
            } else if (token.type == Tokenizer::TYPE_IDENTIFIER) {
                name(token);
            }
        }
        return std::move(survey_);
    }

private:
    struct Level {
        const protobuf::Descriptor* message = nullptr;  // Null inside an unknown field.
        std::set<const Field*> seen;
        std::string name;  // Of the current field, like the members below.
        const Field* field = nullptr;
        std::size_t offset = 0;
        std::uint32_t line = 0;
        bool wantsValue = false;
        bool negative = false;
        std::size_t lists = 0;
    };

    bool inEntry() const { return levels_[0].field != nullptr && isEntry(levels_[0].name); }
    static bool isEntry(std::string_view name) { return name == "layer" || name == "node"; }

    void name(const Tokenizer::Token& token) {
        Level& level = levels_.back();
        level.name = token.text;
        level.offset = cursor_.seek(token.line, token.column);
        level.line = static_cast<std::uint32_t>(token.line) + 1;
        if (level.message == nullptr) return;
        if (levels_.size() == 1) topLevelName(level);
        level.field = level.message->FindFieldByName(level.name);
        if (level.field == nullptr) {
            Strings names;
            names.reserve(static_cast<std::size_t>(level.message->field_count()));
            for (int i = 0; i < level.message->field_count(); ++i) names.emplace_back(level.message->field(i)->name());
            const std::string meant = closestMatch(level.name, names);
            warnings_.add(level.line, fmt::format("unknown field {} is ignored", quote(path(0))),
                          meant.empty() ? "" : fmt::format("did you mean {}?", quote(meant)));
        } else if (!level.field->is_repeated() && !level.seen.insert(level.field).second) {
            warnings_.add(level.line, fmt::format("{} is given twice, and the later value counts", quote(path(0))));
        }
    }

    void topLevelName(const Level& level) {
        if (level.name == "input" && survey_.inputLine == 0) survey_.inputLine = level.line;
        if (level.name == "layers") {
            throw Error({.cause = "the file is in Caffe's older format, with `layers { }`, which is not read",
                         .place = fmt::format("line {}", level.line),
                         .remedy = "convert it with Caffe's `upgrade_net_proto_text OLD NEW`"});
        }
        if (level.name == "net" || level.name == "train_net" || level.name == "base_lr") {
            fail("the file describes a solver, not a network", "open the file that its `net` field names");
        }
    }

    void value(const Tokenizer::Token& token) {
        Level& level = levels_.back();
        const std::string written = (std::exchange(level.negative, false) ? "-" : "") + token.text;
        level.wantsValue = false;
        if (level.field == nullptr) return keepUnknown(written);
        const protobuf::EnumDescriptor* values = level.field->enum_type();
        if (values == nullptr || token.type == Tokenizer::TYPE_STRING || values->FindValueByName(written) != nullptr)
            return;
        if (written.size() == 1 && token.type == Tokenizer::TYPE_INTEGER &&
            values->FindValueByNumber(written[0] - '0') != nullptr)
            return;
        warnings_.add(level.line, fmt::format("unknown {} {} is ignored", level.name, quote(written)));
        survey_.skipped.push_back(level.offset);
    }

    void keepUnknown(const std::string& written) {
        constexpr std::size_t kMostKept = 64;
        if (levels_.size() < 2 || !inEntry()) return;
        Attributes& unknown = survey_.entries.back().unknown;
        const std::string key = path(1);
        const Attribute* before = unknown.find(key);
        if (unknown.size() >= kMostKept || (before != nullptr && before->asString().size() > 16 * kMostKept)) return;
        unknown.set(key, before != nullptr ? before->asString() + ", " + written : written);
    }

    void symbol(const Tokenizer::Token& token) {
        Level& level = levels_.back();
        const char mark = token.text[0];
        if ((mark == ',' || mark == ';') && level.lists == 0 && !level.wantsValue)
            survey_.separators.push_back(cursor_.seek(token.line, token.column));
        if (mark == ':') level.wantsValue = true;
        if (mark == '-') level.negative = true;
        if (mark == '[' || mark == '{' || mark == '<') {
            level.wantsValue = false;
            if (levels_.size() + level.lists > limits::kNesting) {
                throw Error({.cause = fmt::format("messages are nested more than {} deep, which is the limit",
                                                  limits::kNesting),
                             .place = Cursor(text_).place(token.line, token.column)});
            }
        }
        if (mark == '[') ++level.lists;
        if (mark == ']' && level.lists > 0) --level.lists;
        if (mark == '{' || mark == '<') {
            if (levels_.size() == 1 && inEntry()) {
                survey_.entries.push_back(
                    {.line = level.lists > 0 ? static_cast<std::uint32_t>(token.line) + 1 : level.line});
            }
            levels_.push_back({.message = level.field != nullptr ? level.field->message_type() : nullptr});
        } else if ((mark == '}' || mark == '>') && levels_.size() > 1) {
            levels_.pop_back();
        }
    }

    std::string path(std::size_t first) const {
        std::string joined;
        for (std::size_t i = first; i < levels_.size(); ++i) joined += (i > first ? "." : "") + levels_[i].name;
        return joined;
    }

    const std::string& text_;
    Cursor cursor_;
    Warnings& warnings_;
    std::vector<Level> levels_;
    Survey survey_;
};

Attribute dictionaryOf(const protobuf::Message& message);

Attribute singular(const protobuf::Message& message, const Field* field) {
    const protobuf::Reflection& reflection = *message.GetReflection();
    switch (field->cpp_type()) {
    case Field::CPPTYPE_INT64:
        return reflection.GetInt64(message, field);
    case Field::CPPTYPE_DOUBLE:
        return reflection.GetDouble(message, field);
    case Field::CPPTYPE_BOOL:
        return reflection.GetBool(message, field);
    case Field::CPPTYPE_ENUM:
        return std::string(reflection.GetEnum(message, field)->name());
    case Field::CPPTYPE_STRING:
        return reflection.GetString(message, field);
    default:
        return dictionaryOf(reflection.GetMessage(message, field));
    }
}

Attribute repeated(const protobuf::Message& message, const Field* field) {
    const protobuf::Reflection& reflection = *message.GetReflection();
    const auto collect = [&]<class Item>(std::vector<Item> items, const auto& read) {
        const int count = reflection.FieldSize(message, field);
        items.reserve(static_cast<std::size_t>(count));
        for (int i = 0; i < count; ++i) items.push_back(read(i));
        return items;
    };
    switch (field->cpp_type()) {
    case Field::CPPTYPE_INT64:
        return collect(Ints(), [&](int i) { return reflection.GetRepeatedInt64(message, field, i); });
    case Field::CPPTYPE_DOUBLE:
        return collect(Floats(), [&](int i) { return reflection.GetRepeatedDouble(message, field, i); });
    case Field::CPPTYPE_STRING:
        return collect(Strings(), [&](int i) { return reflection.GetRepeatedString(message, field, i); });
    case Field::CPPTYPE_MESSAGE:
        return Attribute::list(collect(std::vector<Attribute>(), [&](int i) {
            return dictionaryOf(reflection.GetRepeatedMessage(message, field, i));
        }));
    default:
        return {};  // Only propagate_down, which concerns training.
    }
}

Attribute dictionaryOf(const protobuf::Message& message) {
    const protobuf::Reflection& reflection = *message.GetReflection();
    Attributes fields;
    for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
        const Field* field = message.GetDescriptor()->field(i);
        if (field->is_repeated()) {
            if (reflection.FieldSize(message, field) > 0)
                fields.set(std::string(field->name()), repeated(message, field));
        } else if (field->has_default_value() || reflection.HasField(message, field)) {
            fields.set(std::string(field->name()), singular(message, field));
        }
    }
    return Attribute::dictionary(std::move(fields));
}

Fields defaultParameters() {
    Attributes defaults;
    for (int i = 0; i < pb::Layer::descriptor()->field_count(); ++i) {
        const Field* field = pb::Layer::descriptor()->field(i);
        if (field->message_type() != nullptr && !field->is_repeated())
            defaults.set(std::string(field->name()), singular(pb::Layer::default_instance(), field));
    }
    return Fields(Attribute::dictionary(std::move(defaults)));
}

}  // namespace

NetworkText parseNetworkText(std::string text, Warnings& warnings) {
    Survey survey = Surveyor(text, warnings).run();
    for (const std::size_t offset : survey.skipped) text[offset] = '_';
    for (const std::size_t offset : survey.separators) text[offset] = ' ';

    pb::Network network;
    FirstError error;
    protobuf::TextFormat::Parser parser;
    parser.RecordErrorsTo(&error);
    parser.AllowUnknownField(true);
    parser.SetRecursionLimit(4 * static_cast<int>(limits::kNesting));
    // Merging, unlike parsing, lets a singular field come twice.
    if (!parser.MergeFromString(text, &network)) error.raise(text);
    if (network.node_size() > 0 && network.layer_size() > 0)
        fail("the file has both Caffe's `layer` and GxM's `node` entries", "use one of the two throughout");

    NetworkText result{.gxm = network.node_size() > 0, .inputLine = survey.inputLine, .defaults = defaultParameters()};
    result.entries = std::move(survey.entries);
    const auto& layers = result.gxm ? network.node() : network.layer();
    result.entries.resize(static_cast<std::size_t>(layers.size()));
    for (int i = 0; i < layers.size(); ++i)
        result.entries[static_cast<std::size_t>(i)].fields = Fields(dictionaryOf(layers[i]));
    network.clear_node();
    network.clear_layer();
    result.fields = Fields(dictionaryOf(network));
    return result;
}

void Warnings::add(std::uint32_t line, const std::string& cause, const std::string& remedy) {
    if (!causes_.insert(cause).second) return;
    list_.push_back({.cause = cause, .place = line > 0 ? fmt::format("line {}", line) : "", .remedy = remedy});
}

const Attribute* Fields::find(std::string_view name) const {
    return dictionary_.kind() == AttributeKind::Dictionary ? dictionary_.asDictionary().find(name) : nullptr;
}

std::int64_t Fields::integer(std::string_view name, std::int64_t absent) const {
    return has(name) ? find(name)->asInt() : absent;
}

double Fields::number(std::string_view name) const {
    return has(name) ? find(name)->asFloat() : 0;
}

std::string Fields::text(std::string_view name) const {
    return has(name) ? find(name)->asString() : std::string();
}

Ints Fields::integers(std::string_view name) const {
    return has(name) ? find(name)->asInts() : Ints();
}

Strings Fields::texts(std::string_view name) const {
    return has(name) ? find(name)->asStrings() : Strings();
}

Fields Fields::message(std::string_view name) const {
    return has(name) ? Fields(*find(name)) : Fields();
}

std::vector<Fields> Fields::messages(std::string_view name) const {
    if (!has(name)) return {};
    const std::vector<Attribute>& items = find(name)->asList();
    return {items.begin(), items.end()};
}

}  // namespace opscope::prototxt
