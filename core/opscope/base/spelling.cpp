#include <opscope/base/spelling.h>
#include <opscope/base/text.h>

namespace opscope {

std::string suggestSpelling(std::string_view word, const std::vector<std::string>& known, const std::string& choices) {
    const std::string near = closestMatch(word, known);
    if (near.empty()) return choices;
    return "did you mean " + quote(near) + "?" + (choices.empty() ? "" : " (" + choices + ")");
}

}  // namespace opscope
