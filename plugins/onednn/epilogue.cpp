#include "epilogue.h"

#include <algorithm>
#include <cmath>

namespace opscope::onednn {
namespace {

/// Multiplication or division by a constant scalar, as in attention, where there are no weights to take it.
std::optional<Activation> scalingOf(const Node& node, const Value& x) {
    const bool divides = node.op() == "Div" && node.input(0) == x;
    if ((node.op() != "Mul" && !divides) || node.output().rank() != x.rank()) return std::nullopt;
    const auto factor = scalarOf(partnerOf(node, x));
    if (!factor || *factor == 0 || !isModerate(*factor)) return std::nullopt;
    return Activation{"scale", Eltwise{Algorithm::eltwise_linear, divides ? 1 / *factor : *factor}, {}, {&node}};
}

std::optional<Activation> activationAfter(const Lowering& lowering, const Value& x) {
    if (const Node* next = lowering.soleReader(x)) {
        const auto activation = activationOf(*next);
        return activation ? activation : scalingOf(*next, x);
    }
    if (x.isInternal() && lowering.readers(x).size() == 2) return spelledActivation(lowering, x);
    return std::nullopt;
}

}  // namespace

void Epilogue::extend(const Lowering& lowering, std::optional<std::size_t> channelAxis, bool constantWeights) {
    const Node* next = lowering.soleReader(result());
    for (; next && channelAxis && !runTimeBias; next = lowering.soleReader(result())) {
        const auto affine = affineOf(*next, result(), *channelAxis);
        if (!affine || (!constantWeights && !affine->scale.empty())) break;
        if (!std::all_of(affine->scale.begin(), affine->scale.end(), isModerate)) break;
        compose(scale, bias, *affine);
        nodes.push_back(next);
    }

    if (next && next->op() == "Add") {
        // Of two branches that meet, the later one takes the Add.
        const Value other = partnerOf(*next, result());
        if (lowering.isAvailable(other) && dimsOf(other) == dimsOf(result())) {
            residual = other;
            nodes.push_back(next);
        }
    }

    activation = activationAfter(lowering, result());
    if (activation) nodes.insert(nodes.end(), activation->nodes.begin(), activation->nodes.end());
}

}  // namespace opscope::onednn
