#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/hash.h>
#include <opscope/base/limits.h>
#include <opscope/base/number_text.h>
#include <opscope/base/resources.h>
#include <opscope/base/text.h>
#include <opscope/tensor/allocation.h>
#include <opscope/tensor/small_float.h>
#include <opscope/tensor/tensor.h>

namespace opscope {
namespace {

constexpr std::size_t kAlignment = 64;

void requireCount(const Tensor& tensor, std::size_t count) {
    if (count != tensor.size()) {
        fail(fmt::format("{} were given for {}, which holds {}", countOf(count, "value"), describe(tensor),
                         tensor.size()));
    }
}

/// The fewest digits that round back to the same value of a narrow float type.
std::string formatSmallFloat(ElementType type, double value) {
    for (int digits = 1; digits < 6; ++digits) {
        double shortened = value;
        parseWhole(fmt::format("{:.{}g}", value, digits), shortened);
        if (roundToType(type, shortened) == value && (std::abs(value) >= 1e6 || std::abs(shortened - value) < 0.5)) {
            return fmt::format("{}", shortened);
        }
    }
    return fmt::format("{}", value);
}

}  // namespace

std::size_t requireAllocatable(ElementType type, const Shape& shape) {
    const std::size_t bytes =
        elementCount(shape) * (type == ElementType::String ? sizeof(std::string) : byteWidth(type));
    const auto what = [&] { return std::string(toString(type)) + toString(shape); };
    if (bytes > limits::kAllocation) {
        fail(fmt::format("{} needs {}, and the limit for one tensor is {}", what(), formatBytes(bytes),
                         formatBytes(limits::kAllocation)),
             "use smaller inputs");
    }
    requireMemory(bytes, what);
    return bytes;
}

Tensor::Tensor(ElementType type, Shape shape) : Tensor(uninitialised(type, std::move(shape))) {
    if (byteSize() > 0) std::memset(data_.get(), 0, byteSize());
}

Tensor::Tensor(const Tensor& other) = default;
Tensor::Tensor(Tensor&& other) noexcept = default;
Tensor& Tensor::operator=(const Tensor& other) = default;
Tensor& Tensor::operator=(Tensor&& other) noexcept = default;
Tensor::~Tensor() = default;

Tensor Tensor::uninitialised(ElementType type, Shape shape) {
    Tensor tensor = wrap(type, std::move(shape), nullptr);
    const std::size_t bytes = requireAllocatable(type, tensor.shape_);
    if (type == ElementType::String) return fromStrings(tensor.shape_, std::vector<std::string>(tensor.size_));
    void* memory = std::aligned_alloc(kAlignment, (bytes / kAlignment + 1) * kAlignment);
    if (memory == nullptr) {
        fail(fmt::format("out of memory: there is no room for the {} of {}{}", formatBytes(bytes), describe(tensor),
                         describeAllocationCap()),
             "use smaller inputs; `opscope memory` shows what the model needs");
    }
    tensor.data_ = std::shared_ptr<void>(memory, [](void* block) { std::free(block); });
    return tensor;
}

Tensor Tensor::filled(ElementType type, Shape shape, double value) {
    Tensor tensor = uninitialised(type, std::move(shape));
    if (tensor.size() == 0) return tensor;
    tensor.set(0, value);
    const std::span<std::byte> bytes = tensor.mutableBytes();
    for (std::size_t done = byteWidth(type); done < bytes.size(); done *= 2) {
        std::memcpy(bytes.data() + done, bytes.data(), std::min(done, bytes.size() - done));
    }
    return tensor;
}

Tensor Tensor::fromDoubles(ElementType type, Shape shape, std::span<const double> values) {
    Tensor tensor = uninitialised(type, std::move(shape));
    requireCount(tensor, values.size());
    tensor.write(0, values);
    return tensor;
}

Tensor Tensor::fromInts(ElementType type, Shape shape, std::span<const std::int64_t> values) {
    Tensor tensor = uninitialised(type, std::move(shape));
    requireCount(tensor, values.size());
    tensor.write(0, values);
    return tensor;
}

Tensor Tensor::fromStrings(Shape shape, std::vector<std::string> values) {
    const auto owner = std::make_shared<std::vector<std::string>>(std::move(values));
    Tensor tensor = wrap(ElementType::String, std::move(shape), owner->data(), owner);
    requireCount(tensor, owner->size());
    return tensor;
}

Tensor Tensor::wrap(ElementType type, Shape shape, void* data, const std::shared_ptr<const void>& owner) {
    if (type == ElementType::Undefined) fail("a tensor has no element type");
    Tensor tensor;
    tensor.type_ = type;
    tensor.size_ = elementCount(shape);
    tensor.shape_ = std::move(shape);
    tensor.data_ = std::shared_ptr<void>(owner, data);
    return tensor;
}

std::span<const std::string> Tensor::strings() const {
    return type_ == ElementType::String ? as<std::string>() : std::span<const std::string>();
}

Tensor Tensor::reshaped(Shape shape) const {
    Tensor view = wrap(type_, std::move(shape), data_.get(), data_);
    requireCount(view, size_);
    return view;
}

Tensor Tensor::clone() const {
    if (!*this) return {};
    if (type_ == ElementType::String) return fromStrings(shape_, {strings().begin(), strings().end()});
    Tensor copy = uninitialised(type_, shape_);
    if (size_ > 0) std::memcpy(copy.data_.get(), data_.get(), byteSize());
    return copy;
}

std::string describe(const Tensor& tensor) {
    return std::string(toString(tensor.type())) + toString(tensor.shape());
}

std::uint64_t contentHash(const Tensor& tensor) {
    std::uint64_t hash = hashBytes(std::as_bytes(std::span(tensor.shape())), static_cast<std::uint64_t>(tensor.type()));
    for (const std::string& text : tensor.strings()) hash = hashText(text, hash);
    return hashBytes(tensor.bytes(), hash);
}

std::string formatElement(const Tensor& tensor, std::size_t position) {
    if (isFloat(tensor.type()) && std::isnan(tensor.get(position))) return "nan";  // Its sign means nothing.
    switch (tensor.type()) {
    case ElementType::String:
        return quote(tensor.strings()[position]);
    case ElementType::Bool:
        return tensor.getInt(position) != 0 ? "true" : "false";
    case ElementType::UInt64:
        return std::to_string(tensor.as<std::uint64_t>()[position]);
    case ElementType::Float32:
        return fmt::format("{}", tensor.as<float>()[position]);
    case ElementType::Float64:
        return fmt::format("{}", tensor.as<double>()[position]);
    case ElementType::Complex64: {
        const float* parts = tensor.as<float>().data() + 2 * position;
        return fmt::format("{}{:+}i", parts[0], parts[1]);
    }
    case ElementType::Complex128: {
        const double* parts = tensor.as<double>().data() + 2 * position;
        return fmt::format("{}{:+}i", parts[0], parts[1]);
    }
    default:
        return isFloat(tensor.type()) ? formatSmallFloat(tensor.type(), tensor.get(position))
                                      : std::to_string(tensor.getInt(position));
    }
}

std::string previewElements(const Tensor& tensor, std::size_t most) {
    if (tensor && tensor.rank() == 0) return formatElement(tensor, 0);
    std::string text = "[";
    for (std::size_t i = 0; i < std::min(tensor.size(), most); ++i) {
        text += (i > 0 ? ", " : "") + formatElement(tensor, i);
    }
    return text + (tensor.size() > most ? ", ...]" : "]");
}

}  // namespace opscope
