#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/number_text.h>
#include <opscope/base/text.h>
#include <opscope/formats/stablehlo/mlir_scanner.h>

namespace opscope::mlir_text {
namespace {

bool isDigit(char c) {
    return c >= '0' && c <= '9';
}
bool isBlank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}
bool startsWord(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}
bool continuesWord(char c) {
    return startsWord(c) || isDigit(c) || c == '.' || c == '$';
}

}  // namespace

int hexDigit(char c) {
    if (isDigit(c)) return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

Scanner::Scanner(std::string_view text, std::string fileName) : text_(text), fileName_(std::move(fileName)) {
    if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);
    lineStarts_.push_back(0);
    for (std::size_t i = 0; i < text_.size(); ++i) {
        const bool loneReturn = text_[i] == '\r' && text_.substr(i + 1, 1) != "\n";
        if (text_[i] == '\n' || loneReturn) lineStarts_.push_back(i + 1);
    }
}

std::size_t Scanner::endOfBlanks(std::size_t start) const {
    while (start < text_.size()) {
        if (isBlank(text_[start])) {
            ++start;
        } else if (text_[start] == '/' && text_.substr(start, 2) == "//") {
            start = std::min(text_.find_first_of("\r\n", start), text_.size());
        } else {
            break;
        }
    }
    return start;
}

std::size_t Scanner::endOfString(std::size_t start) const {
    for (std::size_t i = start + 1; i < text_.size() && text_[i] != '\n'; ++i) {
        if (text_[i] == '"') return i + 1;
        if (text_[i] == '\\') ++i;
    }
    failAt(start, "this string has no closing quote");
}

std::size_t Scanner::offset() {
    return at_ = endOfBlanks(at_);
}

bool Scanner::atLineStart() {
    std::size_t before = offset();
    while (before > 0 && (text_[before - 1] == ' ' || text_[before - 1] == '\t')) --before;
    return before == 0 || isBlank(text_[before - 1]);
}

char Scanner::peek() {
    return atEnd() ? '\0' : text_[at_];
}

bool Scanner::sees(std::string_view symbol) {
    return text_.substr(offset()).starts_with(symbol);
}

bool Scanner::seesNumber() {
    const char first = peek();
    return isDigit(first) || (first == '-' && at_ + 1 < text_.size() && isDigit(text_[at_ + 1]));
}

bool Scanner::accept(std::string_view symbol) {
    if (!sees(symbol)) return false;
    at_ += symbol.size();
    return true;
}

void Scanner::expect(std::string_view symbol) {
    if (!accept(symbol)) failExpecting(quote(symbol));
}

std::string_view Scanner::peekWord() {
    if (!startsWord(peek())) return {};
    std::size_t end = at_;
    while (end < text_.size() && continuesWord(text_[end])) ++end;
    return text_.substr(at_, end - at_);
}

bool Scanner::acceptWord(std::string_view word) {
    return peekWord() == word && accept(word);
}

void Scanner::expectWord(std::string_view word) {
    if (!acceptWord(word)) failExpecting(quote(word));
}

std::string_view Scanner::word(std::string_view what) {
    const std::string_view found = peekWord();
    if (found.empty()) failExpecting(what);
    at_ += found.size();
    return found;
}

std::string_view Scanner::name(char sigil) {
    if (peek() != sigil) failExpecting(fmt::format("a name that starts with {}", sigil));
    const std::size_t start = at_++;
    while (at_ < text_.size() && (continuesWord(text_[at_]) || (text_[at_] == '-' && text_.substr(at_, 2) != "->")))
        ++at_;
    if (at_ == start + 1) failAt(start, fmt::format("expected a name after {}", sigil));
    return text_.substr(start, at_ - start);
}

std::string Scanner::symbol() {
    if (!sees("@\"")) return std::string(name('@').substr(1));
    ++at_;
    return string();
}

std::string_view Scanner::rawString() {
    if (peek() != '"') failExpecting("a string");
    const std::size_t start = at_;
    at_ = endOfString(start);
    return text_.substr(start + 1, at_ - start - 2);
}

std::string Scanner::string() {
    const std::string_view raw = rawString();
    std::string decoded;
    for (std::size_t i = 0; i < raw.size(); ++i) {
        if (raw[i] != '\\') {
            decoded += raw[i];
            continue;
        }
        const char code = raw[++i];
        if (i + 1 < raw.size() && hexDigit(code) >= 0 && hexDigit(raw[i + 1]) >= 0) {
            decoded += static_cast<char>(hexDigit(code) * 16 + hexDigit(raw[++i]));
        } else if (code == 'n' || code == 't') {
            decoded += code == 'n' ? '\n' : '\t';
        } else {
            // An escape that MLIR does not have is most likely part of a Windows path.
            if (code != '\\' && code != '"') decoded += '\\';
            decoded += code;
        }
    }
    return decoded;
}

