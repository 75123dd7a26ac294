#include <opscope/base/text.h>
#include <opscope/ir/source_location.h>

namespace opscope {
namespace {

/// "int ns::make(int) [with T = int]" becomes "ns::make".
std::string_view bareFunctionName(std::string_view signature) {
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t at = 0; at < signature.size(); ++at) {
        constexpr std::string_view kAnonymous = "(anonymous namespace)";
        const char c = signature[at];
        if (signature.substr(at).starts_with(kAnonymous)) {
            at += kAnonymous.size() - 1;
        } else if (c == '<' || c == '>') {
            depth += c == '<' ? 1 : -1;
        } else if (depth == 0 && (c == ' ' || c == '&' || c == '*')) {
            start = at + 1;
        } else if (depth == 0 && c == '(' && at > start) {
            signature = signature.substr(start, at - start);
            break;
        }
    }
    for (const std::string_view anonymous : {"{anonymous}::", "(anonymous namespace)::"}) {
        if (const std::size_t at = signature.rfind(anonymous); at != std::string_view::npos) {
            signature.remove_prefix(at + anonymous.size());
        }
    }
    return signature;
}

}  // namespace

SourceLocation SourceLocation::Current(const std::source_location& where) {
    return {std::string(bareFunctionName(where.function_name())), where.file_name(), where.line()};
}

std::string toString(const SourceLocation& location) {
    if (!location.isValid()) return {};
    std::string text = printable(location.file) + ":" + std::to_string(location.line);
    return location.function.empty() ? text : text + " in " + printable(location.function);
}

}  // namespace opscope
