#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

/// `text` as valid UTF-8 on one line: control characters and stray bytes become escapes such as \n and \xff.
/// Names from a file pass through this before they reach a terminal or a label.
std::string printable(std::string_view text);

/// printable(text) in single quotes.
std::string quote(std::string_view text);

/// `text` as one word of a POSIX shell command.
std::string shellWord(std::string_view text);

/// "1 node", "1,200 nodes".
std::string countOf(std::uint64_t count, std::string_view noun);
std::string withCommas(std::uint64_t number);

/// "512 B", "1.5 MiB".
std::string formatBytes(std::uint64_t bytes);

/// "a, b, c and 4 more", with each item made printable.
std::string listOf(std::span<const std::string> items, std::size_t most = 6);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);

/// Whether `text` matches a pattern in which * stands for any run of bytes and ? for one.
bool matchesGlob(std::string_view pattern, std::string_view text);

/// The candidate that `word` is most likely a misspelling of, or an empty string.
std::string closestMatch(std::string_view word, std::span<const std::string> candidates);

}  // namespace opscope