std::string_view Scanner::number() {
    if (!seesNumber()) failExpecting("a number");
    const std::size_t start = at_;
    const auto take = [&](std::string_view any) {
        const bool found = at_ < text_.size() && any.find(text_[at_]) != std::string_view::npos;
        if (found) ++at_;
        return found;
    };
    const auto takeDigits = [&](int base) {
        while (at_ < text_.size() && hexDigit(text_[at_]) >= 0 && hexDigit(text_[at_]) < base) ++at_;
    };
    take("-");
    if (accept("0x")) {
        takeDigits(16);
    } else {
        takeDigits(10);
        if (take(".")) takeDigits(10);
        if (take("eE")) {
            take("+-");
            takeDigits(10);
        }
    }
    return text_.substr(start, at_ - start);
}

std::int64_t Scanner::integer() {
    const std::size_t start = offset();
    const std::string_view digits = number();
    std::int64_t value = 0;
    if (!parseWhole(digits, value)) {
        failAt(start, fmt::format("{} is not a 64-bit integer", quote(digits.substr(0, 40))));
    }
    return value;
}

std::int64_t Scanner::size() {
    if (!isDigit(peek())) failExpecting("a size");
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc()) failAt(at_, "this number does not fit in 64 bits");
    at_ = static_cast<std::size_t>(end - text_.data());
    return value;
}

void Scanner::listUntil(std::string_view close, FunctionRef<void()> item) {
    if (accept(close)) return;
    do {
        item();
    } while (accept(","));
    if (!accept(close)) failExpecting("',' or " + quote(close));
}

void Scanner::skipItem() {
    constexpr std::string_view kOpening = "([{<";
    constexpr std::string_view kClosing = ")]}>";
    std::string awaited;
    do {
        const char c = peek();
        const bool closes = kClosing.find(c) != std::string_view::npos;
        if (atEnd() || (closes && !awaited.ends_with(c) && !sees(">="))) {
            failExpecting(awaited.empty() ? "more of the op" : quote(awaited.substr(awaited.size() - 1)));
        }
        if (c == '"') {
            rawString();
        } else if (continuesWord(c)) {
            while (at_ < text_.size() && continuesWord(text_[at_])) ++at_;
        } else if (closes && awaited.ends_with(c)) {
            awaited.pop_back();
            ++at_;
        } else if (!accept("->") && !accept(">=") && !accept("<=")) {
            if (const std::size_t kind = kOpening.find(c); kind != std::string_view::npos) awaited += kClosing[kind];
            ++at_;
        }
    } while (!awaited.empty());
}

std::string Scanner::textSince(std::size_t start) const {
    std::string text;
    while (start < at_) {
        const std::size_t token = endOfBlanks(start);
        if (token >= at_) break;
        if (token > start && !text.empty()) text += ' ';
        start = text_[token] == '"' ? endOfString(token) : token + 1;
        text += text_.substr(token, start - token);
    }
    return text;
}

std::uint32_t Scanner::lineAt(std::size_t offset) const {
    return static_cast<std::uint32_t>(std::upper_bound(lineStarts_.begin(), lineStarts_.end(), offset) -
                                      lineStarts_.begin());
}

std::string Scanner::placeAt(std::size_t offset) const {
    const std::uint32_t line = lineAt(offset);
    const std::string_view before = text_.substr(lineStarts_[line - 1], offset - lineStarts_[line - 1]);
    // Editors count characters, so UTF-8's continuation bytes are left out.
    const auto column = 1 + std::count_if(before.begin(), before.end(), [](char c) { return (c & 0xc0) != 0x80; });
    return fmt::format("{}:{}:{}", printable(fileName_), line, column);
}

void Scanner::failAt(std::size_t offset, std::string cause, std::string remedy) const {
    throw Error({.cause = std::move(cause), .place = placeAt(offset), .remedy = std::move(remedy)});
}

void Scanner::failExpecting(std::string_view what) {
    if (atEnd()) {
        failAt(at_, fmt::format("expected {}, but the file ends", what), "if it was cut short, write or copy it again");
    }
    std::size_t end = at_ + 1;
    while (end < text_.size() && end < at_ + 40 && continuesWord(text_[end])) ++end;
    failAt(at_, fmt::format("expected {}, but found {}", what, quote(text_.substr(at_, end - at_))));
}

Scanner::Nested::Nested(Scanner& scanner, std::size_t most) : scanner_(scanner) {
    if (scanner.depth_ >= most)
        scanner.failAt(scanner.offset(), fmt::format("nesting passes the limit of {} levels", most));
    ++scanner.depth_;
}

}  // namespace opscope::mlir_text
