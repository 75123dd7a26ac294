#include <utility>

#include <opscope/tensor/lazy_tensor.h>

namespace opscope {
namespace {

class LoadedSource final : public TensorSource {
public:
    explicit LoadedSource(Tensor tensor) : tensor_(std::move(tensor)) {}
    Tensor load(ElementType /*type*/, const Shape& /*shape*/) const override { return tensor_; }

private:
    Tensor tensor_;
};

class MissingSource final : public TensorSource {
public:
    MissingSource(Diagnostic why, std::optional<std::uint64_t> hash) : why_(std::move(why)), hash_(hash) {}
    Tensor load(ElementType /*type*/, const Shape& /*shape*/) const override { throw Error(why_); }
    std::optional<Diagnostic> whyUnavailable() const override { return why_; }
    std::optional<std::uint64_t> knownHash() const override { return hash_; }

private:
    Diagnostic why_;
    std::optional<std::uint64_t> hash_;
};

}  // namespace

LazyTensor::LazyTensor(Tensor loaded) : type_(loaded.type()), shape_(loaded.shape()) {
    if (loaded) source_ = std::make_shared<LoadedSource>(std::move(loaded));
}

LazyTensor::LazyTensor(ElementType type, Shape shape, std::shared_ptr<const TensorSource> source)
    : type_(type), shape_(std::move(shape)), source_(std::move(source)) {}

LazyTensor LazyTensor::unavailable(ElementType type, Shape shape, Diagnostic why, std::optional<std::uint64_t> hash) {
    return {type, std::move(shape), std::make_shared<MissingSource>(std::move(why), hash)};
}

std::uint64_t LazyTensor::packedBytes() const {
    return (size() * static_cast<std::uint64_t>(bitWidth(type_)) + 7) / 8;
}

Tensor LazyTensor::load() const {
    return source_ ? source_->load(type_, shape_) : Tensor();
}

std::optional<Diagnostic> LazyTensor::whyUnavailable() const {
    return source_ ? source_->whyUnavailable() : std::nullopt;
}

std::optional<std::uint64_t> LazyTensor::knownHash() const {
    return source_ ? source_->knownHash() : std::nullopt;
}

std::uint64_t LazyTensor::hash() const {
    const std::optional<std::uint64_t> known = knownHash();
    return known ? *known : contentHash(load());
}

}  // namespace opscope
