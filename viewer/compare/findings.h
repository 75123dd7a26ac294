#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <opscope/trace/trace.h>

namespace opscope::viewer {

struct Document;
struct Selection;

/// What a comparison comes to, in printable words.
struct Answer {
    std::string title;  ///< Empty if the document was not compared, and no run of it broke off.
    Verdict tone = Verdict::Unchecked;
    NodeId node;  ///< The culprit, or the node that was running.
    std::vector<std::pair<std::string, std::string>> facts;
    std::string coverage;  ///< How much was checked, and how much was not.
};

/// The printable text of one judgement.
struct Caption {
    NodeId leader;  ///< The node that stands for its region.
    std::string node;
    std::string ops;
    std::string source;
    std::string searched;  ///< All that a filter looks through, in lower case.
};

enum class Column : std::uint8_t { Order, Verdict, Node, Op, Local, Accumulated, Bound, Wrong, Source };

/// A document's comparison, ready to show. A judgement is named by its index in Trace::judgements.
class Findings {
public:
    /// Slow: call it from a job.
    explicit Findings(std::shared_ptr<const Document> document);

    const std::shared_ptr<const Document>& document() const { return document_; }
    const Answer& answer() const { return answer_; }
    std::size_t size() const { return captions_.size(); }
    const Judgement& operator[](std::size_t index) const;
    const Caption& caption(std::size_t index) const { return captions_[index]; }

    std::string cell(std::size_t index, Column column) const;

    /// Several lines, for a tooltip.
    std::string describe(std::size_t index) const;

    /// Those whose text holds every word of `query`, sorted. A word that names a verdict matches that verdict only.
    /// Ties stay in execution order.
    std::vector<std::size_t> list(const std::string& query, Column column, bool descending) const;

    /// Of the judgements that cover the selection, the first with the worst verdict; `preferred`, if it is among them.
    std::optional<std::size_t> find(const Selection& selection, std::optional<std::size_t> preferred = {}) const;

private:
    std::shared_ptr<const Document> document_;
    Answer answer_;
    std::vector<Caption> captions_;
};

}  // namespace opscope::viewer
