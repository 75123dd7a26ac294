#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/text.h>
#include <opscope/ops/recurrent/walk.h>

namespace opscope::recurrent {
namespace {

bool isSet(const OpContext& context, std::string_view flag) {
    return context.hasAttribute(flag) && context.intAttribute(flag) != 0;
}

class Walk {
public:
    Walk(const OpContext& context, std::array<Datum, kOperands> operands, double unit, void (*roundState)(Estimates&))
        : context_(context),
          operands_(std::move(operands)),
          kind_(kindOf(context)),
          arithmetic_{unit},
          roundState_(roundState),
          batchFirst_(isBatchFirst(context)),
          directions_(directionsOf(context)),
          steps_(sizeOf(kX, batchFirst_ ? 1 : 0)),
          batch_(sizeOf(kX, batchFirst_ ? 0 : 1)),
          hidden_(sizeOf(kR, 2)),
          activations_(activationsOf(context, kind_.activations, directions_)),
          lengths_(lengths()) {}

    std::array<Tensor, 3> run() {
        const auto states = static_cast<std::int64_t>(directions_ * batch_ * hidden_);
        results_ = {Tensor(ElementType::Float64, {static_cast<std::int64_t>(steps_), states}),
                    Tensor(ElementType::Float64, {states}), Tensor(ElementType::Float64, {states})};
        for (std::size_t direction = 0; direction < directions_; ++direction) runDirection(direction);
        return results_;
    }

private:
    std::size_t sizeOf(Operand operand, std::size_t axis) const {
        return static_cast<std::size_t>(operands_[operand].tensor.shape()[axis]);
    }

    std::vector<std::size_t> lengths() const {
        std::vector<std::size_t> lengths(batch_, steps_);
        const Tensor& given = operands_[kLengths].tensor;
        for (std::size_t row = 0; row < given.size(); ++row) {
            lengths[row] = static_cast<std::size_t>(given.getInt(row));
            if (lengths[row] <= steps_) continue;
            fail(fmt::format("element {} of sequence_lens is {}", row, given.getInt(row)),
                 fmt::format("use lengths from 0 to {}, the length of X", steps_));
        }
        return lengths;
    }

    /// Appends a run of an operand's elements. An omitted operand reads as zeros.
    void append(Estimates& out, Operand operand, std::size_t first, std::size_t count) const {
        const Datum& from = operands_[operand];
        for (std::size_t i = first; i < first + count; ++i) {
            out.push_back({from.tensor ? from.tensor.get(i) : 0, from.bound ? from.bound.get(i) : 0});
        }
    }

    Weights weights(Operand operand, std::size_t direction) const {
        const std::size_t rows = kind_.gates * hidden_;
        return {operands_[operand].tensor, operands_[operand].bound, direction * rows, rows};
    }

    Cell cellOf(std::size_t direction) const {
        const std::size_t count = kind_.activations.size();
        Cell cell{.arithmetic = arithmetic_,
                  .batch = batch_,
                  .hidden = hidden_,
                  .recurrence = weights(kR, direction),
                  .activations = std::span(activations_).subspan(direction * count, count),
                  .clip = clipOf(context_),
                  .linearBeforeReset = isSet(context_, "linear_before_reset"),
                  .inputForget = isSet(context_, "input_forget")};
        const bool exact =
            std::none_of(operands_.begin(), operands_.end(), [](const Datum& operand) { return bool(operand.bound); });
        if (arithmetic_.unit > 0 && exact) {
            cell.recurrence.squares = cell.recurrence.values.converted(ElementType::Float64).clone();
            for (double& weight : cell.recurrence.squares.mutableAs<double>()) weight *= weight;
        }
        const std::size_t rows = cell.recurrence.rows;
        append(cell.inputBias, kBias, 2 * direction * rows, rows);
        append(cell.recurrenceBias, kBias, (2 * direction + 1) * rows, rows);
        if (operands_[kPeepholes]) append(cell.peepholes, kPeepholes, direction * 3 * hidden_, 3 * hidden_);
        return cell;
    }

    std::size_t stateAt(std::size_t direction, std::size_t row) const {
        return (batchFirst_ ? row * directions_ + direction : direction * batch_ + row) * hidden_;
    }

    /// The time that a sequence reads at this step. Going backwards, each starts from its own end.
    std::size_t timeAt(std::size_t direction, std::size_t row, std::size_t step) const {
        const bool backwards = direction == 1 || context_.stringAttribute("direction") == "reverse";
        return backwards && step < lengths_[row] ? lengths_[row] - 1 - step : step;
    }

    /// X times the transposed W for a range of steps, as [steps, batch, gates*hidden].
    Estimates projectInputs(std::size_t direction, std::size_t first, std::size_t last) const {
        const std::size_t width = sizeOf(kX, 2);
        Estimates x;
        for (std::size_t step = first; step < last; ++step) {
            for (std::size_t row = 0; row < batch_; ++row) {
                const std::size_t time = timeAt(direction, row, step);
                append(x, kX, (batchFirst_ ? row * steps_ + time : time * batch_ + row) * width, width);
            }
        }
        return arithmetic_.project(x, (last - first) * batch_, weights(kW, direction));
    }

