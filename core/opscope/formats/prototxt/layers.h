#pragma once

#include <optional>
#include <string>
#include <vector>

#include <opscope/formats/prototxt/network_text.h>
#include <opscope/tensor/filler.h>

// What each type of layer means: the inputs that it declares, or its attributes and weights.
namespace opscope::prototxt {

/// How a file is read, where it leaves that open.
struct Reading {
    bool training = false;
    bool poolingRoundsUp = false;  ///< For GxM.
};

struct LayerContext {
    const NetworkText& network;
    const Entry& entry;
    Reading reading;
    Warnings& warnings;

    Fields parameters(std::string_view message) const { return network.parameters(entry, message); }
    void warn(const std::string& cause, const std::string& remedy = {}) const {
        warnings.add(entry.line, cause, remedy);
    }
};

struct InputPlan {
    std::string name;
    ElementType type = ElementType::Float32;
    Dims dims;
    std::optional<Filler> filler;
    std::int64_t classes = 0;  ///< Of labels, whose values lie below it.
    Attributes facts;          ///< For the provenance record.
};

/// The graph inputs that stand for a data layer. Nothing for a layer of any other type.
std::optional<std::vector<InputPlan>> planInputs(const LayerContext& layer);

/// Those of the `input` fields at the top of a Caffe file.
std::vector<InputPlan> planTopLevelInputs(const Fields& network);

struct WeightPlan {
    std::string role;  ///< "weight", "bias", "gamma".
    Dims dims;         ///< Not all numbers if the bottom's are not.
    Filler filler;
    ElementType type = ElementType::Float32;
    bool statistic = false;
};

struct LayerPlan {
    Attributes attributes;
    std::size_t bottomSlots = 0;  ///< The operands before the weights, where some of them may be omitted.
    std::vector<WeightPlan> weights;
};

/// Throws if a field is missing or out of range.
LayerPlan planLayer(const LayerContext& layer, const std::vector<Type>& bottoms);

/// The filler in either dialect's spelling. Nothing, with a warning, if its type is unknown.
std::optional<Filler> readFiller(const LayerContext& layer, const Fields& filler);

/// `size`, if it lies between `least` and the largest that either framework can hold.
std::int64_t checkedSize(std::string_view field, std::int64_t size, std::int64_t least = 1);

/// [h, w] from a field with one or two values, or else from STEM_h and STEM_w. `absent` may be below `least`, which
/// makes the field a required one.
Ints sizePair(const Fields& fields, const std::string& name, const std::string& stem, std::int64_t absent,
              std::int64_t least);

}  // namespace opscope::prototxt
