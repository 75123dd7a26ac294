#include "program.h"

#include <cstring>

#include "attribution.h"

namespace opscope::ort {
namespace {

/// A session's inputs or outputs.
struct Ports {
    std::vector<plugin::Value> values;
    std::vector<std::string> names;

    std::vector<const char*> pointers() const {
        std::vector<const char*> all;
        for (const std::string& name : names) all.push_back(name.c_str());
        return all;
    }
};

std::size_t byteSize(const plugin::Value& value, std::int32_t type, plugin::Shape shape) {
    if (elementSize(type) == 0)
        throw std::runtime_error("the element type of '" + std::string(value.name()) + "' cannot be passed on");
    return elementSize(type) * static_cast<std::size_t>(plugin::elementCount(shape));
}

void handOver(const plugin::Run& run, const plugin::Value& value, OrtValue* result) {
    OrtTensorTypeAndShapeInfo* info = nullptr;
    check(api().GetTensorTypeAndShape(result, &info));
    const Owned<OrtTensorTypeAndShapeInfo> owned(info, api().ReleaseTensorTypeAndShapeInfo);
    ONNXTensorElementDataType type{};
    std::size_t rank = 0;
    check(api().GetTensorElementType(info, &type));
    check(api().GetDimensionsCount(info, &rank));
    std::vector<std::int64_t> shape(rank);
    check(api().GetDimensions(info, shape.data(), rank));
    void* data = nullptr;
    check(api().GetTensorMutableData(result, &data));
    const std::size_t bytes = byteSize(value, type, shape);
    void* target = run.output(value, type, shape);
    if (bytes > 0) std::memcpy(target, data, bytes);
    run.publish(value);
}

class SessionProgram final : public plugin::Program {
public:
    SessionProgram(const plugin::Unit& unit, const Settings& settings) : unit_(unit) {
        if (settings.profile) profile_.emplace();
        unit.withOnnx([&](const plugin::OnnxModel& model) {
            session_ = openSession(model, settings, profile_ ? profile_->prefix() : "");
        });
        if (profile_) profile_->detach();
        inputs_ = portsOf(api().SessionGetInputCount, api().SessionGetInputName);
        outputs_ = portsOf(api().SessionGetOutputCount, api().SessionGetOutputName);
        OrtMemoryInfo* memory = nullptr;
        check(api().CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
        memory_.reset(memory);
    }

    void run(const plugin::Run& run) override {
        if (outputs_.values.empty()) return;  // Nothing reads these nodes, and ONNX Runtime refuses such a run.
        std::vector<Owned<OrtValue>> held;
        std::vector<const OrtValue*> operands;
        for (const plugin::Value& value : inputs_.values) operands.push_back(held.emplace_back(wrap(run, value)).get());
        std::vector<OrtValue*> results(outputs_.values.size());
        if (profile_) {
            execute(run, operands, results);
        } else {
            std::vector<std::uint32_t> ids;
            for (const plugin::Node& node : unit_.nodes()) ids.push_back(node.id());
            const plugin::KernelScope kernel = run.kernel("session", ids);
            execute(run, operands, results);
        }
        for (OrtValue* result : results) held.emplace_back(result, api().ReleaseValue);
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (run.wants(outputs_.values[i])) handOver(run, outputs_.values[i], results[i]);
        }
        ++runCount_;
        if (profile_ && run.isLast()) reportKernels(run);
    }

private:
    template <class Count, class Name>
    Ports portsOf(Count getCount, Name getName) const {
        std::size_t count = 0;
        check(getCount(session_.get(), &count));
        Ports ports;
        for (std::size_t i = 0; i < count; ++i) {
            char* name = nullptr;
            check(getName(session_.get(), i, defaultAllocator(), &name));
            ports.values.push_back(unit_.value(idIn(ports.names.emplace_back(takeString(name)), 'v').value()));
        }
        return ports;
    }

    Owned<OrtValue> wrap(const plugin::Run& run, const plugin::Value& value) const {
        const plugin::Tensor tensor = run.input(value);
        const plugin::Shape shape = tensor.shape();
        OrtValue* wrapped = nullptr;
        // ONNX Runtime does not write to a model's inputs.
        check(api().CreateTensorWithDataAsOrtValue(
            memory_.get(), const_cast<char*>(tensor.elements<char>().data()),
            byteSize(value, tensor.elementType(), shape), shape.data(), shape.size(),
            static_cast<ONNXTensorElementDataType>(tensor.elementType()), &wrapped));
        return {wrapped, api().ReleaseValue};
    }

    void execute(const plugin::Run& run, const std::vector<const OrtValue*>& operands,
                 std::vector<OrtValue*>& results) const {
        try {
            check(api().Run(session_.get(), nullptr, inputs_.pointers().data(), operands.data(), operands.size(),
                            outputs_.pointers().data(), results.size(), results.data()));
        } catch (const std::runtime_error& error) {
            // The host blames the last kernel that it heard of.
            const std::string_view message = error.what();
            const auto id = idIn(message.substr(std::min(message.find("Name:'"), message.size())), 'n');
            if (id) const plugin::KernelScope failed = run.kernel("failed", {&*id, 1});
            throw;
        }
    }

    /// The profiler gives up its events only once, so those of every run are reported in the last.
    void reportKernels(const plugin::Run& run) {
        const plugin::PauseScope pause = run.pause();
        char* path = nullptr;
        check(api().SessionEndProfiling(session_.get(), defaultAllocator(), &path));
        takeString(path);
        const std::vector<std::vector<KernelCall>> runs = profile_->read();
        if (runs.empty()) return;
        auto nodes = attributeKernels(unit_.nodes(), runs.front());
        for (std::size_t index = 0; index < std::min(runs.size(), runCount_); ++index) {
            for (const KernelCall& call : runs[index]) {
                std::string name = call.op;
                if (call.name.ends_with("_nchwc")) name += " nchwc";
                if (call.provider != "CPUExecutionProvider") name += ' ' + call.provider;
                run.reportKernelOf(index, name.c_str(), nodes[call.name], call.startNs, call.durationNs);
            }
        }
    }

    plugin::Unit unit_;
    std::optional<ProfileFile> profile_;
    Owned<OrtSession> session_{nullptr, api().ReleaseSession};
    Owned<OrtMemoryInfo> memory_{nullptr, api().ReleaseMemoryInfo};
    Ports inputs_;
    Ports outputs_;
    std::size_t runCount_ = 0;
};

}  // namespace

std::size_t elementSize(std::int32_t type) {
    // By ONNX's numbers. 8 is string; 21 to 23 are narrower than a byte, which ONNX Runtime packs and the host does
    // not.
    constexpr std::size_t kSizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8, 8, 16, 2, 1, 1, 1, 1};
    return type >= 0 && type < std::ssize(kSizes) ? kSizes[type] : 0;
}

std::unique_ptr<plugin::Program> compileUnit(const plugin::Unit& unit, const Settings& settings) {
    return std::make_unique<SessionProgram>(unit, settings);
}

}  // namespace opscope::ort
