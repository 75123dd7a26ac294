#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <opscope/analysis/diff/changes.h>
#include <opscope/base/hash.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

constexpr std::size_t kNowhere = static_cast<std::size_t>(-1);

/// Pairing by where values come from is cubic in their number, so longer lists do without it.
constexpr std::size_t kMostLoose = 32;

std::string describeValue(const PairedSide& side, ValueId value) {
    if (!value) return {};
    if (side.weights.has(value)) return describeWeight(weightBehind(side.graph, value));
    const NodeId producer = side.graph[value].producer;
    if (!producer) return fmt::format("input '{}'", labelOf(side.graph, value));
    const Node& node = side.graph[producer];
    std::string title = fmt::format("{} '{}'", qualifiedOp(node), labelOf(side.graph, producer));
    if (node.outputs.size() == 1) return title;
    const auto result = std::find(node.outputs.begin(), node.outputs.end(), value) - node.outputs.begin();
    return fmt::format("result {} of {}", result, title);
}

std::string describeAll(const PairedSide& side, std::span<const ValueId> values,
                        const std::vector<std::size_t>& positions) {
    constexpr std::size_t kMostListed = 4;
    std::string text;
    for (std::size_t i = 0; i < std::min(positions.size(), kMostListed); ++i) {
        const ValueId value = values[positions[i]];
        text += (i == 0 ? "" : ", ") + (value ? describeValue(side, value) : "none");
    }
    return positions.size() > kMostListed ? text + ", ..." : text;
}

std::span<const ValueId> withoutOmittedTail(std::span<const ValueId> values) {
    while (!values.empty() && !values.back()) values = values.first(values.size() - 1);
    return values;
}

/// One step of Kuhn's bipartite matching: gives `row` a column, moving other rows if it must.
bool augment(const std::vector<std::vector<std::size_t>>& fits, std::size_t row, std::vector<bool>& tried,
             std::vector<std::size_t>& rowOf) {
    for (const bool mayMove : {false, true}) {
        for (const std::size_t column : fits[row]) {
            if (tried[column] || (!mayMove && rowOf[column] != kNowhere)) continue;
            tried[column] = true;
            if (rowOf[column] != kNowhere && !augment(fits, rowOf[column], tried, rowOf)) continue;
            rowOf[column] = row;
            return true;
        }
    }
    return false;
}

/// The positions below `count` that are not on one side of `pairs`.
template <std::size_t Side, class Pairs>
std::vector<std::size_t> leftOver(std::size_t count, const Pairs& pairs) {
    std::vector<std::size_t> rest(count);
    std::iota(rest.begin(), rest.end(), std::size_t{0});
    for (const auto& pair : pairs) rest[std::get<Side>(pair)] = kNowhere;
    std::erase(rest, kNowhere);
    return rest;
}

}  // namespace

/// Equal on the two sides for partners and for equal weights.
std::uint64_t ChangeFinder::identityOf(const PairedSide& side, ValueId value) const {
    if (!value) return 0;
    if (side.weights.has(value)) return weightKey(side, value);
    if (&side == &a_) return hashCombine(1, value.index());
    const ValueId partner = side.valuePartner[value.index()];
    return partner ? hashCombine(1, partner.index()) : hashCombine(2, value.index());
}

bool ChangeFinder::fromSamePlace(ValueId a, ValueId b) const {
    if (identityOf(a_, a) == identityOf(b_, b)) return true;
    if (!a || !b || (!a_.unpairedProducer(a) && !b_.unpairedProducer(b))) return false;
    const ValueSources x = a_.sourcesOf(a);
    const ValueSources y = b_.sourcesOf(b);
    const auto share = [&](const std::vector<ValueId>& inA, const std::vector<ValueId>& inB) {
        return std::find_first_of(inA.begin(), inA.end(), inB.begin(), inB.end(), [&](ValueId p, ValueId q) {
                   return identityOf(a_, p) == identityOf(b_, q);
               }) != inA.end();
    };
    // A constant that both happen to use says nothing where both have more to go by.
    if (!x.computed.empty() && !y.computed.empty()) return share(x.computed, y.computed);
    const auto hasNone = [](const ValueSources& sources) {
        return sources.computed.empty() && sources.weights.empty();
    };
    return share(x.weights, y.weights) || (hasNone(x) && hasNone(y));
}

