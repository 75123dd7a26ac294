#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/base/words.h>
#include <opscope/formats/prototxt/layers.h>

namespace opscope::prototxt {
namespace {

/// Where a type's fields are, and those that become attributes as they stand.
struct LayerKind {
    std::string_view type;
    std::string_view message;
    std::string_view caffeFields;
    std::string_view gxmFields = caffeFields;
};

constexpr LayerKind kKinds[] = {
    {"Convolution", "convolution_param", "num_output bias_term group axis", "num_output bias_term group fusedReLU"},
    {"FusedBatchNorm", "fused_bnorm_param", "eps relu eltwise"},
    {"FusedConvBN", "fused_conv_bn_param", "num_output group eps relu_fwd eltwise"},
    {"Pooling", "pooling_param", "pool global_pooling round_mode"},
    {"InnerProduct", "inner_product_param", "num_output bias_term axis transpose"},
    {"FullyConnected", "fc_param", "num_output bias_term axis transpose"},
    {"ReLU", "relu_param", "negative_slope"},
    {"PReLU", "prelu_param", "channel_shared"},
    {"ELU", "elu_param", "alpha"},
    {"Power", "power_param", "power scale shift"},
    {"Eltwise", "eltwise_param", "operation coeff", "op coeff"},
    {"Concat", "concat_param", "axis"},
    {"Slice", "slice_param", "axis slice_point"},
    {"Split", "split_param", ""},
    {"Dropout", "dropout_param", "dropout_ratio"},
    {"LRN", "lrn_param", "local_size alpha beta k norm_region"},
    {"BatchNorm", "batch_norm_param", "eps"},
    {"Scale", "scale_param", "axis num_axes bias_term"},
    {"Softmax", "softmax_param", "axis"},
    {"SoftmaxWithLoss", "softmax_param", "axis"},
    {"Accuracy", "accuracy_param", "top_k axis ignore_label"},
    {"Flatten", "flatten_param", "axis end_axis"},
    {"Reshape", "reshape_param", "axis num_axes"},
};

Filler constant(double value) {
    return {.value = value};
}

Filler uniform(double low, double high) {
    return {.type = "uniform", .min = low, .max = high};
}

class Planner {
public:
    Planner(const LayerContext& layer, const std::vector<Type>& bottoms)
        : layer_(layer), bottoms_(bottoms), gxm_(layer.network.gxm), type_(layer.entry.fields.text("type")) {}

    LayerPlan run() {
        const auto* kind = std::find_if(std::begin(kKinds), std::end(kKinds),
                                        [&](const LayerKind& known) { return known.type == type_; });
        if (kind != std::end(kKinds)) {
            fields_ = layer_.parameters(kind->message);
            copy(fields_, gxm_ ? kind->gxmFields : kind->caffeFields);
        }
        if (gxm_) dataType();
        if (fields_.integer("ndims", 2) != 2) fail("only two spatial axes are supported", "leave out ndims");

        if (type_ == "Convolution") convolution();
        if (type_ == "FusedBatchNorm") fusedBatchNorm();
        if (type_ == "FusedConvBN") fusedConvBn();
        if (type_ == "Pooling") pooling();
        if (type_ == "InnerProduct" || type_ == "FullyConnected") innerProduct();
        if (type_ == "BatchNorm") batchNorm();
        if (type_ == "Scale") scale();
        if (type_ == "PReLU") {
            add("slope", {fields_.flag("channel_shared") ? Dim(1) : channels()}, filler("filler", constant(0.25)));
        }
        if (type_ == "SoftmaxWithLoss" && !gxm_) loss();
        if (type_ == "Reshape") set("shape", fields_.message("shape").integers("dim"));
        for (const char* oldName : {"concat_dim", "slice_dim"}) {
            if (fields_.has(oldName)) set("axis", fields_.integer(oldName));
        }
        return std::move(plan_);
    }

private:
    void set(const std::string& name, Attribute value) { plan_.attributes.set(name, std::move(value)); }

    void copy(const Fields& fields, std::string_view names) {
        for (const std::string_view name : split(names, ' ')) {
            if (const Attribute* value = fields.find(name)) set(std::string(name), *value);
        }
    }

