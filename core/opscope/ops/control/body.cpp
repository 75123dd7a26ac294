// A body is inferred with the first trip's types, which are then widened by what it returns until they hold still.
// That usually takes one or two passes. Passes multiply where loops nest, so a deep loop, like one that is slow to
// settle, gives up its carried shapes and takes a single pass.
#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ops/control/body.h>

namespace opscope::control {
namespace {

constexpr int kMostPasses = 4;
constexpr int kMostRepeatedLevels = 3;

/// Counts the loops whose bodies this thread is inferring.
class Nesting {
public:
    Nesting() { ++depth_; }
    ~Nesting() { --depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    bool deep() const { return depth_ > kMostRepeatedLevels; }

private:
    static inline thread_local int depth_ = 0;
};

Type withoutShape(const Type& type) {
    return type.isTensor() ? Type::unranked(type.element) : Type();
}

/// The type that covers a carried value before and after a trip.
Type widened(const Type& before, const Type& after, std::size_t position) {
    if (!before.isTensor()) return generalise(before, after);
    if (contradicts(withoutShape(before), withoutShape(after))) {
        fail(fmt::format("carried value {} enters the body as {}, but leaves it as {}", position, toString(before),
                         toString(after)),
             "keep its element type the same on every trip");
    }
    return refine(generalise(before, after), withoutShape(before));
}

}  // namespace

BodyTypesNeeded::BodyTypesNeeded()
    : Error({.cause = "the body never runs, and the types of its outputs cannot be inferred",
             .remedy = "declare the types of the body's outputs"}) {}

std::vector<Fact> inferTrips(InferContext& context, std::vector<Fact> arguments, Carried carried) {
    const BlockId body = context.attribute("body").asBlock();
    const Nesting nesting;
    const std::span<Fact> state = std::span(arguments).subspan(carried.firstInput, carried.count);
    for (Fact& value : state) value = Fact{value.type};  // Its elements are only the first trip's.
    for (int pass = 1;; ++pass) {
        const bool last = nesting.deep() || pass == kMostPasses;
        if (last) {
            for (Fact& value : state) value.type = withoutShape(value.type);
        }
        std::vector<Fact> results = context.inferBlock(body, arguments);
        const std::size_t needed = carried.firstOutput + std::max(carried.count, context.outputCount());
        if (results.size() < needed) {
            fail(fmt::format("the body gives {}, but the node needs {}", countOf(results.size(), "output"), needed),
                 carried.firstOutput == 0 ? "give one for each carried value and each further result"
                                          : "give the condition, the carried values, and then the scan outputs");
        }
        bool settled = true;
        for (std::size_t k = 0; k < state.size(); ++k) {
            Type wider = widened(state[k].type, results[carried.firstOutput + k].type, k);
            settled = settled && wider == state[k].type;
            context.setOutput(k, wider);
            state[k].type = std::move(wider);
        }
        if (settled || last) return results;
    }
}

Tensor resultOfNoTrips(const KernelContext& context, std::size_t position) {
    const Type& type = context.outputType(position);
    if (type.element == ElementType::Undefined) throw BodyTypesNeeded();
    Shape shape;
    for (const Dim& size : type.dims.value_or(Dims(1))) shape.push_back(size.isConstant() ? size.value() : 0);
    return Tensor(type.element, std::move(shape));
}

}  // namespace opscope::control
