#include <bit>
#include <cmath>
#include <cstdlib>

#include <fmt/core.h>

#include <opscope/base/number_text.h>
#include <opscope/base/text.h>
#include <opscope/base/words.h>

#include "memory_text.h"
#include "shared_flags.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

constexpr std::uint64_t kMostAlignment = 1U << 30U;

/// "64MiB", "1.5 GB" or "4096", to the nearest byte.
std::uint64_t parseSize(const char* flag, const std::string& text) {
    constexpr std::array<std::pair<std::string_view, double>, 8> kUnits{
        {{"", 1}, {"b", 1}, {"kb", 1e3}, {"kib", 0x1p10}, {"mb", 1e6}, {"mib", 0x1p20}, {"gb", 1e9}, {"gib", 0x1p30}}};
    const std::string digits = text.substr(0, text.find_first_not_of("0123456789."));
    const std::string unit = lowerCase(trim(std::string_view(text).substr(digits.size())));
    double amount = 0;
    for (const auto& [name, scale] : kUnits) {
        if (name == unit && parseWhole(digits, amount) && amount * scale < 0x1p63)
            return static_cast<std::uint64_t>(std::llround(amount * scale));
    }
    fail(fmt::format("{} {} is not a size", flag, quote(text)),
         "write a number of bytes, or one with B, KB, KiB, MB, MiB, GB or GiB, such as 64MiB");
}

class MemoryCommand final : public Command {
public:
    About about() const override {
        return {"memory", "Show the peak of live memory, the lines that cause it, and an arena plan",
                "opscope memory model.onnx --dim batch=8 --budget 64MiB"};
    }

    void declare(Arguments& arguments) override {
        model_.declare(arguments);
        sizes_.declare(arguments);
        arguments.text("--budget", "SIZE", budget_, "Exit with 1 if the arena is larger, as in 64MiB or 1.5GB");
        arguments.text("--alignment", "SIZE", alignment_, "Of the arena's offsets: a power of two (default: 64)");
        arguments.flag("--no-aliasing", noAliasing_, "Give views and in-place results memory of their own");
        arguments.count("--top", top_, 1'000'000, "How many of the peak's largest shares to list (default: 5)");
        arguments.flag("--all", all_, "List every tensor, with its offset");
        arguments.flag("--json", json_, "Print one JSON object");
    }

    int run() override {
        MemoryReport report{.aliasing = !noAliasing_, .alignment = parseSize("--alignment", alignment_)};
        if (!std::has_single_bit(report.alignment) || report.alignment > kMostAlignment)
            fail(fmt::format("--alignment cannot be {}", quote(alignment_)), "use a power of two from 1 to 1GiB");
        if (budget_ != kNoBudget) report.budget = parseSize("--budget", budget_);

        TerminalProgress progress;
        const Model model = model_.open(progress);
        analyse(model, report, progress);
        showStage("preparing the report");
        if (json_) {
            print(memoryJson(*model.graph, report));
        } else {
            printMemory(model, report, static_cast<std::size_t>(top_), all_);
        }
        const BudgetVerdict verdict = report.budget ? report.judge(*report.budget) : BudgetVerdict::Met;
        if (verdict == BudgetVerdict::Undecided) {
            fail("the budget cannot be checked without the size of " + nameUnknownSizes(*model.graph, report.lifetimes),
                 remedyForUnknown(report.types));
        }
        return verdict == BudgetVerdict::Exceeded ? kFinding : kFine;
    }

private:
    /// No argument can hold this, so an empty one, as from a variable that is not set, is refused.
    static constexpr std::string_view kNoBudget{"\0", 1};

    static std::string remedyForUnknown(const GraphTypes& types) {
        if (!types.errors.empty()) return "repair the bad nodes, or give sizes that the model accepts";
        if (!types.unknownOps.empty()) return "declare the shapes of the unknown ops' results in the model";
        return "keep a run with `opscope run MODEL --trace run.opscope`, and give that trace to `opscope memory`";
    }

    void analyse(const Model& model, MemoryReport& report, Progress& progress) const {
        report.types = sizes_.size(model, progress).types;
        printWarnings(report.types.errors, "bad node");
        const Trace* trace = traceOfSizes(model, report.types, "its sizes and measurements");
        showStage("finding lifetimes");
        report.lifetimes = computeLifetimes(*model.graph, report.types, {.aliasing = report.aliasing, .trace = trace});
        report.arena = planArena(report.lifetimes.buffers, report.alignment, &progress);
        if (trace == nullptr || trace->allocations.empty()) return;
        report.measured = measureMemory(*trace);
        if (trace->run && trace->run->outcome != Outcome::Finished)
            printNote("the trace's run did not finish, so its measurements cover only a part of the graph");
    }

    ModelFlags model_;
    SizeFlags sizes_;
    std::string budget_{kNoBudget};
    std::string alignment_ = std::to_string(kArenaAlignment);
    int top_ = 5;
    bool noAliasing_ = false;
    bool all_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> makeMemoryCommand() {
    return std::make_unique<MemoryCommand>();
}

}  // namespace opscope::cli
