// C++ views of the backend interface in plugin.h. Header-only: a plugin links nothing of Opscope's.
//
//     class MyBackend {
//     public:
//         static const char* name();
//         static const char* version();
//         explicit MyBackend(opscope::plugin::Options options);
//         bool claims(const opscope::plugin::Node& node);
//         std::unique_ptr<opscope::plugin::Program> compile(const opscope::plugin::Unit& unit);
//     };
//     OPSCOPE_EXPORT_BACKEND(MyBackend)
//
// Any of these may throw: the message reaches the user. Views are cheap to copy and last as long as their unit or run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include <opscope/runtime/plugin.h>

namespace opscope::plugin {

using Options = std::span<const OpscopeOption>;
using Shape = std::span<const std::int64_t>;

/// A host function failed. The host knows why, so let this pass.
struct HostFailure : std::runtime_error {
    HostFailure() : std::runtime_error("a call to the host failed") {}
};

/// A serialised ONNX model: in memory or, past 2 GiB, in a file.
struct OnnxModel {
    std::string_view bytes;
    const char* path = nullptr;
};

namespace detail {

inline void check(int status) {
    if (status != OPSCOPE_OK) throw HostFailure();
}

template <class Struct, class Getter, class... Arguments>
Struct fetch(Getter getter, Arguments... arguments) {
    Struct out{};
    out.struct_size = sizeof(Struct);
    check(getter(arguments..., &out));
    return out;
}

template <class Use>
void withOnnx(const OpscopeHost* host, OpscopeUnit* unit, std::size_t node, const Use& use) {
    struct Call {
        const Use& use;
        std::exception_ptr failure;
    } call{use, nullptr};
    const auto forward = [](void* context, const void* data, std::size_t size, const char* path) {
        Call& self = *static_cast<Call*>(context);
        try {
            self.use(OnnxModel{{static_cast<const char*>(data), size}, path});
        } catch (...) {
            self.failure = std::current_exception();
        }
    };
    check(host->with_onnx(unit, node, forward, &call));
    if (call.failure) std::rethrow_exception(call.failure);
}

}  // namespace detail

inline std::int64_t elementCount(Shape shape) {
    std::int64_t count = 1;
    for (const std::int64_t size : shape) count *= size;
    return count;
}

/// Dense, row-major elements that the host owns.
class Tensor {
public:
    explicit Tensor(const OpscopeTensor& raw) : raw_(raw) {}

    std::int32_t elementType() const { return raw_.element_type; }
    Shape shape() const { return {raw_.dims, static_cast<std::size_t>(raw_.rank)}; }

    /// `T` must be the type that elementType() names.
    template <class T>
    std::span<const T> elements() const {
        return {static_cast<const T*>(raw_.data), static_cast<std::size_t>(elementCount(shape()))};
    }

private:
    OpscopeTensor raw_;
};

/// An operand or a result. One that is omitted is false, and has no flags.
class Value {
public:
    Value() = default;
    Value(const OpscopeHost* host, OpscopeUnit* unit, std::uint32_t id) : host_(host), unit_(unit), id_(id) {
        if (id != OPSCOPE_NO_VALUE) raw_ = detail::fetch<OpscopeValue>(host->value, unit, id);
    }

    explicit operator bool() const { return id_ != OPSCOPE_NO_VALUE; }
    bool operator==(const Value& other) const { return id_ == other.id_; }

    std::uint32_t id() const { return id_; }
    std::string_view name() const { return raw_.name ? raw_.name : ""; }
    std::int32_t elementType() const { return raw_.element_type; }

    /// Empty if the rank is unknown, with -1 for a size that depends on data: ask hasStaticShape() first.
    Shape shape() const { return {raw_.dims, static_cast<std::size_t>(std::max(raw_.rank, 0))}; }
    std::size_t rank() const { return shape().size(); }
    bool hasStaticShape() const {
        return *this && raw_.rank >= 0 && std::all_of(raw_.dims, raw_.dims + raw_.rank, [](auto n) { return n >= 0; });
    }

