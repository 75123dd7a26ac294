#include <algorithm>
#include <array>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/bound_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/scalars.h>
#include <opscope/ops/vision/operands.h>
#include <opscope/ops/vision/register.h>

namespace opscope {
namespace {

void inferSuppression(InferContext& context) {
    if (const std::int64_t format = context.intAttribute("center_point_box"); format != 0 && format != 1) {
        fail(fmt::format("center_point_box is {}", format), "use 0 for corners, or 1 for a centre and a size");
    }
    for (const std::size_t position : {0, 1, 3, 4}) context.requireFloat(position);
    const Dims boxes = vision::dimsOfRank(context, 0, 3);
    const Dims scores = vision::dimsOfRank(context, 1, 3);
    context.unify(boxes[0], scores[0], "batch sizes of the boxes and the scores");
    context.unify(boxes[1], scores[2], "counts of the boxes and the scores");
    context.unify(boxes[2], 4, "the numbers given and needed for each box");
    scalarSize(context, 2, "max_output_boxes_per_class", std::numeric_limits<std::int64_t>::min());
    requireOneElement(context, 3, "iou_threshold");
    requireOneElement(context, 4, "score_threshold");
    if (const Tensor overlap = context.constant(3); overlap && !(overlap.get(0) >= 0 && overlap.get(0) <= 1)) {
        fail(fmt::format("iou_threshold is {}", formatElement(overlap, 0)), "use a number from 0 to 1");
    }
    context.setOutput(0, ElementType::Int64, {context.hasInput(2) ? Dim() : Dim(0), 3});
}

template <class Real>
struct Box {
    Box(const double* numbers, bool centred) {
        for (std::size_t axis = 0; axis < 2; ++axis) {
            const auto a = static_cast<Real>(numbers[axis]);
            const auto b = static_cast<Real>(numbers[axis + 2]);
            low[axis] = centred ? a - b / 2 : std::min(a, b);
            high[axis] = centred ? a + b / 2 : std::max(a, b);
        }
    }

    Real area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

    /// Intersection over union, rounded as the threshold is, so that an overlap of 1/7 equals a threshold of 1/7.
    float overlap(const Box& other) const {
        Real shared = 1;
        for (std::size_t axis = 0; axis < 2; ++axis) {
            shared *= std::max<Real>(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0);
        }
        return shared > 0 ? static_cast<float>(shared / (area() + other.area() - shared)) : 0;
    }

    std::array<Real, 2> low{};
    std::array<Real, 2> high{};
};

/// The image, class and number of each box that is kept. Of equal scores the earlier box comes first. A score equal
/// to the threshold is dropped, as in ONNX's reference and ONNX Runtime, and so is NaN.
template <class Real, class Context>
Ints selectBoxes(const Context& context) {
    const std::int64_t most = context.hasInput(2) ? context.input(2).getInt(0) : 0;
    if (most <= 0 || context.input(1).size() == 0) return {};
    const std::vector<double> boxes = context.input(0).toDoubles();
    const Shape& shape = context.input(1).shape();
    const bool centred = context.intAttribute("center_point_box") == 1;
    const auto mostOverlap = static_cast<float>(context.hasInput(3) ? context.input(3).get(0) : 0);
    const bool filters = context.hasInput(4);
    const double threshold = filters ? context.input(4).get(0) : -std::numeric_limits<double>::infinity();
    Ints selected;
    std::vector<double> scores(shape[2]);
    for (std::int64_t list = 0; list < shape[0] * shape[1]; ++list) {
        const std::int64_t image = list / shape[1];
        context.input(1).read(list * shape[2], scores);
        Ints order;
        for (std::int64_t i = 0; i < shape[2]; ++i) {
            if (filters ? scores[i] > threshold : scores[i] >= threshold) order.push_back(i);
        }
        std::stable_sort(order.begin(), order.end(),
                         [&](std::int64_t a, std::int64_t b) { return scores[a] > scores[b]; });
        std::vector<Box<Real>> kept;
        for (const std::int64_t i : order) {
            const Box<Real> box(&boxes[(image * shape[2] + i) * 4], centred);
            const auto hides = [&](const Box<Real>& better) { return better.overlap(box) > mostOverlap; };
            if (std::any_of(kept.begin(), kept.end(), hides)) continue;
            kept.push_back(box);
            selected.insert(selected.end(), {image, list % shape[1], i});
            if (std::ssize(kept) == most) break;
        }
    }
    return selected;
}

void computeSuppression(KernelContext& context) {
    const Ints selected = selectBoxes<double>(context);
    context.setOutput(0, Tensor::fromInts(ElementType::Int64, {std::ssize(selected) / 3, 3}, selected));
}

/// One decision that goes the other way changes all that follow.
void boundSuppression(BoundContext& context) {
    if (!context.exact() || selectBoxes<float>(context) != context.output(0).toInts()) context.setUnbounded();
}

}  // namespace

void registerSuppression(OpRegistry& ops) {
    ops.add({.name = "NonMaxSuppression",
             .since = 10,
             .inputs = {2, 5},
             .defaults = {{"center_point_box", 0}},
             .infer = inferSuppression,
             .kernel = computeSuppression,
             .bound = boundSuppression});
}

}  // namespace opscope
