#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/prototxt/layers.h>

namespace opscope::prototxt {
namespace {

using Inputs = std::vector<InputPlan>;

constexpr std::int64_t kGxmClasses = 1000;

Dims checkedDims(const Ints& shape) {
    for (const std::int64_t size : shape) checkedSize("dim", size);
    elementCount(shape);
    return toDims(shape);
}

/// The item for top `index` from a field that has one for all tops or one for each.
template <class Item>
Item forTop(const std::vector<Item>& items, std::string_view field, std::size_t index, std::size_t tops) {
    if (items.size() != 1 && items.size() != tops) {
        fail(fmt::format("{} is given {} for {}", field, countOf(items.size(), "time"), countOf(tops, "top")),
             "give it once, or once for each top");
    }
    return items[items.size() == 1 ? 0 : index];
}

Inputs literalInputs(const LayerContext& layer, const Fields& fields) {
    const Strings tops = layer.entry.fields.texts("top");
    const std::vector<Fields> shapes = fields.messages("shape");
    const std::vector<Fields> fillers = fields.messages("data_filler");
    Inputs inputs(tops.size());
    for (std::size_t i = 0; i < tops.size(); ++i) {
        Ints shape;
        if (shapes.empty() && fields.has("num")) {
            for (const char* field : {"num", "channels", "height", "width"})
                shape.push_back(forTop(fields.integers(field), field, i, tops.size()));
        } else {
            shape = forTop(shapes, "shape", i, tops.size()).integers("dim");
        }
        inputs[i] = {.name = tops[i], .dims = checkedDims(shape)};
        if (!fillers.empty()) inputs[i].filler = readFiller(layer, forTop(fillers, "data_filler", i, tops.size()));
    }
    return inputs;
}

ElementType gxmElementType(const Fields& fields) {
    const std::string name = fields.text("data_type");
    if (name == "BF16") return ElementType::BFloat16;
    if (name == "FP16") return ElementType::Float16;
    if (name == "INT") return ElementType::Int32;
    if (name == "INT16") return ElementType::Int16;
    return name == "INT8" ? ElementType::Int8 : ElementType::Float32;
}

/// GxM knows a data layer's tops by their names.
Inputs gxmTops(const LayerContext& layer, InputPlan data, const Fields& halo) {
    const Ints border = sizePair(halo, "pad", "pad", 0, 0);
    if (border != Ints{0, 0}) data.facts.set("halo", border);
    Inputs inputs;
    for (const std::string& top : layer.entry.fields.texts("top")) {
        if (top == "label") {
            inputs.push_back({.name = top, .type = ElementType::Int32, .dims = {data.dims[0]}, .classes = kGxmClasses});
            continue;
        }
        if (top != "data")
            layer.warn(fmt::format("GxM fills only tops named data and label; {} is read as data", quote(top)));
        inputs.push_back(data);
        inputs.back().name = top;
    }
    return inputs;
}

Inputs gxmDummyData(const LayerContext& layer) {
    const Fields fields = layer.parameters("dummy_data_param");
    const std::vector<Fields> shapes = fields.messages("shape");
    const std::vector<Fields> fillers = fields.messages("data_filler");
    if (layer.entry.fields.text("name").empty()) fail("DummyData needs a name");
    if (layer.entry.fields.text("mode") == "VAL") fail("DummyData cannot have mode VAL", "use TRAIN or TEST");
    if (shapes.empty() || fillers.empty())
        fail(fmt::format("DummyData has no {}", shapes.empty() ? "shape" : "data_filler"),
             "add one to its dummy_data_param");
    if (shapes.size() > 1 || fillers.size() > 1) layer.warn("GxM reads only the first shape and the first data_filler");

    const DummyDataShape shape = dummyDataShape(shapes[0].integers("dim"));
    InputPlan data{
        .type = gxmElementType(fields), .dims = checkedDims(shape.data), .filler = readFiller(layer, fillers[0])};
    if (shape.samples > 0) {
        data.facts.set("samples_per_epoch", shape.samples);
        data.facts.set("batches_per_epoch", shape.samples / shape.data[0]);
    }
    return gxmTops(layer, std::move(data), fields);
}

Inputs gxmImages(const LayerContext& layer) {
    const Fields fields = layer.parameters("data_param");
    const Fields image = fields.message("image_xform_param");
    const Ints size = image.flag("crop_image") ? sizePair(image, "crop_size", "crop", 227, 1)
                                               : sizePair(image, "orig_size", "orig", 256, 1);
    const Dims dims = checkedDims(
        {checkedSize("batch_size", fields.integer("batch_size")), image.integer("channels", 3), size[0], size[1]});
    return gxmTops(layer, {.type = gxmElementType(fields), .dims = dims}, image);
}

/// The database has the channels and, without a crop, the size.
Inputs caffeImages(const LayerContext& layer, const Fields& fields) {
    const Fields transform = layer.parameters("transform_param");
    const Ints crop = transform.integers("crop_size");
    const Dim batch = checkedSize("batch_size", fields.integer("batch_size"));
    Dims dims{batch, Dim::symbol("channels"), Dim::symbol("height"), Dim::symbol("width")};
    if (!crop.empty() && crop.back() != 0) {
        const std::size_t means = transform.has("mean_value") ? transform.find("mean_value")->asFloats().size() : 0;
        dims = checkedDims({batch.value(), means > 1 ? static_cast<std::int64_t>(means) : 3, crop.back(), crop.back()});
        if (means <= 1) {
            layer.warn("only the database knows the images' channels, so 3 are assumed",
                       "for another number, replace the layer with an Input layer");
        }
    } else {
        layer.warn("only the database knows the images' shape", "give it as in --dim channels=1 height=28 width=28");
    }
    Inputs inputs;
    for (const std::string& top : layer.entry.fields.texts("top"))
        inputs.push_back({.name = top, .dims = inputs.empty() ? dims : Dims{batch}});
    return inputs;
}

}  // namespace

std::optional<Inputs> planInputs(const LayerContext& layer) {
    const std::string type = layer.entry.fields.text("type");
    if (type == "Input") return literalInputs(layer, layer.parameters("input_param"));
    if (layer.network.gxm) {
        if (type == "DummyData") return gxmDummyData(layer);
        if (type == "LMDBData" || type == "JitterData" || type == "ImageData") return gxmImages(layer);
        return std::nullopt;
    }
    if (type == "DummyData") return literalInputs(layer, layer.parameters("dummy_data_param"));
    if (type == "Data") return caffeImages(layer, layer.parameters("data_param"));
    if (type == "ImageData") return caffeImages(layer, layer.parameters("image_data_param"));
    return std::nullopt;
}

Inputs planTopLevelInputs(const Fields& network) {
    const Strings names = network.texts("input");
    const std::vector<Fields> shapes = network.messages("input_shape");
    const Ints dims = network.integers("input_dim");
    if (shapes.empty() ? dims.size() != 4 * names.size() : shapes.size() != names.size() || !dims.empty()) {
        fail(fmt::format("there are {} input_shape and {} input_dim fields for {}", shapes.size(), dims.size(),
                         countOf(names.size(), "input")),
             "give each input one input_shape, or four input_dim");
    }
    Inputs inputs(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
        inputs[i].name = names[i];
        inputs[i].dims = checkedDims(shapes.empty() ? Ints(&dims[4 * i], &dims[4 * i] + 4) : shapes[i].integers("dim"));
    }
    return inputs;
}

}  // namespace opscope::prototxt