    void store(std::size_t result, std::size_t first, const Estimates& state, std::size_t row) {
        const std::span<double> out = results_[result].mutableAs<double>().subspan(first, hidden_);
        for (std::size_t j = 0; j < hidden_; ++j) {
            const Estimate& element = state[row * hidden_ + j];
            out[j] = arithmetic_.unit > 0 ? element.bound : element.value;
        }
    }

    /// Results stay zero past a sequence's end, and so does the last state of an empty one.
    void record(std::size_t direction, std::size_t step, const State& state) {
        for (std::size_t row = 0; row < batch_; ++row) {
            if (step >= lengths_[row]) continue;
            const std::size_t time = timeAt(direction, row, step);
            const std::size_t slot = batchFirst_ ? (row * steps_ + time) * directions_ + direction
                                                 : (time * directions_ + direction) * batch_ + row;
            store(0, slot * hidden_, state.h, row);
            if (step + 1 < lengths_[row]) continue;
            store(1, stateAt(direction, row), state.h, row);
            store(2, stateAt(direction, row), state.c, row);
        }
    }

    /// Sequences that have ended must not sway how the others are rounded.
    void round(Estimates& h, std::size_t step) const {
        for (std::size_t k = 0; k < h.size(); ++k) {
            if (step > lengths_[k / hidden_]) h[k] = {};
        }
        roundState_(h);
    }

    void runDirection(std::size_t direction) {
        const Cell cell = cellOf(direction);
        State state;
        for (std::size_t row = 0; row < batch_; ++row) {
            append(state.h, kInitialH, stateAt(direction, row), hidden_);
            append(state.c, kInitialC, stateAt(direction, row), hidden_);
        }
        // Enough rows at a time for an efficient product, and few enough that memory does not grow with the length.
        const std::size_t stretch = 256 / batch_ + 1;
        const std::size_t perStep = batch_ * cell.recurrence.rows;
        const double storing = 2 * unitRoundoff(operands_[kX].tensor.type());
        Estimates inputs;
        for (std::size_t step = 0; step < steps_; ++step) {
            if (step % stretch == 0) inputs = projectInputs(direction, step, std::min(step + stretch, steps_));
            if (roundState_ != nullptr) round(state.h, step);
            kind_.step(cell, std::span(inputs).subspan(step % stretch * perStep, perStep), state);
            record(direction, step, state);
            // Between steps, an implementation may keep the state in the operands' own type.
            for (Estimate& h : state.h) h.bound += storing * std::abs(h.value);
            for (Estimate& c : state.c) c.bound += storing * std::abs(c.value);
        }
    }

    const OpContext& context_;
    std::array<Datum, kOperands> operands_;
    Kind kind_;
    Arithmetic arithmetic_;
    void (*roundState_)(Estimates&);
    bool batchFirst_;
    std::size_t directions_;
    std::size_t steps_;
    std::size_t batch_;
    std::size_t hidden_;
    std::vector<Activation> activations_;
    std::vector<std::size_t> lengths_;
    std::array<Tensor, 3> results_;
};

}  // namespace

Kind kindOf(const OpContext& context) {
    const std::string& name = context.definition().name;
    if (name.ends_with("LSTM")) return {4, {"Sigmoid", "Tanh", "Tanh"}, stepLstm};
    if (name == "GRU") return {3, {"Sigmoid", "Tanh"}, stepGru};
    return {1, {"Tanh"}, stepRnn};
}

std::size_t directionsOf(const OpContext& context) {
    const std::string& direction = context.stringAttribute("direction");
    if (direction == "forward" || direction == "reverse") return 1;
    if (direction == "bidirectional") return 2;
    fail(fmt::format("there is no direction {}", quote(direction)), "use forward, reverse or bidirectional");
}

bool isBatchFirst(const OpContext& context) {
    const std::int64_t layout = context.intAttribute("layout");
    if (layout != 0 && layout != 1) fail(fmt::format("layout is {}", layout), "use 0, or 1 to put the batch first");
    return layout == 1;
}

double clipOf(const OpContext& context) {
    if (!context.hasAttribute("clip")) return std::numeric_limits<double>::infinity();
    const double clip = context.floatAttribute("clip");
    if (!(clip > 0)) fail(fmt::format("clip is {}", clip), "make it positive, or leave it out");
    return clip;
}

std::array<Tensor, 3> walk(const OpContext& context, std::array<Datum, kOperands> operands, double unit,
                           void (*roundState)(Estimates&)) {
    return Walk(context, std::move(operands), unit, roundState).run();
}

}  // namespace opscope::recurrent
