// Free dimensions are chosen one at a time. After each choice, any equation with a single unknown left is solved:
// those of the given shapes, and those that the ops impose. Inference then checks the whole choice, and if a node
// rejects it, the next of a few policies is tried.

#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/load/input_flags.h>
#include <opscope/load/input_shapes.h>

namespace opscope {
namespace {

using Sizes = std::map<std::string, std::int64_t>;

Dim substituted(const Dim& dim, const Sizes& sizes) {
    return dim.substitute([&](const std::string& name) {
        const auto found = sizes.find(name);
        return found == sizes.end() ? std::nullopt : std::optional<Dim>(found->second);
    });
}

/// Sets the one unknown of an equation, if it is linear in that and has a solution of at least `least`.
bool solve(const DimConstraint& equation, std::int64_t least, Sizes& sizes) {
    const Dim a = substituted(equation.a, sizes);
    const Dim b = substituted(equation.b, sizes);
    if (equation.broadcast && (a.is(1) || b.is(1))) return false;
    const Dim difference = a - b;
    const std::vector<std::string> unknowns = difference.symbols();
    if (unknowns.size() != 1) return false;
    const auto at = [&](std::int64_t size) { return substituted(difference, {{unknowns[0], size}}); };
    const Dim slope = at(0) - at(1);
    if (!slope.isConstant() || slope.is(0)) return false;
    const Dim root = floorDiv(at(0), slope);
    if (!root.isConstant() || root.value() < least || !at(root.value()).is(0)) return false;
    sizes[unknowns[0]] = root.value();
    return true;
}

void propagate(const std::vector<DimConstraint>& equations, std::int64_t least, Sizes& sizes) {
    const auto solved = [&](const DimConstraint& equation) { return solve(equation, least, sizes); };
    while (std::count_if(equations.begin(), equations.end(), solved) > 0) {
    }
}

enum class Role { Batch, Spatial, Other };

struct FreeDim {
    std::string name;
    Role role = Role::Other;
};

struct Policy {
    std::int64_t uniform = 0;  ///< The size of every dimension but the batch; 0 for distinct ones.
    bool singleBatch = false;
};

/// Sizes of 1, or equal ones, hide a wrong axis or broadcast, so they come last.
constexpr Policy kPolicies[] = {{0, false},  {0, true},    {64, false}, {64, true}, {224, false},
                                {224, true}, {1024, true}, {2, false},  {1, true}};

Sizes choose(const std::vector<FreeDim>& free, const Policy& policy, const std::vector<DimConstraint>& equations,
             Sizes sizes) {
    const auto taken = [&](std::int64_t size) {
        return std::any_of(sizes.begin(), sizes.end(), [&](const auto& entry) { return entry.second == size; });
    };
    // Past this many, distinct sizes would no longer be small.
    constexpr int kMostDistinct = 12;
    const auto firstFree = [&](std::int64_t size, std::int64_t step) {
        for (int tries = 0; tries < kMostDistinct && taken(size); ++tries) size += step;
        return size;
    };
    for (const FreeDim& dim : free) {
        propagate(equations, 1, sizes);
        if (sizes.contains(dim.name)) continue;
        std::int64_t size = policy.uniform;
        if (dim.role == Role::Batch) {
            size = policy.singleBatch ? 1 : firstFree(2, 1);
        } else if (size == 0) {
            // Image networks halve their input up to five times.
            size = dim.role == Role::Spatial ? firstFree(64, 32) : firstFree(5, 2);
        }
        sizes[dim.name] = size;
    }
    return sizes;
}

class Resolver {
public:
    Resolver(const Graph& graph, const Sizes& dims, PreparedInputs& report)
        : graph_(graph), sizes_(dims), report_(report) {
        for (const auto& entry : dims) sources_[entry.first] = "in --dim";
    }

