// The nodes of an epilogue, where there is no convolution or product to fuse them into.
#include <algorithm>

#include "lowering.h"

namespace opscope::xsmm {
namespace {

/// The operand that flows through the node. An Add's other one is a bias or a residual.
Value mainOperand(const Node& node) {
    const bool second =
        node.op() == "Add" && (dimsOf(node.input(0)) != dimsOf(node.output()) ||
                               (node.input(0).isConstant() && dimsOf(node.input(1)) == dimsOf(node.output())));
    return node.input(second ? 1 : 0);
}

/// The axis along which a BatchNormalization or the addition of a bias varies.
std::optional<std::size_t> affineAxis(const Node& node) {
    const Value x = mainOperand(node);
    // Before version 7, both ops have attributes that change their meaning.
    if (x.rank() == 0 || node.version() < 7 || dimsOf(x) != dimsOf(node.output())) return std::nullopt;
    if (node.op() == "BatchNormalization") {
        const bool infers = node.attribute("training_mode").intOr(0) == 0 && node.attribute("spatial").intOr(1) != 0;
        return infers && x.rank() > 1 && affineOf(node, x, 1) ? std::optional<std::size_t>(1) : std::nullopt;
    }
    if (node.op() != "Add") return std::nullopt;
    for (const std::size_t axis : {x.rank() - 1, std::size_t{1}}) {
        if (axis < x.rank() && affineOf(node, x, axis)) return axis;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Activation> activationOf(const Node& node) {
    using Kind = Activation::Kind;
    const std::string_view op = node.op();
    if (op == "Relu") return Activation{.alpha = 0};
    if (op == "LeakyRelu") return Activation{Kind::LeakyRelu, floatAttribute(node, "alpha", 0.01F)};
    if (op == "HardSigmoid")
        return Activation{Kind::HardSigmoid, floatAttribute(node, "alpha", 0.2F), floatAttribute(node, "beta", 0.5F)};
    if (op == "HardSwish") return Activation{Kind::HardSwish};
    if (op == "Sigmoid") return Activation{Kind::Sigmoid};
    if (op == "Tanh") return Activation{Kind::Tanh};
    const auto bounds = op == "Clip" ? boundsOf(node) : std::nullopt;
    if (bounds) return Activation{Kind::Clamp, bounds->first, bounds->second};
    return std::nullopt;
}

bool acceptsPointwise(const Node& node) {
    const bool residual = node.op() == "Add" && dimsOf(node.input(0)) == dimsOf(node.input(1));
    return residual || activationOf(node) || affineAxis(node);
}

void lowerPointwise(Lowering& lowering, const Node& node) {
    const Value x = mainOperand(node);
    Epilogue epilogue{.layout = lowering.layoutOf(x), .channelAxis = affineAxis(node)};
    if (epilogue.channelAxis) {
        epilogue.layout = *epilogue.channelAxis == 1 ? Layout::ChannelsLast : Layout::Plain;
    } else if (x.rank() > 1) {
        epilogue.channelAxis = epilogue.layout == Layout::ChannelsLast ? 1 : x.rank() - 1;
    }
    const BufferId source = lowering.operand(x, epilogue.layout);
    if (!lowering.absorb(epilogue, node, x)) throw std::logic_error("a claimed node fits no kernel");

    const std::int64_t count = elementCount(x.shape());
    const auto sums = [source, count](const Frame& frame, float* y, const Finish& given, const plugin::KernelScope&) {
        Finish finish = given;
        // With nothing that varies by channel, rows can be as long as suits the loop.
        if (!finish.scale) finish.channels = 1;
        const std::int64_t width = finish.channels;
        const std::int64_t share = std::max<std::int64_t>(kParallelGrain / width, 1) * width;
#pragma omp parallel for schedule(static) if (count > 2 * kParallelGrain)
        for (std::int64_t first = 0; first < count; first += share) {
            const std::int64_t length = std::min(share, count - first);
            const Tile rows{y + first, first / width, length / width, 0, width, width};
            finish(frame[source] + first, finish.scale ? rows : Tile{y + first, first, 1, 0, length, length});
        }
    };
    lowering.emit("pointwise " + std::string(node.op()), "", std::move(epilogue), {source}, sums);
}

}  // namespace opscope::xsmm
