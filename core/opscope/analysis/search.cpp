#include <algorithm>
#include <optional>
#include <unordered_map>

#include <opscope/analysis/search.h>
#include <opscope/base/number_text.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>
#include <opscope/base/words.h>
#include <opscope/eval/inference.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

template <class Number>
std::optional<Number> numberIn(std::string_view text) {
    Number number{};
    return parseWhole(text, number) ? std::optional(number) : std::nullopt;
}

/// "[1, 64]", "1×64" and "1x64" all become "1x64".
std::string listText(std::string_view text) {
    constexpr std::string_view kTimes = "×";
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text.substr(i).starts_with(kTimes)) {
            result += 'x';
            i += kTimes.size() - 1;
        } else if (text[i] != '[' && text[i] != ']' && text[i] != ' ') {
            result += text[i] == ',' ? 'x' : lowerCase(text[i]);
        }
    }
    return result;
}

/// PyTorch joins modules with dots, and scope paths with slashes.
std::string pathText(std::string_view text) {
    std::string result = lowerCase(text);
    std::replace(result.begin(), result.end(), '.', '/');
    return result;
}

struct Word {
    std::string text;  ///< In lower case, and never empty.
    bool quoted = false;
};

std::vector<Word> wordsOf(std::string_view query) {
    std::vector<Word> words(1);
    bool inQuotes = false;
    bool inBrackets = false;
    for (std::size_t i = 0; i < query.size(); ++i) {
        const char c = query[i];
        Word& word = words.back();
        if (c == '"') {
            inQuotes = !inQuotes;
            word.quoted = true;
        } else if (inQuotes) {
            word.text += lowerCase(c == '\\' && i + 1 < query.size() ? query[++i] : c);
        } else if (c != ' ' && c != '\t' && c != '\n') {
            inBrackets = c == '[' || (inBrackets && c != ']');
            word.text += lowerCase(c);
        } else if (!inBrackets && !word.text.ends_with('=') && !trim(query.substr(i)).starts_with('=')) {
            words.emplace_back();
        }
    }
    std::erase_if(words, [](const Word& word) { return word.text.empty(); });
    return words;
}

enum class Fit : std::uint8_t { None, Inside, Start, Whole };

/// `part` is in lower case. Start means the start of any word.
Fit fitOf(std::string_view text, std::string_view part) {
    Fit fit = Fit::None;
    for (std::size_t at = 0; at + part.size() <= text.size(); ++at) {
        if (!std::equal(part.begin(), part.end(), text.begin() + at,
                        [](char a, char b) { return a == lowerCase(b); })) {
            continue;
        }
        if (part.size() == text.size()) return Fit::Whole;
        if (at == 0 || std::string_view("/._:- ").find(text[at - 1]) != std::string_view::npos) return Fit::Start;
        fit = Fit::Inside;
    }
    return fit;
}

int scoreOf(Fit fit, int whole, int start, int inside) {
    return fit == Fit::Whole ? whole : fit == Fit::Start ? start : fit == Fit::Inside ? inside : 0;
}

bool attributeIs(const Attribute& attribute, const std::string& wanted) {
    if (attribute.kind() == AttributeKind::Float) {
        // Files hold single precision, so 1e-5 is stored as another double than the one typed.
        const std::optional<double> number = numberIn<double>(wanted);
        if (number && static_cast<float>(*number) == static_cast<float>(attribute.asFloat())) return true;
    }
    if (attribute.kind() != AttributeKind::Ints) return listText(toString(attribute)) == wanted;
    std::string all;
    bool each = !attribute.asInts().empty();
    for (const std::int64_t item : attribute.asInts()) {
        all += (all.empty() ? "" : "x") + std::to_string(item);
        each = each && std::to_string(item) == wanted;
    }
    return each || all == wanted;
}

/// One word of a query. It is read in every way that it can be, since a name may look like a shape or a line.
class Term {
public:
    Term(const Graph& graph, const GraphTypes& types, const Word& word)
        : graph_(graph), types_(types), text_(word.text), path_(pathText(text_)), wholePath_(word.quoted) {
        if (const std::size_t equals = text_.find('='); equals != std::string::npos) {
            key_ = text_.substr(0, equals);
            setting_ = listText(text_.substr(equals + 1));
        }
        if (const std::size_t colon = text_.rfind(':'); colon != std::string::npos) {
            line_ = numberIn<std::uint32_t>(std::string_view(text_).substr(colon + 1));
            if (line_ || colon + 1 == text_.size()) file_ = text_.substr(0, colon);
        } else if (text_.find('.') != std::string::npos) {
            file_ = text_;
        }
        if (text_.front() == '#') number_ = numberIn<std::uint32_t>(std::string_view(text_).substr(1));
        bracket_ = text_.find('[');
        shape_ = listText(bracket_ == std::string::npos ? text_ : text_.substr(bracket_));
    }

