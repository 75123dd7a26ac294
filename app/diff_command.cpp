#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opscope/analysis/diff/lend_provenance.h>
#include <opscope/base/spelling.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/report/diff_json.h>
#include <opscope/report/diff_markdown.h>
#include <opscope/report/diff_svg.h>

#include "diff_files.h"
#include "diff_run.h"
#include "diff_text.h"
#include "shared_flags.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

struct IgnorableKind {
    std::string_view word;
    ChangeKind kind;
};

constexpr std::array<IgnorableKind, 9> kIgnorable{{{"weights", ChangeKind::Weight},
                                                   {"shapes", ChangeKind::Shape},
                                                   {"types", ChangeKind::ElementType},
                                                   {"attributes", ChangeKind::Attribute},
                                                   {"wiring", ChangeKind::Wiring},
                                                   {"order", ChangeKind::OperandOrder},
                                                   {"inputs", ChangeKind::Input},
                                                   {"outputs", ChangeKind::Output},
                                                   {"opsets", ChangeKind::Opset}}};

/// Takes the singular too, and the name that the kind has in JSON.
const IgnorableKind& findIgnorable(std::string_view word) {
    std::vector<std::string> words;
    for (const IgnorableKind& each : kIgnorable) {
        if (word == each.word || std::string(word) + "s" == each.word || word == toString(each.kind)) return each;
        words.emplace_back(each.word);
    }
    fail(fmt::format("--ignore does not know {}", quote(word)),
         suggestSpelling(word, words, "use any of " + listOf(words, words.size())));
}

bool hasSourceLines(const Graph& graph) {
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        const Origin origin = originOf(graph, NodeId(index));
        if (origin.userFrame != 0 && !origin.inferred) return true;
    }
    return false;
}

class DiffCommand final : public Command {
public:
    About about() const override {
        return {"diff", "Show what changed between two models, whatever their nodes are called",
                "opscope diff old.onnx new.onnx --ignore weights"};
    }

    void declare(Arguments& arguments) override {
        arguments.words("FILES", words_, "A and B, each a model or trace; or what git gives a diff driver");
        arguments.list("--ignore", "KIND,..", '\0', ignore_,
                       "Any of weights, shapes, types, attributes, wiring, order, inputs, outputs, opsets");
        arguments.flag("--all", all_, "List every copy of every edit");
        arguments.flag("--json", json_, "Print one JSON object");
        arguments.flag("--markdown", markdown_, "Print Markdown, for a pull request");
        arguments.list("-o,--output", "FILE", '\0', outputs_, "Also write an .svg, .md or .json file");
        arguments.text("--color", "auto|always|never", colour_, "Default: on a terminal and in git's pager");
        arguments.text("--git-path", "PATH", gitPath_, "For git difftool: A and B are revisions of this path");
        arguments.list("--source-root", "DIR", '\0', sourceRoots_,
                       "Where to look for the source files that the models name");
        arguments.text("--provenance-from", "ORIGINAL", original_,
                       "Borrow source lines for B, and for A if it has none");
        running_.declare(arguments);
    }

    int run() override {
        checkFlags();
        const DiffFiles files = parseDiffFiles(words_, gitPath_);
        if (files.unmerged) {
            printLine("* Unmerged path " + printable(files.a.label));
            return kFine;
        }
        if (!files.driver) return compare(files);
        try {
            compare(files);
        } catch (...) {
            dieIfInterrupted();
            printDiffHeader(files.a.label, files.b.label);
            printLine(styled(Style::Doubtful, "Not compared: ") + toString(currentDiagnostic()));
        }
        return kFine;
    }

private:
    void checkFlags() {
        runs_ = running_.wanted();
        checkSourceRoots(sourceRoots_);
        for (const std::string& list : ignore_) {
            for (const std::string_view word : split(list, ',')) {
                const IgnorableKind& found = findIgnorable(trim(word));
                if (std::count(options_.ignored.begin(), options_.ignored.end(), found.kind) > 0) continue;
                options_.ignored.push_back(found.kind);
                report_.ignored.emplace_back(found.word);
            }
        }
        if (json_ && markdown_) fail("--json and --markdown both print the report", "write one with -o");
        for (const std::string& path : outputs_) {
            if (!path.ends_with(".svg") && !path.ends_with(".md") && !path.ends_with(".json"))
                fail(fmt::format("cannot tell what to write from the name {}", quote(path)),
                     "end it in .svg, .md or .json");
        }
        if (colour_ == "always" || colour_ == "never") {
            setColour(colour_ == "always");
        } else if (colour_ != "auto") {
            fail(fmt::format("--color cannot be {}", quote(colour_)),
                 suggestSpelling(colour_, {"auto", "always", "never"}, "use auto, always or never"));
        }
    }

