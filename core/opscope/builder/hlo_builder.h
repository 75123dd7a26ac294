#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/base/function_ref.h>
#include <opscope/builder/hlo_types.h>
#include <opscope/ir/graph.h>

namespace opscope {
class Recording;
}

namespace opscope::hlo {

using Values = std::vector<ValueId>;

/// A region's body takes its arguments and returns its results. It may use the values around it.
using RegionBody = FunctionRef<Values(const Values&)>;

/// The body of a region that makes one scalar of two.
using Combiner = FunctionRef<ValueId(ValueId, ValueId)>;

/// While it lives, what its builder makes lies in this scope. It must not outlive the builder.
class [[nodiscard]] OpenScope {
public:
    ~OpenScope();
    OpenScope(const OpenScope&) = delete;
    OpenScope& operator=(const OpenScope&) = delete;

private:
    friend class HloBuilder;
    OpenScope(Recording& recording, std::string_view name, std::string_view kind);

    Recording& recording_;
    ScopeId outer_;
};

/// Records a StableHLO program, with the line of code that made each op. See docs/builder.md.
///
/// Each call works out its results' types; nothing broadcasts by itself. A wrong call throws an Error that names its
/// line, and adds no op. One builder serves one thread at a time.
class HloBuilder {
public:
    /// save() looks for the source files under `sourceRoots` first.
    explicit HloBuilder(std::string name = "main", std::vector<std::string> sourceRoots = {});
    HloBuilder(HloBuilder&& other) noexcept;
    HloBuilder& operator=(HloBuilder&& other) noexcept;
    ~HloBuilder();

    /// The next argument and result of @main: arg0.. and result0.., unless the context names them.
    ValueId parameter(const Type& type, const DebugContext& context = {});
    void output(ValueId value, const DebugContext& context = {});

    ValueId constant(const TensorAttr& value, const DebugContext& context = {});
    ValueId scalar(PrimitiveType type, double value, const DebugContext& context = {});

    /// Any op, known or not: "sort", "stablehlo.sort", "chlo.erf". Attributes have their generic-form names.
    Values op(std::string_view name, const Values& operands, const std::vector<Type>& results,
              Attributes attributes = {}, const DebugContext& context = {});

    /// Records a region, to give to one op() as an attribute.
    BlockId region(const std::vector<Type>& arguments, RegionBody body, const DebugContext& context = {});

    OpenScope scope(std::string_view name, std::string_view kind = {});

