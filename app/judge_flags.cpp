#include "judge_flags.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/number_text.h>
#include <opscope/base/text.h>

namespace opscope::cli {
namespace {

/// Reads "1e-5" or "logits:1e-3". The number follows the last colon, as names may hold colons too.
void addTolerances(const Graph& graph, const char* flag, const std::string& word,
                   std::optional<double> Tolerance::* part, std::vector<Tolerance>& tolerances) {
    const std::size_t colon = word.rfind(':');
    const std::string name = colon == std::string::npos ? "" : word.substr(0, colon);
    double number = 0;
    if (!parseWhole(word.substr(colon == std::string::npos ? 0 : colon + 1), number) || !std::isfinite(number) ||
        number < 0) {
        fail(fmt::format("{} {} is not a tolerance", flag, quote(word)),
             fmt::format("give a number that is not negative, as in `{} 1e-5 logits:1e-3`", flag));
    }
    const auto add = [&](ValueId value) { tolerances.emplace_back(Tolerance{.value = value}).*part = number; };
    if (name.empty()) return add(ValueId());
    std::vector<std::string> names;
    for (std::size_t index = 0; index < graph.values.size(); ++index) {
        if (!graph.values[index].producer) continue;
        names.push_back(graph.values[index].name);
        if (names.back() == name) add(ValueId(index));
    }
    if (std::find(names.begin(), names.end(), name) != names.end()) return;
    const std::string closest = closestMatch(name, names);
    fail(fmt::format("{} names {}, which no node computes", flag, quote(name)),
         closest.empty() ? "`--json` lists the values that are judged" : "did you mean " + quote(closest) + "?");
}

}  // namespace

void JudgeFlags::declare(Arguments& arguments) {
    arguments.text("--precision", "f32|tf32|f16|bf16", precision_, "The narrowest arithmetic that the runtime uses");
    arguments.list("--atol", "[NAME:]X", ':', absolute_, "An absolute tolerance, in place of the rounding bound");
    arguments.list("--rtol", "[NAME:]X", ':', relative_, "A relative tolerance, in place of the rounding bound");
}

JudgeOptions JudgeFlags::options(const Graph& graph, Progress& progress) const {
    JudgeOptions options{.precision = parsePrecision(precisionGiven() ? precision_ : "f32"), .progress = &progress};
    for (const std::string& word : absolute_)
        addTolerances(graph, "--atol", word, &Tolerance::absolute, options.tolerances);
    for (const std::string& word : relative_)
        addTolerances(graph, "--rtol", word, &Tolerance::relative, options.tolerances);
    return options;
}

}  // namespace opscope::cli
