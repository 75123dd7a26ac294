#include "conv/conv_scene.h"

#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include <opscope/base/text.h>

#include "conv/conv_miniature.h"

namespace opscope::viewer {
namespace {

using namespace conv;

// Beyond these a cell is smaller than a pixel, and following the pointer is slow.
constexpr double kMostCells = 40'000;
constexpr double kMostProducts = 2'000'000;

// The grids of a convolution's picture that take part in its products.
constexpr std::size_t kReadInput = 1;
constexpr std::size_t kReadKernel = 3;
constexpr std::size_t kResult = 4;

std::size_t at(std::int64_t position) {
    return static_cast<std::size_t>(position);
}

std::int64_t positionOf(const Shape& index, const Shape& shape) {
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + index[axis];
    return position;
}

double sizeOf(const Shape& shape) {
    double size = 1;
    for (const std::int64_t extent : shape) size *= static_cast<double>(extent);
    return size;
}

std::size_t firstFieldAxis(Operand operand) {
    return operand == Operand::Weights ? 1 : 2;
}

std::string nameOf(Operand operand) {
    return operand == Operand::Activations ? "Activations" : operand == Operand::Weights ? "Weights" : "Output";
}

/// The shape of an operand with its dilation and padding written out.
Shape shapeAsRead(const ConvParams& params, Operand operand) {
    const bool weights = operand == Operand::Weights;
    Shape shape = weights ? params.weightShape() : params.activationShape();
    std::size_t axis = firstFieldAxis(operand);
    for (const FieldDim& dim : params.dims) {
        shape[axis++] = weights ? dim.transformedKernelSize() : dim.transformedInputSize();
    }
    return shape;
}

bool isDrawable(const ConvStep& step) {
    const ConvParams& params = step.after;
    double cells =
        std::max({sizeOf(params.activationShape()), sizeOf(params.weightShape()), sizeOf(params.outputShape())});
    if (step.kind != StepKind::Convolve) return cells <= kMostCells;
    const double kernel = sizeOf(shapeAsRead(params, Operand::Weights));
    cells = std::max({cells, kernel, sizeOf(shapeAsRead(params, Operand::Activations))});
    const auto filters = static_cast<double>(params.numConvGroups * params.outputChannelsPerConvGroup);
    return cells <= kMostCells && sizeOf(params.outputShape()) * kernel <= kMostProducts * filters;
}

/// Hue tells the group and the column, depth the row, and fading the channel.
ElementGrid dyedGrid(Operand operand, const Shape& shape) {
    ElementGrid grid{.operand = operand, .shape = shape, .cells = std::vector<GridCell>(elementCount(shape))};
    const std::size_t last = shape.size() - 1;
    const std::size_t first = firstFieldAxis(operand);
    const std::size_t end = first + shape.size() - 3;
    const bool weights = operand == Operand::Weights;
    const bool point = elementCount(std::span(shape).subspan(first, end - first)) == 1;
    const std::size_t outer = weights ? last - 1 : 1;
    const std::size_t column = point ? last : end - 1;
    const std::size_t row = point || end - first < 2 ? outer : end - 2;
    for (std::size_t position = 0; position < grid.cells.size(); ++position) {
        const Shape index = coordinatesOf(position, shape);
        const auto share = [&](std::size_t axis, float alone) {
            return shape[axis] > 1 ? static_cast<float>(index[axis]) / static_cast<float>(shape[axis] - 1) : alone;
        };
        const float hue = (static_cast<float>(index[0]) + share(column, 0) * (shape[0] > 1 ? 0.4F : 0.8F)) /
                          static_cast<float>(shape[0]);
        grid.cells[position] = {.dye = {hue, share(row, 0.5F), point ? 0 : share(last, 0), weights},
                                .origin = operand == Operand::Output ? -1 : static_cast<std::int64_t>(position)};
    }
    return grid;
}

/// Adds `old` and what becomes of it to the picture. Elements of `old` that no cell takes are marked as dropped.
void addPair(StepPicture& picture, ElementGrid old, const Shape& shape,
             const std::function<Source(std::int64_t)>& sourceOf) {
    ElementGrid made{.operand = old.operand, .shape = shape, .source = picture.grids.size()};
    made.cells.resize(elementCount(shape));
    for (GridCell& cell : old.cells) {
        cell.dropped = true;
        cell.from = -1;
    }
    for (std::size_t position = 0; position < made.cells.size(); ++position) {
        const Source source = sourceOf(static_cast<std::int64_t>(position));
        GridCell& cell = made.cells[position];
        cell.zero = source.zero;
        if (source.position < 0) continue;
        GridCell& parent = old.cells.at(at(source.position));
        cell = parent;
        cell.from = source.position;
        cell.duplicate = cell.zero == Zero::None && (parent.duplicate || !parent.dropped);
        cell.dropped = parent.dropped = false;
    }
    old.source.reset();
    picture.grids.push_back(std::move(old));
    picture.grids.push_back(std::move(made));
}

/// Adds what a step does to one tensor. With no map, it stays as it is.
void addMapped(StepPicture& picture, Operand operand, const ElementGrid& old, const std::optional<ElementMap>& map,
               const Shape& realBefore, const Shape& realAfter) {
    addPair(picture, old, map ? map->after : old.shape,
            [&](std::int64_t position) { return map ? map->sourceOf(position) : Source{position}; });
    ElementGrid& after = picture.grids.back();
    ElementGrid& before = picture.grids[picture.grids.size() - 2];
    before.title = nameOf(old.operand) + " before";
    before.realShape = realBefore;
    after.operand = operand;
    after.title = nameOf(operand) + " after";
    after.realShape = realAfter;
}

/// Adds an operand as it is stored, and as the convolution reads it: truncated, dilated, padded and flipped.
void addRead(StepPicture& picture, const ElementGrid& stored, const ConvParams& params, const ConvParams& real) {
    const bool weights = stored.operand == Operand::Weights;
    const Shape shape = shapeAsRead(params, stored.operand);
    addPair(picture, stored, shape, [&](std::int64_t position) -> Source {
        Shape index = coordinatesOf(at(position), shape);
        bool between = false;
        std::size_t axis = firstFieldAxis(stored.operand);
        for (const FieldDim& dim : params.dims) {
            const OperandTransform& transform = weights ? dim.kernel : dim.input;
            const std::int64_t place = transform.flip ? shape[axis] - 1 - index[axis] : index[axis];
            if (place < transform.paddingLower || place >= shape[axis] - transform.paddingUpper) {
                return {.zero = Zero::Padding};
            }
            between = between || (place - transform.paddingLower) % transform.dilation != 0;
            index[axis++] = (place - transform.paddingLower) / transform.dilation + transform.truncationLower;
        }
        return between ? Source{.zero = Zero::Dilation} : Source{positionOf(index, stored.shape)};
    });
    ElementGrid& before = picture.grids[picture.grids.size() - 2];
    before.title = nameOf(stored.operand) + " as stored";
    before.realShape = weights ? real.weightShape() : real.activationShape();
    picture.grids.back().title = nameOf(stored.operand) + " as read";
    picture.grids.back().realShape = shapeAsRead(real, stored.operand);
}

/// Calls `visit` with the positions, as read, of each activation and weight whose product adds to an output element.
/// The gaps of a dilated or padded kernel are skipped, not multiplied.
void forEachProduct(const StepPicture& picture, const ConvParams& params, std::int64_t position,
                    const std::function<void(std::int64_t, std::int64_t)>& visit) {
    const Shape& output = picture.grids[kResult].shape;
    const Shape& kernel = picture.grids[kReadKernel].shape;
    const std::size_t rank = params.dims.size();
    Shape corner = coordinatesOf(at(position), output);
    for (std::size_t dim = 0; dim < rank; ++dim) {
        const OutputTransform& transform = params.dims[dim].output;
        std::int64_t& place = corner[dim + 2];
        if (place < transform.paddingLower || place >= output[dim + 2] - transform.paddingUpper) return;
        place = transform.truncationLower + (place - transform.paddingLower) * transform.stride;
    }
    Shape window = kernel;
    window[0] = window[rank + 1] = 1;
    Shape tap(window.size());
    Shape input = corner;
    Shape weight;
    do {
        for (std::size_t dim = 0; dim < rank; ++dim) input[dim + 2] = corner[dim + 2] + tap[dim + 1];
        input.back() = tap.back();
        weight = tap;
        weight[0] = corner[0];
        weight[rank + 1] = corner.back();
        const std::int64_t factor = positionOf(weight, kernel);
        if (picture.grids[kReadKernel].cells[at(factor)].from < 0) continue;
        visit(positionOf(input, picture.grids[kReadInput].shape), factor);
    } while (nextIndex(tap, window));
}

void addResult(StepPicture& picture, const ConvParams& params, const ConvParams& real) {
    picture.convolved = params;
    picture.grids.push_back(dyedGrid(Operand::Output, params.outputShape()));
    ElementGrid& result = picture.grids.back();
    result.title = "Output";
    result.realShape = real.outputShape();
    for (std::int64_t position = 0; position < std::ssize(result.cells); ++position) {
        GridCell& cell = result.cells[at(position)];
        cell.zero = Zero::Padding;
        forEachProduct(picture, params, position, [&](std::int64_t, std::int64_t) { cell.zero = Zero::None; });
    }
    // One step in from the corner, the window shows the stride as well as the padding.
    Shape index(result.shape.size());
    for (std::size_t axis = 2; axis + 1 < index.size(); ++axis) index[axis] = result.shape[axis] > 1 ? 1 : 0;
    picture.example = {kResult, positionOf(index, result.shape)};
}

/// The old element with the most copies, and of those the nearest to the middle.
std::optional<CellPlace> mostCopied(const StepPicture& picture) {
    std::vector<int> copies(picture.grids[0].cells.size());
    for (const GridCell& cell : picture.grids[1].cells) {
        if (cell.from >= 0 && cell.zero == Zero::None) ++copies[at(cell.from)];
    }
    if (copies.empty()) return std::nullopt;
    std::rotate(copies.begin(), copies.begin() + std::ssize(copies) / 2, copies.end());
    const std::int64_t most = std::max_element(copies.begin(), copies.end()) - copies.begin();
    return CellPlace{0, (most + std::ssize(copies) / 2) % std::ssize(copies)};
}

/// A result takes the colour of the place where it ends up, so the dye runs backwards through the undoings.
void dyeResults(std::vector<StepPicture>& pictures) {
    if (pictures.empty() || pictures.back().grids.empty()) return;
    std::vector<GridCell> dyed = dyedGrid(Operand::Output, pictures.back().grids.back().shape).cells;
    for (std::size_t step = pictures.size(); step-- > 0;) {
        if (pictures[step].grids.empty()) return;
        ElementGrid& after = pictures[step].grids.back();
        if (after.operand != Operand::Output) return;
        for (std::size_t cell = 0; cell < dyed.size(); ++cell) after.cells[cell].dye = dyed[cell].dye;
        if (!after.source) return;
        std::vector<GridCell>& before = pictures[step].grids[*after.source].cells;
        for (GridCell& cell : before) cell.dye = {};
        for (const GridCell& cell : after.cells) {
            if (cell.from >= 0) before[at(cell.from)].dye = cell.dye;
        }
        dyed = before;
    }
}

std::vector<StepPicture> drawSteps(const ConvReport& report, const std::vector<ConvStep>& small) {
    const ConvParams& layer = small.front().before;
    ElementGrid activations = dyedGrid(Operand::Activations, layer.activationShape());
    ElementGrid weights = dyedGrid(Operand::Weights, layer.weightShape());
    ElementGrid output;
    const std::vector<ElementGrid> originals = {{.operand = Operand::Activations, .shape = activations.shape},
                                                {.operand = Operand::Weights, .shape = weights.shape}};
    std::vector<StepPicture> pictures;
    for (const StepReport& reported : report.steps) {
        const ConvStep& real = reported.step;
        const auto found = std::find_if(small.begin(), small.end(), [&](const ConvStep& step) {
            return step.kind == real.kind && step.undo == real.undo && step.dim == real.dim;
        });
        // A step that the miniature lacks would have changed nothing in it.
        const ConvStep step = found == small.end() ? ConvStep{} : *found;
        StepPicture& picture = pictures.emplace_back(StepPicture{.originals = originals});
        if (real.kind == StepKind::Zero) continue;
        if (real.kind == StepKind::Convolve) {
            if (found == small.end()) return {};
            addRead(picture, activations, step.before, real.before);
            addRead(picture, weights, step.before, real.before);
            addResult(picture, step.before, real.before);
        } else if (real.undo) {
            const ElementMap map = real.output.value_or(ElementMap{});
            addMapped(picture, Operand::Output, output, step.output, map.before, map.after);
        } else {
            const bool crossed = step.activations && step.activations->from == Operand::Weights;
            const Shape before[] = {real.before.activationShape(), real.before.weightShape()};
            addMapped(picture, Operand::Activations, crossed ? weights : activations, step.activations,
                      before[crossed ? 1 : 0], real.after.activationShape());
            addMapped(picture, Operand::Weights, crossed ? activations : weights, step.weights, before[crossed ? 0 : 1],
                      real.after.weightShape());
            activations = picture.grids[1];
            weights = picture.grids[3];
        }
        if (picture.grids.back().operand == Operand::Output) output = picture.grids.back();
        if (!picture.convolved) picture.example = mostCopied(picture);
    }
    dyeResults(pictures);
    return pictures;
}

const char* describeZero(Zero zero) {
    switch (zero) {
    case Zero::Padding:
        return "a padding zero";
    case Zero::Dilation:
        return "a dilation zero";
    case Zero::BetweenGroups:
        return "a zero between groups";
    default:
        return "a zero that fills a grain";
    }
}

/// Lights the products in which the elements already lit take part.
void followProducts(const StepPicture& picture, const ConvParams& params, CellPlace place, CellLinks& links) {
    const auto cellAt = [&](std::size_t grid, std::int64_t position) {
        return picture.grids[grid].cells[at(position)];
    };
    std::size_t products = 0;
    if (place.grid == kResult) {
        std::size_t zeros = 0;
        forEachProduct(picture, params, place.position, [&](std::int64_t input, std::int64_t weight) {
            ++products;
            if (cellAt(kReadInput, input).zero != Zero::None || cellAt(kReadKernel, weight).zero != Zero::None) ++zeros;
            for (const CellPlace read : {CellPlace{kReadInput, input}, CellPlace{kReadKernel, weight}}) {
                links.lit.push_back(read);
                const std::int64_t from = cellAt(read.grid, read.position).from;
                if (from >= 0) links.lit.push_back({read.grid - 1, from});
            }
        });
        if (products == 0) return;
        links.text += fmt::format(" is the sum of {}: each lit activation times the lit weight in the same place",
                                  countOf(products, "product"));
        if (zeros > 0) links.text += fmt::format(" · an inserted zero is in {} of them", zeros);
        return;
    }
    const CellPlace read = links.lit.back();
    if (read.grid != kReadInput && read.grid != kReadKernel) return;
    for (std::int64_t result = 0; result < std::ssize(picture.grids[kResult].cells); ++result) {
        forEachProduct(picture, params, result, [&](std::int64_t input, std::int64_t weight) {
            const CellPlace factors[] = {{kReadInput, input}, {kReadKernel, weight}};
            if (factors[0] != read && factors[1] != read) return;
            ++products;
            links.lit.insert(links.lit.end(), {factors[0], factors[1], {kResult, result}});
        });
    }
    links.text += " · adds to " + countOf(products, "output");
}

}  // namespace

std::string ElementGrid::axisName(std::size_t axis) const {
    const bool weights = operand == Operand::Weights;
    const std::size_t first = firstFieldAxis(operand);
    const std::size_t rank = shape.size() - 3;
    if (axis == 0) return "g";
    if (axis < first) return "n";
    if (axis == shape.size() - 1) return weights ? "ci" : "c";
    if (axis >= first + rank) return "co";
    const std::size_t fromLast = first + rank - 1 - axis;
    return (weights ? "k" : "") + (rank <= 3 ? std::string(1, "xyz"[fromLast]) : fmt::format("d{}:", axis - first));
}

std::string ElementGrid::coordinates(std::int64_t position) const {
    const Shape index = coordinatesOf(at(position), shape);
    std::string text;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] > 1) text += fmt::format("{}{}{}", text.empty() ? "" : " ", axisName(axis), index[axis]);
    }
    return "[" + (text.empty() ? "0" : text) + "]";
}