    /// Zero for no match. `reason` may be null.
    int score(const SearchMatch& match, std::string* reason) {
        best_ = 0;
        reason_ = reason;
        if (match.node) {
            tryNode(match.node);
        } else {
            const Value& value = graph_[match.value];
            offer(scoreOf(fitOf(value.name, text_), 100, 45, 32), [] { return "name"; });
            const char* kind = value.weight ? "weight" : "input";
            offer(text_ == kind ? 50 : 0, [kind] { return kind; });
            tryType(types_[match.value]);
        }
        const Origin origin = match.node ? originOf(graph_, match.node) : originOf(graph_, match.value);
        tryScope(origin.scope);
        tryStack(origin);
        // What a line made is first of all its nodes.
        return best_ == 0 ? 0 : 2 * best_ + (match.node ? 1 : 0);
    }

private:
    template <class Reason>
    void offer(int score, const Reason& reason) {
        if (score <= best_) return;
        best_ = score;
        if (reason_ != nullptr) *reason_ = reason();
    }

    void tryNode(NodeId id) {
        const Node& node = graph_[id];
        offer(number_ == id.index() ? 110 : 0, [this] { return "number " + text_; });
        offer(scoreOf(fitOf(node.name, text_), 100, 60, 40), [] { return "name"; });
        const auto op = [&node] { return "op " + qualifiedOp(node); };
        offer(scoreOf(fitOf(node.op, text_), 90, 62, 35), op);
        if (!node.domain.empty()) offer(scoreOf(fitOf(qualifiedOp(node), text_), 90, 30, 20), op);
        for (const ValueId output : node.outputs) {
            if (!output) continue;
            const std::string& name = graph_[output].name;
            offer(scoreOf(fitOf(name, text_), 85, 22, 18), [&name] { return "output " + name; });
            tryType(types_[output]);
        }
        for (const NamedAttribute& attribute : node.attributes) {
            if (fitOf(attribute.name, key_.empty() ? text_ : key_) != Fit::Whole) continue;
            if (!setting_.empty() && !attributeIs(attribute.value, setting_)) continue;
            offer(key_.empty() ? 15 : 70, [&] { return attribute.name + " = " + toString(attribute.value); });
        }
    }

    void tryType(const Type& type) {
        if (!type.isTensor()) return;
        const auto reason = [&type] { return toString(type); };
        const std::string_view element = toString(type.element);
        const bool bracketed = bracket_ != std::string::npos;
        if (!bracketed && text_.size() >= 3 && element.starts_with(text_)) offer(element == text_ ? 65 : 12, reason);
        if (bracketed && !element.starts_with(std::string_view(text_).substr(0, bracket_))) return;
        if (!type.dims || (!bracketed && (shape_.size() < 2 || shape_.find('x', 1) == std::string::npos))) return;

        // Separators at both ends keep 6x56 from matching 56x56.
        std::string sizes = "x";
        for (const Dim& dim : *type.dims) sizes += lowerCase(toString(dim)) + 'x';
        const std::string wanted = 'x' + shape_ + (shape_.empty() || shape_.ends_with('x') ? "" : "x");
        if (sizes == wanted) {
            offer(70, reason);
        } else if (bracketed ? !text_.ends_with(']') && sizes.starts_with('x' + shape_)
                             : sizes.find(wanted) != std::string::npos) {
            offer(25, reason);
        }
    }

    void tryScope(ScopeId scope) {
        if (scope == 0) return;
        const Provenance& provenance = graph_.provenance;
        const auto [known, isNew] = scopes_.try_emplace(scope);
        ScopeFit& fit = known->second;
        if (isNew) {
            fit.path = fitOf(pathText(provenance.scopePath(scope)), path_);
            for (ScopeId at = scope; at != 0 && fit.kind == 0; at = provenance.scope(at).parent) {
                const StringId kind = provenance.scope(at).kind;
                if (fitOf(provenance.text(kind), text_) >= Fit::Start) fit.kind = kind;
            }
        }
        offer(scoreOf(fit.path, 58, 42, 24), [&] { return "scope " + provenance.scopePath(scope); });
        offer(fit.kind != 0 ? 28 : 0, [&] { return "in a " + provenance.text(fit.kind); });
    }

