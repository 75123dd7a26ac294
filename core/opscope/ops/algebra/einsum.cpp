// Einsum expands into matrix products:
//   1. Each operand loses its axes of size 1, which settles broadcasting, and its diagonals are sliced out.
//   2. The first operand is contracted with the partner that gives the smallest result, until one is left.
//      An axis is summed as soon as no other operand, nor the result, has it.
//   3. The axes are put in the result's order.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/algebra/groups.h>
#include <opscope/ops/steps.h>

namespace opscope::algebra {
namespace {

/// A name for each axis: a letter's code, or within an ellipsis a negative number that counts from its end.
using Labels = Ints;

constexpr std::string_view kEllipsis = "...";

bool has(const Labels& labels, std::int64_t label) {
    return std::find(labels.begin(), labels.end(), label) != labels.end();
}

Labels joined(Labels first, const Labels& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// Those of `labels` that are in `others`, or that are not.
Labels filtered(Labels labels, const Labels& others, bool inside) {
    std::erase_if(labels, [&](std::int64_t label) { return has(others, label) != inside; });
    return labels;
}

/// An ellipsis, if the term has one, stands for `spare` axes.
Labels labelsOf(std::string_view term, std::int64_t spare) {
    const std::size_t dots = term.find(kEllipsis);
    Labels labels;
    for (std::size_t i = 0; i < term.size(); ++i) {
        if (i == dots) {
            for (std::int64_t label = -spare; label < 0; ++label) labels.push_back(label);
            i += kEllipsis.size() - 1;
        } else if ((term[i] >= 'a' && term[i] <= 'z') || (term[i] >= 'A' && term[i] <= 'Z')) {
            labels.push_back(static_cast<unsigned char>(term[i]));
        } else {
            fail(fmt::format("the equation's term {} is malformed", quote(term)),
                 "write a letter for each axis, and at most one ellipsis");
        }
    }
    return labels;
}

/// The ellipsis, then in ASCII order the letters that appear once.
Labels implicitResult(Labels all) {
    std::sort(all.begin(), all.end());
    Labels result;
    for (const std::int64_t label : all) {
        const auto [first, last] = std::equal_range(all.begin(), all.end(), label);
        if ((label < 0 || last - first == 1) && !has(result, label)) result.push_back(label);
    }
    return result;
}

class Equation {
public:
    Equation(const OpContext& context, const std::vector<Dims>& shapes) {
        std::string text = context.stringAttribute("equation");
        std::erase(text, ' ');
        const std::size_t arrow = text.find("->");
        std::string_view left = std::string_view(text).substr(0, arrow);
        if (const std::ptrdiff_t terms = std::count(left.begin(), left.end(), ',') + 1; terms != std::ssize(shapes)) {
            fail(fmt::format("the equation has {} for {}", countOf(terms, "term"), countOf(shapes.size(), "operand")),
                 "write one term for each operand");
        }
        for (const Dims& dims : shapes) {
            const std::string_view term = left.substr(0, left.find(','));
            left.remove_prefix(std::min(term.size() + 1, left.size()));
            addOperand(term, dims);
        }
        result = arrow == std::string::npos ? implicitResult(all_) : labelsOf(text.substr(arrow + 2), spare_);
        for (const std::int64_t label : result) {
            if (has(all_, label) && std::count(result.begin(), result.end(), label) == 1) continue;
            fail(fmt::format("the result's label {} is repeated, or is in no operand", static_cast<char>(label)),
                 "after the arrow, use the operands' letters, each at most once");
        }
    }

    std::vector<Labels> operands;
    Labels result;

private:
    void addOperand(std::string_view term, const Dims& dims) {
        const std::int64_t spare = std::ssize(dims) - std::ssize(labelsOf(term, 0));
        operands.push_back(labelsOf(term, spare));
        if (operands.back().size() != dims.size()) {
            fail(fmt::format("the term {} does not fit the shape {}", quote(term), printable(toString(dims))),
                 "write a letter for each axis");
        }
        spare_ = std::max(spare_, spare);
        all_ = joined(std::move(all_), operands.back());
    }

    Labels all_;
    std::int64_t spare_ = 0;
};

void inferEinsum(InferContext& context) {
    const ElementType element = context.commonElementType(Operands::all());
    context.requireNumber(0);
    std::vector<Dims> shapes;
    for (std::size_t position = 0; position < context.inputCount(); ++position)
        shapes.push_back(context.dims(position));
    const Equation equation(context, shapes);
    std::map<std::int64_t, Dim> sizes;
    for (std::size_t position = 0; position < shapes.size(); ++position) {
        std::map<std::int64_t, Dim> own;
        for (std::size_t axis = 0; axis < shapes[position].size(); ++axis) {
            Dim& size = own[equation.operands[position][axis]];
            size = context.unify(size, shapes[position][axis], "the sizes along a diagonal");
        }
        for (const auto& [label, size] : own) {
            Dim& shared = sizes.try_emplace(label, 1).first->second;
            if (shared.isConstant() && size.isConstant() && !shared.is(1) && !size.is(1)) {
                const std::string name = label < 0 ? std::string(kEllipsis) : std::string(1, static_cast<char>(label));
                context.unify(shared, size, "the sizes labelled " + name);
            }
            shared = context.broadcast({shared}, {size})[0];
        }
    }
    Dims dims;
    for (const std::int64_t label : equation.result) dims.push_back(sizes[label]);
    context.setOutput(0, element, std::move(dims));
}

struct Factor {
    ValueId value;
    Labels labels;
};

class Contraction {
public:
    explicit Contraction(Expander& e) : e_(e) {}

    Factor prepare(ValueId value, const Labels& labels, const Shape& shape) {
        Factor factor;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (shape[axis] == 1) continue;
            sizes_[labels[axis]] = shape[axis];
            factor.labels.push_back(labels[axis]);
        }
        factor.value = reshaped(steps::widened(e_, value), shapeOf(factor.labels));
        for (const std::int64_t label : labels) {
            if (std::count(factor.labels.begin(), factor.labels.end(), label) > 1) factor = diagonal(factor, label);
        }
        return factor;
    }

    ValueId finish(std::vector<Factor> factors, const Labels& result) {
        while (factors.size() > 1) {
            std::size_t best = 1;
            double least = -1;
            for (std::size_t partner = 1; partner < std::min(factors.size(), kPartnersTried); ++partner) {
                const Labels both =
                    joined(factors[0].labels, filtered(factors[partner].labels, factors[0].labels, false));
                double size = 1;
                for (const std::int64_t length : shapeOf(filtered(both, needed(factors, partner, result), true))) {
                    size *= static_cast<double>(length);
                }
                if (least >= 0 && size >= least) continue;
                best = partner;
                least = size;
            }
            factors[0] = contract(factors[0], factors[best], needed(factors, best, result));
            factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(best));
        }
        const Factor last = summed(factors[0], result);
        return arranged(last, filtered(result, last.labels, true), shapeOf(result));
    }

private:
    static constexpr std::size_t kPartnersTried = 16;