    void accept(const std::map<ValueId, GivenShape>& given) {
        for (const auto& [input, shape] : given) bind(input, shape);
        propagate(equations_, 0, sizes_);
        // Exporters write such sums by hand, and often only for the case that they traced.
        for (const DimConstraint& equation : equations_) {
            const Dim size = substituted(equation.a, sizes_);
            if (!size.isConstant() || size == equation.b) continue;
            report_.warnings.push_back(
                {.cause = fmt::format("an input's dimension {} is {}, though its parts make it {}",
                                      quote(toString(equation.a)), toString(equation.b), toString(size))});
        }
    }

    std::map<ValueId, Shape> complete(const std::vector<ValueId>& wanted) {
        for (const ValueId input : wanted) {
            if (!shapes_.contains(input)) declareOpen(input);
        }
        if (free_.empty()) return shapesFor(sizes_);

        InputFacts facts;
        for (const auto& [input, shape] : shapes_) facts.push_back({input, {Type::fixed(elementOf(input), shape)}});
        for (const auto& [input, dims] : open_) facts.push_back({input, {Type::tensor(elementOf(input), dims)}});
        const GraphTypes symbolic = inferTypes(graph_, facts);
        for (const DimConstraint& constraint : symbolic.constraints) {
            const auto same = [&](const DimConstraint& c) { return c.a == constraint.a && c.b == constraint.b; };
            if (std::none_of(equations_.begin(), equations_.end(), same)) equations_.push_back(constraint);
        }

        std::optional<Diagnostic> firstRejection;
        for (const Policy& policy : kPolicies) {
            const Sizes sizes = choose(free_, policy, equations_, sizes_);
            const std::optional<Diagnostic> rejection = whyRejected(sizes, symbolic);
            if (!rejection) {
                report_.notes.push_back("chose " + describe(sizes));
                return shapesFor(sizes);
            }
            if (!firstRejection) {
                firstRejection = rejection;
                firstRejection->cause = fmt::format("with {}: {}", describe(sizes), rejection->cause);
            }
        }
        const ValueId first = open_.begin()->first;
        throw Error({.cause = fmt::format("found no sizes for the dynamic dimensions of {} that the model accepts",
                                          describeInput(graph_, first)),
                     .place = firstRejection->place,
                     .remedy = "set them with --dim NAME=SIZE or " + shapeFlag(first),
                     .notes = {firstRejection->cause},
                     .node = firstRejection->node});
    }

private:
    ElementType elementOf(ValueId input) const { return graph_[input].declared.element; }

    std::string shapeFlag(ValueId input) const {
        return "--input-shapes " + shellWord(printable(labelOf(graph_, input)) + ":[SIZE,...]");
    }

    void bind(ValueId input, const GivenShape& given) {
        shapes_[input] = given.shape;
        const std::optional<Dims>& declared = graph_[input].declared.dims;
        if (!declared) return;
        const auto mismatch = [&] {
            fail(fmt::format("{} has shape {} {}, but the model needs {}", describeInput(graph_, input),
                             toString(std::span(given.shape)), given.source, printable(toString(*declared))),
                 "give it that shape, or export the model with the shape you need");
        };
        if (declared->size() != given.shape.size()) mismatch();
        for (std::size_t axis = 0; axis < declared->size(); ++axis) {
            const Dim& dim = (*declared)[axis];
            const std::int64_t size = given.shape[axis];
            if (dim.isConstant() && !dim.is(size)) mismatch();
            if (const std::optional<std::string> name = dim.asSymbol()) {
                bindName(*name, size,
                         fmt::format("on axis {} of {} {}", axis, describeInput(graph_, input), given.source));
            } else if (dim.isSymbolic()) {
                equations_.push_back({dim, size});
            }
        }
    }

    void bindName(const std::string& name, std::int64_t size, const std::string& source) {
        const auto [known, isNew] = sizes_.emplace(name, size);
        if (isNew) sources_[name] = source;
        if (known->second == size) return;
        fail(fmt::format("dimension {} is {} {}, but {} {}", quote(name), size, source, known->second, sources_[name]),
             "give it one size everywhere");
    }

