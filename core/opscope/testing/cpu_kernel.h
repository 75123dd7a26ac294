#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/builder/node_def.h>
#include <opscope/tensor/memory_format.h>

// NOLINTBEGIN(readability-identifier-naming): the spellings of Ascend's AI CPU interface.
namespace opscope {

enum KernelStatus : std::uint32_t {
    KERNEL_STATUS_OK = 0,
    KERNEL_STATUS_PARAM_INVALID = 1,
    KERNEL_STATUS_INNER_ERROR = 2,
    KERNEL_STATUS_TIMEOUT = 3,
    KERNEL_STATUS_PROTOBUF_ERROR = 4,
    KERNEL_STATUS_SHARDER_ERROR = 5,
    KERNEL_STATUS_END_OF_SEQUENCE = 201
};

/// "KERNEL_STATUS_OK", or "status 7" for a kernel's own number.
std::string statusName(std::uint32_t status);

/// An input or output as a kernel sees it: in its stored format.
class KernelTensor {
public:
    KernelTensor(DataType type, StoredLayout layout, void* data)
        : type_(type), layout_(std::move(layout)), data_(data) {}

    void* GetData() const { return data_; }
    DataType GetDataType() const { return type_; }
    Format GetFormat() const { return static_cast<Format>(layout_.format()); }
    const Shape& GetDims() const { return layout_.stored(); }
    std::size_t NumElements() const { return elementCount(GetDims()); }  ///< Padding slots included.
    std::size_t GetDataSize() const { return NumElements() * byteWidth(elementTypeOf(type_)); }
    const StoredLayout& layout() const { return layout_; }

private:
    DataType type_;
    StoredLayout layout_;
    void* data_;
};

class CpuKernelContext {
public:
    CpuKernelContext(const NodeDef& node, std::vector<KernelTensor> inputs, std::vector<KernelTensor> outputs)
        : node_(&node), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

    const std::string& GetOpType() const { return node_->opType; }
    std::size_t GetInputsSize() const { return inputs_.size(); }
    std::size_t GetOutputsSize() const { return outputs_.size(); }

    /// Each gives null for what is absent.
    const KernelTensor* Input(std::size_t position) const;
    const KernelTensor* Output(std::size_t position) const;
    const AttrValue* GetAttr(std::string_view name) const;

    /// Gives a status its reason: `return context.Fail("only float32");`.
    std::uint32_t Fail(std::string message, std::uint32_t status = KERNEL_STATUS_PARAM_INVALID);
    const std::string& message() const { return message_; }

private:
    const NodeDef* node_;
    std::vector<KernelTensor> inputs_;
    std::vector<KernelTensor> outputs_;
    std::string message_;
};

/// Fails unless there are at least `inputs` inputs, exactly `outputs` outputs, and each of `attributes`.
std::uint32_t NormalCheck(CpuKernelContext& context, std::size_t inputs, std::size_t outputs,
                          const Strings& attributes = {});

/// Each run makes a new object.
class CpuKernel {
public:
    virtual ~CpuKernel() = default;
    virtual std::uint32_t Compute(CpuKernelContext& context) = 0;
};

using CpuKernelFactory = std::function<std::unique_ptr<CpuKernel>()>;

/// The name of an op's own kernel, which runs when no backend is named.
inline constexpr const char* kOwnKernel = "cpu";

struct CpuKernelKey {
    std::string opType;
    std::string name;
};

/// The registry is the process's, and any thread may use it. A name that is empty, "reference" or taken for that op
/// is refused, with a warning on stderr, since registration mostly happens before main().
bool registerCpuKernel(const std::string& opType, const std::string& name, CpuKernelFactory factory);

/// Empty if there is none.
CpuKernelFactory findCpuKernel(const std::string& opType, const std::string& name);

/// Sorted by op and name.
std::vector<CpuKernelKey> registeredCpuKernels();

}  // namespace opscope
// NOLINTEND(readability-identifier-naming)

#define OPSCOPE_PASTE_TOKENS(a, b) a##b
#define OPSCOPE_KERNEL_REGISTRAR(number) OPSCOPE_PASTE_TOKENS(opscopeKernelRegistered, number)

/// At namespace scope: a named candidate for an op, and an op's own kernel.
#define REGISTER_CPU_CANDIDATE(opType, name, ...)                              \
    [[maybe_unused]] static const bool OPSCOPE_KERNEL_REGISTRAR(__COUNTER__) = \
        ::opscope::registerCpuKernel(opType, name, [] { return std::make_unique<__VA_ARGS__>(); })
#define REGISTER_CPU_KERNEL(opType, ...) REGISTER_CPU_CANDIDATE(opType, ::opscope::kOwnKernel, __VA_ARGS__)
