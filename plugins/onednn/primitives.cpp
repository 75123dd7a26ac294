#include "primitives.h"

namespace opscope::onednn {
namespace {

constexpr auto kInference = dnnl::prop_kind::forward_inference;
constexpr auto kFloat = dnnl::memory::data_type::f32;
using Flags = dnnl::normalization_flags;

dnnl::primitive_attr attributesOf(const PostOps& post = {}) {
    dnnl::post_ops chain;
    if (post.addToDestination) chain.append_sum(1.0F);
    for (const Eltwise& function : post.functions) {
#if DNNL_VERSION_MAJOR >= 3
        chain.append_eltwise(function.algorithm, function.alpha, function.beta);
#else
        chain.append_eltwise(1.0F, function.algorithm, function.alpha, function.beta);
#endif
    }
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(chain);
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    return attributes;
}

/// Version 2 collects the arguments in an operation descriptor first.
template <class Primitive, class... Arguments>
Descriptor describe(const PostOps& post, const Arguments&... arguments) {
    // NOLINTBEGIN(cppcoreguidelines-slicing): the base class holds the whole handle.
#if DNNL_VERSION_MAJOR >= 3
    return typename Primitive::primitive_desc(engine(), arguments..., attributesOf(post));
#else
    return typename Primitive::primitive_desc(typename Primitive::desc(arguments...), attributesOf(post), engine());
#endif
    // NOLINTEND(cppcoreguidelines-slicing)
}

/// Version 3 wants a destination even where it must be laid out like the source.
template <class Primitive, class... Arguments>
Descriptor describeNorm(const Layout& data, const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
    return describe<Primitive>({}, kInference, data, data, arguments...);
#else
    return describe<Primitive>({}, kInference, data, arguments...);
#endif
}

/// oneDNN counts the elements skipped between taps.
Dims gapsOf(const Window& window) {
    Dims gaps = window.dilations;
    for (std::int64_t& gap : gaps) --gap;
    return gaps;
}

template <class Primitive>
Descriptor describeSliding(Algorithm algorithm, const ContractionLayouts& layouts, const Window& window,
                           const PostOps& post) {
    return describe<Primitive>(post, kInference, algorithm, layouts.source, layouts.weights, layouts.bias,
                               layouts.destination, window.strides, gapsOf(window), window.before, window.after);
}

}  // namespace

const dnnl::engine& engine() {
    // Never destroyed: at exit, oneDNN's cache of primitives may outlive this library's statics.
    static const auto* const cpu = new dnnl::engine(dnnl::engine::kind::cpu, 0);
    return *cpu;
}

const char* libraryVersion() {
    const dnnl::version_t& version = *dnnl::version();
    static const std::string text =
        std::to_string(version.major) + "." + std::to_string(version.minor) + "." + std::to_string(version.patch);
    return text.c_str();
}

Layout layoutOf(const View& view) {
    return {view.dims, kFloat, view.strides};
}

Layout layoutOf(const Dims& dims, const Order& order) {
    return layoutOf(denseView(0, dims, order));
}

Layout plainLayout(const Dims& dims) {
    return layoutOf(plainView(0, dims));
}

Layout anyLayout(const Dims& dims) {
    return {dims, kFloat, dnnl::memory::format_tag::any};
}

Descriptor describeConvolution(const ContractionLayouts& layouts, const Window& window, const PostOps& post) {
    return describeSliding<dnnl::convolution_forward>(Algorithm::convolution_direct, layouts, window, post);
}

Descriptor describeDeconvolution(const ContractionLayouts& layouts, const Window& window, const PostOps& post) {
    return describeSliding<dnnl::deconvolution_forward>(Algorithm::deconvolution_direct, layouts, window, post);
}

Descriptor describeMatmul(const ContractionLayouts& layouts, const PostOps& post) {
    return describe<dnnl::matmul>(post, layouts.source, layouts.weights, layouts.bias, layouts.destination);
}

Descriptor describePooling(Algorithm algorithm, const Layout& source, const Layout& destination, const Window& window) {
#if DNNL_VERSION_MAJOR >= 3
    using Pooling = dnnl::pooling_forward;
#else
    using Pooling = dnnl::pooling_v2_forward;
#endif
    return describe<Pooling>({}, kInference, algorithm, source, destination, window.strides, window.kernel,
                             gapsOf(window), window.before, window.after);
}

Descriptor describeEltwise(const Eltwise& function, const Layout& data) {
#if DNNL_VERSION_MAJOR >= 3
    return describe<dnnl::eltwise_forward>({}, kInference, function.algorithm, data, data, function.alpha,
                                           function.beta);
#else
    return describe<dnnl::eltwise_forward>({}, kInference, function.algorithm, data, function.alpha, function.beta);
#endif
}

Descriptor describeBinary(Algorithm algorithm, const Layout& data) {
    return describe<dnnl::binary>({}, algorithm, data, data, data);
}

Descriptor describeSoftmax(const Layout& data, int axis) {
#if DNNL_VERSION_MAJOR >= 3
    return describe<dnnl::softmax_forward>({}, kInference, Algorithm::softmax_accurate, data, data, axis);
#else
    return describe<dnnl::softmax_forward>({}, kInference, data, axis);
#endif
}

Descriptor describeReorder(const Layout& source, const Layout& destination) {
    return dnnl::reorder::primitive_desc(engine(), source, engine(), destination, attributesOf());
}

Descriptor describeBatchNorm(const Layout& data, float epsilon) {
    const Flags flags = Flags::use_global_stats | Flags::use_scale | Flags::use_shift;
    return describeNorm<dnnl::batch_normalization_forward>(data, epsilon, flags);
}

Descriptor describeLayerNorm(const Layout& data, float epsilon, bool scale, bool shift) {
    const Flags flags = (scale ? Flags::use_scale : Flags::none) | (shift ? Flags::use_shift : Flags::none);
    return describeNorm<dnnl::layer_normalization_forward>(data, epsilon, flags);
}

}  // namespace opscope::onednn
