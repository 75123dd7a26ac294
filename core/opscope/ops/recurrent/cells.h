#pragma once

#include <span>

#include <opscope/ops/recurrent/arithmetic.h>

namespace opscope::recurrent {

/// The parameters of one direction. Weights and biases hold `hidden` rows for each gate in turn.
struct Cell {
    Arithmetic arithmetic;
    std::size_t batch = 0;
    std::size_t hidden = 0;
    Weights recurrence;
    Estimates inputBias;
    Estimates recurrenceBias;
    Estimates peepholes;  ///< Empty if there are none.
    std::span<const Activation> activations;
    double clip = 0;
    bool linearBeforeReset = false;
    bool inputForget = false;
};

/// Each is [batch, hidden]. Only an LSTM uses `c`.
struct State {
    Estimates h;
    Estimates c;
};

/// Each advances the state by one time step. `inputs` is that step's X times the transposed W: [batch, gates*hidden].
void stepRnn(const Cell& cell, std::span<const Estimate> inputs, State& state);
void stepGru(const Cell& cell, std::span<const Estimate> inputs, State& state);
void stepLstm(const Cell& cell, std::span<const Estimate> inputs, State& state);

}  // namespace opscope::recurrent
