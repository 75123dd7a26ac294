#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/ops/algebra/groups.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/term_error.h>

namespace opscope::algebra {
namespace {

/// For each length, the pool's n-grams of that length with their numbers in the pool.
using Pool = std::map<std::size_t, std::map<Ints, std::size_t>>;

Floats weightsOf(const OpContext& context) {
    const Floats given = context.hasAttribute("weights") ? context.floatsAttribute("weights") : Floats();
    return given.empty() ? Floats(context.intsAttribute("ngram_indexes").size(), 1) : given;
}

/// Leaves out the lengths that the node does not count.
Pool poolOf(const OpContext& context) {
    const Ints& items = context.intsAttribute("pool_int64s");
    const Ints& starts = context.intsAttribute("ngram_counts");
    const std::int64_t shortest = context.intAttribute("min_gram_length");
    const std::int64_t longest = context.intAttribute("max_gram_length");
    if (shortest < 1 || longest < shortest || context.intAttribute("max_skip_count") < 0) {
        fail("the n-gram lengths or the skip count are out of range",
             "keep 1 <= min_gram_length <= max_gram_length, and 0 <= max_skip_count");
    }
    Pool pool;
    std::size_t number = 0;
    for (std::int64_t length = 1; length <= std::ssize(starts); ++length) {
        const std::int64_t first = starts[length - 1];
        const std::int64_t last = length < std::ssize(starts) ? starts[length] : std::ssize(items);
        if (first < 0 || last < first || last > std::ssize(items) || (last - first) % length != 0) {
            fail(fmt::format("elements {} to {} of the pool are not whole {}-grams", first, last, length),
                 "make ngram_counts list where the n-grams of each length start");
        }
        for (std::int64_t at = first; at < last; at += length, ++number) {
            if (length < shortest || length > longest) continue;
            if (pool[length].emplace(Ints(items.begin() + at, items.begin() + at + length), number).second) continue;
            fail(fmt::format("the {}-gram at element {} of the pool is a repeat", length, at), "list each n-gram once");
        }
    }
    if (context.intsAttribute("ngram_indexes").size() != number || weightsOf(context).size() != number) {
        fail(fmt::format("ngram_indexes or weights does not match the pool's {}", countOf(number, "n-gram")),
             "give one entry for each n-gram");
    }
    return pool;
}

void inferTfIdf(InferContext& context) {
    context.requireRank(0, 1, 2);
    const std::string& mode = context.stringAttribute("mode");
    if (mode != "TF" && mode != "IDF" && mode != "TFIDF") {
        fail(fmt::format("there is no mode {}", quote(mode)), "use TF, IDF or TFIDF");
    }
    // A node on strings keeps its type, so that the graph can still be looked at.
    if (context.elementType(0) != ElementType::String && !context.hasAttribute("pool_strings")) {
        context.requireInteger(0);
        poolOf(context);
    }
    std::int64_t width = 0;
    for (const std::int64_t index : context.intsAttribute("ngram_indexes")) {
        if (index < 0 || index >= limits::kElements) {
            fail(fmt::format("ngram_indexes holds {}", index), "use positions in the result, counted from 0");
        }
        width = std::max(width, index + 1);
    }
    context.setOutput(0, Type::unranked(ElementType::Float32));
    Dims dims = context.dims(0);
    dims.back() = width;
    context.setOutput(0, ElementType::Float32, std::move(dims));
}

/// How often each n-gram that occurs does so, by its number.
std::map<std::size_t, double> countGrams(const Pool& pool, const Ints& row, std::size_t mostSkipped) {
    std::map<std::size_t, double> counts;
    for (const auto& [length, grams] : pool) {
        // A single item has no gaps, so it counts once whatever the skip.
        const std::size_t widest = length == 1 ? 1 : std::min(mostSkipped + 1, row.size());
        Ints gram(length);
        for (std::size_t step = 1; step <= widest; ++step) {
            for (std::size_t first = 0; first + (length - 1) * step < row.size(); ++first) {
                for (std::size_t k = 0; k < length; ++k) gram[k] = row[first + k * step];
                if (const auto found = grams.find(gram); found != grams.end()) counts[found->second] += 1;
            }
        }
    }
    return counts;
}

void runTfIdf(KernelContext& context) {
    const Tensor& x = context.input(0);
    if (x.type() == ElementType::String || context.hasAttribute("pool_strings")) {
        fail("TfIdfVectorizer on strings is not supported", "number the tokens, and list them in pool_int64s");
    }
    const Pool pool = poolOf(context);
    const Floats weights = weightsOf(context);
    const Ints& places = context.intsAttribute("ngram_indexes");
    const std::string& mode = context.stringAttribute("mode");
    Tensor& y = context.output(0);
    const auto width = static_cast<std::size_t>(y.shape().back());
    Ints row(static_cast<std::size_t>(x.shape().back()));
    for (std::size_t index = 0; index < y.size() / width; ++index) {
        x.read(index * row.size(), row);
        std::vector<double> scores(width);
        for (const auto& [number, count] : countGrams(pool, row, context.intAttribute("max_skip_count"))) {
            double& score = scores[places[number]];
            score = mode == "IDF" ? weights[number] : score + count * (mode == "TF" ? 1 : weights[number]);
        }
        y.write(index * width, scores);
    }
}

void boundTfIdf(BoundContext& context) {
    if (!context.exact()) return context.setUnbounded();
    if (context.stringAttribute("mode") != "TFIDF") return;
    // A weight may be added once for each occurrence instead of being multiplied.
    const auto terms = static_cast<double>(context.input(0).shape().back());
    Tensor bound = context.output(0).converted(ElementType::Float64);
    for (double& y : bound.mutableAs<double>()) y = summationError(context.unit(), std::abs(y), terms, y);
    context.setBound(0, std::move(bound));
}

}  // namespace

void registerTfIdf(OpRegistry& ops) {
    ops.add({.name = "TfIdfVectorizer", .since = 9, .infer = inferTfIdf, .kernel = runTfIdf, .bound = boundTfIdf});
}

}  // namespace opscope::algebra
