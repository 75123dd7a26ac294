#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/base/id_table.h>

namespace opscope {

/// Numbers distinct texts from 1. They lie end to end in one buffer, so adding one seldom allocates.
class TextNumbers {
public:
    std::uint32_t numberOf(std::string_view text);  ///< `text` must not be one that this returned.

    /// Valid until a text is added.
    std::string_view operator[](std::uint32_t number) const {
        return {texts_.data() + ends_[number - 1], ends_[number] - ends_[number - 1]};
    }

private:
    std::string texts_;
    std::vector<std::size_t> ends_{0};
    IdTable numbers_;
};

/// The text that was asked for, and then "/1", "/2"... if it was taken.
struct UniqueName {
    std::uint32_t asked = 0;
    std::uint32_t repeat = 0;
};

/// Hands out names that all differ. A repeat costs only a count: its text is not made until it is read.
class UniqueNames {
public:
    UniqueName claim(std::string_view text);
    UniqueName unclaimed(std::string_view text) { return {entryOf(text)}; }

    /// `dropped` is the number of characters to leave off the end of what was asked for.
    std::string text(UniqueName name, std::size_t dropped = 0) const;

private:
    struct Entry {
        std::uint32_t claims = 0;  // It is taken if this is not 0, and so is each of its repeats below this.
        bool imitated = false;     // One of its later repeats was asked for outright.
    };

    std::uint32_t entryOf(std::string_view text);
    bool takenAsRepeat(std::string_view text);

    TextNumbers texts_;
    std::vector<Entry> entries_{Entry()};  // By the text's number.
};

}  // namespace opscope
