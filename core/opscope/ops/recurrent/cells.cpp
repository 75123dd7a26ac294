#include <algorithm>
#include <cmath>

#include <opscope/ops/recurrent/cells.h>

namespace opscope::recurrent {
namespace {

Estimate activated(const Cell& cell, std::size_t activation, Estimate x) {
    x.value = std::clamp(x.value, -cell.clip, cell.clip);
    return cell.arithmetic.activate(cell.activations[activation], x);
}

/// One gate's share of a product with weights, plus its bias, as [batch, hidden].
Estimates biased(const Cell& cell, std::span<const Estimate> product, std::size_t column, const Estimates& bias,
                 std::size_t gate) {
    const std::size_t width = product.size() / cell.batch;
    Estimates sums(cell.batch * cell.hidden);
    for (std::size_t row = 0; row < cell.batch; ++row) {
        for (std::size_t j = 0; j < cell.hidden; ++j) {
            sums[row * cell.hidden + j] =
                cell.arithmetic.add(product[row * width + column + j], bias[gate * cell.hidden + j]);
        }
    }
    return sums;
}

/// X W' + Wb for one gate.
Estimates fromInput(const Cell& cell, std::span<const Estimate> inputs, std::size_t gate) {
    return biased(cell, inputs, gate * cell.hidden, cell.inputBias, gate);
}

/// H R' + Rb for one gate.
Estimates fromState(const Cell& cell, const Estimates& h, std::size_t gate) {
    const Weights weights = cell.recurrence.part(gate * cell.hidden, cell.hidden);
    return biased(cell, cell.arithmetic.project(h, cell.batch, weights), 0, cell.recurrenceBias, gate);
}

Estimates gateSums(const Cell& cell, std::span<const Estimate> inputs, const Estimates& h, std::size_t gate) {
    Estimates sums = fromInput(cell, inputs, gate);
    const Estimates added = fromState(cell, h, gate);
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] = cell.arithmetic.add(sums[k], added[k]);
    return sums;
}

}  // namespace

void stepRnn(const Cell& cell, std::span<const Estimate> inputs, State& state) {
    state.h = gateSums(cell, inputs, state.h, 0);
    for (Estimate& h : state.h) h = activated(cell, 0, h);
}

void stepGru(const Cell& cell, std::span<const Estimate> inputs, State& state) {
    enum Gate { kUpdate, kReset, kCandidate };
    const Arithmetic& a = cell.arithmetic;
    const Estimates updates = gateSums(cell, inputs, state.h, kUpdate);
    const Estimates resets = gateSums(cell, inputs, state.h, kReset);
    Estimates recalled = cell.linearBeforeReset ? fromState(cell, state.h, kCandidate) : state.h;
    for (std::size_t k = 0; k < recalled.size(); ++k)
        recalled[k] = a.multiply(activated(cell, 0, resets[k]), recalled[k]);
    if (!cell.linearBeforeReset) recalled = fromState(cell, recalled, kCandidate);
    const Estimates fresh = fromInput(cell, inputs, kCandidate);
    for (std::size_t k = 0; k < state.h.size(); ++k) {
        const Estimate update = activated(cell, 0, updates[k]);
        const Estimate candidate = activated(cell, 1, a.add(fresh[k], recalled[k]));
        state.h[k] = a.add(a.multiply(a.oneMinus(update), candidate), a.multiply(update, state.h[k]));
    }
}

void stepLstm(const Cell& cell, std::span<const Estimate> inputs, State& state) {
    enum Gate { kInput, kOutput, kForget, kCandidate };
    const Arithmetic& a = cell.arithmetic;
    std::vector<Estimates> sums;
    for (const Gate gate : {kInput, kOutput, kForget, kCandidate})
        sums.push_back(gateSums(cell, inputs, state.h, gate));
    for (std::size_t k = 0; k < state.h.size(); ++k) {
        Estimate& c = state.c[k];
        const auto opening = [&](std::size_t gate) {
            if (cell.peepholes.empty()) return activated(cell, 0, sums[gate][k]);
            const Estimate& peephole = cell.peepholes[gate * cell.hidden + k % cell.hidden];
            return activated(cell, 0, a.add(sums[gate][k], a.multiply(peephole, c)));
        };
        const Estimate input = opening(kInput);
        const Estimate forget = cell.inputForget ? a.oneMinus(input) : opening(kForget);
        c = a.add(a.multiply(forget, c), a.multiply(input, activated(cell, 1, sums[kCandidate][k])));
        // As in ONNX Runtime, `clip` limits the gates' sums but not the cell state.
        state.h[k] = a.multiply(opening(kOutput), a.activate(cell.activations[2], c));
    }
}

}  // namespace opscope::recurrent
