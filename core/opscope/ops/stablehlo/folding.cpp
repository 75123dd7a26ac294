// A region runs in the first way that fits it: as one known operation, with floats held in double and rounded once;
// as a compiled choice; or on the interpreter, once for each term.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include <opscope/ops/reduce/term_error.h>
#include <opscope/ops/stablehlo/folding.h>
#include <opscope/ops/stablehlo/region_ops.h>

namespace opscope::hlo_regions {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double combineFloats(Combiner combiner, double a, double b) {
    switch (combiner) {
    case Combiner::Sum:
        return a + b;
    case Combiner::Product:
        return a * b;
    case Combiner::Maximum:
        return std::isnan(a) || a > b || (a == b && std::signbit(b)) ? a : b;
    case Combiner::Minimum:
        return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
    default:
        return combiner == Combiner::First ? a : b;
    }
}

/// `bias` is what must be flipped for the type's values to order as unsigned ones.
std::uint64_t combineIntegers(Combiner combiner, std::uint64_t a, std::uint64_t b, std::uint64_t bias) {
    switch (combiner) {
    case Combiner::Sum:
        return a + b;
    case Combiner::Product:
        return a * b;
    case Combiner::Maximum:
        return std::max(a ^ bias, b ^ bias) ^ bias;
    case Combiner::Minimum:
        return std::min(a ^ bias, b ^ bias) ^ bias;
    case Combiner::And:
        return a & b;
    case Combiner::Or:
        return a | b;
    default:
        return combiner == Combiner::First ? a : b;
    }
}

/// A running combination, and how far a correct implementation may be from it.
class RunningBound {
public:
    RunningBound(Combiner combiner, ElementType type, double unit, double start, double bound)
        : combiner_(combiner), unit_(isFloat(type) ? unit : 0), value_(start), bound_(bound) {
        if (type == ElementType::Bool && combiner == Combiner::And) combiner_ = Combiner::Minimum;
        if (type == ElementType::Bool && combiner == Combiner::Or) combiner_ = Combiner::Maximum;
        sum_.add(start, bound);
    }

    void add(double term, double bound) {
        if (combiner_ == Combiner::Sum) sum_.add(term, bound);
        const bool exact = bound == 0 && bound_ == 0;
        if (combiner_ == Combiner::Product) {
            const double carried = exact ? 0 : std::abs(value_) * bound + bound_ * (std::abs(term) + bound);
            bound_ = carried + (unit_ > 0 ? 2 * unit_ * std::abs(value_ * term) + underflowOf(unit_) : 0);
        } else if (combiner_ == Combiner::Second) {
            bound_ = bound;
        } else if (exact || combiner_ == Combiner::First) {
            // Nothing rounds.
        } else if (combiner_ == Combiner::Maximum || combiner_ == Combiner::Minimum) {
            const double sign = combiner_ == Combiner::Maximum ? 1 : -1;
            bound_ = maximumBound({std::array{sign * value_, sign * term}, std::array{bound_, bound}});
        } else {
            bound_ = combiner_ == Combiner::Sum ? bound_ + bound : kInfinity;
        }
        value_ = combineFloats(combiner_, value_, term);
    }

    double bound() const { return combiner_ == Combiner::Sum && unit_ > 0 ? sum_.error(unit_) : bound_; }

private:
    Combiner combiner_;
    double unit_;
    double value_;
    double bound_;
    TrackedSum sum_;
};

/// Of a choice such as argmax, whose first column holds the keys: each column's bound, given the chosen elements.
/// Any term whose key may be the extreme one may be chosen instead.
std::vector<double> choiceBounds(std::vector<std::vector<double>> values,
                                 const std::vector<std::vector<double>>& bounds, std::span<const double> chosen) {
    std::vector<double>& keys = values[0];
    double key = chosen[0];
    if (key != maximumOf(keys)) {
        for (double& value : keys) value = -value;
        key = -key;
    }
    const std::size_t best = positionOfMaximum(keys);
    std::vector<double> widths(chosen.size(), keys[best] == key ? 0 : kInfinity);
    if (keys[best] != key) return widths;
    widths[0] = maximumBound({keys, bounds[0]});
    for (std::size_t i = 0; i < keys.size(); ++i) {
        if (!mayBeMaximum({keys, bounds[0]}, i, best)) continue;
        for (std::size_t k = 1; k < widths.size(); ++k)
            widths[k] = std::max(widths[k], std::abs(values[k][i] - chosen[k]) + bounds[k][i]);
    }
    return widths;
}

class Folder {
public:
    Folder(const Site& site, Folding folding) : folding_(std::move(folding)), region_(site, folding_.region) {
        for (std::size_t k = 0; k < folding_.terms.size(); ++k) {
            const ElementType type = writtenElement(site.context, k, site.operands[k].tensor.type());
            types_.push_back(type);
            folding_.terms[k].tensor = folding_.terms[k].tensor.converted(type);
            folding_.starts[k].tensor = folding_.starts[k].tensor.converted(type);
        }
        if (types_.size() == 1) combiner_ = combinerOf(region_.graph(), region_.block(), types_[0]);
        std::vector<ElementType> arguments = types_;
        arguments.insert(arguments.end(), types_.begin(), types_.end());
        if (combiner_ == Combiner::Other) choice_ = Choice::compile(region_, arguments, types_);
    }

