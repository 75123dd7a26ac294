#include "conv_flags.h"

#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/number_text.h>
#include <opscope/base/text.h>
#include <opscope/conv/from_onnx.h>

namespace opscope::cli {
namespace {

constexpr int kMostSize = 1 << 30;

/// "3x3" or "3,3".
Shape parseSizes(const char* flag, const std::string& text, int least) {
    std::string listed = text;
    std::replace(listed.begin(), listed.end(), 'x', ',');
    Shape sizes;
    for (const std::string_view part : split(listed, ',')) {
        int size = 0;
        if (!parseWhole(trim(part), size) || size < least || size > kMostSize) {
            fail(fmt::format("{} cannot be {}", flag, quote(text)),
                 fmt::format("write whole numbers from {} to {}, joined by x", least, withCommas(kMostSize)));
        }
        sizes.push_back(size);
    }
    return sizes;
}

/// One number stands for every field dimension. With `twoSided` the result has all the beginnings, then all the ends.
Shape perDimension(const char* flag, const std::string& text, int least, std::size_t dims, bool twoSided = false) {
    if (text.empty()) return {};
    Shape given = parseSizes(flag, text, least);
    const std::size_t wanted = twoSided ? 2 * dims : dims;
    if (given.size() != 1 && given.size() != dims && given.size() != wanted) {
        fail(fmt::format("{} has {} numbers, but --input has {}", flag, given.size(), countOf(dims, "field dimension")),
             "give one number for them all, or one for each");
    }
    Shape sizes(wanted);
    for (std::size_t i = 0; i < wanted; ++i) sizes[i] = given[i % given.size()];
    return sizes;
}

}  // namespace

void LayerFlags::declare(Arguments& arguments) {
    arguments.text("--input", "NxCxHxW", input_, "With no model: the batch, the channels, then the field's sizes");
    arguments.text("--kernel", "HxW", kernel_, "With --input. Here and below, one number serves every dimension");
    arguments.count("--out-channels", outChannels_, kMostSize, "Over all groups (default: as many as come in)");
    arguments.text("--stride", "HxW", stride_, "Default: 1");
    arguments.text("--pad", "HxW", pad_, "On both sides; or all the beginnings, then all the ends (default: 0)");
    arguments.text("--dilation", "HxW", dilation_, "Of the kernel (default: 1)");
    arguments.count("--groups", groups_, kMostSize, "Default: 1");
    arguments.flag("--transposed", transposed_, "The flags describe a transposed convolution");
    arguments.text("--output-padding", "HxW", outputPadding_, "With --transposed (default: 0)");
}

bool LayerFlags::given() const {
    return !(input_ + kernel_ + stride_ + pad_ + dilation_ + outputPadding_).empty() || outChannels_ != 0 ||
           groups_ != 0 || transposed_;
}

conv::ConvParams LayerFlags::params() const {
    if (input_.empty() || kernel_.empty())
        fail("a layer needs both --input and --kernel", "write, for example, --input 1x3x8x8 --kernel 3x3");
    if (!outputPadding_.empty() && !transposed_) fail("--output-padding needs --transposed");
    conv::OnnxConv layer{
        .transposed = transposed_, .input = parseSizes("--input", input_, 1), .group = std::max(groups_, 1)};
    if (layer.input.size() < 3)
        fail(fmt::format("--input {} has no field", quote(input_)),
             "give the batch, the channels and the field: 1x3x8x8");
    const std::size_t dims = layer.input.size() - 2;
    const std::int64_t in = layer.input[1];
    const std::int64_t out = outChannels_ != 0 ? outChannels_ : in;
    if (in % layer.group != 0 || out % layer.group != 0) {
        fail(fmt::format("--groups {} must divide both the {} input and the {} output channels", layer.group, in, out),
             "change --groups or the channels");
    }
    layer.weights = transposed_ ? Shape{in, out / layer.group} : Shape{out, in / layer.group};
    for (const std::int64_t size : perDimension("--kernel", kernel_, 1, dims)) layer.weights.push_back(size);
    layer.strides = perDimension("--stride", stride_, 1, dims);
    layer.dilations = perDimension("--dilation", dilation_, 1, dims);
    layer.pads = perDimension("--pad", pad_, 0, dims, true);
    layer.outputPadding = perDimension("--output-padding", outputPadding_, 0, dims);
    return conv::paramsOf(layer);
}

}  // namespace opscope::cli
