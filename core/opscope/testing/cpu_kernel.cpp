#include <cstdio>
#include <map>
#include <mutex>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/runtime/backends.h>
#include <opscope/testing/cpu_kernel.h>

namespace opscope {
namespace {

struct KernelTable {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, CpuKernelFactory> factories;
};

KernelTable& kernelTable() {
    static KernelTable table;
    return table;
}

}  // namespace

std::string statusName(std::uint32_t status) {
    switch (status) {
    case KERNEL_STATUS_OK:
        return "KERNEL_STATUS_OK";
    case KERNEL_STATUS_PARAM_INVALID:
        return "KERNEL_STATUS_PARAM_INVALID";
    case KERNEL_STATUS_INNER_ERROR:
        return "KERNEL_STATUS_INNER_ERROR";
    case KERNEL_STATUS_TIMEOUT:
        return "KERNEL_STATUS_TIMEOUT";
    case KERNEL_STATUS_PROTOBUF_ERROR:
        return "KERNEL_STATUS_PROTOBUF_ERROR";
    case KERNEL_STATUS_SHARDER_ERROR:
        return "KERNEL_STATUS_SHARDER_ERROR";
    case KERNEL_STATUS_END_OF_SEQUENCE:
        return "KERNEL_STATUS_END_OF_SEQUENCE";
    default:
        return fmt::format("status {}", status);
    }
}

const KernelTensor* CpuKernelContext::Input(std::size_t position) const {
    return position < inputs_.size() && inputs_[position].GetDataType() != DT_UNDEFINED ? &inputs_[position] : nullptr;
}

const KernelTensor* CpuKernelContext::Output(std::size_t position) const {
    return position < outputs_.size() ? &outputs_[position] : nullptr;
}

const AttrValue* CpuKernelContext::GetAttr(std::string_view name) const {
    const auto found = node_->attrs.find(name);
    return found != node_->attrs.end() ? &found->second : nullptr;
}

std::uint32_t CpuKernelContext::Fail(std::string message, std::uint32_t status) {
    message_ = std::move(message);
    return status;
}

std::uint32_t NormalCheck(CpuKernelContext& context, std::size_t inputs, std::size_t outputs,
                          const Strings& attributes) {
    for (std::size_t position = 0; position < inputs; ++position) {
        if (context.Input(position) == nullptr) return context.Fail(fmt::format("input {} is missing", position));
    }
    if (context.GetOutputsSize() != outputs)
        return context.Fail(fmt::format("it takes {}, not {}", countOf(outputs, "output"), context.GetOutputsSize()));
    for (const std::string& name : attributes) {
        if (context.GetAttr(name) == nullptr) return context.Fail(fmt::format("attribute {} is missing", quote(name)));
    }
    return KERNEL_STATUS_OK;
}

bool registerCpuKernel(const std::string& opType, const std::string& name, CpuKernelFactory factory) {
    KernelTable& table = kernelTable();
    const std::lock_guard lock(table.mutex);
    const bool usable = factory && !name.empty() && name != kReferenceBackend;
    if (usable && table.factories.emplace(std::pair(opType, name), std::move(factory)).second) return true;
    fmt::print(stderr, "opscope: warning: kernel {} for {} is ignored: {}\n", quote(name), printable(opType),
               usable ? "that name is taken" : "it needs a factory, and a name other than 'reference'");
    return false;
}

CpuKernelFactory findCpuKernel(const std::string& opType, const std::string& name) {
    KernelTable& table = kernelTable();
    const std::lock_guard lock(table.mutex);
    const auto found = table.factories.find({opType, name});
    return found != table.factories.end() ? found->second : nullptr;
}

std::vector<CpuKernelKey> registeredCpuKernels() {
    KernelTable& table = kernelTable();
    const std::lock_guard lock(table.mutex);
    std::vector<CpuKernelKey> keys;
    keys.reserve(table.factories.size());
    for (const auto& entry : table.factories) keys.push_back({entry.first.first, entry.first.second});
    return keys;
}

}  // namespace opscope
