#include "dump_flags.h"

#include <map>

#include <fmt/core.h>

#include <opscope/analysis/compare/amplification.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "terminal.h"

namespace opscope::cli {

void DumpFlags::declare(Arguments& arguments) {
    arguments.text("--against", "DUMP", path_, "Judge saved tensors: a trace, a file that --inputs takes, or a folder");
    arguments.list("--map", "DUMPNAME=VALUE|F.json", '=', map_, "Pair a dump's entry with a value; DUMPNAME= drops it");
    arguments.flag("--matches", listAll_, "List each entry of the dump, its value and the evidence");
}

bool DumpFlags::given() const {
    if (path_.empty() && (!map_.empty() || listAll_)) fail("--map and --matches need a dump", "give --against DUMP");
    return !path_.empty();
}

void DumpFlags::addFilesRead(std::vector<std::string>& files) const {
    files.insert(files.end(), map_.begin(), map_.end());
    files.push_back(path_);
}

BackendComparison DumpFlags::compare(const Model& model, const RunFlags& flags, JudgeOptions& judging,
                                     bool precisionGiven) {
    if (!flags.backend().empty()) fail("--backend and --against both say what to judge", "leave one of them out");
    showStage("reading the dump");
    const Dump dump = readDump(path_, *model.graph);
    printWarnings(dump.warnings);
    DumpOptions options{.inputs = flags.inputs(), .map = parseDumpMap(map_, dump), .progress = judging.progress};
    if (precisionGiven) options.precision = judging.precision;
    showStage("matching the dump");
    MatchedDump matched = matchDump(model, dump, options);
    flags.announce(model, matched.inputs);
    match_ = std::move(matched.match);
    judging.precision = match_.precision;

    BackendComparison result{std::move(matched.trace), std::move(matched.notes)};
    result.trace.judgements = judgeTrace(result.trace, judging);
    if (!match_.guessedInputs.empty() && summariseComparison(result.trace).culprit) {
        const std::string input = quote(labelOf(*model.graph, match_.guessedInputs[0]));
        if (!flags.generatesOnPurpose()) {
            fail(fmt::format("the dump does not hold input {}, and does not follow from generated data", input),
                 "give --inputs, or name its entry with --map; if Opscope generated it, give the same --seed");
        }
        result.notes.push_back(
            fmt::format("input {} was generated; the fault stands only if the dump used the same", input));
    }
    if (auto note = noteAmplification(result.trace)) result.notes.push_back(std::move(*note));
    if (const std::optional<Precision> likely = likelyPrecision(result.trace)) {
        result.notes.push_back(
            fmt::format("every fault is as small as narrow arithmetic would make it; if the runtime "
                        "uses that, give --precision {}",
                        *likely == Precision::Float16 ? "f16 or tf32" : "bf16"));
    }
    for (const EntryMatch& entry : match_.entries) {
        if (!entry.differs) continue;
        result.notes.push_back(fmt::format("the dump's {} {} differs from {}, which the reference used",
                                           toString(entry.role), quote(entry.name),
                                           entry.role == EntryRole::Input ? "the one given" : "the model's"));
    }
    return result;
}

void DumpFlags::print(const Trace& trace, const Comparison& comparison) const {
    const ValueId wrong = comparison.faults.empty() ? ValueId() : trace.judgements[comparison.faults[0]].value;
    std::map<std::string, std::vector<std::string>> groups;
    std::vector<std::vector<std::string>> details;
    std::size_t results = 0;
    for (const EntryMatch& entry : match_.entries) {
        const bool isResult = entry.role == EntryRole::Result;
        const std::string rule = "by " + std::string(toString(entry.rule));
        const std::string group = isResult                           ? rule
                                  : entry.rule == MatchRule::Dropped ? "dropped"
                                                                     : std::string(toString(entry.role));
        results += isResult ? 1 : 0;
        groups[group].push_back(entry.name);
        if (entry.channelsLast) groups["channels-last"].push_back(entry.name);
        if (entry.reshaped) groups["reshaped"].push_back(entry.name);
        if (isResult && entry.storedAs != ElementType::Undefined)
            groups[fmt::format("stored as {}", toString(entry.storedAs))].push_back(entry.name);
        const bool explainsFault = isResult && entry.value == wrong && entry.rule != MatchRule::Name;
        if (!listAll_ && !explainsFault && entry.role != EntryRole::Doubtful) continue;
        details.push_back({printable(entry.name), entry.value ? printable(labelOf(*trace.graph, entry.value)) : "-",
                           entry.evidence.empty() ? group : group + ": " + entry.evidence});
    }
    printLine(fmt::format("\nDump: {} of {} matched a node's result{}", withCommas(results),
                          countOf(match_.entries.size(), "tensor"), listAll_ ? "." : "; --matches lists each."));
    std::vector<std::vector<std::string>> rows;
    for (const auto& [group, names] : groups) rows.push_back({group, withCommas(names.size()), listOf(names, 3)});
    printTable(rows);
    if (details.empty()) return;
    details.insert(details.begin(),
                   {styled(Style::Dim, "entry"), styled(Style::Dim, "value"), styled(Style::Dim, "evidence")});
    printLine();
    printTable(details);
    if (groups.contains("doubtful")) printLine("Doubtful entries were not judged; --map DUMPNAME=VALUE pairs one.");
}

}  // namespace opscope::cli
