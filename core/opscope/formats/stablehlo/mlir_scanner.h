#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/base/limits.h>

namespace opscope::mlir_text {

/// A cursor over MLIR text. There is no token stream, since `2x3xf32` and a dialect's own syntax split by context.
/// Whatever looks at the text first passes over blanks and comments.
class Scanner {
public:
    Scanner(std::string_view text, std::string fileName);

    std::size_t offset();  ///< Of the next token.
    std::size_t mark() const { return at_; }
    void rewind(std::size_t mark) { at_ = mark; }
    std::string_view text() const { return text_; }
    const std::string& fileName() const { return fileName_; }

    bool atEnd() { return offset() == text_.size(); }
    bool atLineStart();  ///< Whether the next token is the first on its line.
    char peek();         ///< Zero at the end.
    bool sees(std::string_view symbol);
    bool seesNumber();
    bool accept(std::string_view symbol);
    void expect(std::string_view symbol);

    std::string_view peekWord();  ///< Empty if no identifier is next.
    bool acceptWord(std::string_view word);
    void expectWord(std::string_view word);
    std::string_view word(std::string_view what);
    std::string_view name(char sigil);  ///< Such as %0 or #loc1, with its sigil.
    std::string symbol();               ///< @name or @"name", without the sigil.
    std::string_view rawString();       ///< What lies between the quotes.
    std::string string();               ///< With its escapes decoded.
    std::string_view number();
    std::int64_t integer();
    std::int64_t size();  ///< Decimal digits only: in a shape, 0x3 is two sizes.

    /// Calls `item` for each member of a comma-separated list, and takes the `close` that ends it.
    void listUntil(std::string_view close, FunctionRef<void()> item);

    /// Passes over one token, or a bracket with all that it holds.
    void skipItem();

    /// The text from `start` to here, without comments and with each run of blanks as one space.
    std::string textSince(std::size_t start) const;

    std::uint32_t lineAt(std::size_t offset) const;
    std::string placeAt(std::size_t offset) const;
    [[noreturn]] void failAt(std::size_t offset, std::string cause, std::string remedy = {}) const;
    [[noreturn]] void failExpecting(std::string_view what);

    /// Counts one level of recursion for as long as it lives.
    class Nested {
    public:
        explicit Nested(Scanner& scanner, std::size_t most = limits::kNesting);
        ~Nested() { --scanner_.depth_; }
        Nested(const Nested&) = delete;
        Nested& operator=(const Nested&) = delete;

    private:
        Scanner& scanner_;
    };

private:
    std::size_t endOfString(std::size_t start) const;
    std::size_t endOfBlanks(std::size_t start) const;

    std::string_view text_;
    std::string fileName_;
    std::vector<std::size_t> lineStarts_;
    std::size_t at_ = 0;
    std::size_t depth_ = 0;
};

/// The value of a hexadecimal digit, or -1.
int hexDigit(char c);

}  // namespace opscope::mlir_text