    void borrowLines(DiffedModel& side, Progress& progress) const {
        if (side.absent) return;
        std::vector<Diagnostic>& warnings = side.model.warnings;
        warnings.clear();  // They have been printed.
        const Lending lending = lendProvenance(side.model, original_, &progress);
        printNote(printable(side.label) + ": " + describeLending(lending, original_));
        printWarnings(warnings);
    }

    int compare(const DiffFiles& files) {
        TerminalProgress progress;
        showStage("opening the first model");
        report_.a = openDiffFile(files.a, {sourceRoots_, &progress});
        showStage("opening the second model");
        report_.b = openDiffFile(files.b, {sourceRoots_, &progress});
        if (!original_.empty()) {
            if (!hasSourceLines(*report_.a.model.graph)) borrowLines(report_.a, progress);
            borrowLines(report_.b, progress);
        }
        const Model& a = report_.a.model;
        const Model& b = report_.b.model;
        std::vector<std::string> read = filesOf(b, running_.filesRead());
        read.push_back(original_);
        std::vector<std::string> written = outputs_;
        written.push_back(running_.fileWritten());
        checkOutputs(written, filesOf(a, read));

        showStage("matching the graphs");
        options_.progress = &progress;
        report_.diff = diffGraphs(*a.graph, *b.graph, options_);
        explainRevisionWeights(files, report_);
        const GraphDiff& diff = report_.diff;
        if (!diff.same() || json_ || !outputs_.empty()) {
            report_.a.totals = totalsOf(*a.graph);
            report_.b.totals = totalsOf(*b.graph);
        }
        if (runs_ && !report_.a.absent && !report_.b.absent) report_.damage = running_.run(a, b, diff, progress);

        showStage("preparing the report");
        for (const std::string& path : outputs_) writeFile(path, contentsOf(path));
        if (json_ || markdown_) {
            print(json_ ? json() : markdown());
        } else if (report_.damage) {
            printDiff(report_, all_ ? DiffDetail::All : DiffDetail::Brief);
            printLine();
            DiffRun::print(a, b, *report_.damage);
        } else {
            printDiff(report_, detail());
        }
        if (!outputs_.empty()) printNote("wrote " + listOf(outputs_));

        if (report_.damage) return report_.damage->exceeded ? kFinding : kFine;
        if (!diff.same()) return kFinding;
        if (diff.unchecked.empty()) return kFine;
        if (!files.driver) {
            printError({.cause = "cannot tell whether the models are the same, since a part was not compared",
                        .remedy = "supply what is missing, or leave weights out with --ignore weights"});
        }
        return kCouldNot;
    }

    DiffDetail detail() const { return all_ ? DiffDetail::All : DiffDetail::Folded; }
    std::string json() const { return diffJson(report_); }
    std::string markdown() const { return diffMarkdown(report_, detail()); }

    std::string contentsOf(const std::string& path) const {
        if (path.ends_with(".svg")) return diffSvg(*report_.a.model.graph, *report_.b.model.graph, report_.diff);
        return path.ends_with(".md") ? markdown() : json();
    }

    std::vector<std::string> words_;
    std::vector<std::string> ignore_;
    std::vector<std::string> outputs_;
    std::vector<std::string> sourceRoots_;
    std::string colour_ = "auto";
    std::string gitPath_;
    std::string original_;
    bool all_ = false;
    bool json_ = false;
    bool markdown_ = false;
    DiffRun running_;
    bool runs_ = false;
    DiffOptions options_;
    DiffReport report_;
};

}  // namespace

std::unique_ptr<Command> makeDiffCommand() {
    return std::make_unique<DiffCommand>();
}

}  // namespace opscope::cli