    void declareOpen(ValueId input) {
        const Type& type = graph_[input].declared;
        if (!type.dims) {
            fail(fmt::format("the model does not give the rank of {}", describeInput(graph_, input)),
                 "set its shape with " + shapeFlag(input));
        }
        Dims dims = *type.dims;
        const auto isDynamic = [](const Dim& dim) { return !dim.isConstant(); };
        const bool image = dims.size() >= 4 && std::count_if(dims.begin() + 1, dims.end(), isDynamic) >= 2;
        for (std::size_t axis = 0; axis < dims.size(); ++axis) {
            if (dims[axis].isUnknown()) dims[axis] = Dim::symbol(fmt::format("{}[{}]", labelOf(graph_, input), axis));
            dims[axis] = substituted(dims[axis], sizes_);
            for (const std::string& name : dims[axis].symbols()) {
                if (std::any_of(free_.begin(), free_.end(), [&](const FreeDim& f) { return f.name == name; })) continue;
                const bool leading = axis == 0 && dims.size() > 1;
                free_.push_back({name, leading ? Role::Batch : image ? Role::Spatial : Role::Other});
            }
        }
        open_[input] = std::move(dims);
    }

    std::map<ValueId, Shape> shapesFor(const Sizes& sizes) const {
        std::map<ValueId, Shape> shapes = shapes_;
        for (const auto& [input, dims] : open_) {
            Shape& shape = shapes[input];
            for (const Dim& dim : dims) {
                const Dim size = substituted(dim, sizes);
                if (!size.isConstant() || size.value() < 0) {
                    fail(fmt::format("dimension {} of {} comes to {}", quote(toString(dim)),
                                     describeInput(graph_, input), printable(toString(size))),
                         "set its shape with " + shapeFlag(input));
                }
                shape.push_back(size.value());
            }
        }
        return shapes;
    }

    /// A node that is bad at any size does not count against these: running reports it.
    std::optional<Diagnostic> whyRejected(const Sizes& sizes, const GraphTypes& symbolic) const {
        try {
            for (const Diagnostic& error : inferWithShapes(graph_, shapesFor(sizes)).errors) {
                const auto same = [&](const Diagnostic& other) { return other.node == error.node; };
                if (std::none_of(symbolic.errors.begin(), symbolic.errors.end(), same)) return error;
            }
        } catch (const Error& error) {
            return error.diagnostic();
        }
        return std::nullopt;
    }

    std::string describe(const Sizes& sizes) const {
        std::string text;
        for (const FreeDim& dim : free_) {
            text += fmt::format("{}{}={}", text.empty() ? "" : ", ", printable(dim.name), sizes.at(dim.name));
        }
        return text;
    }

    const Graph& graph_;
    Sizes sizes_;
    std::map<std::string, std::string> sources_;  // Where each of those sizes was set.
    PreparedInputs& report_;
    std::map<ValueId, Shape> shapes_;
    std::map<ValueId, Dims> open_;  // The other inputs, with a name on every dynamic dimension.
    std::vector<FreeDim> free_;
    std::vector<DimConstraint> equations_;
};

}  // namespace

std::map<ValueId, Shape> resolveShapes(const Graph& graph, const std::map<ValueId, GivenShape>& given,
                                       const std::map<std::string, std::int64_t>& dims,
                                       const std::vector<ValueId>& wanted, PreparedInputs& report) {
    Resolver resolver(graph, dims, report);
    resolver.accept(given);
    return resolver.complete(wanted);
}

GraphTypes inferWithShapes(const Graph& graph, const std::map<ValueId, Shape>& shapes) {
    InputFacts facts;
    for (const auto& [input, shape] : shapes)
        facts.push_back({input, {Type::fixed(graph[input].declared.element, shape)}});
    return inferTypes(graph, facts);
}

}  // namespace opscope
