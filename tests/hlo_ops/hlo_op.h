#pragma once

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {

/// A node of the domain stablehlo, unless the name has another, that declares this result.
inline Op hloOp(const std::string& name, ElementType element, const Shape& shape, Attributes attributes = {}) {
    attributes.set("result_types", Attribute::list({Type::fixed(element, shape)}));
    return {name.find("::") == std::string::npos ? "stablehlo::" + name : name, std::move(attributes), 1};
}

inline ::testing::AssertionResult gives(const std::string& name, const std::vector<Datum>& operands,
                                        const Tensor& expected, Attributes attributes = {}, double tolerance = 0) {
    return same(hloOp(name, expected.type(), expected.shape(), std::move(attributes)).run(operands), expected,
                tolerance);
}

inline Tensor vectorOf(ElementType type, const std::vector<double>& values) {
    return tensorOf(type, {std::ssize(values)}, values);
}

}  // namespace opscope::test
