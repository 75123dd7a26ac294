#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <opscope/base/function_ref.h>
#include <opscope/tensor/tensor.h>

namespace opscope {

/// How the positions of a shape map onto those of a smaller one that NumPy's rules stretch to fit it.
class Broadcast {
public:
    /// `from` must broadcast to `to`.
    Broadcast(std::span<const std::int64_t> from, std::span<const std::int64_t> to);

    /// The row-major position in `from` that supplies this position of `to`.
    std::size_t sourceOf(std::size_t position) const;

    /// As Tensor::read, on `source` as if it had been stretched.
    void read(const Tensor& source, std::size_t first, std::span<double> out) const;
    void read(const Tensor& source, std::size_t first, std::span<std::int64_t> out) const;

private:
    struct Axis {
        std::size_t size;
        std::size_t stride;  ///< Zero where stretched.
    };

    template <class T>
    void readRuns(const Tensor& source, std::size_t first, std::span<T> out) const;

    // Innermost first, and never empty. Neighbours of one kind are merged, so equal shapes or a scalar make one run.
    std::vector<Axis> axes_;
};

/// Computes a block of results from a block of each operand, all of one length.
template <class T>
using BlockFormula = FunctionRef<void(std::span<const T* const> operands, std::span<T> results)>;

/// Fills `result` block by block, in parallel, from operands broadcast to its shape.
/// No tensor reads as zeros, which suits the error bound of an exact operand.
void mapBlocks(Tensor& result, std::span<const Tensor> operands, BlockFormula<double> formula);
void mapBlocks(Tensor& result, std::span<const Tensor> operands, BlockFormula<std::int64_t> formula);

/// The same with a formula for one element: `mapElements<double>(y, [](double a, double b) { ... }, a, b)`.
/// T is double, int64_t or uint64_t.
template <class T, class Formula, class... Tensors>
void mapElements(Tensor& result, const Formula& formula, const Tensors&... operands) {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::int64_t>;
    const auto block = [&](std::span<const Wide* const> in, std::span<Wide> out) {
        [&]<std::size_t... K>(std::index_sequence<K...>) {
            for (std::size_t i = 0; i < out.size(); ++i) {
                out[i] = static_cast<Wide>(formula(static_cast<T>(in[K][i])...));
            }
        }(std::index_sequence_for<Tensors...>());
    };
    mapBlocks(result, std::array<Tensor, sizeof...(Tensors)>{operands...}, BlockFormula<Wide>(block));
}

/// mapElements in whichever of its three types holds every value of `type`.
template <class Formula, class... Tensors>
void mapExactly(ElementType type, Tensor& result, const Formula& formula, const Tensors&... operands) {
    if (isFloat(type)) {
        mapElements<double>(result, formula, operands...);
    } else if (type == ElementType::UInt64) {
        mapElements<std::uint64_t>(result, formula, operands...);
    } else {
        mapElements<std::int64_t>(result, formula, operands...);
    }
}

}  // namespace opscope