    ValueId add(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId subtract(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId multiply(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId divide(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId remainder(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId power(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId maximum(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId minimum(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId atan2(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId bitAnd(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId bitOr(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId bitXor(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId shiftLeft(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId shiftRightArithmetic(ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId shiftRightLogical(ValueId lhs, ValueId rhs, const DebugContext& context = {});

    ValueId bitNot(ValueId x, const DebugContext& context = {});
    ValueId negate(ValueId x, const DebugContext& context = {});
    ValueId abs(ValueId x, const DebugContext& context = {});
    ValueId sign(ValueId x, const DebugContext& context = {});
    ValueId floor(ValueId x, const DebugContext& context = {});
    ValueId ceil(ValueId x, const DebugContext& context = {});
    ValueId roundNearestEven(ValueId x, const DebugContext& context = {});
    ValueId sqrt(ValueId x, const DebugContext& context = {});
    ValueId rsqrt(ValueId x, const DebugContext& context = {});
    ValueId exponential(ValueId x, const DebugContext& context = {});
    ValueId exponentialMinusOne(ValueId x, const DebugContext& context = {});
    ValueId log(ValueId x, const DebugContext& context = {});
    ValueId logPlusOne(ValueId x, const DebugContext& context = {});
    ValueId logistic(ValueId x, const DebugContext& context = {});
    ValueId tanh(ValueId x, const DebugContext& context = {});
    ValueId sine(ValueId x, const DebugContext& context = {});
    ValueId cosine(ValueId x, const DebugContext& context = {});
    ValueId isFinite(ValueId x, const DebugContext& context = {});
    ValueId compare(Comparison direction, ValueId lhs, ValueId rhs, const DebugContext& context = {});
    ValueId convert(ValueId x, PrimitiveType to, const DebugContext& context = {});

    /// The predicate and the limits may be scalars.
    ValueId select(ValueId predicate, ValueId onTrue, ValueId onFalse, const DebugContext& context = {});
    ValueId clamp(ValueId low, ValueId x, ValueId high, const DebugContext& context = {});

    ValueId iota(const Type& type, std::int64_t dimension, const DebugContext& context = {});
    ValueId reshape(ValueId x, const Shape& shape, const DebugContext& context = {});

    /// Axis i of `x` becomes axis `dimensions[i]` of the result.
    ValueId broadcastInDim(ValueId x, const Shape& shape, const Ints& dimensions = {},
                           const DebugContext& context = {});
    ValueId transpose(ValueId x, const Ints& permutation, const DebugContext& context = {});
    ValueId reverse(ValueId x, const Ints& dimensions, const DebugContext& context = {});
    ValueId concatenate(const Values& parts, std::int64_t dimension, const DebugContext& context = {});
    ValueId slice(ValueId x, const Ints& starts, const Ints& limits, const Ints& strides = {},
                  const DebugContext& context = {});
    ValueId pad(ValueId x, ValueId value, const Ints& low, const Ints& high, const Ints& interior = {},
                const DebugContext& context = {});
    ValueId dynamicSlice(ValueId x, const Values& starts, const Shape& sizes, const DebugContext& context = {});
    ValueId dynamicUpdateSlice(ValueId x, ValueId update, const Values& starts, const DebugContext& context = {});

    ValueId convolution(ValueId x, ValueId kernel, const Convolution& options = {}, const DebugContext& context = {});
    ValueId dotGeneral(ValueId lhs, ValueId rhs, const DotDimensionNumbers& dimensions,
                       const DebugContext& context = {});
    ValueId gather(ValueId x, ValueId indices, const GatherDimensionNumbers& dimensions, const Shape& sliceSizes,
                   const DebugContext& context = {});

    /// `combine` takes the old element, then the update.
    ValueId scatter(ValueId x, ValueId indices, ValueId updates, const ScatterDimensionNumbers& dimensions,
                    Combiner combine, const DebugContext& context = {});

    ValueId reduce(ValueId x, ValueId initial, const Ints& dimensions, Combiner combine,
                   const DebugContext& context = {});

    /// Of several inputs at once. `body` takes an accumulator for each input, then an element of each.
    Values reduce(const Values& inputs, const Values& initial, const Ints& dimensions, RegionBody body,
                  const DebugContext& context = {});
    ValueId reduceWindow(ValueId x, ValueId initial, const Shape& sizes, const Window& window, Combiner combine,
                         const DebugContext& context = {});

    /// `condition` returns one PRED scalar, and `body` the next state.
    Values whileLoop(const Values& state, FunctionRef<ValueId(const Values&)> condition, RegionBody body,
                     const DebugContext& context = {});

    ValueId tuple(const Values& members, const DebugContext& context = {});
    ValueId getTupleElement(ValueId tuple, std::int64_t index, const DebugContext& context = {});

    /// A token that follows these; with none, a new one.
    ValueId afterAll(const Values& tokens = {}, const DebugContext& context = {});

    ValueId allReduce(ValueId x, const std::vector<Ints>& replicaGroups, std::optional<ChannelHandle> channel,
                      Combiner combine, const DebugContext& context = {});

    Type type(ValueId value, const DebugContext& context = {}) const;
    std::string name(ValueId value, const DebugContext& context = {}) const;
    Provenance& provenance();

    /// A sealed copy of what is recorded so far, in which every ValueId still holds. Recording may go on.
    std::shared_ptr<const Graph> graph() const;

    /// Writes that graph as StableHLO text to a .mlir file, or with the source lines around each call to an .opscope.
    void save(const std::string& path, const DebugContext& context = {}) const;

private:
    using GraphTypes = std::vector<opscope::Type>;

    /// Gives the results' types from the operands', or throws. What it throws is blamed on the caller's line.
    using Rule = FunctionRef<GraphTypes(const GraphTypes&)>;
    using SingleRule = FunctionRef<opscope::Type(const GraphTypes&)>;

    Values record(std::string_view method, std::string_view op, const Values& operands, Attributes attributes,
                  Rule rule, const DebugContext& context);
    ValueId recordOne(std::string_view method, std::string_view op, const Values& operands, Attributes attributes,
                      SingleRule rule, const DebugContext& context);

    /// `kinds` has a letter for each kind of element that the op takes: see requireElements().
    ValueId elementwise(std::string_view method, std::string_view op, std::string_view kinds, const Values& operands,
                        const DebugContext& context);

    /// A region that takes two scalars of the element type of `x`.
    BlockId combinerRegion(ValueId x, Combiner combine, const DebugContext& context);
    void requireResults(BlockId block, const GraphTypes& expected) const;

    std::unique_ptr<Recording> recording_;
};

}  // namespace opscope::hlo