    std::vector<Datum> results() {
        if (combiner_ == Combiner::Other && !choice_) return interpret(false);
        std::vector<std::vector<Word>> words;
        std::vector<std::vector<Word>> terms;
        for (std::size_t k = 0; k < types_.size(); ++k) {
            terms.push_back(wordsOf(folding_.terms[k].tensor));
            words.push_back(wordsOf(folding_.starts[k].tensor));
            if (folding_.starts[k].tensor.rank() == 0) words[k].assign(size(), Word{words[k][0]});
        }
        if (choice_) {
            choose(*choice_, words, terms);
        } else if (isFloat(types_[0])) {
            combine<double>(words[0], terms[0], [&](double a, double b) { return combineFloats(combiner_, a, b); });
        } else {
            const std::uint64_t bias = isUnsigned(types_[0]) ? 0 : 1ULL << 63;
            combine<std::uint64_t>(words[0], terms[0], [&](std::uint64_t a, std::uint64_t b) {
                return combineIntegers(combiner_, a, b, bias);
            });
        }
        std::vector<Datum> results;
        results.reserve(words.size());
        for (std::size_t k = 0; k < words.size(); ++k)
            results.emplace_back(fromWords(types_[k], folding_.shape, words[k]));
        return results;
    }

    void setBounds(BoundContext& context) {
        const bool rounds = (combiner_ == Combiner::Sum || combiner_ == Combiner::Product) && isFloat(types_[0]);
        const bool interpreted = combiner_ == Combiner::Other && !choice_;
        if (context.exact() && !rounds && !interpreted) return;
        std::vector<Datum> results = interpreted ? interpret(true) : startingPoints(true);
        if (choice_) boundChoice(context, results);
        if (combiner_ != Combiner::Other) boundCombiner(context.unit(), results[0].bound.mutableAs<double>());
        for (std::size_t k = 0; k < results.size(); ++k) {
            const std::span<double> widths = results[k].bound.mutableAs<double>();
            for (std::size_t i = 0; i < folding_.strays.size(); ++i) {
                if (folding_.strays[i] != 0) widths[i] += combiner_ == Combiner::Sum ? folding_.strays[i] : kInfinity;
            }
            if (rounds) {
                context.setBound(k, std::move(results[k].bound));
            } else {
                context.setUnroundedBound(k, std::move(results[k].bound));
            }
        }
    }

private:
    std::size_t size() const { return elementCount(folding_.shape); }
    std::size_t startOf(const Group& group) const { return folding_.starts[0].tensor.rank() == 0 ? 0 : group.result; }

    /// The results before any term is folded in.
    std::vector<Datum> startingPoints(bool withBounds) const {
        std::vector<Datum> results;
        for (const Datum& start : folding_.starts) {
            const bool scalar = start.tensor.rank() == 0;
            Datum& result =
                results.emplace_back(scalar ? Tensor(start.tensor.type(), folding_.shape) : start.tensor.clone());
            if (withBounds)
                result.bound =
                    start.bound && !scalar ? start.bound.clone() : Tensor(ElementType::Float64, folding_.shape);
            for (std::size_t i = 0; scalar && i < result.tensor.size(); ++i) storeElement(result, i, start);
        }
        return results;
    }

    template <class T, class Operation>
    void combine(std::span<Word> results, std::span<const Word> terms, const Operation& operation) const {
        T last{};
        folding_.walk([&](const Group& group) {
            T value = group.continues ? last : std::bit_cast<T>(results[group.result]);
            for (const std::size_t term : group.terms) value = operation(value, std::bit_cast<T>(terms[term]));
            results[group.result] = std::bit_cast<Word>(value);
            last = value;
        });
    }