    bool isConstant() const { return (raw_.flags & OPSCOPE_VALUE_CONSTANT) != 0; }
    bool isInput() const { return (raw_.flags & OPSCOPE_VALUE_INPUT) != 0; }
    bool isOutput() const { return (raw_.flags & OPSCOPE_VALUE_OUTPUT) != 0; }
    bool isObserved() const { return (raw_.flags & OPSCOPE_VALUE_OBSERVED) != 0; }

    /// Whether a backend may fuse this value away.
    bool isInternal() const { return !isOutput() && !isObserved(); }

    Tensor constant() const { return Tensor(detail::fetch<OpscopeTensor>(host_->constant, unit_, id_)); }
    void releaseConstant() const { host_->release_constant(unit_, id_); }

private:
    const OpscopeHost* host_ = nullptr;
    OpscopeUnit* unit_ = nullptr;
    std::uint32_t id_ = OPSCOPE_NO_VALUE;
    OpscopeValue raw_{};
};

/// One that is absent is false. Lists are then empty and single items fall back, as they do for another kind.
class Attribute {
public:
    Attribute() = default;
    explicit Attribute(const OpscopeAttribute& raw) : raw_(raw) {}

    explicit operator bool() const { return raw_.name != nullptr; }
    std::string_view name() const { return raw_.name ? raw_.name : ""; }
    std::int32_t kind() const { return raw_.kind; }

    std::span<const std::int64_t> ints() const {
        return list(raw_.ints, OPSCOPE_ATTRIBUTE_INT, OPSCOPE_ATTRIBUTE_INTS);
    }
    std::span<const double> floats() const {
        return list(raw_.floats, OPSCOPE_ATTRIBUTE_FLOAT, OPSCOPE_ATTRIBUTE_FLOATS);
    }
    std::span<const char* const> strings() const {
        return list(raw_.strings, OPSCOPE_ATTRIBUTE_STRING, OPSCOPE_ATTRIBUTE_STRINGS);
    }

    std::int64_t intOr(std::int64_t fallback) const { return ints().empty() ? fallback : ints().front(); }
    double floatOr(double fallback) const {
        if (!floats().empty()) return floats().front();
        return ints().empty() ? fallback : static_cast<double>(ints().front());
    }
    std::string_view stringOr(std::string_view fallback) const {
        return strings().empty() ? fallback : std::string_view(strings().front());
    }

    Tensor tensor() const {
        if (raw_.kind != OPSCOPE_ATTRIBUTE_TENSOR) throw std::invalid_argument("the attribute holds no tensor");
        return Tensor(*raw_.tensor);
    }

private:
    template <class T>
    std::span<const T> list(const T* items, std::int32_t one, std::int32_t many) const {
        return {items, raw_.kind == one || raw_.kind == many ? raw_.count : 0};
    }

    OpscopeAttribute raw_{};
};

class Node {
public:
    Node(const OpscopeHost* host, OpscopeUnit* unit, std::size_t index)
        : host_(host), unit_(unit), index_(index), raw_(detail::fetch<OpscopeNode>(host->node, unit, index)) {}

    std::size_t index() const { return index_; }  ///< In the unit's execution order.
    std::uint32_t id() const { return raw_.id; }  ///< In the whole graph: what a kernel reports.
    std::string_view name() const { return raw_.name; }
    std::string_view domain() const { return raw_.domain; }
    std::string_view op() const { return raw_.op; }
    std::int32_t version() const { return raw_.version; }

    /// A position past the end counts as omitted.
    Value input(std::size_t i) const { return i < inputCount() ? Value(host_, unit_, raw_.inputs[i]) : Value(); }
    Value output(std::size_t i = 0) const { return i < outputCount() ? Value(host_, unit_, raw_.outputs[i]) : Value(); }
    std::size_t inputCount() const { return raw_.input_count; }
    std::size_t outputCount() const { return raw_.output_count; }

