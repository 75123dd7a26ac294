// Inference with a name on every free dimension gives the conditions that the ops impose, and a search finds small
// sizes that meet them. Since a condition may be missed, inference then checks the whole choice, and if a node rejects
// it, the next of a few policies is tried.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/ir/model_notes.h>
#include <opscope/load/input_flags.h>
#include <opscope/load/input_roles.h>
#include <opscope/load/input_shapes.h>
#include <opscope/load/input_sizes.h>

namespace opscope {
namespace {

using Kind = SizeCondition::Kind;

enum class Role { Batch, Image, Volume, Past, Other };

struct FreeDim {
    std::string name;
    Role role = Role::Other;
};

struct Policy {
    std::int64_t leastWindows = 1;  ///< Along an axis of a convolution or pool. With 0, no op's conditions are used.
    bool customary = true;          ///< Whether a mask is taken to cover the cache and the tokens.
    bool everySize = false;         ///< Whether to go on from round sizes to all.
    bool singleBatch = false;
    std::int64_t uniform = 0;  ///< The size to try first for every dimension but the batch; 0 for distinct ones.
};

/// Sizes of 1, or equal ones, hide a wrong axis or broadcast, so they come last.
constexpr Policy kPolicies[] = {
    {.leastWindows = 2},
    {},
    {.everySize = true},
    {.customary = false},
    {.singleBatch = true},
    {.leastWindows = 0},
    {.uniform = 64},
    {.singleBatch = true, .uniform = 64},
    {.uniform = 224},
    {.singleBatch = true, .uniform = 224},
    {.singleBatch = true, .uniform = 1024},
    {.uniform = 2},
    {.singleBatch = true, .uniform = 1},
    {.leastWindows = 0, .customary = false, .singleBatch = true, .uniform = 1},
};

SizeChoice choiceFor(const FreeDim& dim, const Policy& policy) {
    SizeChoice choice{.name = dim.name, .least = dim.role == Role::Past ? 0 : 1};
    const auto add = [&](std::int64_t first, std::int64_t last, std::int64_t step) {
        for (std::int64_t size = first; size <= last; size += step) choice.candidates.push_back(size);
    };
    if (const std::int64_t first = dim.role == Role::Batch ? std::int64_t(policy.singleBatch) : policy.uniform) {
        choice.candidates = {first};
        choice.distinct = false;
    }
    if (dim.role == Role::Batch) add(2, 13, 1);
    if (dim.role == Role::Image) add(64, 512, 32);  // Image networks halve their input up to five times.
    if (dim.role == Role::Volume) add(16, 192, 16);
    add(5, 27, 2);
    add(4, 32, 2);
    // Audio networks need thousands of samples for one frame.
    for (std::int64_t size = 32; size <= (dim.role == Role::Other ? 32'768 : 1024); size *= 2) {
        add(size + size / 2, 2 * size, size / 2);
    }
    if (policy.everySize) add(29, 1024, 1);
    choice.candidates.insert(choice.candidates.end(), {3, 2, 1});
    if (dim.role == Role::Past) choice.candidates.push_back(0);
    return choice;
}

bool slidesWindow(const Node& node) {
    return node.op.find("Conv") != std::string::npos || node.op.ends_with("Pool");
}

/// What the ops need of the sizes, each once.
std::vector<SizeCondition> conditionsOf(const Graph& graph, const GraphTypes& types, std::int64_t leastWindows) {
    std::vector<SizeCondition> conditions;
    if (leastWindows == 0) return conditions;
    std::set<std::string> seen;
    const auto add = [&](const Dim& a, const Dim& b, Kind kind) {
        if (seen.insert(fmt::format("{} {} {}", toString(a), int(kind), toString(b))).second) {
            conditions.push_back({a, b, kind});
        }
    };
    for (const DimConstraint& constraint : types.constraints) {
        add(constraint.a, constraint.b, constraint.broadcast ? Kind::Broadcast : Kind::Equal);
    }
    for (const Node& node : graph.nodes) {
        if (!slidesWindow(node) || node.outputs.empty() || !node.outputs[0]) continue;
        const Dims dims = types[node.outputs[0]].dims.value_or(Dims());
        for (std::size_t axis = 2; axis < dims.size(); ++axis) {
            if (dims[axis].isSymbolic()) add(dims[axis], leastWindows, Kind::AtLeast);
        }
    }
    return conditions;
}

class Resolver {
public:
    Resolver(const Graph& graph, const Sizes& dims, PreparedInputs& report)
        : graph_(graph), sizes_(dims), report_(report), sequence_(findSequenceAxes(graph)) {
        for (const auto& entry : dims) sources_[entry.first] = "in --dim";
        for (const ValueId input : graph.main().inputs) {
            if (!graph[input].declared.dims) continue;
            Dims& named = named_[input] = *graph[input].declared.dims;
            for (std::size_t axis = 0; axis < named.size(); ++axis) {
                if (named[axis].isUnknown()) named[axis] = ownName({input, axis});
            }
        }
        if (sequence_.tokens.input && sequence_.mask.input) tieMask();
    }

    void accept(const std::map<ValueId, GivenShape>& given) {
        for (const auto& [input, shape] : given) bind(input, shape);
        solveEquations(equations_, sizes_);
        // Exporters write such sums by hand, and often only for the case that they traced.
        for (const SizeCondition& equation : equations_) {
            const Dim size = substituted(equation.a, sizes_);
            if (!size.isConstant() || size == equation.b) continue;
            report_.warnings.push_back(
                {.cause = fmt::format("an input's dimension {} is {}, though its parts make it {}",
                                      quote(toString(equation.a)), toString(equation.b), toString(size))});
        }
    }

    std::map<ValueId, Shape> complete(const std::vector<ValueId>& wanted) {
        sizes_.merge(defaultSizes(graph_));
        for (const ValueId input : wanted) {
            if (!shapes_.contains(input)) declareOpen(input);
        }
        if (free_.empty() && sizes_.empty()) return shapesFor(sizes_);

        InputFacts facts;
        for (const auto& [input, shape] : shapes_) facts.push_back({input, {Type::fixed(elementOf(input), shape)}});
        for (const auto& [input, dims] : open_) facts.push_back({input, {Type::tensor(elementOf(input), dims)}});
        const GraphTypes symbolic = inferTypes(graph_, facts);
        warnIfGivenAreRejected(symbolic);
        if (free_.empty()) return shapesFor(sizes_);
        const Sizes sizes = choose(symbolic);
        report_.notes.push_back("chose " + describe(sizes));
        return shapesFor(sizes);
    }

private:
    Sizes choose(const GraphTypes& symbolic) const {
        std::optional<Diagnostic> firstRejection;
        std::optional<Sizes> doubtful;  // Rejected only in a subgraph, which may not run.
        std::set<Sizes> tried;
        for (const Policy& policy : kPolicies) {
            std::vector<SizeCondition> conditions = conditionsOf(graph_, symbolic, policy.leastWindows);
            conditions.insert(conditions.end(), equations_.begin(), equations_.end());
            if (policy.customary) conditions.insert(conditions.end(), customs_.begin(), customs_.end());
            std::vector<SizeChoice> choices;
            for (const FreeDim& dim : free_) choices.push_back(choiceFor(dim, policy));
            // The parts come before their sum, so that it is they that are distinct.
            std::stable_partition(choices.begin(), choices.end(), [&](const SizeChoice& choice) {
                return customs_.empty() || customs_.front().a.asSymbol() != choice.name;
            });
            const std::optional<Sizes> sizes = searchSizes(choices, conditions, sizes_);
            if (!sizes || !tried.insert(*sizes).second) continue;
            const std::optional<Diagnostic> rejection = whyRejected(*sizes, symbolic);
            if (!rejection) return *sizes;
            if (!doubtful && inSubgraph(*rejection)) doubtful = sizes;
            if (!firstRejection) {
                firstRejection = rejection;
                firstRejection->cause = fmt::format("with {}: {}", describe(*sizes), rejection->cause);
            }
        }
        if (doubtful) return *doubtful;
        refuse(firstRejection.value_or(Diagnostic{.cause = "no sizes add up to the shapes that are given"}));
    }

    /// The run will stop at that node, whose error cannot know that the sizes were the user's.
    void warnIfGivenAreRejected(const GraphTypes& types) {
        const auto outer = [&](const Diagnostic& error) { return !inSubgraph(error); };
        if (sizes_.empty() || std::none_of(types.errors.begin(), types.errors.end(), outer)) return;
        if (!inferTypes(graph_).errors.empty()) return;
        report_.warnings.push_back({.cause = "the model does not accept " + describeGiven(),
                                    .remedy = "give other sizes, or leave them out to have them chosen"});
    }

    std::string describeGiven() const {
        std::vector<std::string> given;
        for (const auto& [name, source] : sources_) {
            given.push_back(fmt::format("{}={} {}", printable(name), sizes_.at(name), source));
        }
        return listOf(given);
    }

    bool inSubgraph(const Diagnostic& error) const {
        return error.node && graph_[NodeId(*error.node)].block != Graph::kMain;
    }

    [[noreturn]] void refuse(const Diagnostic& why) const {
        std::vector<std::string> inputs;
        std::string dimFlag;
        std::string shapeFlags;
        for (const auto& [input, dims] : open_) {
            if (toShape(dims)) continue;
            inputs.push_back(quote(labelOf(graph_, input)));
            const Dims& declared = *graph_[input].declared.dims;
            if (shapeFlags.empty() && std::count(declared.begin(), declared.end(), Dim()) > 0) {
                shapeFlags = " " + shapeFlag(input);
            }
        }
        for (const FreeDim& dim : free_) {
            if (!dim.name.ends_with(']')) dimFlag += " " + shellWord(printable(dim.name) + "=SIZE");
        }
        if (dimFlag.empty() && shapeFlags.empty()) shapeFlags = " " + shapeFlag(open_.begin()->first);
        std::vector<std::string> notes = {why.cause};
        if (!sources_.empty()) notes.push_back("the fault may lie with " + describeGiven());
        throw Error(
            {.cause = fmt::format("found no sizes for the dynamic dimensions of input{} {} that the model accepts",
                                  inputs.size() == 1 ? "" : "s", listOf(inputs)),
             .place = why.place,
             .remedy = "set them with" + (dimFlag.empty() ? "" : " --dim" + dimFlag) + shapeFlags,
             .notes = notes,
             .node = why.node});
    }

    Dim ownName(InputAxis at) const { return Dim::symbol(fmt::format("{}[{}]", labelOf(graph_, at.input), at.axis)); }

    /// Makes mask = past + tokens a custom. Exporters often label the mask's length as it was in the case that they
    /// traced, "past + 1" or "sequence", so beside a cache such a label gives way to a name of its own.
    void tieMask() {
        const Dims& tokens = named_.at(sequence_.tokens.input);
        Dims& mask = named_.at(sequence_.mask.input);
        const Dim past = sequence_.past.input ? named_.at(sequence_.past.input)[sequence_.past.axis] : Dim(0);
        const Dim total = past + tokens[sequence_.tokens.axis];
        Dim& length = mask.back();
        if (!past.is(0) && length.isSymbolic() && length != total && (!length.asSymbol() || length == total - past)) {
            length = ownName(sequence_.mask);
        }
        const auto sharers = std::count_if(named_.begin(), named_.end(), [&](const auto& entry) {
            return std::count(entry.second.begin(), entry.second.end(), length) > 0;
        });
        if (past.is(0) && (sharers > 1 || mask.size() != 2)) return;
        if (length != past) customs_.push_back({length, total});
        if (mask.size() == 2) customs_.push_back({mask[0], tokens[0]});
    }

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
            const Dim& dim = named_.at(input)[axis];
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
        Dims dims = named_.at(input);
        for (std::size_t axis = 0; axis < dims.size(); ++axis) {
            dims[axis] = substituted(dims[axis], sizes_);
            for (const std::string& name : dims[axis].symbols()) {
                const auto known =
                    std::find_if(free_.begin(), free_.end(), [&](const FreeDim& f) { return f.name == name; });
                const Role role = roleOf({input, axis}, name);
                if (known == free_.end()) {
                    free_.push_back({name, role});
                } else if (known->role == Role::Other) {
                    known->role = role;
                }
            }
        }
        open_[input] = std::move(dims);
    }

    Role roleOf(InputAxis at, const std::string& name) const {
        const Dims& dims = named_.at(at.input);
        if (at.input == sequence_.past.input && at.axis == sequence_.past.axis) return Role::Past;
        if (nameHas(name, {"batch"})) return Role::Batch;
        if (at.axis == 0) return dims.size() > 1 && !nameHas(toString(dims), {"batch"}) ? Role::Batch : Role::Other;
        const auto isDynamic = [](const Dim& dim) { return !dim.isConstant(); };
        if (dims.size() < 4 || std::count_if(dims.begin() + 1, dims.end(), isDynamic) < 2 ||
            std::none_of(graph_.nodes.begin(), graph_.nodes.end(), slidesWindow)) {
            return Role::Other;
        }
        return dims.size() == 4 ? Role::Image : Role::Volume;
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
        std::optional<Diagnostic> inner;
        try {
            for (const Diagnostic& error : inferWithShapes(graph_, shapesFor(sizes)).errors) {
                const auto same = [&](const Diagnostic& other) { return other.node == error.node; };
                if (std::any_of(symbolic.errors.begin(), symbolic.errors.end(), same)) continue;
                if (!inSubgraph(error)) return error;
                if (!inner) inner = error;
            }
        } catch (const Error& error) {
            return error.diagnostic();
        }
        return inner;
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
    SequenceAxes sequence_;
    std::map<ValueId, Dims> named_;  // The declared shapes, with a name on every dynamic dimension.
    std::map<ValueId, Shape> shapes_;
    std::map<ValueId, Dims> open_;  // The inputs that have no shape yet.
    std::vector<FreeDim> free_;
    std::vector<SizeCondition> equations_;  // Of the given shapes.
    std::vector<SizeCondition> customs_;    // Usual among models, but not stated by this one.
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
