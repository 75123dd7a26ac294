#include "diff_run.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/core.h>

#include <opscope/base/parallel.h>
#include <opscope/base/text.h>
#include <opscope/report/damage_tables.h>

#include "run_text.h"
#include "shared_flags.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

double parseThreshold(const std::string& text) {
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    const std::string_view unit = trim(end);
    const double share = unit == "dB" ? std::pow(10, -number / 20) : number / (unit == "%" ? 100 : 1);
    if (end == text.c_str() || !std::isfinite(share) || share < 0 || (!unit.empty() && unit != "%" && unit != "dB"))
        fail(fmt::format("--threshold cannot be {}", quote(text)), "write a relative error, as 0.01, 1% or 40dB");
    return share;
}

bool holdsRun(const Model& model) {
    return model.trace && model.trace->run;
}

}  // namespace

void DiffRun::declare(Arguments& arguments) {
    arguments.flag("--run", run_, "Run both on the same inputs, and rank the layers by the error that each adds");
    arguments.text("--threshold", "ERROR", threshold_,
                   "The relative error allowed in an output, as 0.01, 1% or 40dB (default: 0.1%)");
    declareInputFlags(arguments, inputs_, seed_, savedInputs_, threads_);
    arguments.count("--samples", samples_, 100000, "How many sets of inputs to generate (default: 1)");
    arguments.list("--sample", "FILE", '\0', sampleFiles_, "One set of inputs, as for --inputs; repeat it for more");
}

bool DiffRun::choosesInputs() const {
    return samples_ > 0 || seed_ != kNoSeed || !sampleFiles_.empty() || !inputs_.files.empty() ||
           !inputs_.shapes.empty() || !inputs_.dims.empty() || !inputs_.valueRanges.empty();
}

bool DiffRun::wanted() const {
    if (!run_ && (choosesInputs() || !threshold_.empty() || !savedInputs_.empty()))
        fail("the flags for inputs and --threshold have no effect without --run", "add --run");
    return run_;
}

std::vector<std::string> DiffRun::filesRead() const {
    std::vector<std::string> read = sampleFiles_;
    read.insert(read.end(), inputs_.files.begin(), inputs_.files.end());
    return read;
}

Feeds DiffRun::prepareSample(const Model& source, std::size_t sample) const {
    InputOptions options = inputs_;
    options.seed = (seed_ == kNoSeed ? 0 : seed_) + sample;
    if (!sampleFiles_.empty()) options.files.push_back(sampleFiles_[sample]);
    PreparedInputs prepared = prepareInputs(source, options);
    if (samples_ > 1 && prepared.generated.empty())
        fail("--samples has nothing to generate: every input is given", "give each set of inputs with --sample");
    if (sample == 0) {
        announceInputs(source, prepared, options.seed, savedInputs_);
    } else if (!sampleFiles_.empty()) {
        announceInputs(source, prepared, options.seed, {});
    }
    return std::move(prepared.feeds);
}

DamageReport DiffRun::run(const Model& a, const Model& b, const GraphDiff& diff, Progress& progress) {
    DamageOptions options{.seed = seed_ == kNoSeed ? 0 : seed_, .progress = &progress};
    if (!threshold_.empty()) options.threshold = parseThreshold(threshold_);
    if (samples_ > 0 && !sampleFiles_.empty()) fail("--samples and --sample exclude each other", "give one of them");
    setThreadCount(threads_);
    if (holdsRun(a) && holdsRun(b) && !choosesInputs()) {
        if (!savedInputs_.empty()) prepareSample(a, 0);
        return measureDamage(*a.trace, *b.trace, diff, options);
    }
    for (const Model* model : {&a, &b}) {
        try {
            requireRunnable(*model->graph);
        } catch (...) {
            rethrowAt(printable(model->path));
        }
    }
    Model source = a;
    if (seed_ != kNoSeed || samples_ > 0) source.trace = nullptr;
    const std::size_t samples = std::max({std::size_t{1}, static_cast<std::size_t>(samples_), sampleFiles_.size()});
    DamageReport report = measureDamage(
        *a.graph, *b.graph, diff, samples, [&](std::size_t sample) { return prepareSample(source, sample); }, options);
    if (holdsRun(a) || holdsRun(b))
        report.notes.emplace_back("both graphs were run anew on the reference, and recorded results were not used");
    return report;
}

void DiffRun::print(const Model& a, const Model& b, const DamageReport& report) {
    const std::vector<DamageTable> tables = damageTables(*a.graph, *b.graph, report);
    for (std::size_t i = 0; i < tables.size(); ++i) {
        const Style verdict = report.exceeded ? Style::Bad : Style::Good;
        if (i > 0) printLine();
        printLine(styled(i == 0 ? verdict : Style::Bold, tables[i].title));
        printTable(tables[i].rows);
    }
    if (!report.damage.empty()) {
        const DamageLayer& worst = report.damage.front().layer;
        std::vector<std::vector<std::string>> rows;
        addOriginRows(rows, a, worst.a);
        if (rows.empty()) addOriginRows(rows, b, worst.b);
        if (!rows.empty()) printLine("\n" + styled(Style::Bold, "The worst layer comes from"));
        printTable(rows);
    }
    for (const std::string& note : report.notes) printLine(styled(Style::Dim, "note: " + note));
}

}  // namespace opscope::cli
