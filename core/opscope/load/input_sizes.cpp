// A backtracking search. Names are set in order, each to its next candidate. Setting one checks the conditions that
// it completes, and solves those that are left linear in one name. The number of such steps is capped.

#include <algorithm>
#include <set>

#include <opscope/load/input_sizes.h>

namespace opscope {
namespace {

using Kind = SizeCondition::Kind;

constexpr std::size_t kMostSteps = 100'000;

/// Past this many, distinct sizes would no longer be small.
constexpr std::ptrdiff_t kMostDistinct = 12;

/// Where `difference`, which depends on `name` alone, is zero, if it is linear. Negative if that is at no size.
std::optional<std::int64_t> linearRoot(const Dim& difference, const std::string& name) {
    const Dim offset = substituted(difference, {{name, 0}});
    const Dim slope = substituted(difference, {{name, 1}}) - offset;
    if (!slope.isConstant() || slope.is(0) || slope * Dim::symbol(name) + offset != difference) return std::nullopt;
    const Dim root = floorDiv(0 - offset, slope);
    return root.isConstant() && (root * slope + offset).is(0) ? root.value() : -1;
}

class Search {
public:
    Search(const std::vector<SizeChoice>& choices, const std::vector<SizeCondition>& conditions, const Sizes& fixed)
        : choices_(choices), sizes_(fixed) {
        for (const SizeChoice& choice : choices) unknowns_[choice.name].least = choice.least;
        for (const SizeCondition& condition : conditions) {
            std::set<std::string> names;
            for (const Dim& side : {condition.a, condition.b}) {
                for (const std::string& name : substituted(side, fixed).symbols()) names.insert(name);
            }
            const auto isChosen = [&](const std::string& name) { return unknowns_.contains(name); };
            if (!std::all_of(names.begin(), names.end(), isChosen)) continue;
            for (const std::string& name : names) unknowns_[name].conditions.push_back(&condition);
            if (names.size() == 1) pending_.push_back(&condition);
        }
    }

    std::optional<Sizes> run() {
        if (!propagate()) return std::nullopt;
        std::vector<Level> levels;
        for (std::size_t next = 0;; next = levels.back().choice + 1) {
            while (next < choices_.size() && sizes_.contains(choices_[next].name)) ++next;
            if (next == choices_.size()) return sizes_;
            levels.push_back({next, ordered(choices_[next]), 0, trail_.size()});
            while (!advance(levels.back())) {
                levels.pop_back();
                if (levels.empty()) return std::nullopt;
            }
        }
    }

private:
    struct Unknown {
        std::int64_t least = 1;
        std::vector<const SizeCondition*> conditions;
    };

    struct Level {
        std::size_t choice = 0;
        std::vector<std::int64_t> candidates;
        std::size_t tried = 0;
        std::size_t trailLength = 0;  // Before this level set anything.
    };

    std::vector<std::int64_t> ordered(const SizeChoice& choice) const {
        std::vector<std::int64_t> candidates = choice.candidates;
        if (!choice.distinct) return candidates;
        std::set<std::int64_t> taken;
        for (const auto& entry : sizes_) taken.insert(entry.second);
        std::stable_partition(candidates.begin(), candidates.begin() + std::min(kMostDistinct, std::ssize(candidates)),
                              [&](std::int64_t size) { return !taken.contains(size); });
        return candidates;
    }

    /// Moves on to the level's next candidate that breaks no condition, if it has one.
    bool advance(Level& level) {
        while (level.tried < level.candidates.size() && ++steps_ < kMostSteps) {
            for (; trail_.size() > level.trailLength; trail_.pop_back()) sizes_.erase(trail_.back());
            pending_.clear();
            set(choices_[level.choice].name, level.candidates[level.tried++]);
            if (propagate()) return true;
        }
        return false;
    }

    void set(const std::string& name, std::int64_t size) {
        sizes_[name] = size;
        trail_.push_back(name);
        const std::vector<const SizeCondition*>& affected = unknowns_.at(name).conditions;
        pending_.insert(pending_.end(), affected.begin(), affected.end());
    }

    bool propagate() {
        for (; !pending_.empty(); ++steps_) {
            const SizeCondition& condition = *pending_.back();
            pending_.pop_back();
            if (!apply(condition)) return false;
        }
        return true;
    }

    /// False if the condition can no longer hold.
    bool apply(const SizeCondition& condition) {
        const Dim a = substituted(condition.a, sizes_);
        const Dim b = substituted(condition.b, sizes_);
        const bool broadcast = condition.kind == Kind::Broadcast;
        if (broadcast && (a.is(1) || b.is(1))) return true;
        const Dim difference = a - b;
        if (condition.kind == Kind::AtLeast) return !difference.isConstant() || difference.value() >= 0;
        if (difference.isConstant()) return difference.is(0);
        const std::vector<std::string> names = difference.symbols();
        const std::optional<std::int64_t> root = names.size() == 1 ? linearRoot(difference, names[0]) : std::nullopt;
        if (!root) return true;
        if (*root < unknowns_.at(names[0]).least) return broadcast;
        set(names[0], *root);
        return true;
    }

    const std::vector<SizeChoice>& choices_;
    Sizes sizes_;
    std::map<std::string, Unknown> unknowns_;
    std::vector<std::string> trail_;  // The names that are set, in that order.
    std::vector<const SizeCondition*> pending_;
    std::size_t steps_ = 0;
};

}  // namespace

Dim substituted(const Dim& dim, const Sizes& sizes) {
    return dim.substitute([&](const std::string& name) {
        const auto found = sizes.find(name);
        return found == sizes.end() ? std::nullopt : std::optional<Dim>(found->second);
    });
}

void solveEquations(const std::vector<SizeCondition>& equations, Sizes& sizes) {
    const auto solve = [&](const SizeCondition& equation) {
        const Dim difference = substituted(equation.a - equation.b, sizes);
        const std::vector<std::string> names = difference.symbols();
        const std::int64_t root = names.size() == 1 ? linearRoot(difference, names[0]).value_or(-1) : -1;
        if (root >= 0) sizes[names[0]] = root;
        return root >= 0;
    };
    while (std::count_if(equations.begin(), equations.end(), solve) > 0) {
    }
}

std::optional<Sizes> searchSizes(const std::vector<SizeChoice>& choices, const std::vector<SizeCondition>& conditions,
                                 const Sizes& fixed) {
    return Search(choices, conditions, fixed).run();
}

}  // namespace opscope
