#include <cctype>

#include <opscope/base/limits.h>
#include <opscope/base/number_text.h>
#include <opscope/tensor/dim.h>

namespace opscope {
namespace {

/// Recursive descent over + - * / // ( ) min max. Text that is no such expression gives an unknown Dim.
class DimParser {
public:
    explicit DimParser(std::string_view text) : rest_(text) {}

    Dim whole() {
        const Dim dim = sum();
        skipSpace();
        return rest_.empty() && !broken_ ? dim : Dim();
    }

private:
    void skipSpace() {
        while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    }

    bool take(std::string_view token) {
        skipSpace();
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) { broken_ = !take(token) || broken_; }

    Dim sum() {
        if (++depth_ > limits::kNesting) broken_ = true;
        if (broken_) return {};
        Dim total = take("-") ? 0 - term() : term();
        while (!broken_) {
            const bool add = take("+");
            if (!add && !take("-")) break;
            total = add ? total + term() : total - term();
        }
        --depth_;
        return total;
    }

    Dim term() {
        Dim total = primary();
        while (!broken_) {
            const bool multiply = take("*");
            if (!multiply && !take("//") && !take("/")) break;
            total = multiply ? total * primary() : floorDiv(total, primary());
        }
        return total;
    }

    Dim primary() {
        if (take("(")) {
            Dim inner = sum();
            expect(")");
            return inner;
        }
        std::size_t length = 0;
        while (length < rest_.size() &&
               (std::isalnum(static_cast<unsigned char>(rest_[length])) != 0 || rest_[length] == '_')) {
            ++length;
        }
        const std::string_view word = rest_.substr(0, length);
        rest_.remove_prefix(length);
        if (word.empty() || std::isdigit(static_cast<unsigned char>(word[0])) != 0) {
            std::int64_t number = 0;
            if (!parseWhole(word, number)) broken_ = true;
            return number;
        }
        const bool least = word == "min" || word == "Min";
        if ((!least && word != "max" && word != "Max") || !take("(")) return Dim::symbol(word);
        const Dim left = sum();
        expect(",");
        const Dim right = sum();
        expect(")");
        return least ? minDim(left, right) : maxDim(left, right);
    }

    std::string_view rest_;
    std::size_t depth_ = 0;
    bool broken_ = false;
};

}  // namespace

Dim Dim::parse(std::string_view text) {
    if (text.empty() || text == "?") return {};
    Dim dim = DimParser(text).whole();
    return dim.isUnknown() ? symbol(text) : dim;
}

}  // namespace opscope
