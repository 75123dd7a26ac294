#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <opscope/analysis/diff/damage.h>
#include <opscope/analysis/diff/diff.h>
#include <opscope/load/model.h>

// The wording of a diff, which the terminal and Markdown set in their own ways.
namespace opscope {

struct DiffedModel {
    Model model;
    std::string label;          ///< What the report calls it.
    bool absent = false;        ///< There is no such file, as before one was added to a repository. Its graph is empty.
    bool sourcesAtHand = true;  ///< False for a past revision, whose source files may have changed since.
    GraphTotals totals;
};

struct DiffReport {
    DiffedModel a;
    DiffedModel b;
    GraphDiff diff;
    std::vector<std::string> ignored;    ///< In the words of --ignore.
    std::optional<DamageReport> damage;  ///< If both were run.
};

enum class DiffDetail : std::uint8_t {
    Brief,   ///< Only the headings of the first few edits.
    Folded,  ///< An example of each edit, and of bounded length whatever the graphs.
    All
};

struct DiffLine {
    enum class Kind : std::uint8_t { Place, Context, Removed, Added, Changed, Aside };
    Kind kind = Kind::Context;
    std::string text;  ///< With its leading mark, as in a unified diff.
};

struct DiffSection {
    std::string heading;  ///< "20 x Conv + BatchNormalization became Conv".
    std::vector<DiffLine> lines;
};

/// Every text is printable. Only `sections` and `unchecked` hold any from the models.
struct DiffOutline {
    std::string verdict;  ///< "1 node added, 2 changed."
    std::vector<DiffSection> sections;
    std::string leftOut;                           ///< A sentence on the edits that have no section, if any.
    std::vector<std::vector<std::string>> totals;  ///< Rows of a name, A's figure, B's, and the change.
    std::vector<std::string> unchecked;
};

DiffOutline outlineDiff(const DiffReport& report, DiffDetail detail);

}  // namespace opscope
