#pragma once

#include <array>

#include <opscope/ops/recurrent/cells.h>
#include <opscope/tensor/datum.h>

/// The walk through time that RNN, GRU and LSTM share.
namespace opscope::recurrent {

enum Operand : unsigned { kX, kW, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes, kOperands };

struct Kind {
    std::size_t gates;
    Strings activations;
    void (*step)(const Cell&, std::span<const Estimate>, State&);
};

// Each throws for a bad attribute.
Kind kindOf(const OpContext& context);
std::size_t directionsOf(const OpContext& context);
bool isBatchFirst(const OpContext& context);
double clipOf(const OpContext& context);

/// One float64 tensor for each of Y, Y_h and Y_c: their bounds if `unit` is above zero, and otherwise their values.
/// `roundState`, if given, changes the whole batch's hidden state before each step reads it.
std::array<Tensor, 3> walk(const OpContext& context, std::array<Datum, kOperands> operands, double unit,
                           void (*roundState)(Estimates&) = nullptr);

}  // namespace opscope::recurrent
