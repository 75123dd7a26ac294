#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/attention/heads.h>

namespace opscope::attention {

Dims dimsByHead(InferContext& context, std::size_t position, std::string_view count) {
    context.requireRank(position, 3, 4);
    const Dims& dims = context.dims(position);
    if (dims.size() == 4) return dims;
    const std::int64_t heads = context.hasAttribute(count) ? context.intAttribute(count) : 0;
    if (heads <= 0) {
        fail(fmt::format("operand {} has rank 3, and {} does not give its number of heads", position, count),
             fmt::format("set {} to 1 or more", count));
    }
    if (dims[2].isConstant() && dims[2].value() % heads != 0) {
        fail(fmt::format("the last size of operand {}, {}, does not divide into {} heads", position, dims[2].value(),
                         heads),
             fmt::format("check {}", count));
    }
    return {dims[0], heads, dims[1], floorDiv(dims[2], heads)};
}

ValueId splitHeads(Expander& e, ValueId value, std::string_view count) {
    if (e.dims(value).size() == 4) return value;
    const ValueId split = e.emit("Reshape", {value, e.ints({0, 0, e.intAttribute(count), -1})});
    return e.emit("Transpose", {split}, {{"perm", Ints{0, 2, 1, 3}}});
}

ValueId joinHeads(Expander& e, ValueId value) {
    if (e.dims(e.input(0)).size() == 4) return value;
    return e.emit("Reshape", {e.emit("Transpose", {value}, {{"perm", Ints{0, 2, 1, 3}}}), e.ints({0, 0, -1})});
}

}  // namespace opscope::attention
