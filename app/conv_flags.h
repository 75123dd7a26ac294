#pragma once

#include <string>

#include <opscope/conv/params.h>

#include "command.h"

namespace opscope::cli {

/// --input, --kernel and the rest, which describe a layer as ONNX's Conv and ConvTranspose do.
class LayerFlags {
public:
    void declare(Arguments& arguments);
    bool given() const;

    /// Throws, naming the flag, unless they describe a convolution.
    conv::ConvParams params() const;

private:
    std::string input_;
    std::string kernel_;
    std::string stride_;
    std::string pad_;
    std::string dilation_;
    std::string outputPadding_;
    int outChannels_ = 0;
    int groups_ = 0;
    bool transposed_ = false;
};

}  // namespace opscope::cli
