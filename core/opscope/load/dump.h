#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <opscope/trace/trace.h>

namespace opscope {

/// One tensor of a dump, under the name that its writer gave it.
struct DumpEntry {
    std::string name;
    LazyTensor tensor;
    ValueId value;      ///< Set where the format itself says which of the model's values it is.
    Instance instance;  ///< With `value`, for a value inside a body.
    Producer producer = Producer::Backend;
    ElementType storedAs = ElementType::Undefined;
};

/// Tensors saved from some runtime. Their elements stay on disk where the format allows.
struct Dump {
    std::vector<DumpEntry> entries;
    std::uint64_t seed = 0;                    ///< Of a trace.
    Precision precision = Precision::Float32;  ///< Of a trace.
    std::vector<Diagnostic> warnings;
};

/// Opens a trace, a tensor file, a tree of .npy files or an ONNX test_data_set_N folder as a dump of `graph`.
/// What the reference computed in a trace of this very graph keeps Producer::Reference, since judging it says nothing.
Dump readDump(const std::string& path, const Graph& graph);

}  // namespace opscope
