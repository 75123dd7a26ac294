#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace opscope {

inline bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::find(words.begin(), words.end(), word) != words.end();
}

/// ASCII only, so that it does not depend on the locale and leaves UTF-8 whole.
inline char lowerCase(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

inline std::string lowerCase(std::string_view text) {
    std::string result(text);
    for (char& letter : result) letter = lowerCase(letter);
    return result;
}

}  // namespace opscope