    std::size_t attributeCount() const { return raw_.attribute_count; }
    Attribute attributeAt(std::size_t i) const {
        return Attribute(detail::fetch<OpscopeAttribute>(host_->attribute, unit_, index_, i));
    }
    Attribute attribute(std::string_view key) const {
        for (std::size_t i = 0; i < attributeCount(); ++i) {
            if (const Attribute found = attributeAt(i); found.name() == key) return found;
        }
        return {};
    }

    /// Calls `use` with this node alone as an OnnxModel, to try whether a runtime loads it.
    template <class Use>
    void withOnnx(const Use& use) const {
        detail::withOnnx(host_, unit_, index_, use);
    }

private:
    const OpscopeHost* host_;
    OpscopeUnit* unit_;
    std::size_t index_;
    OpscopeNode raw_;
};

class Unit {
public:
    Unit(const OpscopeHost* host, OpscopeUnit* unit) : host_(host), unit_(unit) {}

    /// In execution order.
    std::vector<Node> nodes() const {
        std::vector<Node> all;
        const std::size_t count = host_->node_count(unit_);
        all.reserve(count);
        for (std::size_t i = 0; i < count; ++i) all.emplace_back(host_, unit_, i);
        return all;
    }

    Value value(std::uint32_t id) const { return {host_, unit_, id}; }

    std::string_view onnxBytes() const {
        const void* data = nullptr;
        std::size_t size = 0;
        detail::check(host_->onnx_bytes(unit_, &data, &size));
        return {static_cast<const char*>(data), size};
    }

    /// Calls `use` with the unit as an OnnxModel of any size, which lasts only for that call.
    template <class Use>
    void withOnnx(const Use& use) const {
        detail::withOnnx(host_, unit_, OPSCOPE_WHOLE_UNIT, use);
    }

    /// `kind` is an OPSCOPE_MEMORY_ constant. Negative bytes give memory back.
    void reportAllocation(std::int32_t kind, std::int64_t bytes, std::uint32_t value = OPSCOPE_NO_VALUE) const {
        host_->allocation(unit_, kind, value, bytes);
    }

private:
    const OpscopeHost* host_;
    OpscopeUnit* unit_;
};

/// Brackets one kernel call for as long as it lives.
class [[nodiscard]] KernelScope {
public:
    KernelScope(const OpscopeHost* host, OpscopeRun* run, const char* name, std::span<const std::uint32_t> nodes)
        : host_(host), run_(run) {
        host->begin_kernel(run, name, nodes.data(), nodes.size());
    }
    KernelScope(const KernelScope&) = delete;
    KernelScope& operator=(const KernelScope&) = delete;
    ~KernelScope() { host_->end_kernel(run_); }

    /// Ends a named part of the kernel, which began at the previous step.
    void step(const char* name) const { host_->step(run_, name); }

private:
    const OpscopeHost* host_;
    OpscopeRun* run_;
};

/// Stops the run's clock for as long as it lives.
class [[nodiscard]] PauseScope {
public:
    PauseScope(const OpscopeHost* host, OpscopeRun* run) : host_(host), run_(run) { host->set_paused(run, 1); }
    PauseScope(const PauseScope&) = delete;
    PauseScope& operator=(const PauseScope&) = delete;
    ~PauseScope() { host_->set_paused(run_, 0); }

private:
    const OpscopeHost* host_;
    OpscopeRun* run_;
};

class Run {
public:
    Run(const OpscopeHost* host, OpscopeRun* run) : host_(host), run_(run) {}

    Tensor input(const Value& value) const {
        return Tensor(detail::fetch<OpscopeTensor>(host_->input, run_, value.id()));
    }

    /// Whether to hand this value over now, with output() and publish(). Always true of an OUTPUT.
    bool wants(const Value& value) const { return value.isOutput() || host_->wants(run_, value.id()) != 0; }

    /// Memory to fill before publish(). The short form is for a value whose shape is static.
    void* output(const Value& value) const { return output(value, value.elementType(), value.shape()); }
    void* output(const Value& value, std::int32_t elementType, Shape shape) const {
        const OpscopeTensor layout{sizeof(OpscopeTensor), elementType, static_cast<std::int32_t>(shape.size()),
                                   shape.data(), nullptr};
        void* memory = host_->output(run_, value.id(), &layout);
        if (!memory) throw HostFailure();
        return memory;
    }
    void publish(const Value& value) const { detail::check(host_->publish(run_, value.id())); }