/// Pairs the positions of values that are the same, and then of those that come from the same place.
ChangeFinder::Positions ChangeFinder::align(std::span<const ValueId> a, std::span<const ValueId> b) const {
    Positions pairs;
    for (std::size_t i = 0; a.size() == b.size() && i < a.size(); ++i) {
        if (identityOf(a_, a[i]) == identityOf(b_, b[i])) pairs.emplace_back(i, i);
    }
    std::multimap<std::uint64_t, std::size_t> waiting;
    for (const std::size_t j : leftOver<1>(b.size(), pairs)) waiting.emplace(identityOf(b_, b[j]), j);
    for (const std::size_t i : leftOver<0>(a.size(), pairs)) {
        const std::uint64_t identity = identityOf(a_, a[i]);
        const auto found = waiting.lower_bound(identity);
        if (found == waiting.end() || found->first != identity) continue;
        pairs.emplace_back(i, found->second);
        waiting.erase(found);
    }

    const std::vector<std::size_t> restA = leftOver<0>(a.size(), pairs);
    const std::vector<std::size_t> restB = leftOver<1>(b.size(), pairs);
    if (restA.size() <= kMostLoose && restB.size() <= kMostLoose) {
        std::vector<std::vector<std::size_t>> fits(restA.size());
        std::vector<std::size_t> rowOf(restB.size(), kNowhere);
        for (std::size_t row = 0; row < restA.size(); ++row) {
            for (std::size_t column = 0; column < restB.size(); ++column) {
                if (fromSamePlace(a[restA[row]], b[restB[column]])) fits[row].push_back(column);
            }
            std::vector<bool> tried(restB.size());
            augment(fits, row, tried, rowOf);
        }
        for (std::size_t column = 0; column < restB.size(); ++column) {
            if (rowOf[column] != kNowhere) pairs.emplace_back(restA[rowOf[column]], restB[column]);
        }
    }
    std::sort(pairs.begin(), pairs.end());
    return pairs;
}

void ChangeFinder::ofValues(ValueIds values, std::size_t position, const ListRules& rules, Changes& changes) {
    const auto [x, y] = values;
    if (x ? y && a_.valuePartner[x.index()] == y : !y) return;
    const std::string subject = fmt::format("{} {}", rules.noun, position);
    const ChangeKind weightKind = kindOfWeightChange(a_.graph, rules.reader, position);
    if (a_.weights.has(x) && b_.weights.has(y)) {
        ofWeights(values, subject, weightKind, changes);
        return;
    }
    if (a_.unpairedProducer(x) || b_.unpairedProducer(y)) standIns_.push_back(values);

    ChangeKind kind = rules.rewired;
    if (x && y) {
        const ValueSources p = a_.sourcesOf(x);
        const ValueSources q = b_.sourcesOf(y);
        const bool constant = p.computed.empty() && q.computed.empty();
        if (constant && p.weights.size() == 1 && q.weights.size() == 1) {
            ofWeights({p.weights[0], q.weights[0]}, subject, weightKind, changes);
            return;
        }
        if (fromSamePlace(x, y)) return;
        if (constant && !p.weights.empty() && !q.weights.empty()) kind = weightKind;
    }
    changes.push_back(changeOf(kind, subject, describeValue(a_, x), describeValue(b_, y), values));
}

void ChangeFinder::ofLists(std::span<const ValueId> a, std::span<const ValueId> b, const ListRules& rules,
                           Changes& changes) {
    a = withoutOmittedTail(a);
    b = withoutOmittedTail(b);
    const auto compare = [&](std::size_t i, std::size_t j) {
        const ValueIds values(i < a.size() ? a[i] : ValueId(), j < b.size() ? b[j] : ValueId());
        ofValues(values, std::min(i, j), rules, changes);
    };
    const auto compareInPlace = [&] {
        for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i) compare(i, i);
    };
    const bool sameLength = a.size() == b.size();
    if (std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](ValueId x, ValueId y) { return fromSamePlace(x, y); })) {
        compareInPlace();
        return;
    }

    const Positions pairs = align(a, b);
    const bool permuted = sameLength && pairs.size() == a.size();
    if (!rules.commutative && !permuted && (sameLength || !rules.variadic)) {
        compareInPlace();
        return;
    }

    std::vector<std::size_t> sorted;
    for (const auto& [i, j] : pairs) {
        compare(i, j);
        sorted.push_back(j);
    }
    std::sort(sorted.begin(), sorted.end());
    std::vector<std::size_t> movedA;
    std::vector<std::size_t> movedB;
    for (std::size_t k = 0; !rules.commutative && k < pairs.size(); ++k) {
        if (pairs[k].second == sorted[k]) continue;
        movedA.push_back(pairs[k].first);
        movedB.push_back(sorted[k]);
    }
    if (!movedA.empty()) {
        changes.push_back(
            changeOf(rules.reordered, rules.noun + " order", describeAll(a_, a, movedA), describeAll(b_, b, movedB)));
    }

    // Of the rest, a weight is compared with a weight where there is one.
    std::vector<std::size_t> restA = leftOver<0>(a.size(), pairs);
    std::vector<std::size_t> restB = leftOver<1>(b.size(), pairs);
    std::stable_partition(restA.begin(), restA.end(), [&](std::size_t i) { return a_.weights.has(a[i]); });
    std::stable_partition(restB.begin(), restB.end(), [&](std::size_t j) { return b_.weights.has(b[j]); });
    for (std::size_t k = 0; k < std::max(restA.size(), restB.size()); ++k) {
        compare(k < restA.size() ? restA[k] : kNowhere, k < restB.size() ? restB[k] : kNowhere);
    }
}

}  // namespace opscope