CellLinks StepPicture::linksOf(CellPlace place) const {
    const ElementGrid& grid = grids[place.grid];
    const GridCell& cell = grid.cells[at(place.position)];
    CellLinks links{.lit = {place}, .text = grid.title + " " + grid.coordinates(place.position)};
    if (cell.zero != Zero::None) links.text += fmt::format(" is {}", describeZero(cell.zero));
    if (grid.source && cell.from >= 0) {
        links.root = {*grid.source, cell.from};
        links.text += " · comes from " + grids[*grid.source].coordinates(cell.from);
    } else if (!grid.source && place.grid != kResult) {
        links.root = place;
    }
    if (links.root) {
        const std::size_t after = links.root->grid + 1;
        links.lit = {*links.root};
        std::vector<std::string> places;
        for (std::int64_t position = 0; position < std::ssize(grids[after].cells); ++position) {
            if (grids[after].cells[at(position)].from != links.root->position) continue;
            links.lit.push_back({after, position});
            if (links.lit.back() != place) places.push_back(grids[after].coordinates(position));
        }
        if (!places.empty()) links.text += (grid.source ? " · also at " : " · goes to ") + listOf(places, 3);
        if (cell.dropped) links.text += " · is dropped";
    }
    if (cell.origin >= 0) {
        links.text += fmt::format(" · the layer's {} {}", cell.dye.weight ? "weight" : "input",
                                  originals[cell.dye.weight ? 1 : 0].coordinates(cell.origin));
    }
    if (convolved) followProducts(*this, *convolved, place, links);
    return links;
}

ConvScene makeConvScene(ConvReport report) {
    ConvScene scene{.report = std::move(report)};
    const std::vector<ConvStep> small = miniatureSteps(scene.report);
    if (!small.empty() && std::all_of(small.begin(), small.end(), isDrawable)) {
        scene.pictures = drawSteps(scene.report, small);
    }
    if (scene.pictures.empty()) {
        scene.scale = "Even a miniature of this layer has too many elements to draw under this plan";
    } else if (small.front().before == scene.report.params) {
        scene.scale = "Every element of the layer is drawn";
    } else {
        scene.scale = "Drawn as a miniature, " + toString(small.front().before) + ". The figures are the real layer's";
    }
    return scene;
}

}  // namespace opscope::viewer