    KernelScope kernel(const char* name, std::span<const std::uint32_t> nodes = {}) const {
        return {host_, run_, name, nodes};
    }

    /// Instead of kernel(), for a runtime that does its own timing. The start counts from that of this run.
    void reportKernel(const char* name, std::span<const std::uint32_t> nodes, std::int64_t startNs,
                      std::int64_t durationNs) const {
        host_->report_kernel(run_, name, nodes.data(), nodes.size(), startNs, durationNs);
    }

    /// The same for any of the unit's runs so far, counted from 0.
    void reportKernelOf(std::size_t runIndex, const char* name, std::span<const std::uint32_t> nodes,
                        std::int64_t startNs, std::int64_t durationNs) const {
        host_->report_kernel_of(run_, runIndex, name, nodes.data(), nodes.size(), startNs, durationNs);
    }
    bool isLast() const { return host_->is_last_run(run_) != 0; }
    PauseScope pause() const { return {host_, run_}; }

private:
    const OpscopeHost* host_;
    OpscopeRun* run_;
};

/// A compiled unit.
class Program {
public:
    virtual ~Program() = default;
    virtual void run(const Run& run) = 0;
};

namespace detail {

template <class Work>
int guarded(const OpscopeHost* host, const Work& work) noexcept {
    try {
        work();
        return OPSCOPE_OK;
    } catch (const HostFailure&) {
        return OPSCOPE_FAILED;
    } catch (const std::bad_alloc&) {
        host->set_error("out of memory");
    } catch (const std::exception& error) {
        host->set_error(error.what());
    } catch (...) {
        host->set_error("an exception of unknown type was thrown");
    }
    return OPSCOPE_FAILED;
}

template <class Backend>
class Exported {
public:
    static const OpscopeBackend* table() {
        static const OpscopeBackend entries{sizeof(OpscopeBackend),
                                            OPSCOPE_ABI_VERSION,
                                            Backend::name(),
                                            Backend::version(),
                                            create,
                                            destroy,
                                            claim,
                                            compile,
                                            run,
                                            release};
        return &entries;
    }

private:
    template <class T>
    struct Hosted {
        const OpscopeHost* host;
        std::unique_ptr<T> object;
    };

    static int create(const OpscopeHost* host, const OpscopeOption* options, std::size_t count, void** backend) {
        return guarded(
            host, [&] { *backend = new Hosted<Backend>{host, std::make_unique<Backend>(Options(options, count))}; });
    }
    static void destroy(void* backend) { delete static_cast<Hosted<Backend>*>(backend); }

    static int claim(void* backend, OpscopeUnit* graph, std::uint8_t* claimed) {
        const auto& self = *static_cast<Hosted<Backend>*>(backend);
        return guarded(self.host, [&] {
            for (const Node& node : Unit(self.host, graph).nodes()) claimed[node.index()] = self.object->claims(node);
        });
    }

    static int compile(void* backend, OpscopeUnit* unit, void** program) {
        const auto& self = *static_cast<Hosted<Backend>*>(backend);
        return guarded(self.host,
                       [&] { *program = new Hosted<Program>{self.host, self.object->compile(Unit(self.host, unit))}; });
    }
    static int run(void* program, OpscopeRun* current) {
        const auto& self = *static_cast<Hosted<Program>*>(program);
        return guarded(self.host, [&] { self.object->run(Run(self.host, current)); });
    }
    static void release(void* program) { delete static_cast<Hosted<Program>*>(program); }
};

}  // namespace detail
}  // namespace opscope::plugin

/// Defines the plugin's one exported function. Use it once, outside any namespace.
#define OPSCOPE_EXPORT_BACKEND(Backend)                             \
    extern "C" const OpscopeBackend* opscope_backend() {            \
        return opscope::plugin::detail::Exported<Backend>::table(); \
    }