    /// The labels that must outlast the contraction of the first factor with `partner`.
    static Labels needed(const std::vector<Factor>& factors, std::size_t partner, Labels labels) {
        for (std::size_t other = 1; other < factors.size(); ++other) {
            if (other == partner) continue;
            const Labels added = filtered(factors[other].labels, labels, false);
            labels = joined(std::move(labels), added);
        }
        return labels;
    }

    Shape shapeOf(const Labels& labels) const {
        Shape shape;
        for (const std::int64_t label : labels) shape.push_back(sizes_.contains(label) ? sizes_.at(label) : 1);
        return shape;
    }

    std::int64_t count(const Labels& labels) const { return static_cast<std::int64_t>(elementCount(shapeOf(labels))); }

    ValueId reshaped(ValueId value, const Shape& shape) {
        if (toShape(e_.dims(value)) == shape) return value;
        return e_.emit("Reshape", {value, e_.ints(shape)}, {{"allowzero", 1}});
    }

    /// The positions in `factor` of the axes with these labels.
    static Ints axesOf(const Factor& factor, const Labels& labels) {
        Ints axes;
        for (const std::int64_t label : labels) {
            for (std::size_t axis = 0; axis < factor.labels.size(); ++axis) {
                if (factor.labels[axis] == label && !has(axes, static_cast<std::int64_t>(axis))) {
                    axes.push_back(static_cast<std::int64_t>(axis));
                }
            }
        }
        return axes;
    }