    void dataType() {
        const std::string name = fields_.text("data_type");
        if (name == "BF16") weightType_ = ElementType::BFloat16;
        if (!name.empty() && name != "BF16" && name != "FLOAT")
            layer_.warn(fmt::format("nodes of data_type {} are computed as FLOAT", name));
        set("data_type", name == "BF16" ? "BF16" : "FLOAT");
    }

    Ints pair(const std::string& name, std::int64_t absent) {
        Ints sizes = sizePair(fields_, name, name, absent, absent);
        set(name, sizes);
        return sizes;
    }

    Ints kernel() {
        Ints sizes = sizePair(fields_, "kernel_size", "kernel", 0, 1);
        set("kernel_size", sizes);
        return sizes;
    }

    void halo(const std::string& name) {
        const Ints border = sizePair(fields_, name, name, 0, 0);
        if (border != Ints{0, 0}) set("halo", border);
    }

    /// The first bottom's sizes from `axis` on, `count` of them or with -1 all. One unknown if its rank is.
    Dims axes(std::int64_t axis, std::int64_t count) const {
        if (bottoms_.empty()) fail(fmt::format("{} needs a bottom", type_));
        const std::optional<Dims>& dims = bottoms_[0].dims;
        if (!dims) return {Dim()};
        const std::int64_t rank = std::ssize(*dims);
        const std::int64_t first = axis < 0 ? axis + rank : axis;
        if (first < 0 || first > rank || count < -1 || count > rank - first)
            fail(fmt::format("the bottom has shape {}, with too few axes for axis {}", toString(*dims), axis));
        return {dims->begin() + first, count < 0 ? dims->end() : dims->begin() + first + count};
    }

    Dim channels() const { return axes(1, 1)[0]; }
    std::int64_t outputs() const { return checkedSize("num_output", fields_.integer("num_output")); }

    void add(const std::string& role, Dims dims, Filler values, ElementType type = ElementType::Float32) {
        plan_.weights.push_back({role, std::move(dims), std::move(values), type});
    }

    Filler filler(std::string_view field, const Filler& undeclared) const {
        return fields_.has(field) ? readFiller(layer_, fields_.message(field)).value_or(undeclared) : undeclared;
    }

    /// Undeclared biases are small but not zero, so that a kernel that drops them is caught.
    Filler biasFiller() const {
        if (gxm_ && fields_.has("bias_filler")) return constant(fields_.message("bias_filler").number("value"));
        return filler("bias_filler", uniform(-0.05, 0.05));
    }

    void convolutionWeight() {
        const Ints size = kernel();
        const std::int64_t group = checkedSize("group", fields_.integer("group"));
        if (pair("dilation", 1) != Ints{1, 1} && gxm_) {
            layer_.warn("dilation is ignored, as it is by GxM");
            set("dilation", Ints{1, 1});
        }
        const Dim inputs = axes(gxm_ ? 1 : fields_.integer("axis", 1), 1)[0];
        if (outputs() % group != 0 || (inputs.isConstant() && inputs.value() % group != 0)) {
            fail(fmt::format("group {} must divide both the bottom's {} channels and num_output {}", group,
                             toString(inputs), outputs()));
        }
        // A variance of 2 / fan-in keeps the size of activations from one ReLU to the next.
        Filler values = filler("weight_filler", {.type = "msra"});
        if (gxm_) values.group = group;
        add("weight", {outputs(), floorDiv(inputs, group), size[0], size[1]}, values, weightType_);
    }

    void convolution() {
        convolutionWeight();
        pair("stride", 1);
        pair("pad", 0);
        halo("opad");
        if (fields_.flag("bias_term")) add("bias", {outputs()}, biasFiller());
    }

    /// The variance is about 2, that of a generated convolution's result, so a residual network's sums grow slowly.
    void statistics(const Dim& size) {
        plan_.weights.push_back({.role = "mean", .dims = {size}, .filler = uniform(-0.1, 0.1), .statistic = true});
        plan_.weights.push_back({.role = "variance", .dims = {size}, .filler = uniform(1.5, 2.5), .statistic = true});
    }

    void fusedNormalisation(const Dim& size) {
        plan_.bottomSlots = 2;
        if (bottoms_.size() > 2) fail(fmt::format("{} takes one or two bottoms, not {}", type_, bottoms_.size()));
        add("gamma", {size}, constant(1));
        add("beta", {size}, constant(0));
        if (!layer_.reading.training) statistics(size);
    }