    void choose(Choice& choice, std::vector<std::vector<Word>>& results,
                const std::vector<std::vector<Word>>& terms) const {
        const std::size_t count = results.size();
        std::vector<Word> state(count);
        folding_.walk([&](const Group& group) {
            for (std::size_t k = 0; !group.continues && k < count; ++k) state[k] = results[k][group.result];
            for (const std::size_t term : group.terms) {
                for (std::size_t k = 0; k < count; ++k) {
                    choice.argument(k) = state[k];
                    choice.argument(count + k) = terms[k][term];
                }
                choice.run();
                for (std::size_t k = 0; k < count; ++k) state[k] = choice.result(k);
            }
            for (std::size_t k = 0; k < count; ++k) results[k][group.result] = state[k];
        });
    }

    std::vector<Datum> interpret(bool withBounds) const {
        std::vector<Datum> results = startingPoints(withBounds);
        std::vector<Datum> state(results.size());
        folding_.walk([&](const Group& group) {
            for (std::size_t k = 0; !group.continues && k < state.size(); ++k)
                state[k] = elementOf(results[k], group.result);
            for (const std::size_t term : group.terms) {
                for (const Datum& column : folding_.terms) state.push_back(elementOf(column, term));
                state = region_.call(std::move(state), types_);
            }
            for (std::size_t k = 0; k < state.size(); ++k) storeElement(results[k], group.result, state[k]);
        });
        return results;
    }

    void boundCombiner(double unit, std::span<double> widths) const {
        const std::vector<double> starts = folding_.starts[0].tensor.toDoubles();
        const std::vector<double> terms = folding_.terms[0].tensor.toDoubles();
        RunningBound running(combiner_, types_[0], unit, 0, 0);
        folding_.walk([&](const Group& group) {
            if (!group.continues) running = {combiner_, types_[0], unit, starts[startOf(group)], widths[group.result]};
            for (const std::size_t term : group.terms) running.add(terms[term], boundAt(folding_.terms[0], term));
            widths[group.result] = running.bound();
        });
    }

    void boundChoice(const BoundContext& context, std::vector<Datum>& results) const {
        const std::size_t count = results.size();
        std::vector<std::vector<double>> values(count);
        std::vector<std::vector<double>> bounds(count);
        std::vector<double> chosen(count);
        folding_.walk([&](const Group& group) {
            for (std::size_t k = 0; k < count; ++k) {
                if (!group.continues) {
                    values[k].assign(1, folding_.starts[k].tensor.get(startOf(group)));
                    bounds[k].assign(1, boundAt(folding_.starts[k], startOf(group)));
                }
                for (const std::size_t term : group.terms) {
                    values[k].push_back(folding_.terms[k].tensor.get(term));
                    bounds[k].push_back(boundAt(folding_.terms[k], term));
                }
                chosen[k] = context.output(k).get(group.result);
            }
            const std::vector<double> widths = choiceBounds(values, bounds, chosen);
            for (std::size_t k = 0; k < count; ++k) results[k].bound.mutableAs<double>()[group.result] = widths[k];
        });
    }

    Folding folding_;
    ScalarRegion region_;
    std::vector<ElementType> types_;
    Combiner combiner_ = Combiner::Other;
    std::optional<Choice> choice_;
};

}  // namespace

Walk walkOfPairs(std::vector<std::pair<std::size_t, std::size_t>> pairs) {
    std::sort(pairs.begin(), pairs.end());
    return [pairs = std::move(pairs)](GroupVisitor visit) {
        std::vector<std::size_t> terms;
        for (std::size_t i = 0; i < pairs.size(); ++i) {
            terms.push_back(pairs[i].second);
            if (i + 1 < pairs.size() && pairs[i + 1].first == pairs[i].first) continue;
            visit({pairs[i].first, terms});
            terms.clear();
        }
    };
}

void inferFolding(InferContext& context, std::string_view region, const std::optional<Shape>& shape) {
    const std::size_t count = context.outputCount();
    std::vector<ElementType> types(2 * count);
    for (std::size_t k = 0; k < count; ++k) {
        types[k] = types[count + k] = writtenElement(context, k, context.elementType(k));
        setResult(context, k, types[k], shape);
    }
    inferRegion(context, region, types, std::span(types).first(count));
}

void runFolding(KernelContext& context, Folding (*plan)(const Site&)) {
    const Site site(context);
    context.results() = Folder(site, plan(site)).results();
}

void boundFolding(BoundContext& context, Folding (*plan)(const Site&)) {
    const Site site(context);
    Folder(site, plan(site)).setBounds(context);
}

}  // namespace opscope::hlo_regions
