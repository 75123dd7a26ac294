#pragma once

#include <charconv>
#include <string_view>

namespace opscope {

/// Whether all of `text` is one number that `value` can hold, in any locale. A base may follow for an integer.
template <class Number, class... Base>
bool parseWhole(std::string_view text, Number& value, Base... base) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
    return error == std::errc() && end == text.data() + text.size();
}

}  // namespace opscope