    void fusedBatchNorm() {
        pair("stride", 1);
        halo("pad");
        fusedNormalisation(channels());
    }

    void fusedConvBn() {
        convolutionWeight();
        pair("c_stride", 1);
        pair("ipad", 0);
        pair("bn_stride", 1);
        halo("opad");
        fusedNormalisation(outputs());
    }

    void pooling() {
        if (gxm_) {
            set("global_pooling", false);
            set("round_mode", layer_.reading.poolingRoundsUp ? "CEIL" : "FLOOR");
        }
        if (gxm_ || !fields_.flag("global_pooling")) kernel();
        pair("stride", 1);
        pair("pad", 0);
    }

    void innerProduct() {
        const Dim inputs = product(axes(fields_.integer("axis"), -1));
        const bool transpose = fields_.flag("transpose");
        add("weight", transpose ? Dims{inputs, outputs()} : Dims{outputs(), inputs},
            filler("weight_filler", {.type = "msra", .varianceNorm = transpose ? "FAN_OUT" : "FAN_IN"}), weightType_);
        if (fields_.flag("bias_term")) add("bias", {outputs()}, biasFiller());
    }

    void batchNorm() {
        const bool stored =
            fields_.has("use_global_stats") ? fields_.flag("use_global_stats") : !layer_.reading.training;
        set("use_global_stats", stored);
        if (stored) statistics(channels());
    }

    void scale() {
        const bool learned = bottoms_.size() < 2;
        const Dims dims = learned ? axes(fields_.integer("axis"), fields_.integer("num_axes"))
                                  : bottoms_[1].dims.value_or(Dims{Dim()});
        if (learned) add("gamma", dims, filler("filler", constant(1)));
        if (fields_.flag("bias_term")) add("beta", dims, biasFiller());
    }

    void loss() {
        const Fields loss = layer_.parameters("loss_param");
        copy(loss, "ignore_label normalization");
        // `normalize` is the older way to choose between two of them.
        if (loss.integer("normalize", 1) == 0 && loss.text("normalization") == "VALID")
            set("normalization", "BATCH_SIZE");
    }

    const LayerContext& layer_;
    const std::vector<Type>& bottoms_;
    bool gxm_;
    std::string type_;
    Fields fields_;
    ElementType weightType_ = ElementType::Float32;
    LayerPlan plan_;
};

}  // namespace

LayerPlan planLayer(const LayerContext& layer, const std::vector<Type>& bottoms) {
    return Planner(layer, bottoms).run();
}

std::optional<Filler> readFiller(const LayerContext& layer, const Fields& filler) {
    Filler result{.type = filler.text("type"),
                  .value = filler.number("value"),
                  .min = filler.number("min"),
                  .max = filler.number("max"),
                  .mean = filler.number("mean"),
                  .deviation = filler.number("std"),
                  .sparse = filler.integer("sparse"),
                  .varianceNorm = filler.text("variance_norm")};
    result.type = lowerCase(result.type);
    if (layer.network.gxm && (result.type == "gaussian" || result.type == "caffe"))
        return Filler{.type = "gaussian", .deviation = result.deviation};
    if (isKnownFiller(result.type)) return result;
    layer.warn(fmt::format("unknown filler {} is ignored", quote(filler.text("type"))));
    return std::nullopt;
}

std::int64_t checkedSize(std::string_view field, std::int64_t size, std::int64_t least) {
    constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
    if (size >= least && size <= kMost) return size;
    fail(size == 0 ? fmt::format("{} is missing or 0", field) : fmt::format("{} cannot be {}", field, size),
         fmt::format("give a number from {} to {}", least, withCommas(kMost)));
}

Ints sizePair(const Fields& fields, const std::string& name, const std::string& stem, std::int64_t absent,
              std::int64_t least) {
    Ints sizes = fields.integers(name);
    if (sizes.size() > 2)
        fail(fmt::format("{} has {} values", name, sizes.size()), "give one, or one each for h and w");
    if (sizes.empty()) sizes = {fields.integer(stem + "_h", absent), fields.integer(stem + "_w", absent)};
    return {checkedSize(name, sizes.front(), least), checkedSize(name, sizes.back(), least)};
}

}  // namespace opscope::prototxt
