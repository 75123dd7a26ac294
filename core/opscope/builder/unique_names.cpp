#include <charconv>

#include <opscope/base/hash.h>
#include <opscope/builder/unique_names.h>

namespace opscope {

std::uint32_t TextNumbers::numberOf(std::string_view text) {
    const auto fresh = static_cast<std::uint32_t>(ends_.size());
    const std::uint32_t number =
        numbers_.findOrAdd(hashText(text), fresh, [&](std::uint32_t old) { return (*this)[old] == text; });
    if (number == fresh) {
        texts_ += text;
        ends_.push_back(texts_.size());
    }
    return number;
}

std::uint32_t UniqueNames::entryOf(std::string_view text) {
    const std::uint32_t number = texts_.numberOf(text);
    if (number == entries_.size()) entries_.emplace_back();
    return number;
}

/// Whether `text`, which nobody has asked for, was given out as a repeat. If it still could be, that is noted.
bool UniqueNames::takenAsRepeat(std::string_view text) {
    std::size_t digits = text.size();
    while (digits > 0 && text[digits - 1] >= '0' && text[digits - 1] <= '9') --digits;
    if (digits == 0 || digits == text.size() || text[digits - 1] != '/' || text[digits] == '0') return false;
    std::uint32_t repeat = 0;
    if (std::from_chars(text.data() + digits, text.data() + text.size(), repeat).ec != std::errc()) return false;
    const std::uint32_t original = entryOf(text.substr(0, digits - 1));
    if (repeat < entries_[original].claims) return true;
    entries_[original].imitated = true;
    return false;
}

UniqueName UniqueNames::claim(std::string_view text) {
    UniqueName name{entryOf(text)};
    if (entries_[name.asked].claims == 0 && takenAsRepeat(text)) entries_[name.asked].claims = 1;
    while (true) {
        name.repeat = entries_[name.asked].claims++;
        if (name.repeat == 0 || !entries_[name.asked].imitated) return name;
        const std::uint32_t imitation = entryOf(this->text(name));
        if (entries_[imitation].claims == 0) return name;
    }
}

std::string UniqueNames::text(UniqueName name, std::size_t dropped) const {
    std::string_view asked = texts_[name.asked];
    asked.remove_suffix(dropped);
    if (name.repeat == 0) return std::string(asked);
    const std::string repeat = std::to_string(name.repeat);
    std::string whole;
    whole.reserve(asked.size() + 1 + repeat.size());
    whole.append(asked).append(1, '/').append(repeat);
    return whole;
}

}  // namespace opscope
