#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/reduce/lanes.h>
#include <opscope/ops/reduce/register.h>

namespace opscope {
namespace {

void inferArg(InferContext& context) {
    context.requireNumber(0);
    context.setOutput(0, Type::unranked(ElementType::Int64));
    Dims dims = context.dims(0);
    const std::size_t axis = checkedAxis(context.intAttribute("axis"), dims.size());
    const bool empty = dims[axis].is(0);
    dims[axis] = 1;
    if (const Dim results = product(dims); empty && results.isConstant() && !results.is(0)) {
        fail(fmt::format("axis {} is empty, so it has no position to return", axis));
    }
    if (context.intAttribute("keepdims") == 0) dims.erase(dims.begin() + static_cast<std::ptrdiff_t>(axis));
    context.setOutput(0, ElementType::Int64, std::move(dims));
}

/// What one node looks for, and where.
struct Search {
    Search(const OpContext& context, const Tensor& x)
        : lanes(x.shape(), std::array{checkedAxis(context.intAttribute("axis"), x.rank())}),
          smallest(context.definition().name == "ArgMin"),
          last(context.hasAttribute("select_last_index") && context.intAttribute("select_last_index") != 0) {}

    /// The values, arranged so that the wanted one is the largest.
    std::vector<double> keys(std::span<const double> values) const {
        std::vector<double> result(values.begin(), values.end());
        for (double& value : result) value = smallest ? -value : value;
        return result;
    }

    Lanes lanes;
    bool smallest;
    bool last;
};

void computeArg(KernelContext& context) {
    const Tensor& x = context.input(0);
    const Search search(context, x);
    Tensor& y = context.output(0);
    if (isFloat(x.type())) {
        return search.lanes.reduce(x, {}, y, [&](const Terms& terms) {
            return static_cast<double>(positionOfMaximum(search.keys(terms.values), search.last));
        });
    }
    // A double cannot tell all 64-bit integers apart. Flipping the sign bit orders signed ones as unsigned, and
    // flipping every bit reverses the order.
    const std::uint64_t flip = (isUnsigned(x.type()) ? 0 : 1ULL << 63) ^ (search.smallest ? ~0ULL : 0);
    Ints values(search.lanes.length());
    const auto key = [&](std::size_t i) { return static_cast<std::uint64_t>(values[i]) ^ flip; };
    for (std::size_t lane = 0; lane < search.lanes.count(); ++lane) {
        search.lanes.read(x, lane, values);
        std::size_t best = 0;
        for (std::size_t i = 1; i < values.size(); ++i) {
            if (key(i) > key(best) || (search.last && key(i) == key(best))) best = i;
        }
        y.setInt(lane, static_cast<std::int64_t>(best));
    }
}

/// The distance to the furthest position that ties with the chosen one. Equal floats count as tied too, since a
/// runtime may have told them apart by digits that it did not report.
void boundArg(BoundContext& context) {
    const Tensor& x = context.input(0);
    if (x.size() == 0 || (!isFloat(x.type()) && context.exact())) return;
    const Search search(context, x);
    Tensor bound(ElementType::Float64, context.output(0).shape());
    search.lanes.reduce(x, context.inputBound(0), bound, [&](const Terms& terms) {
        const std::vector<double> keys = search.keys(terms.values);
        const std::size_t best = positionOfMaximum(keys, search.last);
        std::size_t distance = 0;
        for (std::size_t i = 0; i < keys.size(); ++i) {
            if (mayBeMaximum({keys, terms.bounds}, i, best))
                distance = std::max(distance, i > best ? i - best : best - i);
        }
        return static_cast<double>(distance);
    });
    context.setUnroundedBound(0, std::move(bound));
}

}  // namespace

void registerArgExtrema(OpRegistry& registry) {
    for (const char* name : {"ArgMax", "ArgMin"}) {
        OpDef op{.name = name,
                 .category = OpCategory::Reduction,
                 .defaults = {{"axis", 0}, {"keepdims", 1}},
                 .infer = inferArg,
                 .kernel = computeArg,
                 .bound = boundArg};
        registry.add(op);
        op.since = 12;
        op.defaults.set("select_last_index", 0);
        registry.add(std::move(op));
    }
}

}  // namespace opscope
