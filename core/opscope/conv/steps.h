#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/conv/plan.h>

namespace opscope::conv {

enum class Operand : std::uint8_t { Activations, Weights, Output };

/// Why an element is a zero that no operand holds.
enum class Zero : std::uint8_t { None, Padding, Dilation, BetweenGroups, Grain };

/// Where an element came from: a row-major position in the old tensor, or else an inserted zero.
struct Source {
    std::int64_t position = -1;
    Zero zero = Zero::None;
};

/// What a step does to one tensor. It holds no table of elements, so it is small for any size of layer.
class ElementMap {
public:
    Operand from = Operand::Activations;  ///< Which old tensor it reads: swapOperands crosses them.
    Shape before;
    Shape after;
    bool isView = true;      ///< No element is repeated or invented, and strides alone can express the result.
    bool keepsOrder = true;  ///< Even the row-major order stays, so a dense buffer serves as it is.
    std::uint64_t bytesCopied = 0;

    /// Of the new tensor's element at a row-major position.
    Source sourceOf(std::int64_t position) const;

    /// The new positions of an old element: none if it is dropped, several if it is duplicated.
    std::vector<std::int64_t> destinationsOf(std::int64_t position) const;

    struct Rule;
    std::shared_ptr<const Rule> rule;  ///< Null for the identity.
};

enum class StepKind : std::uint8_t {
    Canonicalize,
    ExtraFieldDims,
    DilatePostConv,
    SwapOperands,
    ExpandDims,
    OutChanFlattenDims,
    FlattenDims,
    CombineConvGroups,
    GrainPadding,
    Convolve,
    Zero  ///< Stands for all the rest in a zero convolution.
};

struct ConvStep {
    StepKind kind = StepKind::Canonicalize;
    bool undo = false;                ///< It comes after the convolution, and acts on the output.
    std::optional<std::int64_t> dim;  ///< Of ExpandDims, which has a step for each.
    bool viewOnly = false;            ///< Whether that dimension passes the view-only test.
    ConvParams before;
    ConvParams after;

    /// A step before the convolution has the first two maps, and an undoing has the third.
    std::optional<ElementMap> activations;
    std::optional<ElementMap> weights;
    std::optional<ElementMap> output;

    /// The original's useful multiplications, as a share of those that a dense kernel does after this step.
    double usefulShare = 1;

    std::string name() const;         ///< "expandDims", "convolve", "undo flattenDims".
    std::string explanation() const;  ///< One sentence on what it does here.
    bool isView() const;
    std::uint64_t bytesCopied() const;
};

/// Canonicalisation, the plan's steps, the convolution, and the undoings. Needs no tensors.
/// Throws, naming the precondition, if the plan is illegal for these parameters.
std::vector<ConvStep> planSteps(const ConvParams& params, const ConvPlan& plan);

}  // namespace opscope::conv
