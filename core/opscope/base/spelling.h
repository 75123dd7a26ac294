#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opscope {

/// The remedy for a word that is none of `known`: "did you mean 'x'?" if one is close, and then `choices`.
std::string suggestSpelling(std::string_view word, const std::vector<std::string>& known, const std::string& choices);

}  // namespace opscope