    bool isWanted(const StackFrame& frame) const {
        if (line_ && frame.line != *line_) return false;
        const std::string_view file = graph_.provenance.text(frame.file);
        if (file.size() < file_.size()) return false;
        const std::size_t start = file.size() - file_.size();
        const bool atFolder = start == 0 || (!wholePath_ && (file[start - 1] == '/' || file[start - 1] == '\\'));
        return atFolder && fitOf(file.substr(start), file_) == Fit::Whole;
    }

    void tryStack(const Origin& origin) {
        if (file_.empty()) return;
        const Provenance& provenance = graph_.provenance;
        StackId at = origin.stack;
        while (at != 0 && !isWanted(provenance.frame(at))) at = provenance.frame(at).caller;
        if (at == 0) return;
        offer(at == origin.userFrame ? 75 : 68, [&] {
            const std::string& file = provenance.text(provenance.frame(at).file);
            return (at == origin.stack || at == origin.userFrame ? "made at " : "called from ") +
                   file.substr(file.find_last_of("/\\") + 1) + ':' + std::to_string(provenance.frame(at).line) +
                   (origin.inferred ? " (inferred)" : "");
        });
    }

    struct ScopeFit {
        Fit path = Fit::None;
        StringId kind = 0;  ///< The innermost module class that matches.
    };

    const Graph& graph_;
    const GraphTypes& types_;
    std::string text_;
    std::string path_;
    bool wholePath_;
    std::string key_;
    std::string setting_;
    std::string file_;
    std::optional<std::uint32_t> line_;
    std::optional<std::uint32_t> number_;
    std::size_t bracket_ = 0;
    std::string shape_;
    std::unordered_map<ScopeId, ScopeFit> scopes_;
    int best_ = 0;
    std::string* reason_ = nullptr;
};

}  // namespace

std::vector<SearchMatch> searchGraph(const Graph& graph, const GraphTypes& types, std::string_view query,
                                     Progress* progress) {
    std::vector<Term> terms;
    for (const Word& word : wordsOf(query)) terms.emplace_back(graph, types, word);
    if (terms.empty()) return {};

    std::vector<std::pair<int, SearchMatch>> found;
    const std::size_t nodes = graph.nodes.size();
    const std::size_t count = nodes + graph.values.size();
    for (std::size_t i = 0; i < count; ++i) {
        if (i % 1024 == 0) advance(progress, "searching", i, count);
        const SearchMatch match = i < nodes ? SearchMatch{.node = NodeId(i)} : SearchMatch{.value = ValueId(i - nodes)};
        if (match.value && graph[match.value].producer) continue;
        int total = 0;
        const bool all = std::all_of(terms.begin(), terms.end(), [&](Term& term) {
            const int score = term.score(match, nullptr);
            total += score;
            return score > 0;
        });
        if (all) found.emplace_back(total, match);
    }
    std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    std::vector<SearchMatch> matches;
    matches.reserve(found.size());
    for (const auto& [score, match] : found) matches.push_back(match);
    return matches;
}

std::string explainMatch(const Graph& graph, const GraphTypes& types, std::string_view query,
                         const SearchMatch& match) {
    std::vector<std::string> reasons;
    std::string all;
    for (const Word& word : wordsOf(query)) {
        std::string reason;
        if (Term(graph, types, word).score(match, &reason) == 0) continue;
        if (std::find(reasons.begin(), reasons.end(), reason) != reasons.end()) continue;
        all += (all.empty() ? "" : " · ") + reason;
        reasons.push_back(std::move(reason));
    }
    return all;
}

std::string queryForLine(std::string_view file, std::uint32_t line) {
    std::string query = "\"";
    for (const char c : file) {
        if (c == '"' || c == '\\') query += '\\';
        query += c;
    }
    return query + "\":" + std::to_string(line);
}

std::vector<std::uint32_t> linesWithNodes(const Graph& graph, std::string_view file) {
    const Provenance& provenance = graph.provenance;
    std::vector<bool> seen(provenance.frameCount() + 1);
    std::vector<std::uint32_t> lines;
    for (const Node& node : graph.nodes) {
        for (StackId at = provenance.origin(node.debug).stack; at != 0 && !seen[at]; at = provenance.frame(at).caller) {
            seen[at] = true;
            if (provenance.text(provenance.frame(at).file) == file) lines.push_back(provenance.frame(at).line);
        }
    }
    std::sort(lines.begin(), lines.end());
    lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
    return lines;
}

}  // namespace opscope
