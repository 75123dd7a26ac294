#pragma once

#include <cstdint>
#include <optional>

#include <opscope/ir/graph.h>
#include <opscope/tensor/filler.h>

// An input's shape is settled only when it is run, so it carries, as properties, how to make its elements.
namespace opscope {

void setInputFiller(Value& input, const Filler& filler);

/// Makes the input hold labels: whole numbers below `classes`, and below any number that was set before.
void limitInputToClasses(Value& input, std::int64_t classes);
bool holdsLabels(const Value& input);

/// The elements that the input asks for, if it does.
std::optional<Tensor> generateFromRecipe(const Value& input, const Shape& shape, std::uint64_t seed);

}  // namespace opscope
