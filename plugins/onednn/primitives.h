// oneDNN's primitive descriptors, behind functions that are the same for versions 2.6 and 3.
#pragma once

#include <optional>
#include <string>

#include <oneapi/dnnl/dnnl.hpp>

#include "common/window.h"
#include "view.h"

namespace opscope::onednn {

using Algorithm = dnnl::algorithm;
using Layout = dnnl::memory::desc;

/// Every descriptor leaves its scratch memory to the caller.
using Descriptor = dnnl::primitive_desc_base;

struct Eltwise {
    Algorithm algorithm;
    float alpha = 0;
    float beta = 0;
};

/// What a convolution or a product does to each result before storing it, in this order.
struct PostOps {
    bool addToDestination = false;
    std::vector<Eltwise> functions;
};

struct ContractionLayouts {
    Layout source;
    Layout weights;
    Layout bias;  ///< Empty for none.
    Layout destination;
};

const dnnl::engine& engine();
const char* libraryVersion();

Layout layoutOf(const View& view);
Layout layoutOf(const Dims& dims, const Order& order);
Layout plainLayout(const Dims& dims);

/// Leaves the choice to the primitive.
Layout anyLayout(const Dims& dims);

Descriptor describeConvolution(const ContractionLayouts& layouts, const Window& window, const PostOps& post);
Descriptor describeDeconvolution(const ContractionLayouts& layouts, const Window& window, const PostOps& post);
Descriptor describeMatmul(const ContractionLayouts& layouts, const PostOps& post);
Descriptor describePooling(Algorithm algorithm, const Layout& source, const Layout& destination, const Window& window);
Descriptor describeEltwise(const Eltwise& function, const Layout& data);
Descriptor describeBinary(Algorithm algorithm, const Layout& data);
Descriptor describeSoftmax(const Layout& data, int axis);
Descriptor describeReorder(const Layout& source, const Layout& destination);

/// With given mean, variance, scale and shift.
Descriptor describeBatchNorm(const Layout& data, float epsilon);

/// Over the last axis.
Descriptor describeLayerNorm(const Layout& data, float epsilon, bool scale, bool shift);

}  // namespace opscope::onednn
