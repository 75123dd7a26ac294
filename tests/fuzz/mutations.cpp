#include "mutations.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include <opscope/base/hash.h>
#include <opscope/trace/records.h>

namespace opscope::fuzz {
namespace {

class Dice {
public:
    explicit Dice(std::uint64_t seed) : state_(seed) {}
    std::uint64_t below(std::uint64_t count) { return (state_ = hashCombine(state_, 1)) % count; }

    std::int64_t edgyNumber() {
        static constexpr std::array<std::int64_t, 12> kEdges{
            64, 65, 1 << 16, 1 << 20, INT32_MAX, INT32_MIN, 1LL << 32, 1LL << 40, 1LL << 62, INT64_MAX, INT64_MIN, -9};
        return below(2) == 0 ? static_cast<std::int64_t>(below(12)) - 3 : kEdges[below(kEdges.size())];
    }

private:
    std::uint64_t state_;
};

enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
    std::uint64_t tag = 0;
    std::string contents;
};

std::string varint(std::uint64_t number) {
    std::string bytes;
    for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
    return bytes + static_cast<char>(number);
}

std::optional<std::uint64_t> takeVarint(std::string_view& bytes) {
    std::uint64_t number = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 10); ++i) {
        const auto byte = static_cast<unsigned char>(bytes[i]);
        number |= std::uint64_t{byte & 0x7FU} << (7 * i);
        if (byte >= 0x80) continue;
        bytes.remove_prefix(i + 1);
        return number;
    }
    return std::nullopt;
}

/// None unless all of `bytes` reads as a message.
std::vector<Field> fieldsOf(std::string_view bytes) {
    std::vector<Field> fields;
    while (!bytes.empty()) {
        const std::uint64_t tag = takeVarint(bytes).value_or(0);
        const std::uint64_t type = tag & 7;
        const std::optional<std::uint64_t> number = type == kVarint || type == kBytes ? takeVarint(bytes)
                                                    : type == kFixed64                ? std::optional<std::uint64_t>(8)
                                                    : type == kFixed32                ? std::optional<std::uint64_t>(4)
                                                                                      : std::nullopt;
        if (tag < 8 || !number || (type != kVarint && *number > bytes.size())) return {};
        fields.push_back({tag, type == kVarint ? varint(*number) : std::string(bytes.substr(0, *number))});
        if (type != kVarint) bytes.remove_prefix(*number);
    }
    return fields;
}

/// What is no message may be packed varints, raw 64-bit integers or a name.
void mutateLeaf(Field& field, Dice& dice) {
    const auto number = static_cast<std::uint64_t>(dice.edgyNumber());
    std::string& bytes = field.contents;
    if ((field.tag & 7) == kVarint || bytes.empty()) {
        bytes = varint(number);
    } else if (bytes.size() % 8 == 0) {
        std::string raw;
        tracefile::appendNumber(raw, number);
        bytes.replace(8 * dice.below(bytes.size() / 8), 8, raw);
    } else {
        bytes.replace(dice.below(bytes.size()), 1, varint((field.tag & 7) == kBytes ? number : number & 0x7F));
    }
}

std::string mutateFields(std::vector<Field> fields, Dice& dice) {
    // The larger of two picks, since most of a model lies in one field.
    std::size_t chosen = dice.below(fields.size());
    const std::size_t other = dice.below(fields.size());
    if (fields[other].contents.size() > fields[chosen].contents.size()) chosen = other;

    Field& field = fields[chosen];
    std::vector<Field> inner = (field.tag & 7) == kBytes ? fieldsOf(field.contents) : std::vector<Field>();
    const std::uint64_t action = dice.below(inner.empty() ? 6 : 24);
    if (action == 0) {
        fields.erase(fields.begin() + static_cast<std::ptrdiff_t>(chosen));
    } else if (action == 1) {
        fields.push_back(Field(field));
    } else if (action == 2 && (fields[other].tag & 7) == (field.tag & 7)) {
        field.contents = std::string(fields[other].contents);
    } else if (inner.empty()) {
        mutateLeaf(field, dice);
    } else {
        field.contents = mutateFields(std::move(inner), dice);
    }

    std::string message;
    for (const Field& each : fields) {
        message += varint(each.tag) + ((each.tag & 7) == kBytes ? varint(each.contents.size()) : "") + each.contents;
    }
    return message;
}

}  // namespace

std::string mutateMessage(std::string_view message, std::uint64_t seed) {
    Dice dice(seed);
    std::vector<Field> fields = fieldsOf(message);
    return fields.empty() ? std::string(message) : mutateFields(std::move(fields), dice);
}

std::string mutateTrace(std::string_view trace, std::uint64_t seed) {
    using namespace tracefile;
    constexpr std::size_t kHeader = 12;
    constexpr std::size_t kHead = 24;
    constexpr std::size_t kAlignment = 64;
    // The place of a byte is drawn, so that each record is picked in proportion to its size.
    const std::size_t target = Dice(seed).below(trace.size() + 1);
    std::string changed;
    RecordWriter out(
        [&](std::span<const std::byte> b) { changed.append(reinterpret_cast<const char*>(b.data()), b.size()); }, 0);
    for (std::size_t at = kHeader; at + kHead <= trace.size();) {
        const auto kind = static_cast<RecordKind>(numberAt<std::uint32_t>(trace, at + 8));
        const std::string_view message = trace.substr(at + kHead, numberAt<std::uint32_t>(trace, at + 12));
        const auto dataBytes = numberAt<std::uint64_t>(trace, at + 16);
        std::size_t end = at + kHead + message.size();
        if (dataBytes == 0) {
            out.write(kind, at <= target && target < end ? mutateMessage(message, seed + 1) : message);
        } else {
            end = std::min((end + kAlignment - 1) / kAlignment * kAlignment, trace.size());
            const std::string_view data = trace.substr(end, dataBytes);
            out.writeData(std::as_bytes(std::span(data)));
            end += data.size();
        }
        at = end;
    }
    out.flush();
    return changed;
}

std::string mutateNumber(std::string_view text, std::uint64_t seed) {
    constexpr std::string_view kDigits = "0123456789";
    Dice dice(seed);
    std::string changed(text);
    const std::size_t start = text.find_first_of(kDigits, dice.below(text.size() + 1));
    if (start == std::string_view::npos) return changed;
    return changed.replace(start, text.find_first_not_of(kDigits, start) - start, std::to_string(dice.edgyNumber()));
}

}  // namespace opscope::fuzz