    ValueId arranged(const Factor& factor, const Labels& order, const Shape& shape) {
        const Ints axes = axesOf(factor, order);
        if (std::is_sorted(axes.begin(), axes.end())) return reshaped(factor.value, shape);
        return reshaped(e_.emit("Transpose", {factor.value}, {{"perm", axes}}), shape);
    }

    /// With the k repeated axes of size n flattened into one, the diagonal's elements lie 1 + n + ... + n^(k-1) apart.
    Factor diagonal(const Factor& factor, std::int64_t label) {
        const Labels rest = filtered(factor.labels, {label}, false);
        const Labels repeated = filtered(factor.labels, {label}, true);
        std::int64_t step = 0;
        for (std::size_t k = 0; k < repeated.size(); ++k) step = step * sizes_.at(label) + 1;
        const Labels labels = joined(rest, {label});
        const ValueId flat = arranged(factor, labels, joined(shapeOf(rest), {count(repeated)}));
        return {e_.emit("Slice", {flat, e_.ints({0}), e_.ints({count(repeated)}), e_.ints({-1}), e_.ints({step})}),
                labels};
    }

    Factor summed(const Factor& factor, const Labels& kept) {
        const Ints axes = axesOf(factor, filtered(factor.labels, kept, false));
        if (axes.empty()) return factor;
        return {e_.emit("ReduceSum", {factor.value, e_.ints(axes)}, {{"keepdims", 0}}),
                filtered(factor.labels, kept, true)};
    }

    Factor contract(const Factor& first, const Factor& second, const Labels& kept) {
        const Factor a = summed(first, joined(kept, second.labels));
        const Factor b = summed(second, joined(kept, first.labels));
        const Labels shared = filtered(a.labels, b.labels, true);
        const Labels batch = filtered(shared, kept, true);
        const Labels inner = filtered(shared, kept, false);
        const Labels rows = filtered(a.labels, shared, false);
        const Labels columns = filtered(b.labels, shared, false);
        const ValueId left = arranged(a, joined(joined(batch, rows), inner), {count(batch), count(rows), count(inner)});
        const ValueId right =
            arranged(b, joined(joined(batch, inner), columns), {count(batch), count(inner), count(columns)});
        const Labels labels = joined(joined(batch, rows), columns);
        return {reshaped(e_.emit(inner.empty() ? "Mul" : "MatMul", {left, right}), shapeOf(labels)), labels};
    }

    Expander& e_;
    std::map<std::int64_t, std::int64_t> sizes_;  // Those that are not 1.
};

void expandEinsum(Expander& e) {
    std::vector<Dims> shapes;
    for (std::size_t position = 0; position < e.inputCount(); ++position) shapes.push_back(e.dims(e.input(position)));
    const Equation equation(e, shapes);
    Contraction contraction(e);
    std::vector<Factor> factors;
    for (std::size_t position = 0; position < shapes.size(); ++position) {
        const std::optional<Shape> shape = toShape(shapes[position]);
        if (!shape) throw RankUnknown();  // The plan depends on the sizes, so it waits for the run.
        factors.push_back(contraction.prepare(e.input(position), equation.operands[position], *shape));
    }
    steps::setNarrowed(e, 0, contraction.finish(std::move(factors), equation.result));
}

}  // namespace

void registerEinsum(OpRegistry& ops) {
    ops.add({.name = "Einsum",
             .since = 12,
             .category = OpCategory::MatrixProduct,
             .inputs = {1, kAnyNumber},
             .infer = inferEinsum,
             .expand = expandEinsum});
}

}  // namespace opscope::algebra
