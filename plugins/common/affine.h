#pragma once

#include "values.h"

namespace opscope::common {

/// y = scale * x + shift for each channel. Empty lists change nothing.
struct Affine {
    std::vector<double> scale;
    std::vector<double> shift;
};

/// One number for each channel, if `value` is a constant that broadcasts to `dims` and varies along that axis alone.
std::optional<std::vector<double>> perChannel(const Value& value, const Dims& dims, std::size_t channelAxis);

/// What a BatchNormalization, or arithmetic with a constant per channel, does to its operand `x`.
std::optional<Affine> affineOf(const Node& node, const Value& x, std::size_t channelAxis);

/// Makes `scale` and `shift` do `next` as well, afterwards.
void compose(std::vector<double>& scale, std::vector<double>& shift, const Affine& next);

/// Whether folding this factor keeps the weights far from overflow and underflow.
bool isModerate(double factor);

}  // namespace opscope::common
