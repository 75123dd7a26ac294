#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <opscope/analysis/conv/conv_report.h>

namespace opscope::viewer {

/// The colour that an element keeps through every step. Each part runs from 0 to 1.
struct ElementDye {
    float hue = -1;  ///< Negative for a result that never reaches the output.
    float depth = 0;
    float fading = 0;
    bool weight = false;
};

struct GridCell {
    ElementDye dye;
    conv::Zero zero = conv::Zero::None;
    std::int64_t from = -1;    ///< Its position in the grid's source.
    std::int64_t origin = -1;  ///< Its position in the operand that the layer was given.
    bool duplicate = false;    ///< An earlier cell holds the same element.
    bool dropped = false;
};

struct ElementGrid {
    conv::Operand operand = conv::Operand::Activations;
    std::string title;
    Shape shape;
    Shape realShape;
    std::vector<GridCell> cells;
    std::optional<std::size_t> source;  ///< The grid of the same picture that it is made from.

    std::string axisName(std::size_t axis) const;
    std::string coordinates(std::int64_t position) const;  ///< "[y1 x2 c0]", without axes of size 1.
};

struct CellPlace {
    std::size_t grid = 0;
    std::int64_t position = 0;
    auto operator<=>(const CellPlace&) const = default;
};

/// What one element has to do with the others of its picture.
struct CellLinks {
    std::vector<CellPlace> lit;
    std::optional<CellPlace> root;  ///< The old element, of which the rest of `lit` are copies.
    std::string text;
};

/// One step, element by element. The grids are in pairs of before and after; a convolution's output comes fifth.
struct StepPicture {
    std::vector<ElementGrid> grids;
    std::optional<conv::ConvParams> convolved;
    std::vector<ElementGrid> originals;  ///< The layer's activations and weights, without their cells.
    std::optional<CellPlace> example;    ///< The element to follow while the pointer is on none.

    CellLinks linksOf(CellPlace place) const;
};

/// The report on a layer, and a picture for each of its steps.
struct ConvScene {
    ConvReport report;
    std::vector<StepPicture> pictures;  ///< Empty if even a miniature is too large.
    std::string scale;                  ///< Says whether the pictures are of the layer or of a miniature.
};

ConvScene makeConvScene(ConvReport report);

}  // namespace opscope::viewer
