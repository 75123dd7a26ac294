#include "lowering.h"

#include <algorithm>

namespace opscope::xsmm {
namespace {

/// From the other layout to `layout`.
Transposition transpositionTo(Layout layout, const Value& value) {
    const Dims dims = dimsOf(value);
    if (dims.size() < 3) return {.columns = elementCount(dims)};
    const Transposition toLast{dims[0], dims[1], product(dims, 2, dims.size())};
    return layout == Layout::ChannelsLast ? toLast : toLast.inverse();
}

std::vector<float> filled(const std::vector<double>& numbers, std::int64_t count, float fallback) {
    if (numbers.empty()) return std::vector<float>(static_cast<std::size_t>(count), fallback);
    return {numbers.begin(), numbers.end()};
}

}  // namespace

Layout Lowering::layoutOf(const Value& value) const {
    const auto found = places_.find(value.id());
    return found != places_.end() && found->second.contains(Layout::ChannelsLast) ? Layout::ChannelsLast
                                                                                  : Layout::Plain;
}

BufferId Lowering::operand(const Value& value, Layout layout) {
    std::map<Layout, BufferId>& places = places_[value.id()];
    if (places.empty() && value.isConstant()) {
        const Floats elements(value);
        places[Layout::Plain] = schedule_.addWeights({elements.all().begin(), elements.all().end()}, value);
    }
    if (places.empty()) places[Layout::Plain] = schedule_.addInput(value);
    if (!places.contains(layout))
        places.emplace(layout, schedule_.addReorder(places.begin()->second, transpositionTo(layout, value)));
    return places[layout];
}

bool Lowering::absorb(Epilogue& epilogue, const Node& node, const Value& x) {
    if (epilogue.activation) return false;
    std::optional<Affine> affine;
    if (epilogue.channelAxis && !epilogue.runTimeBias && !epilogue.residual)
        affine = affineOf(node, x, *epilogue.channelAxis);

    if (affine) {
        compose(epilogue.affine.scale, epilogue.affine.shift, *affine);
    } else if (node.op() == "Add") {
        // Of two branches that meet, the later one takes the Add.
        const Value other = partnerOf(node, x);
        const bool available = other.isConstant() || other.isInput() || places_.contains(other.id());
        if (epilogue.residual || !available || dimsOf(other) != dimsOf(x)) return false;
        epilogue.residual = operand(other, epilogue.layout);
    } else {
        epilogue.activation = activationOf(node);
        if (!epilogue.activation) return false;
    }
    epilogue.nodes.push_back(&node);
    return true;
}

void Lowering::emit(const std::string& what, const std::string& detail, Epilogue epilogue,
                    std::vector<BufferId> operands, Sums sums) {
    std::string name = what;
    Value value = epilogue.nodes.back()->output();
    for (const Node* next = soleReader(value); next && absorb(epilogue, *next, value); next = soleReader(value)) {
        name.append(name == what ? " +" : "+").append(next->op());
        value = next->output();
    }

    const Finish fixed{.channels = epilogue.channelAxis ? value.shape()[*epilogue.channelAxis] : 1,
                       .activation = epilogue.activation.value_or(Activation{}),
                       .type = settings_.storageOf(value)};
    std::optional<BufferId> scale;
    std::optional<BufferId> shift = epilogue.runTimeBias;
    if (shift || !epilogue.affine.scale.empty() || !epilogue.affine.shift.empty()) {
        scale = schedule_.addWeights(filled(epilogue.affine.scale, fixed.channels, 1));
        if (!shift) shift = schedule_.addWeights(filled(epilogue.affine.shift, fixed.channels, -0.0F));
        operands.push_back(*shift);
    }
    const std::optional<BufferId> residual = epilogue.residual;
    if (residual) operands.push_back(*residual);
    const BufferId result = operands.emplace_back(schedule_.addTemporary(elementCount(value.shape())));

    schedule_.addKernel(name + detail, markLowered(epilogue.nodes), operands,
                        [=, sums = std::move(sums)](const Frame& frame, const plugin::KernelScope& kernel) {
                            Finish finish = fixed;
                            if (scale) finish.scale = frame[*scale];
                            if (shift) finish.shift = frame[*shift];
                            if (residual) finish.residual = frame[*residual];
                            sums(frame, frame[result], finish, kernel);
                        });
    define(value, epilogue.layout, result);
}

void Lowering::emitView(const Node& node) {
    const BufferId buffer = operand(node.input(0), Layout::Plain);
    Nodes alone{&node};
    schedule_.addKernel("view", markLowered(alone), {buffer}, [](const Frame&, const plugin::KernelScope&) {});
    define(node.output(), Layout::Plain, buffer);
}

void Lowering::define(const Value& value, Layout layout, BufferId buffer) {
    places_[value.id()][layout] = buffer;
    const Transposition copy{.columns = elementCount(value.shape())};
    schedule_.addOffer(value, buffer, layout == Layout::Plain ? copy : transpositionTo(Layout::Plain, value));
}

}  // namespace opscope::xsmm
